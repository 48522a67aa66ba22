//! Trying one or several names until a lease is won or the wait is over.

use super::acquire::{AcquireOutcome, AcquireState};
use super::client::{AcquireParams, Client, check_ttl};
use super::policy::Policy;
use super::polling::Polling;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::event::EventKind;
use crate::base::sync::{Signal, unless};
use crate::model::record::{MAX_INFO_BYTES, check_size};
use crate::model::status::Kind;

const MAX_NAMES: usize = 1_000;
/// With less of its wait left than this, a waiter no longer counts on another try.
const ANOTHER_TRY_MS: u64 = 2_000;

/// A request for any one of `names`.
pub(crate) struct Acquisition<'a> {
    pub(crate) names: &'a [String],
    pub(crate) params: &'a AcquireParams,
    pub(crate) policy: Option<&'a mut dyn Policy>,
    /// Keep trying even if the store has never answered, which is otherwise taken for a wrong setting.
    pub(crate) outlasts_outage: bool,
}

impl<'a> Acquisition<'a> {
    pub(crate) fn new(names: &'a [String], params: &'a AcquireParams, policy: Option<&'a mut dyn Policy>) -> Self {
        Self { names, params, policy, outlasts_outage: false }
    }

    /// Wins a lease, unless the policy finds nothing to do, the wait ends or `stop` is raised.
    pub(crate) async fn run(mut self, client: &Client, stop: &Signal) -> Result<AcquireOutcome> {
        let (bucket, Self { names, params, .. }) = (&client.bucket, &self);
        let (names, params) = (*names, *params);
        check_ttl(bucket, params.ttl_ms)?;
        check_size("info", params.info.as_ref(), MAX_INFO_BYTES)?;
        if names.is_empty() || names.len() > MAX_NAMES {
            return Err(Error::invalid(format!("Give 1 to {MAX_NAMES} names to choose from, not {}.", names.len())));
        }
        let kind = self.policy.as_ref().map_or(Kind::Lease, |policy| policy.kind());
        let state = |name: &String| Ok(AcquireState::new(client, bucket.layout.record(kind, name)?, params, stop));
        let mut states = names.iter().map(state).collect::<Result<Vec<_>>>()?;
        if names.len() > 1 {
            // Callers start at different places, so that they do not all try the first name.
            states.rotate_left(bucket.host.random().unwrap_or(0) as usize % names.len());
        }

        let mut polling = Polling::begin(bucket);
        let mut reported = false;
        loop {
            let mut outcome = Ok(AcquireOutcome::Stopped);
            let mut sleep_limit_ms = u64::MAX;
            for state in &mut states {
                if stop.is_raised() {
                    return Ok(AcquireOutcome::Stopped);
                }
                state.has_time = params.wait_ms.saturating_sub(polling.waited_ms()) > ANOTHER_TRY_MS;
                outcome = state.try_once(self.policy.as_deref_mut()).await.map_err(|error| error.about(&state.id.name));
                match &outcome {
                    Ok(AcquireOutcome::Busy { error, vacant_in_ms }) => {
                        if !std::mem::replace(&mut reported, true) {
                            bucket.report(EventKind::Busy, &state.id.name, None, Some(error.message()));
                        }
                        if *vacant_in_ms > 0 {
                            sleep_limit_ms = sleep_limit_ms.min(*vacant_in_ms);
                        }
                    }
                    Err(error) if error.code() == ErrorCode::Unavailable && (self.outlasts_outage || state.reached) => {
                        bucket.warn(&state.id.name, error.message());
                        break;
                    }
                    _ => return outcome,
                }
            }
            let left_ms = params.wait_ms.saturating_sub(polling.waited_ms());
            if left_ms == 0 {
                return outcome;
            }
            unless(stop.raised(), bucket.host.sleep(polling.next_sleep(sleep_limit_ms.min(left_ms)))).await;
        }
    }
}
