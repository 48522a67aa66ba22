//! Reading and swapping records.

use super::bucket::Bucket;
use super::retry::Budget;
use super::swap::{self, Found, ReadBack, Swapped, Write};
use crate::base::error::Result;
use crate::base::host::BoxFuture;
use crate::base::time::Moment;
use crate::model::expiry::{self, Watch};
use crate::model::keys::RecordId;
use crate::model::read::{RecordRead, StoredRecord};
use crate::model::record::{MAX_RECORD_BYTES, Record, not_a_record};
use crate::model::status::Kind;
use crate::store::{Action, Body, Fault, ObjectHeaders, Version};

/// Reads the record at `key`, whatever its name. Also tells whether a lifecycle rule will delete it.
pub(crate) async fn read_key(budget: &mut Budget<'_>, key: &str) -> Result<(RecordRead, bool), Fault> {
    let sent = budget.bucket.now();
    let reply = match budget.request(key, &Action::Get { limit: MAX_RECORD_BYTES, opaque: false }).await {
        Err(Fault::TooLarge) => return Err(Fault::Fatal(not_a_record(key))),
        other => other?,
    };
    let mut read = RecordRead { store_time: reply.now, sent, arrived: budget.bucket.now(), ..RecordRead::default() };
    if let Some(object) = reply.object {
        let record = Record::parse(key, object.body.bytes().map_or(&[], |bytes| bytes)).map_err(Fault::Fatal)?;
        read.age_ms = reply.now.zip(object.modified).map(|(now, modified)| now.saturating_sub(modified));
        read.stored = Some(StoredRecord { record, version: object.version });
    }
    Ok((read, reply.expiring))
}

pub(crate) async fn read(budget: &mut Budget<'_>, id: &RecordId) -> Result<RecordRead, Fault> {
    let (read, expiring) = read_key(budget, &id.key).await?;
    if read.record().is_some_and(|record| record.name != id.name) {
        return Err(Fault::Fatal(not_a_record(&id.key)));
    }
    if expiring {
        warn_of_lifecycle(budget.bucket, id);
    }
    Ok(read)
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
    /// When this client last wrote the record.
    pub(crate) wrote_at: Option<Moment>,
}

impl RecordWrite<'_> {
    pub(crate) async fn send(self, budget: &mut Budget<'_>) -> Swapped<Box<RecordRead>> {
        let body = match self.next.to_json() {
            Ok(text) => Body::from(text.into_bytes()),
            Err(error) => return Swapped::Rejected(error),
        };
        // Without no-transform a CDN may compress the record and change its version.
        let headers = ObjectHeaders::new().content_type("application/json").cache_control("no-store, no-transform");
        let write =
            Write { key: &self.id.key, body: &body, headers: &headers, base: self.base, wrote_at: self.wrote_at };
        let swapped = swap::swap(budget, write, &self).await;
        if let Swapped::Landed { expiring: true, .. } = swapped {
            warn_of_lifecycle(budget.bucket, self.id);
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
                Err(Fault::Forbidden(_)) if self.base.is_none() && !refused => RecordRead::default(),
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

fn warn_of_lifecycle(bucket: &Bucket, id: &RecordId) {
    if id.kind != Kind::Once && !bucket.hints.get(id).warned_of_lifecycle {
        bucket.hints.update(id, &mut |hints| hints.warned_of_lifecycle = true);
        bucket.warn(
            &id.name,
            "A lifecycle rule will delete this record, and its value and fencing with it. Narrow the rule so that \
             under this prefix it covers once/ alone.",
        );
    }
}
