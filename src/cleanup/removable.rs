//! Which records a sweep may delete.

use crate::record::read::RecordRead;
use crate::register::bucket::Bucket;
use crate::register::keys::Kind;
use crate::register::retry::LATE_MS;

/// A record that has been left alone for this long has no request on its way, and no writer that still trusts it.
pub(super) const QUIET_MS: u64 = 2 * LATE_MS;

/// The least time since the last write. 0 if the store does not tell.
pub(super) fn age_ms(bucket: &Bucket, read: &RecordRead) -> u64 {
    read.age_ms.unwrap_or(0).saturating_sub(bucket.capabilities().clock_slack_ms)
}

/// Readers aside, whom only a listing can show.
pub(super) fn is_removable(bucket: &Bucket, kind: Kind, read: &RecordRead) -> bool {
    let (Some(record), Some(now), age_ms) = (read.record(), read.store_time, age_ms(bucket, read)) else {
        return false;
    };
    // The next record's first token is the time, and must be above all of this one's.
    let is_quiet = age_ms >= QUIET_MS && record.token + QUIET_MS <= now;
    let is_held = record.holder.as_ref().is_some_and(|holder| holder.ttl_ms > age_ms);
    let is_in_use = is_held || record.pending.is_some() || record.value_end.is_some_and(|end| !end.implied);
    // Both must have one, or a sweep on the wrong prefix would delete what was meant to last.
    let is_past_retention =
        bucket.retention_ms.zip(record.retention_ms).is_some_and(|(one, other)| age_ms >= one.max(other));
    is_quiet && !is_in_use && (is_past_retention || record.of_use_ms(kind).is_some_and(|ms| ms <= age_ms))
}
