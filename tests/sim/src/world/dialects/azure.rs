//! Azure Blob Storage.

use super::rename_headers;
use crate::world::http::{Listed, find, http_date};
use crate::world::{Condition, Process, Request, Response};
use bucket_lease::HttpRequest;

const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";

pub(super) fn parse(sender: Process, mut http: HttpRequest) -> Request {
    assert!(http.method != "PUT" || find(&http.headers, "x-ms-blob-type") == Some("BlockBlob"), "a put has no type");
    let signed_at = find(&http.headers, "x-ms-date").map(compact_date).unwrap_or_default();
    rename_headers(&mut http.headers, |name| match name.strip_prefix("x-ms-meta-") {
        Some(own) => {
            assert!(!own.contains('-'), "Azure refuses the metadata name {own}");
            Some(format!("x-amz-meta-{own}"))
        }
        None => Some(name.replace("x-ms-blob-", "").replace("x-ms-range", "range")),
    });
    http.headers.push(("x-amz-date".to_owned(), signed_at));
    http.url = http.url.replace("&marker=", "&continuation-token=");
    Request::parse(sender, http)
}

/// From `Fri, 24 May 2013 00:00:00 GMT` to `20130524T000000Z`.
fn compact_date(text: &str) -> String {
    let [_, day, month, year, time, _] = text.split(' ').collect::<Vec<_>>()[..] else { return String::new() };
    format!("{year}{:02}{day}T{}Z", MONTHS.find(month).map_or(0, |at| at / 3 + 1), time.replace(':', ""))
}

pub(super) fn render(request: &Request, mut response: Response) -> Response {
    let (status, code) = match (response.status, response.code) {
        (200, _) if request.is_put() => (201, ""),
        (204, _) => (202, ""),
        (412, _) if request.condition == Condition::Absent => (409, "BlobAlreadyExists"),
        (412, _) => (412, "ConditionNotMet"),
        (_, "NoSuchKey") => (404, "BlobNotFound"),
        (_, "RequestTimeTooSkewed") => (403, "AuthenticationFailed"),
        (_, "AccessDenied") => (403, "AuthorizationPermissionMismatch"),
        (409 | 429 | 503, _) => (503, "ServerBusy"),
        other => other,
    };
    response.status = status;
    if !code.is_empty() {
        response.body = format!("\u{feff}<Error><Code>{code}</Code><Message>Simulated.</Message></Error>").into();
    }
    if let Some(page) = &response.page {
        let blob = |(key, object): &(String, Listed)| {
            let (size, date) = (object.size, http_date(object.modified_ms));
            let properties = format!("<Last-Modified>{date}</Last-Modified><Content-Length>{size}</Content-Length>");
            format!("<Blob><Name>{key}</Name><Properties>{properties}</Properties></Blob>")
        };
        let (blobs, next) =
            (page.entries.iter().map(blob).collect::<String>(), page.next.as_deref().unwrap_or_default());
        response.body =
            format!("<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker>{next}</NextMarker></EnumerationResults>")
                .into();
    }
    rename_headers(&mut response.headers, |name| Some(name.replace("x-amz-meta-", "x-ms-meta-")));
    response
}
