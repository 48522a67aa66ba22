//! Settings for a run.

use crate::base::host::Host;
use crate::register::bucket::DEFAULT_TIMEOUT_MS;
use crate::store::Store;
use std::sync::Arc;
use std::time::Duration;

/// Settings for [`check`](super::check).
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(super) host: Option<Arc<dyn Host>>,
    pub(super) peer: Option<Store>,
    pub(super) prefix: String,
    pub(super) timeout: Duration,
    pub(super) listed_keys: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            host: None,
            peer: None,
            prefix: "bucket-lease-conformance/".to_owned(),
            timeout: Duration::from_millis(DEFAULT_TIMEOUT_MS),
            listed_keys: 1_010,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Clocks, timers and randomness. Required without the `reqwest` feature.
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: Some(Arc::new(host)), ..self }
    }

    /// The same store, opened again as another process would. Without it, a cache or a lock that works only within one
    /// process goes unnoticed.
    pub fn peer(self, peer: impl Into<Store>) -> Self {
        Self { peer: Some(peer.into()), ..self }
    }

    /// The folder in which a run makes one of its own; up to 200 bytes. Default `bucket-lease-conformance/`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// The limit for one store operation with its retries. A whole check may take 30 times as long. Default 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How many keys to write and list, up to 100,000. Make it more than a page of the store's. Default 1,010.
    pub fn listed_keys(self, listed_keys: usize) -> Self {
        Self { listed_keys, ..self }
    }
}
