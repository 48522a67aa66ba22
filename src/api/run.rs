//! One run of a job, as the job sees it.

use super::lease::Lease;
use super::run_error::RunError;
use super::values::{decode, decode_present, encode};
use crate::base::error::{Error, Result};
use crate::base::sync::{Signal, lock};
use crate::record::edit::ValueEdit;
use crate::record::status::JobError;
use crate::task::run::{JobEnd, finish};
use crate::task::steps;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// One run of a job.
#[derive(Clone)]
pub struct Run {
    pub(super) lease: Lease,
    /// The names of the steps that are under way or have succeeded.
    steps: Arc<Mutex<BTreeSet<String>>>,
    why_failed: Arc<Mutex<String>>,
}

/// Frees a step's name for another try, if the step fails or is dropped.
struct StepUnderWay<'a>(&'a Run, &'a str);

impl Drop for StepUnderWay<'_> {
    fn drop(&mut self) {
        lock(&self.0.steps).remove(self.1);
    }
}

impl Run {
    pub(super) fn new(lease: Lease) -> Self {
        Self { lease, steps: Arc::default(), why_failed: Arc::default() }
    }

    /// The fencing token.
    pub fn token(&self) -> u64 {
        self.lease.token()
    }

    /// 1, and one more for each earlier try that failed or crashed.
    pub fn attempt(&self) -> u64 {
        self.lease.handle().with(|state| state.stored.record.run.attempt)
    }

    /// For a periodic job, the start of the period, in milliseconds since the epoch.
    pub fn period_start_ms(&self) -> Option<u64> {
        self.lease.handle().with(|state| state.stored.record.run.attempted_period)
    }

    /// Completes when the job should stop. See [`Lease::interrupted`].
    pub async fn interrupted(&self) -> Error {
        self.lease.interrupted().await
    }

    /// Runs `work` and stores its result, fenced. From then on this key or period gets that result instead.
    ///
    /// A name that this attempt has used is [`Invalid`](crate::ErrorCode::Invalid), unless that step failed.
    ///
    /// If `work` fails, nothing is stored. It also runs again if the process dies before its result is stored, or if
    /// this future is dropped. So run steps side by side with `join!`: `try_join!` drops the others when one fails.
    pub async fn step<T: Serialize + DeserializeOwned, E: From<Error>, Work: Future<Output = Result<T, E>>>(
        &self,
        name: &str,
        work: impl FnOnce() -> Work,
    ) -> Result<T, E> {
        let (lease, in_use) = (&self.lease, !lock(&self.steps).insert(name.to_owned()));
        let under_way = (!in_use).then(|| StepUnderWay(self, name));
        let result = match steps::begin(lease.bucket(), lease.handle(), name, in_use)? {
            Some(stored) => stored,
            None => {
                let returned = encode(&work().await?).map(Some);
                lease.in_turn(steps::end(lease.client(), lease.handle(), name, returned, &Signal::default())).await?
            }
        };
        let result = decode(result.as_ref())?;
        std::mem::forget(under_way);
        Ok(result)
    }

    /// What this or an earlier attempt at the key or period last saved.
    pub fn progress<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        decode_present(self.lease.handle().with(|state| state.stored.record.progress().cloned()).as_ref())
    }

    /// Stores how far the job has come, fenced. Steps and progress share 256 KiB, and are dropped when the job finishes.
    pub async fn save_progress(&self, progress: &(impl Serialize + ?Sized)) -> Result<()> {
        let (lease, progress) = (&self.lease, ValueEdit::Set(encode(progress)?));
        lease.in_turn(steps::save_progress(lease.client(), lease.handle(), progress, &Signal::default())).await
    }

    /// Gives the message that [`RunStatus::error`](crate::RunStatus::error) is to show if the job fails, as in
    /// `.inspect_err(|error| run.explain(error))`. Without it only the error's type is stored.
    pub fn explain(&self, error: &impl std::fmt::Display) {
        *lock(&self.why_failed) = error.to_string();
    }

    pub(super) async fn record<R: Serialize, E>(
        &self,
        job: impl Future<Output = Result<R, E>>,
    ) -> Result<R, RunError<R, E>> {
        let lease = &self.lease;
        // A panic leaves the run marked as started, so it still counts as a crash.
        let outcome = lease.guard(job).await;
        let end = match &outcome {
            Ok(result) => JobEnd::Returned(encode(result).map(Some)),
            Err(_) => {
                let (name, message) = (std::any::type_name::<E>().to_owned(), lock(&self.why_failed).clone());
                JobEnd::Threw(JobError { name, code: None, message })
            }
        };
        let recorded = lease.in_turn(finish(lease.client(), lease.handle(), end, None, &Signal::default())).await;
        RunError::keeping(outcome.map_err(RunError::Job)?, recorded)
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Run").field(&self.lease).finish()
    }
}
