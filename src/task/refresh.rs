//! `refresh`: one caller replaces a value that is out of date, and the others get the new one.

use super::run::{self, FirstRead, RunRules};
use crate::acquire::policy::{Decision, Policy};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::json::Json;
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::name::Cached;
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::record::run::RunState;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};

pub(crate) const DEFAULT_WAIT_MS: u64 = 10_000;

/// The caller's test of a stored value.
pub(crate) trait Freshness: MaybeSync {
    fn is_fresh<'a>(&'a self, value: &'a Json) -> BoxFuture<'a, Result<bool>>;
}

/// When a value will do that `fresh` has not just accepted from the store.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tolerance {
    /// An old value, while someone else runs the job.
    pub(crate) stale: bool,
    /// An old value, if no new one can be had.
    pub(crate) stale_if_error: bool,
    pub(crate) cache_ms: u64,
}

pub(crate) struct RefreshPolicy<'a> {
    fresh: &'a dyn Freshness,
    tolerance: Tolerance,
    rules: RunRules,
    /// Some call on this name has wanted the value remembered.
    remembers: bool,
    first_read: FirstRead,
    /// The latest term that had begun at this caller's first read, and the latest that was over.
    first_terms: Option<(u64, u64)>,
    /// The value at its latest read.
    seen: Option<Option<Json>>,
}

impl<'a> RefreshPolicy<'a> {
    pub(crate) fn new(fresh: &'a dyn Freshness, tolerance: Tolerance, rules: RunRules) -> Self {
        let remembers = tolerance.cache_ms > 0 || tolerance.stale_if_error;
        Self { fresh, tolerance, rules, remembers, first_read: FirstRead::default(), first_terms: None, seen: None }
    }
}

/// For a caller with `stale_if_error` whose own job has failed: the value to give instead, if there is one.
pub(crate) fn after_failure(bucket: &Bucket, handle: &Handle) -> Option<Json> {
    let old = handle.with(|state| state.stored.record.value.clone())?;
    warn_of_stale(bucket, &handle.id, "The job failed. Catch errors inside it to see why.");
    Some(old)
}

fn warn_of_stale(bucket: &Bucket, id: &RecordId, why: &str) {
    bucket.warn_of("stale", &id.name, &format!("Giving the old value. {why}"));
}

impl Policy for RefreshPolicy<'_> {
    fn kind(&self) -> Kind {
        Kind::Lease
    }

    fn check(&self, bucket: &Bucket) -> Result<()> {
        self.rules.check(bucket)
    }

    fn cached<'a>(&'a mut self, client: &'a Client, id: &'a RecordId) -> BoxFuture<'a, Result<Option<Json>>> {
        Box::pin(async move {
            let cached = client.with_line(id, |line, now| {
                self.remembers |= line.memory.cached.is_some();
                line.memory.cached_value(now.moment)
            });
            let Some((value, age_ms)) = cached else { return Ok(None) };
            let usable = age_ms < self.tolerance.cache_ms && self.fresh.is_fresh(&value).await?;
            Ok(usable.then_some(value))
        })
    }

    fn decide<'a>(
        &'a mut self,
        client: &'a Client,
        id: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(async move {
            let absent = Record::default();
            let record = read.record().unwrap_or(&absent);
            if self.remembers && read.order > 0 {
                self.seen = Some(record.value.clone());
                client.with_line(id, |line, _| {
                    // A slow read must not replace what a later read or write has shown.
                    if line.memory.cached.as_ref().is_none_or(|it| it.seen_at.monotonic < read.sent.monotonic) {
                        line.memory.cached = Some(Cached::of(record, read.sent));
                    }
                });
            }
            let last_ended = record.token.saturating_sub(record.holder.is_some().into());
            let (last_begun, last_ended) = *self.first_terms.get_or_insert((record.token, last_ended));
            // A run that was under way already may have missed what this call is about, so `fresh` judges its value.
            let began_after_call = record.run.finished_token() > Some(last_begun);
            // Its value may have ended since, or been taken.
            let is_shared = began_after_call && record.value.is_some();
            if self.first_read.finished_since(&record.run) && (is_shared || record.run.is_unstorable()) {
                return run::stored_result(record);
            }
            if let Some(value) = &record.value
                && (self.fresh.is_fresh(value).await? || self.tolerance.stale && !vacant)
            {
                return Ok(Decision::Done(Some(value.clone())));
            }
            let run = RunState { coalesces: false, ..record.run.clone() };
            let decision = run::start(&client.bucket, read, vacant, Kind::Lease, run, self.rules)?;
            let awaited_failure = record.just_failed().is_some() && last_ended != record.token;
            if awaited_failure && self.tolerance.stale_if_error && record.value.is_some() {
                return Err(run::failed_lately(&client.bucket, read));
            }
            Ok(decision)
        })
    }

    fn recover(&mut self, client: &Client, id: &RecordId, error: &Error) -> Option<Json> {
        if !self.tolerance.stale_if_error || !matches!(error.code(), ErrorCode::Failed | ErrorCode::Unavailable) {
            return None;
        }
        let cached = || client.with_line(id, |line, now| Some(line.memory.cached_value(now.moment)?.0));
        let old = self.seen.take().unwrap_or_else(cached)?;
        warn_of_stale(&client.bucket, id, error.message());
        Some(old)
    }
}
