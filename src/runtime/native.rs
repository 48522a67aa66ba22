//! tokio and rustls.

use super::errors::explained;
use crate::backends::http::transport::HttpRequest;
use crate::base::host::BoxFuture;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub(super) const NO_REPLY_ADVICE: &str = "Check the endpoint, the network and the server's certificate.";

pub(super) fn sleep(ms: u64) -> impl Future<Output = ()> {
    tokio::time::sleep(Duration::from_millis(ms))
}

pub(super) fn spawn(heartbeat: BoxFuture<'static, ()>) {
    // A lease may be dropped after its runtime has ended.
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(heartbeat);
    }
}

pub(super) fn client() -> Result<reqwest::Client, String> {
    // Reading the system's certificates is slow, so it is done once.
    static TLS: LazyLock<Result<ClientConfig, rustls::Error>> = LazyLock::new(tls);
    reqwest::Client::builder()
        .tls_backend_preconfigured(TLS.as_ref().map_err(|error| explained(error))?.clone())
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        // Another crate in the same program may have turned these features on.
        .no_gzip()
        .no_brotli()
        .no_deflate()
        .no_zstd()
        .build()
        .map_err(|error| explained(&error))
}

fn tls() -> Result<ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange; a caller who needs it passes a client")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    // A machine with no certificates trusts no server, and can still use plain http.
    let trusting = builder.clone().with_platform_verifier();
    Ok(trusting.unwrap_or_else(|_| builder.with_root_certificates(RootCertStore::empty())).with_no_client_auth())
}

pub(super) fn uncached(builder: reqwest::RequestBuilder, _: &HttpRequest) -> reqwest::RequestBuilder {
    builder
}

/// The fix for a failure that a retry would meet again.
pub(super) fn lasting_advice(error: &reqwest::Error) -> Option<&'static str> {
    let first: Option<&(dyn std::error::Error + 'static)> = error.is_connect().then_some(error);
    // `source` skips the error that an `io::Error` wraps.
    let mut causes = std::iter::successors(first, |cause| match cause.downcast_ref::<std::io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => cause.source(),
    });
    match causes.find_map(|cause| cause.downcast_ref())? {
        rustls::Error::InvalidCertificate(_) => {
            Some("The server's certificate was refused. Check the endpoint's host, or trust the certificate's issuer.")
        }
        rustls::Error::InvalidMessage(_) => {
            Some("The server does not speak TLS on that port. Start the endpoint with http://, or correct the port.")
        }
        _ => None,
    }
}

pub(super) async fn read_body(mut response: reqwest::Response, request: &HttpRequest) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= request.response_limit
        && let Some(chunk) = response.chunk().await?
    {
        request.report_received(chunk.len());
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
