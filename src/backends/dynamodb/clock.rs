//! Dating writes by the store's clock, which DynamoDB shows in each reply but does not keep with an item.
//!
//! A writer works out the latest that the store's clock can show as it sends, and stores that. A holder counts its ttl
//! from before it sends, so once the store's clock is a ttl past that date, the holder has stopped. A date that is too
//! late only delays a takeover.

use crate::backends::http::client::Client;
use crate::base::host::{BoxFuture, Host};
use crate::base::time::Moment;
use crate::store::{Action, Backend, Capabilities, Fault, Progress, Quirks, Reply};

/// After this long the clock is read again before a write, since the allowance for drift keeps growing.
const READING_LIFE_MS: u64 = 5 * 60_000;

/// The date for a write that is sent now. Like `Last-Modified`, it may be up to a second early.
pub(super) fn date_of_write(host: &dyn Host, quirks: &Quirks) -> Option<u64> {
    let learned = quirks.get();
    // From the sending, since the store may have answered at once. By the clock that says more, since one may stall.
    let elapsed_ms = Moment::now(host).since(learned.clock_asked_at?);
    // That clock may run 1% slow.
    Some(learned.clock_answer?.saturating_add(elapsed_ms).saturating_add(elapsed_ms.div_ceil(99)))
}

/// A client that keeps a recent reading of the store's clock.
pub(super) struct Dated(pub(super) Client);

impl Backend for Dated {
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        host: &'a dyn Host,
        quirks: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async move {
            let is_recent = |at| Moment::now(host).since(at) <= READING_LIFE_MS;
            // The read also finds a table that has no sort key, in which a put would land on another key's item.
            let mut read_first =
                matches!(action, Action::Put { .. }) && !quirks.get().clock_asked_at.is_some_and(is_recent);
            loop {
                let asked_at = Moment::now(host);
                let reply =
                    self.0.call(key, if read_first { &Action::Head } else { action }, host, quirks, progress).await?;
                quirks.learn(|quirks| (quirks.clock_asked_at, quirks.clock_answer) = (Some(asked_at), reply.now));
                if !std::mem::take(&mut read_first) {
                    return Ok(reply);
                }
            }
        })
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }
}
