//! Callers of `once`, `every` and `refresh`.

use super::holder::maybe_cancelled;
use super::steps::Steps;
use super::{Actor, ms};
use crate::counts::Count;
use crate::judge::{Intent, Starts, TaskRules, Tick, Told, Value, expect_named, judge, record_key, require};
use crate::world::{self, EPOCH_MS, Process, one_in, pick, random};
use bucket_lease::{AfterCrash, AfterError, ErrorCode, Every, EveryOptions, Host, OnceOptions, RefreshOptions};
use bucket_lease::{Run, RunError, Schedule};
use std::cell::Cell;

/// When the periods of one seed's job start.
#[derive(Clone, Copy, Debug)]
pub(super) enum Times {
    Seconds(u64),
    /// The text, and the seconds of each minute that it means.
    Cron(&'static str, &'static [u64]),
}

pub(super) const TIMES: [Times; 4] = [
    Times::Seconds(1),
    Times::Seconds(2),
    Times::Seconds(5),
    Times::Cron("0-2,5,11-59/6 * * * * *", &[0, 1, 2, 5, 11, 17, 23, 29, 35, 41, 47, 53, 59]),
];

/// Its last time was months before any seed's start, and its next is months after.
const RARE: Times = Times::Cron("0 0 1 7 *", &[]);

/// Gives any task's options the rules for crashes and failures.
macro_rules! with_rules {
    ($options:expr, $rules:expr) => {{
        let options = $options.after_error(if $rules.fail_after_error { AfterError::Fail } else { AfterError::Rerun });
        match ($rules.fail_after_crash, $rules.fail_after_error) {
            // The default.
            (crash, error) if crash == error => options,
            (true, _) => options.after_crash(AfterCrash::Fail),
            (false, _) => options.after_crash(AfterCrash::Rerun),
        }
    }};
}

/// One call of a task.
pub(super) struct TaskCall<'a> {
    actor: &'a Actor,
    call: u64,
    name: &'a str,
    key: String,
    rules: TaskRules,
    /// What its latest job returned.
    produced: Cell<Option<Value>>,
    /// The term of its latest job.
    token: Cell<Option<u64>>,
    /// Any lease that it wins lasts until then, by the monotonic and the wall clock.
    held_until: (u64, u64),
}

impl<'a> TaskCall<'a> {
    pub(super) fn begin(actor: &'a Actor, name: &'a str, rules: TaskRules) -> Self {
        let (call, key) = (judge(|judge| judge.begin(Intent::Task(rules))), record_key(actor.plan.kind(), name));
        world::note(|| format!("task {key}, {rules:?}"));
        let (process, least_ms) = (Process::current(), actor.plan.shortest_ttl_ms * 4 / 5);
        let held_until = (process.monotonic_ms() + least_ms, process.wall_ms() + least_ms);
        Self { actor, call, name, key, rules, produced: Cell::new(None), token: Cell::new(None), held_until }
    }

    /// The wall clock, unless it has jumped against the monotonic one during the call.
    fn steady_wall_ms(&self) -> Option<u64> {
        let (process, (monotonic_ms, wall_ms)) = (Process::current(), self.held_until);
        Some(process.wall_ms()).filter(|now| (now + monotonic_ms).abs_diff(wall_ms + process.monotonic_ms()) <= 1)
    }

    /// A call that is catching up goes on only once a result is stored.
    fn went_on(&self) {
        if let Some(earlier) = self.produced.take() {
            require!(self.rules.tick.is_some_and(|tick| tick.catch_up > 0), "a call went on after its job's result");
            judge(|judge| judge.told(earlier.op, Told::Done));
        }
    }

    pub(super) async fn job(&self, run: Run) -> Result<Value, ()> {
        self.went_on();
        let (run, value) = judge(|judge| judge.job_started(self.call, &self.key, run, self.steady_wall_ms()));
        self.token.set(Some(run.token()));
        let steps = Steps::new(&self.key, &run);
        if !self.actor.plan.is_over() {
            let lingers_first = one_in(4);
            if lingers_first {
                self.actor.linger().await;
            }
            let stepped = steps.take_some().await;
            if !lingers_first {
                self.actor.linger().await;
            }
            if !stepped || one_in(self.actor.plan.fails_one_in) {
                return Err(());
            }
        }
        self.produced.set(Some(value));
        Ok(value)
    }

    pub(super) fn returned(&self, value: Value) {
        self.actor.got_work_done();
        match (self.produced.get(), self.token.get()) {
            (Some(produced), Some(token)) => {
                require!(produced == value, "a runner was given another result than its own");
                judge(|judge| judge.told(value.op, Told::Done));
                judge(|judge| judge.tick_ended(self.call, &self.key, token));
            }
            (_, Some(token)) => judge(|judge| judge.failure_hidden(self.call, &self.key, token, value)),
            (_, None) => judge(|judge| judge.result_shared(self.call, &self.key, value)),
        }
    }

    pub(super) fn returned_or_erased(&self, value: Option<Value>) {
        let Some(value) = value else {
            self.actor.got_work_done();
            return judge(|judge| judge.told_erased(self.call, &self.key));
        };
        self.returned(value);
    }

    async fn failed(&self, error: RunError<Value, ()>) {
        let RunError::Lease { error, result } = error else { return };
        if result.is_none() {
            self.went_on();
        }
        require!(result == self.produced.get(), "an error did not carry its job's result");
        match (result.zip(self.token.get()), error.code()) {
            (Some((value, token)), _) => {
                let (process, (monotonic_ms, wall_ms)) = (Process::current(), self.held_until);
                let left_ms = monotonic_ms.saturating_sub(process.monotonic_ms());
                // A wall clock that has jumped may have cut the time short.
                let lasts = left_ms > 0 && wall_ms == process.wall_ms() + left_ms;
                require!(
                    !lasts || judge(|judge| judge.is_over(&self.key, token)),
                    "a result was given up with {left_ms} ms left"
                );
                judge(|judge| judge.told(value.op, Told::of(Some(&error))));
            }
            (_, ErrorCode::Busy) => judge(|judge| judge.told_busy(self.call, &self.key)),
            (_, ErrorCode::Mismatch) if self.rules.fingerprint.is_some() => world::count(Count::Mismatch),
            (_, ErrorCode::Mismatch) if self.rules.tick.is_some() => {
                judge(|judge| judge.told_barred(self.call, &self.key));
                self.actor.forget(self.name).await;
            }
            (_, ErrorCode::Invalid) if self.rules.tick.is_some() => judge(|judge| judge.told_ahead(self.call)),
            (_, ErrorCode::Failed) => judge(|judge| judge.told_cooling(self.call, &self.key)),
            (_, ErrorCode::Abandoned) => {
                judge(|judge| judge.told_abandoned(self.call, &self.key));
                // Not every seed has an operator.
                if one_in(3) {
                    self.actor.forget(self.name).await;
                }
            }
            _ => expect_named(&error, &[]),
        }
    }
}

fn draw_rules() -> TaskRules {
    let fail_after_error = one_in(5);
    TaskRules { fail_after_crash: one_in(3) != fail_after_error, fail_after_error, ..TaskRules::default() }
}

impl Actor {
    pub(super) async fn once(&self) {
        let name = pick(self.plan.names);
        let is_long = self.plan.nights > 0 && one_in(3);
        let keep_ms = one_in(2).then(|| if is_long { random(1..=4) * 1_800_000 } else { random(1000..=2000) });
        let rules = TaskRules { keep_ms, fingerprint: pick(&[None, Some(1), Some(1), Some(2)]), ..draw_rules() };
        let mut options = with_rules!(OnceOptions::new().ttl(self.ttl()).wait(self.wait()), rules);
        if let Some(keep_ms) = keep_ms {
            options = options.keep(ms(keep_ms));
        }
        if let Some(fingerprint) = rules.fingerprint {
            options = options.fingerprint(fingerprint.to_string());
        }
        let task = TaskCall::begin(self, name, rules);
        let once = self.leases.once(name, options, async |run| task.job(run).await.map(Some));
        let Some(outcome) = maybe_cancelled(once).await else { return };
        match outcome {
            Ok(once) => {
                require!(once.ran == task.produced.get().is_some(), "once: `ran` is wrong");
                task.returned_or_erased(once.result);
            }
            Err(RunError::Lease { error, result }) => {
                task.failed(RunError::Lease { error, result: result.flatten() }).await
            }
            Err(RunError::Job(())) => {}
        }
    }

    pub(super) async fn every(&self) {
        let name = self.plan.names[0];
        // Now and then a machine has another schedule.
        let times = if self.plan.meddler && one_in(10) { pick(&[RARE, pick(&TIMES)]) } else { self.plan.times };
        let (schedule, starts) = match times {
            Times::Seconds(n) => (Schedule::period(ms(n * 1000)), Starts::at_seconds((0..60).step_by(n as usize))),
            Times::Cron(text, seconds) => (Schedule::cron(text), Starts::at_seconds(seconds.iter().copied())),
        };
        // Ticks may come early, late, and out of order.
        let ahead_ms = if one_in(20) { random(0..=20_000) } else { 500 };
        let at = (!one_in(3)).then(|| EPOCH_MS + world::now() + ahead_ms - random(0..=pick(&[1000, 6000])));
        let catch_up = pick(&[0, 0, 1, 3]);
        let rules = TaskRules { tick: Some(Tick { starts, at, catch_up }), ..draw_rules() };
        let options = at.into_iter().fold(with_rules!(EveryOptions::new().ttl(self.ttl()), rules), EveryOptions::at_ms);
        let task = TaskCall::begin(self, name, rules);
        let outcome = match times {
            Times::Seconds(n) if catch_up == 0 => {
                self.leases.every(name, ms(n * 1000), options, |run| task.job(run)).await
            }
            _ => self.leases.on_schedule(name, schedule.catch_up(catch_up), options, |run| task.job(run)).await,
        };
        match outcome {
            Ok(Every::Ran(value)) => {
                if let Times::Cron(..) = times {
                    world::count(Count::CronRan);
                }
                task.returned(value);
            }
            Ok(Every::Done) => {
                self.got_work_done();
                judge(|judge| judge.period_skipped(task.call, &task.key));
            }
            Ok(Every::Early) => judge(|judge| judge.told_early(task.call)),
            Ok(running) => judge(|judge| judge.told_running(task.call, &task.key, running == Every::Overrun)),
            Err(error) => task.failed(error).await,
        }
    }

    pub(super) async fn refresh(&self) {
        let (name, cooldown_ms, stale_if_error) = (self.plan.names[0], pick(&[0, 100, 500, 6000]), one_in(2));
        let rules = TaskRules { cooldown_ms, stale_if_error, ..draw_rules() };
        // A caller that waits mostly outlasts an outage, and needs no old value.
        let wait = if stale_if_error && one_in(2) { ms(0) } else { self.wait() };
        let stale = one_in(4);
        let options = RefreshOptions::new().ttl(self.ttl()).wait(wait).stale(stale);
        let options = with_rules!(options.cooldown(ms(cooldown_ms)).stale_if_error(stale_if_error), rules);
        let wanted = random(0..=1 + world::now() / 1000);
        let task = TaskCall::begin(self, name, rules);
        let job = async |old: Option<Value>, run: Run| {
            require!(old.is_none_or(|old| old.generation < wanted), "refresh: ran though {old:?} was fresh");
            let has_ended = old.is_none() && judge(|judge| judge.value_has_ended(&task.key, run.token()));
            let new = task.job(run).await?;
            let follows = new.generation == old.map_or(0, |old| old.generation) + 1;
            require!(follows || has_ended, "refresh: ran on a stale {old:?}");
            Ok(new)
        };
        let fresh = |value: &Value| value.generation >= wanted;
        let refresh = self.leases.refresh(name, options, fresh, job);
        let Some(outcome) = maybe_cancelled(refresh).await else { return };
        match outcome {
            Ok(value) => {
                if !(fresh(&value) || stale || stale_if_error) && task.token.get().is_none() {
                    judge(|judge| judge.rejected_shared(task.call, &task.key));
                }
                task.returned(value);
            }
            Err(error) => task.failed(error).await,
        }
    }
}
