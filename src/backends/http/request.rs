//! What is alike in the requests of all object stores.

use super::ask::Ask;
use super::transport::{BodyUse, HttpRequest, is_header_value};
use crate::base::error::{Error, Result, quoted};
use crate::store::{Body, Condition, GetRequest};
use http::HeaderName;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Room for any error document, which may repeat the whole request in hex.
pub(crate) const MAX_ERROR_BYTES: usize = 128 << 10;
/// Room for 1,000 keys of 1,024 bytes, with every byte percent-encoded.
pub(crate) const MAX_PAGE_BYTES: usize = 4 << 20;
const MAX_KEY_BYTES: usize = 1024;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

/// What an object store calls its headers.
pub(crate) struct Names {
    pub(crate) api: &'static str,
    /// What the names of user metadata start with.
    pub(crate) metadata: &'static str,
    /// What comes before the name of a standard header that is to be stored.
    pub(crate) stored: &'static str,
    /// If objects have tags: the root of the document that gives them, and the header that sets them.
    pub(crate) tags: Option<(&'static str, &'static str)>,
    /// The header that holds a version.
    pub(crate) version: &'static str,
    /// Where to name the headers that a browser may read.
    pub(crate) exposing: &'static str,
}

/// With no headers and no body.
pub(crate) fn new(method: &'static str, url: String) -> HttpRequest {
    HttpRequest {
        method,
        url,
        headers: Vec::new(),
        response_limit: MAX_ERROR_BYTES,
        body: Body::default(),
        body_use: BodyUse::Ignored,
        progress: Default::default(),
    }
}

/// All but the condition, a copy's source and any query. `url` is the bucket's.
pub(crate) fn build(names: &Names, url: &str, ask: Ask<'_>) -> Result<HttpRequest> {
    let mut request = new("GET", url.to_owned());
    if !matches!(ask, Ask::List(_)) {
        request.url.push_str(&path(ask.target().0)?);
    }
    match ask {
        Ask::Get(get) if get.wants_body => {
            request.response_limit = get.limit.max(MAX_ERROR_BYTES);
            request.body_use = if get.opaque { BodyUse::PassedOn } else { BodyUse::Parsed };
        }
        // Cloudflare's cache turns a HEAD into a GET, which breaks its signature. The client adds a range instead.
        Ask::Get(_) => {}
        Ask::Tags(_) => request.body_use = BodyUse::Parsed,
        Ask::Put(put) => {
            (request.method, request.body) = ("PUT", put.payload());
            for (name, value) in put.headers.standard() {
                value.iter().for_each(|value| request.add(&[names.stored, name].concat(), value));
            }
            for (name, value) in &put.headers.metadata {
                request.add(&[names.metadata, name].concat(), value);
            }
            put.attributes.iter().for_each(|(name, value)| request.add(name, value));
        }
        Ask::Copy(_) => (request.method, request.body_use) = ("PUT", BodyUse::Parsed),
        Ask::Delete(_) => request.method = "DELETE",
        Ask::List(_) => (request.response_limit, request.body_use) = (MAX_PAGE_BYTES, BodyUse::Parsed),
    }
    if request.method == "GET" {
        request.add("accept-encoding", "identity");
    }
    Ok(request)
}

/// For a store whose versions are ETags. `prefix` comes before the header's name.
pub(crate) fn add_etag_condition(request: &mut HttpRequest, prefix: &str, ask: Ask<'_>) {
    let (name, value) = match (ask, ask.condition()) {
        (Ask::Get(GetRequest { known_version: Some(version), .. }), _) => ("if-none-match", format!("\"{version}\"")),
        (_, None | Some(Condition::Always)) => return,
        (_, Some(Condition::Absent)) => ("if-none-match", "*".to_owned()),
        (_, Some(Condition::Matches(version))) if ask.target().1.alternate_form => ("if-match", version.to_owned()),
        (_, Some(Condition::Matches(version))) => ("if-match", format!("\"{version}\"")),
    };
    request.add(&[prefix, name].concat(), &value);
}

/// Headers kept from an object that another program wrote have passed no other check.
pub(super) fn check_headers(request: &HttpRequest) -> Result<()> {
    for (index, (name, value)) in request.headers.iter().enumerate() {
        let repeated = request.headers.iter().take(index).any(|(other, _)| other == name);
        if repeated || HeaderName::try_from(name).is_err() || !is_header_value(value) {
            return Err(Error::invalid(format!("The header {} must be given once, in printable ASCII.", quoted(name))));
        }
    }
    Ok(())
}

/// The host with any port, the path with its first slash, and the query, of a URL that was built here.
#[cfg(any(feature = "azure", feature = "gcs"))]
pub(crate) fn url_parts(url: &str) -> Result<[String; 3]> {
    let uri: http::Uri = url.parse().map_err(|_| Error::invalid("The request's URL is too long to sign."))?;
    let host = uri.authority().map_or("", |authority| authority.as_str());
    Ok([host.to_owned(), uri.path().to_owned(), uri.query().unwrap_or_default().to_owned()])
}

/// With its first slash. An empty key would name the bucket itself, and URL parsers resolve dot segments.
pub(crate) fn path(key: &str) -> Result<String> {
    if key.is_empty() || key.len() > MAX_KEY_BYTES || key.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err(Error::invalid(format!(
            "The key {} must be 1 to 1,024 bytes long, with no . or .. segment.",
            quoted(key)
        )));
    }
    Ok(format!("/{}", utf8_percent_encode(key, IN_PATH)))
}

/// For a value in a query.
pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, IN_QUERY).to_string()
}
