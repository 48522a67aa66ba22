//! Markers: small objects by which one listing finds the work that is owed.
//!
//! One is stored before the write that begins such a run, and deleted after the write that finishes it. Its key has the
//! token that the record had before. It is never needed again once it is spent, so a late delete does no harm.

use super::folder::delete;
use crate::base::error::{Error, ErrorCode, Result, not_json};
use crate::record::format::{Record, directory_token};
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::Budget;
use crate::store::{Action, Condition, ObjectHeaders, StoreError};

/// All of `coalesce`'s callers who want a run after the term `token` share one.
pub(crate) fn run_after(token: u64) -> String {
    format!("{token}-again")
}

/// For one try at beginning a `once` job, over a record with `token`.
pub(crate) fn for_input(bucket: &Bucket, token: u64) -> Result<String> {
    Ok(format!("{token}-{}", bucket.nonce()?))
}

pub(crate) fn key(bucket: &Bucket, id: &RecordId, marker: &str) -> String {
    bucket.layout.markers_of(id) + marker
}

pub(crate) fn check_store(bucket: &Bucket) -> Result<()> {
    let message = "This store's listings can miss a recent write, so work that is owed could go unfound. Use another \
                   store for `input`, `coalesce` and `unfinished`.";
    if bucket.capabilities().stale_listings { Err(Error::new(ErrorCode::UnsafeStore, message)) } else { Ok(()) }
}

/// Its body is the name, which a long one's key does not tell.
pub(crate) async fn store(budget: &mut Budget<'_>, id: &RecordId, marker: &str) -> Result<()> {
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
pub(crate) fn is_spent(kind: Kind, marker: &str, record: &Record) -> bool {
    directory_token(marker).is_some_and(|token| match kind {
        Kind::Lease => record.run.finished_token() > Some(token),
        _ => record.token > token && record.run.marker.as_deref() != Some(marker),
    })
}

/// If this fails, whoever next looks for unfinished work deletes it.
pub(crate) async fn remove(bucket: &Bucket, name: &str, key: String) {
    let _ = delete(bucket, &RecordId { kind: Kind::Lease, name: name.to_owned(), key }).await;
}
