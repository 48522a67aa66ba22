//! `coalesce`: a run that starts after each call, and one for all the calls that come during another.
//!
//! A caller that finds a run under way stores a marker and then reads the record. The runner releases and then lists the
//! markers. Both write before they look, so one of them starts the next run. The record itself is left to the runner.

use super::run::{self, RunRules};
use crate::acquire::policy::{Decision, Policy};
use crate::base::error::Result;
use crate::base::host::BoxFuture;
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::lease::markers;
use crate::record::read::RecordRead;
use crate::record::run::RunState;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use crate::register::listing::Listing;
use crate::register::retry::Budget;
use crate::store::Action;

pub(crate) struct CoalescePolicy {
    rules: RunRules,
    /// Any run with a higher token will do.
    after: Option<u64>,
    /// The term during which this caller stored a marker.
    marked: Option<u64>,
}

impl CoalescePolicy {
    /// `after` is the token of the run that this caller has just finished, if any.
    pub(crate) fn new(rules: RunRules, after: Option<u64>) -> Self {
        Self { rules, after, marked: None }
    }

    async fn mark(&mut self, bucket: &Bucket, id: &RecordId, token: u64) -> Result<Decision> {
        let budget = &mut Budget::new(bucket, &id.name);
        // Whoever stored one that is there already sees to it that the runner does not miss it.
        if self.marked == Some(token)
            || budget.request(&markers::key(bucket, id, token), &Action::Head).await?.object.is_some()
        {
            return Ok(Decision::Done(None));
        }
        markers::store(budget, id, token).await?;
        self.marked = Some(token);
        Ok(Decision::Later(0))
    }
}

impl Policy for CoalescePolicy {
    fn kind(&self) -> Kind {
        Kind::Lease
    }

    fn check(&self, bucket: &Bucket) -> Result<()> {
        markers::check_store(bucket).and(self.rules.check(bucket))
    }

    fn decide<'a>(
        &'a mut self,
        client: &'a Client,
        id: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(async move {
            let (token, run) = read.record().map(|record| (record.token, record.run.clone())).unwrap_or_default();
            let after = *self.after.get_or_insert(token);
            // If that run does not finish, its own marker stays.
            if run.coalesces && run.log.last().is_some_and(|attempt| attempt.token > after) {
                return Ok(Decision::Done(None));
            } else if !vacant {
                return self.mark(&client.bucket, id, token).await;
            }
            // That of a run which did not finish is still there, and serves for this one too.
            let run = RunState { coalesces: true, marker: run.marker.or(Some(token)), ..run };
            run::start(&client.bucket, read, vacant, Kind::Lease, run, self.rules)
        })
    }
}

/// For a run that has finished: deletes the markers that it has served. True if calls came while it ran.
pub(crate) async fn owes_another(client: &Client, handle: &Handle) -> Result<bool> {
    let (bucket, id, record) = (&client.bucket, &handle.id, handle.with(|state| state.stored.record.clone()));
    let (prefix, mut listing, mut owes) = (bucket.layout.markers_of(id), Listing::default(), false);
    while !listing.is_done() {
        let entries = listing.next_page(bucket, &id.name, &prefix).await.map_err(|error| {
            let code = error.code();
            error.wrap(code, "The run has finished, and `unfinished` tells whether another is owed.").about(&id.name)
        })?;
        for (.., marker) in entries.iter().filter_map(|entry| bucket.layout.parse_marker(&entry.key)) {
            owes |= marker == handle.token;
            if markers::is_spent(id.kind, marker, &record) {
                markers::remove(bucket, id, marker, handle.with(|state| state.sent)).await;
            }
        }
    }
    Ok(owes)
}
