//! The public view of a record.

use crate::base::holder::Holder;
use crate::base::json::Json;
use serde::{Deserialize, Serialize};

/// How a term ended. Anything but `Released` may have left work half done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum TermEnd {
    /// The holder gave the lease back.
    Released,
    /// The holder gave it back after an error.
    Failed,
    /// Someone took over after the ttl.
    Expired,
    /// An operator took it away.
    Revoked,
}

impl TermEnd {
    /// The word that records use, such as `released`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Ended by someone other than the holder.
    pub(crate) fn forced(self) -> bool {
        matches!(self, Self::Expired | Self::Revoked)
    }
}

/// Whether a lease can be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "lowercase")]
pub enum LeaseState {
    /// It has a holder, who is not proved to have run out of time.
    Held,
    /// Its holder has run out of time, and the next caller will take over.
    Expired,
    /// It has no holder.
    Free,
}

/// A lease, as one read found it.
///
/// With serde_json it serializes whole, with the value and the holder's `info` exactly as they are stored.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeaseStatus {
    /// The lease's name.
    pub name: String,
    /// Whether it can be taken.
    pub state: LeaseState,
    /// The latest acquisition's token.
    pub token: u64,
    /// `None` if it is free.
    pub holder: Option<Holder>,
    /// When the value ends, in milliseconds since the epoch by the store's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_expires_at_ms: Option<u64>,
    /// A commit may not be fully published.
    pub publishing: bool,
    /// Recent terms, oldest first.
    pub history: Vec<PastTerm>,
    /// A task's latest attempts, oldest first, among them the last that finished. Empty for a plain lease.
    pub runs: Vec<RunStatus>,
    /// The names of an unfinished job's stored steps.
    pub steps: Vec<String>,
    /// Nobody may run the job until [`forget`](crate::Leases::forget).
    pub abandoned: bool,
    /// When the job's cooldown ends, in milliseconds since the epoch by this machine's clock.
    pub retry_at_ms: Option<u64>,
    /// For a periodic job.
    pub schedule: Option<ScheduleStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<Json>,
}

/// The schedule that a periodic job's last tick gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct ScheduleStatus {
    /// Cron text, or a period such as `1h`.
    pub text: String,
    /// `None` for UTC.
    pub time_zone: Option<String>,
    /// The latest time that is due, in milliseconds since the epoch.
    pub due_ms: Option<u64>,
    /// The time after that.
    pub next_ms: u64,
    /// The latest time that is due has not finished.
    pub overdue: bool,
}

/// What a job failed with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct JobError {
    /// Its class or type.
    pub name: String,
    /// Such as `ECONNRESET`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Like the others, it is cut to 200 characters.
    pub message: String,
}

impl JobError {
    pub(crate) fn cut(self) -> Self {
        let cut = |text: String| text.chars().take(200).collect();
        Self { name: cut(self.name), code: self.code.map(cut), message: cut(self.message) }
    }
}

/// A term that is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct PastTerm {
    /// Its token.
    pub token: u64,
    /// Its holder's label.
    pub label: String,
    /// How it ended.
    pub end: TermEnd,
}

/// How an attempt at a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RunOutcome {
    /// Its lease has not run out.
    Running,
    /// The job returned.
    Finished,
    /// The job failed.
    Failed,
    /// Its lease ended with no word from its runner.
    Crashed,
}

/// One attempt at a task. Times are milliseconds since the epoch, by its runner's clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct RunStatus {
    /// How it stands.
    pub outcome: RunOutcome,
    /// 1 for the first at its key or period.
    pub attempt: u64,
    /// `None` if the record does not say.
    pub started_at_ms: Option<u64>,
    /// `None` while it runs, and after a crash.
    pub ended_at_ms: Option<u64>,
    /// For a job of [`Leases::every`](crate::Leases::every).
    pub period_start_ms: Option<u64>,
    /// If the command line ran it.
    pub exit_code: Option<u64>,
    /// Its runner's. Empty if the record does not say.
    pub label: String,
    /// If it failed.
    pub error: Option<JobError>,
}
