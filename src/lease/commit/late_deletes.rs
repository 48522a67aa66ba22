//! Warning that a commit's deletions are not fenced on this store.

use super::sweep::remove;
use crate::cas::bucket::Bucket;
use crate::cas::retry::Budget;
use crate::store::{Action, Body, Condition, Fault, ObjectHeaders};

/// Once for each store, and only if someone listens.
pub(super) async fn warn_of_late_deletes(bucket: &Bucket, name: &str, home: &str) {
    if bucket.listener.is_none() || bucket.store.quirks.get().checked_deletes {
        return;
    }
    let honoured = match bucket.capabilities().conditional_delete {
        None => honours_condition(bucket, name, &[home, "probe/delete"].concat()).await,
        known => known,
    };
    bucket.store.quirks.learn(|quirks| quirks.checked_deletes = honoured.is_some());
    if honoured == Some(false) {
        bucket.warn(
            name,
            "This store ignores If-Match on a delete, so a commit's deletion that is delayed on its way can remove \
             what a later commit writes to that key. Do not use a key again once a commit has deleted it.",
        );
    }
}

/// `None` if the store did not say.
async fn honours_condition(bucket: &Bucket, name: &str, key: &str) -> Option<bool> {
    let (budget, wrong) = (&mut Budget::new(bucket, name), bucket.store.backend.unused_version());
    let put = Action::Put { body: &Body::default(), headers: &ObjectHeaders::new(), condition: Condition::Always };
    budget.request(key, &put).await.ok()?;
    let Err(fault) = budget.request(key, &Action::Delete { condition: bucket.unchanged_from(Some(&wrong)) }).await
    else {
        return Some(false);
    };
    // If it stays, a later commit sweeps it up.
    let _ = remove(bucket, name, key).await;
    matches!(fault, Fault::PreconditionFailed).then_some(true)
}
