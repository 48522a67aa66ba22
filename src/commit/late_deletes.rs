//! Deletions. One that is delayed on its way can remove a newer object, unless the store honours its condition.

use super::preflight::has_passed_on;
use super::sweep::remove;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::lease::handle::Handle;
use crate::register::bucket::Bucket;
use crate::register::retry::Budget;
use crate::store::{Action, Body, Condition, ObjectHeaders, StoreError};

/// Leaves room for a suffix where a segment of a key can have 255 bytes.
const MAX_PROBED_SEGMENT: usize = 200;

/// An unused key that any policy for `key` is likely to cover too.
pub(super) fn unused_beside(bucket: &Bucket, key: &str) -> Result<String> {
    let segment_start = key.rfind('/').map_or(0, |slash| slash + 1);
    let stem = key.get(..key.floor_char_boundary(segment_start + MAX_PROBED_SEGMENT)).unwrap_or(key);
    Ok(format!("{stem}.{:.16}", bucket.nonce()?))
}

/// Tries a delete that harms nothing.
pub(super) async fn check_may_delete(bucket: &Bucket, name: &str, key: &str) -> Result<()> {
    let unused = unused_beside(bucket, key)?;
    let wrong = Condition::Matches(bucket.store.unused_version.as_str());
    match delete(&mut Budget::new(bucket, name), &unused, wrong).await {
        Ok(()) | Err(StoreError::ConditionFailed) => Ok(()),
        Err(fault) => Err(fault.into()),
    }
}

/// Refuses to delete `key`, which may be written again, where that could land late.
pub(super) async fn check_deletes_are_fenced(bucket: &Bucket, handle: &Handle, home: &str, key: &str) -> Result<()> {
    let quirks = &bucket.store.quirks;
    let honoured = match known_to_honour(bucket) {
        Some(known) => known,
        None => {
            let honoured = honours_condition(bucket, &handle.id.name, &[home, "probe/delete"].concat()).await?;
            // A later holder may have swept the probe away, and then the commit point will say so.
            if !honoured && has_passed_on(bucket, &handle.id, handle.token).await? {
                return Ok(());
            }
            quirks.learn(|quirks| quirks.conditional_delete = Some(honoured));
            honoured
        }
    };
    if honoured {
        return Ok(());
    }
    let message = format!(
        "This store ignores conditions on deletes, so a delayed deletion of {} could remove a newer object. If that key \
         will never be written again, use `retire` in place of `delete`. Otherwise overwrite it, as with an empty body.",
        quoted(key)
    );
    Err(Error::new(ErrorCode::UnsafeStore, message))
}

/// Whether a delete honours its condition. `None` if only a probe can tell.
pub(crate) fn known_to_honour(bucket: &Bucket) -> Option<bool> {
    bucket.capabilities().conditional_delete.or(bucket.store.quirks.get().conditional_delete)
}

/// Finds that out, on the unused `key`.
pub(crate) async fn honours_condition(bucket: &Bucket, name: &str, key: &str) -> Result<bool> {
    let (budget, wrong) = (&mut Budget::new(bucket, name), Condition::Matches(bucket.store.unused_version.as_str()));
    let put = Action::Put { body: &Body::default(), headers: &ObjectHeaders::new(), condition: Condition::Always };
    budget.request(key, &put).await?;
    let Err(fault) = budget.request(key, &Action::Delete { condition: wrong }).await else {
        return Ok(false);
    };
    // If it stays, it is swept up with its directory.
    let _ = remove(bucket, name, key).await;
    match fault {
        StoreError::ConditionFailed => Ok(true),
        fault if lacks_conditions(&fault) => Ok(false),
        fault => Err(fault.into()),
    }
}

/// Deletes `key` under `condition`, or with none on a store that takes none. There a commit can only have retired it.
pub(super) async fn delete(budget: &mut Budget<'_>, key: &str, condition: Condition<'_>) -> Result<(), StoreError> {
    match budget.request(key, &Action::Delete { condition }).await {
        Err(fault) if lacks_conditions(&fault) => {
            budget.request(key, &Action::Delete { condition: Condition::Always }).await.map(drop)
        }
        other => other.map(drop),
    }
}

fn lacks_conditions(fault: &StoreError) -> bool {
    matches!(fault, StoreError::Rejected(error) if error.code() == ErrorCode::UnsafeStore)
}
