//! When a lease is renewed. A host asks [`poll_timeout`] when to wake, and calls [`handle_timeout`] if told to renew.

use super::client::Client;
use super::folder::remove_old_place;
use super::handle::{Handle, HandleState, Phase};
use super::write;
use crate::base::error::Result;
use crate::base::sync::{Signal, unless};
use crate::base::time::Moment;
use futures_util::FutureExt;
use futures_util::future::{join, join_all, try_join};

/// A timer does not count time for which the machine slept, so long waits look at the clocks this often.
const LONGEST_SLEEP_MS: u64 = 10_000;
const MAX_RETRY_MS: u64 = 30_000;

/// It holds until the handle changes.
#[cfg_attr(feature = "js", derive(serde::Serialize, tsify::Tsify), serde(rename_all = "camelCase"))]
pub(crate) struct Timeout {
    /// [`handle_timeout`] has something to do.
    pub(crate) renew_now: bool,
    /// When to poll again, also during a renewal. `None` if the lease is not held, until a write revives it.
    pub(crate) poll_in_ms: Option<u64>,
}

pub(crate) fn poll_timeout(state: &HandleState, now: Moment) -> Timeout {
    let remaining_ms = state.remaining_ms(now);
    let due_in_ms = state.next_renewal().map(|at| now.until(at));
    let sleep_ms = due_in_ms.filter(|ms| *ms > 0).unwrap_or(u64::MAX).min(remaining_ms).min(LONGEST_SLEEP_MS);
    Timeout {
        renew_now: remaining_ms > 0 && (due_in_ms == Some(0) || state.has_place_to_delete()),
        poll_in_ms: (remaining_ms > 0).then_some(sleep_ms),
    }
}

/// Renews, unless a write that went first has done so. A fair holder's first timeout deletes its place in the queue.
pub(crate) async fn handle_timeout(client: &Client, handle: &Handle) {
    if handle.with(HandleState::has_place_to_delete) {
        remove_old_place(&client.bucket, handle).await;
    }
    if handle.with(|state| poll_timeout(state, client.bucket.now()).renew_now) {
        renew_or_postpone(client, handle).await;
    }
}

/// Runs `work`, which has the handles' turns to write, and renews meanwhile even if their heartbeats are off.
pub(crate) async fn renewing_during<T>(client: &Client, handles: &[&Handle], work: impl Future<Output = T>) -> T {
    let over = Signal::default();
    join(over.raised_after(work), renew_all_until(client, handles, &over)).await.0
}

/// The same for a wait. If that fails, its caller is not kept for a renewal that the same outage holds up.
pub(crate) async fn renewing_unless_failed<T>(
    client: &Client,
    handles: &[&Handle],
    wait: impl Future<Output = Result<T>>,
) -> Result<T> {
    let over = Signal::default();
    Ok(try_join(over.raised_after(wait), renew_all_until(client, handles, &over).map(Ok)).await?.0)
}

async fn renew_all_until(client: &Client, handles: &[&Handle], over: &Signal) {
    let mut renewals = Vec::new();
    for handle in handles {
        renewals.push(Box::pin(renew_until(client, handle, over)));
    }
    join_all(renewals).await;
}

async fn renew_until(client: &Client, handle: &Handle, over: &Signal) {
    while handle.phase() == Phase::Open {
        unless(over.raised(), client.bucket.host.sleep(handle.with(|state| client.bucket.now().until(state.renew_at))))
            .await;
        if over.is_raised() {
            break;
        }
        renew_or_postpone(client, handle).await;
    }
}

async fn renew_or_postpone(client: &Client, handle: &Handle) {
    let Err(error) = write::renew(client, handle, None).await else { return };
    if handle.phase() == Phase::Open {
        let (now, message) = (client.bucket.now(), format!("A renewal failed. {}", error.message()));
        client.bucket.warn_of_term("renewal", &handle.id.name, handle.public_token(), &message);
        handle.update(|state| {
            state.renew_at = now.plus((state.ttl_ms / 10).min(MAX_RETRY_MS));
            state.problem = Some(message);
        });
    }
}
