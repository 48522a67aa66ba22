//! The times that waiting goes by, in milliseconds. A pair is a first value and the most that it grows to.

/// Between a waiter's reads, doubling.
pub(crate) const POLL_MS: (u64, u64) = (50, 1_000);
/// The same where a key takes one write a second: half the time waited so far.
pub(super) const THROTTLED_POLL_MS: (u64, u64) = (1_000, 10_000);
/// The same two for the first in a queue, who has no rival.
pub(super) const NEXT_POLL_MS: (u64, u64) = (SHORTEST_POLL_MS, POLL_MS.1);
pub(super) const THROTTLED_NEXT_POLL_MS: (u64, u64) = (500, THROTTLED_POLL_MS.1);
/// A crowd makes one try in the time of each write that a term takes. That is the time of a waiter's quickest read, up to
/// the first of these, and the second where a key takes one write a second.
pub(super) const SLOT_MS: (u64, u64) = (250, 1_000);
/// No waiter goes longer without a read, however large the crowd.
pub(super) const LONGEST_POLL_MS: u64 = 30_000;
/// How long one 429 makes a client keep to one write a second to that key.
pub(super) const THROTTLED_MS: u64 = 60_000;
/// Keeps a waiter from spinning on an expiry that is a moment away.
pub(super) const SHORTEST_POLL_MS: u64 = 5;
/// Between the tries of an update that keeps losing races, doubling.
pub(super) const RACE_PAUSE_MS: (u64, u64) = (25, 200);
/// With less of its wait left than this, a waiter no longer counts on another try.
pub(super) const ANOTHER_TRY_MS: u64 = 2_000;
/// A caller whose wait is over, and who finds the lease vacant, gives those in front of it this long to take it.
pub(super) const LAST_CHANCE_MS: u64 = 1_000;
/// A caller that takes longer to collect a lease that was passed on has vanished, or is not being polled.
pub(super) const COLLECTION_MS: u64 = 250;
/// A client that took a contended lease straight back would starve the waiters, who only poll.
pub(super) const REACQUIRE_PAUSE_MS: u64 = 100;
/// An older record is read again before a write, since some stores let `If-Match` revive a deleted one.
pub(super) const TRUST_MS: u64 = 300_000;

/// A client that comes back this soon after its release is keeping the name busy.
pub(super) const BUSY_GAP_MS: u64 = 500;
/// How often such a client looks for places, and the same where a key takes one write a second.
pub(super) const LOOK_MS: (u64, u64) = (1_000, 3_000);
/// How long a waiter is shut out before it stores a place, and how long either spends on such a request.
pub(crate) const COURTESY_MS: u64 = 1_000;
/// The poll of both, while one gives way to the other, and the same where a key takes one write a second.
pub(super) const GIVE_WAY_POLL_MS: (u64, u64) = (250, 700);
/// After a denial, callers who can do without the queue leave it alone for this long.
pub(super) const DENIED_MS: u64 = 60_000;

/// A dead waiter holds up the queue for this long.
pub(crate) const PLACE_TTL_MS: u64 = 10_000;
pub(super) const PLACE_RENEWAL_MS: u64 = PLACE_TTL_MS * 6 / 10;
/// How soon a place is stored again after a failure, or after its number of callers has changed.
pub(super) const PLACE_RETRY_MS: u64 = 1_000;
/// A queue that stands still for this long may have a dead waiter in front.
pub(super) const SUSPECT_MS: u64 = 1_000;
