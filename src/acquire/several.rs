//! `withLeases`: all of several names, or none.
//!
//! Every caller takes its names in the same order, so none can hold one that another needs while it waits for that other.

use super::call::{self, check};
use super::outcome::AcquireOutcome;
use super::ready::{give_back, hand_over_all};
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::sync::Signal;
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::lease::heartbeat::renewing_unless_failed;
use crate::name::{AcquireParams, Want};

const MAX_NAMES: usize = 100;

/// The leases in the order of `names`. `None` if `stop` was raised.
pub(crate) async fn acquire(
    client: &Client,
    names: &[String],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<Option<Vec<Box<Handle>>>> {
    let (bucket, mut sorted) = (&client.bucket, names.to_vec());
    if names.is_empty() || names.len() > MAX_NAMES {
        return Err(Error::invalid(format!("Give 1 to {MAX_NAMES} names to hold together, not {}.", names.len())));
    }
    sorted.sort();
    if let Some([twice, _]) = sorted.array_windows().find(|[name, next]| name == next) {
        return Err(Error::invalid(format!("The name {} is given twice. Give each once.", quoted(twice))));
    }
    check(client, names, params)?;
    let began_ms = bucket.host.monotonic_ms();
    let left_ms = || params.wait_ms.saturating_sub(bucket.host.monotonic_ms().saturating_sub(began_ms));
    loop {
        let mut held: Vec<Box<Handle>> = Vec::new();
        for name in &sorted {
            let (params, handles) = (
                AcquireParams { wait_ms: left_ms(), ..params.clone() },
                Vec::from_iter(held.iter().map(|handle| &**handle)),
            );
            let next = Box::pin(call::acquire(client, name, Want::Hold, &params, None, stop));
            match renewing_unless_failed(client, &handles, next).await {
                Ok(AcquireOutcome::Won(handle)) => held.push(handle),
                other => {
                    give_back(client, &held).await;
                    return if let AcquireOutcome::Busy(error) = other? { Err(error) } else { Ok(None) };
                }
            }
        }
        match hand_over_all(client, &held, params, stop).await {
            // One was lost during the wait for another.
            Err(error) if error.code() == ErrorCode::Busy && left_ms() > 0 => {}
            ready => {
                let take =
                    |name: &String| Some(held.swap_remove(held.iter().position(|handle| handle.id.name == *name)?));
                return Ok(ready?.then(|| names.iter().filter_map(take).collect()));
            }
        }
    }
}
