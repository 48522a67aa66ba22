//! A scenario of its own for work that is owed: `once` with an input, `coalesce`, and `unfinished` to finish both.

pub(crate) mod ledger;

use crate::judge::{expect_named, require};
use crate::world::{self, Faults, Latency, Process, Report, Setup, StoreModel, one_in, pick, random, sleep};
use bucket_lease::ErrorCode::{Abandoned, Busy, Failed, Lost, OutcomeUnknown};
use bucket_lease::{CoalesceOptions, Kind, Leases, Limits, OnceOptions, RunError};
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use ledger::{MAX_ATTEMPTS, ORDERS, SITE, ledger};
use std::time::Duration;

const TTL: Duration = Duration::from_secs(3);
const LONGEST_STORM_MS: u64 = 60_000;
/// Longer than any pause, delay, ttl or cooldown.
const PATIENCE_MS: u64 = 300_000;

pub(crate) fn run(store: StoreModel, seed: u64, trace: bool) -> Report<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (requests, latency) = (rng.u64(30..=90), Latency::Even(1..=[2, 10, 30][rng.usize(0..3)]));
    let faults = Faults::swarm(&mut rng, TTL.as_millis() as u64, requests);
    let observer = ledger::open();
    let setup = Setup { seed: rng.u64(..), store, latency, faults, trace, max_steps: 1_000_000, observer };
    world::run(setup, async {
        (0..random(2..=3)).for_each(|_| world::spawn(keep_calling()));
        while world::calm_since().is_none() && world::now() < LONGEST_STORM_MS {
            sleep(200).await;
        }
        world::stop_faults();
        Process::kill_all();
        sleep(PATIENCE_MS).await;
        finish_what_is_found().await;

        // With no faults, the callers themselves leave nothing for a later tick to find.
        let triggers = (0..random(2..=4)).map(|_| async {
            sleep(random(0..=pick(&[100, 3000]))).await;
            trigger(&client(Process::start())).await;
        });
        join_all(triggers).await;
        ledger(|ledger| ledger.require_nothing_owed());
    })
}

fn client(process: Process) -> Leases {
    let limits = Limits::new().requests(pick(&[1, 3, 64]));
    process.client_with(limits).check_store(false).on_event(|_| ()).build().expect("the settings are valid")
}

/// In one process after another, as each is killed.
async fn keep_calling() {
    while world::calm_since().is_none() {
        let process = Process::start();
        let leases = client(process);
        let calls = async |leases: Leases| {
            while world::calm_since().is_none() {
                match random(0..=9) {
                    0..4 => trigger(&leases).await,
                    4..8 => order(&leases, pick(&ORDERS)).await,
                    _ => drop(find(&leases).await),
                }
                sleep(random(1..=pick(&[30, 1000]))).await;
            }
        };
        join_all((0..random(1..=2)).map(|_| process.spawn(calls(leases.clone())))).await;
        sleep(random(1..=1000)).await;
    }
}

async fn work() -> Result<(), ()> {
    sleep(random(0..=pick(&[5, 100, 1500]))).await;
    if world::calm_since().is_none() && one_in(3) { Err(()) } else { Ok(()) }
}

fn expect_explained<R>(outcome: Result<R, RunError<(), ()>>) -> Option<R> {
    if let Err(RunError::Lease { error, .. }) = &outcome {
        expect_named(error, &[Abandoned, Busy, Failed, Lost, OutcomeUnknown]);
    }
    outcome.ok()
}

async fn trigger(leases: &Leases) {
    trigger_with(leases, work).await;
}

pub(crate) async fn trigger_with(leases: &Leases, work: impl AsyncFn() -> Result<(), ()>) {
    let called = ledger(|ledger| ledger.tick());
    let job = async |_| {
        let started = ledger(|ledger| ledger.tick());
        work().await.inspect(|()| ledger(|ledger| ledger.built(started)))
    };
    if expect_explained(leases.coalesce(SITE, CoalesceOptions::new().ttl(TTL), job).await).is_some() {
        ledger(|ledger| ledger.triggered(called));
    }
}

async fn order(leases: &Leases, name: &'static str) {
    let options = OnceOptions::new().ttl(TTL).input(name).max_attempts(MAX_ATTEMPTS);
    let options = options.growing_cooldown(Duration::from_millis(50), Duration::from_secs(2));
    let job = async |_| {
        ledger(|ledger| ledger.order_started(name));
        work().await
    };
    expect_explained(leases.once(name, options, job).await);
}

/// The names that `unfinished` gives, each with whether it is abandoned.
async fn find(leases: &Leases) -> Option<Vec<(String, bool)>> {
    let began = ledger(|ledger| ledger.tick());
    let found: Vec<_> = leases.unfinished("").try_collect().await.inspect_err(|it| expect_named(it, &[])).ok()?;
    for job in found.iter().filter(|job| job.name != SITE) {
        require!(job.input().is_ok_and(|input| input == Some(job.name.clone())), "{} has lost its input", job.name);
    }
    let found = Vec::from_iter(found.into_iter().map(|job| (job.name, job.abandoned)));
    ledger(|ledger| ledger.found(began, &found));
    Some(found)
}

/// As cron ticks would. Where the store tells no time, the first can only begin to watch a dead holder's record.
pub(crate) async fn finish_what_is_found() {
    let leases = &client(Process::start());
    for _ in 0..4 {
        for (name, abandoned) in find(leases).await.expect("the faults have stopped") {
            let Some(name) = ORDERS.into_iter().find(|order| *order == name) else {
                trigger(leases).await;
                continue;
            };
            if abandoned {
                leases.forget(Kind::Once, name).await.expect("the faults have stopped");
                ledger(|ledger| ledger.forgotten(name));
            }
            order(leases, name).await;
        }
        sleep(2 * TTL.as_millis() as u64).await;
    }
    ledger(|ledger| ledger.require_nothing_owed());
}
