//! Lets a scenario lose the reply to a write that a store has accepted.

use bucket_lease::{BoxFuture, HttpRequest, HttpResponse, ReqwestTransport, Transport};
use std::sync::{Arc, Mutex};

/// How many writes are still to be accepted, and what happens before the last one's sender hears of the loss.
type Loss = (u64, BoxFuture<'static, ()>);

#[derive(Clone)]
pub(crate) struct LosingTransport {
    inner: ReqwestTransport,
    next: Arc<Mutex<Option<Loss>>>,
}

impl LosingTransport {
    pub(crate) fn new(inner: ReqwestTransport) -> Self {
        Self { inner, next: Arc::default() }
    }

    pub(crate) fn lose(&self, nth: u64, meanwhile: BoxFuture<'static, ()>) {
        *self.next.lock().unwrap() = Some((nth, meanwhile));
    }

    pub(crate) fn has_yet_to_lose(&self) -> bool {
        self.next.lock().unwrap().is_some()
    }

    fn count_write(&self) -> Option<Loss> {
        self.next.lock().unwrap().take_if(|(left, _)| {
            *left -= 1;
            *left == 0
        })
    }
}

/// The store check's probes are no part of a scenario.
fn is_scenario_write(request: &HttpRequest) -> bool {
    let puts_item = request.headers.iter().any(|(_, value)| value.ends_with(".PutItem"));
    let target = if puts_item { String::from_utf8_lossy(&request.body()).into_owned() } else { request.url.clone() };
    (puts_item || request.method == "PUT") && !target.contains("/check.json") && !target.contains("/check-copy.json")
}

impl Transport for LosingTransport {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, bucket_lease::Result<HttpResponse>> {
        Box::pin(async move {
            let is_write = is_scenario_write(&request);
            let response = self.inner.send(request).await?;
            let accepted = is_write && (200..300).contains(&response.status());
            let Some((_, meanwhile)) = accepted.then(|| self.count_write()).flatten() else { return Ok(response) };
            meanwhile.await;
            Err(bucket_lease::Error::new(bucket_lease::ErrorCode::Unavailable, "the scenario lost this reply"))
        })
    }
}
