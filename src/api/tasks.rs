//! `once`, `every`, `refresh` and `coalesce`.

use super::leases::Leases;
use super::options::{CoalesceOptions, EveryOptions, OnceOptions, RefreshOptions};
use super::run::Run;
use super::run_error::RunError;
use super::schedule::Schedule;
use super::values::decode;
use crate::acquire::call::begin_task;
use crate::acquire::outcome::AcquireOutcome;
use crate::acquire::policy::Policy;
use crate::base::duration::PERIOD;
use crate::base::error::Result;
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::json::Json;
use crate::base::sync::Signal;
use crate::name::AcquireParams;
use crate::record::calendar::Calendar;
use crate::task::coalesce::{CoalescePolicy, owes_another};
use crate::task::every::{EveryPolicy, Skip};
use crate::task::once::OncePolicy;
use crate::task::refresh::{self, Freshness, RefreshPolicy};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;

/// What [`Leases::once`] gives every caller.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Once<R> {
    /// Whether this caller ran the job.
    pub ran: bool,
    /// The job's result.
    pub result: R,
}

/// What became of a tick of [`Leases::every`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Every<R> {
    /// This caller ran the job.
    Ran(R),
    /// This period, or a later one, is finished.
    Done,
    /// Someone else is running this period.
    Busy,
    /// The schedule is new or changed, and waits for its next time.
    Early,
    /// The run under way is still that of an earlier period.
    Overrun,
}

impl<R> Every<R> {
    fn outcome(&self) -> &'static str {
        match self {
            Self::Ran(_) => "ok",
            Self::Done => "done",
            Self::Busy => "BUSY",
            Self::Early => "early",
            Self::Overrun => "overrun",
        }
    }
}

struct Test<F>(F);

impl<F: Fn(&Json) -> Result<bool> + MaybeSync> Freshness for Test<F> {
    fn is_fresh<'a>(&'a self, value: &'a Json) -> BoxFuture<'a, Result<bool>> {
        Box::pin(std::future::ready(self.0(value)))
    }
}

impl Leases {
    /// Runs `job` for one caller per key, and gives every caller the stored result.
    ///
    /// A job that fails stores nothing and may run again. One whose result cannot be stored still counts as done, and
    /// repeats get [`Invalid`](crate::ErrorCode::Invalid).
    pub async fn once<R: Serialize + DeserializeOwned, E, Work: Future<Output = Result<R, E>>>(
        &self,
        key: &str,
        options: OnceOptions,
        job: impl FnOnce(Run) -> Work,
    ) -> Result<Once<R>, RunError<R, E>> {
        let call = async {
            let (params, keep_ms) = (options.common.params()?, options.keep_ms()?);
            let (fingerprint, input) = (options.fingerprint.transpose()?, options.input.transpose()?);
            let mut policy = OncePolicy::new(fingerprint, keep_ms, input, options.common.rules()?);
            let run = match self.begin(key, &params, &mut policy).await? {
                AcquireOutcome::Done(result) => return Ok(Once { ran: false, result: decode(result.as_ref())? }),
                other => Run::new(self.won(other)?),
            };
            Ok(Once { ran: true, result: run.record(async { job(run.clone()).await }).await? })
        };
        self.report("once", key).with_outcome(call, |once| if once.ran { "ok" } else { "done" }).await
    }

    /// Runs `job` for one caller per period, counted in UTC from the epoch.
    pub async fn every<R: Serialize, E, Work: Future<Output = Result<R, E>>>(
        &self,
        name: &str,
        period: Duration,
        options: EveryOptions,
        job: impl FnOnce(Run) -> Work,
    ) -> Result<Every<R>, RunError<R, E>> {
        let call = async {
            let calendar = Calendar::interval(PERIOD.of(period)?);
            let mut policy = EveryPolicy::new(calendar, options.at_ms, 0, options.force, options.common.rules()?)?;
            self.tick(name, &options, &mut policy, job).await
        };
        self.report("every", name).with_outcome(call, Every::outcome).await
    }

    /// Like [`every`](Self::every), for the latest time of `schedule` that is due.
    ///
    /// With [`Schedule::catch_up`], `job` may run several times. The first failure ends the call, and otherwise it gives
    /// the last result.
    pub async fn on_schedule<R: Serialize, E, Work: Future<Output = Result<R, E>>>(
        &self,
        name: &str,
        schedule: Schedule,
        options: EveryOptions,
        mut job: impl FnMut(Run) -> Work,
    ) -> Result<Every<R>, RunError<R, E>> {
        let call = async {
            let (mut at_ms, mut ran) = (options.at_ms, None);
            loop {
                let mut policy = EveryPolicy::new(
                    schedule.calendar()?,
                    at_ms,
                    schedule.catch_up,
                    options.force,
                    options.common.rules()?,
                )?;
                match (self.tick(name, &options, &mut policy, &mut job).await?, policy.next_tick()) {
                    (tick @ Every::Ran(_), None) => return Ok(tick),
                    (tick @ Every::Ran(_), next) => (ran, at_ms) = (Some(tick), next),
                    (skipped, _) => return Ok(ran.unwrap_or(skipped)),
                }
            }
        };
        self.report("on_schedule", name).with_outcome(call, Every::outcome).await
    }

    async fn tick<R: Serialize, E, Work: Future<Output = Result<R, E>>>(
        &self,
        name: &str,
        options: &EveryOptions,
        policy: &mut EveryPolicy,
        job: impl FnOnce(Run) -> Work,
    ) -> Result<Every<R>, RunError<R, E>> {
        let outcome = self.begin(name, &options.common.params()?, policy).await?;
        let run = match policy.skipped(&outcome) {
            Some(Skip::Done) => return Ok(Every::Done),
            Some(Skip::Busy) => return Ok(Every::Busy),
            Some(Skip::Early) => return Ok(Every::Early),
            Some(Skip::Overrun) => return Ok(Every::Overrun),
            None => Run::new(self.won(outcome)?),
        };
        run.record(async { job(run.clone()).await }).await.map(Every::Ran)
    }

    /// Single flight: the lease's value if it is `fresh`. Otherwise one caller runs `job` on the old value to get the
    /// new one, and the others wait for that.
    pub async fn refresh<V: Serialize + DeserializeOwned, E, Work: Future<Output = Result<V, E>>>(
        &self,
        name: &str,
        options: RefreshOptions,
        fresh: impl Fn(&V) -> bool + MaybeSync,
        job: impl FnOnce(Option<V>, Run) -> Work,
    ) -> Result<V, RunError<V, E>> {
        let fresh = Test(|value: &Json| decode(Some(value)).map(|value| fresh(&value)));
        let call = async move {
            let mut policy = RefreshPolicy::new(&fresh, options.tolerance()?, options.common.rules()?);
            let run = match self.begin(name, &options.params()?, &mut policy).await? {
                AcquireOutcome::Done(value) => return Ok(("done", decode(value.as_ref())?)),
                AcquireOutcome::Stale(value) => return Ok(("stale", decode(Some(&value))?)),
                other => Run::new(self.won(other)?),
            };
            let old = run.lease.value()?;
            match run.record(async { job(old, run.clone()).await }).await {
                Err(RunError::Job(error)) if options.stale_if_error => {
                    let old =
                        refresh::after_failure(run.lease.bucket(), run.lease.handle()).ok_or(RunError::Job(error))?;
                    Ok(("stale", decode(Some(&old))?))
                }
                other => other.map(|value| ("ok", value)),
            }
        };
        self.report("refresh", name).with_outcome(call, |(outcome, _)| outcome).await.map(|(_, value)| value)
    }

    /// Makes sure that a run of `job` starts after this call, and gives the number of runs that this caller made.
    ///
    /// If none is under way, this caller runs the job, and again for as long as calls came meanwhile. If one is, it
    /// leaves a mark and gives 0. After a failure or a crash, [`unfinished`](Self::unfinished) finds the name.
    pub async fn coalesce<E, Work: Future<Output = Result<(), E>>>(
        &self,
        name: &str,
        options: CoalesceOptions,
        mut job: impl FnMut(Run) -> Work,
    ) -> Result<u64, RunError<(), E>> {
        let call = async {
            let (params, rules, mut runs, mut after) = (options.common.params()?, options.common.rules()?, 0, None);
            loop {
                let run = match self.begin(name, &params, &mut CoalescePolicy::new(rules, after)).await? {
                    AcquireOutcome::Done(_) => return Ok(runs),
                    other => Run::new(self.won(other)?),
                };
                run.record(async { job(run.clone()).await }).await?;
                (runs, after) = (runs + 1, Some(run.token()));
                if !owes_another(&self.client, run.lease.handle()).await? {
                    return Ok(runs);
                }
            }
        };
        self.report("coalesce", name).with_outcome(call, |runs| if *runs > 0 { "ok" } else { "done" }).await
    }

    async fn begin(&self, name: &str, params: &AcquireParams, policy: &mut impl Policy) -> Result<AcquireOutcome> {
        begin_task(&self.client, name, params, policy, &Signal::default()).await
    }
}
