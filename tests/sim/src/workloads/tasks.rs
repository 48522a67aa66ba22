//! Callers of `once`, `every` and `refresh`.

use super::holder::maybe_cancelled;
use super::{Actor, ms};
use crate::counts::Count;
use crate::judge::{Intent, TaskRules, Told, Value, expect_named, judge, record_key, require};
use crate::world::{self, EPOCH_MS, Process, one_in, pick, random};
use bucket_lease::{AfterCrash, ErrorCode, Every, EveryOptions, Host, OnceOptions, RefreshOptions, Run, RunError};
use std::cell::Cell;

const PERIOD_MS: u64 = 2_000;

/// One call of a task.
pub(super) struct TaskCall<'a> {
    actor: &'a Actor,
    call: u64,
    key: String,
    rules: TaskRules,
    /// What its job returned.
    produced: Cell<Option<Value>>,
    token: Cell<u64>,
    /// Any lease that it wins lasts until then, by the monotonic and the wall clock.
    held_until: (u64, u64),
}

impl<'a> TaskCall<'a> {
    pub(super) fn begin(actor: &'a Actor, name: &str, rules: TaskRules) -> Self {
        let (call, key) = (judge(|judge| judge.begin(Intent::Task(rules))), record_key(actor.plan.kind(), name));
        world::note(|| format!("task {key}, {:?}, keep {:?}", after_crash(rules), rules.keep_ms));
        let (process, least_ms) = (Process::current(), actor.plan.shortest_ttl_ms * 4 / 5);
        let held_until = (process.monotonic_ms() + least_ms, process.wall_ms() + least_ms);
        Self { actor, call, key, rules, produced: Cell::new(None), token: Cell::new(0), held_until }
    }

    pub(super) async fn job(&self, run: Run) -> Result<Value, ()> {
        let (run, value) = judge(|judge| judge.job_started(self.call, &self.key, run));
        if !self.actor.plan.is_over() {
            self.actor.linger().await;
            if one_in(4) {
                return Err(());
            }
        }
        self.produced.set(Some(value));
        self.token.set(run.token());
        Ok(value)
    }

    pub(super) fn returned(&self, value: Value) {
        self.actor.got_work_done();
        match self.produced.get() {
            Some(produced) => {
                require!(produced == value, "a runner was given another result than its own");
                judge(|judge| judge.told(value.op, Told::Done));
            }
            None => judge(|judge| judge.result_shared(self.call, &self.key, value)),
        }
    }

    fn failed(&self, error: RunError<Value, ()>) {
        let RunError::Lease { error, result } = error else { return };
        require!(result == self.produced.get(), "an error did not carry its job's result");
        match (result, error.code()) {
            (Some(value), _) => {
                let (process, (monotonic_ms, wall_ms)) = (Process::current(), self.held_until);
                let left_ms = monotonic_ms.saturating_sub(process.monotonic_ms());
                // A wall clock that has jumped may have cut the time short.
                let lasts = left_ms > 0 && wall_ms == process.wall_ms() + left_ms;
                require!(
                    !lasts || judge(|judge| judge.is_over(&self.key, self.token.get())),
                    "a result was given up with {left_ms} ms left"
                );
                judge(|judge| judge.told(value.op, Told::of(Some(&error))));
            }
            (_, ErrorCode::Busy) => judge(|judge| judge.told_busy(self.call, &self.key)),
            (_, ErrorCode::Mismatch) if self.rules.fingerprint.is_some() => world::count(Count::Mismatch),
            (_, ErrorCode::Abandoned) if self.rules.fail_after_crash => {
                judge(|judge| judge.told_abandoned(self.call, &self.key));
            }
            _ => expect_named(&error, &[]),
        }
    }
}

fn draw_rules() -> TaskRules {
    TaskRules { fail_after_crash: one_in(2), ..TaskRules::default() }
}

fn after_crash(rules: TaskRules) -> AfterCrash {
    if rules.fail_after_crash { AfterCrash::Fail } else { AfterCrash::Rerun }
}

impl Actor {
    pub(super) async fn once(&self) {
        let name = pick(self.plan.names);
        let keep_ms = one_in(2).then(|| random(1000..=2000));
        let rules = TaskRules { keep_ms, fingerprint: pick(&[None, Some(1), Some(1), Some(2)]), ..draw_rules() };
        let mut options = OnceOptions::new().ttl(self.ttl()).wait(self.wait()).after_crash(after_crash(rules));
        if let Some(keep_ms) = keep_ms {
            options = options.keep(ms(keep_ms));
        }
        if let Some(fingerprint) = rules.fingerprint {
            options = options.fingerprint(fingerprint.to_string());
        }
        let task = TaskCall::begin(self, name, rules);
        let Some(outcome) = maybe_cancelled(self.leases.once(name, options, |run| task.job(run))).await else { return };
        match outcome {
            Ok(once) => {
                require!(once.ran == task.produced.get().is_some(), "once: `ran` is wrong");
                task.returned(once.result);
            }
            Err(error) => task.failed(error),
        }
    }

    pub(super) async fn every(&self) {
        let (name, rules) = (self.plan.names[0], draw_rules());
        // Ticks may come late, and out of order.
        let at = one_in(2).then(|| EPOCH_MS + world::now() - random(0..=2 * PERIOD_MS));
        let options = EveryOptions::new().ttl(self.ttl()).after_crash(after_crash(rules));
        let options = at.into_iter().fold(options, EveryOptions::at_ms);
        let task = TaskCall::begin(self, name, rules);
        match self.leases.every(name, ms(PERIOD_MS), options, |run| task.job(run)).await {
            Ok(Every::Ran(value)) => task.returned(value),
            Ok(Every::Done) => {
                self.got_work_done();
                judge(|judge| judge.period_skipped(&task.key, at.map(|at| at - at % PERIOD_MS)));
            }
            Ok(Every::Busy) => judge(|judge| judge.told_busy(task.call, &task.key)),
            Err(error) => task.failed(error),
        }
    }

    pub(super) async fn refresh(&self) {
        let (name, rules) = (self.plan.names[0], draw_rules());
        let options = RefreshOptions::new().ttl(self.ttl()).wait(self.wait()).stale(one_in(4));
        let wanted = random(0..=1 + world::now() / 1000);
        let task = TaskCall::begin(self, name, rules);
        let job = async |old: Option<Value>, run| {
            require!(old.is_none_or(|old| old.generation < wanted), "refresh: ran though {old:?} was fresh");
            let new = task.job(run).await?;
            require!(new.generation == old.map_or(0, |old| old.generation) + 1, "refresh: ran on a stale {old:?}");
            Ok(new)
        };
        let fresh = |value: &Value| value.generation >= wanted;
        let refresh = self.leases.refresh(name, options.after_crash(after_crash(rules)), fresh, job);
        let Some(outcome) = maybe_cancelled(refresh).await else { return };
        match outcome {
            Ok(value) => task.returned(value),
            Err(error) => task.failed(error),
        }
    }
}
