//! One prefix of one store, as one client uses it.

use super::keys::Layout;
use crate::base::duration::as_text;
use crate::base::error::{Error, Result};
use crate::base::event::{Event, EventKind, Listener};
use crate::base::host::Host;
use crate::base::time::Moment;
use crate::base::unheard;
use crate::store::{Capabilities, Condition, Store, Version};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

pub(crate) const DEFAULT_PREFIX: &str = "bucket-lease/";
pub(crate) const DEFAULT_TIMEOUT_MS: u64 = 10_000;

/// What a call is waiting for, when that is another call rather than the store or a timer.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "js", derive(serde::Serialize, tsify::Tsify), serde(rename_all = "camelCase"))]
pub(crate) enum Queue {
    /// Room for a request, or a probe that another call is making.
    Request,
    /// Room for a holder's write.
    HolderRequest,
    /// News from its name's line.
    Line,
}

pub(crate) struct Bucket {
    pub(crate) store: Store,
    pub(crate) layout: Layout,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) listener: Option<Box<dyn Listener>>,
    /// Where a warning goes if there is no listener.
    pub(crate) print: fn(&str),
    pub(crate) timeout_ms: u64,
    /// `None` checks every store that is not known to be safe.
    pub(crate) check_store: Option<bool>,
    /// A record that is left alone for this long may be removed, whatever it holds.
    pub(crate) retention_ms: Option<u64>,
    /// Told whenever a call is left waiting for another, for a host that wakes calls itself.
    pub(crate) on_queued: fn(Queue),
}

impl Bucket {
    pub(crate) fn new(store: Store, layout: Layout, host: Arc<dyn Host>) -> Self {
        Self {
            store,
            layout,
            host,
            listener: None,
            print: unheard::print,
            timeout_ms: DEFAULT_TIMEOUT_MS,
            check_store: None,
            retention_ms: None,
            on_queued: |_| (),
        }
    }

    /// Waits for something that another call will do.
    pub(crate) async fn queued<T>(&self, queue: Queue, wait: impl Future<Output = T>) -> T {
        let mut wait = pin!(wait);
        poll_fn(|cx| {
            let poll = wait.as_mut().poll(cx);
            if poll.is_pending() {
                (self.on_queued)(queue);
            }
            poll
        })
        .await
    }

    pub(crate) fn now(&self) -> Moment {
        Moment::now(&*self.host)
    }

    /// The wall clock, put right by as much as the store has objected to in a signature.
    pub(crate) fn corrected_wall_ms(&self) -> u64 {
        self.host.wall_ms().saturating_add_signed(self.store.quirks.get().signing_skew_ms)
    }

    /// Refuses a duration that its record might not outlast.
    pub(crate) fn check_retained(&self, what: &str, ms: u64) -> Result<()> {
        let Some(retention_ms) = self.retention_ms.filter(|retention_ms| ms > *retention_ms) else { return Ok(()) };
        let retention = as_text(retention_ms);
        Err(Error::invalid(format!(
            "{what} is longer than this client's `retention` of {retention}, after which a record may be removed. \
             Shorten it, or use another prefix with a longer `retention`."
        )))
    }

    pub(crate) fn capabilities(&self) -> Capabilities {
        self.store.capabilities
    }

    /// Refuses to read, write or commit objects on a store that holds none.
    pub(crate) fn check_holds_objects(&self) -> Result<()> {
        let advice = "This store holds leases and their values, but no objects. Keep the objects in a bucket, under new \
                      keys, and name those in a lease's value. A custom store that does hold them must state so, in \
                      JavaScript by `holdsObjects`.";
        // A commit publishes what it lists, and would lose the rest.
        let Capabilities { records_only, stale_listings, .. } = self.capabilities();
        if records_only || stale_listings { Err(Error::invalid(advice)) } else { Ok(()) }
    }

    /// 128 random bits in hex.
    pub(crate) fn nonce(&self) -> Result<String> {
        let bits =
            self.host.random().ok_or_else(|| Error::unavailable("The system's source of random numbers failed."))?;
        Ok(hex::encode(bits.to_be_bytes()))
    }

    /// The condition that a key is still at `version`, or still absent.
    pub(crate) fn unchanged_from<'a>(&self, version: Option<&'a Version>) -> Condition<'a> {
        version.map_or(Condition::Absent, |version| Condition::Matches(version.as_str()))
    }

    pub(crate) fn report(&self, kind: EventKind, name: &str, token: Option<u64>, message: Option<&str>) {
        self.emit(&Event { token, message, ..Event::new(kind, name) });
    }

    pub(crate) fn emit(&self, event: &Event<'_>) {
        #[cfg(feature = "tracing")]
        event.trace();
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    /// For a failure that a call is waiting out. A write fails this way only if the read beside it did not.
    pub(crate) fn warn_of_outage(&self, name: &str, error: &Error) {
        match error.write_refusal() {
            Some(why) => {
                self.warn_of("unwritable", name, &format!("The store refuses writes: {}.", why.trim_end_matches('.')))
            }
            None => self.warn_of("outage", name, error.message()),
        }
    }

    /// With no listener, only the first warning on each `topic` is printed.
    pub(crate) fn warn_of(&self, topic: &'static str, name: &str, message: &str) {
        self.warn_of_term(topic, name, None, message);
    }

    pub(crate) fn warn_of_term(&self, topic: &'static str, name: &str, token: Option<u64>, message: &str) {
        self.emit(&Event { token, message: Some(message), topic: Some(topic), ..Event::new(EventKind::Warning, name) });
        if self.listener.is_none()
            && let Some(text) = unheard::text(topic, name, message)
        {
            (self.print)(&text);
        }
    }
}
