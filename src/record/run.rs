//! A task's state in its record, and its transitions.

use super::schedule::StoredSchedule;
use super::status::{JobError, RunOutcome};
use crate::base::json::{Json, is_default, null_is_some};
use serde::{Deserialize, Serialize};

/// Besides these, the last finished attempt is kept however many have failed since.
const RECENT_ATTEMPTS: usize = 10;
const FAR_AHEAD_MS: u64 = 24 * 3_600_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunState {
    pub(crate) state: State,
    pub(crate) attempt: u64,
    /// Those of the attempts that came before a `forget`, and no longer count against the job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) forgiven: u64,
    /// Its runner had a cap on attempts or a cooldown that grows, so their number must be kept.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_counted: bool,
    /// It is a job of `coalesce`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) coalesces: bool,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<Json>,
    /// The marker by which it can be found until it has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) marker: Option<u64>,
    /// A SHA-256 in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
    /// How long the result of a `once` counts, by its runner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) keep_ms: Option<u64>,
    /// The start of the period that `attempt` counts for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attempted_period: Option<u64>,
    /// The earliest period that was attempted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) first_period: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) finished: Option<Finish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<StoredSchedule>,
    /// Oldest first. Only `coalesce` decides by it, for the token of the latest attempt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) log: Vec<Attempt>,
}

/// How the latest attempt stands. Only a runner and `forget` change it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// There has been none, or it was forgotten.
    #[default]
    Idle,
    /// On a vacant lease, this is a crash.
    Started(Rules),
    Failed(Failure),
    /// It failed, and nobody may run the job until `forget`.
    Abandoned,
    Finished,
}

/// What a runner wants to follow its attempt.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// If it fails, nobody may run the job until `forget`.
    pub(crate) abandons: bool,
    /// The same, if it crashes.
    pub(crate) crash_abandons: bool,
    /// If it fails, nobody may run the job for this long.
    pub(crate) cooldown_ms: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) token: u64,
    pub(crate) at: u64,
    pub(crate) cooldown_ms: u64,
    /// A `refresh` returned what could not be stored, and may have used up the old value.
    pub(crate) like_crash: bool,
}

/// The last run whose job returned.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finish {
    pub(crate) token: u64,
    pub(crate) at: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<u64>,
    /// Its result could not be stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unstorable: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) token: u64,
    pub(crate) attempt: u64,
    /// A crash leaves it `Running`.
    pub(crate) outcome: RunOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<u64>,
    pub(crate) started_at: Option<u64>,
    pub(crate) ended_at: Option<u64>,
    /// The command's, if the command line ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exit_code: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<JobError>,
}

/// Whether only a wrong clock can have run this period.
pub(crate) fn is_far_ahead(period: Option<u64>, now: u64) -> bool {
    period > Some(now.saturating_add(FAR_AHEAD_MS))
}

impl RunState {
    /// The state of a key that may run afresh. One that has not finished is still owed.
    pub(crate) fn cleared(self) -> Self {
        Self { log: self.log, input: self.input, marker: self.marker, ..Self::default() }
    }

    /// The attempts that count towards a cap or a cooldown.
    pub(crate) fn counted_attempts(&self) -> u64 {
        self.attempt.saturating_sub(self.forgiven)
    }

    /// Whether nobody may run the job until `forget`.
    pub(crate) fn is_abandoned(&self, vacant: bool) -> bool {
        vacant && matches!(self.state, State::Abandoned | State::Started(Rules { crash_abandons: true, .. }))
    }

    pub(crate) fn finished_token(&self) -> Option<u64> {
        Some(self.finished?.token)
    }

    pub(crate) fn finished_period(&self) -> Option<u64> {
        self.finished?.period
    }

    pub(crate) fn is_unstorable(&self) -> bool {
        self.finished.is_some_and(|finish| finish.unstorable)
    }

    pub(super) fn log_attempt(&mut self, token: u64, started_at: Option<u64>, label: String) {
        let (attempt, period, outcome) = (self.attempt, self.attempted_period, RunOutcome::Running);
        self.log.push(Attempt {
            token,
            attempt,
            outcome,
            period,
            started_at,
            ended_at: None,
            exit_code: None,
            label,
            error: None,
        });
        while self.log.len() > RECENT_ATTEMPTS + 1 {
            let last_finished = self.log.iter().rposition(|entry| entry.outcome == RunOutcome::Finished);
            self.log.remove((last_finished == Some(0)).into());
        }
    }

    /// Ends the attempt of the term `token`.
    pub(crate) fn end(&mut self, outcome: RunOutcome, token: u64, at: u64, exit_code: Option<u64>) {
        let (State::Started(rules), Some(entry)) = (self.state, self.log.last_mut()) else {
            return debug_assert!(false, "no attempt is under way");
        };
        (entry.outcome, entry.ended_at, entry.exit_code) = (outcome, Some(at), exit_code);
        let like_crash = self.finished_token() == Some(token);
        self.state = match outcome {
            RunOutcome::Finished => State::Finished,
            _ if rules.abandons || like_crash && rules.crash_abandons => State::Abandoned,
            _ => State::Failed(Failure { token, at, cooldown_ms: rules.cooldown_ms, like_crash }),
        };
    }
}
