//! Who is in a line, and each caller's next step.

use super::caller::{AcquireParams, Answer, Caller, Order, State, Step, Term, Want};
use super::memory::{Memory, Seen};
use super::state::{Line, Now, UnderWay};
use super::times::{LAST_CHANCE_MS, POLL_MS, TRUST_MS};
use crate::record::format::Record;

impl Line {
    pub(super) fn new(memory: Memory) -> Self {
        Self { memory, ..Self::default() }
    }

    pub(super) fn caller(&mut self, id: u64) -> &mut Caller {
        self.callers.get_mut(&id).expect("only a caller that is in the line asks")
    }

    pub(super) fn seen(&self) -> Option<&Seen> {
        self.memory.seen.as_ref()
    }

    pub(super) fn record(&self) -> Option<&Record> {
        self.seen()?.read.record()
    }

    pub(super) fn is_held(&self) -> bool {
        self.contest.all_taken || self.seen().is_some_and(|seen| !seen.is_vacant)
    }

    /// Gives the caller's id.
    pub(super) fn arrive(&mut self, want: Want, params: AcquireParams, now: &Now<'_>) -> u64 {
        let id = now.order;
        self.memory.seen.iter_mut().for_each(|seen| seen.is_spent |= now.moment.since(seen.read.arrived) >= TRUST_MS);
        self.has_keep |= params.keep.is_some();
        let caller = Caller {
            want,
            params,
            arrived_ms: now.ms,
            arrived_wall_ms: now.moment.wall,
            since: id,
            state: State::Waiting,
            is_late: false,
            judged: None,
            place: None,
            told_busy: false,
            told_ahead: None,
        };
        match caller.want {
            Want::Look | Want::PassOn => {}
            // It may turn out to need no lease, and should keep nobody waiting until it knows.
            Want::Task { .. } => drop(self.tasks.insert(id)),
            _ if caller.follows_queue() => self.queue.join(id),
            _ => drop(self.plain.insert(id)),
        }
        self.callers.insert(id, caller);
        id
    }

    /// Gives the caller's place, if no other needs it.
    pub(super) fn leave(&mut self, id: u64, now: &Now<'_>) -> Option<String> {
        let place = self.callers.remove(&id)?.place;
        self.step_aside(id);
        self.finish_step(id);
        self.riders.retain(|rider| *rider != id);
        self.batch.take_if(|_| self.riders.is_empty());
        self.woken.extend(self.riders.first().filter(|_| self.under_way.write.is_none()));
        if self.memory.pending.iter().any(|pending| pending.caller == Some(id)) {
            self.wake_listeners();
        }
        self.stir();
        self.leave_place(id, place?, now)
    }

    /// Takes a caller out of the way of those behind it.
    pub(super) fn step_aside(&mut self, id: u64) {
        for callers in [&mut self.plain, &mut self.tasks, &mut self.listeners] {
            callers.remove(&id);
        }
        self.queue.remove(id);
    }

    /// It may be long in coming back, and those behind it need their places meanwhile.
    pub(super) fn set_working(&mut self, id: u64, now: &Now<'_>) {
        self.caller(id).state = State::Working;
        self.queue.unplaced.remove(&id);
        self.recount_place(id, now);
        self.stir();
    }

    /// For a caller that has come back to wait.
    pub(crate) fn rejoin(&mut self, id: u64) {
        let caller = &self.callers[&id];
        if caller.follows_queue() {
            self.queue.callers.insert(id);
            self.queue.unplaced.extend(caller.place.is_none().then_some(id));
        }
    }

    pub(super) fn answer(&mut self, id: u64, answer: Answer) {
        if let Some(caller) = self.callers.get_mut(&id) {
            caller.state = State::Answered(answer);
            self.step_aside(id);
            self.woken.push(id);
        }
    }

    /// True if the caller had anything under way.
    fn finish_step(&mut self, id: u64) -> bool {
        let UnderWay { read, write, give_back, list } = &mut self.under_way;
        let read = read.take_if(|(by, _)| *by == id).is_some();
        let [wrote, gave_back, listed] = [write, give_back, list].map(|by| by.take_if(|by| *by == id).is_some());
        if wrote && self.batch.is_none() {
            self.conclude(|_| None);
        }
        if gave_back {
            self.wake_all();
        }
        read || wrote || listed
    }

    /// Wakes the few callers whose move it can be.
    pub(crate) fn stir(&mut self) {
        let heads = [self.plain.first(), self.queue.callers.first(), self.queue.unplaced.first()];
        self.woken.extend(heads.into_iter().chain([self.listeners.first()]).flatten());
    }

    pub(super) fn wake_listeners(&mut self) {
        self.woken.extend(std::mem::take(&mut self.listeners));
    }

    pub(super) fn wake_all(&mut self) {
        self.woken.extend(self.callers.keys());
    }

    /// `stopped` means that the caller no longer wants to wait.
    pub(super) fn next(&mut self, id: u64, stopped: bool, now: &Now<'_>) -> Step {
        let was_busy = self.finish_step(id);
        self.listeners.remove(&id);
        let step = self.decide(id, stopped, now);
        if was_busy {
            self.stir();
        }
        self.woken.retain(|other| *other != id);
        step
    }

    fn decide(&mut self, id: u64, stopped: bool, now: &Now<'_>) -> Step {
        match std::mem::replace(&mut self.caller(id).state, State::Waiting) {
            State::Answered(answer) => return Step::Answer(answer),
            State::Riding => return self.ride(id),
            State::Working => {
                self.rejoin(id);
                self.recount_place(id, now);
            }
            State::Waiting => {}
        }
        if let Some(step) = self.unclaimed_term(id, now) {
            return step;
        }
        let caller = self.caller(id);
        if stopped {
            return Step::Answer(Answer::Stopped);
        } else if !caller.is_late && now.ms >= caller.until_ms() {
            // BUSY is answered only on a read of the moment.
            (caller.is_late, caller.since) = (true, if caller.params.wait_ms > 0 { now.order } else { caller.since });
        }
        self.keep_to_deadline(id, now).or(|| match self.callers[&id].want {
            _ if self.under_way.give_back.is_some() => Step::IDLE,
            Want::Look => self.judge(id, now),
            Want::Task { .. } if self.callers[&id].judged != Some(self.seen().map_or(0, |seen| seen.state)) => {
                self.judge(id, now)
            }
            _ => self.contend(id, now),
        })
    }

    fn ride(&mut self, id: u64) -> Step {
        self.caller(id).state = State::Riding;
        let Some(batch) = self.batch.clone().filter(|_| self.under_way.write.is_none()) else { return Step::IDLE };
        self.under_way.write = Some(id);
        Step::Settle(batch)
    }

    /// If the record shows a term that this client began and that no caller has yet. Only one caller can take each.
    fn unclaimed_term(&mut self, id: u64, now: &Now<'_>) -> Option<Step> {
        let stored = self.seen().and_then(|seen| seen.read.stored.as_ref());
        let pending =
            stored.and_then(|stored| self.memory.pending.iter().position(|it| it.write == stored.record.write));
        let (caller, owner) = (&self.callers[&id], pending.and_then(|index| self.memory.pending[index].caller));
        let is_orphan = pending.is_some() && owner.is_none_or(|owner| !self.callers.contains_key(&owner));
        match &caller.want {
            Want::PassOn if pending.is_none() || owner.is_some() && owner == self.under_way.write => {
                return Some(Step::Answer(Answer::Done));
            }
            Want::PassOn if !is_orphan && now.ms < caller.until_ms() => {
                let until_ms = caller.until_ms();
                self.listeners.insert(id);
                return Some(Step::Wait(until_ms));
            }
            Want::PassOn => {}
            Want::Look => return None,
            _ if owner != Some(id) && !is_orphan => return None,
            _ => {}
        }
        let (stored, pending) = (stored?.clone(), self.memory.pending.remove(pending?));
        let overdue_token = self.seen()?.read.overdue_token();
        let term = Box::new(Term { stored, sent: pending.sent, run_before: pending.run_before, overdue_token });
        self.wake_listeners();
        if owner == Some(id) {
            self.set_working(id, now);
            return Some(Step::Collect(term));
        }
        self.under_way.give_back = Some(id);
        Some(Step::GiveBack(term))
    }

    /// A call's one deadline: its wait, and then one `timeout`. The wait does not count until the store has answered.
    pub(super) fn deadline_ms(&self, id: u64, now: &Now<'_>) -> u64 {
        let caller = &self.callers[&id];
        let waits = self.was_reached || caller.params.outlasts_outage;
        if waits { caller.until_ms() } else { caller.arrived_ms }.saturating_add(now.timeout_ms)
    }

    /// Past its deadline a caller waits only for a request that is on its way to a store that is answering.
    fn keep_to_deadline(&mut self, id: u64, now: &Now<'_>) -> Step {
        let deadline_ms = self.deadline_ms(id, now);
        match &self.outage {
            _ if now.ms < deadline_ms => Step::Wait(deadline_ms),
            Some(error) => Step::Answer(Answer::Failed(error.clone())),
            None if self.contest.races > 0 && self.callers[&id].is_change() => Step::Answer(Answer::Outraced),
            None => Step::IDLE,
        }
    }

    /// How long the caller may spend on a request to a store that is failing, if that is less than `timeout`.
    pub(crate) fn patience_ms(&self, id: u64, now: &Now<'_>) -> Option<u64> {
        let left_ms = self.deadline_ms(id, now).saturating_sub(now.ms);
        (left_ms < now.timeout_ms).then(|| left_ms.max(now.timeout_ms / 10))
    }

    pub(super) fn is_fresh_for(&self, id: u64) -> bool {
        self.seen().is_some_and(|seen| seen.order > self.callers[&id].since)
    }

    /// Only this tells the caller the store's time. A write's reply has none, and one that was overtaken is not kept.
    pub(super) fn was_read_for(&self, id: u64) -> bool {
        self.seen().is_some_and(|seen| !seen.read.own_write && seen.read.order > self.callers[&id].since)
    }

    fn may_show_ended_value(&self, id: u64, now: &Now<'_>) -> bool {
        let end = self.record().and_then(|record| Some(record.value_end?.at));
        !self.was_read_for(id) && self.memory.may_be_past(end, now.moment)
    }

    /// Reads, or waits for the read that is under way. One that takes longer than a request may is not being polled.
    pub(super) fn read(&mut self, id: u64, now: &Now<'_>) -> Step {
        match self.under_way.read.map(|(_, began_ms)| began_ms + (now.timeout_ms / 2).max(POLL_MS.1)) {
            Some(lapses_ms) if now.ms < lapses_ms => {
                self.listeners.insert(id);
                Step::Wait(lapses_ms)
            }
            _ => {
                self.under_way.read = Some((id, now.ms));
                Step::Read(self.seen().map(|seen| seen.read.clone()))
            }
        }
    }

    fn judge(&mut self, id: u64, now: &Now<'_>) -> Step {
        let caller = &self.callers[&id];
        let guesses = matches!(caller.want, Want::Task { is_new: true }) && caller.since == id;
        if guesses && self.seen().is_none() && self.under_way == UnderWay::default() && self.outage.is_none() {
            self.guess_absent(now);
        } else if caller.judged.is_none() && !self.is_fresh_for(id) || self.may_show_ended_value(id, now) {
            return self.read(id, now);
        }
        let Some(seen) = &self.memory.seen else { return self.read(id, now) };
        let (step, state) = (Step::Judge(seen.read.clone(), seen.is_vacant), seen.state);
        self.caller(id).judged = Some(state);
        step
    }

    /// Has the caller start again, on a read that begins after now.
    pub(crate) fn ask_again(&mut self, id: u64, now: &Now<'_>) {
        let caller = self.caller(id);
        (caller.since, caller.judged) = (now.order, None);
        self.plain.remove(&id);
        self.stir();
    }

    /// For a caller that wants the lease.
    fn contend(&mut self, id: u64, now: &Now<'_>) -> Step {
        let caller = &self.callers[&id];
        let (is_late, until_ms, order) = (caller.is_late, caller.until_ms(), caller.params.order);
        if !caller.follows_queue() {
            self.plain.insert(id);
        }
        // The one in front may be a future that nobody polls.
        let jumps_at_ms = if order == Order::Any { until_ms.saturating_add(LAST_CHANCE_MS) } else { u64::MAX };
        let goes = |line: &Self| order == Order::Steal || now.ms >= jumps_at_ms || line.front(now) == Some(id);
        let step = self.queue_step(id, now).or(|| self.report_place(id));
        let step = step.or(|| if goes(self) { self.front_step(id, now) } else { Step::Wait(jumps_at_ms) });
        step.or(|| if is_late { self.last_try(id, now) } else { self.report_wait(id, now).or(|| Step::Wait(until_ms)) })
    }

    /// For a caller whose wait is over, and that has nothing to send.
    fn last_try(&mut self, id: u64, now: &Now<'_>) -> Step {
        self.listeners.insert(id);
        let caller = &self.callers[&id];
        let ahead = if caller.follows_queue() { self.ahead_of_head() } else { 0 };
        // Only a race that was lost on a read from after it came shows that the lease was in use during its call.
        let is_outraced = self.has_lost_too_often(id) && self.contest.lost_on > id;
        let is_barred = self.is_held() && caller.params.order != Order::Steal || is_outraced;
        if ahead > 0 && self.queue.swept < caller.since {
            self.sweep(id)
        } else if ahead == 0 && !is_barred {
            // Those in front are about to take it, or to leave it to this one.
            Step::IDLE
        } else if self.is_fresh_for(id) || matches!(caller.want, Want::Turn) {
            self.report_busy(id).or(|| Step::Answer(Answer::Busy(self.seen().map(|seen| seen.read.clone()), ahead)))
        } else {
            self.read(id, now)
        }
    }

    fn report_wait(&mut self, id: u64, now: &Now<'_>) -> Step {
        let is_behind = matches!(self.callers[&id].want, Want::Hold) && self.front(now).is_some_and(|front| front < id);
        if is_behind || self.must_wait(id) { self.report_busy(id) } else { Step::IDLE }
    }

    pub(super) fn report_busy(&mut self, id: u64) -> Step {
        if std::mem::replace(&mut self.caller(id).told_busy, true) {
            return Step::IDLE;
        }
        Step::ReportBusy(self.seen().map(|seen| seen.read.clone()))
    }
}
