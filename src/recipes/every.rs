//! `every`: one finished run for each period.

use crate::base::error::{Error, Result};
use crate::base::host::BoxFuture;
use crate::cas::bucket::Bucket;
use crate::lease::policy::{Decision, Policy};
use crate::lease::run::{self, AfterCrash};
use crate::model::keys::RecordId;
use crate::model::read::RecordRead;
use crate::model::status::Kind;

/// The end of the year 9999.
const MAX_TIME_MS: u64 = 253_402_300_800_000;
/// Taken as milliseconds these are all in early 1970, and a job would run about once in a thousand periods.
const TODAY_IN_SECONDS: std::ops::Range<u64> = 1_000_000_000..10_000_000_000;

pub(crate) struct EveryPolicy {
    period_ms: u64,
    /// Fixed by the first read if the caller gives none.
    at: Option<u64>,
    after_crash: AfterCrash,
}

impl EveryPolicy {
    pub(crate) fn new(period_ms: u64, at: Option<u64>, after_crash: AfterCrash) -> Result<Self> {
        if at.is_some_and(|at| at >= MAX_TIME_MS || TODAY_IN_SECONDS.contains(&at)) {
            return Err(Error::invalid("`at` must count milliseconds since the epoch, not seconds or microseconds."));
        }
        Ok(Self { period_ms, at, after_crash })
    }
}

impl Policy for EveryPolicy {
    fn kind(&self) -> Kind {
        Kind::Every
    }

    fn decide<'a>(
        &'a mut self,
        bucket: &'a Bucket,
        _: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(async move {
            let mut run = read.record().map(|record| record.run.clone()).unwrap_or_default();
            let at = *self.at.get_or_insert_with(|| read.store_time.unwrap_or_else(|| bucket.host.wall_ms()));
            let period = Some(at - at % self.period_ms);
            if period <= run.finished_period {
                return Ok(Decision::Done(None));
            }
            if run.attempted_period != period {
                (run.attempted_period, run.attempt) = (period, 0);
            }
            run::start(run, vacant, Kind::Every, self.after_crash)
        })
    }
}
