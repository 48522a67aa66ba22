//! What comes back from the store about the record.

use super::caller::{Answer, State, Term};
use super::front::{MAX_RACES, give_way_poll_ms, next_look_ms};
use super::memory::{Cached, Seen};
use super::state::{Contest, Line, Now};
use super::times::{
    NEXT_POLL_MS, POLL_MS, RACE_PAUSE_MS, REACQUIRE_PAUSE_MS, SHORTEST_POLL_MS, THROTTLED_NEXT_POLL_MS,
    THROTTLED_POLL_MS,
};
use crate::base::error::{Error, ErrorCode, Result};
use crate::record::expiry::time_to_vacancy;
use crate::record::lifetime::StoreClock;
use crate::record::read::RecordRead;
use crate::register::retry::LATE_MS;
use std::sync::Arc;

/// The most that a client pauses for after its own update, counted in the time of that write.
const WRITES_A_PAUSE: u64 = 10;

/// Tokens only rise, and a term ends after it begins.
fn stage(read: &RecordRead) -> (u64, bool) {
    read.record().map_or((0, false), |record| (record.token, record.holder.is_none()))
}

/// The record may have been removed in between, so only the order of the requests tells which state is the later.
fn is_long_after(read: &RecordRead, other: &RecordRead) -> bool {
    read.order > other.order && read.sent.since(other.sent) > LATE_MS
}

fn doubled((first_ms, most_ms): (u64, u64), times: u32) -> u64 {
    (first_ms << times.min(16)).min(most_ms)
}

impl Line {
    /// A read has come back, or a write of this client's has landed.
    pub(crate) fn saw(&mut self, read: Arc<RecordRead>, now: &Now<'_>) {
        (self.was_reached, self.outage) = (true, None);
        self.wake_listeners();
        let known = self.memory.clock;
        self.memory.clock = StoreClock::of(&read).map(|clock| clock.after(known, now.moment)).or(known);
        let (mut order, mut state) = (read.order, 1);
        if let Some(known) = &mut self.memory.seen {
            // Replies can overtake each other. The later state is as recent as either.
            if read.order < known.learned && !is_long_after(&read, &known.read) {
                order = order.max(known.order);
                let is_earlier = (stage(&read), read.order) < (stage(&known.read), known.read.order);
                if is_earlier || is_long_after(&known.read, &read) {
                    known.order = order;
                    return;
                }
            }
            state = known.state;
        }
        let vacant_in_ms = time_to_vacancy(&read, &mut self.memory.watch, now.clock_slack_ms);
        let is_vacant = vacant_in_ms == 0;
        if self.seen().is_none_or(|known| known.read.version() != read.version() || known.is_vacant != is_vacant) {
            state += 1;
            self.woken.extend(&self.tasks);
        }
        self.take_in(&read, is_vacant, now);
        if !read.own_write && self.front(now).is_some() {
            self.watch_crowd(&read);
        }
        let is_own_release = read.own_write && is_vacant;
        let is_spent = read.may_be_overdue();
        // An update is over at once, so on a store as quick as a local file the pause would be nearly all of its cost.
        let longest_ms = if self.batch.is_some() { WRITES_A_PAUSE * read.sent.until(read.arrived) } else { u64::MAX };
        self.memory.seen = Some(Seen { read, order, learned: now.order, state, is_vacant, is_spent });
        if is_own_release {
            self.memory.poll_at_ms = now.ms + now.jitter(REACQUIRE_PAUSE_MS.min(longest_ms));
        } else if !is_vacant {
            self.back_off(now);
            self.memory.poll_at_ms = self.memory.poll_at_ms.min(now.ms + vacant_in_ms.max(SHORTEST_POLL_MS));
        }
        self.stir();
    }

    /// What a new state of the record tells of this client's own terms, and of its rivals.
    fn take_in(&mut self, read: &RecordRead, is_vacant: bool, now: &Now<'_>) {
        let Some(record) = read.record() else { return };
        let is_own = |pending: &super::Pending| pending.write == record.write;
        self.memory.pending.retain(|pending| pending.token > record.token || is_own(pending));
        if let Some(owner) = self.memory.pending.iter().find(|pending| is_own(pending)).map(|pending| pending.caller) {
            self.woken.extend(owner);
            self.began_term(record.token, now);
        } else if self.batch.as_ref().is_some_and(|batch| batch.next.write == record.write) {
            self.began_term(record.token, now);
        }
        if let Some(place) = &record.served {
            self.queue.forget(|file| file == place);
        }
        let is_own_term = self.memory.own_token == Some(record.token);
        if read.own_write {
            self.memory.wrote_at = Some(now.moment);
            self.memory.cached.iter_mut().for_each(|cached| *cached = Cached::of(record, now.moment));
        } else if self.seen().is_some_and(|known| known.read.own_write && known.is_vacant) {
            self.memory.contended = !is_own_term;
        }
        if !is_vacant && !is_own_term && self.front(now).is_some() {
            (self.memory.contended, self.contest.races, self.contest.giving_way) = (true, 0, None);
            if record.holder.as_ref().is_some_and(|holder| holder.repeat) {
                self.contest.shut_out = u32::MAX;
            }
        }
    }

    fn began_term(&mut self, token: u64, now: &Now<'_>) {
        if self.memory.own_token != Some(token) {
            if !self.repeats(now) {
                self.memory.look_at_ms = next_look_ms(now);
            }
            (self.memory.own_token, self.contest) = (Some(token), Contest::default());
            self.queue.has_readers = false;
        }
    }

    pub(super) fn guess_absent(&mut self, now: &Now<'_>) {
        let read = Arc::new(RecordRead { sent: now.moment, arrived: now.moment, ..RecordRead::default() });
        self.memory.seen = Some(Seen { read, order: 0, learned: 0, state: 1, is_vacant: true, is_spent: false });
    }

    /// Has the front read again, a poll from now, before it writes.
    pub(super) fn back_off(&mut self, now: &Now<'_>) {
        let crowd_ms = self.front(now).map_or(0, |id| self.crowd_pause_ms(id, now));
        let front = self.front(now).map(|id| &self.callers[&id]);
        let is_behind_own = self.is_held() && self.repeats(now);
        let interval_ms = match front {
            // Its release will be heard of at once.
            _ if is_behind_own && !now.throttled => POLL_MS.1,
            Some(front) if front.follows_queue() && front.place.is_some() && self.outage.is_none() => {
                doubled(if now.throttled { THROTTLED_NEXT_POLL_MS } else { NEXT_POLL_MS }, self.contest.polls)
            }
            Some(front) if now.throttled => {
                let waited_ms = now.ms.saturating_sub(front.arrived_ms);
                (waited_ms / 2).clamp(THROTTLED_POLL_MS.0, THROTTLED_POLL_MS.1).max(crowd_ms)
            }
            _ => doubled(POLL_MS, self.contest.polls).max(crowd_ms),
        };
        let is_courting = front.is_some_and(|front| front.place.is_some() && !front.follows_queue())
            && !self.is_crowded()
            || self.contest.giving_way.is_some() && !is_behind_own;
        let longest_ms = if is_courting { give_way_poll_ms(now) } else { u64::MAX };
        self.memory.poll_at_ms = now.ms + now.jitter(interval_ms).min(longest_ms);
        self.contest.polls += u32::from(front.is_some() && !is_behind_own);
        self.memory.seen.iter_mut().for_each(|seen| seen.is_spent = true);
    }

    /// The caller's write found that a rival's came first. [`saw`](Self::saw) has been given the rival's record.
    pub(crate) fn lost_race(&mut self, id: u64, now: &Now<'_>) {
        self.memory.contended = true;
        if self.is_held() {
            return;
        }
        // A whole term has passed within one try.
        (self.contest.races, self.contest.lost_on) = (self.contest.races + 1, self.contest.tried_on);
        self.contest.shut_out = self.contest.shut_out.saturating_add(1);
        if self.has_lost_too_often(id) && self.contest.races.is_multiple_of(MAX_RACES) {
            self.back_off(now);
        } else if self.callers[&id].is_change() && (now.throttled || self.contest.races.is_multiple_of(2)) {
            // Every other try is built on the read that settled the last, and so costs a request less.
            let pause_ms =
                doubled(RACE_PAUSE_MS, self.contest.races.saturating_sub(2)).max(self.crowd_pause_ms(id, now));
            self.memory.poll_at_ms = now.ms + now.jitter(pause_ms);
            self.memory.seen.iter_mut().for_each(|seen| seen.is_spent = true);
        }
    }

    /// The front of a line for turns has tried every name.
    pub(crate) fn found_all_taken(&mut self) {
        self.contest.all_taken = true;
        self.wake_listeners();
        self.stir();
    }

    /// A write may have landed, so the settings are right, and the outage is worth waiting out.
    pub(crate) fn reached(&mut self) {
        self.was_reached = true;
    }

    /// The caller's step failed. An error unless that is an outage which the caller has time to wait out.
    pub(crate) fn failed(&mut self, id: u64, error: Error, now: &Now<'_>) -> Result<()> {
        let is_spoken_for = match self.callers[&id].state {
            State::Answered(_) => true,
            State::Riding => self.under_way.write != Some(id),
            State::Waiting | State::Working => false,
        };
        if is_spoken_for {
            // Meanwhile another has acted for it, and may have written its change.
            return Ok(());
        } else if error.code() != ErrorCode::Unavailable {
            return Err(error);
        }
        if self.outage.replace(error.clone()).is_none() {
            // Some may be past their deadlines, and waiting only for this request.
            self.wake_all();
        }
        self.back_off(now);
        self.queue.list_at_ms = self.memory.poll_at_ms;
        self.wake_listeners();
        self.stir();
        let caller = &self.callers[&id];
        let waits = (self.was_reached || caller.params.outlasts_outage) && now.ms < caller.until_ms();
        if waits { Ok(()) } else { Err(error) }
    }

    /// A read that began at `order` was refused for a reason that holds for every caller.
    pub(crate) fn read_refused(&mut self, order: u64, error: &Error) {
        let asked: Vec<_> = self.listeners.range(..order).copied().collect();
        self.refuse(asked, error);
    }

    /// Fails those of `callers` for whom nothing has been done yet.
    pub(super) fn refuse(&mut self, mut callers: Vec<u64>, error: &Error) {
        callers.retain(|id| matches!(self.callers[id].state, State::Waiting));
        callers.into_iter().for_each(|id| self.answer(id, Answer::Failed(error.clone())));
    }

    /// Gives each caller whose change was being written its answer, or with `None` lets it wait for the next write.
    pub(crate) fn conclude(&mut self, answer: impl Fn(u64) -> Option<Result<()>>) {
        self.batch = None;
        for id in std::mem::take(&mut self.riders) {
            match (answer(id), self.callers.get_mut(&id)) {
                (Some(answer), _) => self.answer(id, answer.map_or_else(Answer::Failed, |()| Answer::Done)),
                (None, Some(caller)) => {
                    caller.state = State::Waiting;
                    self.woken.push(id);
                }
                (None, None) => {}
            }
        }
    }

    /// Lets in those of `readers` who are still here and whom the queue does not hold back, and gives them.
    pub(crate) fn admit(&mut self, readers: &[u64], term: &Term, now: &Now<'_>) -> Vec<u64> {
        let is_in = |id: &u64| self.queue.callers.contains(id) && self.is_clear(*id, now);
        let admitted: Vec<_> = readers.iter().copied().filter(is_in).collect();
        admitted.iter().for_each(|id| self.answer(*id, Answer::Shared(Box::new(term.clone()))));
        self.contest = Contest::default();
        self.wake_listeners();
        admitted
    }
}
