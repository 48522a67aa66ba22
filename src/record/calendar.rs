//! When periods start: at even intervals from the epoch, or at the times of a cron expression in a time zone.

use super::cron::{self, CronTimes};
use super::local_time::{LocalTime, Zone, is_utc, zone_named};
use super::schedule::ScheduleText;
use crate::base::duration::PERIOD;
use crate::base::error::{Error, Result, quoted};

/// The start of the year 9999.
pub(crate) const MAX_TIME_MS: u64 = 253_370_764_800_000;

pub(crate) type FindZone = fn(&str) -> Option<Box<dyn Zone>>;

pub(crate) struct Calendar {
    pub(crate) text: ScheduleText,
    times: Times,
}

enum Times {
    /// In milliseconds.
    Interval(u64),
    Cron(Box<CronTimes>, Box<dyn Zone>),
}

impl Calendar {
    pub(crate) fn interval(period_ms: u64) -> Self {
        Self { text: ScheduleText::Period { ms: period_ms }, times: Times::Interval(period_ms) }
    }

    pub(crate) fn of(text: &ScheduleText, find: FindZone) -> Option<Self> {
        match text {
            ScheduleText::Period { ms } => PERIOD.check(*ms).ok().map(Self::interval),
            ScheduleText::Cron { text, time_zone } => Self::cron(text, time_zone.as_deref(), find).ok(),
        }
    }

    /// `find` looks a zone up in the host's database.
    pub(crate) fn cron(text: &str, time_zone: Option<&str>, find: FindZone) -> Result<Self> {
        let ((in_text, text), given) = (cron::split_zone(text), time_zone.map(str::trim));
        if let Some((in_text, given)) = in_text.zip(given).filter(|(one, other)| !one.eq_ignore_ascii_case(other)) {
            let (in_text, given) = (quoted(in_text), quoted(given));
            return Err(Error::invalid(format!("The schedule has two time zones, {in_text} and {given}. Give one.")));
        }
        let time_zone = in_text.or(given).filter(|name| !is_utc(name));
        let zone = time_zone.map_or_else(|| Ok(Box::new(|_| 0) as _), |name| zone_named(name, find))?;
        let times = Times::Cron(Box::new(cron::parse(text)?), zone);
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self { text: ScheduleText::Cron { text, time_zone: time_zone.map(str::to_owned) }, times })
    }

    /// The start of the period that `at_ms` is in. `None` if there is none since the epoch.
    pub(crate) fn start_of(&self, at_ms: u64) -> Option<u64> {
        match &self.times {
            Times::Interval(period_ms) => Some(at_ms - at_ms % period_ms),
            Times::Cron(cron, zone) => cron.latest(&LocalTime::at(at_ms, &**zone)?),
        }
    }

    /// The first start after `at_ms`, by halving, so that it cannot disagree with `start_of`.
    pub(crate) fn after(&self, at_ms: u64) -> Option<u64> {
        let later_start = |ms| self.start_of(ms).filter(|start| *start > at_ms);
        // Up to 34 years.
        let (mut none_until, mut next) =
            (at_ms, (0..=30).find_map(|doublings| later_start(at_ms + (1_000 << doublings)))?);
        while next - none_until > 1_000 {
            let middle = none_until.midpoint(next);
            match later_start(middle) {
                Some(start) => next = start,
                None => none_until = middle,
            }
        }
        Some(next)
    }

    pub(crate) fn before(&self, start_ms: u64) -> Option<u64> {
        self.start_of(start_ms.checked_sub(1)?)
    }
}
