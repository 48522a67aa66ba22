//! The client, and taking leases with it.

use super::lease::Lease;
use super::options::{AcquireOptions, ElectOptions};
use super::report::Report;
use super::run_error::RunError;
use super::schedule::find_zone;
use super::stoppable::stoppable;
use crate::acquire::any_of;
use crate::acquire::elect::{self, AfterTerm, LeadEnd};
use crate::acquire::hand_off;
use crate::acquire::outcome::AcquireOutcome;
use crate::base::duration::{FOREVER, RETENTION, TIMEOUT};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::event::{Event, Listener};
use crate::base::host::{Host, MaybeSend, MaybeSync};
use crate::base::sync::{Signal, unless};
use crate::lease::client::Client;
use crate::lease::write;
use crate::name::{Lines, Order};
use crate::record::edit::Edit;
use crate::register::bucket::{Bucket, DEFAULT_PREFIX, DEFAULT_TIMEOUT_MS};
use crate::register::keys::Layout;
use crate::store::Store;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

/// A client for the leases under one prefix of one bucket. Clones share its memory.
///
/// A name or key is 1 to 512 bytes. A value or result is up to 256 KiB of JSON, and 100 levels deep.
#[derive(Clone)]
pub struct Leases {
    pub(super) client: Arc<Client>,
}

/// Settings for [`Leases`].
#[must_use]
pub struct LeasesBuilder {
    store: Store,
    host: Option<Arc<dyn Host>>,
    prefix: String,
    label: Option<String>,
    timeout: Duration,
    check_store: Option<bool>,
    retention: Option<Duration>,
    listener: Option<Box<dyn Listener>>,
}

impl LeasesBuilder {
    /// Where records go. Default `bucket-lease/`. They hold your values, so keep it out of public reach.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Shown to others as the holder; up to 256 bytes. It confers nothing.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// The limit for one store operation with its retries, waiting aside: from 100 ms to 1 hour. Default 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether to prove before the first write that the store enforces conditions. By default every store is checked
    /// but the vendors' own servers, an R2 binding and memory.
    pub fn check_store(self, check_store: bool) -> Self {
        Self { check_store: Some(check_store), ..self }
    }

    /// Makes everything under the prefix temporary: a record that nobody has written for this long may be removed, by
    /// [`sweep`](Leases::sweep), a lifecycle rule or DynamoDB's time to live. At least a day.
    ///
    /// A value or result with no `keep` gets this one. A longer ttl, `keep`, cooldown or period is refused, and so is a
    /// commit.
    pub fn retention(self, retention: Duration) -> Self {
        Self { retention: Some(retention), ..self }
    }

    /// Clocks, timers and randomness. Required without the `reqwest` feature.
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: Some(Arc::new(host)), ..self }
    }

    /// Called with each event, from inside the operation: keep it quick.
    ///
    /// With no listener and no `tracing` subscriber, the first warning of each kind goes to standard error, or on wasm
    /// to `console.warn`.
    pub fn on_event(self, listener: impl Fn(&Event<'_>) + MaybeSend + MaybeSync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Checks the settings. Sends nothing.
    pub fn build(self) -> Result<Leases> {
        #[cfg(feature = "reqwest")]
        let host = self.host.unwrap_or_else(|| Arc::new(crate::runtime::SystemHost));
        #[cfg(not(feature = "reqwest"))]
        let host = self.host.ok_or_else(|| Error::invalid("Pass a `host`, or turn on the `reqwest` feature."))?;
        let bucket = Bucket {
            listener: self.listener,
            timeout_ms: TIMEOUT.of(self.timeout)?,
            check_store: self.check_store,
            retention_ms: self.retention.map(|retention| RETENTION.of(retention)).transpose()?,
            ..Bucket::new(self.store, Layout::new(&self.prefix)?, host)
        };
        Ok(Leases { client: Arc::new(Client::new(bucket, self.label, Lines::default(), find_zone)?) })
    }
}

#[cfg(feature = "conformance")]
impl LeasesBuilder {
    /// `None` leaves the default.
    pub(crate) fn shared_host(self, host: Option<Arc<dyn Host>>) -> Self {
        Self { host, ..self }
    }
}

impl Leases {
    #[cfg(feature = "conformance")]
    pub(crate) fn bucket(&self) -> &Bucket {
        &self.client.bucket
    }

    /// Starts on a client for `store`.
    pub fn builder(store: impl Into<Store>) -> LeasesBuilder {
        LeasesBuilder {
            store: store.into(),
            host: None,
            prefix: DEFAULT_PREFIX.to_owned(),
            label: None,
            timeout: Duration::from_millis(DEFAULT_TIMEOUT_MS),
            check_store: None,
            retention: None,
            listener: None,
        }
    }

    /// Acquires, runs `work` and releases, as failed if it failed or panicked.
    ///
    /// Fails with [`Lost`](ErrorCode::Lost) if someone else took the lease meanwhile. A release that cannot reach the
    /// store is no error.
    pub async fn with_lease<R, E, Work: Future<Output = Result<R, E>>>(
        &self,
        name: &str,
        options: AcquireOptions,
        work: impl FnOnce(Lease) -> Work,
    ) -> Result<R, RunError<R, E>> {
        let call = async {
            let lease = self.acquire_one_of(&[name.to_owned()], options).await?;
            let outcome = lease.guard(async { work(lease.clone()).await }).await;
            let edit = Edit::release(outcome.is_err());
            let released = lease.in_turn(write::release_after_work(&self.client, lease.handle(), edit)).await;
            RunError::keeping(outcome.map_err(RunError::Job)?, released)
        };
        self.report("with_lease", name).of(call).await
    }

    /// Fails with [`Busy`](ErrorCode::Busy) once the wait is over.
    pub async fn acquire(&self, name: &str, options: AcquireOptions) -> Result<Lease> {
        self.report("acquire", name).of(self.acquire_one_of(&[name.to_owned()], options)).await
    }

    /// `None` if the lease is busy.
    pub async fn try_acquire(&self, name: &str, options: AcquireOptions) -> Result<Option<Lease>> {
        unless_busy(self.report("try_acquire", name).of(self.acquire_one_of(&[name.to_owned()], options)).await)
    }

    /// Any one of up to 1,000 names: a semaphore, or a pool of shards.
    pub fn acquire_any<'a, Name: AsRef<str>, Names: IntoIterator<Item = Name>>(
        &'a self,
        names: Names,
        options: AcquireOptions,
    ) -> impl Future<Output = Result<Lease>> + use<'a, Name, Names> {
        // Collected before the future is made, which is then `Send` whatever the iterator is.
        let names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
        async move {
            self.report("acquire_any", names.first().map_or("", String::as_str))
                .of(self.acquire_one_of(&names, options))
                .await
        }
    }

    async fn acquire_one_of(&self, names: &[String], options: AcquireOptions) -> Result<Lease> {
        let params = options.common.params()?;
        let won = if params.order == Order::Fair {
            let (client, names) = (self.client.clone(), names.to_vec());
            stoppable(&*self.client.bucket.host, |stop| {
                Box::pin(async move { any_of(&client, &names, &params, &stop).await })
            })
            .await?
        } else {
            any_of(&self.client, names, &params, &Signal::default()).await?
        };
        self.won(won).inspect(|lease| lease.release_on_drop(options.release_on_drop))
    }

    /// Carries on a lease from [`Lease::hand_off`], with the same token. A ticket works once.
    pub async fn resume(&self, ticket: &str, auto_renew: bool) -> Result<Lease> {
        let renew_for_ms = if auto_renew { FOREVER } else { 0 };
        let call = async { self.won(hand_off::resume(&self.client, ticket, renew_for_ms, &Signal::default()).await?) };
        self.report("resume", &hand_off::name_in(ticket)).of(call).await
    }

    /// Campaigns until `stop` completes, through outages too, and runs `lead` for each term won.
    ///
    /// `lead` should return once [`Lease::interrupted`] does, which it also does after `stop`. Then this resigns and
    /// campaigns again. If `lead` fails while still leader, this resigns and fails with its error.
    pub async fn elect<E, Lead: Future<Output = Result<(), E>>>(
        &self,
        name: &str,
        options: ElectOptions,
        stop: impl Future<Output = ()>,
        lead: impl FnMut(Lease) -> Lead,
    ) -> Result<(), RunError<(), E>> {
        self.report("elect", name).of(self.campaign(name, options, stop, lead)).await
    }

    async fn campaign<E, Lead: Future<Output = Result<(), E>>>(
        &self,
        name: &str,
        options: ElectOptions,
        stop: impl Future<Output = ()>,
        mut lead: impl FnMut(Lease) -> Lead,
    ) -> Result<(), RunError<(), E>> {
        let params = options.common.params()?;
        let stopped = Signal::default();
        let mut campaign = pin!(async {
            let mut resigned = false;
            while let AcquireOutcome::Won(handle) =
                elect::campaign(&self.client, name, &params, resigned, &stopped).await?
            {
                let lease = Lease::start(&self.client, handle);
                let mut term = pin!(lease.guard(async { lead(lease.clone()).await }));
                let outcome = match unless(stopped.raised(), term.as_mut()).await {
                    Some(outcome) => outcome,
                    None => {
                        lease.ask_to_stop();
                        term.await
                    }
                };
                let end = if outcome.is_ok() { LeadEnd::Returned } else { LeadEnd::Failed };
                let interrupted = !lease.held() || stopped.is_raised();
                if lease.in_turn(elect::resign(&self.client, lease.handle(), end, interrupted)).await == AfterTerm::Fail
                {
                    outcome.map_err(RunError::Job)?;
                }
                resigned = true;
            }
            Ok(())
        });
        if let Some(outcome) = unless(stop, campaign.as_mut()).await {
            return outcome;
        }
        stopped.raise();
        campaign.await
    }

    pub(super) fn report<'a>(&'a self, operation: &'static str, name: &'a str) -> Report<'a> {
        Report::new(&self.client.bucket, operation, name)
    }

    pub(super) fn won(&self, claimed: AcquireOutcome) -> Result<Lease> {
        match claimed {
            AcquireOutcome::Won(handle) => Ok(Lease::start(&self.client, handle)),
            AcquireOutcome::Busy(error) => Err(error),
            // Callers that pass a task or can stop handle these first.
            AcquireOutcome::Done(_) | AcquireOutcome::Stale(_) | AcquireOutcome::Stopped => {
                Err(Error::new(ErrorCode::Busy, "The wait ended early."))
            }
        }
    }
}

pub(super) fn unless_busy<T>(acquired: Result<T>) -> Result<Option<T>> {
    match acquired {
        Err(error) if error.code() == ErrorCode::Busy => Ok(None),
        other => other.map(Some),
    }
}

impl std::fmt::Debug for Leases {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Leases").field("label", &self.client.label).finish_non_exhaustive()
    }
}

#[cfg(not(feature = "reqwest"))]
#[test]
fn with_no_runtime_a_client_needs_a_host() {
    let built = Leases::builder(crate::backends::memory::MemoryStore::new()).build();
    assert_eq!(built.unwrap_err().code(), ErrorCode::Invalid);
}
