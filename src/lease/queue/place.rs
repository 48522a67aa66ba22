//! A waiter's own place: stored, renewed and deleted.

use super::folder::{Folder, delete};
use crate::base::error::Result;
use crate::base::sync::unless;
use crate::base::time::Moment;
use crate::cas::bucket::Bucket;
use crate::cas::records::RecordWrite;
use crate::cas::retry::Budget;
use crate::cas::swap::{Pacing, Swapped};
use crate::lease::client::{AcquireParams, Client};
use crate::lease::handle::{Handle, OldPlace};
use crate::model::keys::RecordId;
use crate::model::record::Record;
use crate::store::Version;

/// A dead waiter holds up the queue for this long.
const TTL_MS: u64 = 10_000;
const RENEW_MS: u64 = 6_000;
const RETRY_MS: u64 = 1_000;
pub(super) const REMOVAL_MS: u64 = 3_000;

pub(super) struct OwnPlace {
    pub(super) file: String,
    pub(super) id: RecordId,
    record: Record,
    version: Option<Version>,
    pub(super) renew_at: Moment,
}

impl OwnPlace {
    pub(super) fn new(client: &Client, folder: &Folder<'_>, file: String, params: &AcquireParams) -> Result<Self> {
        let (id, params) = (folder.id(&file), AcquireParams { ttl_ms: TTL_MS, ..params.clone() });
        let record = client.acquired(&id, Record { name: id.name.clone(), ..Record::default() }, &params, false)?;
        Ok(Self { file, id, record, version: None, renew_at: client.bucket.now() })
    }

    /// Stores or renews it. A waiter that was taken for dead gets its old place back.
    pub(super) async fn store(&mut self, folder: &Folder<'_>) -> Result<()> {
        let (bucket, sent) = (folder.bucket, folder.bucket.now());
        self.renew_at = sent.plus(RETRY_MS);
        self.record.write = bucket.nonce()?;
        let write = RecordWrite::new(&self.id, self.version.as_ref(), &self.record, Pacing::since(None));
        match write.send(&mut Budget::new(bucket, folder.name)).await {
            Swapped::Landed { version, .. } => (self.version, self.renew_at) = (Some(version), sent.plus(RENEW_MS)),
            Swapped::MovedOn { found, .. } => (self.version, self.renew_at) = (found.version().cloned(), sent),
            Swapped::Unsettled(error) | Swapped::Rejected(error) => {
                self.renew_at = bucket.now().plus(RETRY_MS);
                return Err(error);
            }
        }
        Ok(())
    }
}

/// False if it may still be there. It then expires.
pub(super) async fn remove(bucket: &Bucket, id: &RecordId, limit_ms: u64) -> bool {
    matches!(unless(bucket.host.sleep(limit_ms), delete(bucket, id)).await, Some(Ok(())))
}

/// Deletes the place that a holder came from. Its heartbeat tries first, and its release if that failed.
pub(crate) async fn remove_old_place(bucket: &Bucket, handle: &Handle) {
    let (Some(OldPlace { key, .. }), ttl_ms) = handle.with(|state| (state.old_place.clone(), state.ttl_ms)) else {
        return;
    };
    let id = RecordId { key, ..handle.id.clone() };
    // A renewal waits for this.
    let removed = Box::pin(remove(bucket, &id, REMOVAL_MS.min(ttl_ms / 4))).await;
    handle.update(|state| state.old_place = (!removed).then_some(OldPlace { key: id.key, tried: true }));
}
