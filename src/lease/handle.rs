//! A holder's own view of its lease: plain data, so that JavaScript can keep it between calls.

use crate::base::error::{Error, ErrorCode, quoted};
use crate::base::sync::lock;
use crate::base::time::Moment;
use crate::record::edit::Edit;
use crate::record::expiry::holder_deadline;
use crate::record::read::StoredRecord;
use crate::record::run::RunState;
use crate::record::status::TermEnd;
use crate::register::bucket::Bucket;
use crate::register::keys::RecordId;
use event_listener::Event;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Phase {
    Open,
    /// The work is over. A release may have been sent, and may land at any time.
    Releasing,
    Released,
    Lost,
    HandedOff,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HandleState {
    pub(crate) phase: Phase,
    /// The newest version of the record known to be this holder's.
    pub(crate) stored: StoredRecord,
    /// What the next write will ask for.
    pub(crate) ttl_ms: u64,
    pub(crate) deadline: Moment,
    pub(crate) renew_at: Moment,
    /// When the heartbeat stops.
    pub(crate) renew_until: Moment,
    /// When its latest write was first sent, and when that was known to have landed.
    pub(crate) sent: Moment,
    pub(crate) wrote_at: Moment,
    pub(crate) previous: Option<TermEnd>,
    /// A pending directory that this handle has seen empty.
    pub(crate) drained: Option<String>,
    /// The release that may have landed. Every later one repeats it, so that it does not matter which lands.
    pub(crate) release: Option<Edit>,
    /// Why the lease was lost, or why the last renewal failed.
    pub(crate) problem: Option<String>,
    /// The keys of the places that it came from, until they are deleted. One of several names can have two.
    pub(crate) old_places: Vec<String>,
    pub(crate) tried_old_place: bool,
}

/// One caller's share of a reader's record.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reader {
    pub(crate) member: u64,
    /// The record was stored for no other.
    pub(crate) is_alone: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Handle {
    pub(crate) id: RecordId,
    pub(crate) token: u64,
    pub(crate) holder_id: String,
    pub(crate) reader: Option<Reader>,
    state: Mutex<HandleState>,
    #[serde(skip)]
    pub(crate) changed: Event,
}

impl HandleState {
    /// Counts the lease from `sent`, when the write that landed was first sent, or from its date if that is earlier.
    fn extend(&mut self, sent: Moment, bucket: &Bucket) {
        let backdated_ms = bucket.store.quirks.get().clock.backdated_ms(sent);
        self.deadline = holder_deadline(sent, self.ttl_ms.saturating_sub(backdated_ms));
        self.renew_at = sent.plus((self.ttl_ms / 3).saturating_sub(backdated_ms));
        (self.sent, self.wrote_at, self.problem) = (sent, bucket.now(), None);
    }

    /// Takes in a write of this term's that has landed.
    pub(crate) fn adopt(&mut self, stored: StoredRecord, sent: Moment, bucket: &Bucket) {
        self.stored = stored;
        self.extend(sent, bucket);
    }

    pub(crate) fn remaining_ms(&self, now: Moment) -> u64 {
        if self.phase == Phase::Open { now.until(self.deadline) } else { 0 }
    }

    pub(crate) fn has_place_to_delete(&self) -> bool {
        !self.old_places.is_empty() && !self.tried_old_place
    }

    /// When the heartbeat should next renew, if ever.
    pub(crate) fn next_renewal(&self) -> Option<Moment> {
        (self.phase == Phase::Open && self.renew_at.monotonic < self.renew_until.monotonic).then_some(self.renew_at)
    }
}

impl Handle {
    /// For the holder that `stored` names, whose write was first sent at `sent`.
    pub(crate) fn open(
        id: &RecordId,
        stored: StoredRecord,
        sent: Moment,
        bucket: &Bucket,
        renew_for_ms: u64,
    ) -> Box<Self> {
        let (token, holder) = (stored.record.token, stored.record.holder.clone().unwrap_or_default());
        let mut state = HandleState {
            phase: Phase::Open,
            previous: stored.record.previous(),
            stored,
            ttl_ms: holder.ttl_ms,
            deadline: sent,
            renew_at: sent,
            renew_until: sent.plus(renew_for_ms),
            wrote_at: sent,
            drained: None,
            release: None,
            problem: None,
            old_places: Vec::new(),
            tried_old_place: false,
            sent,
        };
        state.extend(sent, bucket);
        Box::new(Self {
            id: id.clone(),
            token,
            holder_id: holder.id,
            reader: None,
            state: Mutex::new(state),
            changed: Event::new(),
        })
    }

    /// What reading its JSON back would give.
    #[cfg(feature = "js")]
    pub(crate) fn copy(&self) -> Self {
        let (id, holder_id, state) = (self.id.clone(), self.holder_id.clone(), self.with(Clone::clone).into());
        Self { id, holder_id, state, changed: Event::new(), ..*self }
    }

    pub(crate) fn with<T>(&self, look: impl FnOnce(&HandleState) -> T) -> T {
        look(&lock(&self.state))
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut HandleState)) {
        change(&mut lock(&self.state));
        self.changed.notify(usize::MAX);
    }

    /// A reader's token fences nothing.
    pub(crate) fn public_token(&self) -> Option<u64> {
        self.reader.is_none().then_some(self.token)
    }

    pub(crate) fn has_time(&self, bucket: &Bucket) -> bool {
        self.with(|state| state.remaining_ms(bucket.now())) > 0
    }

    pub(crate) fn phase(&self) -> Phase {
        self.with(|state| state.phase)
    }

    /// The release of a lease that no caller has used, which puts the task's state back as it was.
    pub(crate) fn unused(&self, run_before: RunState) -> Edit {
        Edit { run: Some(run_before), ..Edit::release_unused(self.with(|state| state.previous)) }
    }

    /// Stops holding and renewing once the work is over, even if no release could be sent.
    pub(crate) fn retire(&self) {
        if self.phase() == Phase::Open {
            self.update(|state| state.phase = Phase::Releasing);
        }
    }

    /// A sentence that says how this handle stopped being the holder.
    pub(crate) fn how_lost(&self) -> String {
        let why = self.with(|state| match state.phase {
            Phase::Lost => state.problem.clone().unwrap_or_default(),
            Phase::HandedOff => "it was handed off".to_owned(),
            _ => "it was released".to_owned(),
        });
        format!("The lease {} is no longer held here: {why}.", quoted(&self.id.name))
    }

    pub(crate) fn lost(&self) -> Error {
        Error::new(ErrorCode::Lost, self.how_lost() + " Acquire it again and redo the work.").about(&self.id.name)
    }

    /// Why a handle with no time remaining is not held.
    pub(crate) fn interruption(&self) -> Error {
        if self.phase() != Phase::Open {
            return self.lost();
        }
        let (problem, renewing) = self.with(|state| (state.problem.clone(), state.next_renewal().is_some()));
        let why = problem.as_deref().unwrap_or(if renewing {
            "No renewal got through in time: the store is slow or down, or this process was paused or busy."
        } else {
            "Renew it sooner, or raise `ttl` or `maxHold`."
        });
        let message = format!("The lease {} ran out unrenewed. {why}", quoted(&self.id.name));
        Error::new(ErrorCode::Expired, message).about(&self.id.name)
    }
}
