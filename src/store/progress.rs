//! How much of a reply has arrived, which tells a slow transfer from one that has stalled.

use super::body::MAX_OBJECT_BYTES;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// For one try. Clones share the count.
#[derive(Clone, Default)]
pub(crate) struct Progress(Arc<AtomicUsize>);

impl Progress {
    /// Counts no further than the longest reply, so that an endless one stops making progress.
    pub(crate) fn add(&self, bytes: usize) {
        let _ = self.0.fetch_update(Relaxed, Relaxed, |sum| Some(sum.saturating_add(bytes).min(MAX_OBJECT_BYTES)));
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.0.load(Relaxed) as u64
    }
}
