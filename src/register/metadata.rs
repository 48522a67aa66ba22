//! Ceph stores the metadata name `a_b` as `a-b`, and says nothing. So a store is tried before it is given such a name.

use super::bucket::Bucket;
use super::retry::Budget;
use crate::base::error::{Error, Result, quoted};
use crate::store::{Action, Body, Condition, ObjectHeaders, StoreError};

pub(crate) async fn check_names(bucket: &Bucket, subject: &str, headers: &ObjectHeaders) -> Result<()> {
    let at_risk = headers.metadata.iter().find(|(name, value)| name.contains('_') && !value.is_empty());
    let Some((name, _)) = at_risk.filter(|_| bucket.capabilities().may_alter_metadata) else { return Ok(()) };
    let quirks = &bucket.store.quirks;
    let alters = match quirks.get().alters_underscores {
        Some(known) => known,
        None => match Box::pin(alters(bucket, subject, name)).await {
            // These credentials are for the caller's own keys alone.
            Err(StoreError::Forbidden(_)) => false,
            other => other?,
        },
    };
    quirks.learn(|quirks| quirks.alters_underscores = Some(alters));
    if alters {
        let message =
            format!("This store turns _ into - in metadata names, such as {}. Write it with -.", quoted(name));
        return Err(Error::invalid(message));
    }
    Ok(())
}

/// With the caller's own name, which a browser's CORS rule allows.
async fn alters(bucket: &Bucket, subject: &str, name: &str) -> Result<bool, StoreError> {
    let key = bucket.layout.probe(&["pending/~metadata/", &bucket.nonce().map_err(StoreError::of)?].concat());
    let (budget, headers) = (&mut Budget::new(bucket, subject), &ObjectHeaders::new().metadata(name, "1"));
    budget.request(&key, &Action::Put { body: &Body::default(), headers, condition: Condition::Always }).await?;
    let found = budget.request(&key, &Action::Head).await;
    // If it stays, it is only an empty object.
    let _ = budget.attempt(&key, &Action::Delete { condition: Condition::Always }).await;
    let altered = name.replace('_', "-");
    Ok(found?.object.is_some_and(|object| object.headers.metadata.iter().any(|(name, _)| *name == altered)))
}
