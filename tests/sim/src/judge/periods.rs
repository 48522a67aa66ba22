//! Which period a tick is to run.

use super::{Judge, require};
use crate::counts::Count;
use crate::world::{self, EPOCH_MS};
use std::iter::successors;

/// A tick this soon before a period counts for it.
const EARLY_MS: u64 = 2_000;
/// A store's `Date` is within this of the true time.
const DATE_ERROR_MS: u64 = 1_000;

/// A schedule that repeats each minute: bit `n` is set if a period starts at second `n`.
/// With none set, its last time was months ago.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Starts(u64);

/// A job's schedule, and those that it has replaced since the last `forget`.
#[derive(Clone, Copy, Default)]
pub(super) struct Schedules {
    current: Option<Starts>,
    replaced: [Option<Starts>; 8],
    /// When `replaced` last had any taken out.
    pub(super) allowed_at: Option<u64>,
}

impl Schedules {
    pub(super) fn allow_all(&mut self) {
        (self.replaced, self.allowed_at) = (Default::default(), Some(world::now()));
    }

    fn adopt(&mut self, starts: Starts) {
        require!(!self.replaced.contains(&Some(starts)), "every: a replaced schedule came back");
        if let Some(old) = self.current.replace(starts).filter(|old| *old != starts) {
            world::count(Count::ScheduleChanged);
            self.replaced.rotate_right(1);
            self.replaced[0] = Some(old);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tick {
    pub(crate) starts: Starts,
    pub(crate) at: Option<u64>,
    pub(crate) catch_up: u64,
}

impl Starts {
    pub(crate) fn at_seconds(seconds: impl IntoIterator<Item = u64>) -> Self {
        Self(seconds.into_iter().map(|second| 1 << second).sum())
    }

    pub(crate) fn is_rare(self) -> bool {
        self.0 == 0
    }

    fn has(self, second: u64) -> bool {
        self.0 >> (second % 60) & 1 == 1
    }

    /// The starts up to `time`, latest first.
    fn back_from(self, time: u64) -> impl Iterator<Item = u64> {
        (0..=time / 1000).rev().filter(move |second| self.has(*second)).map(|second| second * 1000)
    }

    fn after(self, time: u64) -> u64 {
        (time / 1000 + 1..).find(|second| self.has(*second)).expect("there is a start") * 1000
    }

    /// The period that a tick at `time` counts for.
    fn due(self, time: u64) -> u64 {
        let (current, coming) = (self.back_from(time).next().expect("there is a start"), self.after(time));
        if coming - time <= EARLY_MS.min(time - current) { coming } else { current }
    }
}

impl Judge {
    /// The periods that the call may count for, in order. None if that rests on its own wall clock.
    fn dues(&self, call: u64, Tick { starts, at, .. }: Tick) -> Vec<u64> {
        let (first, last) = match at {
            _ if starts.is_rare() => return Vec::new(),
            Some(at) => (at, at),
            None if !self.store_reports_time => return Vec::new(),
            None => (EPOCH_MS + self.calls[&call].began - DATE_ERROR_MS, EPOCH_MS + world::now() + DATE_ERROR_MS),
        };
        let last = starts.due(last);
        successors(Some(starts.due(first)), |due| Some(starts.after(*due))).take_while(|due| *due <= last).collect()
    }

    /// For each accepted acquisition by a tick.
    pub(super) fn period_begun(&mut self, call: u64, key: &str, period: Option<u64>) {
        let Some(tick) = self.rules(call).tick else { return };
        require!(!tick.starts.is_rare(), "every: a new schedule ran {period:?}, which is months past");
        let latest = EPOCH_MS + world::now() + DATE_ERROR_MS + EARLY_MS;
        require!(period <= Some(latest) || !self.store_reports_time, "every: {period:?} began, and has not come");
        let (dues, book) = (self.dues(call, tick), self.book(key));
        book.task.schedules.adopt(tick.starts);
        let (finished, first, saved) =
            (book.task.finished_period, book.task.first_period, book.unfinished.latest_period());
        require!(period > finished, "every: period {period:?} began after {finished:?} had finished");
        require!(period >= saved, "every: period {period:?} began after {saved:?} had saved steps");
        let oldest_owed = |due: &u64| {
            let wanted = tick.starts.back_from(*due).take(tick.catch_up as usize + 1);
            let open = wanted.filter(|start| Some(*start) > finished && Some(*start) >= saved);
            open.filter(|start| start == due || first.is_some_and(|first| *start >= first)).min()
        };
        let owed: Vec<_> = dues.iter().map(oldest_owed).collect();
        require!(owed.is_empty() || owed.contains(&period), "every: {period:?} began, and the oldest owed is {owed:?}");
        if period < dues.first().copied() {
            world::count(if finished.is_some() { Count::CaughtUp } else { Count::CaughtUpFromFirst });
        }
        book.task.first_period = first.or(period).min(period);
    }

    /// For each accepted write of a tick's that begins no term. False if the call is no tick.
    pub(super) fn schedule_noted(&mut self, call: u64, key: &str) -> bool {
        let Some(tick) = self.rules(call).tick else { return false };
        world::count(Count::ScheduleNoted);
        self.book(key).task.schedules.adopt(tick.starts);
        true
    }

    pub(crate) fn told_barred(&mut self, call: u64, key: &str) {
        world::count(Count::ScheduleBarred);
        let (starts, began) = (self.rules(call).tick.map(|tick| tick.starts), self.calls[&call].began);
        let Schedules { replaced, allowed_at, .. } = self.book(key).task.schedules;
        require!(replaced.contains(&starts) || allowed_at >= Some(began), "MISMATCH, for a schedule not replaced");
    }

    /// Wall clocks that are hours off can stand for the store's.
    pub(crate) fn told_early(&mut self, call: u64) {
        world::count(Count::TooEarly);
        let is_rare = self.rules(call).tick.is_some_and(|tick| tick.starts.is_rare());
        // Its time may have been an hour past when another caller began the schedule.
        let has_slept = world::now() - self.calls[&call].began >= 30 * 60_000;
        require!(is_rare || has_slept || !self.store_reports_time, "every: a time under an hour past was called early");
    }

    pub(crate) fn told_ahead(&mut self, call: u64) {
        world::count(Count::TickAhead);
        let due = self.rules(call).tick.and_then(|tick| self.dues(call, tick).last().copied());
        let is_ahead = due > Some(EPOCH_MS + self.calls[&call].began + EARLY_MS - DATE_ERROR_MS);
        require!(is_ahead || !self.store_reports_time, "INVALID, for a tick at {due:?}, which has come");
    }

    /// "overrun", or else "busy".
    pub(crate) fn told_running(&mut self, call: u64, key: &str, overrun: bool) {
        self.told_busy(call, key);
        let dues = self.rules(call).tick.map_or(Vec::new(), |tick| self.dues(call, tick));
        let (Some(first), Some(last)) = (dues.first().copied(), dues.last().copied()) else { return };
        let super::Call { began, writes, .. } = self.calls[&call];
        let terms = self.book(key).terms.values().filter(|term| term.ended_at.is_none_or(|at| at >= began));
        let periods: Vec<_> = terms.map(|term| term.period).collect();
        if overrun {
            world::count(Count::Overrun);
            require!(periods.iter().any(|period| *period < Some(last)), "every: an overrun, with only {periods:?} run");
        } else if let ([period], 0) = (&periods[..], writes) {
            require!(*period >= Some(first), "every: {first} was busy, with the earlier {period:?} still running");
        }
    }

    /// No tick before this time would run.
    pub(crate) fn closed_until(&mut self, key: &str) -> u64 {
        let book = self.book(key);
        book.task.finished_period.max(book.unfinished.latest_period()).unwrap_or(0)
    }

    /// `wall_ms` is the runner's clock, unless that has jumped during the call.
    pub(super) fn period_started(&mut self, call: u64, period: u64, wall_ms: Option<u64>) {
        let Some(Tick { at, .. }) = self.rules(call).tick else { return };
        let began = self.calls[&call].began;
        if period > at.unwrap_or(EPOCH_MS + began) {
            world::count(Count::TickEarly);
        }
        // Its timer may run 1% fast.
        let waited_ms = (world::now() - began) * 101 / 100 + 1;
        let has_come = match at {
            Some(at) => at + waited_ms >= period || wall_ms.is_none_or(|wall_ms| wall_ms >= period),
            None => !self.store_reports_time || EPOCH_MS + world::now() + DATE_ERROR_MS >= period,
        };
        require!(has_come, "every: the job of period {period} started before its period did");
    }

    pub(crate) fn period_skipped(&mut self, call: u64, key: &str) {
        let due = self.rules(call).tick.and_then(|tick| self.dues(call, tick).first().copied());
        let began = self.calls[&call].began;
        let book = self.book(key);
        let (finished, saved) = (book.task.finished_period, book.unfinished.latest_period_since(began));
        if finished.is_some() && finished >= due {
            return world::count(Count::PeriodSkipped);
        }
        world::count(Count::PeriodClosed);
        require!(saved > due, "every: {due:?} was skipped, with {finished:?} finished and steps for {saved:?}");
    }

    /// A call has ended well, and its last run was in term `token`.
    pub(crate) fn tick_ended(&mut self, call: u64, key: &str, token: u64) {
        let due = self.rules(call).tick.and_then(|tick| self.dues(call, tick).first().copied());
        let overtaken = self.book(key).current.as_ref().is_some_and(|record| record.token > token);
        let period = self.term(key, token).period;
        require!(period >= due || overtaken, "every: catching up to {due:?} stopped at {period:?}");
    }
}
