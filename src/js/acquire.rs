//! The calls that take a lease, whether for itself or for a task.

use super::handles::show;
use super::host::JsHost;
use super::input::{AcquireCall, Period, Recipe};
use super::output::{CallResult, text};
use super::state::find_zone;
use crate::acquire::any_of;
use crate::acquire::call::begin_task;
use crate::acquire::hand_off;
use crate::acquire::outcome::AcquireOutcome;
use crate::acquire::policy::Policy;
use crate::acquire::{call, elect, several};
use crate::base::duration::{CACHE, COOLDOWN, FOREVER, KEEP, MAX_HOLD, PERIOD, TTL};
use crate::base::error::Result;
use crate::base::sync::Signal;
use crate::lease::client::Client;
use crate::name::{AcquireParams, Order, Want};
use crate::record::calendar::Calendar;
use crate::record::queue::Mode;
use crate::task::coalesce::CoalescePolicy;
use crate::task::every::EveryPolicy;
use crate::task::once::OncePolicy;
use crate::task::refresh::{RefreshPolicy, Tolerance};
use crate::task::run::RunRules;

pub(super) async fn acquire(client: &Client, call: &AcquireCall, wait_ms: u64, stop: &Signal) -> Result<CallResult> {
    let &AcquireCall { ref names, ref recipe, after_crash, after_error, .. } = call;
    let max_hold_ms = MAX_HOLD.parse_given(call.max_hold.clone())?.unwrap_or(FOREVER);
    let params = &AcquireParams {
        ttl_ms: TTL.parse_given(call.ttl.clone())?.unwrap_or(AcquireParams::default().ttl_ms),
        wait_ms,
        renew_for_ms: if call.auto_renew == Some(false) { 0 } else { max_hold_ms },
        info: call.info.clone(),
        order: match recipe {
            Recipe::Lock { steal: true, .. } => Order::Steal,
            Recipe::Lock { mode: Mode::Exclusive, .. } => Order::Lock,
            Recipe::Lock { mode: Mode::Shared, .. } => Order::Fair,
            _ if call.fair => Order::Fair,
            _ => Order::Any,
        },
        ..AcquireParams::default()
    };
    let cooldown_ms = call
        .cooldown
        .as_ref()
        .map_or(Ok((0, 0)), |(first, max)| COOLDOWN.parse(first).and_then(|ms| Ok((ms, COOLDOWN.parse(max)?))))?;
    let rules = RunRules { after_crash, after_error, cooldown_ms, max_attempts: call.max_attempts };
    let name = names.first().map_or("", String::as_str);
    let mut policy: Option<Box<dyn Policy>> = match recipe {
        Recipe::Once { fingerprint, keep, input } => {
            Some(Box::new(OncePolicy::new(fingerprint.clone(), KEEP.parse_given(keep.clone())?, input.clone(), rules)))
        }
        &Recipe::Coalesce { after } => Some(Box::new(CoalescePolicy::new(rules, after))),
        Recipe::Every { period, at, catch_up, force } => {
            let policy = EveryPolicy::new(calendar_of(period)?, *at, *catch_up, *force, rules)?;
            return Box::pin(tick(client, name, params, policy, stop)).await;
        }
        &Recipe::Refresh { stale, stale_if_error, ref cache } => {
            let cache_ms = CACHE.parse_given(cache.clone())?.unwrap_or(0);
            Some(Box::new(RefreshPolicy::new(&JsHost, Tolerance { stale, stale_if_error, cache_ms }, rules)))
        }
        _ => None,
    };
    let outcome = match (recipe, &mut policy) {
        (Recipe::Resume { ticket }, _) => Box::pin(hand_off::resume(client, ticket, params.renew_for_ms, stop)).await?,
        (Recipe::Lock { mode: Mode::Shared, .. }, _) => {
            call::acquire(client, name, Want::Share, params, None, stop).await?
        }
        (Recipe::All, _) => {
            let handles = Box::pin(several::acquire(client, names, params, stop)).await?;
            handles.iter().flatten().for_each(|handle| show(&client.bucket, handle));
            return Ok(CallResult::Empty);
        }
        (Recipe::Campaign { resigned }, _) => elect::campaign(client, name, params, *resigned, stop).await?,
        (_, Some(policy)) => begin_task(client, name, params, &mut **policy, stop).await?,
        (_, None) => any_of(client, names, params, stop).await?,
    };
    Ok(match outcome {
        AcquireOutcome::Won(handle) => {
            show(&client.bucket, &handle);
            CallResult::Empty
        }
        AcquireOutcome::Done(value) => CallResult::Value(text(value.as_ref())),
        AcquireOutcome::Stale(value) => CallResult::Stale(value.text().to_owned()),
        AcquireOutcome::Busy(error) => return Err(error),
        AcquireOutcome::Stopped => CallResult::Empty,
    })
}

async fn tick(
    client: &Client,
    name: &str,
    params: &AcquireParams,
    mut policy: EveryPolicy,
    stop: &Signal,
) -> Result<CallResult> {
    let outcome = begin_task(client, name, params, &mut policy, stop).await?;
    if let AcquireOutcome::Won(handle) = &outcome {
        show(&client.bucket, handle);
        return Ok(policy.next_tick().map_or(CallResult::Empty, CallResult::Ms));
    }
    Ok(policy.skipped(&outcome).map_or(CallResult::Empty, CallResult::Skipped))
}

fn calendar_of(period: &Period) -> Result<Calendar> {
    match period {
        Period::Interval(text) => PERIOD.parse(text).map(Calendar::interval),
        Period::Cron(text, zone) => Calendar::cron(text, zone.as_deref(), find_zone),
    }
}
