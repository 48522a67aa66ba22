//! How long values and records last, by the store's clock.

use super::format::{Record, ValueEnd};
use super::read::RecordRead;
use super::run::State;
use super::status::TermEnd;
use crate::base::duration::FOREVER;
use crate::base::error::{Error, Result};
use crate::base::json::MAX_SAFE_INTEGER;
use crate::base::time::Moment;
use crate::register::keys::Kind;
use std::ops::RangeInclusive;

const MAX_KEEP_MS: u64 = 20 * 366 * 24 * 3_600_000;

/// How long a writer wants its value to last.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    /// From now on.
    Extend(u64),
    /// From now on, unless a `keep` has given it an end.
    Once(u64),
    /// The same, by the client's `retention`.
    Retention(u64),
}

impl Keep {
    pub(crate) fn of(ms: Option<u64>, extend: bool) -> Result<Option<Self>> {
        if ms.is_none() && !extend {
            return Err(Error::invalid("`extend: false` needs a `keep`. Without one, a value would never get an end."));
        }
        if ms.is_some_and(|ms| (MAX_KEEP_MS + 1..FOREVER).contains(&ms)) {
            return Err(Error::invalid(
                "`keep` is over 20 years. Give how long the value lasts, not the time when it ends.",
            ));
        }
        Ok(ms.map(if extend { Self::Extend } else { Self::Once }))
    }

    pub(crate) fn ms(self) -> u64 {
        let (Self::Extend(ms) | Self::Once(ms) | Self::Retention(ms)) = self;
        ms
    }
}

impl Record {
    /// Its writer's time may have been early, and a value must not end early, so it is given the store's slack. True
    /// if it has ended.
    pub(crate) fn drop_ended_value(&mut self, now: u64, clock_slack_ms: u64) -> bool {
        self.value_end.take_if(|end| now >= end.at + clock_slack_ms).and_then(|_| self.value.take()).is_some()
    }

    /// For a value that has just been set or removed, at the store's time `now`.
    pub(crate) fn keep_value(&mut self, keep: Option<Keep>, now: u64) {
        let has_own_end = self.value_end.is_some_and(|end| !end.implied);
        self.value_end = match keep {
            _ if self.value.is_none() => None,
            Some(Keep::Extend(FOREVER)) => None,
            Some(Keep::Once(FOREVER)) => self.value_end,
            Some(keep) if matches!(keep, Keep::Extend(_)) || !has_own_end => {
                let at = now.saturating_add(keep.ms()).min(MAX_SAFE_INTEGER);
                Some(ValueEnd { at, implied: matches!(keep, Keep::Retention(_)) })
            }
            _ => self.value_end,
        };
    }
}

/// Bounds on the store's time, each with the moment to count on from.
#[derive(Clone, Copy)]
pub(crate) struct StoreClock {
    least: (u64, Moment),
    most: (u64, Moment),
}

impl StoreClock {
    pub(crate) fn of(read: &RecordRead) -> Option<Self> {
        let ms = read.store_time.filter(|_| !read.unproven)?;
        Some(Self { least: (ms, read.arrived), most: (ms, read.sent) })
    }

    /// A slow reply must not set the time back: a write may be about to go by what was known before it.
    pub(crate) fn after(self, earlier: Option<Self>, now: Moment) -> Self {
        let (least_ms, most_ms) = self.reading(now).into_inner();
        let known_ms = earlier.map_or(0, |clock| *clock.reading(now).start());
        if known_ms > least_ms { Self { least: (known_ms.min(most_ms), now), ..self } } else { self }
    }

    /// What the store would say now. Either of this machine's clocks may stall or jump, and each may be 1% off.
    pub(crate) fn reading(self, now: Moment) -> RangeInclusive<u64> {
        let (least_ms, most_ms) = (self.least.1.until(now), now.since(self.most.1));
        self.least.0.saturating_add(least_ms - least_ms / 100)..=self.most.0.saturating_add(most_ms + most_ms / 100)
    }
}

impl Record {
    /// How long after its last write every caller would do the same if there were no record. `None` if that never comes.
    pub(crate) fn of_use_ms(&self, kind: Kind) -> Option<u64> {
        // The markers of `coalesce` go by the token of its last finished run.
        let is_owed = self.run.input.is_some() || self.run.coalesces;
        match (kind, self.run.state) {
            _ if is_owed || self.holder.is_some() || self.saved.is_some() => None,
            (Kind::Lease, State::Idle | State::Finished) => {
                (self.value.is_none() && self.previous().is_none_or(|end| end == TermEnd::Released)).then_some(0)
            }
            (Kind::Once, State::Idle) => Some(0),
            (Kind::Once, State::Failed(failure)) if !self.run.is_counted => Some(failure.cooldown_ms),
            (Kind::Once, State::Finished) => self.run.keep_ms,
            _ => None,
        }
    }
}
