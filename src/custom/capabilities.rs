//! What a store promises beyond conditional writes.

use crate::store;
use std::time::Duration;

/// What a [`CustomStore`](super::CustomStore) states about itself.
///
/// With nothing stated it serves leases, elections, tasks and `update`, and a dead holder is replaced once a client has
/// watched its record for a whole ttl.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Capabilities {
    pub(super) objects: bool,
    consistent_listings: bool,
    pub(super) conditional_deletes: bool,
    pub(super) clock_slack_ms: Option<u64>,
    one_write_a_second: bool,
    /// Only the library's own stores may skip the store check.
    pub(super) trusted: bool,
}

impl Capabilities {
    /// Nothing stated.
    pub fn new() -> Self {
        Self::default()
    }

    /// It holds any bytes, up to 64 MiB, and gives back their headers. Commits and `objects` need this.
    ///
    /// It includes [`consistent_listings`](Self::consistent_listings), since a commit publishes what it lists.
    pub fn objects(self) -> Self {
        Self { objects: true, ..self.consistent_listings() }
    }

    /// A listing shows every write and delete that had finished when it began.
    pub fn consistent_listings(self) -> Self {
        Self { consistent_listings: true, ..self }
    }

    /// It honours [`DeleteRequest::version`](super::DeleteRequest::version) atomically, which a commit needs for
    /// [`Change::delete`](crate::Change::delete). [`Change::retire`](crate::Change::retire) does without.
    pub fn conditional_deletes(self) -> Self {
        Self { conditional_deletes: true, ..self }
    }

    /// Its reads give [`now_ms`](super::GetReply::now_ms) and [`modified_ms`](super::GetReply::modified_ms), and the
    /// difference never overstates a key's age by more than `slack`. A new process can then replace a dead holder on
    /// its first try.
    ///
    /// Both must come from the store's clock, not the caller's. Allow a second for times cut to whole seconds, and add
    /// what the store's servers may disagree by. With too little, two handles can report `held` at once.
    pub fn clock(self, slack: Duration) -> Self {
        // The cap is longer than any ttl, and keeps sums from overflowing.
        let slack_ms = u32::try_from(slack.as_nanos().div_ceil(1_000_000)).unwrap_or(u32::MAX);
        Self { clock_slack_ms: Some(slack_ms.into()), ..self }
    }

    /// It allows one write a second to a key. Waiters then poll less often, and a ttl must be 3 s or more.
    pub fn one_write_a_second(self) -> Self {
        Self { one_write_a_second: true, ..self }
    }

    pub(super) fn for_core(self) -> store::Capabilities {
        store::Capabilities {
            trusted: self.trusted,
            records_only: !self.objects,
            stale_listings: !self.consistent_listings,
            one_write_a_second: self.one_write_a_second,
            conditional_copy: Some(false),
            conditional_delete: Some(self.conditional_deletes),
            clock_slack_ms: self.clock_slack_ms.unwrap_or(0),
            ..Default::default()
        }
    }
}
