//! What an object store's 2xx response says.

use super::ask::Ask;
use super::dates::http_date;
use super::error_response::web_page;
use super::request::Names;
use super::transport::HttpResponse;
use super::{tags, xml};
use crate::base::error::{Error, ErrorCode};
use crate::store::{Attributes, GetReply, Object, ObjectHeaders, StoreError, Version};

const MAX_ETAG_BYTES: usize = 256;

/// A reply with no object in it.
pub(crate) fn without_object(response: &HttpResponse) -> GetReply {
    let expiry = response.header("x-amz-expiration").and_then(|value| value.split_once("expiry-date=\""));
    let expires_at = expiry.map(|(_, rest)| rest.split('"').next().and_then(http_date).unwrap_or(0));
    GetReply { now: response.header("date").and_then(http_date), expires_at, ..GetReply::absent() }
}

/// For a success that lacks what it should hold.
pub(crate) fn unusable(api: &str, response: &HttpResponse, what: &str) -> StoreError {
    match response.is_web_page() {
        true => web_page(api, response.status),
        false => StoreError::transient(format!("The store answered {} {what}", response.status)),
    }
}

/// `attributes` is asked for those of an object that was read.
pub(crate) fn read(
    names: &Names,
    ask: Ask<'_>,
    response: &HttpResponse,
    attributes: impl FnOnce() -> Attributes,
) -> Result<GetReply, StoreError> {
    let unusable = |what: &str| unusable(names.api, response, what);
    let mut reply = without_object(response);
    match ask {
        Ask::Get(_) if response.status == 304 => {
            let modified = response.header("last-modified").and_then(http_date);
            (reply.object, reply.unchanged) = (Some(Object { modified, ..Object::default() }), true);
        }
        Ask::Get(get) if get.wants_body && response.status != 200 => {
            return Err(unusable("to a read of a whole object."));
        }
        Ask::Get(_) => reply.object = Some(described(names, response, attributes())?),
        Ask::Tags(_) => {
            let found = names.tags.and_then(|(root, header)| Some((header, tags::as_header(response.bytes(), root)?)));
            let (header, tags) = found.ok_or_else(|| unusable("with something other than the object's tags."))?;
            let values = &mut reply.object.insert(Object::default()).headers.attributes.values;
            values.extend((!tags.is_empty()).then(|| (header.to_owned(), tags)));
        }
        Ask::Put(_) => {
            let missing = || unusable(&format!("to a write, but gave no {}.", names.version));
            reply.object = Some(Object { version: version(names, response).ok_or_else(missing)?, ..Object::default() });
        }
        // The status is sent before the copy is made, so only the document says that it was.
        Ask::Copy(_) => {
            let result = xml::parse(response.bytes(), "CopyObjectResult");
            let etag = result.and_then(|result| plain_etag(result.text("ETag")?));
            etag.ok_or_else(|| unusable("to a copy, but gave no result."))?;
        }
        Ask::Delete(_) | Ask::List(_) => {}
    }
    Ok(reply)
}

fn described(names: &Names, response: &HttpResponse, attributes: Attributes) -> Result<Object, StoreError> {
    let given = response.header("etag").unwrap_or_default();
    let version = version(names, response).ok_or_else(|| no_version(names, response))?;
    let header = |name| response.header(name).map(str::to_owned);
    let own_name = |(name, value): &(String, String)| Some((name.strip_prefix(names.metadata)?.into(), value.clone()));
    let headers = ObjectHeaders {
        content_type: header("content-type"),
        cache_control: header("cache-control"),
        // A proxy that compresses a body weakens its ETag, and then the encoding is not the object's.
        content_encoding: header("content-encoding").filter(|_| !given.starts_with("W/")),
        content_disposition: header("content-disposition"),
        metadata: response.headers.iter().filter_map(own_name).collect(),
        attributes,
    };
    Ok(Object {
        version,
        headers,
        modified: response.header("last-modified").and_then(http_date),
        body: response.body.clone(),
    })
}

/// Those of `names` that have a value.
pub(crate) fn headers_named(response: &HttpResponse, names: &[&str]) -> Vec<(String, String)> {
    let pair = |name: &&str| Some(((*name).to_owned(), response.header(name)?.to_owned()));
    names.iter().filter_map(pair).filter(|(_, value)| !value.is_empty()).collect()
}

pub(crate) fn counts_any(response: &HttpResponse, header: &str) -> bool {
    response.header(header).is_some_and(|count| count != "0")
}

fn version(names: &Names, response: &HttpResponse) -> Option<Version> {
    response.header(&names.version.to_ascii_lowercase()).and_then(plain_etag)
}

fn no_version(names: &Names, response: &HttpResponse) -> StoreError {
    let Names { api, version, exposing, .. } = names;
    // A browser would have hidden these as well.
    let all_shown = ["connection", "server", "transfer-encoding"].iter().any(|name| response.header(name).is_some());
    let advice = match all_shown {
        true if response.is_web_page() => return web_page(api, response.status),
        true => format!("Check that the endpoint is the {api} API, and that no proxy removes the header."),
        false => format!(
            "In a browser, add {version} and Date to {exposing}. Elsewhere, check that the endpoint is the {api} API."
        ),
    };
    StoreError::Rejected(Error::new(
        ErrorCode::Misconfigured,
        format!("The store's reply has no usable {version}. {advice}"),
    ))
}

/// Without `W/` and quotes. `None` if it could not go back in `If-Match` and mean that one version.
fn plain_etag(text: &str) -> Option<Version> {
    let text = text.strip_prefix("W/").unwrap_or(text);
    let etag = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text);
    let plain = etag.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b',' | b'*'));
    (plain && (1..=MAX_ETAG_BYTES).contains(&etag.len()) && !etag.starts_with("W/")).then(|| etag.to_owned().into())
}
