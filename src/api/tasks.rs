//! `once`, `every` and `refresh`.

use super::lease::Lease;
use super::leases::Leases;
use super::options::{EveryOptions, OnceOptions, RefreshOptions};
use super::run_error::RunError;
use super::values::{decode, encode};
use crate::base::duration::{CACHE, PERIOD};
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::json::Json;
use crate::base::sync::Signal;
use crate::lease::acquire::AcquireOutcome;
use crate::lease::client::AcquireParams;
use crate::lease::policy::Policy;
use crate::lease::run::{JobEnd, finish};
use crate::lease::wait::Acquisition;
use crate::recipes::every::EveryPolicy;
use crate::recipes::once::OncePolicy;
use crate::recipes::refresh::{Freshness, RefreshPolicy};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;

/// One run of a job.
#[derive(Clone, Debug)]
pub struct Run(Lease);

impl Run {
    /// The fencing token.
    pub fn token(&self) -> u64 {
        self.0.token()
    }

    /// 1, and one more for each earlier try that failed or crashed.
    pub fn attempt(&self) -> u64 {
        self.0.handle().with(|state| state.stored.record.run.attempt)
    }

    /// In [`Leases::every`], the start of the period, in milliseconds since the epoch.
    pub fn period_start_ms(&self) -> Option<u64> {
        self.0.handle().with(|state| state.stored.record.run.attempted_period)
    }

    /// Completes when the job should stop. See [`Lease::interrupted`].
    pub async fn interrupted(&self) -> Error {
        self.0.interrupted().await
    }

    async fn record<R: Serialize, E>(&self, job: impl Future<Output = Result<R, E>>) -> Result<R, RunError<R, E>> {
        // A panic leaves the run marked as started, so it still counts as a crash.
        let outcome = self.0.guard(job).await;
        let end = outcome.as_ref().map_or(JobEnd::Threw, |result| JobEnd::Returned(encode(result).map(Some)));
        let recorded = self.0.in_turn(finish(self.0.client(), self.0.handle(), end, &Signal::default())).await;
        RunError::keeping(outcome.map_err(RunError::Job)?, recorded)
    }
}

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
    /// Someone else is running the job.
    Busy,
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
        let policy = OncePolicy::new(options.fingerprint.as_deref(), options.keep_ms()?, options.common.after_crash)?;
        let run = match self.begin(key, &options.common.params()?, policy).await? {
            AcquireOutcome::Done(result) => return Ok(Once { ran: false, result: decode(result.as_ref())? }),
            other => Run(self.won(other)?),
        };
        Ok(Once { ran: true, result: run.record(async { job(run.clone()).await }).await? })
    }

    /// Runs `job` for one caller per period, counted in UTC from the epoch.
    pub async fn every<R: Serialize, E, Work: Future<Output = Result<R, E>>>(
        &self,
        name: &str,
        period: Duration,
        options: EveryOptions,
        job: impl FnOnce(Run) -> Work,
    ) -> Result<Every<R>, RunError<R, E>> {
        let policy = EveryPolicy::new(PERIOD.of(period)?, options.at_ms, options.common.after_crash)?;
        let run = match self.begin(name, &options.common.params()?, policy).await? {
            AcquireOutcome::Done(_) => return Ok(Every::Done),
            AcquireOutcome::Busy { .. } => return Ok(Every::Busy),
            other => Run(self.won(other)?),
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
        let policy = RefreshPolicy::new(&fresh, options.stale, CACHE.of(options.cache)?, options.common.after_crash);
        let run = match self.begin(name, &options.params()?, policy).await? {
            AcquireOutcome::Done(value) => return Ok(decode(value.as_ref())?),
            other => Run(self.won(other)?),
        };
        let old = run.0.value()?;
        run.record(async { job(old, run.clone()).await }).await
    }

    async fn begin(&self, name: &str, params: &AcquireParams, mut policy: impl Policy) -> Result<AcquireOutcome> {
        Acquisition::new(&[name.to_owned()], params, Some(&mut policy)).run(&self.client, &Signal::default()).await
    }
}
