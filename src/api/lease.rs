//! A held lease, and its heartbeat.

use super::report::Report;
use super::values::{decode_present, encode};
use crate::acquire::hand_off::hand_off;
use crate::base::duration::TTL;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::meter::Meter;
use crate::base::sync::{Signal, unless};
use crate::lease::client::Client;
use crate::lease::handle::{Handle, Phase};
use crate::lease::heartbeat::{Timeout, handle_timeout, poll_timeout};
use crate::lease::write;
use crate::record::edit::{Edit, ValueEdit};
use crate::record::status::TermEnd;
use crate::register::bucket::Bucket;
use futures_util::FutureExt;
use futures_util::lock::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// One term of a lease. Clones are the same handle, and their writes go one at a time.
///
/// Dropping the last clone stops the renewals and sends nothing, so the lease stays taken until its ttl is over,
/// unless it was acquired with [`release_on_drop`](crate::AcquireOptions::release_on_drop).
#[derive(Clone)]
pub struct Lease(Arc<Owner>);

/// What callers hold. The heartbeat holds only the `Held`, so it does not keep itself going.
struct Owner(Arc<Held>);

struct Held {
    client: Arc<Client>,
    handle: Box<Handle>,
    turn: Mutex<()>,
    asked_to_stop: Signal,
    dropped: Signal,
    release_on_drop: AtomicBool,
}

impl Drop for Owner {
    fn drop(&mut self) {
        let held = self.0.clone();
        held.dropped.raise();
        if held.release_on_drop.load(Relaxed) && held.handle.phase() == Phase::Open {
            self.0.client.bucket.host.spawn(Box::pin(async move { held.release_as_failed().await }));
        }
    }
}

impl Held {
    fn poll_timeout(&self) -> Timeout {
        self.handle.with(|state| poll_timeout(state, self.client.bucket.now()))
    }

    async fn release_as_failed(&self) {
        let _turn = self.turn.lock().await;
        let _ = write::release_after_work(&self.client, &self.handle, Edit::release(true)).await;
    }

    async fn heartbeat(&self) {
        loop {
            let changed = self.handle.changed.listen();
            match self.poll_timeout() {
                // A release that the store rejects opens the handle again.
                _ if !matches!(self.handle.phase(), Phase::Open | Phase::Releasing) => return,
                Timeout { renew_now: true, .. } => {
                    let _turn = self.turn.lock().await;
                    handle_timeout(&self.client, &self.handle).await;
                }
                Timeout { poll_in_ms: Some(ms), .. } => drop(unless(changed, self.client.bucket.host.sleep(ms)).await),
                Timeout { poll_in_ms: None, .. } => changed.await,
            }
        }
    }
}

impl Lease {
    pub(super) fn start(client: &Arc<Client>, handle: Box<Handle>) -> Self {
        let (asked_to_stop, dropped) = (Signal::default(), Signal::default());
        let held = Arc::new(Held {
            client: client.clone(),
            handle,
            turn: Mutex::new(()),
            asked_to_stop,
            dropped,
            release_on_drop: false.into(),
        });
        if held.handle.with(|state| state.next_renewal().is_some() || state.has_place_to_delete()) {
            // Renewals count for the call that is holding the lease.
            let (held, meter) = (held.clone(), Meter::current().unwrap_or_default());
            client.bucket.host.spawn(Box::pin(async move {
                let mut heartbeat = pin!(held.heartbeat());
                unless(held.dropped.raised(), poll_fn(|cx| meter.during(|| heartbeat.as_mut().poll(cx)))).await;
            }));
        }
        Self(Arc::new(Owner(held)))
    }

    pub(super) fn release_on_drop(&self, release: bool) {
        self.0.0.release_on_drop.store(release, Relaxed);
    }

    /// Runs a caller's code. If that panics, the lease is released as failed before the panic goes on.
    pub(super) async fn guard<T>(&self, work: impl Future<Output = T>) -> T {
        let panic = match AssertUnwindSafe(work).catch_unwind().await {
            Ok(output) => return output,
            Err(panic) => panic,
        };
        Box::pin(self.0.0.release_as_failed()).await;
        resume_unwind(panic)
    }

    pub(super) fn client(&self) -> &Client {
        &self.0.0.client
    }

    pub(super) fn bucket(&self) -> &Bucket {
        &self.0.0.client.bucket
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.0.0.handle
    }

    /// Runs `write` once this lease's earlier writes are over.
    pub(super) async fn in_turn<T>(&self, write: impl Future<Output = T>) -> T {
        let _turn = self.0.0.turn.lock().await;
        write.await
    }

    async fn call<T>(&self, operation: &'static str, write: impl Future<Output = Result<T>>) -> Result<T> {
        Report::new(self.bucket(), operation, self.name()).of(self.in_turn(write)).await
    }

    /// The lease's name.
    pub fn name(&self) -> &str {
        &self.handle().id.name
    }

    /// The fencing token: higher for every acquisition, and below 2^53.
    pub fn token(&self) -> u64 {
        self.handle().token
    }

    /// State that lives with the lease and passes from holder to holder. `None` if there is none.
    pub fn value<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        decode_present(self.handle().with(|state| state.stored.record.value.clone()).as_ref())
    }

    /// How the term before ended, if there was one.
    pub fn previous(&self) -> Option<TermEnd> {
        self.handle().with(|state| state.previous)
    }

    /// Advisory: by the local clock.
    pub fn held(&self) -> bool {
        !self.remaining().is_zero()
    }

    /// How long [`held`](Self::held) stays true without another write.
    pub fn remaining(&self) -> Duration {
        Duration::from_millis(self.handle().with(|state| state.remaining_ms(self.bucket().now())))
    }

    /// Completes when the work should stop: with [`Expired`](ErrorCode::Expired) when the lease runs out unrenewed, and
    /// with [`Lost`](ErrorCode::Lost) when someone else has it, it was given up, or its election was stopped.
    /// [`stop_requested`](Self::stop_requested) tells the last from the others.
    pub async fn interrupted(&self) -> Error {
        let held = &self.0.0;
        let watch = async {
            loop {
                let changed = held.handle.changed.listen();
                let Some(ms) = held.poll_timeout().poll_in_ms else { return held.handle.interruption() };
                unless(changed, self.bucket().host.sleep(ms)).await;
            }
        };
        let stopped = || Error::new(ErrorCode::Lost, "The election was stopped.").about(self.name());
        unless(held.asked_to_stop.raised(), watch).await.unwrap_or_else(stopped)
    }

    /// Whether its election was told to stop. The lease is then still held, so the leader can finish its writes.
    pub fn stop_requested(&self) -> bool {
        self.0.0.asked_to_stop.is_raised()
    }

    pub(super) fn ask_to_stop(&self) {
        self.0.0.asked_to_stop.raise();
    }

    /// Starts the ttl afresh.
    pub async fn renew(&self) -> Result<()> {
        self.call("renew", write::renew(self.client(), self.handle(), None)).await
    }

    /// Renews with a new ttl, which later renewals keep.
    pub async fn renew_for(&self, ttl: Duration) -> Result<()> {
        self.call("renew", async { write::renew(self.client(), self.handle(), Some(TTL.of(ttl)?)).await }).await
    }

    /// Stores up to 256 KiB of JSON. Fenced: [`Lost`](ErrorCode::Lost) if anyone has acquired or revoked since.
    pub async fn set_value(&self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        let value = encode(value).map(ValueEdit::Set);
        self.call("set_value", async { write::set_value(self.client(), self.handle(), value?).await }).await
    }

    /// Removes the value, fenced likewise.
    pub async fn clear_value(&self) -> Result<()> {
        self.call("set_value", write::set_value(self.client(), self.handle(), ValueEdit::Remove)).await
    }

    /// Gives the lease back. False if it was lost. Safe to call twice.
    pub async fn release(&self) -> Result<bool> {
        self.end(Ok(Edit::release(false))).await
    }

    /// Gives the lease back, and tells the next holder that work may be half done.
    pub async fn release_failed(&self) -> Result<bool> {
        self.end(Ok(Edit::release(true))).await
    }

    /// Stores a value and gives the lease back, in one write. Fenced, like [`set_value`](Self::set_value).
    pub async fn release_with(&self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.end(encode(value).map(|value| Edit { value: ValueEdit::Set(value), ..Edit::release(false) }))
            .await
            .map(drop)
    }

    async fn end(&self, edit: Result<Edit>) -> Result<bool> {
        let release = self.in_turn(async { write::release(self.client(), self.handle(), edit?).await });
        let report = Report::new(self.bucket(), "release", self.name());
        report.with_outcome(release, |released| if *released { "ok" } else { "LOST" }).await
    }

    /// Ends this handle without releasing, and returns a ticket for [`Leases::resume`](crate::Leases::resume).
    pub async fn hand_off(&self) -> Result<String> {
        self.call("hand_off", async { hand_off(self.client(), self.handle()) }).await
    }
}

impl std::fmt::Debug for Lease {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lease").field("name", &self.name()).field("token", &self.token()).finish_non_exhaustive()
    }
}
