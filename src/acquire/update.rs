//! `update`: an atomic change to a lease's value, by one write that is a whole term.
//!
//! The caller in front applies every waiting change in arrival order, and writes once. If it is dropped, another of
//! those callers settles the same bytes.

use super::call::{Call, Stepped, acquire};
use super::outcome::AcquireOutcome;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::Json;
use crate::base::sync::Signal;
use crate::base::time::Moment;
use crate::commit::sweep::sweep_after_takeover;
use crate::lease::client::{Client, no_clock};
use crate::lease::clock;
use crate::lease::records::RecordWrite;
use crate::name::{AcquireParams, Batch, Change, Want};
use crate::record::format::{MAX_VALUE_BYTES, Record, check_size};
use crate::record::history::Fate;
use crate::record::lifetime::Keep;
use crate::record::read::RecordRead;
use crate::record::updates::UpdateEntry;
use crate::register::retry::Budget;
use crate::register::swap::{Pacing, Swapped};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) const DEFAULT_WAIT_MS: u64 = 10_000;

/// False if `stop` was raised before the change was written.
pub(crate) async fn update(
    client: &Client,
    name: &str,
    wait_ms: u64,
    keep: Option<Keep>,
    change: Arc<dyn Change>,
    stop: &Signal,
) -> Result<bool> {
    let params = AcquireParams { wait_ms, keep, ..AcquireParams::default() };
    match acquire(client, name, Want::Change(change), &params, None, stop).await? {
        AcquireOutcome::Busy(error) => Err(error),
        outcome => Ok(matches!(outcome, AcquireOutcome::Done(_))),
    }
}

impl Call<'_> {
    pub(super) async fn update(&self, read: Arc<RecordRead>) -> Stepped {
        if self.member.with(|line, _| line.memory.shared_update) {
            // The callers that the last write answered may be about to call again.
            self.request.client.bucket.host.sleep(0).await;
        }
        if read.unproven && self.member.with(|line, _| line.has_keep) {
            clock::prove(&mut self.budget()).await?;
            let (read, _) = self.request.client.look(self.member.record).await?;
            return if read.unproven { Err(no_clock(&self.request.client.bucket, "`keep`")) } else { Ok(None) };
        }
        let Some((mut budget, pacing)) = self.prepare_write().await? else { return Ok(None) };
        let batch = Arc::new(self.apply(&read).await?);
        if batch.outcomes.values().any(|outcome| matches!(outcome, Ok(true))) {
            self.member.with(|line, _| line.batch = Some(batch.clone()));
            return self.settle(&mut budget, &batch, pacing, None).await;
        }
        drop(budget);
        // With nothing to write, what the changes saw must be confirmed by a read that began after their calls.
        let is_recent = batch.outcomes.keys().all(|caller| read.order > *caller) && read.denial.is_none();
        // A value that has ended since the read may have been replaced before it did.
        let has_ended = batch.next.value.is_none() && read.record().is_some_and(|record| record.value.is_some());
        let is_confirmed = is_recent && !has_ended
            || self.request.client.look(self.member.record).await?.0.version() == read.version();
        self.member.with(|line, _| {
            line.conclude(|id| Some(batch.outcomes.get(&id)?.clone().map(drop)).filter(|_| is_confirmed))
        });
        Ok(None)
    }

    pub(super) async fn settle_inherited(&self, batch: Arc<Batch>) -> Stepped {
        self.settle(&mut self.budget(), &batch, Pacing::since(None), Some(batch.built)).await
    }

    async fn apply(&self, read: &RecordRead) -> Result<Batch> {
        let (client, member, id) = (self.request.client, &self.member, self.member.record);
        let mut next = client.acquired(id, client.base(id, read), &AcquireParams::default())?;
        let takes_over = next.history.last_end().is_some_and(|end| end.forced());
        next.write = client.bucket.nonce()?;
        next.end_update();
        let mut outcomes = BTreeMap::new();
        for (caller, change, keep) in member.with(|line, now| line.board(member.id, now)) {
            let new = change.apply(next.value.as_ref()).await;
            let new = new.and_then(|new| check_size("value", new.as_ref(), MAX_VALUE_BYTES).map(|()| new));
            outcomes.insert(caller, new.and_then(|new| self.set_value(&mut next, new, keep)));
        }
        let built = client.bucket.now();
        let client = member.with(|line, now| {
            next.crowd = line.count_crowd(&next, now);
            line.memory.shared_update = outcomes.len() > 1;
            line.memory.client_id.get_or_insert_with(|| next.write[..16].to_owned()).clone()
        });
        let entry = UpdateEntry { client, token: next.token, write: next.write.clone() };
        next.updates.push(&entry);
        Ok(Batch { base: read.version().cloned(), base_seen: read.sent, next, entry, built, takes_over, outcomes })
    }

    /// True if that changes the record. After an error it is as it was.
    fn set_value(&self, record: &mut Record, new: Option<Json>, keep: Option<Keep>) -> Result<bool> {
        if keep.is_none() && new == record.value {
            return Ok(false);
        }
        let (old, old_end) = (std::mem::replace(&mut record.value, new), record.value_end);
        match self.request.client.keep_value(self.member.record, record, keep) {
            Ok(()) => Ok(old != record.value || old_end != record.value_end),
            Err(error) => {
                record.value = old;
                Err(error)
            }
        }
    }

    /// Finds out whether the batch counts, and answers its callers or puts them back.
    async fn settle(&self, budget: &mut Budget<'_>, batch: &Batch, pacing: Pacing, resent: Option<Moment>) -> Stepped {
        let (client, member, id) = (self.request.client, &self.member, self.member.record);
        let write = RecordWrite {
            resent,
            ..RecordWrite::new(id, batch.base.as_ref(), &batch.next, pacing).seen_at(batch.base_seen)
        };
        let forgotten = || Error::outcome_unknown("So many others have written since that the record no longer tells.");
        let (landed, outage) = match client.swap(budget, write).await {
            Swapped::Landed { .. } => (Ok(true), None),
            Swapped::MovedOn { found, only_refused } => {
                // Had it landed, the record would be too young to have been removed.
                let if_gone = if only_refused { Fate::NeverLanded } else { Fate::Unknown };
                match found.record().map_or(if_gone, |it| it.updates.fate(&it.history, &batch.entry)) {
                    Fate::Unknown => (Err(forgotten()), None),
                    fate => (Ok(fate == Fate::Landed), None),
                }
            }
            Swapped::Unsettled(error) => (Err(error.clone().into_outcome_unknown()), Some(error)),
            Swapped::Rejected(error) => (Err(error), None),
        };
        member.with(|line, now| {
            line.conclude(|caller| match (&landed, batch.outcomes.get(&caller)?) {
                (Ok(true), outcome) => Some(outcome.clone().map(drop)),
                (Err(error), outcome) if matches!(outcome, Ok(true)) || error.code() != ErrorCode::OutcomeUnknown => {
                    Some(Err(error.clone()))
                }
                // What it saw is unconfirmed, and it changed nothing, so it can run again.
                _ => None,
            });
            match (&landed, outage) {
                (Ok(false), _) => line.lost_race(member.id, now),
                (_, Some(outage)) => drop(line.failed(member.id, outage, now)),
                _ => {}
            }
            line.memory.cached.take_if(|_| landed.is_err());
        });
        if batch.takes_over && matches!(landed, Ok(true)) {
            sweep_after_takeover(&client.bucket, id, batch.next.token).await;
        }
        Ok(None)
    }
}
