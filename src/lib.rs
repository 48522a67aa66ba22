//! Fenced leases and run-once tasks on S3 conditional writes, with no server.
//!
//! **A lease is not a mutex.** A holder can pause past its ttl, wake up and carry on. What is safe is a write through
//! the lease, which the store refuses once anyone else has acquired it, or a write to a system that checks
//! [`Lease::token`].
//!
//! The core is plain `async` Rust with no executor of its own. It shares leases with the npm package of the same name.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `reqwest` | A [`Transport`] and a [`Host`] for tokio and for wasm, as the defaults. Without it, pass your own. |
//! | `azure`, `gcs`, `dynamodb` | Those stores. [`S3`] needs no feature. |
//! | `object-store`, `r2-binding`, `conformance` | Two adapters, and a test for any store. See [`custom`]. |
//! | `aws-credentials` | `AwsCredentials`, which caches the keys of an AWS SDK provider. |
//! | `tracing` | A span for each call, and every event, with the target `bucket_lease`. A call's summary is at `INFO`, warnings and lost leases are at `WARN`, and the rest is at `DEBUG`. |
//! | `time-zones`, on by default | `Schedule::time_zone`, from the system's tz database or else a bundled one. |
//! | `exact-floats`, on by default | Floats that read back with the bits that were stored. It turns on `float_roundtrip` in `serde_json`. |
//!
#![cfg_attr(feature = "reqwest", doc = include_str!("api/guide.md"))]
#![cfg_attr(target_family = "wasm", allow(clippy::arc_with_non_send_sync, reason = "shared with threaded targets"))]

// In the order of the layers: each imports only those before it.
mod base;

mod store;

mod backends;

mod register;

mod record;

mod name;

mod lease;

mod commit;

mod acquire;

mod task;

mod cleanup;

mod objects;

#[cfg(feature = "reqwest")]
mod runtime;

mod api;

pub mod custom;

#[cfg(all(feature = "js", target_family = "wasm"))]
mod js;

pub use api::{
    AcquireOptions, Change, CoalesceOptions, CommitOptions, CommitPhase, ElectOptions, Every, EveryOptions, Lease,
    Leases, LeasesBuilder, LockOptions, Object, Objects, Once, OnceOptions, ReadGuard, RefreshOptions, RevokeOptions,
    Run, RunError, RwLease, Schedule, SweepOptions, UpdateOptions, WriteGuard,
};
pub use backends::exports::*;
pub use backends::http::transport::{HttpRequest, HttpResponse, Transport};
pub use backends::memory::MemoryStore;
#[cfg(any(test, feature = "aws-credentials"))]
pub use backends::s3::AwsCredentials;
pub use backends::s3::{Addressing, Credentials, CredentialsProvider, S3};
pub use base::error::{Error, ErrorCode, Result};
pub use base::event::{CallSummary, Event, EventKind};
pub use base::holder::Holder;
pub use base::host::{BoxFuture, Host, MaybeSend, MaybeSync};
pub use cleanup::sweep::Swept;
pub use record::queue::{Mode, Participant};
pub use record::status::{JobError, LeaseState, LeaseStatus, PastTerm, RunOutcome, RunStatus, ScheduleStatus, TermEnd};
pub use register::keys::Kind;
#[cfg(feature = "reqwest")]
pub use runtime::{ReqwestTransport, SystemHost};
pub use store::{Limits, ObjectHeaders, Store};
pub use task::run::{AfterCrash, AfterError};
