//! Reading and swapping records.

use super::bucket::{Bucket, Queue};
use super::check::ensure_safe;
use super::clock;
use super::retry::Budget;
use super::swap::{self, Found, Pacing, ReadBack, Swapped, Write};
use crate::base::error::Result;
use crate::base::flight::Role;
use crate::base::host::BoxFuture;
use crate::base::sync::unless;
use crate::model::expiry::{self, Watch};
use crate::model::keys::RecordId;
use crate::model::read::{RecordRead, StoredRecord};
use crate::model::record::{MAX_RECORD_BYTES, Record, not_a_record};
use crate::model::status::Kind;
use crate::store::{Action, Body, GetReply, Object, ObjectHeaders, StoreError, Version};

/// A read that takes longer is hung or being retried, and those who wait for it send their own.
const SHARED_READ_MS: u64 = 1_000;

/// Reads the record at `key`, whatever its name. Also tells whether a lifecycle rule will delete it.
pub(crate) async fn read_key(budget: &mut Budget<'_>, key: &str) -> Result<(RecordRead, bool), StoreError> {
    let mut probed = false;
    loop {
        let (read, GetReply { expiring, unproven, .. }) = read_once(budget, key).await?;
        if !unproven || !clock::decides(budget.bucket, key, &read) {
            return Ok((read, expiring));
        }
        if std::mem::replace(&mut probed, true) {
            // Only watching is left.
            return Ok((RecordRead { store_time: None, age_ms: None, ..read }, expiring));
        }
        Box::pin(clock::prove(budget)).await?;
    }
}

async fn read_once(budget: &mut Budget<'_>, key: &str) -> Result<(RecordRead, GetReply), StoreError> {
    let (bucket, limit) = (budget.bucket, MAX_RECORD_BYTES);
    // A write's reply does not say when the store made it, and a reply with no body may not either.
    let earlier =
        bucket.feeds.find(key).and_then(|feed| feed.latest()).filter(|read| !read.own_write).unwrap_or_default();
    let get = earlier
        .version()
        .map_or(Action::Get { limit, opaque: false }, |version| Action::GetIfChanged { limit, version });
    let (sent, order) = (bucket.now(), bucket.next_order());
    let mut reply = match budget.request(key, &get).await {
        Err(StoreError::TooLarge) => return Err(StoreError::Rejected(not_a_record(key))),
        other => other?,
    };
    let mut read = RecordRead { store_time: reply.now, sent, arrived: bucket.now(), order, ..RecordRead::default() };
    if let Some(Object { version, body, mut modified, .. }) = reply.object.take() {
        read.stored = if reply.unchanged {
            modified = modified.or(earlier.modified);
            earlier.stored
        } else {
            let now = reply.now.unwrap_or(read.arrived.wall);
            let record =
                Record::parse(key, body.bytes().map_or(&[], |bytes| bytes), now).map_err(StoreError::Rejected)?;
            Some(StoredRecord { record, version })
        };
        read.age_ms = reply.now.zip(modified).map(|(now, modified)| now.saturating_sub(modified));
        read.modified = modified;
    }
    Ok((read, reply))
}

pub(crate) async fn read(budget: &mut Budget<'_>, id: &RecordId) -> Result<RecordRead, StoreError> {
    let (read, expiring) = read_key(budget, &id.key).await?;
    if read.record().is_some_and(|record| record.name != id.name) {
        return Err(StoreError::Rejected(not_a_record(&id.key)));
    }
    if expiring {
        warn_of_lifecycle(budget.bucket, id);
    }
    budget.bucket.feeds.find(&id.key).inspect(|feed| feed.publish(&read));
    Ok(read)
}

/// A read that concurrent callers share. Each gets one that began after it asked, so sharing changes no answer.
pub(crate) async fn read_shared(budget: &mut Budget<'_>, id: &RecordId) -> Result<RecordRead, StoreError> {
    let bucket = budget.bucket;
    let (feed, patience_ms) = (bucket.feeds.open(&id.key), SHARED_READ_MS.min(bucket.timeout_ms / 5));
    let leader =
        match unless(bucket.host.sleep(patience_ms), bucket.queued(Queue::Shared, feed.reads.join(false))).await {
            Some(Role::Follow(Some(shared))) => return shared,
            Some(Role::Lead(leader)) => Some(leader),
            Some(Role::Follow(None)) | None => None,
        };
    let outcome = Box::pin(read(budget, id)).await;
    if let Some(leader) = leader {
        // A denial can be the usual answer for an absent key.
        leader.finish(matches!(outcome, Ok(_) | Err(StoreError::Forbidden(_))).then(|| outcome.clone()));
    }
    outcome
}

/// [`expiry::time_to_vacancy`], carrying on from what this client's earlier calls saw.
pub(crate) fn time_to_vacancy(bucket: &Bucket, id: &RecordId, read: &RecordRead, watch: &mut Option<Watch>) -> u64 {
    if watch.is_none() && read.record().is_some_and(|record| record.holder.is_some()) {
        *watch = bucket.hints.get(id).watch;
    }
    let left_ms = expiry::time_to_vacancy(read, watch, bucket.capabilities().clock_slack_ms);
    if watch.is_some() {
        bucket.hints.update(id, &mut |hints| hints.watch.clone_from(watch));
    }
    left_ms
}

/// One write of a record.
pub(crate) struct RecordWrite<'a> {
    pub(crate) id: &'a RecordId,
    /// The version to replace. `None` creates.
    pub(crate) base: Option<&'a Version>,
    /// Its `write` must be new.
    pub(crate) next: &'a Record,
    pub(crate) pacing: Pacing,
    /// Another caller may have sent it already.
    pub(crate) resent: bool,
}

impl<'a> RecordWrite<'a> {
    pub(crate) fn new(id: &'a RecordId, base: Option<&'a Version>, next: &'a Record, pacing: Pacing) -> Self {
        Self { id, base, next, pacing, resent: false }
    }

    pub(crate) async fn send(self, budget: &mut Budget<'_>) -> Swapped<Box<RecordRead>> {
        let (bucket, Self { id, base, next, pacing, resent }) = (budget.bucket, &self);
        let body = match self.next.to_json() {
            Ok(text) => Body::from(text.into_bytes()),
            Err(error) => return Swapped::Rejected(error),
        };
        // Without no-transform a CDN may compress the record and change its version.
        let headers = ObjectHeaders::new().content_type("application/json").cache_control("no-store, no-transform");
        let write =
            Write { key: &id.key, body: &body, headers: &headers, base: *base, pacing: *pacing, resent: *resent };
        // An earlier copy may have landed before any waiting caller began.
        let (sent, order) = (bucket.now(), if *resent { 0 } else { bucket.next_order() });
        let swapped = swap::swap(budget, write, &self).await;
        if let Swapped::Landed { version, expiring } = &swapped {
            if *expiring {
                warn_of_lifecycle(bucket, id);
            }
            if let Some(feed) = bucket.feeds.find(&id.key) {
                let stored = Some(StoredRecord { record: (*next).clone(), version: version.clone() });
                let (arrived, age_ms) = (bucket.now(), Some(0));
                feed.publish(&RecordRead {
                    stored,
                    age_ms,
                    sent,
                    arrived,
                    order,
                    own_write: true,
                    ..RecordRead::default()
                });
            }
        }
        swapped
    }
}

impl ReadBack for RecordWrite<'_> {
    type Newer = Box<RecordRead>;

    fn read_back<'a>(&'a self, budget: &'a mut Budget<'_>, refused: bool) -> BoxFuture<'a, Result<Found<Self::Newer>>> {
        Box::pin(async move {
            let found = match read(budget, self.id).await {
                // Without the right to list, this is how an absent record reads.
                Err(StoreError::Forbidden(_)) if self.base.is_none() && !refused => RecordRead::default(),
                other => other?,
            };
            Ok(match &found.stored {
                Some(stored) if stored.record.write == self.next.write => Found::ThisWrite(stored.version.clone()),
                _ if found.version() == self.base => Found::Unchanged,
                _ => Found::Newer(Box::new(found)),
            })
        })
    }
}

/// For a writer that is not the holder. `None` if it landed; otherwise the newer record.
pub(crate) async fn overwrite(
    budget: &mut Budget<'_>,
    id: &RecordId,
    base: &RecordRead,
    next: Record,
) -> Result<Option<RecordRead>> {
    if budget.is_spent() {
        return Err(StoreError::ConditionFailed.into());
    }
    ensure_safe(budget.bucket, &id.name).await?;
    let next = &Record { write: budget.bucket.nonce()?, ..next };
    match RecordWrite::new(id, base.version(), next, Pacing::since(None)).send(budget).await {
        Swapped::Landed { .. } => Ok(None),
        Swapped::MovedOn { found, .. } => Ok(Some(*found)),
        Swapped::Unsettled(error) => Err(error.into_outcome_unknown()),
        Swapped::Rejected(error) => Err(error),
    }
}

fn warn_of_lifecycle(bucket: &Bucket, id: &RecordId) {
    if id.kind != Kind::Once && !bucket.hints.get(id).warned_of_lifecycle {
        bucket.hints.update(id, &mut |hints| hints.warned_of_lifecycle = true);
        bucket.warn_of(
            "lifecycle",
            &id.name,
            "A lifecycle rule will delete this record, and its value and fencing with it. Narrow the rule so that \
             under this prefix it covers once/ alone.",
        );
    }
}
