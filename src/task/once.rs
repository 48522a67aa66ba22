//! `once`: one run for each key, and its result for every caller.

use super::run::{self, FirstRead, RunRules};
use crate::acquire::policy::{Decision, Policy};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::base::json::Json;
use crate::lease::client::Client;
use crate::lease::markers;
use crate::record::format::check_size;
use crate::record::read::RecordRead;
use crate::record::run::{RunState, State};
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};

const MAX_INPUT_BYTES: usize = 16 * 1024;

pub(crate) struct OncePolicy {
    fingerprint: Option<String>,
    keep_ms: Option<u64>,
    input: Option<Json>,
    rules: RunRules,
    first_read: FirstRead,
}

impl OncePolicy {
    /// `fingerprint` is a SHA-256 in hex.
    pub(crate) fn new(fingerprint: Option<String>, keep_ms: Option<u64>, input: Option<Json>, rules: RunRules) -> Self {
        Self { fingerprint, keep_ms, input, rules, first_read: FirstRead::default() }
    }
}

impl Policy for OncePolicy {
    fn kind(&self) -> Kind {
        Kind::Once
    }

    fn check(&self, bucket: &Bucket) -> Result<()> {
        if self.input.is_some() {
            check_size("input", self.input.as_ref(), MAX_INPUT_BYTES)?;
            markers::check_store(bucket)?;
        }
        bucket.check_retained("`keep`", self.keep_ms.unwrap_or(0)).and(self.rules.check(bucket))
    }

    fn expects_no_record(&self) -> bool {
        true
    }

    fn decide<'a>(
        &'a mut self,
        client: &'a Client,
        _: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(async move {
            let (mut run, keep_ms) = (RunState::default(), self.keep_ms.or(client.bucket.retention_ms));
            if let Some(record) = read.record() {
                run = record.run.clone();
                // Saved steps belong to the request that made them.
                let saved_for = record.saved.as_ref().and_then(|saved| saved.fingerprint.clone());
                run.fingerprint = saved_for.or(run.fingerprint);
                let awaited = self.first_read.finished_since(&run);
                let finished = run.state == State::Finished;
                if finished && !awaited && keep_ms.is_some_and(|keep| result_age(&client.bucket, read, &run) >= keep) {
                    run = run.cleared();
                } else if run.fingerprint.is_some() && self.fingerprint.is_some() && run.fingerprint != self.fingerprint
                {
                    let message = "This key was used before with another fingerprint. Give a new request a new key.";
                    return Err(Error::new(ErrorCode::Mismatch, message));
                } else if finished {
                    return run::stored_result(record);
                }
            }
            run.fingerprint = self.fingerprint.clone().or(run.fingerprint);
            run.input = self.input.clone().or(run.input);
            if run.input.is_some() && run.marker.is_none() {
                run.marker = Some(read.record().map_or(0, |record| record.token));
            }
            run::start(&client.bucket, read, vacant, Kind::Once, RunState { keep_ms, ..run }, self.rules)
        })
    }
}

/// Errs towards keeping a result. The finish is the last write to a finished record.
fn result_age(bucket: &Bucket, read: &RecordRead, run: &RunState) -> u64 {
    match read.age_ms {
        Some(age_ms) => age_ms.saturating_sub(bucket.capabilities().clock_slack_ms),
        None => bucket.host.wall_ms().saturating_sub(run.finished.map_or(u64::MAX, |finish| finish.at)),
    }
}
