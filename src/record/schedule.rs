//! A periodic job's schedule, as its record keeps it, so that a tick can tell that it has another.

use super::cron;
use crate::base::duration::as_text;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A new cron schedule still runs a time that is this recent, since its first tick may be a little late.
const LATE_FIRST_TICK_MS: u64 = 3_600_000;
/// For this long, a tick with a replaced schedule is taken for a machine that disagrees, and not for another change.
const REPLACED_MS: u64 = 24 * 3_600_000;
const MAX_REPLACED: usize = 8;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ScheduleText {
    Period {
        ms: u64,
    },
    Cron {
        text: String,
        /// Absent for UTC.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        time_zone: Option<String>,
    },
}

impl ScheduleText {
    /// Whether they differ in spelling at most, as `@daily` and `0 0 * * *` do.
    pub(crate) fn means(&self, other: &Self) -> bool {
        let meaning = |schedule: &Self| match schedule {
            Self::Cron { text, time_zone } => {
                Some((cron::parse(text).ok()?, time_zone.as_ref().map(|zone| zone.to_ascii_lowercase())))
            }
            Self::Period { .. } => None,
        };
        self == other || meaning(self).is_some_and(|mine| Some(mine) == meaning(other))
    }
}

impl fmt::Display for ScheduleText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Period { ms } => write!(f, "every {}", as_text(*ms)),
            Self::Cron { text, time_zone: None } => write!(f, "{} in UTC", quoted(text)),
            Self::Cron { text, time_zone: Some(zone) } => write!(f, "{} in {}", quoted(text), quoted(zone)),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredSchedule {
    pub(crate) current: ScheduleText,
    /// No period that starts before this may run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) from: Option<u64>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) replaced: Vec<Replaced>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replaced {
    schedule: ScheduleText,
    at: u64,
}

impl StoredSchedule {
    /// A schedule that has been in force for as long as anyone knows.
    pub(crate) fn unchanged(current: ScheduleText) -> Self {
        Self { current, from: None, replaced: Vec::new() }
    }

    /// A schedule whose first tick stands for `tick_ms`.
    pub(crate) fn new(current: ScheduleText, tick_ms: u64) -> Self {
        let is_cron = matches!(current, ScheduleText::Cron { .. });
        Self { from: is_cron.then(|| tick_ms.saturating_sub(LATE_FIRST_TICK_MS)), ..Self::unchanged(current) }
    }

    /// The replaced schedules that a tick may not bring back yet.
    pub(crate) fn barred(&self, now: u64) -> impl Iterator<Item = &Replaced> {
        self.replaced.iter().filter(move |replaced| now.saturating_sub(replaced.at) < REPLACED_MS)
    }

    /// Whether the current schedule has been in force before, with no `forget` since.
    pub(crate) fn has_come_back(&self) -> bool {
        self.replaced.iter().any(|replaced| replaced.schedule.means(&self.current))
    }

    /// What to store after a tick that has the schedule `given`.
    pub(crate) fn after_tick(&self, given: &ScheduleText, tick_ms: u64, now: u64) -> Result<Self> {
        if self.current.means(given) {
            return Ok(self.clone());
        }
        if self.barred(now).any(|replaced| replaced.schedule.means(given)) {
            let message = format!(
                "This tick has the schedule {given}, which was replaced by {} less than a day ago. Give every caller the \
                 same schedule. To go back to this one, first call `forget` with the kind \"every\".",
                self.current
            );
            return Err(Error::new(ErrorCode::Mismatch, message));
        }
        let mut replaced = self.replaced.clone();
        replaced.push(Replaced { schedule: self.current.clone(), at: now });
        replaced.drain(..replaced.len().saturating_sub(MAX_REPLACED));
        Ok(Self { replaced, ..Self::new(given.clone(), tick_ms) })
    }
}
