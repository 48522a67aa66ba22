//! `elect`: a host calls [`campaign`], runs the leader's code, calls [`resign`], and does as that says.

use super::call::acquire;
use super::outcome::AcquireOutcome;
use crate::base::duration::FOREVER;
use crate::base::error::{ErrorCode, Result};
use crate::base::sync::{Signal, unless};
use crate::base::time::jitter;
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::lease::write;
use crate::name::{AcquireParams, Want};
use crate::record::edit::Edit;

/// Longer than a follower's poll, so that a leader who resigns does not simply succeed itself.
const RESIGNED_PAUSE_MS: u64 = 1_500;

/// How the leader's code ended.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "js", derive(serde::Deserialize, tsify::Tsify), serde(rename_all = "camelCase"))]
#[cfg_attr(not(feature = "js"), expect(dead_code, reason = "only JavaScript can look into the leader's error"))]
pub(crate) enum LeadEnd {
    Returned,
    /// With an error that the host cannot look into, or with the reason for which it was told to stop.
    Failed,
    /// With an error of this very lease.
    LeaseError(ErrorCode),
    /// With an error that has nothing to do with the lease.
    OtherError,
}

#[derive(PartialEq)]
#[cfg_attr(feature = "js", derive(serde::Serialize, tsify::Tsify), serde(rename_all = "camelCase"))]
pub(crate) enum AfterTerm {
    Campaign,
    /// End the election with the leader's error.
    Fail,
}

/// Waits for the lease for as long as it takes, through outages.
pub(crate) async fn campaign(
    client: &Client,
    name: &str,
    params: &AcquireParams,
    resigned: bool,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    let host = &*client.bucket.host;
    if resigned {
        unless(stop.raised(), host.sleep(jitter(host, RESIGNED_PAUSE_MS.min(params.ttl_ms / 2)))).await;
    }
    let params = AcquireParams { wait_ms: FOREVER, outlasts_outage: true, ..params.clone() };
    acquire(client, name, Want::Hold, &params, None, stop).await
}

/// Releases the lease. `interrupted` means that the leader had been told to stop.
pub(crate) async fn resign(client: &Client, handle: &Handle, end: LeadEnd, interrupted: bool) -> AfterTerm {
    // A leader that was deposed, stopped or cut off from the store is expected to fail.
    let next = match end {
        LeadEnd::Returned | LeadEnd::LeaseError(ErrorCode::Unavailable | ErrorCode::OutcomeUnknown) => {
            AfterTerm::Campaign
        }
        _ if interrupted => AfterTerm::Campaign,
        _ => AfterTerm::Fail,
    };
    if interrupted && end == LeadEnd::OtherError {
        let message = "`lead` threw after its term was over. Catch errors inside it to see this one.";
        client.bucket.warn_of_term("lead", &handle.id.name, Some(handle.token), message);
    }
    let _ = write::release_after_work(client, handle, Edit::release(end != LeadEnd::Returned)).await;
    next
}
