//! A store with all that its clients share.

use super::capabilities::Capabilities;
use super::gate::{Gate, Limits};
use super::interface::{Boxed, CustomStore};
use super::quirks::Quirks;
use super::replies::Version;
use crate::base::error::Error;
use crate::base::flight::Flight;
use std::fmt;
use std::sync::Arc;

/// A bucket, from a builder such as [`S3`](crate::S3) or from any [`CustomStore`]. Clones share what was learned about it.
#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Arc<dyn Boxed>,
    pub(crate) capabilities: Capabilities,
    pub(crate) unused_version: Version,
    pub(crate) quirks: Arc<Quirks>,
    pub(crate) gate: Arc<Gate>,
    /// The store check, which all clients share.
    pub(crate) check: Arc<Flight>,
    /// The same for the write that proves its clock.
    pub(crate) clock_probe: Arc<Flight>,
}

impl<S: CustomStore> From<S> for Store {
    fn from(backend: S) -> Self {
        Self {
            capabilities: backend.capabilities(),
            unused_version: backend.unused_version().into(),
            backend: Arc::new(backend),
            quirks: Arc::default(),
            gate: Arc::default(),
            check: Arc::default(),
            clock_probe: Arc::default(),
        }
    }
}

impl Store {
    /// Caps what is in flight to this store, from all of its clones and clients.
    pub fn limits(self, limits: Limits) -> Result<Self, Error> {
        self.gate.set_limits(limits).map(|()| self)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
