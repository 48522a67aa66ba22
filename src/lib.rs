//! Fenced leases and run-once tasks on S3 conditional writes, with no server.
//!
//! **A lease is not a mutex.** A holder can pause past its ttl, wake up and carry on. What is safe is a write through
//! the lease, which the store refuses once anyone else has acquired it, or a write to a system that checks
//! [`Lease::token`].
//!
//! The core is plain `async` Rust with no executor of its own. The `reqwest` feature adds a [`Transport`] and a [`Host`]
//! for tokio and for wasm, and makes them the defaults; without it, pass your own.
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
