//! Deleting staged objects that will never be published. A failure here costs only storage, so it is a warning.

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::MaybeSync;
use crate::base::pool::Pool;
use crate::record::format::directory_token;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use crate::register::listing::Listing;
use crate::register::retry::Budget;
use crate::store::{Action, Condition};
use std::collections::BTreeMap;

trait Selector: Fn(&str) -> bool + MaybeSync {}
impl<T: Fn(&str) -> bool + MaybeSync> Selector for T {}

pub(crate) async fn remove(bucket: &Bucket, name: &str, key: &str) -> Result<()> {
    Budget::new(bucket, name).request(key, &Action::Delete { condition: Condition::Always }).await?;
    Ok(())
}

/// Deletes the directories of terms before `token`, which can no longer be committed.
pub(super) async fn sweep(bucket: &Bucket, name: &str, token: u64, committed: Option<&str>) {
    warn_if_left(bucket, name, remove_abandoned(bucket, name, token, committed).await);
}

/// Deletes what earlier holders staged in vain. A write that took the lease over must have landed, with `token` and
/// with no commit pending.
pub(crate) async fn sweep_after_takeover(bucket: &Bucket, id: &RecordId, token: u64) {
    if id.kind != Kind::Lease || bucket.check_holds_objects().is_err() {
        return;
    }
    match remove_abandoned(bucket, &id.name, token, None).await {
        // Credentials that may not list or delete here are not used for commits.
        Err(error) if error.code() == ErrorCode::Denied => {}
        removal => warn_if_left(bucket, &id.name, removal),
    }
}

pub(crate) async fn remove_abandoned(bucket: &Bucket, name: &str, token: u64, committed: Option<&str>) -> Result<()> {
    let abandoned =
        |directory: &str| Some(directory) != committed && directory_token(directory).is_some_and(|t| t < token);
    remove_directories(bucket, name, &bucket.layout.pending(name), &abandoned, committed).await
}

/// Deletes a directory that `cause` kept from being committed.
pub(super) async fn discard(bucket: &Bucket, name: &str, directory: &str, cause: &Error) {
    // Trying a store that is down would only hold up the error.
    if cause.code() != ErrorCode::Unavailable {
        let home = bucket.layout.pending_directory(name, directory);
        warn_if_left(bucket, name, remove_directories(bucket, name, &home, &|_| true, None).await);
    }
}

/// Of the directory that has been `published`, only the empty folders go.
async fn remove_directories(
    bucket: &Bucket,
    name: &str,
    prefix: &str,
    selected: &dyn Selector,
    published: Option<&str>,
) -> Result<()> {
    let (parent, mut listing) = (bucket.layout.pending(name), Listing::default());
    while !listing.is_done() {
        let entries = listing.next_page(bucket, name, prefix).await?;
        let mut pool = Pool::default();
        for entry in &entries {
            let directory = entry.key.strip_prefix(&parent).and_then(|rest| rest.split_once('/'));
            if entry.key.starts_with(prefix) && directory.is_some_and(|(directory, _)| selected(directory)) {
                pool.add(0, Box::pin(remove(bucket, name, &entry.key))).await?;
            }
        }
        pool.finish().await?;
    }
    listing.folders.retain(|folder| {
        let directory = folder.strip_prefix(&parent).and_then(|rest| rest.split('/').next());
        directory.is_some_and(|directory| selected(directory) || Some(directory) == published)
    });
    remove_folders(bucket, name, listing.folders).await
}

/// The deepest first, since only an empty one can be deleted.
async fn remove_folders(bucket: &Bucket, name: &str, folders: Vec<String>) -> Result<()> {
    let mut by_depth = BTreeMap::<_, Vec<_>>::new();
    folders.iter().for_each(|folder| by_depth.entry(folder.matches('/').count()).or_default().push(folder));
    for level in by_depth.into_values().rev() {
        let mut pool = Pool::default();
        for folder in level {
            pool.add(0, Box::pin(remove(bucket, name, folder))).await?;
        }
        pool.finish().await?;
    }
    Ok(())
}

fn warn_if_left(bucket: &Bucket, name: &str, removal: Result<()>) {
    if let Err(error) = removal {
        bucket.warn_of(
            "leftovers",
            name,
            &["Some staged objects were left for a later commit to delete. ", error.message()].concat(),
        );
    }
}
