//! Requests through `reqwest`.

use super::errors::explained;
use super::platform;
use crate::backends::http::transport::{HttpRequest, HttpResponse, Transport};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;

/// Sends requests with `reqwest`: over rustls with the system's certificates natively, and through `fetch` on wasm.
#[derive(Clone, Debug)]
pub struct ReqwestTransport {
    /// A client that could not be made is reported by each request.
    client: Result<reqwest::Client, String>,
}

impl ReqwestTransport {
    /// A transport with a connection pool of its own.
    pub fn new() -> Self {
        Self { client: platform::client() }
    }

    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse> {
        let client = self.client.as_ref().map_err(Error::unavailable)?;
        let url = reqwest::Url::parse(&request.url).map_err(|error| Error::unavailable(explained(&error)))?;
        let method = request.method.parse().map_err(|error| Error::unavailable(explained(&error)))?;
        let mut builder = client.request(method, url.clone());
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        if matches!(request.method, "PUT" | "POST") {
            // S3 wants a length even for an empty body.
            let body = request.body();
            builder = builder.header("content-length", body.len()).body(body);
        }
        let failed = |error: reqwest::Error| {
            let (origin, error) = (url.origin().ascii_serialization(), error.without_url());
            // The caller's own client may have sent the request once before it failed like this.
            let (code, advice) = match platform::lasting_advice(&error) {
                Some(advice) => (ErrorCode::OutcomeUnknown, advice),
                None => (ErrorCode::Unavailable, platform::NO_REPLY_ADVICE),
            };
            Error::new(code, format!("No reply from {origin}: {}. {advice}", explained(&error))).caused_by(error)
        };
        let response = platform::uncached(builder, &request).send().await.map_err(failed)?;
        if *response.url() != url {
            // `fetch`, or the caller's own client, followed a redirect. The answer is not the bucket's.
            return match request.method {
                "GET" | "HEAD" => Ok(HttpResponse::new(0, Vec::new(), Vec::new())),
                _ => Err(Error::unavailable("The write was redirected. Check the bucket's region and the endpoint.")),
            };
        }
        let status = response.status().as_u16();
        let headers = response.headers().iter();
        let headers = headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
        let headers = headers.collect();
        let body = platform::read_body(response, &request).await.map_err(failed)?;
        Ok(HttpResponse::new(status, headers, body))
    }
}

impl Default for ReqwestTransport {
    fn default() -> Self {
        Self::new()
    }
}

/// For a proxy or certificates of your own. Build the client with redirects, retries and decompression turned off.
impl From<reqwest::Client> for ReqwestTransport {
    fn from(client: reqwest::Client) -> Self {
        Self { client: Ok(client) }
    }
}

impl Transport for ReqwestTransport {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse>> {
        Box::pin(self.exchange(request))
    }
}
