//! How signed requests reach a server.

use crate::base::error::Result;
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};
use crate::store::{Body, Progress};
use bytes::Bytes;

/// Sends one HTTP request. The `reqwest` feature brings one.
///
/// It must not retry, follow redirects, decompress or answer from a cache. The caller drops the future on a timeout,
/// which [`HttpRequest::report_received`] puts off.
pub trait Transport: MaybeSend + MaybeSync {
    /// Any status is `Ok`. `Err` says why no whole response came, and must hold no header of the request, nor its URL's query.
    ///
    /// An error with the code [`Unavailable`](crate::ErrorCode::Unavailable) is retried: use it when in doubt. One with
    /// [`OutcomeUnknown`](crate::ErrorCode::OutcomeUnknown) is for a fault in the set-up that a retry would meet again,
    /// and a write is then settled by reading. Use any other code only if the request was never sent.
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse>>;
}

/// A signed request, to be sent as it is.
#[derive(Clone)]
#[non_exhaustive]
pub struct HttpRequest {
    /// `GET`, `PUT` or `DELETE`; `HEAD`, for an archived object; or for DynamoDB, `POST`.
    pub method: &'static str,
    /// Already percent-encoded.
    pub url: String,
    /// With lower-case names. `Host` and `Content-Length` are left to the transport.
    pub headers: Vec<(String, String)>,
    /// Stop reading the response's body once it is longer than this, and return what was read.
    pub response_limit: usize,
    pub(crate) body: Body,
    pub(crate) body_use: BodyUse,
    pub(crate) progress: Progress,
}

/// What the caller will do with the body of a 2xx response. Any other response's body is always parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "js", derive(serde::Serialize, tsify::Tsify), serde(rename_all = "camelCase"))]
pub(crate) enum BodyUse {
    Parsed,
    PassedOn,
    Ignored,
}

impl HttpRequest {
    /// The body, which is empty for all but a `POST` and some `PUT`s.
    pub fn body(&self) -> Bytes {
        self.body.bytes().cloned().unwrap_or_default()
    }

    /// Says that `bytes` more of the response's body have arrived. Call it for each chunk, and a download that keeps up
    /// 16 kB/s is given the time to finish. Otherwise it must fit in the timeout.
    pub fn report_received(&self, bytes: usize) {
        self.progress.add(bytes);
    }

    pub(crate) fn add(&mut self, name: &str, value: &str) {
        self.headers.push((name.to_owned(), value.to_owned()));
    }
}

/// A server's answer.
#[derive(Clone)]
pub struct HttpResponse {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Body,
}

impl HttpResponse {
    /// Header names may be in any case.
    pub fn new(status: u16, mut headers: Vec<(String, String)>, body: impl Into<Bytes>) -> Self {
        headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        Self { status, headers, body: Body::Bytes(body.into()) }
    }

    /// For a transport that wraps another.
    pub fn status(&self) -> u16 {
        self.status
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(other, _)| other == name)?;
        Some(value.trim_ascii()).filter(|value| !value.is_empty())
    }

    /// For a reply that should have been a store's document, or empty.
    pub(crate) fn is_web_page(&self) -> bool {
        let starts = |text: &[u8], start: &str| {
            text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
        };
        let body = self.bytes().trim_ascii_start();
        // Some servers label even their XML as HTML.
        let labelled = self.header("content-type").is_some_and(|kind| starts(kind.as_bytes(), "text/html"));
        labelled && !starts(body, "<?xml") || starts(body, "<!doctype html") || starts(body, "<html")
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.body.bytes().map_or(&[], |bytes| bytes)
    }
}

/// Whether every runtime sends it unchanged. `http` also allows tabs and bytes outside ASCII, and `fetch` does not.
pub(crate) fn is_header_value(value: &str) -> bool {
    http::HeaderValue::from_str(value).is_ok() && value.is_ascii() && !value.contains('\t')
}
