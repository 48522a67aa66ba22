//! `refresh`: one caller replaces a value that is out of date, and the others get the new one.

use crate::base::error::Result;
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::json::Json;
use crate::cas::bucket::Bucket;
use crate::cas::hints::ValueSeen;
use crate::lease::policy::{Decision, Policy};
use crate::lease::run::{self, AfterCrash, FirstRead};
use crate::model::keys::RecordId;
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
    cache_ms: u64,
    /// Some call on this name has asked for a cache.
    remembers: bool,
    after_crash: AfterCrash,
    first_read: FirstRead,
}

impl<'a> RefreshPolicy<'a> {
    pub(crate) fn new(fresh: &'a dyn Freshness, stale: bool, cache_ms: u64, after_crash: AfterCrash) -> Self {
        Self { fresh, stale, cache_ms, remembers: cache_ms > 0, after_crash, first_read: FirstRead::default() }
    }
}

impl Policy for RefreshPolicy<'_> {
    fn kind(&self) -> Kind {
        Kind::Lease
    }

    fn cached<'a>(&'a mut self, bucket: &'a Bucket, id: &'a RecordId) -> BoxFuture<'a, Result<Option<Json>>> {
        Box::pin(async move {
            let cached = bucket.hints.get(id).cached;
            self.remembers |= cached.is_some();
            let Some((ValueSeen::Present(value), at)) = cached else { return Ok(None) };
            let usable = bucket.now().since(at) < self.cache_ms && self.fresh.is_fresh(&value).await?;
            Ok(usable.then_some(value))
        })
    }

    fn decide<'a>(
        &'a mut self,
        bucket: &'a Bucket,
        id: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(async move {
            let absent = Record::default();
            let record = read.record().unwrap_or(&absent);
            if self.remembers && read.order > 0 {
                bucket.hints.update(id, &mut |hints| {
                    // A slow read must not replace what a later read or write has shown.
                    if hints.cached.as_ref().is_none_or(|(_, at)| at.monotonic < read.sent.monotonic) {
                        hints.cached = Some((record.value.clone().into(), read.sent));
                    }
                });
            }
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
