//! Deleting staged objects that will never be published. A failure here costs only storage, so it is a warning.

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::MaybeSync;
use crate::base::pool::Pool;
use crate::cas::bucket::Bucket;
use crate::cas::listing::Listing;
use crate::cas::retry::Budget;
use crate::model::record::directory_token;
use crate::store::{Action, Condition};

trait Selector: Fn(&str) -> bool + MaybeSync {}
impl<T: Fn(&str) -> bool + MaybeSync> Selector for T {}

pub(super) async fn remove(bucket: &Bucket, name: &str, key: &str) -> Result<()> {
    Budget::new(bucket, name).request(key, &Action::Delete { condition: Condition::Always }).await?;
    Ok(())
}

/// Deletes the directories of earlier terms, which can no longer be committed.
pub(super) async fn sweep(bucket: &Bucket, name: &str, token: u64, committed: &str) {
    let abandoned = |directory: &str| directory != committed && directory_token(directory).is_some_and(|t| t < token);
    remove_directories(bucket, name, &bucket.layout.pending(name), &abandoned).await;
}

/// Deletes a directory that `cause` kept from being committed.
pub(super) async fn discard(bucket: &Bucket, name: &str, directory: &str, cause: &Error) {
    // Trying a store that is down would only hold up the error.
    if cause.code() != ErrorCode::Unavailable {
        remove_directories(bucket, name, &bucket.layout.pending_directory(name, directory), &|_| true).await;
    }
}

async fn remove_directories(bucket: &Bucket, name: &str, prefix: &str, selected: &dyn Selector) {
    let parent = bucket.layout.pending(name);
    let removal = async {
        let mut listing = Listing::default();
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
        Ok::<_, Error>(())
    };
    if let Err(error) = removal.await {
        bucket.warn_of(
            "leftovers",
            name,
            &["Some staged objects were left for a later commit to delete. ", error.message()].concat(),
        );
    }
}
