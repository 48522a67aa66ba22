//! Leases on the store, through the public API.

use super::lossy::lossy;
use super::report::{Checked, ensure};
use super::rig::Rig;
use crate::api::{AcquireOptions, Leases, UpdateOptions};
use crate::base::error::{Error, ErrorCode};
use crate::record::status::TermEnd;
use futures_util::future::join_all;
use std::time::Duration;

const NAME: &str = "job";
const CLIENTS: usize = 3;
/// Longer than any run.
pub(super) const LONG: Duration = Duration::from_secs(24 * 60 * 60);

/// With no heartbeat and no release on drop, nothing is still writing when the run cleans up.
pub(super) fn manual(ttl: Duration) -> AcquireOptions {
    AcquireOptions::new().ttl(ttl).auto_renew(false).release_on_drop(false)
}

pub(super) async fn takeover(rig: &Rig) -> Checked {
    let (holder, rival) = (rig.client(rig.own.store(), "takeover")?, rig.client(rig.peer.store(), "takeover")?);
    let stale = holder.acquire(NAME, manual(LONG)).await?;
    ensure!(rival.try_acquire(NAME, manual(LONG)).await?.is_none(), "A lease that was held was given to another.");
    stale.set_value("first").await?;

    let shortest_ttl = if rig.bucket().capabilities().one_write_a_second { 3 } else { 1 };
    stale.renew_for(Duration::from_secs(shortest_ttl)).await?;
    let lease = rival.acquire(NAME, manual(LONG).wait(LONG)).await?;
    ensure!(!stale.held(), "A lease was taken over before its holder's time was up.");
    let follows = lease.token() > stale.token() && lease.previous() == Some(TermEnd::Expired);
    ensure!(follows && lease.value()? == Some("first".to_owned()), "A takeover lost the token or the value.");

    let refusal = stale.set_value("stale").await.err().map(|error| error.code());
    ensure!(refusal == Some(ErrorCode::Lost), "A replaced holder's write ended as {refusal:?}, and should be Lost.");
    Ok(lease.release_with("second").await?)
}

/// Clients count up in turn, while three in four of their writes are lost, repeated or left unanswered.
pub(super) async fn lost_replies(rig: &Rig) -> Checked {
    let clients = (0..CLIENTS).map(|index| async move {
        count_twice(rig.client(lossy(rig.connection(index).store(), index), "lost-replies")?).await
    });
    let mut counts = Vec::new();
    for outcome in join_all(clients).await {
        counts.extend(outcome?);
    }
    counts.sort_unstable();
    ensure!(counts.iter().copied().eq(1..=2 * CLIENTS), "Increments were lost or applied twice: they gave {counts:?}.");
    Ok(())
}

async fn count_twice(leases: Leases) -> Result<[usize; 2], Error> {
    let next = |count: Option<usize>| count.unwrap_or(0).saturating_add(1);
    let lease = leases.acquire(NAME, manual(LONG).wait(LONG)).await?;
    let first = next(lease.value()?);
    lease.release_with(&first).await?;
    let second = leases.update(NAME, UpdateOptions::new().wait(LONG), move |count| Ok::<_, Error>(next(count))).await?;
    Ok([first, second])
}
