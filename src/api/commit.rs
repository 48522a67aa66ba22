//! Publishing several objects through a lease.

use super::lease::Lease;
use super::report::Report;
use super::values::encode;
use crate::base::error::Result;
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};
use crate::base::json::Json;
use crate::commit::point::commit;
use crate::commit::stage::{ChangeSource, ObjectChange, stage};
use crate::lease::handle::{Handle, Phase};
use crate::record::edit::{Edit, ValueEdit};
use crate::store::{Body, ObjectHeaders};
use bytes::Bytes;
use futures_core::Stream;
use futures_util::StreamExt;
use serde::Serialize;
use std::pin::{Pin, pin};

/// One object to write or delete. Plain objects are published first, then those marked `last`, then deletions.
#[must_use]
pub struct Change(ObjectChange);

impl Change {
    /// Writes up to 64 MiB to `key`.
    pub fn put(key: impl Into<String>, body: impl Into<Bytes>) -> Self {
        Self(ObjectChange { body: Some(Body::Bytes(body.into())), ..Self::delete(key).0 })
    }

    /// Deletes `key`, if it exists. On a store that ignores conditions on deletes, such as R2 or MinIO, the commit fails
    /// with [`UnsafeStore`](crate::ErrorCode::UnsafeStore) and changes nothing.
    pub fn delete(key: impl Into<String>) -> Self {
        let (key, headers) = (key.into(), ObjectHeaders::new());
        Self(ObjectChange { key, body: None, headers, last: false, retire: false, to_follow: 0 })
    }

    /// Deletes a key that you will never write again, so that a late deletion does no harm. It works on every store.
    pub fn retire(key: impl Into<String>) -> Self {
        Self(ObjectChange { retire: true, ..Self::delete(key).0 })
    }

    /// The headers to store the object with.
    pub fn headers(self, headers: ObjectHeaders) -> Self {
        Self(ObjectChange { headers, ..self.0 })
    }

    /// Publishes this object after the plain ones: an index, a checkpoint.
    pub fn last(self) -> Self {
        Self(ObjectChange { last: true, ..self.0 })
    }
}

impl std::fmt::Debug for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Change").field("key", &self.0.key).finish_non_exhaustive()
    }
}

/// Which half of a commit is making progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CommitPhase {
    /// Uploading, before the commit point.
    Stage,
    /// Writing the final keys, after it.
    Publish,
}

trait Progress: Fn(CommitPhase, u64) + MaybeSend + MaybeSync {}
impl<T: Fn(CommitPhase, u64) + MaybeSend + MaybeSync> Progress for T {}

/// For [`Lease::commit`].
#[derive(Default)]
#[must_use]
pub struct CommitOptions {
    value: Option<Result<Json>>,
    progress: Option<Box<dyn Progress>>,
}

impl CommitOptions {
    /// Leaves the lease's value as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the lease's value at the commit point.
    pub fn value(self, value: &(impl Serialize + ?Sized)) -> Self {
        Self { value: Some(encode(value)), ..self }
    }

    /// Called with the number of objects done so far in a phase.
    pub fn on_progress(self, progress: impl Fn(CommitPhase, u64) + MaybeSend + MaybeSync + 'static) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }
}

struct Changes<'a, S> {
    stream: Pin<&'a mut S>,
    handle: &'a Handle,
}

impl<S: Stream<Item = Result<Change>> + MaybeSend> ChangeSource for Changes<'_, S> {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<ObjectChange>>> {
        Box::pin(async {
            if self.handle.phase() != Phase::Open {
                return Err(self.handle.lost());
            }
            let change = self.stream.next().await.transpose()?;
            Ok(change.map(|change| ObjectChange { to_follow: self.stream.size_hint().0, ..change.0 }))
        })
    }
}

impl Lease {
    /// Fenced: either no change is ever published, or in the end all are; after a crash, by the next holder.
    pub fn commit<'a>(
        &'a self,
        changes: impl IntoIterator<Item = Change, IntoIter: MaybeSend + 'a>,
        options: CommitOptions,
    ) -> BoxFuture<'a, Result<()>> {
        self.commit_stream(futures_util::stream::iter(changes.into_iter().map(Ok)), options)
    }

    /// The same for changes that are made as there is room for them. An error in the stream commits nothing.
    pub fn commit_stream<'a>(
        &'a self,
        changes: impl Stream<Item = Result<Change>> + MaybeSend + 'a,
        options: CommitOptions,
    ) -> BoxFuture<'a, Result<()>> {
        // Boxed, or the compiler cannot prove a caller's future `Send` when `changes` holds a closure over references.
        Box::pin(Report::new(self.bucket(), "commit", self.name()).of(self.stage_and_commit(changes, options)))
    }

    async fn stage_and_commit(
        &self,
        changes: impl Stream<Item = Result<Change>> + MaybeSend,
        options: CommitOptions,
    ) -> Result<()> {
        let (client, handle) = (self.client(), self.handle());
        let value = options.value.transpose()?.map_or(ValueEdit::Keep, ValueEdit::Set);
        value.check()?;
        let progress = options.progress.as_deref();
        let report = |phase| move |done| progress.map_or((), |progress| progress(phase, done));
        let mut source = Changes { stream: pin!(changes), handle };
        // Out of turn, so that the heartbeat goes on.
        let pending = stage(client, handle, &mut source, &report(CommitPhase::Stage)).await?;
        let edit = Edit { value, pending, ..Edit::default() };
        self.in_turn(commit(client, handle, edit, &report(CommitPhase::Publish))).await
    }
}
