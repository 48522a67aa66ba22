//! `update`.

use super::leases::Leases;
use super::run_error::RunError;
use super::values::{decode_present, encode};
use crate::acquire::update;
use crate::base::duration::{KEEP, WAIT};
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSend};
use crate::base::json::Json;
use crate::base::sync::{Signal, lock};
use crate::name::Change;
use crate::record::lifetime::Keep;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// For [`Leases::update`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct UpdateOptions {
    wait: Option<Duration>,
    keep: Option<Duration>,
    keeps_end: bool,
}

impl UpdateOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long to wait while someone holds the lease. Default 10 s.
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait: Some(wait), ..self }
    }

    /// The value is gone this long after this write, for every reader. A write with no `keep` leaves the end as it is.
    pub fn keep(self, keep: Duration) -> Self {
        Self { keep: Some(keep), ..self }
    }

    /// False lets a value that already has an end keep it, as a fixed window needs. Default true.
    pub fn extend(self, extend: bool) -> Self {
        Self { keeps_end: !extend, ..self }
    }
}

/// Another caller may run the function, so even a panic is kept for its own.
type Outcome<V, E> = std::thread::Result<Result<Option<V>, E>>;

/// A caller's function, and how its latest run ended.
struct Function<F, V, E>(Mutex<(F, Option<Outcome<V, E>>)>);

const FAILED: &str = "The caller's change failed.";

impl<F, V, E> Change for Function<F, V, E>
where
    F: FnMut(Option<V>) -> Result<Option<V>, E> + MaybeSend,
    V: Serialize + DeserializeOwned + MaybeSend,
    E: MaybeSend,
{
    fn apply<'a>(&'a self, old: Option<&'a Json>) -> BoxFuture<'a, Result<Option<Json>>> {
        let (change, last) = &mut *lock(&self.0);
        *last = None;
        let mut new = Err(Error::invalid(FAILED));
        match catch_unwind(AssertUnwindSafe(|| {
            let outcome = change(decode_present(old).map_err(|error| new = Err(error)).ok()?);
            outcome.iter().for_each(|value| new = value.as_ref().map(encode).transpose());
            Some(outcome)
        })) {
            Ok(outcome) => *last = outcome.map(Ok),
            Err(panic) => *last = Some(Err(panic)),
        }
        Box::pin(std::future::ready(new))
    }
}

impl Leases {
    /// Changes a lease's value in one conditional write, which this client's concurrent callers share.
    ///
    /// `change` must be quick and pure: it may run more than once, and on another caller's task. Its last result
    /// applies exactly once, unless the error is [`OutcomeUnknown`](crate::ErrorCode::OutcomeUnknown). If it fails,
    /// only this call does. If this future is dropped, the change may still apply.
    pub async fn update<V, E>(
        &self,
        name: &str,
        options: UpdateOptions,
        mut change: impl FnMut(Option<V>) -> Result<V, E> + MaybeSend + 'static,
    ) -> Result<V, RunError<V, E>>
    where
        V: Serialize + DeserializeOwned + MaybeSend + 'static,
        E: MaybeSend + 'static,
    {
        let value = self.update_or_remove(name, options, move |old| change(old).map(Some)).await?;
        Ok(value.expect("the change gives a value"))
    }

    /// Like [`update`](Self::update), where `None` from `change` removes the value or leaves it absent.
    pub async fn update_or_remove<V, E>(
        &self,
        name: &str,
        options: UpdateOptions,
        change: impl FnMut(Option<V>) -> Result<Option<V>, E> + MaybeSend + 'static,
    ) -> Result<Option<V>, RunError<V, E>>
    where
        V: Serialize + DeserializeOwned + MaybeSend + 'static,
        E: MaybeSend + 'static,
    {
        self.report("update", name).of(self.change(name, options, change)).await
    }

    /// Removes the value and returns it. Of any number of callers, one gets it. Only the `wait` of `options` counts.
    pub async fn take<V: DeserializeOwned + 'static>(&self, name: &str, options: UpdateOptions) -> Result<Option<V>> {
        let taken = Arc::new(Mutex::new(None));
        let slot = taken.clone();
        let remove = move |old: Option<Json>| {
            // One that does not fit `V` stays.
            decode_present::<V>(old.as_ref()).map(|_| *lock(&slot) = old).map(|()| None)
        };
        let call = async {
            self.change(name, options, remove).await.map_err(RunError::flatten)?;
            decode_present(lock(&taken).as_ref())
        };
        self.report("take", name).of(call).await
    }

    async fn change<V, E>(
        &self,
        name: &str,
        options: UpdateOptions,
        change: impl FnMut(Option<V>) -> Result<Option<V>, E> + MaybeSend + 'static,
    ) -> Result<Option<V>, RunError<V, E>>
    where
        V: Serialize + DeserializeOwned + MaybeSend + 'static,
        E: MaybeSend + 'static,
    {
        let wait_ms = options.wait.map_or(Ok(update::DEFAULT_WAIT_MS), |wait| WAIT.of(wait))?;
        let keep = Keep::of(options.keep.map(|keep| KEEP.of(keep)).transpose()?, !options.keeps_end)?;
        let function = Arc::new(Function(Mutex::new((change, None))));
        let updated = update::update(&self.client, name, wait_ms, keep, function.clone(), &Signal::default()).await;
        let last = lock(&function.0).1.take();
        match (updated, last) {
            (Ok(_), Some(Ok(Ok(value)))) => Ok(value),
            (_, Some(Err(panic))) => resume_unwind(panic),
            (Err(error), Some(Ok(Err(own)))) if error.message() == FAILED => Err(RunError::Job(own)),
            (updated, _) => Err(updated.err().unwrap_or_else(|| Error::invalid(FAILED)).into()),
        }
    }
}
