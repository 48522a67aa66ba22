//! Between winning a lease and handing it to the caller.

use super::client::{AcquireParams, Client};
use super::commit::publish;
use super::commit::sweep::sweep_after_takeover;
use super::handle::{Handle, Phase};
use super::heartbeat::renewing_during;
use super::outcome::busy;
use super::write;
use crate::base::error::{Error, Result};
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::base::sync::Signal;
use crate::cas::bucket::Bucket;
use crate::model::edit::Edit;

const MAX_CATCH_UP_RENEWALS: usize = 3;

/// Finishes an earlier holder's commit, clears what a dead one staged, and makes sure that there is time left. If that
/// fails, or the caller has stopped waiting (false), the lease is given back with `unused`.
pub(super) async fn make_ready(client: &Client, handle: &Handle, unused: Edit, stop: &Signal) -> Result<bool> {
    let ready = catch_up(&client.bucket, handle).await.map(|()| !stop.is_raised());
    if let Ok(true) = ready {
        return ready;
    }
    if handle.phase() == Phase::Open {
        let edit = if ready.is_ok() { unused } else { Edit { run: unused.run, ..Edit::release(true) } };
        let _ = Box::pin(write::release_after_work(client, handle, edit)).await;
    }
    ready
}

// The rare paths are boxed, to keep small the future of every waiting caller.
async fn catch_up(bucket: &Bucket, handle: &Handle) -> Result<()> {
    if let Some(pending) = handle.with(|state| state.stored.record.pending_commit()) {
        Box::pin(publish::publish_earlier(bucket, handle, &pending)).await?;
    } else if handle.with(|state| state.previous.is_some_and(|end| end.forced())) {
        let sweep = sweep_after_takeover(bucket, &handle.id, handle.token);
        Box::pin(renewing_during(bucket, &[handle], sweep)).await;
    }
    for _ in 0..MAX_CATCH_UP_RENEWALS {
        if handle.with(|state| state.remaining_ms(bucket.now())) > 0 {
            return Ok(());
        }
        Box::pin(write::renew(bucket, handle, None)).await?;
    }
    Err(too_slow())
}

pub(crate) fn too_slow() -> Error {
    Error::unavailable("The store takes longer to answer than the lease lasts. Raise `ttl`.")
}

/// For leases that were won a while before their caller is to get them. Makes sure that all have time left, and counts
/// `maxHold` from now. If that fails, or the caller has stopped waiting (false), they are given back.
pub(crate) async fn hand_over(
    client: &Client,
    handles: &[Box<Handle>],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<bool> {
    let (bucket, mut ready) = (&client.bucket, Ok(()));
    for handle in handles {
        if ready.is_ok() && handle.with(|state| state.remaining_ms(bucket.now())) == 0 {
            let lost = |error| if handle.phase() == Phase::Lost { busy(&handle.id.name, None) } else { error };
            ready = Box::pin(write::renew(bucket, handle, None)).await.map_err(lost);
        }
        if params.renew_for_ms > 0 {
            handle.update(|state| state.renew_until = bucket.now().plus(params.renew_for_ms));
        }
    }
    let all_held = handles.iter().all(|handle| handle.with(|state| state.remaining_ms(bucket.now())) > 0);
    let ready = ready.and_then(|()| if all_held { Ok(!stop.is_raised()) } else { Err(too_slow()) });
    if !matches!(ready, Ok(true)) {
        give_back(client, handles).await;
    }
    ready
}

/// Releases leases that no caller has used. Any that cannot be released expire.
pub(crate) async fn give_back(client: &Client, handles: &[Box<Handle>]) {
    let mut releases = Vec::new();
    for handle in handles {
        let unused = Edit::release_unused(handle.with(|state| state.previous));
        releases
            .push(Box::pin(async { write::release_after_work(client, handle, unused).await.or(Ok(())) })
                as BoxFuture<'_, _>);
    }
    let _ = read_all(releases).await;
}
