//! Days that are counted back from the end of the month, such as `L-3`, which the cron library cannot read.

use super::local_time::LocalTime;
use croner::{Cron, CronDateTime, Weekday};

#[derive(PartialEq)]
pub(super) struct MonthEnd {
    days_before: u32,
    /// It ends in `W`.
    nearest_weekday: bool,
}

impl MonthEnd {
    pub(super) fn parse(field: &str) -> Option<Self> {
        let rest = field.strip_prefix(['L', 'l'])?.strip_prefix('-')?;
        let number = rest.strip_suffix(['W', 'w']);
        let days_before = number.unwrap_or(rest).parse().ok().filter(|days| (1..=30).contains(days))?;
        Some(Self { days_before, nearest_weekday: number.is_some() })
    }

    fn includes(&self, time: &LocalTime<'_>) -> bool {
        let date = time.to_civil().date();
        let (day, named @ 1..) = (date.day(), date.days_in_month().saturating_sub(self.days_before)) else {
            return false;
        };
        match time.civil_weekday() {
            _ if !self.nearest_weekday => day == named,
            Weekday::Saturday | Weekday::Sunday => false,
            Weekday::Friday => day == named || day + 1 == named,
            // A Saturday the 1st has no Friday before it in its month.
            Weekday::Monday => day == named || day == named + 1 || (named, day) == (1, 3),
            _ => day == named,
        }
    }

    /// The last of `daily`'s times, up to `time`, that is on such a day.
    pub(super) fn latest<'a>(&self, daily: &Cron, mut time: LocalTime<'a>) -> Option<LocalTime<'a>> {
        loop {
            let found = daily.find_previous_occurrence(&time, true).ok()?;
            if self.includes(&found) {
                return Some(found);
            }
            time = found.end_of_day_before()?;
        }
    }
}
