//! The operations in Rust's idiom. This layer runs callers' code, and decides nothing.

mod admin;
mod cleanup;
mod commit;
mod exact;
mod lease;
mod leases;
mod objects;
mod options;
mod report;
mod run;
mod run_error;
mod rw_lease;
mod schedule;
mod several;
mod stoppable;
mod stores;
mod tasks;
mod update;
mod values;

pub use admin::RevokeOptions;
pub use cleanup::SweepOptions;
pub use commit::{Change, CommitOptions, CommitPhase};
pub use lease::Lease;
pub use leases::{Leases, LeasesBuilder};
pub use objects::{Object, Objects};
pub use options::{
    AcquireOptions, CoalesceOptions, ElectOptions, EveryOptions, LockOptions, OnceOptions, RefreshOptions,
};
pub use run::Run;
pub use run_error::RunError;
pub use rw_lease::{ReadGuard, RwLease, WriteGuard};
pub use schedule::Schedule;
pub use tasks::{Every, Once};
pub use update::UpdateOptions;
