//! JavaScript's globals, which browsers, Workers, Node and Deno share.

use super::errors::explained;
use crate::base::host::BoxFuture;
use futures_util::StreamExt;
use gloo_timers::future::TimeoutFuture;

pub(super) const NO_REPLY_ADVICE: &str = "Check the endpoint, the network and, in a browser, the bucket's CORS rule.";

/// A longer timeout overflows, and fires at once.
const MAX_TIMEOUT_MS: u64 = i32::MAX as u64;

pub(super) async fn sleep(mut ms: u64) {
    while ms > MAX_TIMEOUT_MS {
        TimeoutFuture::new(MAX_TIMEOUT_MS as u32).await;
        ms -= MAX_TIMEOUT_MS;
    }
    TimeoutFuture::new(ms as u32).await;
}

pub(super) fn spawn(heartbeat: BoxFuture<'static, ()>) {
    wasm_bindgen_futures::spawn_local(heartbeat);
}

pub(super) fn client() -> Result<reqwest::Client, String> {
    reqwest::Client::builder().build().map_err(|error| explained(&error))
}

pub(super) fn uncached(request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
    request.fetch_cache_no_store()
}

pub(super) async fn read_up_to(response: reqwest::Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut chunks = std::pin::pin!(response.bytes_stream());
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = chunks.next().await
    {
        body.extend_from_slice(&chunk?);
    }
    Ok(body)
}
