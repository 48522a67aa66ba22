//! The caller in front: when it reads, when it writes, and when it leaves a vacant lease to others.

use super::caller::{AcquireParams, Caller, Change, Order, State, Step, Want};
use super::memory::Pending;
use super::state::{GivingWay, Line, Now};
use super::times::{ANOTHER_TRY_MS, BUSY_GAP_MS, COLLECTION_MS, GIVE_WAY_POLL_MS, LOOK_MS};
use crate::record::format::Record;
use crate::record::lifetime::Keep;
use crate::register::retry::WRITE_INTERVAL_MS;
use std::sync::Arc;

const MAX_BATCH: usize = 1_024;
/// Races lost in a row before a vacant lease counts as busy.
pub(super) const MAX_RACES: u32 = 8;
/// On a contended name, a client goes straight on to its next update except at each token that this divides.
const UPDATES_IN_A_ROW: u64 = 4;
/// Any live waiter with a place has come after this many of its polls.
const GIVE_WAY_POLLS: u64 = 6;

pub(super) fn give_way_poll_ms(now: &Now<'_>) -> u64 {
    if now.throttled { GIVE_WAY_POLL_MS.1 } else { GIVE_WAY_POLL_MS.0 }
}

pub(super) fn next_look_ms(now: &Now<'_>) -> u64 {
    now.ms + if now.throttled { LOOK_MS.1 } else { LOOK_MS.0 }
}

impl Line {
    pub(super) fn front(&self, now: &Now<'_>) -> Option<u64> {
        let head = self.queue.callers.first().filter(|id| self.is_clear(**id, now));
        self.plain.first().into_iter().chain(head).min().copied()
    }

    pub(super) fn front_step(&mut self, id: u64, now: &Now<'_>) -> Step {
        let (caller, seen) = (&self.callers[&id], self.seen());
        let is_open = seen.is_none_or(|seen| seen.is_vacant && !seen.is_spent);
        // Whoever acquires a lease finishes its commit, and waits for its readers.
        let (has_commit, has_readers) = self.record().map_or((false, false), |it| (it.pending.is_some(), it.readers));
        let (is_change, is_share) = (caller.is_change(), matches!(caller.want, Want::Share));
        // A write whose sender has gone must be settled first, by one of those whose changes are in it.
        if self.under_way.write.is_some() || !self.riders.is_empty() {
            return Step::IDLE;
        } else if matches!(caller.want, Want::Turn) {
            return self.take_turn(id, now);
        } else if is_share && is_open && !has_commit && self.outage.is_none() {
            (self.under_way.write, self.contest.tried_on) = (Some(id), now.order);
            return Step::Share(self.readers_beside(id, now));
        } else if caller.params.order == Order::Any && self.is_time_to_look(id, now) {
            return self.list(id);
        }
        let Some(read) = seen.map(|seen| seen.read.clone()) else { return self.poll(id, now) };
        let steals = caller.params.order == Order::Steal && self.outage.is_none() && !read.may_be_overdue();
        if !steals {
            if !is_open {
                return self.poll(id, now);
            } else if let Some(step) = self.hold_back(id, now) {
                return step;
            }
        }
        if !self.knows_the_time(id, now) {
            return self.read(id, now);
        }
        (self.under_way.write, self.contest.tried_on) = (Some(id), self.seen().map_or(0, |seen| seen.order));
        if is_change && !has_commit && !has_readers { Step::Update(read) } else { Step::Take(read) }
    }

    /// Where a value ends, a write with no read before it must be as sure of the store's time as a read would make it.
    fn knows_the_time(&self, id: u64, now: &Now<'_>) -> bool {
        self.was_read_for(id) || !self.doubts_the_time(now)
    }

    pub(crate) fn is_sure_of_time(&self, now: &Now<'_>) -> bool {
        let reading = self.memory.clock.map(|clock| clock.reading(now.moment));
        reading.is_some_and(|time| time.end().saturating_sub(*time.start()) < now.clock_slack_ms)
    }

    fn doubts_the_time(&self, now: &Now<'_>) -> bool {
        !self.is_sure_of_time(now) && (self.has_keep || self.record().is_some_and(|record| record.value_end.is_some()))
    }

    fn take_turn(&mut self, id: u64, now: &Now<'_>) -> Step {
        let caller = &self.callers[&id];
        if self.contest.all_taken && (caller.is_late || caller.place.is_none()) {
            return Step::IDLE;
        } else if now.ms < self.memory.poll_at_ms {
            return Step::Wait(self.memory.poll_at_ms);
        }
        // With a place it may wait for long, and those behind it need places too.
        self.contest.all_taken |= caller.place.is_some();
        self.set_working(id, now);
        Step::Go
    }

    fn poll(&mut self, id: u64, now: &Now<'_>) -> Step {
        let is_first = self.seen().is_none() && self.outage.is_none();
        if is_first || now.ms >= self.memory.poll_at_ms {
            self.read(id, now)
        } else {
            Step::Wait(self.memory.poll_at_ms)
        }
    }

    /// The ways in which a client that could take the lease leaves it to waiters elsewhere, who can only poll.
    fn hold_back(&mut self, id: u64, now: &Now<'_>) -> Option<Step> {
        let (caller, seen) = (&self.callers[&id], self.memory.seen.as_ref()?);
        let token = seen.read.record().map_or(0, |record| record.token);
        let is_own_release = seen.read.own_write && self.memory.own_token == Some(token);
        // An update straight after its client's last needs no read, and a rival's can still get in between.
        let goes_on = caller.is_change() && !now.throttled && !token.is_multiple_of(UPDATES_IN_A_ROW);
        if is_own_release && self.memory.contended && !goes_on && matches!(caller.want, Want::Hold | Want::Change(_)) {
            // With no term to hold, a writer on a throttled store could take every slot. It leaves one out.
            let slot_ms = if caller.is_change() && now.throttled { 2 * WRITE_INTERVAL_MS } else { 0 };
            let read_at_ms = self.memory.poll_at_ms + slot_ms;
            return Some(if now.ms < read_at_ms { Step::Wait(read_at_ms) } else { self.read(id, now) });
        }
        // A write in the second of another's would be throttled. Only once, in case the store's dates are wrong.
        let is_too_soon = now.throttled && !seen.read.own_write && seen.read.age_ms < Some(WRITE_INTERVAL_MS);
        let can_wait = caller.until_ms() > now.ms + ANOTHER_TRY_MS && !caller.is_change();
        let is_contested = self.contest.polls + self.contest.races > 0 && seen.read.age_ms.is_some();
        if is_too_soon && can_wait && is_contested && self.contest.passed_over.replace(seen.state) != Some(seen.state) {
            self.back_off(now);
            return Some(self.poll(id, now));
        }
        let (first_token, since_ms) = match self.contest.giving_way.as_ref().filter(|_| !caller.follows_queue())? {
            GivingWay::AtNextVacancy => (token, now.ms),
            GivingWay::Since { token, ms } => (*token, *ms),
        };
        if token == first_token && now.ms < since_ms + GIVE_WAY_POLLS * give_way_poll_ms(now) {
            self.contest.giving_way = Some(GivingWay::Since { token, ms: since_ms });
            self.back_off(now);
            return Some(self.poll(id, now));
        }
        self.contest.giving_way = None;
        (token == first_token).then(|| self.sweep(id))
    }

    /// Whether this client's own term is the present one, or had only just ended when its next caller came.
    pub(crate) fn repeats(&self, now: &Now<'_>) -> bool {
        let first = self.plain.first().into_iter().chain(self.queue.callers.first()).min();
        let waited_ms = first.map_or(0, |id| now.ms.saturating_sub(self.callers[id].arrived_ms));
        // Nobody else can write for a second either.
        let gap_ms = BUSY_GAP_MS + if now.throttled { WRITE_INTERVAL_MS } else { 0 };
        let is_recent = self.memory.wrote_at.is_some_and(|at| now.moment.since(at) <= gap_ms + waited_ms);
        self.record().is_some_and(|it| Some(it.token) == self.memory.own_token && (it.holder.is_some() || is_recent))
    }

    /// A client that takes term after term looks for places now and then, and at most once in a term.
    pub(super) fn is_time_to_look(&self, id: u64, now: &Now<'_>) -> bool {
        let (caller, memory) = (&self.callers[&id], &self.memory);
        matches!(caller.want, Want::Hold | Want::Change(_))
            && now.ms >= memory.look_at_ms.max(memory.denied_until_ms)
            && memory.looked_in != memory.own_token
            && self.repeats(now)
            && !(caller.is_late && self.is_held())
    }

    pub(super) fn has_looked(&mut self, now: &Now<'_>) {
        (self.memory.look_at_ms, self.memory.looked_in) = (next_look_ms(now), self.memory.own_token);
    }

    pub(super) fn has_lost_too_often(&self, id: u64) -> bool {
        self.contest.races >= MAX_RACES && !self.callers[&id].is_change()
    }

    /// The caller that a release is to pass the lease on to.
    pub(crate) fn successor(&self, now: &Now<'_>) -> Option<(u64, AcquireParams)> {
        let (id, caller) = self.callers.get_key_value(&self.front(now)?)?;
        let gives_way = self.contest.giving_way.is_some() && !caller.follows_queue();
        let accepts = matches!((&caller.want, &caller.state), (Want::Hold, State::Waiting))
            && !gives_way
            && self.knows_the_time(*id, now);
        (accepts && self.under_way.write.is_none()).then(|| (*id, caller.params.clone()))
    }

    /// Completes the record of a term for the caller, which is about to be sent, and looks out for it from now on.
    pub(crate) fn begin(&mut self, id: u64, next: &mut Record, now: &Now<'_>) {
        let repeat = self.repeats(now) && matches!(self.callers[&id].want, Want::Hold);
        next.holder.iter_mut().for_each(|holder| holder.repeat = repeat);
        next.served = self.sole_place(id);
        next.crowd = self.count_crowd(next, now);
        next.queued = self.knows_of_places(id).unwrap_or(next.queued);
        let (write, run_before) = (next.write.clone(), next.run.clone());
        self.memory.expect(Pending { write, token: next.token, sent: now.moment, run_before, caller: Some(id) });
    }

    /// The caller's release has ended. Any term that it passed on has a moment from now to be collected.
    pub(crate) fn released(&mut self, id: u64, now: &Now<'_>) {
        let caller = self.caller(id);
        (caller.arrived_ms, caller.params.wait_ms) = (now.ms, COLLECTION_MS);
    }

    /// The readers who can share a record with the one in front.
    fn readers_beside(&self, id: u64, now: &Now<'_>) -> Vec<u64> {
        let AcquireParams { ttl_ms, info, .. } = &self.callers[&id].params;
        let joins = |other: &&u64| {
            let other = &self.callers[other];
            matches!(other.want, Want::Share) && other.params.ttl_ms == *ttl_ms && other.params.info == *info
        };
        self.queue.callers.iter().take_while(joins).copied().take_while(|id| self.is_clear(*id, now)).collect()
    }

    /// Takes the waiting changes for one write, in arrival order. Their callers can no longer leave.
    pub(crate) fn board(&mut self, id: u64, now: &Now<'_>) -> Vec<(u64, Arc<dyn Change>, Option<Keep>)> {
        let change_of = |id: &u64| match &self.callers[id] {
            Caller { want: Want::Change(change), state: State::Waiting, params, .. } => {
                Some((*id, change.clone(), params.keep))
            }
            _ => None,
        };
        // One that came after a pause would go by the time before it.
        let is_in_time = |other: &&u64| **other <= id || self.knows_the_time(**other, now);
        let mut changes: Vec<_> =
            self.plain.iter().take_while(is_in_time).filter_map(change_of).take(MAX_BATCH).collect();
        if changes.iter().all(|(other, ..)| *other != id) {
            changes.extend(change_of(&id));
        }
        self.riders = changes.iter().map(|(id, ..)| *id).collect();
        changes.iter().for_each(|(id, ..)| self.caller(*id).state = State::Riding);
        changes
    }
}
