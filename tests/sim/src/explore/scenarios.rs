//! What the clients do. A scenario prepares the bucket and starts its callers, and a third client is optional.

use super::calls::{Changes, TTL_MS};
use super::client::{Client, TIMEOUT_MS};
use super::stage::ROUND_MS;
use crate::judge::{LOCKED, Step, TaskRules, Wants, judge, require};
use crate::owed;
use crate::workloads::Workload;
use crate::world::{self, EPOCH_MS, Process, StoreModel, manual, sleep};
use bucket_lease::Limits;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::json;

/// The first round after a write in which the store's dates show that its ttl is over.
const EXPIRY_MS: u64 = TTL_MS + 2 * ROUND_MS;
/// Enough to outlast a dead holder.
const WAIT_MS: u64 = EXPIRY_MS + 2 * ROUND_MS;
/// Enough to outlast a dead waiter's place.
const QUEUE_WAIT_MS: u64 = 15_000;
/// Long enough for a record to be swept.
const NIGHT_MS: u64 = 2 * 3_600_000;
const QUEUE: &str = "bucket-lease/pending/~queue/";

pub struct Scenario {
    pub name: &'static str,
    pub about: &'static str,
    pub runs_on: fn(&StoreModel) -> bool,
    pub(super) start: for<'a> fn(&'a [Client]) -> LocalBoxFuture<'a, ()>,
    /// How the name is taken up afterwards. `None` for work that is owed, which has a judge of its own.
    pub(super) workload: Option<Workload>,
    pub(super) pause_ms: u64,
    pub(super) limits: fn() -> Limits,
}

macro_rules! scenario {
    ($start:ident, $about:literal $(, $field:ident: $value:expr)*) => {
        Scenario { name: stringify!($start), about: $about, start: |it| $start(it).boxed_local(), $($field: $value,)* ..PLAIN }
    };
}

const PLAIN: Scenario = Scenario {
    name: "",
    about: "",
    runs_on: |_| true,
    start: |_| async {}.boxed_local(),
    workload: Some(Workload::Leases),
    pause_ms: EXPIRY_MS,
    limits: Limits::new,
};

fn is_sweepable(store: &StoreModel) -> bool {
    store.reports_time && store.delete_conditions
}

pub static SCENARIOS: [Scenario; 16] = [
    scenario!(takeover, "a takeover against a fenced write"),
    scenario!(contest, "acquisitions of a new name, with heartbeats"),
    scenario!(update, "updates, two of them in one client"),
    scenario!(once, "`once` with a step", workload: Some(Workload::Once)),
    scenario!(readers, "a reader against a writer"),
    scenario!(fair, "a fair hand-over"),
    scenario!(commit, "a commit and its recovery", runs_on: |store| !store.is_table()),
    scenario!(commits, "a commit of several keys, its recovery, and another commit", runs_on: |store| !store.is_table()),
    scenario!(sweep, "a sweep against an acquisition", runs_on: is_sweepable),
    scenario!(night, "a sweep against an acquisition that pauses for two hours", runs_on: is_sweepable, pause_ms: NIGHT_MS),
    scenario!(dawn, "the same against an update", runs_on: is_sweepable, pause_ms: NIGHT_MS),
    scenario!(coalesce, "a trigger against the end of a coalesced run", workload: None),
    scenario!(migration, "a format 1 record, migrated by all at once", runs_on: |store| !store.is_table()),
    scenario!(deadline, "waiters for a lease that stays held"),
    scenario!(impatient, "a reader against a writer, with no time to wait"),
    scenario!(overload, "many callers, and room for one request", limits: || Limits::new().requests(1)),
];

/// The first client does not renew, and writes just as the others may take over.
async fn takeover(clients: &[Client]) {
    clients[0].spawn(async |it| {
        let lease = it.acquire(0, false).await?;
        sleep(EXPIRY_MS).await;
        it.set_value(&lease).await;
        it.release_with_value(&lease).await
    });
    for client in &clients[1..] {
        client.spawn(async |it| {
            sleep(EXPIRY_MS - ROUND_MS).await;
            let lease = it.acquire(WAIT_MS, true).await?;
            it.set_value(&lease).await;
            it.release(&lease).await
        });
    }
}

async fn contest(clients: &[Client]) {
    for client in clients {
        client.spawn(async |it| {
            let lease = it.acquire(WAIT_MS, true).await?;
            sleep(ROUND_MS).await;
            it.release_with_value(&lease).await
        });
    }
}

async fn update(clients: &[Client]) {
    for client in clients.iter().chain(&clients[..1]) {
        client.spawn(async |it| it.update("a", WAIT_MS).await);
    }
}

/// The third client would rather fail than run a crashed job again.
async fn once(clients: &[Client]) {
    for (index, client) in clients.iter().enumerate() {
        let rules = TaskRules { fail_after_crash: index == 2, ..TaskRules::default() };
        client.spawn(async move |it| it.once(rules, WAIT_MS).await);
    }
}

fn lock(clients: &[Client], wait_ms: u64) {
    for (client, wants) in clients.iter().zip([Wants::Read, Wants::Write, Wants::Read]) {
        client.spawn(async move |it| it.lock(wants, wait_ms).await);
    }
}

async fn readers(clients: &[Client]) {
    lock(clients, QUEUE_WAIT_MS);
}

async fn impatient(clients: &[Client]) {
    lock(clients, ROUND_MS / 10);
}

/// The first client holds the lease. It lets go as the others queue, and asks again.
async fn fair(clients: &[Client]) {
    let take_turn = async |it: Client| {
        it.at_any_moment(QUEUE).await;
        let lease = it.acquire_fairly(QUEUE_WAIT_MS).await?;
        it.release(&lease).await
    };
    let lease = clients[0].run(async |it| it.acquire(0, false).await).await.expect("the name is new");
    clients[0].spawn(async move |it| {
        it.release(&lease).await;
        take_turn(it).await
    });
    clients[1..].iter().for_each(|client| client.spawn(take_turn));
}

/// The first client holds the lease and commits. The others come when a pause would end, and commit `then`.
async fn commit_and_recover(clients: &[Client], first: Changes, then: Changes) {
    let lease = clients[0].run(async |it| it.acquire(0, true).await).await.expect("the name is new");
    clients[0].spawn(async move |it| {
        it.commit(&lease, first).await;
        it.release(&lease).await
    });
    for client in &clients[1..] {
        client.spawn(async move |it| {
            sleep(EXPIRY_MS).await;
            let lease = it.acquire(0, true).await?;
            if !then.is_empty() {
                it.commit(&lease, then).await;
            }
            it.release(&lease).await
        });
    }
}

async fn commit(clients: &[Client]) {
    commit_and_recover(clients, &[("data", Step::Put)], &[]).await;
}

async fn commits(clients: &[Client]) {
    commit_and_recover(clients, &[("data", Step::Put), ("index", Step::Last)], &[("index", Step::Put)]).await;
}

/// Leaves a record that holds nothing.
async fn pass_through(it: Client) -> Option<()> {
    let lease = it.acquire(0, true).await?;
    it.release(&lease).await
}

/// The record is old enough to go. The third client reads.
async fn sweep(clients: &[Client]) {
    clients[1].run(pass_through).await;
    sleep(NIGHT_MS).await;
    clients[0].spawn(async |it| it.sweep().await);
    clients[1].spawn(async |it| {
        let lease = it.acquire(WAIT_MS, true).await?;
        it.release_with_value(&lease).await
    });
    clients[2..].iter().for_each(|client| client.spawn(async |it| it.lock(Wants::Read, 0).await));
}

async fn night(clients: &[Client]) {
    clients[0].spawn(pass_through);
    sweep_after_a_night(clients);
}

async fn dawn(clients: &[Client]) {
    clients[0].spawn(async |it| it.update("a", WAIT_MS).await);
    sweep_after_a_night(clients);
}

/// The second client uses the name too, and sweeps when a pause of the first would end.
fn sweep_after_a_night(clients: &[Client]) {
    clients[1].spawn(async |it| {
        pass_through(it.clone()).await;
        sleep(NIGHT_MS.saturating_sub(world::now())).await;
        it.sweep().await;
    });
    clients[2..].iter().for_each(|client| client.spawn(async |it| it.update("a", 0).await));
}

/// The first client's first run ends in the round in which the others call.
async fn coalesce(clients: &[Client]) {
    for (index, client) in clients.iter().enumerate() {
        client.spawn(async move |it| {
            if index > 0 {
                sleep(ROUND_MS / 2).await;
                it.at_any_moment("bucket-lease/leases/").await;
            }
            let work = async || sleep((ROUND_MS / 2).saturating_sub(world::now())).map(Ok).await;
            // It may run for each client, and each run takes a lease, releases it and lists.
            it.call("coalesce", 3 * TIMEOUT_MS + TTL_MS, owed::trigger_with(&it.leases, work)).await
        });
    }
}

/// An old release's holder stored a value and died.
async fn migration(clients: &[Client]) {
    const TOKEN: u64 = 7;
    let old_holder = Process::start().spawn(async {
        let holder = json!({ "id": "old", "label": "old", "ttl_ms": TTL_MS, "acquired_at": EPOCH_MS });
        let mut record =
            json!({ "format": 1, "name": "a", "token": TOKEN, "write": "1", "holder": holder, "history": [] });
        manual::swap_directly(LOCKED, record.to_string().into());
        (record["write"], record["value"]) = (json!("2"), json!(judge(|judge| judge.new_value(LOCKED, TOKEN, None))));
        manual::swap_directly(LOCKED, record.to_string().into());
    });
    old_holder.await;
    sleep(EXPIRY_MS).await;
    clients[0].spawn(async |it| {
        let lease = it.acquire(WAIT_MS, true).await?;
        // Format 1 kept the lock of this name in another record, whose tokens began at the time.
        require!(lease.token() > EPOCH_MS + EXPIRY_MS, "P1: token {} may be below an old lock's", lease.token());
        it.release_with_value(&lease).await
    });
    clients[1].spawn(async |it| it.update("a", WAIT_MS).await);
    clients[2..].iter().for_each(|client| client.spawn(async |it| it.lock(Wants::Read, 0).await));
}

/// Its holder has died, and the waits end before its ttl does.
async fn deadline(clients: &[Client]) {
    Client::start(Limits::new()).run(async |it| drop(it.acquire(0, false).await)).await;
    clients[0].spawn(async |it| drop(it.acquire(2 * ROUND_MS, true).await));
    clients[0].spawn(async |it| it.update("a", ROUND_MS).await);
    clients[1].spawn(async |it| drop(it.acquire_fairly(2 * ROUND_MS).await));
    clients[2..].iter().for_each(|client| client.spawn(async |it| it.lock(Wants::Read, ROUND_MS).await));
}

/// The first client has a holder and four updates of three names, and each other client one update.
async fn overload(clients: &[Client]) {
    clients[0].spawn(async |it| {
        let lease = it.acquire(0, true).await?;
        sleep(ROUND_MS).await;
        it.release_with_value(&lease).await
    });
    for name in ["b", "b", "c", "d"] {
        clients[0].spawn(async move |it| it.update(name, ROUND_MS).await);
    }
    clients[1..].iter().for_each(|client| client.spawn(async |it| it.update("b", ROUND_MS).await));
}
