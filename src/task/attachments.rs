//! The objects in which `idempotent` keeps responses that are too big for a `once` record.

use crate::base::error::Result;
use crate::register::bucket::Bucket;
use crate::register::keys::{ATTACHMENT_SUFFIX, Kind, RecordId};
use crate::register::listing::Listing;
use crate::register::retry::Budget;
use crate::store::{Action, Condition};

/// What the `once` keys of `idempotent` start with. No other key has attachments, or pays for looking.
const RESPONSE_KEYS: &str = "bucket-lease.http.";

/// Deletes those of the runs up to `token`, whose result has been forgotten. True if there were any.
///
/// They are listed, since the record does not name that of a run which crashed or whose result was replaced.
pub(crate) async fn remove_attachments(bucket: &Bucket, id: &RecordId, token: u64) -> Result<bool> {
    if id.kind != Kind::Once || !id.name.starts_with(RESPONSE_KEYS) || bucket.check_holds_objects().is_err() {
        return Ok(false);
    }
    remove_up_to(bucket, &id.name, token).await.map_err(|error| {
        let code = error.code();
        error.wrap(code, "The result is gone, but its response's object may be left. Call again to delete that.")
    })
}

async fn remove_up_to(bucket: &Bucket, name: &str, token: u64) -> Result<bool> {
    let (start, mut listing, mut any) = (bucket.layout.attachments(name), Listing::default(), false);
    let run_of = |key: &str| key.strip_prefix(&start)?.strip_suffix(ATTACHMENT_SUFFIX)?.parse::<u64>().ok();
    while !listing.is_done() {
        for entry in listing.next_page(bucket, name, &start).await? {
            if run_of(&entry.key).is_some_and(|run| run <= token) {
                // No other run writes this key, so a delete that lands late does no harm.
                Budget::new(bucket, name).request(&entry.key, &Action::Delete { condition: Condition::Always }).await?;
                any = true;
            }
        }
    }
    Ok(any)
}
