//! Finding out before the commit point whether the final keys may be written, by a write that cannot succeed.
//!
//! That write is a copy of an object that does not exist. A put under a wrong `If-Match` would not do, since some
//! stores let it create a missing key. Azure does not, and has no copy to try, so there it is such a put.

use super::late_deletes::unused_beside;
use super::sweep::remove;
use crate::base::error::Result;
use crate::base::pool::Pool;
use crate::register::bucket::Bucket;
use crate::register::retry::Budget;
use crate::store::{Action, Body, Condition, ObjectHeaders, StoreError};
use std::collections::BTreeMap;

/// The first key that a commit writes in each folder. Policies mostly go by folder, and each try costs a request.
#[derive(Default)]
pub(super) struct Samples(BTreeMap<String, String>);

impl Samples {
    pub(super) fn add(&mut self, key: &str) {
        let folder = key.rsplit_once('/').map_or("", |(folder, _)| folder);
        self.0.entry(folder.to_owned()).or_insert_with(|| key.to_owned());
    }

    pub(super) fn keys(&self) -> Vec<&str> {
        self.0.values().map(String::as_str).collect()
    }
}

pub(super) async fn check_may_write(bucket: &Bucket, name: &str, home: &str, samples: &Samples) -> Result<()> {
    let prober = Prober { bucket, name, source: [home, "probe/nothing"].concat() };
    // A binding has no copy, and no policy either.
    let can_copy = bucket.capabilities().conditional_copy != Some(false);
    let by_put = bucket.capabilities().has_obstacles;
    if samples.0.is_empty() || !(by_put || can_copy && prober.is_proved(&[home, "probe/copy"].concat()).await) {
        return Ok(());
    }
    let mut pool = Pool::default();
    for key in samples.0.values() {
        pool.add(0, if by_put { Box::pin(prober.check_by_put(key)) } else { Box::pin(prober.check(key)) }).await?;
    }
    pool.finish().await
}

struct Prober<'a> {
    bucket: &'a Bucket,
    name: &'a str,
    source: String,
}

impl Prober<'_> {
    /// Not retried: stores disagree on how to say that a source is absent, and only a denial matters.
    async fn copy_to(&self, key: &str, condition: Condition<'_>) -> Result<(), StoreError> {
        let copy = Action::Copy { from: &self.source, condition };
        Budget::new(self.bucket, self.name).attempt(key, &copy).await.map(drop)
    }

    /// Whether the copy writes nothing, and is not denied, on a key of the library's own that may be written.
    async fn is_proved(&self, own_key: &str) -> bool {
        let quirks = &self.bucket.store.quirks;
        if let Some(known) = quirks.get().refuses_absent_source {
            return known;
        }
        let verdict = match self.copy_to(own_key, Condition::Absent).await {
            Err(StoreError::ConditionFailed | StoreError::Rejected(_)) => Some(true),
            Err(StoreError::Forbidden(_)) => Some(false),
            // A store that knows nothing of copies takes one for an empty put, and gives no result.
            other => {
                let _ = remove(self.bucket, self.name, own_key).await;
                other.ok().map(|()| false)
            }
        };
        quirks.learn(|quirks| quirks.refuses_absent_source = verdict);
        verdict == Some(true)
    }

    /// Beside `key`, so that a store that took the put after all would lose nothing.
    async fn check_by_put(&self, key: &str) -> Result<()> {
        let (unused, wrong) = (unused_beside(self.bucket, key)?, self.bucket.store.unused_version.as_str());
        let put = Action::Put {
            body: &Body::default(),
            headers: &ObjectHeaders::new(),
            condition: Condition::Matches(wrong),
        };
        match Budget::new(self.bucket, self.name).attempt(&unused, &put).await {
            Err(StoreError::Forbidden(error)) => Err(error),
            Err(_) => Ok(()),
            Ok(_) => remove(self.bucket, self.name, &unused).await,
        }
    }

    /// A policy may demand either condition, so a key is closed only if it is denied under both.
    async fn check(&self, key: &str) -> Result<()> {
        let wrong = Condition::Matches(self.bucket.store.unused_version.as_str());
        if let Err(StoreError::Forbidden(_)) = self.copy_to(key, Condition::Absent).await
            && let Err(StoreError::Forbidden(error)) = self.copy_to(key, wrong).await
        {
            return Err(error);
        }
        Ok(())
    }
}
