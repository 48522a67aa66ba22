//! Between winning a lease and handing it to the caller.

use super::outcome::busy;
use crate::base::error::{Error, Result};
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::base::sync::Signal;
use crate::commit::publish;
use crate::commit::sweep::sweep_after_takeover;
use crate::lease::client::Client;
use crate::lease::handle::{Handle, Phase};
use crate::lease::heartbeat::renewing_during;
use crate::lease::write;
use crate::name::AcquireParams;
use crate::record::edit::Edit;

const MAX_CATCH_UP_RENEWALS: usize = 3;

/// Finishes an earlier holder's commit, clears what a dead one staged, and makes sure that there is time left.
pub(super) async fn catch_up(client: &Client, handle: &Handle) -> Result<()> {
    // The rare paths are boxed, to keep the common one small.
    if let Some(pending) = handle.with(|state| state.stored.record.pending_commit()) {
        Box::pin(publish::publish_earlier(client, handle, &pending)).await?;
    } else if handle.with(|state| state.previous.is_some_and(|end| end.forced())) {
        let sweep = sweep_after_takeover(&client.bucket, &handle.id, handle.token);
        Box::pin(renewing_during(client, &[handle], sweep)).await;
    }
    renew_if_run_out(client, handle).await
}

pub(super) async fn renew_if_run_out(client: &Client, handle: &Handle) -> Result<()> {
    for _ in 0..MAX_CATCH_UP_RENEWALS {
        if handle.has_time(&client.bucket) {
            return Ok(());
        }
        Box::pin(write::renew(client, handle, None)).await?;
    }
    Err(too_slow())
}

pub(super) fn too_slow() -> Error {
    Error::unavailable("The store takes longer to answer than the lease lasts. Raise `ttl`.")
}

/// `maxHold` counts from when the caller gets the lease.
pub(super) fn hand_over(client: &Client, handle: &Handle, params: &AcquireParams) {
    if params.renew_for_ms > 0 {
        handle.update(|state| state.renew_until = client.bucket.now().plus(params.renew_for_ms));
    }
}

/// For leases that were won a while ago. If any has no time left, or the caller has stopped waiting (false), all are
/// given back.
pub(super) async fn hand_over_all(
    client: &Client,
    handles: &[Box<Handle>],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<bool> {
    let mut ready = Ok(());
    for handle in handles {
        let lost = |error| if handle.phase() == Phase::Lost { busy(&handle.id.name, None) } else { error };
        if ready.is_ok() {
            ready = renew_if_run_out(client, handle).await.map_err(lost);
        }
        hand_over(client, handle, params);
    }
    let all_held = handles.iter().all(|handle| handle.has_time(&client.bucket));
    let ready = ready.and_then(|()| if all_held { Ok(!stop.is_raised()) } else { Err(too_slow()) });
    if !matches!(ready, Ok(true)) {
        give_back(client, handles).await;
    }
    ready
}

/// Releases leases that no caller has used. Any that cannot be released expire.
pub(super) async fn give_back(client: &Client, handles: &[Box<Handle>]) {
    let mut releases: Vec<BoxFuture<'_, _>> = Vec::new();
    for handle in handles {
        let unused = Edit::release_unused(handle.with(|state| state.previous));
        releases.push(Box::pin(async { write::release_after_work(client, handle, unused).await.or(Ok(())) }));
    }
    let _ = read_all(releases).await;
}
