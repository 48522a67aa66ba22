//! The range of each duration that a caller may give, and durations as people write them.

use super::error::{Error, Result};
use super::json::MAX_SAFE_INTEGER;

const SECOND: u64 = 1_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

pub(crate) const FOREVER: u64 = MAX_SAFE_INTEGER;

#[cfg(any(feature = "js", test))]
const NEEDS_A_SCHEDULE: &str =
    " Months, years and local times need a schedule: monthly is { cron: \"0 0 1 * *\" }, with a `timeZone` if not UTC.";

/// A setting that is a duration.
pub(crate) struct Setting {
    name: &'static str,
    min: u64,
    max: u64,
    range: &'static str,
}

pub(crate) const TTL: Setting = Setting { name: "ttl", min: SECOND, max: 30 * DAY, range: "from 1 s to 30 days" };
pub(crate) const WAIT: Setting = Setting { name: "wait", min: 0, max: FOREVER, range: "0 or more" };
pub(crate) const CACHE: Setting = Setting { name: "cache", min: 0, max: FOREVER, range: "0 or more" };
pub(crate) const COOLDOWN: Setting = Setting { name: "cooldown", min: 0, max: 30 * DAY, range: "from 0 to 30 days" };
pub(crate) const MAX_HOLD: Setting = Setting { name: "maxHold", min: SECOND, max: FOREVER, range: "1 s or more" };
pub(crate) const TIMEOUT: Setting = Setting { name: "timeout", min: 100, max: HOUR, range: "from 100 ms to 1 hour" };
pub(crate) const KEEP: Setting = Setting { name: "keep", min: SECOND, max: FOREVER, range: "1 s or more" };
pub(crate) const RETENTION: Setting =
    Setting { name: "retention", min: DAY, max: 36_600 * DAY, range: "from 1 day to 100 years" };
pub(crate) const PERIOD: Setting =
    Setting { name: "period", min: SECOND, max: 366 * DAY, range: "from 1 s to 366 days" };
pub(crate) const INTERVAL: Setting = Setting { name: "interval", min: 10, max: DAY, range: "from 10 ms to 1 day" };
#[cfg(feature = "js")]
pub(crate) const ADVANCE: Setting =
    Setting { name: "advance", min: 0, max: 36_600 * DAY, range: "from 0 to 100 years" };

impl Setting {
    pub(crate) fn check(&self, ms: u64) -> Result<u64> {
        let ms = ms.min(FOREVER);
        if (self.min..=self.max).contains(&ms) {
            return Ok(ms);
        }
        let given = if ms == FOREVER { "far longer".to_owned() } else { format!("{ms} ms") };
        let mut message = format!("{} must be {}, but is {given}.", self.name, self.range);
        if cfg!(feature = "js") && ms > 0 && ms < self.min {
            message += &format!(" A number counts milliseconds: for seconds, write \"{ms}s\".");
        }
        Err(Error::invalid(message))
    }

    pub(crate) fn of(&self, duration: std::time::Duration) -> Result<u64> {
        self.check(duration.as_millis().try_into().unwrap_or(FOREVER))
    }

    #[cfg(feature = "js")]
    pub(crate) fn parse_given(&self, text: Option<String>) -> Result<Option<u64>> {
        text.map(|text| self.parse(&text)).transpose()
    }

    /// Reads text such as "500ms", "1.5 min" or "1h 30m".
    #[cfg(any(feature = "js", test))]
    pub(crate) fn parse(&self, text: &str) -> Result<u64> {
        let unreadable = || {
            Error::invalid(format!(
                "{} must be a duration, {}, but is {}. Give milliseconds as a number, or text with a unit: \"500ms\", \
                 \"30s\", \"1.5 min\", \"2h\", \"7 days\".{}",
                self.name,
                self.range,
                super::error::quoted(text),
                if self.name == PERIOD.name { NEEDS_A_SCHEDULE } else { "" }
            ))
        };
        self.check(milliseconds(text).ok_or_else(unreadable)?)
    }
}

/// In the largest unit that is exact, and so in a form that a setting takes back. humantime would give months and years.
pub(crate) fn as_text(ms: u64) -> String {
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let (unit_ms, unit) = units.into_iter().find(|(unit_ms, _)| ms.is_multiple_of(*unit_ms)).unwrap_or((1, "ms"));
    format!("{}{unit}", ms / unit_ms)
}

#[cfg(any(feature = "js", test))]
fn milliseconds(text: &str) -> Option<u64> {
    // JavaScript's numbers come in this form, and go beyond what the parser can hold.
    if let Some(ms) = text.strip_suffix("ms").and_then(|number| number.parse().ok()) {
        return Some(ms);
    }
    // The parser would give months and years an average length, read "1 30m" as 130 minutes, and panic on a vast sum.
    let (mut units, numbers) = (text.split(|c: char| !c.is_alphabetic()), text.split(char::is_alphabetic));
    let refused = units.any(|unit| unit.starts_with(['M', 'y']) || unit.starts_with("mo"))
        || numbers.map(str::trim).any(|number| number.len() > 12 || number.contains(char::is_whitespace));
    if refused || text.len() > 100 {
        return None;
    }
    humantime::parse_duration(text).ok()?.as_millis().try_into().ok().or(Some(FOREVER))
}
