//! The queue that waiters in all processes share, as one line knows it: who is ahead, and when to look again.

use super::caller::{Answer, Order, Step, Want};
use super::state::{GivingWay, Line, Now, Place};
use super::times::COURTESY_MS;
use crate::base::json::MAX_SAFE_INTEGER;
use crate::record::queue::{Entry, Mode};
use std::collections::BTreeSet;

/// Of places, and of readers' records.
pub(crate) const MAX_ENTRIES: usize = 1_000;
const SIGNS_OF_STARVING: u32 = 2;

impl Line {
    /// The places that the caller must follow. With none of its own it is behind everyone. A reader follows only writers.
    pub(super) fn ahead(&self, id: u64) -> &[String] {
        let (caller, queue) = (&self.callers[&id], &self.queue);
        let rivals = if caller.mode() == Mode::Shared { &queue.writers } else { &queue.others };
        // A head that came back to wait may stand behind its own line's places. Two such lines would wait for each other.
        let is_queued = |place: &&Place| place.members.range(id..).any(|(it, _)| self.callers[it].follows_queue());
        let first = queue.places.values().find(is_queued).filter(|_| queue.callers.first() == Some(&id));
        match caller.place.and_then(|number| first.or(queue.places.get(&number))) {
            Some(place) if caller.follows_queue() => &rivals[..rivals.partition_point(|file| *file < place.file)],
            _ => rivals,
        }
    }

    pub(super) fn ahead_of_head(&self) -> u64 {
        self.queue.callers.first().map_or(0, |head| self.ahead(*head).len() as u64)
    }

    /// Whether the queue lets the caller go for the lease.
    pub(crate) fn is_clear(&self, id: u64, now: &Now<'_>) -> bool {
        !self.needs_listing(id, now) && self.ahead(id).is_empty()
    }

    fn needs_listing(&self, id: u64, now: &Now<'_>) -> bool {
        let caller = &self.callers[&id];
        if self.queue.listed > id {
            return self.queue.is_in_doubt && !caller.is_late;
        }
        let has_signs = || {
            let is_marked = self.record().is_some_and(|it| it.queued || it.readers);
            is_marked || self.is_time_to_look(id, now)
        };
        match (&caller.want, caller.params.order) {
            _ if !self.ahead(id).is_empty() => true,
            // Its own try lists the folder.
            (Want::Share, _) => false,
            (_, Order::Lock) => has_signs(),
            _ => true,
        }
    }

    pub(super) fn must_wait(&self, id: u64) -> bool {
        let caller = &self.callers[&id];
        let is_behind = self.ahead_of_head() > 0 || self.queue.has_readers && caller.mode() == Mode::Exclusive;
        self.is_held() || self.has_lost_too_often(id) || caller.follows_queue() && (is_behind || self.is_shut_out())
    }

    fn is_shut_out(&self) -> bool {
        self.contest.shut_out >= SIGNS_OF_STARVING
    }

    /// Whether a reader that has lost a race to flag the record may try again at once. Only a place stops a busy writer.
    pub(crate) fn may_race_again(&self, id: u64) -> bool {
        !self.has_lost_too_often(id) && (self.callers[&id].place.is_some() || !self.is_shut_out())
    }

    /// What the record of a new term is to say of the queue. `None` if this line has not looked.
    pub(super) fn knows_of_places(&self, id: u64) -> Option<bool> {
        (self.queue.listed > id).then_some(!self.queue.others.is_empty())
    }

    pub(super) fn list(&mut self, id: u64) -> Step {
        if self.under_way.list.is_some() {
            return Step::IDLE;
        }
        self.under_way.list = Some(id);
        Step::List
    }

    /// Of the places that hold up this line.
    pub(super) fn sweep(&mut self, id: u64) -> Step {
        let first = self.queue.callers.first().filter(|_| self.callers[&id].follows_queue()).map_or(id, |head| *head);
        match self.list(id) {
            Step::List => Step::Sweep(self.ahead(first).to_vec()),
            wait => wait,
        }
    }

    /// Keeps the caller's place, takes one if it is due one, and for the head, follows the queue.
    pub(super) fn queue_step(&mut self, id: u64, now: &Now<'_>) -> Step {
        let step = if self.callers[&id].follows_queue() { self.follow(id, now) } else { self.court(id, now) };
        step.or(|| self.keep_place(id, now))
    }

    fn follow(&mut self, id: u64, now: &Now<'_>) -> Step {
        let (caller, queue) = (&self.callers[&id], &self.queue);
        let is_head = queue.callers.first() == Some(&id);
        let takes_place = caller.place.is_none() && !caller.is_late && self.must_wait(id);
        if self.outage.is_some() && now.ms < queue.list_at_ms {
            return Step::Wait(queue.list_at_ms);
        } else if takes_place && queue.listed < id || is_head && self.needs_listing(id, now) {
            return self.list(id);
        } else if takes_place && queue.others.len() + queue.places.len() >= MAX_ENTRIES {
            let is_full = queue.swept > id || queue.others.is_empty();
            return if is_full { Step::Answer(Answer::Busy(None, MAX_ENTRIES as u64)) } else { self.sweep(id) };
        } else if takes_place {
            self.give_places(now);
            return self.report_busy(id);
        } else if caller.is_late {
            // It has no use for a place, and must not keep the next from finding that it needs one.
            self.queue.unplaced.remove(&id);
            self.woken.extend(self.queue.unplaced.first());
            return Step::IDLE;
        } else if !is_head || self.ahead(id).is_empty() {
            return Step::IDLE;
        }
        let stalled_at_ms = queue.pace.stalled_at_ms();
        let sweep_at_ms = stalled_at_ms.map_or(u64::MAX, |_| queue.sweep_at_ms);
        let list_at_ms = queue.list_at_ms;
        self.keep_place(id, now).or(|| match now.ms {
            _ if stalled_at_ms >= Some(sweep_at_ms) => self.sweep(id),
            // The queue may have moved since, and a sweep would read every place that has gone.
            ms if ms >= sweep_at_ms => self.list(id),
            ms if ms < list_at_ms => Step::Wait(list_at_ms.min(sweep_at_ms)),
            // The record tells when the last one ahead has been served, and when that one is done, in one request.
            _ if self.ahead(id).len() == 1 && !now.throttled && self.queue.pace.may_read() => {
                self.queue.list_at_ms = now.ms + self.queue.pace.sleep_ms(1, now.ms, false);
                self.read(id, now)
            }
            _ => self.list(id),
        })
    }

    /// A waiter that another client is shutting out stores a place, so that the other gives way.
    fn court(&mut self, id: u64, now: &Now<'_>) -> Step {
        let caller = &self.callers[&id];
        let starves = self.is_shut_out() && matches!(caller.want, Want::Hold | Want::Change(_));
        if !starves
            || self.is_crowded()
            || caller.place.is_some()
            || caller.is_late && self.is_held()
            || self.front(now) != Some(id)
        {
            return Step::IDLE;
        }
        let from_ms = (caller.arrived_ms + COURTESY_MS).max(self.memory.denied_until_ms);
        if now.ms < from_ms {
            return Step::Wait(from_ms);
        }
        self.new_place(id, now);
        self.memory.poll_at_ms = self.memory.poll_at_ms.min(now.ms);
        Step::IDLE
    }

    /// A listing of the folder has come back. `began` is its order, and `took_ms` how long it took.
    pub(crate) fn listed(&mut self, files: &[String], began: u64, took_ms: u64, now: &Now<'_>) {
        (self.was_reached, self.outage) = (true, None);
        let queue = &mut self.queue;
        if began < queue.listed {
            return;
        }
        (queue.others, queue.writers, queue.listed, queue.is_in_doubt) = (Vec::new(), Vec::new(), began, false);
        for file in files.iter().filter(|file| queue.nonce.as_ref().is_none_or(|nonce| !file.ends_with(nonce))) {
            let Some(Entry::Place { number, mode }) = Entry::of(file) else { continue };
            queue.highest = queue.highest.max(number.min(MAX_SAFE_INTEGER));
            queue.others.push(file.clone());
            queue.writers.extend((mode == Mode::Exclusive).then(|| file.clone()));
        }
        queue.has_readers = files.iter().any(|file| Entry::of(file) == Some(Entry::Reader));
        queue.others.sort();
        queue.writers.sort();
        if !queue.others.is_empty() && self.repeats(now) {
            self.contest.giving_way.get_or_insert(GivingWay::AtNextVacancy);
        }
        let ahead = self.ahead_of_head();
        self.queue.pace.saw(ahead, now.ms, took_ms);
        self.queue.list_at_ms = now.ms + self.queue.pace.sleep_ms(ahead, now.ms, now.throttled);
        if ahead > 0 && self.plain.is_empty() {
            // It will be out of date by the time that the head may write.
            self.memory.seen.iter_mut().for_each(|seen| seen.is_spent = true);
            (self.memory.poll_at_ms, self.contest.polls) = (now.ms, 0);
        }
        self.has_looked(now);
        self.wake_listeners();
        self.stir();
    }

    /// A sweep that began at `began` found these places `gone`. The next cannot expire for `life_ms`.
    pub(crate) fn swept(&mut self, gone: &BTreeSet<String>, began: u64, life_ms: u64, now: &Now<'_>) {
        let queue = &mut self.queue;
        queue.forget(|file| gone.contains(file));
        (queue.swept, queue.sweep_at_ms) = (began, now.ms + life_ms);
        let ahead = self.ahead_of_head();
        self.queue.pace.swept(ahead);
        self.wake_listeners();
        self.stir();
    }
}
