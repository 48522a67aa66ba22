//! Acquiring a plain lease, in its queue if the caller asks for that.

use super::folder::Folder;
use super::turn::Turn;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::sync::Signal;
use crate::lease::client::{AcquireParams, Client};
use crate::lease::outcome::AcquireOutcome;
use crate::lease::wait::{Acquisition, check_request};
use crate::model::queue::Mode;
use crate::model::status::Kind;

/// Any one of `names`.
pub(crate) async fn acquire(
    client: &Client,
    names: &[String],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    if params.fair {
        // Boxed, so that other callers take no more memory.
        Box::pin(acquire_in_turn(client, names, params, stop)).await
    } else {
        Acquisition::new(names, params, None).run(client, stop).await
    }
}

async fn acquire_in_turn(
    client: &Client,
    names: &[String],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    let bucket = &client.bucket;
    check_request(bucket, names, params)?;
    if bucket.capabilities().stale_listings {
        let message = "This store's listings can miss a recent write, so it cannot keep a queue. Leave out `fair`.";
        return Err(Error::new(ErrorCode::UnsafeStore, message));
    }
    // Callers who choose among the same names share a queue.
    let set = {
        let mut sorted = names.to_vec();
        sorted.sort();
        sorted.dedup();
        sorted.join("\n")
    };
    let first = names.iter().min().map_or("", String::as_str);
    let folder = Folder { prefix: bucket.layout.queue(Kind::Lease, &set), ..Folder::of(bucket, Kind::Lease, first) };
    let mut turn = Turn::new(client, folder, Mode::Exclusive, params, stop);
    loop {
        let outcome = contend(&mut turn, names).await;
        if let Some(outcome) = turn.leave(outcome).await? {
            return Ok(outcome);
        }
    }
}

async fn contend(turn: &mut Turn<'_>, names: &[String]) -> Result<AcquireOutcome> {
    if !turn.enter().await? {
        return Ok(AcquireOutcome::Stopped);
    }
    turn.look().await?;
    if turn.is_in_front() {
        let tried = turn.acquire(names, 0).await;
        if let Some(outcome) = turn.conclusive(tried)? {
            return Ok(outcome);
        }
    }
    match turn.reach_front().await? {
        Some(outcome) => Ok(outcome),
        None => turn.acquire(names, turn.left_ms()).await,
    }
}
