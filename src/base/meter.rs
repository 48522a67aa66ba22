//! What one call has cost, counted without passing a counter through every layer.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

thread_local! {
    static CURRENT: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

/// Clones share the counts.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<Counts>);

#[derive(Default)]
struct Counts {
    requests: AtomicU64,
    waited_ms: AtomicU64,
    silent_ms: u64,
}

impl Meter {
    /// For a call that its host held back for `silent_ms`, during which the store answered nothing.
    #[cfg(feature = "js")]
    pub(crate) fn after_silence(silent_ms: u64) -> Self {
        Self(Arc::new(Counts { silent_ms, ..Counts::default() }))
    }

    pub(crate) fn silent_ms() -> u64 {
        Self::current().map_or(0, |meter| meter.0.silent_ms)
    }

    /// That of the call which this thread is polling.
    pub(crate) fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Charges this meter for whatever `poll` does.
    pub(crate) fn during<T>(&self, poll: impl FnOnce() -> T) -> T {
        struct Restore(Option<Meter>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Restore(CURRENT.replace(Some(self.clone())));
        poll()
    }

    pub(crate) fn count_request() {
        Self::current().inspect(|meter| _ = meter.0.requests.fetch_add(1, Relaxed));
    }

    pub(crate) fn count_wait(ms: u64) {
        Self::current().inspect(|meter| _ = meter.0.waited_ms.fetch_add(ms, Relaxed));
    }

    /// The requests and the milliseconds of waiting since the last time.
    pub(crate) fn take(&self) -> (u64, u64) {
        (self.0.requests.swap(0, Relaxed), self.0.waited_ms.swap(0, Relaxed))
    }
}
