//! Looking before the commit point at the final keys, on stores where what is there can keep a commit from publishing.

use crate::base::error::{Error, Result, quoted};
use crate::base::pool::Pool;
use crate::register::bucket::Bucket;
use crate::register::retry::Budget;
use crate::store::{Action, HasSnapshots, Obstacles, StoreError};
use std::collections::BTreeSet;

pub(super) async fn check_key(bucket: &Bucket, name: &str, key: &str, deleting: bool) -> Result<()> {
    let has_obstacles = bucket.capabilities().has_obstacles;
    if !has_obstacles && !bucket.store.quirks.get().gives_generations {
        return Ok(());
    }
    let Some(found) = obstacles_at(bucket, name, key).await? else { return Ok(()) };
    refuse(key, if deleting { found.to_delete } else { found.to_write })?;
    if !deleting || !has_obstacles {
        return Ok(());
    }
    match Budget::new(bucket, name).request(key, &HasSnapshots).await {
        // They are someone's backups, so they are not deleted with it.
        Ok(any) => refuse(key, any.then_some("has snapshots, so it cannot be deleted. Delete those first.")),
        // Not every kind of account has them.
        Err(fault) if fault.is_permanent() => Ok(()),
        Err(fault) => Err(fault.into()),
    }
}

/// Refuses to write `keys` if a folder of one is an object.
pub(super) async fn check_folders(bucket: &Bucket, name: &str, keys: &[&str]) -> Result<()> {
    let mut folders = BTreeSet::new();
    for key in keys.iter().filter(|_| bucket.capabilities().has_obstacles) {
        folders.extend(key.match_indices('/').filter_map(|(end, _)| key.get(..end)));
    }
    let mut pool = Pool::default();
    for folder in folders {
        let check = async move { refuse(folder, obstacles_at(bucket, name, folder).await?.and_then(|it| it.to_nest)) };
        pool.add(0, Box::pin(check)).await?;
    }
    pool.finish().await
}

async fn obstacles_at(bucket: &Bucket, name: &str, key: &str) -> Result<Option<Obstacles>> {
    match Budget::new(bucket, name).request(key, &Action::Head).await {
        // Publishing may not need this right.
        Err(StoreError::Forbidden(_)) => Ok(None),
        reply => Ok(reply?.object.map(|object| object.headers.attributes.obstacles)),
    }
}

fn refuse(key: &str, obstacle: Option<&str>) -> Result<()> {
    obstacle.map_or(Ok(()), |words| Err(Error::invalid(format!("The key {} {words}", quoted(key))).about(key)))
}
