//! Keeping a busy client from starving waiters in other processes, who can only poll.
//!
//! A waiter that is being shut out stores a marker. A client that keeps a name busy looks for markers about once a
//! second, and then leaves the lease alone until someone else has had it. Safety never rests on a marker, so each
//! request here is tried once, and a failure is ignored.

use super::queue::folder::Folder;
use crate::base::error::Error;
use crate::base::sync::unless;
use crate::base::time::Moment;
use crate::cas::bucket::Bucket;
use crate::cas::hints::RecordHints;
use crate::cas::retry::Budget;
use crate::model::keys::RecordId;
use crate::model::queue::Entry;
use crate::store::{Action, Body, Condition, List, ObjectHeaders, Sendable};

/// A client that comes back this soon after its release is keeping the name busy.
pub(super) const BUSY_GAP_MS: u64 = 500;
pub(super) const MARK_AFTER_MS: u64 = 1_000;
const LOOK_EVERY_MS: u64 = 1_000;
/// In case its marker was taken for a dead waiter's.
const MARK_AGAIN_MS: u64 = 5_000;
/// Several of a marked waiter's polls.
const HOLD_OFF_POLLS: u64 = 6;
const ATTEMPT_MS: u64 = 1_000;
/// After a denial, markers are left alone for this long.
const DENIED_MS: u64 = 60_000;
const MAX_DELETED: usize = 64;

/// How often the waiter and the client that gives way to it read the record.
pub(super) fn poll_ms(bucket: &Bucket) -> u64 {
    if bucket.limits_writes() { 700 } else { 250 }
}

fn are_denied(bucket: &Bucket) -> bool {
    bucket.store.quirks.get().markers_denied_at.is_some_and(|at| bucket.host.wall_ms().abs_diff(at) < DENIED_MS)
}

async fn try_once<A: Sendable>(bucket: &Bucket, id: &RecordId, key: &str, action: &A) -> Option<A::Reply> {
    let fault = match Budget::new(bucket, &id.name).cap_attempt(ATTEMPT_MS).attempt(key, action).await {
        Ok(reply) => return Some(reply),
        Err(fault) => fault,
    };
    if fault.is_permanent() && !are_denied(bucket) {
        bucket.store.quirks.learn(|quirks| quirks.markers_denied_at = Some(bucket.host.wall_ms()));
        let problem = "Waiters cannot be told of each other, so some may starve.";
        bucket.warn_of("unordered", &id.name, &format!("{problem} {}", Error::from(fault).message()));
    }
    None
}

/// One waiter's marker.
#[derive(Default)]
pub(super) struct Marker(Option<(String, Moment)>);

impl Marker {
    pub(super) fn is_stored(&self) -> bool {
        self.0.is_some()
    }

    pub(super) async fn store(&mut self, bucket: &Bucket, id: &RecordId) {
        let key = match &self.0 {
            _ if are_denied(bucket) => return,
            Some((_, at)) if bucket.now().since(*at) < MARK_AGAIN_MS => return,
            Some((key, _)) => key.clone(),
            None => bucket.layout.queue(id.kind, &id.name) + &bucket.nonce().unwrap_or_default(),
        };
        // Or this client, once it has won, could give way to its own marker.
        bucket.hints.update(id, &mut |hints| hints.looked_at = None);
        let (key, _) = self.0.insert((key, bucket.now()));
        let put = Action::Put { body: &Body::default(), headers: &ObjectHeaders::new(), condition: Condition::Absent };
        try_once(bucket, id, key, &put).await;
    }

    pub(super) async fn remove(&mut self, bucket: &Bucket, id: &RecordId) {
        if let Some((key, _)) = self.0.take() {
            Box::pin(try_once(bucket, id, &key, &Action::Delete { condition: Condition::Always })).await;
        }
    }
}

/// Notes one more term of a client's run on a name, or with `busy` false the end of the run. True if it is time to look.
pub(super) fn is_time_to_look(hints: &mut RecordHints, busy: bool, now: Moment) -> bool {
    let due = busy && hints.looked_at.is_some_and(|at| now.since(at) >= LOOK_EVERY_MS);
    hints.looked_at = busy.then(|| hints.looked_at.filter(|_| !due).unwrap_or(now));
    due
}

/// A client's pause for the waiters whose markers it has seen.
pub(super) struct GivingWay {
    markers: Vec<String>,
    /// The token at which the lease was first left vacant, and when.
    since: Option<(u64, Moment)>,
}

impl GivingWay {
    /// `None` if nobody is waiting.
    pub(super) async fn look(bucket: &Bucket, id: &RecordId) -> Option<Self> {
        if are_denied(bucket) {
            return None;
        }
        let page = try_once(bucket, id, &bucket.layout.queue(id.kind, &id.name), &List { cursor: None }).await?;
        // Stores built on a file system also list empty folders.
        let keys = page.entries.into_iter().map(|entry| entry.key).filter(|key| !key.ends_with('/'));
        let markers: Vec<_> = keys.take(MAX_DELETED).collect();
        (!markers.is_empty()).then_some(Self { markers, since: None })
    }

    /// Whether to go on leaving alone a lease that is vacant at `token`.
    pub(super) async fn continues(&mut self, bucket: &Bucket, id: &RecordId, token: u64) -> bool {
        let (first_token, since) = *self.since.get_or_insert((token, bucket.now()));
        if token != first_token {
            return false;
        }
        if bucket.now().since(since) < HOLD_OFF_POLLS * poll_ms(bucket) {
            return true;
        }
        // Any live waiter with a marker would have come by now. One with a place may be behind a dead one.
        let (folder, delete) = (Folder::of(bucket, id.kind, &id.name), Action::Delete { condition: Condition::Always });
        let (mut places, mut deletions) = (Vec::new(), Vec::new());
        for key in &self.markers {
            match key.rsplit('/').next().filter(|file| Entry::of(file).is_some()) {
                Some(place) => places.push(place.to_owned()),
                None => deletions.push(try_once(bucket, id, key, &delete)),
            }
        }
        futures_util::future::join_all(deletions).await;
        let _ = unless(bucket.host.sleep(2 * ATTEMPT_MS), folder.sweep(&mut places)).await;
        false
    }
}
