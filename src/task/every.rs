//! `every`: one finished run for each period.

use super::run::{self, FirstRead, RunRules};
use crate::acquire::outcome::AcquireOutcome;
use crate::acquire::policy::{Decision, Policy};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::lease::client::Client;
use crate::record::calendar::{Calendar, MAX_TIME_MS};
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::record::run::{RunState, State, is_far_ahead};
use crate::record::schedule::StoredSchedule;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use std::iter::successors;

/// Taken as milliseconds these are all in early 1970, and a job would run about once in a thousand periods.
const TODAY_IN_SECONDS: std::ops::Range<u64> = 1_000_000_000..10_000_000_000;
const MAX_CATCH_UP: u64 = 1_000;
const PERIODS_COMPARED: usize = 14;
/// A tick this soon before a period counts for it. A store's time is in whole seconds, and clocks differ a little.
const EARLY_MS: u64 = 2_000;
/// For timers that fire early.
const TIMER_SLACK_MS: u64 = 5;

/// Why a tick ran nothing.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "js", derive(serde::Serialize, tsify::Tsify), serde(rename_all = "lowercase"))]
pub(crate) enum Skip {
    Done,
    Busy,
    Early,
    Overrun,
}

pub(crate) struct EveryPolicy {
    calendar: Calendar,
    at: Option<u64>,
    /// Fixed by the first read.
    tick: Option<Tick>,
    /// The last that a read gave.
    store_time: Option<u64>,
    catch_up: u64,
    force: bool,
    first_read: FirstRead,
    rules: RunRules,
    /// The run that was decided on makes up an earlier period.
    behind: bool,
    /// Why the last decision was to run nothing.
    skip: Skip,
}

#[derive(Clone, Copy)]
struct Tick {
    /// The time that it stands for.
    at: u64,
    /// The start of its own period.
    due: u64,
}

impl EveryPolicy {
    pub(crate) fn new(
        calendar: Calendar,
        at: Option<u64>,
        catch_up: u64,
        force: bool,
        rules: RunRules,
    ) -> Result<Self> {
        if at.is_some_and(|at| at >= MAX_TIME_MS || TODAY_IN_SECONDS.contains(&at)) {
            return Err(Error::invalid("`at` must count milliseconds since the epoch, not seconds or microseconds."));
        }
        if catch_up > MAX_CATCH_UP {
            return Err(Error::invalid("`catchUp` must be a whole number of periods, from 0 to 1,000."));
        }
        if force && catch_up > 0 {
            return Err(Error::invalid("`force` runs the one period of `at`. Leave out `catchUp`."));
        }
        let first_read = FirstRead::default();
        Ok(Self {
            calendar,
            at,
            tick: None,
            store_time: None,
            catch_up,
            force,
            first_read,
            rules,
            behind: false,
            skip: Skip::Done,
        })
    }

    /// If more is to be done after the run that was decided on: the `at` to call again with.
    pub(crate) fn next_tick(&self) -> Option<u64> {
        self.tick.filter(|_| self.behind).map(|tick| tick.due)
    }

    /// `None` if `outcome` is not a skipped tick.
    pub(crate) fn skipped(&self, outcome: &AcquireOutcome) -> Option<Skip> {
        match outcome {
            AcquireOutcome::Done(_) => Some(self.skip),
            AcquireOutcome::Busy(_) => Some(Skip::Busy),
            _ => None,
        }
    }

    /// The tick, and how long it is until its period starts.
    fn find_tick(&self, wall_ms: u64, now: u64) -> Result<(Tick, u64)> {
        let at = self.at.unwrap_or(now);
        let current = self.calendar.start_of(at);
        // Of periods shorter than that, the nearer start counts.
        let coming = successors(self.calendar.start_of(at + EARLY_MS), |start| self.calendar.before(*start))
            .take_while(|start| *start > at)
            .last()
            .filter(|coming| current.is_none_or(|current| coming - at <= at - current));
        let due = coming.or(current).ok_or_else(|| {
            Error::invalid("The schedule has no time up to now. Check that its days exist in its months.")
        })?;
        // Finishing it would finish every period until then.
        if due > now + EARLY_MS {
            return Err(Error::invalid(format!(
                "`at` is in a period that starts {} s from now, by the store's clock. Give the time of this tick, not of \
                 the next, and check this machine's clock. Or leave `at` out.",
                (due - now) / 1000
            )));
        }
        // A tick that was delivered late has nothing left to wait for.
        let from = if self.at.is_some() { at.max(wall_ms) } else { at };
        Ok((Tick { at, due }, due.saturating_sub(from)))
    }

    /// The schedule that the record is to have after this tick.
    fn schedule(&self, record: Option<&Record>, tick: Tick, now: u64) -> Result<StoredSchedule> {
        let given = &self.calendar.text;
        match record.map(|record| (&record.run.schedule, record.run.attempted_period)) {
            Some((Some(stored), _)) if self.force && !stored.current.means(given) => {
                let message =
                    format!("A forced run has the schedule {given}, and the job has {}. Give that.", stored.current);
                Err(Error::new(ErrorCode::Mismatch, message))
            }
            Some((Some(stored), attempted)) => {
                let mut next = stored.after_tick(given, tick.at, now)?;
                // Machines that disagree take the job from each other day after day, and must not both run one night.
                if next != *stored && next.has_come_back() {
                    let half_period = self.calendar.before(tick.due).map_or(0, |before| (tick.due - before) / 2);
                    next.from = next.from.max(attempted.map(|period| period + half_period));
                }
                Ok(next)
            }
            Some((None, Some(_))) => Ok(StoredSchedule::unchanged(given.clone())),
            _ => Ok(StoredSchedule::new(given.clone(), tick.at)),
        }
    }

    /// The oldest period that this tick is to run.
    fn next_period(&self, record: &Record, due: u64, schedule: &StoredSchedule) -> Result<u64, Skip> {
        let (run, from) = (&record.run, schedule.from);
        // An earlier period's steps may have made way for a later one's, and must not be done again.
        let earliest = record.saved.as_ref().and_then(|saved| saved.period);
        let is_open = |period: &u64| Some(*period) > run.finished_period() && Some(*period) >= earliest;
        let first_attempt = run.finished_period().max(run.first_period);
        // With none, this is the first tick, or earlier ones were told that they were early.
        let began = first_attempt.or(from.filter(|_| run.schedule.as_ref() == Some(schedule))).unwrap_or(due);
        let periods = successors(Some(due), |start| self.calendar.before(*start)).take(self.catch_up as usize + 1);
        let owed = periods.take_while(|period| is_open(period) && Some(*period) >= from && *period >= began.min(due));
        owed.last().ok_or(if is_open(&due) { Skip::Early } else { Skip::Done })
    }

    fn judge(&mut self, bucket: &Bucket, read: &RecordRead, vacant: bool) -> Result<Decision> {
        let wall_ms = bucket.host.wall_ms();
        // The reply to another caller's write does not tell the store's time, and this machine's may be hours off.
        if read.own_write && self.tick.is_none() {
            return Ok(Decision::Later(0));
        }
        self.store_time = read.store_time.or(self.store_time);
        let now = self.store_time.unwrap_or(wall_ms).min(MAX_TIME_MS);
        let (tick, early_ms) = self.tick.map_or_else(|| self.find_tick(wall_ms, now), |tick| Ok((tick, 0)))?;
        self.tick = Some(tick);
        bucket.check_retained("The time since this tick's period began", now.saturating_sub(tick.due))?;
        let absent = Record::default();
        let record = read.record().unwrap_or(&absent);
        if is_far_ahead(record.run.finished_period().max(record.saved.as_ref().and_then(|saved| saved.period)), now) {
            let message = "A period that is over a day ahead has been run, so none would run until then. Check \
                           the clocks, then call `forget` with the kind \"every\".";
            return Err(Error::new(ErrorCode::Mismatch, message));
        }
        // A run that is forced is no tick of the schedule. Of callers who force one together, one runs it.
        let is_served = self.first_read.finished_since(&record.run) && record.run.attempted_period == Some(tick.due);
        let (force, current) = (self.force && !is_served, self.calendar.start_of(now).unwrap_or(tick.due));
        let schedule =
            self.schedule(read.record(), if self.force { Tick { at: now, due: current } } else { tick }, now)?;
        let period = if force { Ok(tick.due) } else { self.next_period(record, tick.due, &schedule) };
        if force && vacant && record.saved.as_ref().is_some_and(|saved| saved.period > Some(tick.due)) {
            let message = "A later period has stored steps, which a forced run would drop. Let it finish first, or call \
                           `forget` with `steps` and the kind \"every\".";
            return Err(Error::new(ErrorCode::Busy, message));
        }
        let mut run = RunState { schedule: Some(schedule), ..record.run.clone() };
        if period.is_ok() && early_ms > 0 {
            return Ok(Decision::Later(early_ms + TIMER_SLACK_MS));
        }
        let overruns = !vacant && run.attempted_period.max(run.finished_period()) < Some(tick.due);
        let period = if overruns { Err(Skip::Overrun) } else { period };
        // However a forced run of a period that was over has ended, that binds only those who force.
        let is_free = !self.force && run.attempted_period.is_some() && run.attempted_period <= run.finished_period();
        let abandoned = if is_free { Ok(()) } else { run::check_abandoned(&run, vacant, Kind::Every, self.rules) };
        // Or the next tick would be the first again, and could find the next time too far past as well.
        if vacant && run.schedule != record.run.schedule && (period.is_err() || abandoned.is_err()) {
            return Ok(Decision::Note(Box::new(run)));
        }
        let period = match period {
            Ok(period) => Some(period),
            Err(skip) => {
                self.skip = skip;
                return Ok(Decision::Done(None));
            }
        };
        abandoned?;
        self.behind = period != Some(tick.due);
        if is_free {
            run.state = State::Finished;
        }
        if run.attempted_period != period || run.state == State::Finished {
            let first = if force { Some(current) } else { period };
            run.first_period = run.first_period.min(first).or(first);
            (run.attempted_period, run.attempt) = (period, 0);
        }
        run::start(bucket, read, vacant, Kind::Every, run, self.rules)
    }
}

impl Policy for EveryPolicy {
    fn kind(&self) -> Kind {
        Kind::Every
    }

    fn check(&self, bucket: &Bucket) -> Result<()> {
        if bucket.retention_ms.is_some() {
            // A period whose record has gone would run again. This many show the longest gap of any usual schedule.
            let now = bucket.corrected_wall_ms().min(MAX_TIME_MS);
            let starts = successors(self.calendar.start_of(now), |start| self.calendar.before(*start));
            let starts = Vec::from_iter(starts.take(PERIODS_COMPARED));
            let longest_ms = starts.array_windows().map(|[later, earlier]| later - earlier).max();
            bucket.check_retained("The job's period", longest_ms.unwrap_or(0))?;
        }
        self.rules.check(bucket)
    }

    fn decide<'a>(
        &'a mut self,
        client: &'a Client,
        _: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(std::future::ready(self.judge(&client.bucket, read, vacant)))
    }
}
