//! Read-write leases.

use super::lease::Lease;
use super::leases::{Leases, unless_busy};
use super::options::LockOptions;
use super::stoppable::stoppable;
use crate::acquire::call::acquire;
use crate::base::error::{Error, Result};
use crate::lease::participants::participants;
use crate::name::{AcquireParams, Order, Want};
use crate::record::queue::Participant;
use std::time::Duration;

/// Many readers or one writer, across machines, served in the order asked.
///
/// The writer holds the lease of that name, so readers also exclude [`Leases::acquire`], `update` and `refresh`.
///
/// ```
/// use bucket_lease::{Leases, LockOptions, Result};
/// use std::time::Duration;
///
/// fn options() -> LockOptions {
///     LockOptions::new().wait(Duration::from_secs(60))
/// }
///
/// async fn serve(leases: &Leases, render: impl Future<Output = String>) -> Result<String> {
///     let reader = leases.rw_lease("catalogue").read(options()).await?;
///     let page = tokio::select! {
///         page = render => page,
///         error = reader.interrupted() => return Err(error),
///     };
///     reader.release().await?;
///     Ok(page)
/// }
///
/// async fn publish(leases: &Leases, rebuild: impl AsyncFnOnce(u64)) -> Result<()> {
///     let writer = leases.rw_lease("catalogue").write(options()).await?;
///     rebuild(writer.token()).await;
///     if !writer.release().await? {
///         eprintln!("A rival has had the lock meanwhile.");
///     }
///     Ok(())
/// }
/// ```
///
/// Dropping [`write`](Self::write), or a `fair` call, while it waits for readers gives the lease back. Dropping any other
/// call at that point leaves it taken until its ttl is over, so bound those with `wait`.
#[derive(Clone, Debug)]
pub struct RwLease {
    leases: Leases,
    name: String,
}

impl Leases {
    /// The read-write lease of this name. Sends nothing.
    pub fn rw_lease(&self, name: impl Into<String>) -> RwLease {
        RwLease { leases: self.clone(), name: name.into() }
    }
}

impl RwLease {
    /// Shares it with other readers. Fails with [`Busy`](crate::ErrorCode::Busy) once the wait is over.
    pub async fn read(&self, options: LockOptions) -> Result<ReadGuard> {
        self.lock("read", Want::Share, Order::Fair, options).await.map(ReadGuard)
    }

    /// Holds it alone, once each earlier reader has released or run out of time.
    pub async fn write(&self, options: LockOptions) -> Result<WriteGuard> {
        self.lock("write", Want::Hold, Order::Lock, options).await.map(WriteGuard)
    }

    /// `None` if it is busy.
    pub async fn try_read(&self, options: LockOptions) -> Result<Option<ReadGuard>> {
        unless_busy(self.read(options).await)
    }

    /// `None` if it is busy.
    pub async fn try_write(&self, options: LockOptions) -> Result<Option<WriteGuard>> {
        unless_busy(self.write(options).await)
    }

    /// Takes it at once, from its holders and ahead of its queue. They may report that they hold it until they next renew.
    pub async fn steal(&self, options: LockOptions) -> Result<WriteGuard> {
        self.lock("steal", Want::Hold, Order::Steal, options).await.map(WriteGuard)
    }

    /// Its holders, and then its waiters in their order.
    pub async fn participants(&self) -> Result<Vec<Participant>> {
        let call = participants(&self.leases.client.bucket, &self.name, false);
        self.leases.report("participants", &self.name).of(call).await
    }

    async fn lock(&self, operation: &'static str, want: Want, order: Order, options: LockOptions) -> Result<Lease> {
        let (client, name) = (self.leases.client.clone(), self.name.clone());
        let params = options.common.params().map(|params| AcquireParams { order, ..params });
        let wait = stoppable(&*self.leases.client.bucket.host, |stop| {
            Box::pin(async move { acquire(&client, &name, want, &params?, None, &stop).await })
        });
        let call = async { self.leases.won(wait.await?).inspect(|lease| lease.release_on_drop(true)) };
        self.leases.report(operation, &self.name).of(call).await
    }
}

macro_rules! guard {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// It renews itself. Dropping it releases in the background, and [`release`](Self::release) tells how that went.
        #[derive(Debug)]
        #[must_use = "dropping it releases the lock"]
        pub struct $name(Lease);

        impl $name {
            /// Advisory: by the local clock.
            pub fn held(&self) -> bool {
                self.0.held()
            }

            /// How long [`held`](Self::held) stays true without another renewal.
            pub fn remaining(&self) -> Duration {
                self.0.remaining()
            }

            /// Completes when the work should stop. Unless the lock was stolen, that is before any rival can start.
            pub async fn interrupted(&self) -> Error {
                self.0.interrupted().await
            }

            /// False if a rival has had the lock meanwhile, or if a reader has run out of time.
            pub async fn release(self) -> Result<bool> {
                self.0.release().await
            }
        }
    };
}

guard! {
    /// A reader's hold on an [`RwLease`]. Once it has run out, it is over.
    ReadGuard
}

guard! {
    /// The writer's hold on an [`RwLease`].
    WriteGuard
}

impl WriteGuard {
    /// The fencing token: higher for every writer.
    pub fn token(&self) -> u64 {
        self.0.token()
    }
}
