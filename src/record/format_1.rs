//! Format 1, and its migration. Nothing else knows of it.
//!
//! Two releases wrote it, sometimes to one record. The first kept `log` and `saved` as it found them, so they can be
//! behind the rest of `run`.

use super::format::{HolderEntry, Record, token_at};
use super::history::History;
use super::run::{Attempt, Failure, Finish, Rules, RunState, State};
use super::saved::{Saved, Steps};
use super::schedule::StoredSchedule;
use super::status::{RunOutcome, TermEnd};
use super::updates::UpdateLog;
use crate::base::json::{Json, null_is_some};
use crate::register::keys::Kind;
use serde::Deserialize;

#[derive(Deserialize)]
struct OldRecord {
    name: String,
    token: u64,
    write: String,
    holder: Option<HolderEntry>,
    #[serde(default, deserialize_with = "null_is_some")]
    value: Option<Json>,
    run: Option<OldRun>,
    saved: Option<OldSaved>,
    history: Option<History>,
    unclean_end: Option<TermEnd>,
    pending: Option<String>,
    #[serde(default)]
    pending_encoded: bool,
    #[serde(default)]
    updates: UpdateLog,
}

/// The one field of the holder that the record itself has now.
#[derive(Deserialize)]
struct OldPlace {
    holder: Option<Box<OldPlace>>,
    place: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldRun {
    started: bool,
    attempt: u64,
    fingerprint: Option<String>,
    attempted_period: Option<u64>,
    first_period: Option<u64>,
    finished_at: Option<u64>,
    finished_token: Option<u64>,
    finished_period: Option<u64>,
    schedule: Option<StoredSchedule>,
    unstorable: bool,
    log: Vec<OldAttempt>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct OldAttempt {
    token: u64,
    attempt: u64,
    period: Option<u64>,
    started_at: Option<u64>,
    ended_at: Option<u64>,
    failed: bool,
    exit_code: Option<u64>,
    abandons: bool,
    crash_abandons: bool,
    cooldown_ms: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldSaved {
    token: u64,
    period: Option<u64>,
    fingerprint: Option<String>,
    steps: Steps,
    #[serde(deserialize_with = "null_is_some")]
    progress: Option<Json>,
}

/// The record that `text` at `key` stands for, when it is read at the time `now`.
pub(super) fn migrate(key: &str, text: &str, now: u64) -> Option<Record> {
    let old: OldRecord = serde_json::from_str(text).ok()?;
    let (mut run, history) = (old.run.unwrap_or_default(), old.history.unwrap_or_default());
    let is_lease = key.rsplit('/').nth(1) == Kind::Lease.directory().strip_suffix('/');
    let last = run.log.last().copied();
    // The entry of the attempt that `run.attempt` counts, if that was logged.
    let latest = last.filter(|last| {
        run.finished_token <= Some(last.token) && (last.attempt, last.period) == (run.attempt, run.attempted_period)
    });

    let saved = old.saved.filter(|saved| {
        if saved.period.is_some() {
            return saved.period > run.finished_period;
        }
        let (logged, attempt) = last.map_or((saved.token, 0), |last| (last.token, last.attempt));
        let later_terms = history.entries().next_back().map_or(0, |term| term.token.saturating_sub(logged));
        // Forgetting a result started the count again, and may have left no other trace of the job's end.
        let recounted = latest.is_none() && later_terms > 0 && run.attempt < attempt.saturating_add(later_terms);
        let released = history.entries().any(|term| term.token >= saved.token && term.end == TermEnd::Released);
        !(run.finished_token > Some(logged) || recounted || released)
    });

    let finished = run.finished_token.zip(run.finished_at);
    let unfinished = run.attempt > 0 && (is_lease || finished.is_none() || run.attempted_period != run.finished_period);
    let OldAttempt { token, ended_at, failed, abandons, crash_abandons, cooldown_ms, .. } = latest.unwrap_or_default();
    let state = match (run.started, failed) {
        (true, true) if abandons || crash_abandons => State::Abandoned,
        (like_crash, true) => State::Failed(Failure { token, at: ended_at.unwrap_or(0), cooldown_ms, like_crash }),
        (true, false) => State::Started(Rules { abandons, crash_abandons, cooldown_ms }),
        (false, false) if finished.is_some() && !unfinished => State::Finished,
        (false, false) => State::Idle,
    };

    // The attempts that were not logged, as far as the rest tells of them.
    if let Some((token, at)) = finished.filter(|(token, _)| run.log.iter().all(|entry| entry.token != *token)) {
        let (attempt, period) = (if unfinished { 1 } else { run.attempt.max(1) }, run.finished_period);
        let (ended_at, failed) = (Some(at), is_lease && run.unstorable);
        run.log.push(OldAttempt { token, attempt, period, ended_at, failed, ..OldAttempt::default() });
        run.log.sort_by_key(|entry| entry.token);
    }
    if unfinished && run.finished_token != Some(old.token) && latest.is_none_or(|it| it.ended_at.is_some() && !failed) {
        let (token, attempt, period) = (old.token, run.attempt, run.attempted_period);
        run.log.push(OldAttempt { token, attempt, period, failed: !run.started, ..OldAttempt::default() });
    }
    let log = run.log.iter().map(
        |&OldAttempt { token, attempt, period, started_at, ended_at, failed, exit_code, .. }| {
            let ended = if ended_at.is_some() { RunOutcome::Finished } else { RunOutcome::Running };
            let outcome = if failed { RunOutcome::Failed } else { ended };
            let holder = old.holder.as_ref().filter(|_| token == old.token).map(|holder| &holder.label);
            let label = holder.or(history.find(token).map(|term| &term.label)).cloned().unwrap_or_default();
            Attempt { token, attempt, outcome, period, started_at, ended_at, exit_code, label, error: None }
        },
    );
    let log = log.collect();

    Some(Record {
        name: old.name,
        token: old.token,
        // The lock of this name had a record of its own under `locks/`, whose tokens began at the time.
        token_floor: is_lease.then(|| token_at(now)),
        write: old.write,
        holder: old.holder,
        served: serde_json::from_str::<OldPlace>(text).ok()?.holder.and_then(|holder| holder.place),
        value: old.value,
        run: RunState {
            state,
            attempt: run.attempt,
            fingerprint: run.fingerprint,
            attempted_period: run.attempted_period,
            first_period: run.first_period.or(run.attempted_period),
            finished: finished.map(|(token, at)| Finish {
                token,
                at,
                period: run.finished_period,
                unstorable: run.unstorable,
            }),
            schedule: run.schedule,
            log,
            ..RunState::default()
        },
        saved: saved.map(|OldSaved { period, fingerprint, steps, progress, .. }| Saved {
            period,
            fingerprint,
            steps,
            progress,
        }),
        history,
        unclean_end: old.unclean_end,
        pending: old.pending,
        pending_encoded: old.pending_encoded,
        updates: old.updates,
        ..Record::default()
    })
}
