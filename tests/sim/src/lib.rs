//! Runs the real core against a simulated bucket, on virtual time. One seed decides everything.
//!
//! [`run_seed`] draws a whole scenario and judges it, and [`explore`] plays every schedule of a small one. [`world`] also
//! serves by itself, for scripted schedules and for measurements in virtual time:
//!
//! ```
//! use bucket_lease::AcquireOptions;
//! use bucket_lease_sim::world::{self, Fate, Process, Setup, StoreModel};
//!
//! let report = world::run(Setup::new(StoreModel::aws()), async {
//!     world::script(|request| request.is_put(), Fate::ReplyLost);
//!     let leases = Process::start().client().build().unwrap();
//!     leases.acquire("a", AcquireOptions::new()).await.unwrap();
//!     (world::requests_sent(), world::now())
//! });
//! // A read, a write and its read-back, at 10 ms each way.
//! assert_eq!(report.unwrap(), (3, 60));
//! ```

pub mod counts;
pub mod explore;
mod judge;
mod owed;
mod scenario;
mod workloads;
pub mod world;

pub use scenario::{run_seed, run_seed_on};
