//! `update`: an atomic change to a lease's value, by one write that is a whole term.
//!
//! One client's callers of a name stand in a line. The one in front leads: it applies every waiting change in arrival
//! order and writes once. If it is dropped, the next one settles the same bytes.

use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};
use crate::base::json::Json;
use crate::base::line::{Lines, Member, Place};
use crate::base::sync::{Signal, unless};
use crate::base::time::{Moment, jitter};
use crate::cas::bucket::{Bucket, Queue};
use crate::cas::feed::Position;
use crate::cas::records::{self, RecordWrite};
use crate::cas::retry::Budget;
use crate::cas::swap::{Pacing, Swapped};
use crate::lease::acquire::{Purpose, Tried};
use crate::lease::client::{AcquireParams, Client};
use crate::lease::commit::sweep::sweep_after_takeover;
use crate::lease::outcome::{AcquireOutcome, busy};
use crate::lease::polling::LONGEST_SLEEP_MS;
use crate::lease::wait::{Acquisition, Waiter};
use crate::lease::write;
use crate::model::edit::Edit;
use crate::model::history::Fate;
use crate::model::keys::RecordId;
use crate::model::read::{RecordRead, StoredRecord};
use crate::model::record::{MAX_VALUE_BYTES, Record, check_size};
use crate::model::status::Kind;
use crate::model::updates::UpdateEntry;
use crate::store::Version;
use futures_util::future::{pending, select};
use std::pin::pin;
use std::sync::Arc;

pub(crate) const DEFAULT_WAIT_MS: u64 = 10_000;
const MAX_BATCH: usize = 1_024;
const RACE_PAUSE_MS: (u64, u64) = (25, 200);

/// The caller's function from the old value to the new one, or to none. It may be run by another caller, and more than once.
pub(crate) trait Change: MaybeSend + MaybeSync {
    fn apply<'a>(&'a self, old: Option<&'a Json>) -> BoxFuture<'a, Result<Option<Json>>>;
}

pub(crate) struct Caller {
    change: Arc<dyn Change>,
    /// The write that holds its change, while that is unsettled.
    batch: Option<Arc<Batch>>,
    answer: Option<Result<()>>,
}

pub(crate) type Updates = Lines<Caller>;

/// One write, and all that it takes to send it again.
struct Batch {
    base: Option<Version>,
    next: Record,
    entry: UpdateEntry,
    /// The term before it expired, or was revoked.
    takes_over: bool,
    /// By the callers' order: whether each change altered the value, or how it failed.
    outcomes: Vec<(u64, Result<bool>)>,
}

/// False if `stop` was raised before the change was written.
pub(crate) async fn update(
    client: &Client,
    updates: &Updates,
    name: &str,
    wait_ms: u64,
    change: Arc<dyn Change>,
    stop: &Signal,
) -> Result<bool> {
    let bucket = &client.bucket;
    let id = bucket.layout.record(Kind::Lease, name)?;
    let place = Place::join(updates, &id.key, bucket.next_order(), Caller { change, batch: None, answer: None });
    let call = Call { client, id, place, wait_ms, began_ms: bucket.host.monotonic_ms(), stop };
    let outcome = match call.follow().await {
        Some(outcome) => outcome,
        // Boxed, so that followers take little memory.
        None => Box::pin(call.lead()).await,
    };
    outcome.map_err(|error| error.about(name))
}

struct Call<'a> {
    client: &'a Client,
    id: RecordId,
    place: Place<'a, Caller>,
    wait_ms: u64,
    began_ms: u64,
    stop: &'a Signal,
}

impl Call<'_> {
    fn bucket(&self) -> &Bucket {
        &self.client.bucket
    }

    /// What is left of `wait`, and of the `timeout` after it for which races and retries may go on.
    fn left_ms(&self) -> (u64, u64) {
        let waited_ms = self.bucket().host.monotonic_ms().saturating_sub(self.began_ms);
        (self.wait_ms.saturating_sub(waited_ms), (self.wait_ms + self.bucket().timeout_ms).saturating_sub(waited_ms))
    }

    fn answer(&self) -> Option<Result<bool>> {
        self.place.member.data().answer.take().map(|answer| answer.map(|()| true))
    }

    /// Leaves the line, unless its change is in a write: then only that write's fate can answer it.
    fn withdraw(&self) -> bool {
        let (mut line, member) = (self.place.line(), &self.place.member);
        let free = line.contains(member) && member.data().batch.is_none();
        if free {
            line.remove(member);
        }
        free
    }

    /// Waits for an answer, or with `None` for the lead.
    async fn follow(&self) -> Option<Result<bool>> {
        let (bucket, mut seen) = (self.bucket(), Position::default());
        let feed = bucket.feeds.open(&self.id.key);
        loop {
            let woken = self.place.member.wake.listen();
            let (wait_ms, left_ms) = self.left_ms();
            if let Some(answer) = self.answer() {
                return Some(answer);
            } else if self.stop.is_raised() && self.withdraw() {
                return Some(Ok(false));
            } else if left_ms == 0 && self.withdraw() {
                return Some(Err(Error::unavailable(
                    "Earlier updates of this name could not be written in time, and this one was not tried. Check that \
                     the store is up and reachable, and try again.",
                )));
            } else if self.place.has_turn() {
                return None;
            }
            if wait_ms == 0
                && let Some(news) = feed.after(seen)
            {
                seen = Position::of(&news);
                if news.holder().is_some()
                    && let Some(error) = Box::pin(self.find_held(&mut seen)).await
                    && self.withdraw()
                {
                    return Some(Err(error));
                }
                continue;
            }
            let in_batch = self.place.member.data().batch.is_some();
            let news = pin!(async { if wait_ms == 0 { feed.wait_for_news(seen).await } else { pending().await } });
            let limit = async {
                if in_batch {
                    pending::<()>().await;
                }
                let sleep_ms = if wait_ms > 0 { wait_ms } else { left_ms };
                unless(self.stop.raised(), bucket.host.sleep(sleep_ms.min(LONGEST_SLEEP_MS))).await
            };
            unless(limit, bucket.queued(Queue::Name, select(woken, news))).await;
        }
    }

    /// The error for a lease that a new read finds held.
    async fn find_held(&self, seen: &mut Position) -> Option<Error> {
        let read = records::read_shared(&mut Budget::new(self.bucket(), &self.id.name), &self.id).await.ok()?;
        *seen = Position::of(&read);
        (records::time_to_vacancy(self.bucket(), &self.id, &read, &mut None) > 0)
            .then(|| busy(&self.id.name, read.holder()))
    }

    async fn lead(&self) -> Result<bool> {
        let inherited = self.place.line().members().find_map(|member| member.data().batch.clone());
        if let Some(batch) = inherited {
            self.settle(&mut Budget::new(self.bucket(), &self.id.name), &batch, None, true).await;
        }
        if let Some(answer) = self.answer() {
            return answer;
        }
        let params = AcquireParams { wait_ms: self.left_ms().0, ..AcquireParams::default() };
        let names = [self.id.name.clone()];
        let mut waiter = Waiter::new(self.client, Kind::Lease, &names, &params, Purpose::Vacancy, self.stop)?;
        let outcome = self.write_until_answered(&mut waiter).await;
        self.withdraw();
        waiter.leave().await;
        outcome
    }

    async fn write_until_answered(&self, waiter: &mut Waiter<'_>) -> Result<bool> {
        let (bucket, id) = (self.bucket(), &self.id);
        let mut pause_ms = 0;
        loop {
            let read = match waiter.wait(None).await? {
                Tried::Vacant(read) => read,
                Tried::Outcome(AcquireOutcome::Busy { error, .. }) => return Err(error),
                _ => return Ok(false),
            };
            if read.record().is_some_and(|record| record.pending.is_some()) {
                waiter.leave().await;
                Box::pin(self.publish_pending()).await?;
            } else if let Some(found) = self.write_batch(&read, waiter.wrote_at()).await? {
                waiter.lost_race(&found).await;
                // The first retry starts at once from the record that was just read back.
                if pause_ms > 0 {
                    unless(self.stop.raised(), bucket.host.sleep(jitter(&*bucket.host, pause_ms))).await;
                    waiter.ignore_news();
                }
                pause_ms = (pause_ms * 2).clamp(RACE_PAUSE_MS.0, RACE_PAUSE_MS.1);
            }
            if let Some(answer) = self.answer() {
                return answer;
            }
            if self.left_ms().1 == 0 {
                let message = format!(
                    "Others kept writing {} until `wait` and `timeout` were over. Nothing was changed.",
                    quoted(&id.name)
                );
                return Err(Error::new(ErrorCode::Busy, message));
            }
        }
    }

    /// Whoever acquires a lease finishes its commit.
    async fn publish_pending(&self) -> Result<()> {
        let (names, params) = ([self.id.name.clone()], AcquireParams::default());
        let AcquireOutcome::Won(handle) = Acquisition::new(&names, &params, None).run(self.client, self.stop).await?
        else {
            return Ok(());
        };
        write::release(self.client, &handle, Edit::release_unused(handle.with(|state| state.previous))).await.map(drop)
    }

    /// Applies the waiting changes to `read` and writes the result. Gives the newer record if a rival was first.
    async fn write_batch(&self, read: &RecordRead, wrote_at: Option<Moment>) -> Result<Option<Box<RecordRead>>> {
        let (bucket, id) = (self.bucket(), &self.id);
        let hints = bucket.hints.get(id);
        if hints.shared_update {
            // The callers that the last write answered may be about to call again.
            bucket.host.sleep(0).await;
        }
        let budget = &mut Budget::new(bucket, &id.name);
        let Some(reserved) = unless(self.stop.raised(), budget.reserve()).await else { return Ok(None) };
        reserved?;
        let client_id = hints.client_id.map_or_else(|| bucket.nonce().map(|nonce| nonce[..16].to_owned()), Ok)?;
        let batch = loop {
            let mut members: Vec<_> = self.place.line().members().take(MAX_BATCH).cloned().collect();
            // On threads, a caller can join in front of the leader.
            if !members.iter().any(|member| member.order == self.place.member.order) {
                members.push(self.place.member.clone());
            }
            let batch = Arc::new(self.apply(&members, read, &client_id).await?);
            let line = self.place.line();
            // A caller that has withdrawn meanwhile was told that its change was not made.
            if members.iter().all(|member| line.contains(member)) {
                members.iter().for_each(|member| member.data().batch = Some(batch.clone()));
                break batch;
            }
        };
        Ok(self.settle(budget, &batch, Some((read, wrote_at)), false).await)
    }

    async fn apply(&self, members: &[Arc<Member<Caller>>], read: &RecordRead, client_id: &str) -> Result<Batch> {
        let base = read.record_or_new(&self.id.name, self.bucket().host.wall_ms());
        let (mut value, mut outcomes) = (base.value.clone(), Vec::new());
        for member in members {
            let change = member.data().change.clone();
            let new = change.apply(value.as_ref()).await;
            let new = new.and_then(|new| check_size("value", new.as_ref(), MAX_VALUE_BYTES).map(|()| new));
            outcomes.push((member.order, new.map(|new| std::mem::replace(&mut value, new) != value)));
        }
        let mut next = self.client.acquired(&self.id, base, &AcquireParams::default(), false)?;
        let takes_over = next.history.last_end().is_some_and(|end| end.forced());
        (next.write, next.value) = (self.bucket().nonce()?, value);
        next.end_update();
        let entry = UpdateEntry { client: client_id.to_owned(), token: next.token, write: next.write.clone() };
        next.updates.push(&entry);
        Ok(Batch { base: read.version().cloned(), next, entry, takes_over, outcomes })
    }

    /// Finds out whether the batch counts, and answers its callers or puts them back. Gives a rival's newer record.
    async fn settle(
        &self,
        budget: &mut Budget<'_>,
        batch: &Batch,
        first: Option<(&RecordRead, Option<Moment>)>,
        resent: bool,
    ) -> Option<Box<RecordRead>> {
        let (bucket, id) = (self.bucket(), &self.id);
        if !batch.outcomes.iter().any(|(_, outcome)| matches!(outcome, Ok(true))) {
            budget.unreserve();
            let newest = batch.outcomes.iter().map(|(order, _)| *order).max();
            let confirmed = match first {
                Some((read, _)) if Some(read.order) > newest => Ok(true),
                // The changes saw a hint, or a read that began before one of their calls did.
                _ => records::read_shared(budget, id).await.map(|read| read.version() == batch.base.as_ref()),
            };
            self.conclude(batch, |outcome| match &confirmed {
                Ok(confirmed) => confirmed.then(|| outcome.clone().map(drop)),
                Err(fault) => Some(Err(fault.clone().into())),
            });
            return None;
        }
        let pacing = Pacing::since(first.and_then(|(_, wrote_at)| wrote_at));
        let write = RecordWrite { resent, ..RecordWrite::new(id, batch.base.as_ref(), &batch.next, pacing) };
        let (fate, mut stored, mut newer, mut cause) = (Fate::Unknown, None, None, None);
        let fate = match write.send(budget).await {
            Swapped::Landed { version, .. } => {
                stored = Some(StoredRecord { record: batch.next.clone(), version });
                Fate::Landed
            }
            Swapped::MovedOn { found, .. } => {
                let found = newer.insert(found);
                found.record().map_or(fate, |record| record.updates.fate(&record.history, &batch.entry))
            }
            Swapped::Unsettled(error) => {
                cause = Some(error);
                fate
            }
            Swapped::Rejected(error) => {
                self.conclude(batch, |_| Some(Err(error.clone())));
                return None;
            }
        };
        let now = bucket.now();
        bucket.hints.update(id, &mut |hints| {
            (hints.client_id, hints.shared_update) = (Some(batch.entry.client.clone()), batch.outcomes.len() > 1);
            if let Some(stored) = stored.take() {
                hints.wrote(&stored, now);
            } else if fate != Fate::NeverLanded {
                hints.cached = None;
            }
        });
        let unknown = || {
            let forgotten =
                || Error::outcome_unknown("So many others have written since that the record no longer tells.");
            cause.clone().map_or_else(forgotten, Error::into_outcome_unknown)
        };
        self.conclude(batch, |outcome| match (fate, outcome) {
            (Fate::Landed, _) => Some(outcome.clone().map(drop)),
            (Fate::Unknown, Ok(true)) => Some(Err(unknown())),
            // What it saw is unconfirmed, and it changed nothing, so it can run again.
            _ => None,
        });
        if batch.takes_over && fate == Fate::Landed {
            Box::pin(sweep_after_takeover(bucket, id, batch.next.token)).await;
        }
        newer.filter(|_| fate == Fate::NeverLanded)
    }

    /// Gives each caller in the batch its answer, or with `None` lets it wait for the next batch.
    fn conclude(&self, batch: &Batch, answer: impl Fn(&Result<bool>) -> Option<Result<()>>) {
        let mut line = self.place.line();
        let members: Vec<_> = line.members().filter(|member| member.data().batch.is_some()).cloned().collect();
        // The leader last, so that the turn goes to a caller that is still waiting.
        for member in members.iter().rev() {
            let outcome = batch.outcomes.iter().find(|(order, _)| *order == member.order);
            let answer = outcome.and_then(|(_, outcome)| answer(outcome));
            let answered = answer.is_some();
            let mut caller = member.data();
            (caller.batch, caller.answer) = (None, answer);
            drop(caller);
            if answered { line.remove(member) } else { member.notify() }
        }
    }
}
