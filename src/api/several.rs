//! `with_leases`.

use super::lease::Lease;
use super::leases::Leases;
use super::options::AcquireOptions;
use super::run_error::RunError;
use super::stoppable::stoppable;
use crate::acquire::several;
use crate::lease::write;
use crate::record::edit::Edit;
use futures_util::FutureExt;
use futures_util::future::join_all;
use std::panic::{AssertUnwindSafe, resume_unwind};

impl Leases {
    /// Like [`with_lease`](Self::with_lease), for all of up to 100 names or none, with no deadlock. `work` gets the leases
    /// in the order of `names`. Writes to several of them are not atomic.
    pub async fn with_leases<R, E, Work: Future<Output = Result<R, E>>>(
        &self,
        names: &[impl AsRef<str>],
        options: AcquireOptions,
        work: impl FnOnce(Vec<Lease>) -> Work,
    ) -> Result<R, RunError<R, E>> {
        let (client, owned) = (self.client.clone(), Vec::from_iter(names.iter().map(|name| name.as_ref().to_owned())));
        let first = owned.first().cloned().unwrap_or_default();
        let call = async {
            let params = options.common.params()?;
            let wait = stoppable(&*self.client.bucket.host, |stop| {
                Box::pin(async move { several::acquire(&client, &owned, &params, &stop).await })
            });
            let leases =
                Vec::from_iter(wait.await?.into_iter().flatten().map(|handle| Lease::start(&self.client, handle)));
            leases.iter().for_each(|lease| lease.release_on_drop(options.release_on_drop));
            let outcome = AssertUnwindSafe(async { work(leases.clone()).await }).catch_unwind().await;
            let edit = Edit::release(!matches!(outcome, Ok(Ok(_))));
            let mut releases = Vec::new();
            for lease in &leases {
                releases.push(lease.in_turn(write::release_after_work(&self.client, lease.handle(), edit.clone())));
            }
            let released = join_all(releases).await.into_iter().collect();
            RunError::keeping(outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(RunError::Job)?, released)
        };
        self.report("with_leases", &first).of(call).await
    }
}
