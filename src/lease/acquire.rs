//! One try at a lease: read, decide, and swap.

use super::client::{AcquireParams, Client, LaneEntry};
use super::give_way::{BUSY_GAP_MS, GivingWay, Marker, is_time_to_look};
use super::handle::{Handle, Phase};
use super::outcome::{AcquireOutcome, busy};
use super::policy::{Decision, Policy};
use super::ready::make_ready;
use super::run::note;
use super::write;
use crate::base::error::{Error, Result};
use crate::base::event::EventKind;
use crate::base::line::Place;
use crate::base::meter::Meter;
use crate::base::registry::Registered;
use crate::base::sync::{Signal, unless};
use crate::base::time::{Moment, jitter};
use crate::cas::check::ensure_safe;
use crate::cas::feed::{Feed, Position};
use crate::cas::hints::PendingAcquire;
use crate::cas::records::{self, RecordWrite};
use crate::cas::retry::{Budget, WRITE_INTERVAL_MS};
use crate::cas::swap::{Pacing, Swapped};
use crate::model::expiry::Watch;
use crate::model::keys::RecordId;
use crate::model::read::{RecordRead, StoredRecord};
use crate::model::record::Record;
use crate::model::run::RunState;
use crate::model::status::{Kind, TermEnd};
use crate::store::{StoreError, Version};
use futures_util::future::join;

/// Races lost in a row, each time to find the lease free again, before it counts as busy.
const MAX_RACES: usize = 8;
/// A client that took a contended lease straight back would starve the waiters, who only poll.
const REACQUIRE_PAUSE_MS: u64 = 100;
/// An older hint is checked by a read, since some stores let `If-Match` revive a deleted record.
const TRUST_HINT_MS: u64 = 300_000;

pub(crate) enum Tried {
    Outcome(AcquireOutcome),
    /// For [`Purpose::Vacancy`]: the record to write over.
    Vacant(Box<RecordRead>),
    /// The lease may be vacant, but an earlier caller of this client goes first.
    NotInFront,
    /// The lease is vacant, and is being left to a waiter in another process.
    GivingWay,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Lease,
    /// A lease, if a [`Policy`] finds something to do.
    Task,
    /// No lease: the caller writes a whole term itself.
    Vacancy,
}

/// What one caller knows of one name, across tries.
pub(super) struct AcquireState<'a> {
    client: &'a Client,
    params: &'a AcquireParams,
    purpose: Purpose,
    stop: &'a Signal,
    pub(super) id: RecordId,
    /// When the call began. It acts only on reads that began later.
    order: u64,
    pub(super) feed: Registered<'a, Feed>,
    pub(super) seen: Position,
    /// False for a caller with several names, who could not be in front for all of them.
    takes_place: bool,
    pub(super) place: Option<Place<'a, LaneEntry>>,
    /// It writes even if it is not in front.
    pub(super) jumps_queue: bool,
    /// The store has answered at least once, or may have taken a write.
    pub(super) reached: bool,
    /// There is time for another try after this one.
    pub(super) has_time: bool,
    /// The lease has been seen held, or a race for it lost.
    contested: bool,
    /// What this caller last put in the hints.
    noted_contention: Option<bool>,
    /// The latest term that this client is known to have begun.
    own_token: Option<u64>,
    /// That term is the present one, so its release will be heard of at once.
    pub(super) behind_own_holder: bool,
    /// This client's own term came just before.
    repeats: bool,
    /// Signs that another client is taking term after term.
    pub(super) shut_out: u32,
    pub(super) marker: Marker,
    giving_way: Option<GivingWay>,
    /// When this client last wrote the record.
    pub(super) wrote_at: Option<Moment>,
    /// The last free version of the record that was left to others.
    passed_over: Option<Version>,
    watch: Option<Watch>,
    /// Acquisitions that could not be settled, and are this caller's if one turns up.
    unsettled: Vec<PendingAcquire>,
}

impl<'a> AcquireState<'a> {
    pub(super) fn new(
        client: &'a Client,
        id: RecordId,
        params: &'a AcquireParams,
        purpose: Purpose,
        takes_place: bool,
        stop: &'a Signal,
    ) -> Self {
        let mut state = Self {
            client,
            params,
            purpose,
            stop,
            order: client.bucket.next_order(),
            feed: client.bucket.feeds.open(&id.key),
            id,
            seen: Position::default(),
            takes_place,
            place: None,
            jumps_queue: params.steal,
            reached: false,
            has_time: false,
            contested: false,
            noted_contention: None,
            own_token: None,
            behind_own_holder: false,
            repeats: false,
            shut_out: 0,
            marker: Marker::default(),
            giving_way: None,
            wrote_at: None,
            passed_over: None,
            watch: None,
            unsettled: Vec::new(),
        };
        // A task may turn out to need no lease, and should keep nobody waiting until it knows.
        if purpose != Purpose::Task {
            state.join_lane();
        }
        state
    }

    fn join_lane(&mut self) {
        if self.takes_place && self.place.is_none() {
            self.place = Some(Place::join(&self.client.lanes, &self.id.key, self.order, LaneEntry::default()));
            self.set_giving_way(None);
        }
    }

    fn set_giving_way(&mut self, giving_way: Option<GivingWay>) {
        if let Some(place) = &self.place {
            let accepts_lease = self.purpose == Purpose::Lease && giving_way.is_none();
            place.member.data().wants = accepts_lease.then(|| self.params.clone());
        }
        self.giving_way = giving_way;
    }

    async fn give_way_if(&mut self, time_to_look: bool) {
        if time_to_look && !self.params.fair {
            self.set_giving_way(Box::pin(GivingWay::look(&self.client.bucket, &self.id)).await);
        }
    }

    pub(super) fn is_in_front(&self) -> bool {
        self.jumps_queue || self.place.as_ref().is_none_or(Place::has_turn)
    }

    /// What another caller has just read or written, if this one may act on it.
    pub(super) fn news(&mut self) -> Option<RecordRead> {
        let read = self.feed.after(self.seen)?;
        self.seen = Position::of(&read);
        if read.own_write {
            (self.own_token, self.wrote_at) = (read.record().map(|record| record.token), Some(read.arrived));
        }
        (read.order > self.order).then_some(read)
    }

    /// Starts from `known` if given, and otherwise from a hint or a read.
    pub(super) async fn try_once(
        &mut self,
        known: Option<RecordRead>,
        mut policy: Option<&mut (dyn Policy + '_)>,
    ) -> Result<Tried> {
        const STOPPED: Result<Tried> = Ok(Tried::Outcome(AcquireOutcome::Stopped));
        let (bucket, stop, id) = (&self.client.bucket, self.stop, &self.id.clone());
        let budget = &mut Budget::new(bucket, &id.name);
        let expects_none = !self.reached && policy.as_ref().is_some_and(|policy| policy.expects_no_record());
        let mut read = match known {
            Some(read) => read,
            None if expects_none && self.feed.latest().is_none() => RecordRead::default(),
            None => match unless(stop.raised(), self.starting_record(budget)).await {
                Some(read) => read?,
                None => return STOPPED,
            },
        };

        let mut races = 0;
        loop {
            self.seen = Position::of(&read);
            self.reached |= read.stored.is_some() || read.arrived != Moment::default();
            if let Some(stored) = &read.stored
                && let Some(mine) = self.take_pending(&stored.record)
            {
                return self.hand_out(stored.clone(), mine).await.map(Tried::Outcome);
            }
            if Box::pin(self.release_if_unclaimed(&read)).await {
                read = records::read(budget, id).await?;
                continue;
            }
            let vacant_in_ms = records::time_to_vacancy(bucket, id, &read, &mut self.watch);
            let vacant_in_ms = if self.params.steal { 0 } else { vacant_in_ms };
            let run = match policy.as_mut() {
                Some(policy) => match policy.decide(bucket, id, &read, vacant_in_ms == 0).await? {
                    Decision::Done(value) => return Ok(Tried::Outcome(AcquireOutcome::Done(value))),
                    Decision::Acquire(run) => Some(run),
                    Decision::Note(run) => {
                        read = Box::pin(note(budget, id, &read, *run)).await?;
                        continue;
                    }
                    Decision::Later(ms) => {
                        if unless(stop.raised(), bucket.host.sleep(ms)).await.is_none() {
                            return STOPPED;
                        }
                        Meter::count_wait(ms);
                        read = Box::pin(self.starting_record(budget)).await?;
                        continue;
                    }
                },
                None => None,
            };
            self.join_lane();
            self.contested |= vacant_in_ms > 0 || races > 0;
            if vacant_in_ms > 0 || races == MAX_RACES || self.passes_over(&read) {
                self.note_holder(&read).await;
                let mut error = busy(&id.name, read.holder());
                if self.behind_own_holder && vacant_in_ms > 0 {
                    error = error.adding("The holder is this client, and leases are not re-entrant.");
                }
                return Ok(Tried::Outcome(AcquireOutcome::Busy { error, vacant_in_ms }));
            }
            if !self.is_in_front() {
                return Ok(Tried::NotInFront);
            }
            if let Some(giving_way) = &mut self.giving_way {
                if Box::pin(giving_way.continues(bucket, id, read.record().map_or(0, |record| record.token))).await {
                    return Ok(Tried::GivingWay);
                }
                self.set_giving_way(None);
            }

            let ready = async {
                Pacing::since(self.wrote_at).wait(bucket).await;
                ensure_safe(bucket, &id.name).await?;
                if self.purpose == Purpose::Vacancy { Ok(()) } else { budget.reserve().await.map_err(Error::from) }
            };
            match unless(stop.raised(), ready).await {
                Some(ready) if !stop.is_raised() => ready?,
                _ => return STOPPED,
            }
            if self.purpose == Purpose::Vacancy {
                return Ok(Tried::Vacant(Box::new(read)));
            }
            read = match self.swap(budget, &read, run).await? {
                Ok((stored, mine)) => return self.hand_out(stored, mine).await.map(Tried::Outcome),
                // Even if it landed, that term is over: start again from what is there.
                Err(found) => *found,
            };
            self.lost_race(&read);
            races += 1;
        }
    }

    /// The record that makes this caller the holder, or else the newer one that was found.
    async fn swap(
        &mut self,
        budget: &mut Budget<'_>,
        read: &RecordRead,
        run: Option<Box<RunState>>,
    ) -> Result<Result<(StoredRecord, PendingAcquire), Box<RecordRead>>> {
        let (bucket, id) = (budget.bucket, &self.id);
        let mut base = read.record_or_new(&id.name, bucket.host.wall_ms());
        if self.params.steal {
            base.end_term(TermEnd::Revoked);
        }
        let repeats = self.repeats || self.own_token == Some(base.token);
        let next = self.client.acquired(id, base, self.params, repeats)?;
        let mine = PendingAcquire { write: bucket.nonce()?, sent: bucket.now(), run_before: next.run.clone() };
        let mut next = Record { write: mine.write.clone(), ..next };
        if let Some(run) = run {
            next.begin_run(*run);
        }
        match RecordWrite::new(id, read.version(), &next, Pacing::since(self.wrote_at)).send(budget).await {
            Swapped::Landed { version, .. } => Ok(Ok((StoredRecord { record: next, version }, mine))),
            Swapped::MovedOn { found, .. } => Ok(Err(found)),
            Swapped::Unsettled(error) => {
                PendingAcquire::keep(&mut self.unsettled, [mine]);
                self.reached = true;
                Err(error)
            }
            Swapped::Rejected(error) => Err(error),
        }
    }

    /// The record to start from, by a hint where that is likely to save a read.
    async fn starting_record(&mut self, budget: &mut Budget<'_>) -> Result<RecordRead, Error> {
        let (bucket, now) = (budget.bucket, budget.bucket.now());
        let (mut released, mut contended, mut idle_ms, mut look) = (None, false, u64::MAX, false);
        if self.id.kind == Kind::Lease && self.purpose != Purpose::Task && self.is_in_front() && !self.reached {
            bucket.hints.update(&self.id, &mut |hints| {
                // Taken, so that a second caller in this client reads instead of guessing too.
                (released, contended, self.wrote_at) = (hints.released.take(), hints.contended, hints.released_at);
                idle_ms = hints.released_at.map_or(u64::MAX, |at| now.since(at));
                self.repeats = released.is_some() && idle_ms <= BUSY_GAP_MS;
                self.own_token = self.own_token.or(hints.holding);
                look = self.own_token.is_none() && is_time_to_look(hints, self.repeats, now);
            });
        } else if self.id.kind == Kind::Lease && !self.reached {
            self.wrote_at = bucket.hints.get(&self.id).released_at;
        }
        self.give_way_if(look).await;
        if released.is_some() {
            if !contended && idle_ms < TRUST_HINT_MS {
                return Ok(RecordRead { stored: released, ..RecordRead::default() });
            }
            // With no term to hold, a writer on a throttled store could take every slot. It leaves one out.
            if self.purpose == Purpose::Vacancy && bucket.limits_writes() && idle_ms < 2 * WRITE_INTERVAL_MS {
                bucket.host.sleep(2 * WRITE_INTERVAL_MS - idle_ms + jitter(&*bucket.host, REACQUIRE_PAUSE_MS)).await;
            } else if idle_ms < REACQUIRE_PAUSE_MS {
                bucket.host.sleep(jitter(&*bucket.host, REACQUIRE_PAUSE_MS - idle_ms)).await;
            }
        }
        // A task's first read often settles it, so the store check waits until there is something to write.
        let check =
            async { if self.purpose == Purpose::Task { Ok(()) } else { ensure_safe(bucket, &self.id.name).await } };
        let (read, checked) = join(records::read_shared(budget, &self.id), check).await;
        let read = match read {
            // This may only mean "absent, and you may not list". The create will tell.
            Err(StoreError::Forbidden(_)) => RecordRead::default(),
            other => other?,
        };
        checked?;
        if let Some(released) = released {
            self.note_contention(read.version() != Some(&released.version));
        }
        Ok(read)
    }

    /// The acquisition of this caller's that `record` shows to have landed.
    fn take_pending(&mut self, record: &Record) -> Option<PendingAcquire> {
        PendingAcquire::take(&mut self.unsettled, &record.write).or_else(|| {
            let member = &self.place.as_ref()?.member;
            let passed = PendingAcquire::take(&mut member.data().passed, &record.write)?;
            member.notify();
            Some(passed)
        })
    }

    /// True if the holder was an acquisition that an earlier call gave up on. Nobody has that lease, so it is released.
    async fn release_if_unclaimed(&mut self, read: &RecordRead) -> bool {
        let bucket = &self.client.bucket;
        let Some(stored) = read.stored.as_ref().filter(|stored| stored.record.holder.is_some() && !read.own_write)
        else {
            return false;
        };
        let mut unclaimed = None;
        if !bucket.hints.get(&self.id).unclaimed.is_empty() {
            bucket.hints.update(&self.id, &mut |hints| {
                unclaimed = PendingAcquire::take(&mut hints.unclaimed, &stored.record.write)
            });
        }
        let Some(unclaimed) = unclaimed else { return false };
        write::release_uncollected(bucket, &self.id, stored.clone(), unclaimed).await;
        true
    }

    /// Whether a waiter should poll on rather than send a write that the store would throttle. Each version is
    /// passed over only once, in case the store's dates are wrong.
    fn passes_over(&mut self, read: &RecordRead) -> bool {
        let too_soon = self.client.bucket.limits_writes() && read.age_ms.is_some_and(|ms| ms < WRITE_INTERVAL_MS);
        let polls = self.contested && self.has_time && !read.own_write && self.purpose != Purpose::Vacancy;
        let passes = too_soon && polls && self.passed_over.as_ref() != read.version();
        if passes {
            self.passed_over = read.version().cloned();
        }
        passes
    }

    /// Learns what it can from finding the lease taken.
    async fn note_holder(&mut self, read: &RecordRead) {
        let (bucket, record) = (&self.client.bucket, read.record());
        let was_behind_own = self.behind_own_holder;
        self.behind_own_holder =
            self.place.is_some() && record.is_some_and(|record| self.own_token == Some(record.token));
        if !self.behind_own_holder {
            self.note_contention(true);
            self.set_giving_way(None);
            self.repeats = false;
            if record.and_then(|record| record.holder.as_ref()).is_some_and(|holder| holder.repeat) {
                self.shut_out = u32::MAX;
            }
        } else if !was_behind_own && self.is_in_front() && self.id.kind == Kind::Lease && self.params.wait_ms > 0 {
            // The look is made during the holder's work, so that passing the lease on is not held up.
            let mut look = false;
            bucket.hints.update(&self.id, &mut |hints| look = is_time_to_look(hints, true, bucket.now()));
            self.give_way_if(look).await;
        }
    }

    pub(super) fn lost_race(&mut self, found: &RecordRead) {
        self.note_contention(true);
        self.repeats = false;
        // A whole term has passed within one try.
        self.shut_out = self.shut_out.saturating_add(found.holder().is_none().into());
    }

    fn note_contention(&mut self, contended: bool) {
        if self.id.kind == Kind::Lease
            && self.is_in_front()
            && self.noted_contention.replace(contended) != Some(contended)
        {
            self.client.bucket.hints.update(&self.id, &mut |hints| hints.contended = contended);
        }
    }

    async fn hand_out(&mut self, stored: StoredRecord, mine: PendingAcquire) -> Result<AcquireOutcome> {
        let bucket = &self.client.bucket;
        // None of the others can land now. The next caller comes to the front, where a release will find it.
        (self.unsettled, self.place) = (Vec::new(), None);
        if self.id.kind == Kind::Lease {
            bucket.hints.update(&self.id, &mut |hints| hints.holding = Some(stored.record.token));
        }
        self.marker.remove(bucket, &self.id).await;
        let handle = Handle::open(&self.id, stored, mine.sent, bucket.now(), self.params.renew_for_ms);
        match make_ready(self.client, &handle, handle.unused(mine.run_before.clone()), self.stop).await {
            Ok(true) => {
                if !self.params.fair {
                    bucket.report(EventKind::Acquired, &self.id.name, Some(handle.token), None);
                }
                Ok(AcquireOutcome::Won(handle))
            }
            Ok(false) => Ok(AcquireOutcome::Stopped),
            Err(_) if handle.phase() == Phase::Lost => Ok(AcquireOutcome::busy(&self.id.name, None)),
            Err(error) => {
                if handle.phase() != Phase::Released {
                    // It could not be given back either. The next read does that, instead of waiting out the ttl.
                    let write = handle.with(|state| state.stored.record.write.clone());
                    self.unsettled.push(PendingAcquire { write, ..mine });
                    self.disown_unsettled();
                }
                Err(error)
            }
        }
    }

    /// Tidies up after the last try.
    pub(super) async fn leave(&mut self) {
        self.place = None;
        self.disown_unsettled();
        self.marker.remove(&self.client.bucket, &self.id).await;
    }

    /// Leaves them for the client's next caller to release, if one turns up.
    fn disown_unsettled(&mut self) {
        if !self.unsettled.is_empty() {
            let hints = &self.client.bucket.hints;
            hints.update(&self.id, &mut |hints| PendingAcquire::keep(&mut hints.unclaimed, self.unsettled.drain(..)));
        }
    }
}
