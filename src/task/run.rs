//! What all tasks share: marking a run as started, and recording how it ended in the write that releases its lease.

use crate::acquire::policy::Decision;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::{Json, MAX_SAFE_INTEGER};
use crate::base::sync::{Signal, unless};
use crate::base::time::jitter;
use crate::lease::client::Client;
use crate::lease::handle::{Handle, Phase};
use crate::lease::{markers, write};
use crate::record::edit::{Edit, SavedEdit, ValueEdit};
use crate::record::format::{MAX_VALUE_BYTES, Record, check_size};
use crate::record::read::RecordRead;
use crate::record::run::{Failure, Finish, Rules, RunState, State};
use crate::record::status::{JobError, RunOutcome};
use crate::register::bucket::Bucket;
use crate::register::keys::Kind;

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
    /// The rule is stored with the run, and binds every caller.
    Fail,
}

/// What to do about a job that fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "js", derive(serde::Deserialize, tsify::Tsify), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum AfterError {
    /// Let the next caller run it again.
    #[default]
    Rerun,
    /// Later callers get [`Abandoned`](crate::ErrorCode::Abandoned) until [`forget`](crate::Leases::forget).
    ///
    /// A failure that could not be recorded looks like a crash, so this makes [`AfterCrash::Fail`] the default too.
    Fail,
}

/// When a job may run again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RunRules {
    pub(crate) after_crash: Option<AfterCrash>,
    pub(crate) after_error: AfterError,
    /// After the first failure, and the most that it doubles to.
    pub(crate) cooldown_ms: (u64, u64),
    pub(crate) max_attempts: Option<u64>,
}

impl RunRules {
    pub(crate) fn check(self, bucket: &Bucket) -> Result<()> {
        let (first_ms, most_ms) = self.cooldown_ms;
        if self.max_attempts == Some(0) {
            return Err(Error::invalid("`maxAttempts` must be a whole number, 1 or more."));
        } else if first_ms > most_ms || first_ms == 0 && most_ms > 0 {
            return Err(Error::invalid(
                "A cooldown that grows needs a `first` above 0, and a `max` that is no shorter.",
            ));
        }
        bucket.check_retained("`cooldown`", most_ms)
    }

    fn reruns_after_crash(self) -> bool {
        self.after_crash.map_or(self.after_error == AfterError::Rerun, |given| given == AfterCrash::Rerun)
    }
}

/// Refuses a run after a crash or a failure if that runner wanted none, and after a crash if this caller wants none.
pub(crate) fn check_abandoned(run: &RunState, vacant: bool, kind: Kind, rules: RunRules) -> Result<()> {
    // The holder cannot tell of a crash: a revocation or a plain acquisition replaces it.
    let what = match run.state {
        _ if !vacant => return Ok(()),
        State::Abandoned if run.is_unstorable() => "failed, or returned what could not be stored",
        _ if run.is_abandoned(vacant) && run.is_counted => {
            "did not finish, and `maxAttempts` or another rule allows no more"
        }
        State::Abandoned => "failed with an `afterError` of \"fail\", or was erased before it had finished",
        State::Started(Rules { crash_abandons: true, .. }) => "never finished, and `afterCrash` was \"fail\"",
        _ if rules.reruns_after_crash() => return Ok(()),
        State::Started(_) | State::Failed(Failure { like_crash: true, .. }) => "started and never finished",
        State::Idle | State::Failed(_) | State::Finished => return Ok(()),
    };
    let advice =
        format!("Find out what it did, then allow another by calling `forget` with the kind \"{}\".", kind.name());
    Err(Error::new(ErrorCode::Abandoned, format!("An earlier run {what}. {advice}")))
}

/// The decision to make another attempt from the state `run`, unless a rule forbids it.
pub(crate) fn start(
    bucket: &Bucket,
    read: &RecordRead,
    vacant: bool,
    kind: Kind,
    mut run: RunState,
    rules: RunRules,
) -> Result<Decision> {
    check_abandoned(&run, vacant, kind, rules)?;
    run.forgiven = run.forgiven.min(run.attempt);
    let (failures, (first_ms, most_ms)) = (run.counted_attempts(), rules.cooldown_ms);
    run.is_counted = rules.max_attempts.is_some() || first_ms < most_ms;
    if let Some(record) = read.record().filter(|_| vacant && rules.max_attempts.is_some_and(|max| failures >= max)) {
        // Its runners had no such cap. Once it is stored it binds all callers, and `forget` can lift it.
        return Ok(Decision::Note(Box::new(RunState {
            state: State::Abandoned,
            is_counted: true,
            ..record.run.clone()
        })));
    }
    if run.state != State::Finished {
        check_cooldown(bucket, read)?;
    }
    let is_last = rules.max_attempts == Some(failures + 1);
    let state = State::Started(Rules {
        abandons: is_last || rules.after_error == AfterError::Fail,
        crash_abandons: is_last || !rules.reruns_after_crash(),
        cooldown_ms: (first_ms << failures.min(32)).min(most_ms),
    });
    Ok(Decision::Acquire(Box::new(RunState { state, attempt: run.attempt + 1, ..run })))
}

pub(crate) fn cooldown_left_ms(bucket: &Bucket, read: &RecordRead) -> u64 {
    read.cooldown_left_ms(bucket.host.wall_ms(), bucket.capabilities().clock_slack_ms)
}

fn check_cooldown(bucket: &Bucket, read: &RecordRead) -> Result<()> {
    if cooldown_left_ms(bucket, read) == 0 { Ok(()) } else { Err(failed_lately(bucket, read)) }
}

pub(super) fn failed_lately(bucket: &Bucket, read: &RecordRead) -> Error {
    let left_ms = cooldown_left_ms(bucket, read);
    let message = format!("The job's last run failed, and the next may start in {left_ms} ms.");
    Error::new(ErrorCode::Failed, message).retry_at(bucket.host.wall_ms().saturating_add(left_ms))
}

/// The decision to give the last run's result.
pub(crate) fn stored_result(record: &Record) -> Result<Decision> {
    if record.run.is_unstorable() {
        return Err(Error::invalid(format!("{UNSTORABLE} Have it return JSON of up to 256 KiB.")));
    }
    Ok(Decision::Done(record.value.clone()))
}

/// Tells whether a run has finished since a caller's first read.
#[derive(Default)]
pub(crate) struct FirstRead(Option<Option<u64>>);

impl FirstRead {
    pub(crate) fn finished_since(&mut self, run: &RunState) -> bool {
        let token = run.finished_token();
        *self.0.get_or_insert(token) != token && token.is_some()
    }
}

pub(crate) enum JobEnd {
    /// The error says why its result is not JSON.
    Returned(Result<Option<Json>>),
    Threw(JobError),
}

/// A result is retried for as long as the lease lasts, or until `stop` is raised.
pub(crate) async fn finish(
    client: &Client,
    handle: &Handle,
    end: JobEnd,
    exit_code: Option<u64>,
    stop: &Signal,
) -> Result<()> {
    let mut run = handle.with(|state| state.stored.record.run.clone());
    let (token, at) = (handle.token, client.bucket.host.wall_ms().min(MAX_SAFE_INTEGER));
    let result = match end {
        JobEnd::Returned(_) if run.coalesces => Ok(None),
        JobEnd::Returned(result) => result,
        JobEnd::Threw(error) => {
            run.end(RunOutcome::Failed, token, at, exit_code);
            if let Some(attempt) = run.log.last_mut() {
                attempt.error = Some(error.cut());
            }
            // Unless something may have been done under that fingerprint, a corrected request may reuse the key.
            run.fingerprint.take_if(|_| run.state != State::Abandoned);
            // The job's own error is the one that the caller must see.
            let _ = write::release_after_work(client, handle, Edit { run: Some(run), ..Edit::release(true) }).await;
            return Ok(());
        }
    };
    // On a plain lease the value outlives runs, and each `refresh` replaces it.
    let replaces_value = handle.id.kind == Kind::Lease && !run.coalesces;
    let result = result.and_then(|value| match value {
        // Most likely a forgotten `return`, and the old value may be the only copy of a refresh token.
        None if replaces_value => Err(Error::invalid("It returned nothing. Return the new value, or null.")),
        _ => check_size("result", value.as_ref(), MAX_VALUE_BYTES).map(|()| value),
    });
    // The old value stays, though the job may have used it up: to `afterCrash` that is as bad as a crash.
    let failed = replaces_value && result.is_err();
    // A run that was forced leaves a later period's finish, and its result, as they are.
    let is_behind = run.attempted_period < run.finished_period();
    let period = run.attempted_period.max(run.finished_period());
    run.finished = Some(Finish { token, at, period, unstorable: result.is_err() });
    run.end(if failed { RunOutcome::Failed } else { RunOutcome::Finished }, token, at, exit_code);
    if handle.id.kind == Kind::Lease && !failed {
        run.attempt = 0;
    }
    run.input = None;
    let marker = run.marker.take().filter(|_| handle.id.kind == Kind::Once);
    let value =
        if failed || is_behind || run.coalesces { ValueEdit::Keep } else { result.clone().unwrap_or(None).into() };
    // A step may hold the only copy of the new value.
    let saved = if failed { SavedEdit::Keep } else { SavedEdit::Drop };
    let edit = &Edit { value, run: Some(run), saved, ..Edit::release(result.is_err()) };
    let release = || write::release(client, handle, edit.clone());
    let released = retry_while_held(&client.bucket, handle, stop, release).await;
    handle.retire();
    if !released? {
        return Err(handle.lost());
    } else if let Some(marker) = marker {
        markers::remove(&client.bucket, &handle.id, marker, handle.with(|state| state.sent)).await;
    }
    result.map(drop).map_err(|error| error.wrap(ErrorCode::Invalid, UNSTORABLE).about(&handle.id.name))
}

/// For what a job has done. Giving up while the lease lasts would have it done again for no good reason.
pub(super) async fn retry_while_held<T, Write: Future<Output = Result<T>>>(
    bucket: &Bucket,
    handle: &Handle,
    stop: &Signal,
    write: impl Fn() -> Write,
) -> Result<T> {
    let mut in_doubt = false;
    loop {
        let error = match write().await {
            Ok(written) => return Ok(written),
            Err(error) => error,
        };
        let left_ms = handle.with(|state| bucket.now().until(state.deadline));
        let unreachable = matches!(error.code(), ErrorCode::OutcomeUnknown | ErrorCode::Unavailable);
        if !unreachable || left_ms == 0 || handle.phase() == Phase::Lost || stop.is_raised() {
            return Err(if in_doubt { error.into_outcome_unknown().about(&handle.id.name) } else { error });
        }
        // The history tells whether any copy of a release landed, but of other writes only whether the last one did.
        in_doubt |= error.code() == ErrorCode::OutcomeUnknown && handle.with(|state| state.release.is_none());
        bucket.warn_of(
            "result",
            &handle.id.name,
            &format!("The job's result is not stored yet. Trying again. {}", error.message()),
        );
        unless(stop.raised(), bucket.host.sleep(jitter(&*bucket.host, RETRY_PAUSE_MS).min(left_ms))).await;
    }
}
