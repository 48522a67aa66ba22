//! Each call that JavaScript can make, mapped onto the core.

use super::acquire::acquire;
use super::channel::emit;
use super::handles::{restore, show};
use super::host::{JsChange, JsHost};
use super::input::{Call, JobOutcome, LeaseCall, ObjectCall, Recipe, RecordCall};
use super::output::{CallResult, Output, text};
use super::stores;
use crate::acquire::{elect, hand_off, revoke, update};
use crate::backends::http::variables::{aws_endpoint, ignores_aws_endpoints};
use crate::base::duration::{ADVANCE, INTERVAL, KEEP, TTL, WAIT};
use crate::base::error::{Error, Result, not_json};
use crate::base::json::Json;
use crate::base::setting::refuse_leftovers;
use crate::base::sync::{Signal, unless};
use crate::cleanup::erase::erase;
use crate::cleanup::sweep::{Cursor, Sweeper};
use crate::commit::point::commit;
use crate::commit::stage::stage;
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::lease::participants::participants;
use crate::lease::{heartbeat, inspect, write};
use crate::objects::ObjectKey;
use crate::record::edit::{Edit, ValueEdit};
use crate::record::lifetime::Keep;
use crate::record::status::{JobError, LeaseStatus};
use crate::register::bucket::Bucket;
use crate::register::keys::Kind;
use crate::store::ObjectHeaders;
use crate::task::coalesce::owes_another;
use crate::task::forget::forget;
use crate::task::run::{JobEnd, finish};
use crate::task::unfinished::{list_markers, owed};
use crate::task::{refresh, steps};
use futures_util::FutureExt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use wasm_bindgen::JsValue;

const DEFAULT_INTERVAL_MS: u64 = 1_000;

/// How long a call may wait for a lease: 0 if it never does.
fn wait_ms(call: &Call) -> Result<u64> {
    let (given, default_ms) = match call {
        Call::Update { wait, .. } => (wait, update::DEFAULT_WAIT_MS),
        Call::Acquire(call) if matches!(call.recipe, Recipe::Refresh { .. }) => (&call.wait, refresh::DEFAULT_WAIT_MS),
        Call::Acquire(call) => (&call.wait, 0),
        _ => return Ok(0),
    };
    Ok(WAIT.parse_given(given.clone())?.unwrap_or(default_ms))
}

/// `queued_ms` is how much of its wait the call has spent in JavaScript.
pub(super) async fn run(
    client: &Client,
    operation: u64,
    call: Call,
    snapshot: JsValue,
    queued_ms: u64,
    stop: &Signal,
) -> Result<CallResult> {
    let (bucket, wait_ms) = (&client.bucket, wait_ms(&call)?.saturating_sub(queued_ms));
    // Boxed apart, so that an operation holds only the memory of its own kind of call.
    match call {
        Call::Validate => Ok(CallResult::Ms(bucket.timeout_ms)),
        Call::RefuseLeftovers(name, value) => refuse_leftovers(&name, &value).map(|()| CallResult::Empty),
        Call::AwsEndpoint(service, given) => {
            let given = stores::variables(given);
            Ok(CallResult::Endpoint { url: aws_endpoint(&service, &given)?, ignored: ignores_aws_endpoints(&given)? })
        }
        Call::NameInTicket(ticket) => Ok(CallResult::Text(hand_off::name_in(&ticket))),
        Call::ParseDuration(text) => ADVANCE.parse(&text).map(CallResult::Ms),
        Call::Acquire(call) => Box::pin(acquire(client, &call, wait_ms, stop)).await,
        Call::Update { name, keep, extend, .. } => {
            let (change, keep) = (Arc::new(JsChange(operation)), Keep::of(KEEP.parse_given(keep)?, extend)?);
            Box::pin(update::update(client, &name, wait_ms, keep, change, stop)).await.map(CallResult::Changed)
        }
        Call::Erase(name, kind) => {
            Box::pin(erase(client, &name, kind)).await.map(CallResult::Changed).map_err(|error| error.about(&name))
        }
        Call::Sweep(starts_with, dry_run, cursor) => {
            let sweeper = Sweeper { client, starts_with: &starts_with, dry_run };
            let mut cursor: Cursor = serde_json::from_str(cursor.as_deref().unwrap_or("{}")).map_err(not_json)?;
            let has_more = unless(stop.raised(), Box::pin(sweeper.page(&mut cursor))).await.transpose()? == Some(true);
            let next = has_more.then(|| serde_json::to_string(&cursor)).transpose().map_err(not_json)?;
            Ok(CallResult::Swept(cursor.swept, next))
        }
        Call::Lease(call) => Box::pin(through_lease(client, snapshot, call, stop)).await,
        Call::Probe(call) => Box::pin(super::probe::run(bucket, *call)).await.map(CallResult::Probed),
        Call::Conformance(listed_keys) => {
            Ok(CallResult::Checks(Box::pin(super::conformance::run(bucket, listed_keys)).await))
        }
        Call::Object(key, run, call) => {
            Box::pin(on_object(bucket, &key, run, call)).await.map_err(|error| error.about(&key))
        }
        Call::Record(kind, name, call) => Box::pin(on_record(client, kind, &name, call, stop)).await,
    }
}

/// JavaScript gets the handle after each step that changed it, so that a trap loses none of its state.
async fn through_lease(client: &Client, snapshot: JsValue, call: LeaseCall, stop: &Signal) -> Result<CallResult> {
    let handle = restore(snapshot)?;
    let (mut changed, mut work) = (handle.changed.listen(), pin!(on_lease(client, &handle, call, stop)));
    poll_fn(|cx| {
        let outcome = work.as_mut().poll(cx);
        if (&mut changed).now_or_never().is_some() {
            changed = handle.changed.listen();
            show(&client.bucket, &handle);
        }
        outcome
    })
    .await
}

async fn on_lease(client: &Client, handle: &Handle, call: LeaseCall, stop: &Signal) -> Result<CallResult> {
    let bucket = &client.bucket;
    let on_progress = |done| emit(Output::Progress { done });
    match call {
        LeaseCall::PollTimeout => show(bucket, handle),
        LeaseCall::HandleTimeout => heartbeat::handle_timeout(client, handle).await,
        LeaseCall::Interruption => return Err(handle.interruption()),
        LeaseCall::HowLost => return Ok(CallResult::Text(handle.how_lost())),
        LeaseCall::Retire => handle.retire(),
        LeaseCall::Renew(ttl) => write::renew(client, handle, TTL.parse_given(ttl)?).await?,
        LeaseCall::SetValue(value) => write::set_value(client, handle, value).await?,
        LeaseCall::Release { value, failed } => {
            return write::release(client, handle, Edit { value, ..Edit::release(failed) })
                .await
                .map(CallResult::Changed);
        }
        LeaseCall::ReleaseUnused => {
            write::release_after_work(client, handle, Edit::release_unused(handle.with(|state| state.previous)))
                .await?;
        }
        LeaseCall::ReleaseAfterWork { failed } => {
            write::release_after_work(client, handle, Edit::release(failed)).await?
        }
        LeaseCall::HandOff => return hand_off::hand_off(client, handle).map(CallResult::Text),
        LeaseCall::Finish(outcome, exit_code) => {
            finish(client, handle, returned(outcome).map_or_else(JobEnd::Threw, JobEnd::Returned), exit_code, stop)
                .await?;
        }
        LeaseCall::OwesAnother => return Box::pin(owes_another(client, handle)).await.map(CallResult::Changed),
        LeaseCall::BeginStep(name, in_use) => {
            return Ok(steps::begin(bucket, handle, &name, in_use)?.map_or(CallResult::Empty, value_result));
        }
        LeaseCall::EndStep(name, outcome) => {
            return steps::end(client, handle, &name, returned(outcome).unwrap_or(Ok(None)), stop)
                .await
                .map(value_result);
        }
        LeaseCall::SaveProgress(progress) => steps::save_progress(client, handle, progress, stop).await?,
        LeaseCall::StaleValue => return Ok(value_result(refresh::after_failure(bucket, handle))),
        LeaseCall::Resign { end, interrupted } => {
            return Ok(CallResult::AfterTerm(elect::resign(client, handle, end, interrupted).await));
        }
        LeaseCall::Stage(value) => {
            value.check()?;
            return Box::pin(stage(client, handle, &mut JsHost, &on_progress)).await.map(CallResult::Staged);
        }
        LeaseCall::Commit { pending, value } => {
            Box::pin(commit(client, handle, Edit { value, pending, ..Edit::default() }, &on_progress)).await?;
        }
    }
    Ok(CallResult::Empty)
}

fn returned(outcome: JobOutcome) -> Result<Result<Option<Json>>, JobError> {
    match outcome {
        JobOutcome::Returned(ValueEdit::Set(value)) => Ok(Ok(Some(value))),
        JobOutcome::Returned(_) => Ok(Ok(None)),
        JobOutcome::Unstorable(why) => Ok(Err(Error::invalid(why))),
        JobOutcome::Threw(error) => Err(error),
    }
}

fn value_result(value: Option<Json>) -> CallResult {
    CallResult::Value(text(value.as_ref()))
}

async fn on_record(client: &Client, kind: Kind, name: &str, call: RecordCall, stop: &Signal) -> Result<CallResult> {
    let (bucket, id) = (&client.bucket, client.bucket.layout.record(kind, name));
    let about = |error: Error| error.about(name);
    let keys = |(batches, cursor)| CallResult::Keys { batches, cursor };
    let statuses = |all: Vec<LeaseStatus>| CallResult::Statuses(all.into_iter().map(Into::into).collect());
    Ok(match call {
        RecordCall::Observe { last, interval } => {
            let interval_ms = INTERVAL.parse_given(interval)?.unwrap_or(DEFAULT_INTERVAL_MS);
            let seen = unless(stop.raised(), inspect::observe(client, &id?, last.as_deref(), interval_ms)).await;
            let Some(seen) = seen.transpose()? else { return Ok(CallResult::Empty) };
            CallResult::Observed { status: seen.status.map(Into::into), digest: seen.digest }
        }
        RecordCall::ListKeys(cursor) => {
            keys(inspect::list_keys(bucket, name, &bucket.layout.records(kind, name), cursor.as_deref()).await?)
        }
        RecordCall::Statuses(keys) => statuses(inspect::statuses(client, kind, name, &keys).await?),
        RecordCall::ListMarkers(cursor) => keys(list_markers(client, name, cursor.as_deref()).await?),
        RecordCall::Owed(keys) => statuses(Box::pin(owed(client, name, &keys)).await?),
        RecordCall::Participants(all) => {
            let found = participants(bucket, name, all).await?;
            CallResult::Participants(found.into_iter().map(Into::into).collect())
        }
        RecordCall::Revoke { token, abandon_commit } => {
            CallResult::Changed(Box::pin(revoke(client, &id?, token, abandon_commit)).await.map_err(about)?)
        }
        RecordCall::Forget { steps } => {
            CallResult::Changed(Box::pin(forget(client, &id?, steps)).await.map_err(about)?)
        }
    })
}

async fn on_object(bucket: &Bucket, key: &str, run: Option<u64>, call: ObjectCall) -> Result<CallResult> {
    let attachment = run.map(|token| bucket.layout.attachment(key, token));
    let object =
        attachment.as_ref().map_or_else(|| ObjectKey::new(bucket, key), |key| Ok(ObjectKey::own(bucket, key)))?;
    let version = match call {
        ObjectCall::Read => {
            let Some(found) = object.read().await? else { return Ok(CallResult::Empty) };
            let (version, headers) = (found.version.into(), found.headers.into());
            return Ok(CallResult::Object { version, body: (&found.body).into(), headers });
        }
        ObjectCall::Put { version, body, headers } => {
            let (body, headers) = (&body.into(), headers.map(ObjectHeaders::from));
            Some(match version {
                Some(version) => object.replace(&version, body, headers.as_ref()).await?,
                None => object.create(body, &headers.unwrap_or_default()).await?,
            })
        }
        ObjectCall::Update(headers) => object.update(&mut JsHost, headers.map(ObjectHeaders::from).as_ref()).await?,
    };
    Ok(CallResult::Version(version.map(Into::into)))
}
