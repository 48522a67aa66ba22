//! Between winning a lease and handing it to the caller.

use super::client::Client;
use super::commit::publish;
use super::handle::{Handle, Phase};
use super::write;
use crate::base::error::{Error, Result};
use crate::base::event::EventKind;
use crate::base::sync::Signal;
use crate::cas::bucket::Bucket;
use crate::model::edit::Edit;

const MAX_CATCH_UP_RENEWALS: usize = 3;

/// Finishes an earlier holder's commit and makes sure that there is time left. If that fails, or the caller has
/// stopped waiting (false), the lease is given back with `unused`.
pub(super) async fn make_ready(client: &Client, handle: &Handle, unused: Edit, stop: &Signal) -> Result<bool> {
    let ready = catch_up(&client.bucket, handle).await.map(|()| !stop.is_raised());
    if let Ok(true) = ready {
        client.bucket.report(EventKind::Acquired, &handle.id.name, Some(handle.token), None);
    } else if handle.phase() == Phase::Open {
        let edit = if ready.is_ok() { unused } else { Edit { run: unused.run, ..Edit::release(true) } };
        let _ = Box::pin(write::release_after_work(client, handle, edit)).await;
    }
    ready
}

// The rare paths are boxed, to keep small the future of every waiting caller.
async fn catch_up(bucket: &Bucket, handle: &Handle) -> Result<()> {
    if let Some(pending) = handle.with(|state| state.stored.record.pending_commit()) {
        Box::pin(publish::publish_earlier(bucket, handle, &pending)).await?;
    }
    for _ in 0..MAX_CATCH_UP_RENEWALS {
        if handle.with(|state| state.remaining_ms(bucket.now())) > 0 {
            return Ok(());
        }
        Box::pin(write::renew(bucket, handle, None)).await?;
    }
    Err(Error::unavailable("The store takes longer to answer than the lease lasts. Raise `ttl`."))
}
