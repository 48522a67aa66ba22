//! A task's state in its record, and the log of its latest attempts.

use super::schedule::StoredSchedule;
use crate::base::json::{UnknownFields, is_default, keep_unknown_fields, null_is_default};
use serde::{Deserialize, Serialize};

/// Besides these, the last finished attempt is kept however many have failed since.
const RECENT_ATTEMPTS: usize = 10;
const FAR_AHEAD_MS: u64 = 24 * 3_600_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct RunState {
    /// A run began, and neither its runner nor `forget` has said that another may follow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) started: bool,
    #[serde(default, deserialize_with = "null_is_default")]
    pub(crate) attempt: u64,
    /// A SHA-256 in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
    /// The start of the period that `attempt` counts for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attempted_period: Option<u64>,
    /// Until a period has finished: the earliest that was attempted, if that is not `attempted_period`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) first_period: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) finished_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) finished_token: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) finished_period: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<StoredSchedule>,
    /// The finished run's result could not be stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unstorable: bool,
    /// Oldest first. A release from before this field adds nothing to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) log: Vec<Attempt>,
    #[serde(flatten, skip_deserializing)]
    pub(crate) unknown: UnknownFields,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", default)]
pub(crate) struct Attempt {
    pub(crate) token: u64,
    pub(crate) attempt: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started_at: Option<u64>,
    /// Absent while it runs, and after a crash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ended_at: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failed: bool,
    /// The command's, if the command line ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exit_code: Option<u64>,
    /// If it fails, nobody may run the job until `forget`.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) abandons: bool,
    /// The same, if it crashes.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) crash_abandons: bool,
    /// If it fails, nobody may run the job for this long.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) cooldown_ms: u64,
    #[serde(flatten, skip_deserializing)]
    pub(crate) unknown: UnknownFields,
}

keep_unknown_fields!(RunState, Attempt);

impl Attempt {
    pub(super) fn is_finished(&self) -> bool {
        self.ended_at.is_some() && !self.failed
    }
}

/// Whether only a wrong clock can have run this period.
pub(crate) fn is_far_ahead(period: Option<u64>, now: u64) -> bool {
    period > Some(now.saturating_add(FAR_AHEAD_MS))
}

impl RunState {
    /// The state of a key that may run afresh.
    pub(crate) fn cleared(self) -> Self {
        Self { log: self.log, unknown: self.unknown, ..Self::default() }
    }

    pub(crate) fn log_attempt(&mut self, attempt: Attempt) {
        self.log.push(attempt);
        while self.log.len() > RECENT_ATTEMPTS + 1 {
            self.log.remove((self.log.iter().rposition(Attempt::is_finished) == Some(0)).into());
        }
    }

    /// The entry of the attempt that `attempt` counts, unless an earlier release made that attempt.
    pub(crate) fn latest(&self) -> Option<&Attempt> {
        let last = self.log.last().filter(|last| self.finished_token <= Some(last.token));
        last.filter(|last| (last.attempt, last.period) == (self.attempt, self.attempted_period))
    }
}
