//! What one seed means: a store, a workload and faults; then calm, and proof that work resumes.

use crate::judge;
use crate::workloads::{self, Plan};
use crate::world::{self, Faults, Latency, Process, Report, Setup, StoreModel};
use std::rc::Rc;

const LONGEST_STORM_MS: u64 = 120_000;
/// Far longer than any pause, delay or ttl.
const PATIENCE_MS: u64 = 300_000;
const LOOK_EVERY_MS: u64 = 500;

/// Runs and judges the scenario that `seed` stands for.
pub fn run_seed(seed: u64, trace: bool) -> Report<()> {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let store = match rng.u8(0..19) {
        0..4 => StoreModel::aws(),
        4..6 => StoreModel::r2(),
        6..9 => StoreModel::minio(),
        9 => StoreModel::bare_etags(),
        10..12 => StoreModel::without_date(),
        12..14 => StoreModel::azure(),
        14..16 => StoreModel::google(),
        _ => StoreModel::dynamodb(),
    };
    let page_size = if rng.u8(0..6) == 0 { 2 } else { store.page_size };
    let store = StoreModel { clock_spread_ms: if rng.bool() { 499 } else { 0 }, page_size, ..store };
    if seed % 16 == 15 { crate::owed::run(store, seed, trace) } else { run_seed_on(store, seed, trace) }
}

/// The same on a store of your choice.
pub fn run_seed_on(store: StoreModel, seed: u64, trace: bool) -> Report<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let plan = Rc::new(Plan::draw(&mut rng, &store));
    let faults = Faults::swarm(&mut rng, plan.ttl_ms, if plan.nights > 0 { u64::MAX } else { plan.requests });
    let latency = Latency::Even(1..=[2, 10, 30][rng.usize(0..3)]);
    let heading = trace.then(|| format!("{plan:?}\n{store:?}\n{faults:?}"));
    let observer = judge::convene(&store, plan.retention_ms);
    let setup = Setup { seed: rng.u64(..), store, latency, faults, trace, max_steps: 1_000_000, observer };
    world::run(setup, async move {
        world::note(|| heading.unwrap_or_default());
        workloads::start(&plan);
        if plan.nights > 0 {
            workloads::pass_nights(&plan).await;
        } else {
            wait_until(LONGEST_STORM_MS, || world::calm_since().is_some()).await;
        }
        world::stop_faults();
        judge::require!(wait_until(PATIENCE_MS, || plan.is_over()).await, "no work got done after the faults stopped");
        let killed = world::one_in(2);
        if killed {
            Process::kill_all();
        }
        judge::require!(wait_until(PATIENCE_MS, world::is_idle).await, "a call hangs though the faults have stopped");
        if !killed {
            judge::judge(|judge| judge.all_finished());
        }
        workloads::recover(plan).await;
    })
}

async fn wait_until(limit_ms: u64, condition: impl Fn() -> bool) -> bool {
    let deadline = world::now() + limit_ms;
    while !condition() && world::now() < deadline {
        world::sleep(LOOK_EVERY_MS).await;
    }
    condition()
}
