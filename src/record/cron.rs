//! Reading cron text, and refusing what cannot mean what its writer meant.

use super::local_time::LocalTime;
use super::month_end::MonthEnd;
use crate::base::error::{Error, Result, quoted};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};

const MAX_BYTES: usize = 1024;
/// Each field's name, its values, and their number.
const FIELDS: [(&str, &str, u64); 6] = [
    ("second", "0-59", 60),
    ("minute", "0-59", 60),
    ("hour", "0-23", 24),
    ("day of the month", "1-31", 31),
    ("month", "1-12 or JAN-DEC", 12),
    ("day of the week", "0-7 or SUN-SAT", 7),
];

/// The zone that a leading `CRON_TZ=` or `TZ=` names, and the rest.
pub(super) fn split_zone(text: &str) -> (Option<&str>, &str) {
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or_default();
    match first.split_once('=') {
        Some(("CRON_TZ" | "TZ", zone)) => (Some(zone.trim_matches(['"', '\''])), rest),
        _ => (None, text),
    }
}

/// The times of any of these, each kept to its day at the month's end if it has one.
#[derive(PartialEq)]
pub(super) struct CronTimes(Vec<(Cron, Option<MonthEnd>)>);

impl CronTimes {
    /// The last one up to `time`, in epoch ms.
    pub(super) fn latest(&self, time: &LocalTime<'_>) -> Option<u64> {
        let latest = |(cron, month_end): &(Cron, Option<MonthEnd>)| match month_end {
            Some(month_end) => month_end.latest(cron, time.clone())?.epoch_ms(),
            None => cron.find_previous_occurrence(time, true).ok()?.epoch_ms(),
        };
        self.0.iter().filter_map(latest).max()
    }
}

pub(super) fn parse(text: &str) -> Result<CronTimes> {
    let refuse = |problem: &str| Error::invalid(format!("The cron text {} {problem}", quoted(text)));
    if text.len() > MAX_BYTES {
        return Err(refuse("is over 1,024 bytes. Use ranges such as 1-5, and steps such as */10."));
    }
    let mut fields: Vec<_> = text.split_whitespace().collect();
    let mut month_end = None;
    if let [.., date, _, _] = &mut fields[..]
        && let Some(day) = MonthEnd::parse(date)
    {
        (*date, month_end) = ("*", Some(day));
    }
    let parser = parser_for(&fields);
    let read = |fields: &[&str]| {
        let text = match fields.len() {
            5 | 6 => Vec::from_iter(placed(fields).map(|(field, place)| unwrapped(&parser, field, place))).join(" "),
            _ => fields.join(" "),
        };
        parser.parse(&text).map_err(|_| refuse(&why_unreadable(&parser, fields)))
    };
    let cron = read(&fields)?;
    let problem = oversized_step(&parser, &fields).or_else(|| ambiguous_weekday(&fields, month_end.is_some()));
    if let Some(problem) = problem {
        return Err(refuse(&problem));
    }
    match &mut fields[..] {
        // A day may match either field.
        [.., weekday] if month_end.is_some() && !weekday.starts_with(['*', '?']) => {
            *weekday = "*";
            Ok(CronTimes(vec![(cron, None), (read(&fields)?, month_end)]))
        }
        _ => Ok(CronTimes(vec![(cron, month_end)])),
    }
}

/// The field with each range that wraps, such as `22-2` or `FRI-MON`, as a list. The parser takes no such range.
fn unwrapped(parser: &CronParser, field: &str, place: usize) -> String {
    let listed = |item: &str| {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        let (step, (from, to)) = (step.parse().ok().filter(|step| *step > 0)?, range.split_once('-')?);
        let value = |end: &str| {
            let is_plain = end.bytes().all(|byte| byte.is_ascii_alphanumeric());
            values(parser, end, place).filter(|_| is_plain)?.first().copied()
        };
        let (from, to, all) = (value(from)?, value(to)?, values(parser, "*", place)?);
        // Sunday is there as both 0 and 7.
        let all = all.iter().take(FIELDS[place].2 as usize);
        let turn = all.clone().filter(|it| **it >= from).chain(all.filter(|it| **it <= to));
        let wraps = from > to && values(parser, range, place).is_none();
        wraps.then(|| Vec::from_iter(turn.step_by(step).map(u16::to_string)).join(","))
    };
    Vec::from_iter(field.split(',').map(|item| listed(item).unwrap_or_else(|| item.to_owned()))).join(",")
}

fn parser_for(fields: &[&str]) -> CronParser {
    // A schedule for every hour keeps its pace when clocks change. One that names its hours keeps to the clock.
    let every_hour = match fields {
        [nickname] => nickname.eq_ignore_ascii_case("@hourly"),
        _ => matches!(fields, [.., "*", _, _, _]),
    };
    let rule = if every_hour { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
    // As in crontab(5), a day may match either of its two fields only if neither begins with `*`.
    let both_days =
        matches!(fields, [.., date, _, weekday] if date.starts_with(['*', '?']) || weekday.starts_with(['*', '?']));
    let parser = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true);
    parser.dom_and_dow(both_days).fixed_time_rule(rule).build()
}

/// Each field with its place among six.
fn placed<'a>(fields: &'a [&str]) -> impl Iterator<Item = (&'a str, usize)> {
    fields.iter().copied().zip(FIELDS.len() - fields.len()..)
}

/// How many values the field has. `None` if it cannot be read.
fn count_values(parser: &CronParser, field: &str, place: usize) -> Option<usize> {
    Some(values(parser, &unwrapped(parser, field, place), place)?.len())
}

fn values(parser: &CronParser, field: &str, place: usize) -> Option<Vec<u16>> {
    let mut fields = ["*"; FIELDS.len()];
    fields[place] = field;
    let all = parser.parse(&fields.join(" ")).ok()?.pattern;
    Some([all.seconds, all.minutes, all.hours, all.days, all.months, all.days_of_week][place].values())
}

fn why_unreadable(parser: &CronParser, fields: &[&str]) -> String {
    if !matches!(fields.len(), 5 | 6) {
        return format!(
            "must have 5 fields, not {}: minute, hour, day of the month, month and day of the week, such as \
             \"30 6 * * MON-FRI\". Seconds may go in front, and @hourly, @daily, @weekly, @monthly and @yearly work too.",
            fields.len()
        );
    }
    // The parser does not say which field it could not read, so each is tried alone.
    let wrong = placed(fields).find(|(field, place)| count_values(parser, field, *place).is_none());
    let Some((field, place)) = wrong else { return "cannot be read.".to_owned() };
    let note = if fields.len() == 6 { " Of six fields, the first is the second, and none is a year." } else { "" };
    let (name, range, _) = FIELDS[place];
    let from_end =
        if place == 3 && field.contains(['L', 'l']) { " It also takes one of L-1 to L-30 alone." } else { "" };
    format!(
        "has {} as its {name}, which takes *, {range}, and lists, ranges and steps of those.{from_end}{note}",
        quoted(field)
    )
}

/// A step starts again with each turn of its field, so `*/90` and `0-30/45` in the minutes would be hourly.
fn oversized_step(parser: &CronParser, fields: &[&str]) -> Option<String> {
    let oversized = |item: &str, place: usize| {
        let (range, step) = item.split_once('/')?;
        let step = step.parse::<u64>().ok()?;
        let never_steps = range.contains('-') && count_values(parser, item, place) == Some(1);
        (step > FIELDS[place].2 || step < FIELDS[place].2 && never_steps).then_some((step, place))
    };
    let (step, place) =
        placed(fields).find_map(|(field, place)| field.split(',').find_map(|item| oversized(item, place)))?;
    let name = FIELDS[place].0;
    let advice = match ["s", " min", "h", " days", "", " days"][place] {
        "" => "List the months instead.".to_owned(),
        unit => format!("For that interval, give the period \"{step}{unit}\" instead of cron text."),
    };
    Some(format!("has a step of {step} in its {name}, which is longer than its range. {advice}"))
}

fn ambiguous_weekday(fields: &[&str], from_month_end: bool) -> Option<String> {
    let [.., date, _, weekday] = fields else { return None };
    weekday.split(',').find_map(|item| {
        let days = item.split(['/', '#']).next().unwrap_or(item);
        // Quartz brought `?`, `L` and `#`, and its week starts with 1 for Sunday, as do Cloudflare's and EventBridge's.
        let is_quartz = from_month_end || *date == "?" || item.contains(['#', 'L', 'l']);
        let problem = if is_quartz && days.contains(|c: char| c.is_ascii_digit()) {
            "Beside ?, L or #, some schedulers count Sunday as 0 and others as 1. Write days as names, such as MON-FRI, \
             FRI#2, or FRIL for the last Friday."
        } else if item.contains('/') && !matches!(days, "" | "*" | "?") && !days.contains('-') {
            "That is not every few weeks, and schedulers disagree on its days. List them, as in MON,WED,FRI, or weeks of \
             the month, as in MON#1,MON#3. For every second week, give the period \"14 days\"."
        } else {
            return None;
        };
        Some(format!("has {} as its day of the week. {problem}", quoted(item)))
    })
}
