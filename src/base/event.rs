//! What a client reports as it works.

use super::host::{MaybeSend, MaybeSync};
use std::time::Duration;

/// What an [`Event`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum EventKind {
    /// A lease was acquired or resumed.
    Acquired,
    /// A call found the lease held. Reported once a call.
    Busy,
    /// A write extended the lease.
    Renewed,
    /// The lease was given back.
    Released,
    /// The lease turned out to be someone else's.
    Lost,
    /// A request failed and will be tried again, or settled by a read.
    Retry,
    /// Something needs an operator's attention, though no call failed.
    Warning,
    /// A call is over. Each call ends with one, which has [`Event::call`].
    Call,
    /// A call has a place in a queue, or has moved up in it. It has [`Event::ahead`].
    Queued,
}

impl EventKind {
    /// The kind in lower case, such as `acquired`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Something that happened, for logs and metrics. It never holds a value or a credential.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What happened.
    pub kind: EventKind,
    /// The lease's name, or the key.
    pub name: &'a str,
    /// The term that it concerns, if any.
    pub token: Option<u64>,
    /// The reason, with `Busy`, `Lost`, `Retry` and `Warning`.
    pub message: Option<&'a str>,
    /// With `Warning`: what it is about. A call that waits, as `elect` does, reports `outage` while the store gives no
    /// answer, and `unwritable` while it answers reads but refuses writes. Other topics may come and go.
    pub topic: Option<&'static str>,
    /// With `Call`: how it ended, and what it cost.
    pub call: Option<CallSummary>,
    /// With `Queued`: how many waiters go first.
    pub ahead: Option<u64>,
}

/// One call, from its start to its end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallSummary {
    /// The method's name, such as `with_lease`.
    pub operation: &'static str,
    /// `ok`; `done` if a task needed no run; `stale` if a failure was met with the old value; `threw` if your code
    /// failed; `aborted` if the call was dropped; or an error's code, such as `BUSY`.
    pub outcome: &'static str,
    /// All of it, your code included.
    pub duration: Duration,
    /// The part that was spent waiting for another holder, or for a period to begin.
    pub waited: Duration,
    /// The requests that it sent. One that several calls share counts for the sender.
    pub requests: u64,
}

impl<'a> Event<'a> {
    pub(crate) fn new(kind: EventKind, name: &'a str) -> Self {
        Self { kind, name, token: None, message: None, topic: None, call: None, ahead: None }
    }

    #[cfg(feature = "tracing")]
    pub(crate) fn trace(&self) {
        let Self { kind, name, token, message: reason, topic, call, ahead } = *self;
        const TARGET: &str = "bucket_lease";
        if let Some(CallSummary { operation, outcome, duration, waited, requests }) = call {
            let (duration_ms, waited_ms) = (duration.as_millis() as u64, waited.as_millis() as u64);
            tracing::info!(target: TARGET, name, operation, outcome, duration_ms, waited_ms, requests, "call");
        } else if matches!(kind, EventKind::Warning | EventKind::Lost) {
            tracing::warn!(target: TARGET, name, token, topic, reason, "{}", kind.as_str());
        } else {
            tracing::debug!(target: TARGET, name, token, reason, ahead, "{}", kind.as_str());
        }
    }
}

pub(crate) trait Listener: Fn(&Event<'_>) + MaybeSend + MaybeSync {}
impl<T: Fn(&Event<'_>) + MaybeSend + MaybeSync> Listener for T {}
