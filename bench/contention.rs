//! Contention on virtual time: the real core against the simulator's bucket. Prints one JSON object a line.

use bucket_lease::AcquireOptions;
use bucket_lease_sim::world::{self, Latency, Process, Setup, StoreModel};
use futures_util::future::join_all;
use serde_json::json;
use std::time::Duration;

const WORK_MS: u64 = 50;
const DEAD_HOLDER_TTL: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(3_600);

/// 20 ms a request on average.
fn setup(store: StoreModel, seed: u64) -> Setup {
    Setup { seed, latency: Latency::Even(8..=12), ..Setup::new(store) }
}

/// Stores give their times in whole seconds, so it matters where in a second a run begins.
async fn any_moment() {
    world::sleep(world::random(0..=999)).await;
}

async fn take_one_turn(process: Process, fair: bool) {
    let leases = process.client().build().expect("the settings are valid");
    let options = AcquireOptions::new().wait(PATIENCE).fair(fair);
    let lease = leases.acquire("hot", options).await.expect("every waiter gets a turn");
    world::sleep(WORK_MS).await;
    assert!(lease.release().await.expect("the store has no faults"));
}

/// New processes all start at once. Gives the requests for each, and the share of the time in which work ran.
async fn crowd(waiters: u64, fair: bool) -> (f64, f64) {
    any_moment().await;
    let began = world::now();
    join_all((0..waiters).map(|_| take_one_turn(Process::start(), fair))).await;
    (world::requests_sent() as f64 / waiters as f64, (waiters * WORK_MS) as f64 / (world::now() - began) as f64)
}

/// The time from sending a dead holder's last write until a waiter, who began to poll before it, has the lease.
async fn takeover() -> f64 {
    any_moment().await;
    let client = || Process::start().client().build().expect("the settings are valid");
    let options = AcquireOptions::new().ttl(DEAD_HOLDER_TTL).auto_renew(false);
    let (holder, waiter) = (client(), client());
    let lease = holder.acquire("hot", options).await.expect("the lease is free");
    let live = async {
        for _ in 0..world::random(6..=12) {
            world::sleep(DEAD_HOLDER_TTL.as_millis() as u64 / 3).await;
            lease.renew().await.expect("the holder is in time");
        }
        let last_write = world::now();
        lease.renew().await.expect("the holder is in time");
        last_write
    };
    let wait = async {
        let taken = waiter.acquire("hot", AcquireOptions::new().wait(PATIENCE)).await;
        taken.expect("the lease expires");
        world::now()
    };
    let (last_write, taken) = futures_util::future::join(live, wait).await;
    (taken - last_write) as f64
}

fn mean(samples: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = samples.len() as f64;
    samples.sum::<f64>() / count
}

fn main() {
    for (name, store) in [("s3", StoreModel::aws()), ("r2", StoreModel::r2())] {
        for (waiters, runs) in [(2, 1_000), (8, 200), (32, 50), (128, 8), (256, 8)] {
            for fair in [false, true] {
                let run = |seed| world::run(setup(store.clone(), seed), crowd(waiters, fair)).unwrap();
                let each: Vec<_> = (0..runs).map(run).collect();
                let (requests, working) = (mean(each.iter().map(|run| run.0)), mean(each.iter().map(|run| run.1)));
                let row = json!({
                    "store": name, "waiters": waiters, "fair": fair, "requests": requests, "working": working
                });
                println!("{row}");
            }
        }
    }
    let takeovers = (0..500u32).map(|seed| world::run(setup(StoreModel::aws(), seed.into()), takeover()).unwrap());
    println!("{}", json!({ "takeoverMs": mean(takeovers) }));
}
