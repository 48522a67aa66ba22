//! Reading and swapping records.

use super::clock;
use crate::base::error::Result;
use crate::base::host::BoxFuture;
use crate::base::sync::next_order;
use crate::base::time::Moment;
use crate::record::format::{MAX_RECORD_BYTES, Record, not_a_record};
use crate::record::read::{RecordRead, StoredRecord};
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::{Budget, LATE_MS};
use crate::register::swap::{self, Found, Pacing, ReadBack, Swapped, Write};
use crate::store::{Action, Body, GetReply, Object, ObjectHeaders, StoreError, Version};
use std::sync::Arc;

/// Reads the record at `key`, whatever its name. Also tells when a lifecycle rule will delete it.
pub(crate) async fn read_key(
    budget: &mut Budget<'_>,
    key: &str,
    earlier: Option<&RecordRead>,
) -> Result<(RecordRead, Option<u64>), StoreError> {
    let mut probed = false;
    loop {
        let (bucket, (mut read, GetReply { expires_at, .. })) = (budget.bucket, read_once(budget, key, earlier).await?);
        if read.unproven && clock::decides(bucket, key, &read) {
            if !std::mem::replace(&mut probed, true) {
                Box::pin(clock::prove(budget)).await?;
                continue;
            }
            // Only watching is left.
            (read.store_time, read.age_ms) = (None, None);
        }
        if let Some(stored) = &mut read.stored {
            let now = read.store_time.unwrap_or(read.arrived.wall);
            read.has_ended_value |= stored.record.drop_ended_value(now, bucket.capabilities().clock_slack_ms);
        }
        return Ok((read, expires_at));
    }
}

async fn read_once(
    budget: &mut Budget<'_>,
    key: &str,
    earlier: Option<&RecordRead>,
) -> Result<(RecordRead, GetReply), StoreError> {
    let (bucket, limit) = (budget.bucket, MAX_RECORD_BYTES);
    // A write's reply does not say when the store made it, and a reply with no body may not either.
    let earlier = earlier.filter(|read| !read.own_write);
    let get = earlier
        .and_then(RecordRead::version)
        .map_or(Action::Get { limit, opaque: false }, |version| Action::GetIfChanged { limit, version });
    let (sent, order) = (bucket.now(), next_order());
    let mut reply = match budget.request(key, &get).await {
        Err(StoreError::TooLarge) => return Err(StoreError::Rejected(not_a_record(key))),
        other => other?,
    };
    let mut read = RecordRead {
        store_time: reply.now,
        unproven: reply.unproven,
        sent,
        arrived: bucket.now(),
        order,
        ..RecordRead::default()
    };
    if let Some(Object { version, body, mut modified, .. }) = reply.object.take() {
        read.stored = if let Some(earlier) = earlier.filter(|_| reply.unchanged) {
            (modified, read.has_ended_value) = (modified.or(earlier.modified), earlier.has_ended_value);
            earlier.stored.clone()
        } else {
            let now = reply.now.unwrap_or(read.arrived.wall);
            let record =
                Record::parse(key, body.bytes().map_or(&[], |bytes| bytes), now).map_err(StoreError::Rejected)?;
            Some(StoredRecord { record, version })
        };
        read.age_ms = reply.age_since(modified);
        read.modified = modified;
    }
    Ok((read, reply))
}

pub(crate) async fn read(budget: &mut Budget<'_>, id: &RecordId) -> Result<RecordRead, StoreError> {
    read_since(budget, id, None).await
}

/// The store may leave out a body that is as `earlier` showed it.
pub(crate) async fn read_since(
    budget: &mut Budget<'_>,
    id: &RecordId,
    earlier: Option<&RecordRead>,
) -> Result<RecordRead, StoreError> {
    let (read, expires_at) = read_key(budget, &id.key, earlier).await?;
    if read.record().is_some_and(|record| record.name != id.name) {
        return Err(StoreError::Rejected(not_a_record(&id.key)));
    }
    if let Some(ms) = expires_at {
        warn_of_lifecycle(budget.bucket, id, ms.saturating_sub(read.modified.unwrap_or(0)));
    }
    Ok(read)
}

/// One write of a record.
pub(crate) struct RecordWrite<'a> {
    pub(crate) id: &'a RecordId,
    /// The version to replace. `None` creates.
    pub(crate) base: Option<&'a Version>,
    pub(crate) base_seen: Option<Moment>,
    /// Its `write` must be new.
    pub(crate) next: &'a Record,
    pub(crate) pacing: Pacing,
    /// When another caller may have sent it already.
    pub(crate) resent: Option<Moment>,
}

impl<'a> RecordWrite<'a> {
    pub(crate) fn new(id: &'a RecordId, base: Option<&'a Version>, next: &'a Record, pacing: Pacing) -> Self {
        Self { id, base, base_seen: None, next, pacing, resent: None }
    }

    /// The request that showed the base was `sent` then. Only a place, which fences nothing, does without this.
    pub(crate) fn seen_at(self, sent: Moment) -> Self {
        Self { base_seen: Some(sent), ..self }
    }

    pub(crate) async fn send(self, budget: &mut Budget<'_>) -> Swapped<Arc<RecordRead>> {
        let (bucket, Self { id, base, base_seen, pacing, resent, .. }) = (budget.bucket, &self);
        let body = match self.next.to_json() {
            Ok(text) => Body::from(text.into_bytes()),
            Err(error) => return Swapped::Rejected(error),
        };
        // Without no-transform a CDN may compress the record and change its version.
        let headers = ObjectHeaders::new().content_type("application/json").cache_control("no-store, no-transform");
        let write = Write {
            key: &id.key,
            body: &body,
            headers: &headers,
            base: *base,
            base_seen: *base_seen,
            pacing: *pacing,
            resent: *resent,
        };
        let swapped = swap::swap(budget, write, &self).await;
        if let Swapped::Landed { expires_at: Some(ms), .. } = swapped {
            warn_of_lifecycle(bucket, id, ms.saturating_sub(bucket.corrected_wall_ms()));
        }
        swapped
    }
}

impl ReadBack for RecordWrite<'_> {
    type Newer = Arc<RecordRead>;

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
                _ => Found::Newer(Arc::new(found)),
            })
        })
    }
}

/// For a record that a rule will delete `after_ms` after its last write.
fn warn_of_lifecycle(bucket: &Bucket, id: &RecordId, after_ms: u64) {
    let advice = match bucket.retention_ms {
        Some(retention_ms) if after_ms + LATE_MS >= retention_ms => return,
        Some(_) => "Make the rule no shorter than this client's `retention`.",
        None if id.kind == Kind::Once => return,
        None => "Narrow the rule so that under this prefix it covers once/ alone, or give every client a `retention`.",
    };
    if !bucket.store.quirks.get().warned_of_lifecycle {
        bucket.store.quirks.learn(|quirks| quirks.warned_of_lifecycle = true);
        let message = format!("A lifecycle rule will delete this record, and its value and fencing with it. {advice}");
        bucket.warn_of("lifecycle", &id.name, &message);
    }
}
