//! Stores of the user's own, and the conformance function.

mod adapter;
#[cfg(feature = "conformance")]
mod conformance;
mod lent_clock;
#[cfg(all(feature = "conformance", feature = "object-store"))]
mod object_store;
mod table;

use crate::world::Bucket;
use bucket_lease::{Leases, Store};

/// Clients that are to share a store need one `world`, which is their source of randomness.
fn client(world: &Bucket, store: impl Into<Store>) -> Leases {
    Leases::builder(store).host(world.host()).build().unwrap()
}

pub(crate) fn with_stale_listings() -> Leases {
    client(&Bucket::default(), table::Table::new(bucket_lease::custom::Capabilities::new(), None))
}
