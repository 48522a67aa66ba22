//! What a store promises beyond conditional writes.

use std::time::Duration;

/// One second for dates that are cut to whole seconds, and half of one for servers that disagree.
const REMOTE_CLOCK_SLACK_MS: u64 = 1_500;

/// What a [`CustomStore`](super::CustomStore) states about itself.
///
/// With nothing stated it serves leases, elections, tasks and `update`, and a dead holder is replaced once a client has
/// watched its record for a whole ttl.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Capabilities {
    /// Known to enforce conditional writes and to list every key, so neither is checked. No other crate can state it.
    pub(crate) trusted: bool,
    /// A user wrote its methods, so they may be wrong in ways that no server is.
    pub(crate) is_custom: bool,
    /// It may refuse a right version in the usual form, and accept it in another.
    pub(crate) has_alternate_form: bool,
    /// It may store a metadata name in another spelling, which only a probe can tell.
    pub(crate) may_alter_metadata: bool,
    /// A read undoes an object's `Content-Encoding`, as `fetch` does.
    pub(crate) decodes_bodies: bool,
    pub(crate) records_only: bool,
    pub(crate) stale_listings: bool,
    pub(crate) one_write_a_second: bool,
    /// Whether a copy honours conditions on its destination; `None` if only a probe can tell.
    pub(crate) conditional_copy: Option<bool>,
    /// The same for a delete.
    pub(crate) conditional_delete: Option<bool>,
    /// Its keys can have [obstacles](super::headers::Obstacles) and snapshots, which a commit looks for in advance.
    pub(crate) has_obstacles: bool,
    pub(crate) has_clock: bool,
    /// By how much `now - modified` may overstate an object's age.
    pub(crate) clock_slack_ms: u64,
    /// What a record's value, steps and progress may take together, where their own limits add up to more than it holds.
    pub(crate) max_data_bytes: Option<usize>,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            trusted: false,
            is_custom: true,
            has_alternate_form: false,
            may_alter_metadata: false,
            decodes_bodies: false,
            records_only: true,
            stale_listings: true,
            one_write_a_second: false,
            conditional_copy: Some(false),
            conditional_delete: Some(false),
            has_obstacles: false,
            has_clock: false,
            clock_slack_ms: 0,
            max_data_bytes: None,
        }
    }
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
        Self { records_only: false, ..self.consistent_listings() }
    }

    /// A listing shows every write and delete that had finished when it began. Fair queues, shared locks and finding
    /// unfinished work need this.
    pub fn consistent_listings(self) -> Self {
        Self { stale_listings: false, ..self }
    }

    /// It honours [`DeleteRequest::version`](super::DeleteRequest::version) atomically, which a commit needs for
    /// [`Change::delete`](crate::Change::delete). [`Change::retire`](crate::Change::retire) does without. A sweep needs
    /// this and a [`clock`](Self::clock).
    pub fn conditional_deletes(self) -> Self {
        Self { conditional_delete: Some(true), ..self }
    }

    /// It has [`copy`](super::CustomStore::copy), which spares a commit the download and upload of each object. The
    /// library first checks that a wrong condition is refused.
    pub fn copies(self) -> Self {
        Self { conditional_copy: None, ..self }
    }

    /// Its reads give [`now_ms`](super::GetReply::now_ms) and [`modified_ms`](super::GetReply::modified_ms), and the
    /// difference never overstates a key's age by more than `slack`. A new process can then replace a dead holder on
    /// its first try, and `update` takes `keep`.
    ///
    /// Both must come from the store's clock, not the caller's. Allow a second for times cut to whole seconds, and add
    /// what the store's servers may disagree by. With too little, two handles can report `held` at once.
    pub fn clock(self, slack: Duration) -> Self {
        // The cap is longer than any ttl, and keeps sums from overflowing.
        let slack_ms = u32::try_from(slack.as_nanos().div_ceil(1_000_000)).unwrap_or(u32::MAX);
        Self { has_clock: true, clock_slack_ms: slack_ms.into(), ..self }
    }

    /// It allows one write a second to a key. Waiters then poll less often, and a ttl must be 3 s or more.
    pub fn one_write_a_second(self) -> Self {
        Self { one_write_a_second: true, ..self }
    }

    /// What vendors' stores have in common. `trusted` is for the vendor's own servers.
    pub(crate) fn remote(trusted: bool) -> Self {
        Self { trusted, is_custom: false, ..Self::new().objects().clock(Duration::from_millis(REMOTE_CLOCK_SLACK_MS)) }
    }
}
