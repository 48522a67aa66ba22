//! A time zone as the cron library needs it. Its offsets come from `Intl` in JavaScript, and from jiff in Rust.

use crate::base::error::{Error, quoted};
use crate::base::host::{MaybeSend, MaybeSync};
use croner::{CivilDate, CivilDateTime, CivilTime, CronDateTime, CronError, Resolution, Weekday};
use std::cmp::Ordering;
use time::{Date, Month, UtcDateTime};

const DAY_S: i64 = 86_400;

/// From seconds since the epoch to the seconds by which local time is ahead of UTC then.
pub(crate) trait Zone: Fn(i64) -> i32 + MaybeSend + MaybeSync {}
impl<T: Fn(i64) -> i32 + MaybeSend + MaybeSync> Zone for T {}

pub(super) fn is_utc(name: &str) -> bool {
    ["UTC", "GMT", "Etc/UTC", "Etc/GMT"].iter().any(|utc| utc.eq_ignore_ascii_case(name))
}

/// The zone that `find` gives for `name`. Abbreviations are refused: to `Intl`, BST is Bangladesh, and EST has no summer.
pub(super) fn zone_named(name: &str, find: impl FnOnce(&str) -> Option<Box<dyn Zone>>) -> Result<Box<dyn Zone>, Error> {
    name.contains('/').then(|| find(name)).flatten().ok_or_else(|| {
        Error::invalid(format!(
            "The time zone {} is unknown. Give a region and city from the tz database, such as \"America/New_York\", \
             or \"UTC\".",
            quoted(name)
        ))
    })
}

#[derive(Clone)]
pub(super) struct LocalTime<'a> {
    epoch_s: i64,
    /// What the zone's clocks show then.
    clock: UtcDateTime,
    zone: &'a dyn Zone,
}

impl<'a> LocalTime<'a> {
    fn new(epoch_s: i64, zone: &'a dyn Zone) -> Option<Self> {
        let clock = UtcDateTime::from_unix_timestamp(epoch_s + i64::from(zone(epoch_s))).ok()?;
        Some(Self { epoch_s, clock, zone })
    }

    pub(super) fn at(epoch_ms: u64, zone: &'a dyn Zone) -> Option<Self> {
        Self::new((epoch_ms / 1000) as i64, zone)
    }

    /// The last second of the day before. Days differ in length, so it is searched for.
    pub(super) fn end_of_day_before(&self) -> Option<Self> {
        let (mut before, mut within) = (self.epoch_s - 2 * DAY_S, self.epoch_s);
        while within - before > 1 {
            let middle = before.midpoint(within);
            let is_before = Self::new(middle, self.zone)?.clock.date() < self.clock.date();
            *(if is_before { &mut before } else { &mut within }) = middle;
        }
        Self::new(before, self.zone)
    }

    pub(super) fn epoch_ms(&self) -> Option<u64> {
        (self.epoch_s * 1000).try_into().ok()
    }
}

fn clock_of(civil: CivilDateTime) -> Option<UtcDateTime> {
    let date = Date::from_calendar_date(civil.year(), Month::try_from(civil.month() as u8).ok()?, civil.day() as u8);
    Some(date.ok()?.with_hms(civil.hour() as u8, civil.minute() as u8, civil.second() as u8).ok()?.as_utc())
}

impl CronDateTime for LocalTime<'_> {
    fn to_civil(&self) -> CivilDateTime {
        let ((year, month, day), (hour, minute, second)) = (self.clock.to_calendar_date(), self.clock.as_hms());
        CivilDateTime::new(
            CivilDate::from_parts_unchecked(year, u8::from(month).into(), day.into()),
            CivilTime::from_parts_unchecked(hour.into(), minute.into(), second.into()),
        )
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.clock.weekday().number_days_from_sunday().into())
    }

    fn resolve_civil(&self, civil: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        // Ends the search for a date that never comes, which would go back to the year 1.
        let clock = clock_of(civil).filter(|clock| clock.year() >= 1969).ok_or(CronError::InvalidDate)?;
        let clock_s = clock.unix_timestamp();
        // No zone changes its offset twice within two days.
        let with_offset_at = |epoch_s| {
            Self::new(clock_s - i64::from((self.zone)(epoch_s)), self.zone).filter(|time| time.clock == clock)
        };
        Ok(match (with_offset_at(clock_s - DAY_S), with_offset_at(clock_s + DAY_S)) {
            (Some(earlier), Some(later)) if earlier.epoch_s != later.epoch_s => Resolution::Ambiguous(earlier, later),
            (Some(time), _) | (_, Some(time)) => Resolution::Single(time),
            (None, None) => Resolution::Gap,
        })
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        Self::new(self.epoch_s.checked_add(seconds)?, self.zone)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.epoch_s.cmp(&other.epoch_s)
    }
}
