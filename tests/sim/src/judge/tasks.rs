//! When `once`, `every` and `refresh` may run a job, and what they may return instead.

use super::periods::Schedules;
use super::record::{End, Value};
use super::steps::Work;
use super::{Intent, Judge, Tick, require};
use crate::counts::Count;
use crate::world::{self, Request};
use bucket_lease::Run;
use std::rc::Rc;

/// A record's age by the store can be 1.5 s out, and a caller's clock is believed to within 1.5 s of that.
const COOLDOWN_SLACK_MS: u64 = 3_000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TaskRules {
    pub(crate) fail_after_crash: bool,
    pub(crate) fail_after_error: bool,
    pub(crate) keep_ms: Option<u64>,
    pub(crate) fingerprint: Option<u64>,
    pub(crate) tick: Option<Tick>,
    pub(crate) cooldown_ms: u64,
    pub(crate) stale_if_error: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TaskState {
    /// A run may have started, and neither its runner nor `forget` has said that it ended.
    open: bool,
    /// The last run began under `AfterCrash::Fail`.
    bound: bool,
    /// When an open run was last bound.
    bound_until: Option<u64>,
    pub(super) schedules: Schedules,
    /// When the last run finished, unless that was forgotten or has lapsed.
    finished_at: Option<u64>,
    /// How long that result counts, by its runner.
    keep_ms: Option<u64>,
    /// Some finished run's result has been erased.
    was_erased: bool,
    pub(super) finished_period: Option<u64>,
    /// The earliest that was attempted.
    pub(super) first_period: Option<u64>,
    /// When `open` was last true.
    open_until: Option<u64>,
    /// A job failed under `AfterError::Fail`, and that has not been forgotten.
    abandoned: bool,
    /// The last job failed, and that has not been forgotten.
    has_failed: bool,
    /// When `abandoned` was last true.
    abandoned_until: Option<u64>,
    /// When the cooldown ends, if the last term was a failure that asked for one.
    cooldown: Option<u64>,
    cooldown_ms: u64,
    /// The latest time at which an earlier cooldown could have been seen.
    cooled_until: Option<u64>,
}

impl TaskState {
    fn set_open(&mut self, open: bool) {
        if std::mem::replace(&mut self.open, open) {
            self.open_until = Some(world::now());
            self.bound_until = if self.bound { self.open_until } else { self.bound_until };
        }
    }

    pub(super) fn forgotten(&mut self) {
        world::count(Count::Forgotten);
        self.set_open(false);
        (self.finished_at, self.has_failed) = (None, false);
        self.schedules.allow_all();
        if std::mem::take(&mut self.abandoned) {
            self.abandoned_until = Some(world::now());
        }
        self.end_cooldown();
    }

    /// What has finished stays finished. What has not can no longer be told from what would repeat it.
    pub(super) fn once_erased(&mut self) {
        self.abandoned |= self.open || self.has_failed;
        self.was_erased |= self.finished_at.is_some();
    }

    /// An erasure starts a running cooldown again.
    pub(super) fn cooldown_erased(&mut self) {
        let is_running = |end: u64| world::now() <= end + COOLDOWN_SLACK_MS;
        if self.cooldown.max(self.cooled_until).is_some_and(is_running) {
            self.cooled_until = Some(world::now() + self.cooldown_ms + COOLDOWN_SLACK_MS);
        }
    }

    /// Whether every caller would do the same if a `once` had no record.
    pub(super) fn is_spent(&self) -> bool {
        let has_lapsed = |at| self.keep_ms.is_some_and(|keep_ms| world::now() >= at + keep_ms);
        !self.open && !self.abandoned && self.cooldown <= Some(world::now()) && self.finished_at.is_none_or(has_lapsed)
    }

    pub(super) fn end_cooldown(&mut self) {
        if self.cooldown.take().is_some() {
            self.cooled_until = Some(world::now());
        }
    }
}

impl Judge {
    /// For each accepted acquisition by a task. Gives what its job goes on from.
    pub(super) fn task_begun(&mut self, request: &Request, rules: TaskRules, period: Option<u64>) -> Work {
        self.period_begun(request.call, &request.key, period);
        let (reports_time, keep_ms) = (self.store_reports_time, rules.keep_ms.or(self.retention_ms));
        let book = self.book(&request.key);
        let task = &mut book.task;
        require!(!task.abandoned, "a run began after a failure, against AfterError::Fail");
        require!(!(task.open && rules.fail_after_crash), "a run began after a crash, against AfterCrash::Fail");
        require!(!(task.open && task.bound), "a run began after a crash, against the crashed run's AfterCrash::Fail");
        // A store that reports no time leaves cooldowns and `keep` to the callers' wall clocks.
        if let Some(end) = task.cooldown.filter(|_| reports_time) {
            world::count(Count::CooledDown);
            let left_ms = end.saturating_sub(world::now());
            require!(left_ms <= COOLDOWN_SLACK_MS, "a run began with {left_ms} ms of a cooldown left");
        }
        if let Some(at) = task.finished_at.take().filter(|_| request.key.contains("/once/")) {
            world::count(Count::ResultLapsed);
            let lapsed = keep_ms.is_some_and(|keep_ms| world::now() - at >= keep_ms || !reports_time);
            require!(lapsed, "once: a run began though a result was stored {} ms before", world::now() - at);
        }
        (task.open, task.bound) = (true, rules.fail_after_crash);
        book.unfinished.work_for(period, rules.fingerprint)
    }

    pub(super) fn task_released(&mut self, key: &str, token: u64) {
        let term = self.stored_term(key, token);
        let (job, before, used) = (term.job, term.task_before, term.handles_due == 0);
        let failed = term.end == Some(End::Failed);
        let retention_ms = self.retention_ms;
        let book = self.book(key);
        let Some(rules) = job else {
            // A plain lease, or one that is given back unused, leaves the task as it found it.
            book.task.set_open(before.open);
            (book.task.first_period, book.task.bound) = (before.first_period, before.bound);
            (book.task.schedules, book.task.finished_at) = (before.schedules, before.finished_at);
            book.task.schedules.allowed_at = Some(world::now());
            if used && !failed {
                book.unfinished.repaired();
            }
            return;
        };
        book.task.set_open(false);
        (book.task.has_failed, book.task.keep_ms) = (failed, rules.keep_ms.or(retention_ms));
        book.task.abandoned = failed && rules.fail_after_error;
        book.task.cooldown_ms = rules.cooldown_ms;
        book.task.cooldown = (failed && rules.cooldown_ms > 0).then(|| world::now() + rules.cooldown_ms);
    }

    pub(super) fn result_stored(&mut self, op: usize) {
        let (key, period) = (self.writes[op].key.clone(), self.writes[op].period);
        let book = self.book(&key);
        require!(period.is_none() || period > book.task.finished_period, "every: {period:?} finished out of order");
        (book.task.finished_at, book.task.finished_period) = (Some(book.aged_from), period);
        book.unfinished.finished(period);
    }

    /// Watches the run for as long as the result lives, and gives the value that its job should return. `wall_ms` is
    /// the runner's clock, unless that has jumped during the call.
    pub(crate) fn job_started(&mut self, call: u64, key: &str, run: Run, wall_ms: Option<u64>) -> (Rc<Run>, Value) {
        let (run, token, period) = (Rc::new(run.clone()), run.token(), run.period_start_ms());
        self.handed_out(key, run.clone());
        let rules = self.rules(call);
        let term = self.term(key, token);
        term.job = Some(rules);
        require!(period == term.period, "every: {period:?} ran in a term that claimed {:?}", term.period);
        let (before, seen) = (term.task_before, term.value);
        world::count(if before.open { Count::JobRerun } else { Count::JobRan });
        if let Some(period) = period {
            self.period_started(call, period, wall_ms);
        }
        let value = self.new_value(key, token, seen);
        (self.writes[value.op].result_of, self.writes[value.op].period) = (Some(call), period);
        (run, value)
    }

    pub(super) fn rules(&self, call: u64) -> TaskRules {
        if let Intent::Task(rules) = self.intent(call) { rules } else { TaskRules::default() }
    }

    /// A caller whose job failed in term `token` was given a value all the same.
    pub(crate) fn failure_hidden(&mut self, call: u64, key: &str, token: u64, value: Value) {
        world::count(Count::StaleAfterFailure);
        let old = self.term(key, token).value;
        require!(self.rules(call).stale_if_error && old == Some(value), "a job failed on {old:?}, and gave {value:?}");
    }

    /// A caller was given a value without running the job.
    pub(crate) fn result_shared(&mut self, call: u64, key: &str, value: Value) {
        world::count(Count::ResultShared);
        let (write, began) = (&self.writes[value.op], self.calls[&call].began);
        require!(write.key == key && write.applied, "{value:?} was returned, and was never the stored value");
        if write.replaced_at.is_some_and(|at| at < began) {
            world::count(Count::StaleRemembered);
            require!(self.rules(call).stale_if_error, "{value:?} was returned, and was replaced before the call");
        }
        self.require_unended(call, value);
        let fingerprint = |call| self.rules(call).fingerprint;
        let fingerprints = write.result_of.and_then(fingerprint).zip(fingerprint(call));
        require!(fingerprints.is_none_or(|(theirs, mine)| theirs == mine), "once: another fingerprint's result");
    }

    /// A caller that takes no old value was given one that its `fresh` rejects, without running the job.
    pub(crate) fn rejected_shared(&mut self, call: u64, key: &str) {
        world::count(Count::RejectedShared);
        let began = self.calls[&call].began;
        let book = self.book(key);
        let mut finished =
            book.terms.values().chain(book.former.values()).filter(|term| term.end == Some(End::Released));
        let is_later = finished.any(|term| term.job.is_some() && term.began_at >= began);
        require!(is_later, "refresh: gave a value that `fresh` rejects, and no run has begun since the call");
    }

    /// A caller of `once` was given no result.
    pub(crate) fn told_erased(&mut self, call: u64, key: &str) {
        world::count(Count::ErasedOnce);
        let erased = self.book(key).task.was_erased && self.was_absent_during(call, key);
        require!(erased, "once: gave no result, though none was erased");
    }

    pub(crate) fn told_abandoned(&mut self, call: u64, key: &str) {
        self.refused_for_holder(call, key);
        let (task, began) = (self.book(key).task, self.calls[&call].began);
        if task.abandoned || task.abandoned_until >= Some(began) {
            return world::count(Count::AbandonedByError);
        }
        if task.open && task.bound || task.bound_until >= Some(began) {
            return world::count(Count::AbandonedByRunner);
        }
        world::count(Count::Abandoned);
        require!(self.rules(call).fail_after_crash, "ABANDONED, for a caller that runs a crashed job again");
        require!(task.open || task.open_until >= Some(began), "ABANDONED, with no run left open during the call");
    }

    pub(crate) fn told_cooling(&mut self, call: u64, key: &str) {
        world::count(Count::CoolingDown);
        let (task, began) = (self.book(key).task, self.calls[&call].began);
        let lasts = task.cooldown.is_some_and(|end| !self.store_reports_time || began <= end + COOLDOWN_SLACK_MS);
        require!(lasts || task.cooled_until >= Some(began), "FAILED, with no cooldown during the call");
    }
}
