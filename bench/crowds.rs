//! Separate clients with one caller each, at the latencies of real stores, on virtual time. Prints one JSON object a line.

use bucket_lease::{AcquireOptions, Leases, UpdateOptions};
use bucket_lease_sim::world::{self, Fate, Latency, Process, Setup, StoreModel};
use futures_util::future::{join, join_all};
use serde_json::{Value, json};
use std::convert::Infallible;
use std::time::Duration;

const WORK_MS: u64 = 20;
const PATIENCE: Duration = Duration::from_secs(3_600);
const ARRIVALS_A_SECOND: u64 = 9;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
enum Call {
    Update,
    WithLease,
    Fair,
}

fn new_client() -> Leases {
    Process::start().client().on_event(|_| ()).build().expect("the settings are valid")
}

/// How long it took. `None` if it failed.
async fn call(leases: &Leases, name: &str, call: Call) -> Option<u64> {
    let began = world::now();
    let succeeded = if call == Call::Update {
        let count = |old: Option<u64>| Ok::<_, Infallible>(old.unwrap_or(0) + 1);
        leases.update(name, UpdateOptions::new().wait(PATIENCE), count).await.is_ok()
    } else {
        let work = async |_| {
            world::sleep(WORK_MS).await;
            Ok::<_, Infallible>(())
        };
        leases.with_lease(name, AcquireOptions::new().wait(PATIENCE).fair(call == Call::Fair), work).await.is_ok()
    };
    succeeded.then(|| world::now() - began)
}

/// When each call ended, and how long it took.
type Calls = Vec<(u64, Option<u64>)>;

/// Rates are those between the first tenth of `for_ms` and its end, since a crowd that gathers or leaves is not steady.
async fn measure(for_ms: u64, clients: impl Future<Output = Vec<Calls>>) -> Value {
    let steady = for_ms / 10..for_ms;
    let count_requests = async {
        world::sleep(steady.start).await;
        let before = world::requests_sent();
        world::sleep(steady.end - steady.start).await;
        world::requests_sent() - before
    };
    let (requests, calls) = join(count_requests, clients).await;
    let calls = calls.concat();
    let served = calls.iter().filter(|(ended, took)| steady.contains(ended) && took.is_some()).count() as f64;
    let mut times = Vec::from_iter(calls.iter().filter_map(|(_, took)| *took));
    times.sort();
    json!({
        "rate": served * 1000.0 / (steady.end - steady.start) as f64,
        "requests": requests as f64 / served,
        "calls": calls.len(),
        "failed": calls.len() - times.len(),
        "p99Ms": times[times.len() * 99 / 100],
        "longestMs": times[times.len() - 1],
    })
}

/// Each client calls again as soon as it has its answer.
async fn looping(kind: Call, clients: u64, for_ms: u64) -> Value {
    let one = async |_| {
        let (leases, mut calls) = (new_client(), Calls::new());
        while world::now() < for_ms {
            let took = call(&leases, "hot", kind).await;
            calls.push((world::now(), took));
        }
        calls
    };
    measure(for_ms, join_all((0..clients).map(one))).await
}

/// Each call comes from a new client, at a random time.
async fn arriving(for_ms: u64) -> Value {
    let one = async |_| {
        world::sleep(world::random(0..=for_ms)).await;
        let took = call(&new_client(), "hot", Call::Fair).await;
        vec![(world::now(), took)]
    };
    measure(for_ms, join_all((0..ARRIVALS_A_SECOND * for_ms / 1000).map(one))).await
}

/// The time of five updates of one key, with or without a 429 on another before them.
async fn beside_another_key(throttled: bool) -> u64 {
    let leases = new_client();
    if throttled {
        world::script(|request| request.is_put(), Fate::Rejected(429));
    }
    call(&leases, "other", Call::Update).await.expect("the write is sent again");
    let mut ms = 0;
    for _ in 0..5 {
        ms += call(&leases, "hot", Call::Update).await.expect("the store has no faults");
    }
    ms
}

fn run<T: 'static>(store: StoreModel, latency: Latency, main: impl Future<Output = T> + 'static) -> T {
    world::run(Setup { latency, ..Setup::new(store) }, main).unwrap()
}

fn main() {
    let stores = [
        ("S3", StoreModel::aws(), Latency::S3, &[1, 4, 16, 64, 256][..], 120_000),
        ("Azure", StoreModel::azure(), Latency::AZURE, &[1, 16, 64], 600_000),
        ("Google", StoreModel::google(), Latency::GOOGLE, &[1, 16], 1_800_000),
    ];
    for (name, store, latency, crowds, for_ms) in stores {
        for kind in [Call::Update, Call::WithLease, Call::Fair] {
            for &clients in crowds {
                let result = run(store.clone(), latency.clone(), looping(kind, clients, for_ms));
                println!("{}", json!({ "store": name, "call": kind, "clients": clients, "result": result }));
            }
        }
    }
    println!("{}", json!({ "arriving": run(StoreModel::aws(), Latency::S3, arriving(300_000)) }));
    let beside =
        [false, true].map(|throttled| run(StoreModel::aws(), Latency::Even(12..=12), beside_another_key(throttled)));
    println!("{}", json!({ "besideMs": beside }));
}
