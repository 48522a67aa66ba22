//! Timeouts and retries for single requests.
//!
//! Retry libraries work to a deadline, which a frozen process or a jumping clock can use up before a write has been
//! settled. A [`Budget`] is charged only for the time that it chose to wait.

use super::bucket::Bucket;
use crate::base::error::{Error, Result};
use crate::base::event::EventKind;
use crate::base::sync::unless;
use crate::base::time::jitter;
use crate::store::{Action, Fault, Page, Reply};

const FIRST_BACKOFF_MS: u64 = 10;
const MAX_BACKOFF_MS: u64 = 1_000;
pub(crate) const WRITE_INTERVAL_MS: u64 = 1_000;
/// The slowest link that a transfer is given time for: about 2 Mbit/s.
const SLOWEST_BYTES_PER_MS: u64 = 256;

/// The time that one operation may spend on the store. Every request is sent through one.
pub(crate) struct Budget<'a> {
    pub(crate) bucket: &'a Bucket,
    /// The lease or key that events name.
    pub(crate) subject: &'a str,
    left_ms: u64,
    /// The limit for one request. Less than all, so that there is time to find out what became of it.
    attempt_ms: u64,
    backoff_ms: u64,
}

impl<'a> Budget<'a> {
    pub(crate) fn new(bucket: &'a Bucket, subject: &'a str) -> Self {
        let left_ms = bucket.timeout_ms;
        Self { bucket, subject, left_ms, attempt_ms: left_ms * 3 / 10, backoff_ms: FIRST_BACKOFF_MS }
    }

    /// Gives up on the first request sooner.
    pub(crate) fn cap_attempt(self, limit_ms: u64) -> Self {
        Self { attempt_ms: self.attempt_ms.min(limit_ms), ..self }
    }

    /// For a download of unknown size, which a retry would only start again. A little is kept for a second try, since
    /// the first also times out if it hangs or the process is frozen.
    pub(crate) fn for_download(self) -> Self {
        Self { attempt_ms: self.left_ms * 7 / 10, ..self }
    }

    /// Adds the time to transfer `bytes`, twice.
    pub(crate) fn for_bytes(self, bytes: u64) -> Self {
        let extra_ms = bytes / SLOWEST_BYTES_PER_MS;
        Self { attempt_ms: self.attempt_ms + extra_ms, left_ms: self.left_ms + 2 * extra_ms, ..self }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.left_ms == 0
    }

    /// One request, with a timeout.
    pub(crate) async fn attempt(&mut self, key: &str, action: &Action<'_>) -> Result<Reply, Fault> {
        let Bucket { store, host, timeout_ms, .. } = self.bucket;
        // Even the last request gets a fair chance: it may be the one that settles a write.
        let limit_ms = self.attempt_ms.min(self.left_ms.max(timeout_ms / 10));
        let began = host.monotonic_ms();
        let call = store.backend.call(key, action, &**host, &store.quirks);
        let Some(result) = unless(host.sleep(limit_ms), call).await else {
            self.left_ms = self.left_ms.saturating_sub(limit_ms);
            self.attempt_ms = self.attempt_ms.saturating_mul(2);
            return Err(Fault::transient(format!("no reply within {limit_ms} ms")));
        };
        let took_ms = host.monotonic_ms().saturating_sub(began);
        self.left_ms = self.left_ms.saturating_sub(took_ms.min(limit_ms).max(1));
        if matches!(result, Err(Fault::Throttled)) {
            store.quirks.learn(|quirks| quirks.throttled_at = Some(host.wall_ms()));
        }
        result
    }

    /// A request that is safe to repeat, repeated while that may help.
    pub(crate) async fn request(&mut self, key: &str, action: &Action<'_>) -> Result<Reply, Fault> {
        loop {
            let fault = match self.attempt(key, action).await {
                Err(fault @ (Fault::Transient(_) | Fault::Throttled)) => fault,
                other => return other,
            };
            self.report_retry(&fault);
            if !self.back_off(if matches!(fault, Fault::Throttled) { WRITE_INTERVAL_MS } else { 0 }).await {
                return Err(fault);
            }
        }
    }

    /// Sleeps before another try, a little longer each time. False if there is no time for one.
    pub(crate) async fn back_off(&mut self, at_least_ms: u64) -> bool {
        let pause_ms = at_least_ms + jitter(&*self.bucket.host, self.backoff_ms);
        self.backoff_ms = (self.backoff_ms * 3).min(MAX_BACKOFF_MS);
        self.left_ms = self.left_ms.saturating_sub(pause_ms);
        if self.is_spent() {
            return false;
        }
        self.bucket.host.sleep(pause_ms).await;
        true
    }

    pub(crate) fn report_retry(&self, fault: &Fault) {
        self.bucket.report(EventKind::Retry, self.subject, None, Some(fault.reason()));
    }
}

pub(crate) async fn list_page(bucket: &Bucket, subject: &str, prefix: &str, cursor: Option<&str>) -> Result<Page> {
    let page = Budget::new(bucket, subject).request(prefix, &Action::List { cursor }).await?.page;
    if cursor.is_some() && page.cursor.as_deref() == cursor {
        return Err(Error::unavailable("The store's listing repeats the same page."));
    }
    Ok(page)
}
