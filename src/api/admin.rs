//! Inspecting and administering leases.

use super::leases::Leases;
use crate::acquire;
use crate::base::duration::INTERVAL;
use crate::base::error::{Error, Result};
use crate::lease::inspect::{self, Page};
use crate::lease::participants::participants;
use crate::record::queue::Participant;
use crate::record::status::LeaseStatus;
use crate::register::keys::Kind;
use crate::task::forget::forget;
use crate::task::unfinished::{list_markers, owed};
use futures_core::Stream;
use futures_util::stream::{iter, try_unfold};
use futures_util::{StreamExt, TryStreamExt};
use std::time::Duration;

/// For [`Leases::revoke`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RevokeOptions {
    token: Option<u64>,
    abandon_commit: bool,
}

impl RevokeOptions {
    /// Revokes whoever holds the lease now.
    pub fn new() -> Self {
        Self::default()
    }

    /// Revokes only the term with this token.
    pub fn token(self, token: u64) -> Self {
        Self { token: Some(token), ..self }
    }

    /// Also drops a commit that cannot be published. What was published of it stays.
    pub fn abandon_commit(self) -> Self {
        Self { abandon_commit: true, ..self }
    }
}

impl Leases {
    /// One read. `None` if the name was never used.
    pub async fn inspect(&self, kind: Kind, name: &str) -> Result<Option<LeaseStatus>> {
        let bucket = &self.client.bucket;
        let call = async { inspect::inspect(&self.client, &bucket.layout.record(kind, name)?).await };
        self.report("inspect", name).of(call).await
    }

    /// The callers who have a place in a lease's queue, in their order. One listing, and a read for each.
    pub async fn waiters(&self, name: &str) -> Result<Vec<Participant>> {
        let all = self.report("waiters", name).of(participants(&self.client.bucket, name, false)).await?;
        Ok(all.into_iter().filter(|participant| participant.waiting).collect())
    }

    /// Every record whose name starts with `starts_with`, at one read each.
    pub fn list<'a>(&'a self, kind: Kind, starts_with: &'a str) -> impl Stream<Item = Result<LeaseStatus>> + 'a {
        let (client, prefix) = (&*self.client, self.client.bucket.layout.records(kind, starts_with));
        let page = move |cursor: Option<String>| {
            let prefix = prefix.clone();
            async move { inspect::list_keys(&client.bucket, starts_with, &prefix, cursor.as_deref()).await }
        };
        let read = move |keys: Vec<String>| async move { inspect::statuses(client, kind, starts_with, &keys).await };
        self.report("list", starts_with).of_stream(paged(page, read))
    }

    /// Work that is owed and that nobody is doing: `once` jobs with an input that failed or crashed, and `coalesce` names
    /// with a mark or an unfinished run. One listing, and a read for each that is owed or running.
    pub fn unfinished<'a>(&'a self, starts_with: &'a str) -> impl Stream<Item = Result<LeaseStatus>> + 'a {
        let client = &*self.client;
        let page =
            move |cursor: Option<String>| async move { list_markers(client, starts_with, cursor.as_deref()).await };
        let read = move |keys: Vec<String>| async move { owed(client, starts_with, &keys).await };
        self.report("unfinished", starts_with).of_stream(paged(page, read))
    }

    /// The status now, then each change of state, holder or value that a read every `interval` finds.
    pub fn observe<'a>(
        &'a self,
        name: &'a str,
        interval: Duration,
    ) -> impl Stream<Item = Result<Option<LeaseStatus>>> + 'a {
        let bucket = &self.client.bucket;
        let changes = try_unfold(None, move |last: Option<String>| async move {
            let (id, interval_ms) = (bucket.layout.record(Kind::Lease, name)?, INTERVAL.of(interval)?);
            let seen = inspect::observe(&self.client, &id, last.as_deref(), interval_ms).await?;
            Ok(Some((seen.status, Some(seen.digest))))
        });
        self.report("observe", name).of_stream(changes)
    }

    /// Frees a lease and fences its holder, who may believe that it holds the lease until its next write.
    /// Unless a token is given, its readers are fenced too. False if there was nothing to revoke.
    pub async fn revoke(&self, kind: Kind, name: &str, options: RevokeOptions) -> Result<bool> {
        let (bucket, RevokeOptions { token, abandon_commit }) = (&self.client.bucket, options);
        let call =
            async { acquire::revoke(&self.client, &bucket.layout.record(kind, name)?, token, abandon_commit).await };
        self.report("revoke", name).of(call).await.map_err(|error| error.about(name))
    }

    /// Lets a `once` key, or a job that is abandoned or cooling down, run again. False if there was nothing to forget.
    ///
    /// An unfinished job keeps its steps and progress, and goes on from them.
    pub async fn forget(&self, kind: Kind, name: &str) -> Result<bool> {
        self.forget_run(kind, name, false).await
    }

    /// Like [`forget`](Self::forget), and drops an unfinished job's steps and progress, so that it starts over.
    pub async fn forget_with_steps(&self, kind: Kind, name: &str) -> Result<bool> {
        self.forget_run(kind, name, true).await
    }

    async fn forget_run(&self, kind: Kind, name: &str, steps: bool) -> Result<bool> {
        let bucket = &self.client.bucket;
        let call = async { forget(&self.client, &bucket.layout.record(kind, name)?, steps).await };
        self.report("forget", name).of(call).await.map_err(|error| error.about(name))
    }
}

/// What `read` makes of each batch of each `page`.
fn paged<Listed: Future<Output = Result<Page>>, Read: Future<Output = Result<Vec<LeaseStatus>>>>(
    page: impl Fn(Option<String>) -> Listed,
    read: impl FnMut(Vec<String>) -> Read,
) -> impl Stream<Item = Result<LeaseStatus>> {
    let batches = try_unfold(Some(None), move |cursor: Option<Option<String>>| {
        let listed = cursor.map(&page);
        async move {
            let Some(listed) = listed else { return Ok::<_, Error>(None) };
            let (batches, cursor) = listed.await?;
            Ok(Some((iter(batches).map(Ok::<_, Error>), cursor.map(Some))))
        }
    });
    batches.try_flatten().and_then(read).map_ok(|statuses| iter(statuses).map(Ok)).try_flatten()
}
