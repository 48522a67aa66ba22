//! What each store costs, and how soon DynamoDB's dates let a new process take over.

use crate::{client, scripted};
use bucket_lease::{AcquireOptions, Error, OnceOptions};
use bucket_lease_sim::world::{self, Process, StoreModel, sleep};
use std::time::Duration;

const TTL_MS: u64 = 30_000;

fn unrenewed() -> AcquireOptions {
    AcquireOptions::new().ttl(Duration::from_millis(TTL_MS)).auto_renew(false)
}

#[test]
fn a_cycle_is_three_requests_cold_and_two_repeated() {
    for store in [StoreModel::aws(), StoreModel::azure(), StoreModel::google(), StoreModel::dynamodb()] {
        scripted(store, async {
            let leases = client();
            for total in [3, 5, 7] {
                let lease = leases.acquire("a", unrenewed()).await.unwrap();
                sleep(1_100).await;
                assert!(lease.release().await.unwrap());
                assert_eq!(world::requests_sent(), total);
                // On Google, a client that came back sooner would keep the name busy, and look for waiters.
                sleep(1_600).await;
            }
        });
    }
}

/// The judge of random runs takes a writer's date as given if it is late. This bounds how late it is.
#[test]
fn a_new_process_takes_over_on_dynamodb_after_the_ttl_and_3_s_and_a_little_of_the_writers_idle_time() {
    for (idle_ms, wall_ms) in [(0, 0), (10_000, -3_600_000), (299_000, 0), (3_600_000, 3_600_000)] {
        for phase_ms in (0..1_000).step_by(100) {
            scripted(StoreModel { clock_spread_ms: 499, ..StoreModel::dynamodb() }, async move {
                sleep(phase_ms).await;
                let process = Process::start();
                process.shift_wall_clock(wall_ms);
                let lease = process.client().build().unwrap().acquire("a", unrenewed()).await.unwrap();
                sleep(idle_ms).await;
                lease.renew().await.unwrap();
                let allowance_ms = if idle_ms > 300_000 { 0 } else { idle_ms / 99 };
                sleep(TTL_MS - 100).await;
                assert!(client().try_acquire("a", unrenewed()).await.unwrap().is_none());
                sleep(3_100 + allowance_ms).await;
                assert!(client().try_acquire("a", unrenewed()).await.unwrap().is_some());
            });
        }
    }
}

/// `once` writes before it reads, so a cold process has no reading of the store's clock to date that write by.
#[test]
fn a_run_that_died_in_a_cold_process_is_run_again_by_the_next_on_dynamodb() {
    scripted(StoreModel::dynamodb(), async {
        let process = Process::start();
        let leases = process.client().build().unwrap();
        let hang = |_| std::future::pending::<Result<u64, Error>>();
        drop(process.spawn(async move { leases.once("a", OnceOptions::new(), hang).await.is_ok() }));
        sleep(100).await;
        process.kill();
        sleep(TTL_MS + 3_000).await;
        let again = client().once("a", OnceOptions::new(), |run| async move { Ok::<_, Error>(run.attempt()) }).await;
        assert_eq!(again.unwrap().result, 2);
    });
}

/// With no read first, the acquisition is dated by a reading of the store's clock from before the pause.
#[test]
fn a_lease_taken_after_both_clocks_stood_still_is_not_taken_over_early_on_dynamodb() {
    for pause_ms in [5_000, 60_000, 3_600_000] {
        scripted(StoreModel::dynamodb(), async move {
            let process = Process::start();
            let leases = process.client().build().unwrap();
            leases.acquire("a", unrenewed()).await.unwrap().release().await.unwrap();
            process.suspend(pause_ms);
            sleep(pause_ms).await;
            let lease = leases.acquire("a", unrenewed()).await.unwrap();
            assert!(lease.held());
            while client().try_acquire("a", unrenewed()).await.unwrap().is_none() {
                sleep(200).await;
            }
            assert!(!lease.held(), "two hold after a pause of {pause_ms} ms");
        });
    }
}
