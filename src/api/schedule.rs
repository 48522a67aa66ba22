//! When a job of `on_schedule` is due.

use crate::base::duration::PERIOD;
use crate::base::error::{Error, Result};
use crate::record::calendar::Calendar;
use crate::record::local_time::Zone;
use std::time::Duration;

/// For [`Leases::on_schedule`](crate::Leases::on_schedule), which reports anything wrong with it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Schedule {
    times: Times,
    time_zone: Option<String>,
    pub(super) catch_up: u64,
}

#[derive(Clone, Debug)]
enum Times {
    Period(Duration),
    Cron(String),
}

impl Schedule {
    /// The times of a cron expression, such as `30 6 * * MON-FRI`. They are in UTC, unless `CRON_TZ=` goes in front.
    ///
    /// The fields are those of a crontab, with 0 and 7 for Sunday, and seconds may go in front. `@daily` and its like,
    /// `L`, `W`, `#` and ranges that wrap also work. When the clocks change, each local time runs once, unless the hour
    /// field is `*`. A new or changed schedule skips a time that is over an hour past.
    pub fn cron(text: impl Into<String>) -> Self {
        Self { times: Times::Cron(text.into()), time_zone: None, catch_up: 0 }
    }

    /// Periods of this length, from 1 s to 366 days, counted from the epoch.
    pub fn period(period: Duration) -> Self {
        Self { times: Times::Period(period), time_zone: None, catch_up: 0 }
    }

    /// Reads the cron expression in this zone of the tz database, such as `America/New_York`.
    #[cfg(feature = "time-zones")]
    pub fn time_zone(self, name: impl Into<String>) -> Self {
        Self { time_zone: Some(name.into()), ..self }
    }

    /// First runs the latest `periods` that were missed or failed, oldest first. Up to 1,000. Default 0.
    pub fn catch_up(self, periods: u64) -> Self {
        Self { catch_up: periods, ..self }
    }

    pub(super) fn calendar(&self) -> Result<Calendar> {
        match (&self.times, &self.time_zone) {
            (Times::Period(period), None) => PERIOD.of(*period).map(Calendar::interval),
            (Times::Period(_), Some(_)) => Err(Error::invalid("A period has no time zone. Use `Schedule::cron`.")),
            (Times::Cron(text), zone) => Calendar::cron(text, zone.as_deref(), find_zone),
        }
    }
}

#[cfg(feature = "time-zones")]
pub(super) fn find_zone(name: &str) -> Option<Box<dyn Zone>> {
    let zone = jiff::tz::TimeZone::get(name).ok()?;
    Some(Box::new(move |at| jiff::Timestamp::from_second(at).map_or(0, |at| zone.to_offset(at).seconds())))
}

#[cfg(not(feature = "time-zones"))]
pub(super) fn find_zone(_: &str) -> Option<Box<dyn Zone>> {
    None
}
