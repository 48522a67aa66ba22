//! Waiting for things, with no executor.

use event_listener::Event;
use futures_util::future::{Either, select};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere leaves these locks' data whole, so poison is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number that tells which of two calls or requests began first. Clocks are too coarse for that.
pub(crate) fn next_order() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, SeqCst) + 1
}

/// `work`'s output, or `None` if `interruption` comes first.
pub(crate) async fn unless<T>(interruption: impl Future, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(interruption)).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

/// A flag that is raised once, and can be waited for.
#[derive(Default)]
pub(crate) struct Signal {
    raised: AtomicBool,
    event: Event,
}

impl Signal {
    pub(crate) fn raise(&self) {
        self.raised.store(true, SeqCst);
        self.event.notify(usize::MAX);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.raised.load(SeqCst)
    }

    pub(crate) async fn raised_after<T>(&self, work: impl Future<Output = T>) -> T {
        let output = work.await;
        self.raise();
        output
    }

    pub(crate) async fn raised(&self) {
        let listener = self.event.listen();
        if !self.is_raised() {
            listener.await;
        }
    }
}
