//! A store with no clock, such as an R2 binding, lends this machine's, which each write's date sets. Until there has been
//! one, it may be a laptop's that is hours fast. So a probe is written first, wherever a decision would rest on it.

use crate::base::flight::Role;
use crate::base::sync::unless;
use crate::record::expiry::time_to_vacancy;
use crate::record::read::RecordRead;
use crate::register::bucket::{Bucket, Queue};
use crate::register::keys::Kind;
use crate::register::retry::Budget;
use crate::store::{Action, Body, Condition, ObjectHeaders, StoreError};

/// Whether the time in `read` could end a term, a value, a cooldown or a result's `keep`, or choose a period.
pub(super) fn decides(bucket: &Bucket, key: &str, read: &RecordRead) -> bool {
    let is_of = |kind| key.starts_with(&bucket.layout.records(kind, ""));
    is_of(Kind::Every)
        || read.record().is_some_and(|record| match record.holder {
            _ if record.value_end.is_some() => true,
            Some(_) => time_to_vacancy(read, &mut None, bucket.capabilities().clock_slack_ms) == 0,
            None => is_of(Kind::Once) || record.just_failed().is_some_and(|failed| failed.cooldown_ms > 0),
        })
}

/// Concurrent callers share one probe, for as long as one request may take.
pub(crate) async fn prove(budget: &mut Budget<'_>) -> Result<(), StoreError> {
    let bucket = budget.bucket;
    budget.unreserve();
    let joined = bucket.queued(Queue::Request, bucket.store.clock_probe.join());
    let role = unless(bucket.host.sleep(bucket.timeout_ms * 3 / 10), joined).await;
    if let Some(Role::Follow(true)) = role {
        return Ok(());
    }
    // A key of its own, since R2 takes one write a second to each.
    let key = bucket.layout.probe(&["pending/~clock/", &bucket.nonce().map_err(StoreError::of)?].concat());
    let put = Action::Put { body: &Body::default(), headers: &ObjectHeaders::new(), condition: Condition::Always };
    budget.request(&key, &put).await?;
    if let Some(Role::Lead(leader)) = role {
        leader.finish(true);
    }
    // If it stays, it is only an empty object.
    let _ = budget.attempt(&key, &Action::Delete { condition: Condition::Always }).await;
    Ok(())
}
