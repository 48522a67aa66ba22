//! The mode in which `fetch` neither answers from a cache nor adds a header that the store would keep.

use crate::backends::http::transport::HttpRequest;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum CacheMode {
    Default,
    NoStore,
    ForceCache,
}

impl CacheMode {
    pub(super) fn of(request: &HttpRequest) -> Self {
        let has = |wanted| request.headers.iter().any(|(name, _)| name == wanted);
        match request.method {
            "GET" | "HEAD" => Self::NoStore,
            // In any other mode a conditional request gains `Cache-Control: no-cache`. No cache answers a PUT.
            "PUT" if !has("cache-control") && (has("if-match") || has("if-none-match")) => Self::ForceCache,
            _ => Self::Default,
        }
    }
}
