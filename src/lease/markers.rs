//! Markers: small objects by which one listing finds the work that is owed.
//!
//! One is stored before the write that begins such a run, and deleted after the write that finishes it. It goes by the
//! token that the record had before, or by 0. So a spent one is never needed again while that record lasts, and a late
//! delete does no harm.

use super::folder::delete;
use crate::base::error::{Error, ErrorCode, Result, not_json};
use crate::base::time::Moment;
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::{Budget, LATE_MS};
use crate::store::{Action, Condition, ObjectHeaders, StoreError};

pub(crate) fn key(bucket: &Bucket, id: &RecordId, marker: u64) -> String {
    format!("{}{marker}", bucket.layout.markers_of(id))
}

pub(crate) fn check_store(bucket: &Bucket) -> Result<()> {
    let message = "This store's listings can miss a recent write, so work that is owed could go unfound. Use another \
                   store for `input`, `coalesce` and `unfinished`.";
    if bucket.capabilities().stale_listings { Err(Error::new(ErrorCode::UnsafeStore, message)) } else { Ok(()) }
}

/// Its body is the name, which a long one's key does not tell.
pub(crate) async fn store(budget: &mut Budget<'_>, id: &RecordId, marker: u64) -> Result<()> {
    let (bucket, body) = (budget.bucket, &serde_json::to_vec(&id.name).map_err(not_json)?.into());
    // Under `retention` it must be made as young as its record.
    let condition = if bucket.retention_ms.is_some() { Condition::Always } else { Condition::Absent };
    let headers = &ObjectHeaders::new().content_type("application/json").cache_control("no-store");
    match budget.request(&key(bucket, id, marker), &Action::Put { body, headers, condition }).await {
        Ok(_) | Err(StoreError::ConditionFailed) => Ok(()),
        Err(fault) => Err(fault.into()),
    }
}

/// Whether `record` shows that no run needs the marker, or ever will.
pub(crate) fn is_spent(kind: Kind, marker: u64, record: &Record) -> bool {
    match kind {
        Kind::Lease => record.run.finished_token() > Some(marker),
        _ => record.token > marker && record.run.marker != Some(marker),
    }
}

/// Deletes a marker that was spent `as_of` then, unless the record could have been removed and begun anew since. One
/// that stays is deleted by whoever next looks for unfinished work.
pub(crate) async fn remove(bucket: &Bucket, id: &RecordId, marker: u64, as_of: Moment) {
    if bucket.now().since(as_of) < LATE_MS {
        let _ = delete(bucket, &RecordId { key: key(bucket, id, marker), ..id.clone() }).await;
    }
}

/// Deletes a marker if `read` shows it spent. Marker 0 stays if its record could be removed before the delete lands,
/// since the name's next record would need it again.
pub(crate) async fn remove_if_spent(bucket: &Bucket, id: &RecordId, marker: u64, read: &RecordRead) {
    let Some(record) = read.record().filter(|record| is_spent(id.kind, marker, record)) else { return };
    let age_ms = read.age_ms.unwrap_or(0).saturating_add(bucket.now().since(read.sent));
    // No sweep or `retention` removes it sooner than this after its last write.
    let least_life_ms =
        [record.of_use_ms(id.kind), record.retention_ms, bucket.retention_ms].into_iter().flatten().min();
    if marker > 0 || age_ms < LATE_MS || least_life_ms.is_none_or(|ms| age_ms.saturating_add(LATE_MS) < ms) {
        remove(bucket, id, marker, read.sent).await;
    }
}
