//! Moving a committed directory's objects to their keys. The committer and whoever recovers run this same code, and
//! several may run it at once.

use super::late_deletes::delete;
use super::staged::{ENCODING, STAMP, Staged, Step, list_remaining};
use super::sweep::{remove, sweep};
use crate::base::error::{Error, Result, quoted};
use crate::base::host::BoxFuture;
use crate::base::pool::{OnProgress, Pool, read_all};
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::lease::heartbeat::renewing_during;
use crate::lease::records;
use crate::lease::write::renew;
use crate::record::format::PendingCommit;
use crate::register::bucket::Bucket;
use crate::register::check::copies_safely;
use crate::register::retry::Budget;
use crate::store::{Action, Condition, MAX_OBJECT_BYTES, StoreError, Version};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Small at first, so that a function allowed only 50 requests still makes progress.
const FIRST_BATCH: usize = 8;
const LARGEST_BATCH: usize = 128;

/// What a final key held just before the record was checked.
#[derive(Default)]
struct Destination {
    version: Option<Version>,
    published: bool,
    /// The read was denied, which may only mean that the key is absent.
    denied: Option<Error>,
}

struct Publisher<'a> {
    bucket: &'a Bucket,
    handle: &'a Handle,
    pending: &'a PendingCommit,
    on_progress: &'a dyn OnProgress,
    done: AtomicU64,
    conflict: AtomicBool,
    /// A copy can need rights that a get and a put do not, as when something has tagged the staged object.
    copy_refused: AtomicBool,
}

/// Publishes `pending`, renewing as it goes. False if the record has stopped naming it.
pub(super) async fn publish(
    client: &Client,
    handle: &Handle,
    pending: &PendingCommit,
    on_progress: &dyn OnProgress,
) -> Result<bool> {
    let bucket = &client.bucket;
    let (conflict, copy_refused) = Default::default();
    let publisher = Publisher { bucket, handle, pending, on_progress, done: 0.into(), conflict, copy_refused };
    let published = renewing_during(client, &[handle], publisher.run()).await?;
    if published {
        handle.update(|state| state.drained = Some(pending.directory.clone()));
    }
    Ok(published)
}

/// Publishes a commit that must be finished before this holder can go on.
pub(crate) async fn publish_earlier(client: &Client, handle: &Handle, pending: &PendingCommit) -> Result<()> {
    match publish(client, handle, pending, &|_| ()).await {
        Ok(true) => Ok(()),
        // The record is no longer as this handle knew it. A renewal finds out how.
        Ok(false) => renew(client, handle, None).await,
        Err(error) => {
            let advice = "An earlier commit must be published first, and could not be. If the cause cannot be fixed, \
                          drop it with `revoke` and `abandonCommit`.";
            let code = error.code();
            Err(error.wrap(code, advice))
        }
    }
}

impl Publisher<'_> {
    fn name(&self) -> &str {
        &self.handle.id.name
    }

    fn budget(&self) -> Budget<'_> {
        Budget::new(self.bucket, self.name())
    }

    async fn run(&self) -> Result<bool> {
        let mut batch_size = FIRST_BATCH;
        let mut stalled = self.budget();
        let mut last_seen = None;
        loop {
            let remaining = list_remaining(self.bucket, self.name(), &self.pending.directory).await?;
            let Some(first) = remaining.staged.first() else {
                // An empty directory may also have been abandoned and swept.
                let still_pending = self.still_pending().await?;
                if still_pending && remaining.others {
                    sweep(self.bucket, self.name(), self.handle.token, Some(&self.pending.directory)).await;
                }
                return Ok(still_pending);
            };
            let seen = Some((first.key.clone(), remaining.staged.len()));
            if seen != last_seen {
                (last_seen, stalled) = (seen, self.budget());
            } else if !stalled.back_off(0).await {
                let message = format!("Publishing {} keeps meeting a conflict.", quoted(&first.destination));
                return Err(Error::unavailable(message));
            }

            let may_copy = !self.pending.encoded && !self.copy_refused.load(Relaxed);
            let by_copy = may_copy && copies_safely(self.bucket, self.name()).await;
            let mut rest = remaining.staged.as_slice();
            self.conflict.store(false, Relaxed);
            while !rest.is_empty() && !self.conflict.load(Relaxed) {
                let batch;
                (batch, rest) = rest.split_at(batch_size.min(rest.len()));
                batch_size = (batch_size * 2).min(LARGEST_BATCH);
                // In this order: a version read while the directory was still pending cannot match a later commit's.
                let reads = batch.iter().map(|staged| Box::pin(self.read_destination(staged)) as BoxFuture<'_, _>);
                let destinations = read_all(reads.collect()).await?;
                if !self.still_pending().await? {
                    return Ok(false);
                }
                self.publish_batch(batch, destinations, by_copy).await?;
            }
        }
    }

    async fn still_pending(&self) -> Result<bool> {
        let read = records::read(&mut self.budget(), &self.handle.id).await?;
        Ok(read.record().and_then(|record| record.pending.as_ref()) == Some(&self.pending.directory))
    }

    async fn read_destination(&self, staged: &Staged) -> Result<Destination> {
        match self.budget().request(&staged.destination, &Action::Head).await {
            Ok(reply) => Ok(reply.object.map_or_else(Destination::default, |object| Destination {
                published: object.headers.own(STAMP) == Some(&self.pending.directory),
                version: Some(object.version),
                denied: None,
            })),
            Err(StoreError::Forbidden(error)) if staged.step != Step::Delete => {
                Ok(Destination { denied: Some(error), ..Destination::default() })
            }
            Err(fault) => Err(fault.into()),
        }
    }

    async fn publish_batch(&self, batch: &[Staged], destinations: Vec<Destination>, by_copy: bool) -> Result<()> {
        let mut pool = Pool::default();
        let mut step = Step::Put;
        for (staged, destination) in batch.iter().zip(destinations) {
            if staged.step != step {
                pool.finish().await?;
                if self.conflict.load(Relaxed) {
                    break;
                }
                step = staged.step;
            }
            let publish = async move {
                match self.apply(staged, &destination, by_copy).await {
                    Ok(()) => {
                        remove(self.bucket, self.name(), &staged.key).await?;
                        (self.on_progress)(self.done.fetch_add(1, Relaxed) + 1);
                    }
                    Err(StoreError::ConditionFailed) if destination.denied.is_none() => {
                        self.conflict.store(true, Relaxed)
                    }
                    Err(StoreError::ConditionFailed) => return destination.denied.map_or(Ok(()), Err),
                    // In a new round, because this pool has set no room aside for bodies.
                    Err(fault) if by_copy && step != Step::Delete && fault.is_permanent() => {
                        self.copy_refused.store(true, Relaxed);
                        self.conflict.store(true, Relaxed);
                    }
                    Err(fault) => return Err(fault.into()),
                }
                Ok(())
            };
            pool.add(if by_copy { 0 } else { staged.size }, Box::pin(publish)).await?;
        }
        pool.finish().await
    }

    /// Makes the final key what the commit says, if it is still as it was read.
    async fn apply(&self, staged: &Staged, destination: &Destination, by_copy: bool) -> Result<(), StoreError> {
        let budget = &mut self.budget().for_bytes(staged.size * 2).for_commit();
        let condition = self.bucket.unchanged_from(destination.version.as_ref());
        let source;
        let action = match (staged.step, condition) {
            // An unconditional delete could land late, on a later commit's object.
            (Step::Delete, Condition::Absent) => return Ok(()),
            (Step::Delete, _) => return delete(budget, &staged.destination, condition).await,
            _ if destination.published => return Ok(()),
            _ if by_copy => Action::Copy { from: &staged.key, condition },
            _ => {
                let get = Action::Get { limit: MAX_OBJECT_BYTES, opaque: true };
                // If it is gone, another publisher has been here: look again.
                let mut object = budget.request(&staged.key, &get).await?.object.ok_or(StoreError::ConditionFailed)?;
                let encoding = object.headers.own(ENCODING).map(str::to_owned);
                object.headers = object.headers.into_public().with_own(STAMP, &self.pending.directory);
                object.headers.content_encoding = encoding;
                source = object;
                Action::Put { body: &source.body, headers: &source.headers, condition }
            }
        };
        let result = budget.request(&staged.destination, &action).await;
        // Stores disagree on how to say that a copy's source is gone, as it is once another publisher has been here.
        if let (Action::Copy { .. }, Err(StoreError::Rejected(_) | StoreError::Forbidden(_))) = (&action, &result) {
            budget.request(&staged.key, &Action::Head).await?.object.ok_or(StoreError::ConditionFailed)?;
        }
        result.map(drop)
    }
}
