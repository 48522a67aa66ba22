//! Tests that a store does what the library relies on, and what it states.
//!
//! It cannot see a fault that does not happen while it runs, such as a write that a failover loses, or a timeout that
//! the store reports as [`Rejected`](super::StoreError::Rejected). A narrow race can escape it too.

mod clock;
mod keys;
mod lossy;
mod objects;
mod options;
mod protocol;
mod races;
mod report;
mod rig;
mod writes;

pub use options::Options;
pub use report::{Failure, Failures, Report};

use crate::base::host::BoxFuture;
use crate::base::sync::unless;
use crate::store::Store;
use futures_util::future::join_all;
use report::Checked;
pub(crate) use report::Stop;
use rig::Rig;

type Check = (&'static str, for<'a> fn(&'a Rig) -> BoxFuture<'a, Checked>);

/// If this fails, so would the rest.
const ACCESS: Check = ("access", |rig| Box::pin(writes::access(rig)));

const CHECKS: [Check; 16] = [
    ("reads", |rig| Box::pin(writes::reads(rig))),
    ("create", |rig| Box::pin(writes::create(rig))),
    ("replace", |rig| Box::pin(writes::replace(rig))),
    ("versions", |rig| Box::pin(writes::versions(rig))),
    ("dropped writes", |rig| Box::pin(writes::dropped(rig))),
    ("racing creates", |rig| Box::pin(races::creates(rig))),
    ("racing replacements", |rig| Box::pin(races::replacements(rig))),
    ("reads during writes", |rig| Box::pin(races::reads(rig))),
    ("keys", |rig| Box::pin(keys::distinct(rig))),
    ("deletes", |rig| Box::pin(keys::deletes(rig))),
    ("listings", |rig| Box::pin(keys::listings(rig))),
    ("clock", |rig| Box::pin(clock::ages(rig))),
    ("objects", |rig| Box::pin(objects::round_trip(rig))),
    ("commits", |rig| Box::pin(objects::commits(rig))),
    ("takeover", |rig| Box::pin(protocol::takeover(rig))),
    ("lost replies", |rig| Box::pin(protocol::lost_replies(rig))),
];

/// How many times the timeout one check may take in all.
const TIMEOUTS_PER_CHECK: u64 = 30;

/// Runs every check that applies to `store`, side by side, under a fresh prefix that it then empties.
///
/// It sends about 3,000 requests, and waits out a ttl. On a runtime with several threads, races run on several.
///
/// # Errors
///
/// Every check that failed, and what it saw.
pub async fn check(store: impl Into<Store>, options: Options) -> Result<Report, Failures> {
    Report::of(outcomes(store.into(), options).await)
}

pub(crate) fn outcomes(store: Store, options: Options) -> BoxFuture<'static, Vec<(&'static str, Checked)>> {
    Box::pin(async move {
        let rig = match Rig::new(store, options) {
            Ok(rig) => rig,
            Err(error) => return vec![("options", Err(error.into()))],
        };
        let mut outcomes = vec![run(&rig, ACCESS).await];
        if outcomes.iter().all(|(_, outcome)| outcome.is_ok()) {
            outcomes.extend(join_all(CHECKS.map(|check| run(&rig, check))).await);
        }
        let cleaned = run(&rig, ("cleaning up", |rig| Box::pin(rig.clean()))).await;
        // After another failure it would only repeat that.
        if !outcomes.iter().any(|(_, outcome)| matches!(outcome, Err(Stop::Failed(_)))) {
            outcomes.push(cleaned);
        }
        outcomes
    })
}

async fn run(rig: &Rig, (name, check): Check) -> (&'static str, Checked) {
    let limit_ms = rig.bucket().timeout_ms * TIMEOUTS_PER_CHECK;
    let outcome = unless(rig.sleep(limit_ms), check(rig)).await;
    (name, outcome.unwrap_or_else(|| Err(Stop::Failed(format!("It had not ended after {limit_ms} ms.")))))
}
