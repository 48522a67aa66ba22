//! The calls that take a lease, whether for itself or for a task.

use super::channel::show;
use super::host::JsHost;
use super::input::{AcquireCall, Period, Recipe};
use super::output::{CallResult, text};
use super::state::utc_offset;
use crate::base::duration::{CACHE, COOLDOWN, FOREVER, KEEP, MAX_HOLD, PERIOD, TTL};
use crate::base::error::Result;
use crate::base::sync::Signal;
use crate::lease::client::{AcquireParams, Client};
use crate::lease::hand_off;
use crate::lease::outcome::AcquireOutcome;
use crate::lease::policy::Policy;
use crate::lease::queue::fair;
use crate::lease::run::RunRules;
use crate::lease::wait::Acquisition;
use crate::model::calendar::Calendar;
use crate::recipes::every::EveryPolicy;
use crate::recipes::once::OncePolicy;
use crate::recipes::refresh::{RefreshPolicy, Tolerance};
use crate::recipes::{elect, locks, several};

pub(super) async fn acquire(client: &Client, call: AcquireCall, wait_ms: u64, stop: &Signal) -> Result<CallResult> {
    let AcquireCall { names, recipe, after_crash, after_error, .. } = call;
    let max_hold_ms = MAX_HOLD.parse_given(call.max_hold)?.unwrap_or(FOREVER);
    let params = &AcquireParams {
        ttl_ms: TTL.parse_given(call.ttl)?.unwrap_or(AcquireParams::default().ttl_ms),
        wait_ms,
        renew_for_ms: if call.auto_renew == Some(false) { 0 } else { max_hold_ms },
        info: call.info,
        fair: call.fair,
        steal: matches!(recipe, Recipe::Lock { steal: true, .. }),
        place: None,
    };
    let rules = RunRules { after_crash, after_error, cooldown_ms: COOLDOWN.parse_given(call.cooldown)?.unwrap_or(0) };
    let mut policy: Option<Box<dyn Policy>> = match &recipe {
        Recipe::Once { fingerprint, keep } => {
            Some(Box::new(OncePolicy::new(fingerprint.clone(), KEEP.parse_given(keep.clone())?, rules)))
        }
        Recipe::Every { period, at, catch_up } => {
            let policy = EveryPolicy::new(calendar_of(period)?, *at, *catch_up, rules)?;
            return Box::pin(tick(client, &names, params, policy, stop)).await;
        }
        &Recipe::Refresh { stale, stale_if_error, ref cache } => {
            let cache_ms = CACHE.parse_given(cache.clone())?.unwrap_or(0);
            Some(Box::new(RefreshPolicy::new(&JsHost, Tolerance { stale, stale_if_error, cache_ms }, rules)))
        }
        _ => None,
    };
    let outcome = match (recipe, &names[..]) {
        (Recipe::Resume { ticket }, _) => hand_off::resume(client, &ticket, params.renew_for_ms, stop).await?,
        (Recipe::Plain, _) => fair::acquire(client, &names, params, stop).await?,
        (Recipe::Lock { mode, .. }, [name]) => Box::pin(locks::acquire(client, name, mode, params, stop)).await?,
        (Recipe::All, _) => {
            let handles = Box::pin(several::acquire(client, &names, params, stop)).await?;
            handles.iter().flatten().for_each(|handle| show(&client.bucket, handle));
            return Ok(CallResult::Empty);
        }
        (Recipe::Campaign { resigned }, [name]) => elect::campaign(client, name, params, resigned, stop).await?,
        _ => {
            Acquisition::new(&names, params, policy.as_mut().map(|policy| &mut **policy as _)).run(client, stop).await?
        }
    };
    Ok(match outcome {
        AcquireOutcome::Won(handle) => {
            show(&client.bucket, &handle);
            CallResult::Empty
        }
        AcquireOutcome::Done(value) => CallResult::Value(text(value.as_ref())),
        AcquireOutcome::Stale(value) => CallResult::Stale(value.text().to_owned()),
        AcquireOutcome::Busy { error, .. } => return Err(error),
        AcquireOutcome::Stopped => CallResult::Empty,
    })
}

async fn tick(
    client: &Client,
    names: &[String],
    params: &AcquireParams,
    mut policy: EveryPolicy,
    stop: &Signal,
) -> Result<CallResult> {
    let outcome = Acquisition::new(names, params, Some(&mut policy)).run(client, stop).await?;
    if let AcquireOutcome::Won(handle) = &outcome {
        show(&client.bucket, handle);
        return Ok(policy.next_tick().map_or(CallResult::Empty, CallResult::Ms));
    }
    Ok(policy.skipped(&outcome).map_or(CallResult::Empty, CallResult::Skipped))
}

fn calendar_of(period: &Period) -> Result<Calendar> {
    match period {
        Period::Interval(text) => PERIOD.parse(text).map(Calendar::interval),
        Period::Cron(text, zone) => Calendar::cron(text, zone.as_deref(), |name| {
            let name = utc_offset(name, 0).map(|_| name.to_owned())?;
            Some(Box::new(move |at| utc_offset(&name, at).unwrap_or(0)))
        }),
    }
}
