//! One try at a lease: read, decide, swap, and make the lease ready to hand out.

use super::client::{AcquireParams, Client};
use super::commit::publish;
use super::handle::{Handle, Phase};
use super::policy::{Decision, Policy};
use super::write;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::event::EventKind;
use crate::base::holder::Holder;
use crate::base::json::{Json, MAX_SAFE_INTEGER};
use crate::base::sync::{Signal, unless};
use crate::base::time::{Moment, jitter};
use crate::cas::bucket::Bucket;
use crate::cas::check::ensure_safe;
use crate::cas::records::{self, RecordWrite};
use crate::cas::retry::{Budget, WRITE_INTERVAL_MS};
use crate::cas::swap::{Swapped, pace};
use crate::model::edit::Edit;
use crate::model::expiry::Watch;
use crate::model::keys::RecordId;
use crate::model::read::{RecordRead, StoredRecord};
use crate::model::record::{HolderEntry, Record, RunState, not_a_record};
use crate::model::status::Kind;
use crate::store::{Fault, Version};
use futures_util::future::join;

/// Races lost in a row, each time to find the lease free again, before it counts as busy.
const MAX_RACES: usize = 8;
/// A client that took a contended lease straight back would starve the waiters, who only poll.
const REACQUIRE_PAUSE_MS: u64 = 100;
/// An older hint is checked by a read, since some stores let `If-Match` revive a deleted record.
const TRUST_HINT_MS: u64 = 300_000;
const MAX_CATCH_UP_RENEWALS: usize = 3;

pub(crate) enum AcquireOutcome {
    Won(Box<Handle>),
    /// The task needs no run: here is its value.
    Done(Option<Json>),
    Busy {
        error: Error,
        vacant_in_ms: u64,
    },
    Stopped,
}

/// What one caller knows of one name, across tries.
pub(super) struct AcquireState<'a> {
    client: &'a Client,
    params: &'a AcquireParams,
    stop: &'a Signal,
    pub(super) id: RecordId,
    /// The store has answered at least once, or may have taken a write.
    pub(super) reached: bool,
    /// There is time for another try after this one.
    pub(super) has_time: bool,
    /// The lease has been seen held, or a race for it lost.
    contested: bool,
    /// The last free version of the record that was left to others.
    passed_over: Option<Version>,
    watch: Option<Watch>,
    /// An acquisition that could not be settled, and is this caller's if it turns up.
    unsettled: Option<PendingAcquire>,
}

struct PendingAcquire {
    write: String,
    sent: Moment,
    /// The task's state before this acquisition marked it as started.
    run_before: RunState,
}

impl<'a> AcquireState<'a> {
    pub(super) fn new(client: &'a Client, id: RecordId, params: &'a AcquireParams, stop: &'a Signal) -> Self {
        let (reached, has_time, contested) = (false, false, false);
        Self { client, params, stop, id, reached, has_time, contested, passed_over: None, watch: None, unsettled: None }
    }

    pub(super) async fn try_once(&mut self, mut policy: Option<&mut (dyn Policy + '_)>) -> Result<AcquireOutcome> {
        let (bucket, stop, id) = (&self.client.bucket, self.stop, &self.id.clone());
        let budget = &mut Budget::new(bucket, &id.name);
        let (mut read, wrote_at) = match policy.as_ref().map(|policy| policy.expects_no_record()) {
            Some(true) if !self.reached => (RecordRead::default(), None),
            task => match unless(stop.raised(), starting_record(budget, id, task.is_some())).await {
                Some(start) => start?,
                None => return Ok(AcquireOutcome::Stopped),
            },
        };

        let mut races = 0;
        loop {
            self.reached |= read.stored.is_some() || read.arrived != Moment::default();
            let mine = self.unsettled.take_if(|mine| read.record().is_some_and(|record| record.write == mine.write));
            if let (Some(mine), Some(stored)) = (mine, &read.stored) {
                return self.hand_out(stored.clone(), mine).await;
            }
            let vacant_in_ms = records::time_to_vacancy(bucket, id, &read, &mut self.watch);
            let run = match policy.as_mut() {
                Some(policy) => match policy.decide(bucket, &read, vacant_in_ms == 0).await? {
                    Decision::Done(value) => return Ok(AcquireOutcome::Done(value)),
                    Decision::Acquire(run) => Some(run),
                },
                None => None,
            };
            self.contested |= vacant_in_ms > 0 || races > 0;
            if vacant_in_ms > 0 || races == MAX_RACES || self.passes_over(&read) {
                note_contention(bucket, id, true);
                return Ok(AcquireOutcome::Busy { error: busy(&id.name, read.holder()), vacant_in_ms });
            }

            let ready = async {
                pace(bucket, wrote_at).await;
                ensure_safe(bucket, &id.name).await
            };
            match unless(stop.raised(), ready).await {
                Some(ready) if !stop.is_raised() => ready?,
                _ => return Ok(AcquireOutcome::Stopped),
            }
            let mut next = self.next_record(&read)?;
            let mine = PendingAcquire { write: next.write.clone(), sent: bucket.now(), run_before: next.run.clone() };
            next.run = run.unwrap_or(next.run);
            read = match (RecordWrite { id, base: read.version(), next: &next, wrote_at }).send(budget).await {
                Swapped::Landed { version, .. } => {
                    return self.hand_out(StoredRecord { record: next, version }, mine).await;
                }
                // Even if it landed, that term is over: start again from what is there.
                Swapped::MovedOn { found, .. } => *found,
                Swapped::Unsettled(error) => {
                    (self.unsettled, self.reached) = (Some(mine), true);
                    return Err(error);
                }
                Swapped::Rejected(error) => return Err(error),
            };
            note_contention(bucket, id, true);
            races += 1;
        }
    }

    /// Whether a waiter should poll on rather than send a write that the store would throttle. Each version is
    /// passed over only once, in case the store's dates are wrong.
    fn passes_over(&mut self, read: &RecordRead) -> bool {
        let too_soon = self.client.bucket.limits_writes() && read.age_ms.is_some_and(|ms| ms < WRITE_INTERVAL_MS);
        let passes = too_soon && self.contested && self.has_time && self.passed_over.as_ref() != read.version();
        if passes {
            self.passed_over = read.version().cloned();
        }
        passes
    }

    fn next_record(&self, read: &RecordRead) -> Result<Record> {
        let Client { bucket, label } = self.client;
        let now = bucket.host.wall_ms();
        let base = read.record().cloned().unwrap_or_else(|| {
            // Starting from the time keeps tokens rising even if an older record was deleted.
            let first_token = read.store_time.unwrap_or(now).clamp(1, MAX_SAFE_INTEGER / 2);
            Record { name: self.id.name.clone(), token: first_token - 1, ..Record::default() }
        });
        if base.token >= MAX_SAFE_INTEGER {
            return Err(not_a_record(&self.id.key));
        }
        let next = base.acquired(HolderEntry {
            id: bucket.nonce()?,
            label: label.clone(),
            ttl_ms: self.params.ttl_ms,
            acquired_at: now.min(MAX_SAFE_INTEGER),
            info: self.params.info.clone(),
            ..HolderEntry::default()
        });
        Ok(Record { write: bucket.nonce()?, ..next })
    }

    async fn hand_out(&self, stored: StoredRecord, mine: PendingAcquire) -> Result<AcquireOutcome> {
        let bucket = &self.client.bucket;
        let handle = Handle::open(&self.id, stored, mine.sent, bucket.now(), self.params.renew_for_ms);
        let unused = Edit { run: Some(mine.run_before), ..Edit::release_unused(handle.with(|state| state.previous)) };
        match make_ready(bucket, &handle, unused, self.stop).await {
            Ok(true) => Ok(AcquireOutcome::Won(handle)),
            Ok(false) => Ok(AcquireOutcome::Stopped),
            Err(_) if handle.phase() == Phase::Lost => {
                Ok(AcquireOutcome::Busy { error: busy(&self.id.name, None), vacant_in_ms: u64::MAX })
            }
            Err(error) => Err(error),
        }
    }
}

/// The record to start from, by a hint where that is likely to save a read, and when this client last wrote it.
async fn starting_record(
    budget: &mut Budget<'_>,
    id: &RecordId,
    for_task: bool,
) -> Result<(RecordRead, Option<Moment>)> {
    let bucket = budget.bucket;
    let hints = bucket.hints.get(id);
    let idle_ms = hints.released_at.map_or(u64::MAX, |at| bucket.now().since(at));
    let released = hints.released.filter(|_| !for_task);
    if released.is_some() {
        // Taken, so that a second caller in this client reads instead of guessing too.
        bucket.hints.update(id, &mut |hints| hints.released = None);
        if !hints.contended && idle_ms < TRUST_HINT_MS {
            return Ok((RecordRead { stored: released, ..RecordRead::default() }, hints.released_at));
        }
        if idle_ms < REACQUIRE_PAUSE_MS {
            bucket.host.sleep(jitter(&*bucket.host, REACQUIRE_PAUSE_MS - idle_ms)).await;
        }
    }
    // A task's first read often settles it, so the store check waits until there is something to write.
    let check = async { if for_task { Ok(()) } else { ensure_safe(bucket, &id.name).await } };
    let (read, checked) = join(records::read(budget, id), check).await;
    let read = match read {
        // This may only mean "absent, and you may not list". The create will tell.
        Err(Fault::Forbidden(_)) => RecordRead::default(),
        other => other?,
    };
    checked?;
    if let Some(released) = released {
        note_contention(bucket, id, read.version() != Some(&released.version));
    }
    Ok((read, hints.released_at))
}

fn note_contention(bucket: &Bucket, id: &RecordId, contended: bool) {
    if id.kind == Kind::Lease {
        bucket.hints.update(id, &mut |hints| hints.contended = contended);
    }
}

/// Finishes an earlier holder's commit and makes sure that there is time left. If that fails, or the caller has
/// stopped waiting (false), the lease is given back with `unused`.
pub(super) async fn make_ready(bucket: &Bucket, handle: &Handle, unused: Edit, stop: &Signal) -> Result<bool> {
    let ready = catch_up(bucket, handle).await.map(|()| !stop.is_raised());
    if let Ok(true) = ready {
        bucket.report(EventKind::Acquired, &handle.id.name, Some(handle.token), None);
    } else if handle.phase() == Phase::Open {
        let edit = if ready.is_ok() { unused } else { Edit { run: unused.run, ..Edit::release(true) } };
        let _ = write::release_after_work(bucket, handle, edit).await;
    }
    ready
}

async fn catch_up(bucket: &Bucket, handle: &Handle) -> Result<()> {
    if let Some(pending) = handle.with(|state| state.stored.record.pending_commit()) {
        // Boxed, since it is large and rare.
        Box::pin(publish::publish_earlier(bucket, handle, &pending)).await?;
    }
    for _ in 0..MAX_CATCH_UP_RENEWALS {
        if handle.with(|state| state.remaining_ms(bucket.now())) > 0 {
            return Ok(());
        }
        write::renew(bucket, handle, None).await?;
    }
    Err(Error::unavailable("The store takes longer to answer than the lease lasts. Raise `ttl`."))
}

fn busy(name: &str, holder: Option<Holder>) -> Error {
    let who = holder.as_ref().map_or_else(|| "someone else".to_owned(), |holder| quoted(&holder.label));
    let message = format!("{} is held by {who}. Try again later, or wait for it with `wait`.", quoted(name));
    Error::new(ErrorCode::Busy, message).about(name).held_by(holder)
}
