//! One name, as for `withLease`, or for `acquireAny` whichever of several is free first.

use super::call::{Call, Request, Stepped, acquire, check};
use super::outcome::AcquireOutcome;
use super::ready::{give_back, hand_over_all};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::base::sync::{Signal, unless};
use crate::base::time::jitter;
use crate::lease::client::Client;
use crate::lease::folder::Folder;
use crate::name::{AcquireParams, Order, POLL_MS, Want};
use crate::register::keys::Kind;
use futures_util::StreamExt;
use futures_util::future::join;
use futures_util::stream::FuturesUnordered;
use std::slice;

const MAX_NAMES: usize = 1_000;

/// Any one of `names`.
pub(crate) async fn any_of(
    client: &Client,
    names: &[String],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    match names {
        _ if names.is_empty() || names.len() > MAX_NAMES => {
            Err(Error::invalid(format!("Give 1 to {MAX_NAMES} names to choose from, not {}.", names.len())))
        }
        [name, others @ ..] if others.iter().all(|other| other == name) => {
            acquire(client, name, Want::Hold, params, None, stop).await
        }
        // Boxed, so that other callers take no more memory.
        _ => Box::pin(any_of_several(client, names, params, stop)).await,
    }
}

async fn any_of_several(
    client: &Client,
    names: &[String],
    params: &AcquireParams,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    check(client, names, params)?;
    let mut names = names.to_vec();
    names.sort();
    names.dedup();
    let request = Request { client, params: params.clone(), stop, told_busy: &false.into() };
    let outcome = if params.order == Order::Fair {
        // Callers who choose among the same names share a queue.
        let folder = Folder::of_set(client, &names);
        let id = folder.id("");
        let call = request.join(&id, Want::Turn, folder);
        let outcome = call.serve(None, &names).await;
        call.leave(outcome).await
    } else {
        request.first_free(&names, params.wait_ms).await
    };
    outcome.inspect(|outcome| outcome.report(&client.bucket))
}

impl Call<'_> {
    /// A caller that has no place yet only tries each name, and takes one if it has to wait.
    pub(super) fn go<'a>(&'a self, names: &'a [String]) -> BoxFuture<'a, Stepped> {
        Box::pin(async move {
            let member = &self.member;
            let wait_ms = if member.with(|line, _| line.place(member.id)).is_some() { member.left_ms() } else { 0 };
            // The store has answered a listing already.
            let params = AcquireParams { outlasts_outage: true, ..self.request.params.clone() };
            let request = Request { params, ..*self.request };
            match self.keeping_place(request.first_free(names, wait_ms)).await? {
                AcquireOutcome::Busy(_) if member.left_ms() > 0 => {
                    member.with(|line, _| line.found_all_taken());
                    Ok(None)
                }
                // The last write of its place may have been slow.
                AcquireOutcome::Won(handle) => {
                    match hand_over_all(request.client, slice::from_ref(&handle), &request.params, request.stop).await {
                        Err(error) if error.code() == ErrorCode::Busy => Ok(None),
                        is_wanted => Ok(is_wanted?.then_some(AcquireOutcome::Won(handle))),
                    }
                }
                outcome => Ok(Some(outcome)),
            }
        })
    }
}

impl Request<'_> {
    async fn one(&self, name: &str, wait_ms: u64, outlasts_outage: bool, stop: &Signal) -> Result<AcquireOutcome> {
        let params = AcquireParams { wait_ms, order: Order::Any, outlasts_outage, ..self.params.clone() };
        let request = Request { params, stop, ..*self };
        request.wait_for(&self.client.bucket.layout.record(Kind::Lease, name)?, Want::Hold, None).await
    }

    /// Tries each name in turn, and then waits in the lines of all.
    async fn first_free(&self, names: &[String], wait_ms: u64) -> Result<AcquireOutcome> {
        let host = &*self.client.bucket.host;
        let (began_ms, mut was_reached) = (host.monotonic_ms(), self.params.outlasts_outage);
        let left_ms = || wait_ms.saturating_sub(host.monotonic_ms().saturating_sub(began_ms));
        // Callers start at different places, so that they do not all try the first name.
        let start = host.random().unwrap_or(0) as usize % names.len();
        let mut tried = Ok(AcquireOutcome::Stopped);
        for name in names.iter().cycle().skip(start).take(names.len()) {
            tried = self.one(name, 0, false, self.stop).await;
            match &tried {
                Ok(AcquireOutcome::Busy(_)) => was_reached = true,
                Err(error) if error.code() == ErrorCode::Unavailable && was_reached => break,
                _ => return tried,
            }
        }
        while left_ms() > 0 {
            unless(self.stop.raised(), host.sleep(jitter(host, POLL_MS.0).min(left_ms()))).await;
            match self.wait_in_all(names, left_ms()).await {
                // It was lost while the others were being left.
                Err(error) if matches!(error.code(), ErrorCode::Busy | ErrorCode::Unavailable) => tried = Err(error),
                outcome => return outcome,
            }
        }
        tried
    }

    async fn wait_in_all(&self, names: &[String], wait_ms: u64) -> Result<AcquireOutcome> {
        let (over, mut won, mut outcome) = (&Signal::default(), Vec::new(), Ok(AcquireOutcome::Stopped));
        let mut waits: FuturesUnordered<_> = names.iter().map(|name| self.one(name, wait_ms, true, over)).collect();
        let all = async {
            while let Some(ended) = waits.next().await {
                match ended {
                    Ok(AcquireOutcome::Won(handle)) => won.push(handle),
                    Ok(AcquireOutcome::Stopped) => {}
                    _ if over.is_raised() => {}
                    // BUSY would say that every name was taken, and one could not be read.
                    Ok(AcquireOutcome::Busy(_)) if outcome.is_err() => {}
                    ended => outcome = ended,
                }
                if !won.is_empty() || outcome.as_ref().is_err_and(|error| error.code() != ErrorCode::Unavailable) {
                    over.raise();
                }
            }
        };
        join(over.raised_after(unless(over.raised(), self.stop.raised())), over.raised_after(all)).await;
        if won.is_empty() {
            return if self.stop.is_raised() { Ok(AcquireOutcome::Stopped) } else { outcome };
        }
        give_back(self.client, &won.split_off(1)).await;
        let is_wanted = hand_over_all(self.client, &won, &self.params, self.stop).await?;
        Ok(won.pop().filter(|_| is_wanted).map_or(AcquireOutcome::Stopped, AcquireOutcome::Won))
    }
}
