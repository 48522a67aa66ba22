//! JavaScript's globals, which browsers, Workers, Node and Deno share.

use super::cache_mode::CacheMode;
use super::errors::explained;
use crate::backends::http::transport::HttpRequest;
use crate::base::host::BoxFuture;
use futures_util::StreamExt;
use gloo_timers::future::TimeoutFuture;
use web_sys::{Request, RequestCache, RequestInit};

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

pub(super) fn uncached(builder: reqwest::RequestBuilder, request: &HttpRequest) -> reqwest::RequestBuilder {
    // Workers throw on force-cache, and with an old compatibility date on every mode.
    let supports = |mode| {
        let init = RequestInit::new();
        init.set_cache(mode);
        Request::new_with_str_and_init(&request.url, &init).is_ok()
    };
    match CacheMode::of(request) {
        CacheMode::NoStore if supports(RequestCache::NoStore) => builder.fetch_cache_no_store(),
        CacheMode::ForceCache if supports(RequestCache::ForceCache) => builder.fetch_cache_force_cache(),
        _ => builder,
    }
}

/// The fix for a failure that a retry would meet again. reqwest keeps only the text of what `fetch` threw.
pub(super) fn lasting_advice(error: &reqwest::Error) -> Option<&'static str> {
    let advice = "The Worker has used up its subrequests. Do less in one invocation, or raise the limit.";
    explained(error).contains("Too many subrequests").then_some(advice)
}

pub(super) async fn read_body(response: reqwest::Response, request: &HttpRequest) -> reqwest::Result<Vec<u8>> {
    let mut chunks = std::pin::pin!(response.bytes_stream());
    let mut body = Vec::new();
    while body.len() <= request.response_limit
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk?;
        request.report_received(chunk.len());
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
