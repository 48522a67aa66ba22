//! What all tasks share: marking a run as started, and recording how it ended in the write that releases its lease.

use super::client::Client;
use super::handle::{Handle, Phase};
use super::policy::Decision;
use super::write;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::Json;
use crate::base::sync::{Signal, unless};
use crate::base::time::jitter;
use crate::model::edit::Edit;
use crate::model::record::{MAX_VALUE_BYTES, Record, RunState, check_size};
use crate::model::status::Kind;

const UNSTORABLE: &str = "The job has run, but its result could not be stored.";
const RETRY_PAUSE_MS: u64 = 500;

/// What to do about a run that started and never finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "js", derive(serde::Deserialize, tsify::Tsify), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum AfterCrash {
    /// Run the job again: at least once.
    #[default]
    Rerun,
    /// Fail with [`Abandoned`](crate::ErrorCode::Abandoned) until [`forget`](crate::Leases::forget): at most once.
    Fail,
}

/// The decision to run the job, unless an earlier run crashed and the caller wants no second one.
pub(crate) fn start(run: RunState, vacant: bool, kind: Kind, after_crash: AfterCrash) -> Result<Decision> {
    // A crash shows as `started` on a vacant lease. The holder cannot tell: a revocation or a plain acquisition replaces it.
    if vacant && run.started && after_crash == AfterCrash::Fail {
        return Err(Error::new(
            ErrorCode::Abandoned,
            format!(
                "An earlier run started and never finished. Find out what it did, then allow another by calling \
                 `forget` with the kind \"{}\".",
                kind.name()
            ),
        ));
    }
    Ok(Decision::Acquire(RunState { started: true, attempt: run.attempt + 1, ..run }))
}

/// The decision to give the last run's result.
pub(crate) fn stored_result(record: &Record) -> Result<Decision> {
    if record.run.unstorable {
        return Err(Error::invalid(format!("{UNSTORABLE} Have it return JSON of up to 256 KiB.")));
    }
    Ok(Decision::Done(record.value.clone()))
}

/// Tells whether a run has finished since a caller's first read. Its result is then that caller's answer, however
/// soon it goes out of date.
#[derive(Default)]
pub(crate) struct FirstRead(Option<Option<u64>>);

impl FirstRead {
    pub(crate) fn finished_since(&mut self, run: &RunState) -> bool {
        *self.0.get_or_insert(run.finished_token) != run.finished_token && run.finished_token.is_some()
    }
}

pub(crate) enum JobEnd {
    /// The error says why its result is not JSON.
    Returned(Result<Option<Json>>),
    Threw,
}

/// A result is retried for as long as the lease lasts, or until `stop` is raised.
pub(crate) async fn finish(client: &Client, handle: &Handle, end: JobEnd, stop: &Signal) -> Result<()> {
    let (run, old) = handle.with(|state| (state.stored.record.run.clone(), state.stored.record.value.clone()));
    let run = RunState { started: false, ..run };
    let JobEnd::Returned(result) = end else {
        // Nothing was done under that fingerprint, so a corrected request may reuse the key.
        let edit = Edit { run: Some(RunState { fingerprint: None, ..run }), ..Edit::release(true) };
        // The job's own error is the one that the caller must see.
        let _ = write::release_after_work(client, handle, edit).await;
        return Ok(());
    };
    // On a plain lease the value outlives runs, and each run replaces it.
    let replaces_value = handle.id.kind == Kind::Lease;
    let result = result.and_then(|value| match value {
        // Most likely a forgotten `return`, and the old value may be the only copy of a refresh token.
        None if replaces_value && old.is_some() => {
            Err(Error::invalid("It returned nothing, which would erase the value. Return the new value, or null."))
        }
        _ => check_size("result", value.as_ref(), MAX_VALUE_BYTES).map(|()| value),
    });
    let run = RunState {
        // The old value stays, though the job may have used it up: to `afterCrash` that is as bad as a crash.
        started: replaces_value && result.is_err(),
        attempt: if replaces_value { 0 } else { run.attempt },
        finished_at: Some(client.bucket.host.wall_ms()),
        finished_token: Some(handle.token),
        finished_period: run.attempted_period,
        unstorable: result.is_err(),
        ..run
    };
    let value = result.clone().unwrap_or(old.filter(|_| replaces_value)).into();
    let released =
        store_result(client, handle, Edit { value, run: Some(run), ..Edit::release(result.is_err()) }, stop).await;
    handle.retire();
    released?;
    result.map(drop).map_err(|error| error.wrap(ErrorCode::Invalid, UNSTORABLE).about(&handle.id.name))
}

/// Giving up while the lease lasts would have the job run again for no good reason.
async fn store_result(client: &Client, handle: &Handle, edit: Edit, stop: &Signal) -> Result<bool> {
    let bucket = &client.bucket;
    loop {
        let outcome = write::release(client, handle, edit.clone()).await;
        let left_ms = handle.with(|state| bucket.now().until(state.deadline));
        let unreachable = |error: &Error| matches!(error.code(), ErrorCode::OutcomeUnknown | ErrorCode::Unavailable);
        let Some(error) = outcome.as_ref().err().filter(|error| unreachable(error) && left_ms > 0) else {
            return outcome;
        };
        if handle.phase() == Phase::Lost || stop.is_raised() {
            return outcome;
        }
        bucket.warn(&handle.id.name, &format!("The job's result is not stored yet. Trying again. {}", error.message()));
        unless(stop.raised(), bucket.host.sleep(jitter(&*bucket.host, RETRY_PAUSE_MS).min(left_ms))).await;
    }
}
