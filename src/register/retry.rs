//! Timeouts and retries for single requests.
//!
//! Retry libraries work to a deadline, which a frozen process or a jumping clock can use up before a write has been
//! settled. A [`Budget`] is charged only for the time that it chose to wait.

use super::bucket::{Bucket, Queue};
use crate::base::event::EventKind;
use crate::base::meter::Meter;
use crate::base::sync::unless;
use crate::base::time::jitter;
use crate::store::{Load, Permit, Priority, Progress, Sendable, StoreError, Try};

/// No request is on its way for this long: a signature lasts 15 minutes. A record can be removed once it has been left
/// alone for twice that, so until then it still shows what became of a write.
pub(crate) const LATE_MS: u64 = 30 * 60_000;
const FIRST_BACKOFF_MS: u64 = 10;
const MAX_BACKOFF_MS: u64 = 1_000;
pub(crate) const WRITE_INTERVAL_MS: u64 = 1_000;
/// The slowest link that a transfer is given time for: about 2 Mbit/s.
const SLOWEST_BYTES_PER_MS: u64 = 256;
/// A reply is waited for while it arrives at least this fast. Far below the slowest link, which many may share.
const MIN_PROGRESS_BYTES_PER_MS: u64 = 16;
const MAX_SHARING: u64 = 64;
/// A smaller upload is over too soon to hold up a renewal.
const LARGE_UPLOAD_BYTES: u64 = 128 * 1024;

/// The time that one operation may spend on the store. Every request is sent through one.
pub(crate) struct Budget<'a> {
    pub(crate) bucket: &'a Bucket,
    /// The lease or key that events name.
    pub(crate) subject: &'a str,
    /// Versions are sent in the store's second form. At first, as the store is known to want them.
    pub(crate) alternate_form: bool,
    pub(crate) was_throttled: bool,
    left_ms: u64,
    /// The limit for one request. Less than all, so that there is time to find out what became of it.
    attempt_ms: u64,
    backoff_ms: u64,
    /// Time in a queue while no request was answered. It is charged if the store then turns out to be failing.
    silent_ms: u64,
    load: Load,
    /// For the next request.
    reserved: Option<Permit<'a>>,
}

impl<'a> Budget<'a> {
    pub(crate) fn new(bucket: &'a Bucket, subject: &'a str) -> Self {
        let left_ms = bucket.timeout_ms;
        Self {
            bucket,
            subject,
            alternate_form: bucket.store.quirks.get().alternate_form,
            was_throttled: false,
            left_ms,
            attempt_ms: left_ms * 3 / 10,
            backoff_ms: FIRST_BACKOFF_MS,
            silent_ms: Meter::silent_ms(),
            load: Load::default(),
            reserved: None,
        }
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
        let load = Load { priority: Priority::Transfer, bytes, upload: bytes >= LARGE_UPLOAD_BYTES };
        Self { attempt_ms: self.attempt_ms + extra_ms, left_ms: self.left_ms + 2 * extra_ms, load, ..self }
    }

    /// Counts as an upload whatever its size, since a commit makes many at once.
    pub(crate) fn for_commit(self) -> Self {
        Self { load: Load { upload: true, ..self.load }, ..self }
    }

    /// Later requests go at least this early.
    pub(crate) fn raise_priority(&mut self, priority: Priority) {
        if self.load.priority != Priority::Transfer {
            self.load.priority = self.load.priority.min(priority);
        }
    }

    /// How long to wait for a request that another caller is making instead.
    pub(crate) fn attempt_ms(&self) -> u64 {
        self.attempt_ms.min(self.left_ms.saturating_sub(self.silent_ms))
    }

    pub(crate) fn charge(&mut self, ms: u64) {
        self.left_ms = self.left_ms.saturating_sub(ms);
    }

    /// Waits for room for the next request, for a caller that must not be held up once it has built that request.
    pub(crate) async fn reserve(&mut self) -> Result<(), StoreError> {
        if self.reserved.is_none() {
            self.reserved = Some(self.queue().await?);
        }
        Ok(())
    }

    pub(crate) fn unreserve(&mut self) {
        self.reserved = None;
    }

    /// Time in the queue is charged only while the requests in front go unanswered.
    async fn queue(&mut self) -> Result<Permit<'a>, StoreError> {
        let (bucket, gate) = (self.bucket, &self.bucket.store.gate);
        let permit = gate.enter(self.load);
        let queue = if self.load.priority <= Priority::Holder { Queue::HolderRequest } else { Queue::Request };
        // In slices, of which a frozen process loses only one.
        let slice_ms = bucket.timeout_ms.div_ceil(10);
        loop {
            let before = gate.traffic();
            let charged_ms = if before.is_failing { std::mem::take(&mut self.silent_ms) } else { 0 };
            self.charge(charged_ms);
            if permit.granted().is_raised() {
                self.silent_ms = 0;
                return Ok(permit);
            } else if charged_ms > 0 && self.is_spent() {
                return Err(StoreError::transient("the requests in front of this one got no reply"));
            }
            let began_ms = bucket.host.monotonic_ms();
            let granted = unless(bucket.host.sleep(slice_ms), bucket.queued(queue, permit.granted().raised())).await;
            let waited_ms =
                granted.map_or(slice_ms, |()| bucket.host.monotonic_ms().saturating_sub(began_ms).min(slice_ms));
            self.silent_ms = if gate.traffic().answered == before.answered { self.silent_ms + waited_ms } else { 0 };
        }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.left_ms == 0
    }

    /// One request, with a timeout.
    pub(crate) async fn attempt<A: Sendable>(&mut self, key: &str, action: &A) -> Result<A::Reply, StoreError> {
        let Bucket { store, host, timeout_ms, .. } = self.bucket;
        let _permit = match self.reserved.take() {
            Some(permit) => permit,
            None => self.queue().await?,
        };
        // Even the last request gets a fair chance: it may be the one that settles a write.
        let limit_ms = self.attempt_ms.min(self.left_ms.max(timeout_ms / 10));
        let began = host.monotonic_ms();
        Meter::count_request();
        let this_try =
            Try { retention_ms: self.bucket.retention_ms, ..Try::new(&**host, &store.quirks, self.alternate_form) };
        let result = unless(self.time_out(limit_ms, &this_try.progress), action.send(store, key, &this_try)).await;
        let took_ms = host.monotonic_ms().saturating_sub(began);
        // A timer that rings late tells of a blocked process, in which no reply could come, and not of the store.
        if result.is_some() || took_ms <= limit_ms + timeout_ms / 10 {
            store.gate.count(!matches!(result, None | Some(Err(StoreError::Transient(_)))));
        }
        let Some(result) = result else {
            self.charge(limit_ms);
            self.attempt_ms = self.attempt_ms.saturating_mul(2);
            return Err(StoreError::transient(match this_try.progress.bytes() {
                0 => format!("no reply within {limit_ms} ms"),
                bytes => format!("the reply stalled, or came too slowly, after {bytes} bytes"),
            }));
        };
        self.charge(took_ms.min(limit_ms).max(1));
        self.was_throttled |= matches!(result, Err(StoreError::Throttled));
        result
    }

    /// Completes when a request has had its time. Transfers share one link, so each also gets time for the others.
    async fn time_out(&self, limit_ms: u64, progress: &Progress) {
        let Bucket { store, host, .. } = self.bucket;
        // Each period in which enough arrived earns another.
        loop {
            let before = progress.bytes();
            host.sleep(limit_ms).await;
            if progress.bytes() - before <= limit_ms * MIN_PROGRESS_BYTES_PER_MS {
                break;
            }
        }
        if self.load.bytes > 0
            && let extra_ms @ 1.. = store.gate.bytes_in_flight().saturating_sub(self.load.bytes) / SLOWEST_BYTES_PER_MS
        {
            // Links are shared evenly, so none of the others can have delayed it by more than its own size.
            host.sleep(extra_ms.min(MAX_SHARING * self.load.bytes / SLOWEST_BYTES_PER_MS)).await;
        }
    }

    /// A request that is safe to repeat, repeated while that may help.
    pub(crate) async fn request<A: Sendable>(&mut self, key: &str, action: &A) -> Result<A::Reply, StoreError> {
        loop {
            let fault = match self.attempt(key, action).await {
                Err(fault @ (StoreError::Transient(_) | StoreError::Throttled)) => fault,
                other => return other,
            };
            self.report_retry(&fault);
            if !self.back_off(if matches!(fault, StoreError::Throttled) { WRITE_INTERVAL_MS } else { 0 }).await {
                return Err(fault);
            }
        }
    }

    /// Sleeps before another try, a little longer each time. False if there is no time for one.
    pub(crate) async fn back_off(&mut self, at_least_ms: u64) -> bool {
        let pause_ms = at_least_ms + jitter(&*self.bucket.host, self.backoff_ms);
        self.backoff_ms = (self.backoff_ms * 3).min(MAX_BACKOFF_MS);
        self.charge(pause_ms);
        if self.is_spent() {
            return false;
        }
        self.bucket.host.sleep(pause_ms).await;
        true
    }

    pub(crate) fn report_retry(&self, fault: &StoreError) {
        self.bucket.report(EventKind::Retry, self.subject, None, Some(fault.reason()));
    }
}
