//! `refresh`: one caller replaces a value that is out of date, and the others get the new one.

use crate::base::error::Result;
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::json::Json;
use crate::cas::bucket::Bucket;
use crate::lease::policy::{Decision, Policy};
use crate::lease::run::{self, AfterCrash, FirstRead};
use crate::model::read::RecordRead;
use crate::model::record::Record;
use crate::model::status::Kind;

pub(crate) const DEFAULT_WAIT_MS: u64 = 10_000;

/// The caller's test of a stored value.
pub(crate) trait Freshness: MaybeSync {
    fn is_fresh<'a>(&'a self, value: &'a Json) -> BoxFuture<'a, Result<bool>>;
}

pub(crate) struct RefreshPolicy<'a> {
    fresh: &'a dyn Freshness,
    /// An old value will do while someone else runs the job.
    stale: bool,
    after_crash: AfterCrash,
    first_read: FirstRead,
}

impl<'a> RefreshPolicy<'a> {
    pub(crate) fn new(fresh: &'a dyn Freshness, stale: bool, after_crash: AfterCrash) -> Self {
        Self { fresh, stale, after_crash, first_read: FirstRead::default() }
    }
}

impl Policy for RefreshPolicy<'_> {
    fn kind(&self) -> Kind {
        Kind::Lease
    }

    fn decide<'a>(&'a mut self, _: &'a Bucket, read: &'a RecordRead, vacant: bool) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(async move {
            let absent = Record::default();
            let record = read.record().unwrap_or(&absent);
            if self.first_read.finished_since(&record.run) {
                return run::stored_result(record);
            }
            if let Some(value) = &record.value
                && (self.fresh.is_fresh(value).await? || self.stale && !vacant)
            {
                return Ok(Decision::Done(Some(value.clone())));
            }
            run::start(record.run.clone(), vacant, Kind::Lease, self.after_crash)
        })
    }
}
