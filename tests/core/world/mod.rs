//! What the tests are written in: an executor on virtual time, a bucket, and nodes whose requests can be scripted.

mod bucket;
mod executor;
mod node;

pub(crate) use bucket::Bucket;
pub(crate) use executor::{START_MS, each, elapsed_ms, run, sleep, spawn};
pub(crate) use node::{Caught, Filter, Node};

use bucket_lease::{AcquireOptions, Error, ErrorCode, Kind, Lease, LeaseStatus, RevokeOptions, RunError};
use std::pin::Pin;
use std::time::Duration;

/// Tests use the lease `job` unless names matter.
pub(crate) const RECORD: &str = "bucket-lease/leases/job.json";
pub(crate) const RECORD_READ: Filter = ("GET", RECORD);
pub(crate) const RECORD_WRITE: Filter = ("PUT", RECORD);
pub(crate) const EVERYTHING: Filter = ("GET LIST PUT COPY DELETE", "");

pub(crate) const MINUTE_MS: u64 = 60_000;
pub(crate) const HOUR_MS: u64 = 60 * MINUTE_MS;
pub(crate) const DAY_MS: u64 = 24 * HOUR_MS;

pub(crate) type Later<T> = Pin<Box<dyn Future<Output = T>>>;

/// `owned!(lease => lease.renew())`: the call as a future that owns clones of what it names.
macro_rules! owned {
    ($($name:ident),+ => $call:expr) => {{
        $(let $name = $name.clone();)+
        async move { $call.await }
    }};
}
pub(crate) use owned;

pub(crate) fn two_nodes() -> (Bucket, Node, Node) {
    let bucket = Bucket::default();
    (bucket.clone(), bucket.node("a"), bucket.node("b"))
}

pub(crate) fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// With no heartbeat, so that the test makes every write.
pub(crate) fn for_seconds(ttl: u64) -> AcquireOptions {
    AcquireOptions::new().ttl(seconds(ttl)).auto_renew(false)
}

impl Node {
    pub(crate) async fn take(&self) -> Lease {
        self.acquire("job", for_seconds(100)).await.unwrap()
    }

    pub(crate) async fn try_take(&self) -> Option<Lease> {
        self.try_acquire("job", for_seconds(100)).await.unwrap()
    }

    pub(crate) async fn status(&self) -> LeaseStatus {
        self.inspect(Kind::Lease, "job").await.unwrap().unwrap()
    }

    /// Time passes for the store and for this node's wall clock, and no timer rings.
    pub(crate) fn pause(&self, bucket: &Bucket, ms: u64) {
        bucket.contents().ahead_ms += ms;
        self.machine().wall_error_ms += ms as i64;
    }

    pub(crate) async fn evict(&self) -> bool {
        self.revoke(Kind::Lease, "job", RevokeOptions::new()).await.unwrap()
    }
}

/// The code of a result that must be the library's error.
pub(crate) trait Code {
    fn code(self) -> ErrorCode;
}

impl<T> Code for Result<T, Error> {
    #[track_caller]
    fn code(self) -> ErrorCode {
        self.err().expect("the call succeeded").code()
    }
}

impl<T, R, E> Code for Result<T, RunError<R, E>> {
    #[track_caller]
    fn code(self) -> ErrorCode {
        self.err().expect("the call succeeded").lease_error().expect("the job failed").code()
    }
}
