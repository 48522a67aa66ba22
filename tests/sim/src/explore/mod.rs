//! Plays the real core through every schedule of a small scenario, within bounds, before the simulator's judge.

mod calls;
mod client;
pub mod command;
mod moves;
mod outcome;
mod path;
mod scenarios;
mod search;
mod stage;

pub use path::{Prefix, Schedule};
pub use scenarios::{SCENARIOS, Scenario};
pub use search::{Findings, explore, replay};

use crate::judge::{self, TaskRules, record_key, require};
use crate::owed;
use crate::workloads::{self, Plan, Workload};
use crate::world::{self, Faults, Latency, Report, Setup, StoreModel};
use client::Client;
use path::Path;
use stage::Stage;
use std::cell::RefCell;
use std::rc::Rc;

/// A name, and its model.
pub type Store = (&'static str, fn() -> StoreModel);

const STORES: [Store; 7] = [
    ("aws", StoreModel::aws),
    ("r2", StoreModel::r2),
    ("minio", StoreModel::minio),
    ("no-date", StoreModel::without_date),
    ("azure", StoreModel::azure),
    ("google", StoreModel::google),
    ("dynamodb", StoreModel::dynamodb),
];

#[derive(Clone, Copy)]
pub struct Bounds {
    pub scenario: &'static Scenario,
    pub store: Store,
    pub clients: usize,
    /// At most this many in a schedule.
    pub faults: u32,
    /// A dropped call and an outage are among the faults.
    pub is_rough: bool,
    /// Each client hears its answers in the order in which it asked, and then its timers. They still land in any order.
    pub is_in_order: bool,
}

impl Bounds {
    /// On AWS, with answers in any order and no rough faults.
    pub fn of(scenario: &'static Scenario, clients: usize, faults: u32) -> Self {
        Self { scenario, store: STORES[0], clients, faults, is_rough: false, is_in_order: false }
    }

    fn fits_store(&self) -> bool {
        (self.scenario.runs_on)(&self.store.1())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// One schedule stands for all that differ from it only in the order of moves that commute.
    Reduced,
    /// The same, and outcomes are kept.
    Recorded,
    /// Every order is played, and outcomes are kept.
    Unreduced,
}

struct Played {
    path: Path,
    /// A digest of the outcome, unless the path was given up.
    report: Report<Option<u64>>,
}

fn play(bounds: Bounds, mode: Mode, path: Path, trace: bool) -> Played {
    let (scenario, store, path) = (bounds.scenario, bounds.store.1(), Rc::new(RefCell::new(path)));
    let observer = if scenario.workload.is_some() { judge::convene(&store, None) } else { owed::ledger::open() };
    // The judge expects more of calls once the faults have stopped.
    let faults = Faults { for_requests: u64::MAX, ..Faults::default() };
    let setup =
        Setup { latency: Latency::Even(0..=0), faults, trace, max_steps: 100_000, observer, ..Setup::new(store) };
    let followed = path.clone();
    let report = world::run(setup, async move {
        let clients: Vec<_> = (0..bounds.clients).map(|_| Client::start((scenario.limits)())).collect();
        (scenario.start)(&clients).await;
        let outcome = Stage::new(bounds, mode, followed.clone(), &clients).run().await?;
        let faults = followed.borrow().taken.faults;
        check_leftovers(bounds, &clients, faults).await;
        Some(outcome)
    });
    Played { path: path.take(), report }
}

/// Every caller has gone, and there are no more faults.
async fn check_leftovers(bounds: Bounds, clients: &[Client], faults: u32) {
    world::stop_faults();
    let left = world::keys_under("bucket-lease/pending/~queue/");
    require!(left.is_empty() || clients.iter().any(Client::is_excused), "with no fault, {left:?} is left");
    require!(!clients.iter().any(Client::keeps_a_closure), "a line keeps the change of a caller that has gone");
    let is_tidy = world::keys_under("bucket-lease/pending/").is_empty();
    let workload = match bounds.scenario.workload {
        Some(workload) => workload,
        None if is_tidy || faults == 0 => return owed::ledger::ledger(|ledger| ledger.require_nothing_owed()),
        None => return owed::finish_what_is_found().await,
    };
    let plan = Plan::after(workload, &bounds.store.1());
    if !is_tidy || judge::judge(|judge| judge.has_holder(&record_key(plan.kind(), "a"))) {
        workloads::recover(Rc::new(plan)).await;
    }
    // A caller that had stayed in a line, or kept its room for a request, would be in the way of these.
    for client in clients.iter().filter(|client| bounds.is_rough && !client.is_dead()) {
        let served = client.run(async move |it| match workload {
            Workload::Once => it.once(TaskRules::default(), 0).await,
            _ => it.release(&*it.acquire_fairly(0).await?).await,
        });
        require!(served.await.is_some(), "{} is not served, though all its callers have gone", client.process.label());
    }
}
