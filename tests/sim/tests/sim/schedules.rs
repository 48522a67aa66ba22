//! Schedules that random ones seldom reach.

use crate::{client, scripted};
use bucket_lease::{AcquireOptions, Change, CommitOptions, ErrorCode, Kind, RevokeOptions};
use bucket_lease_sim::world::{self, Fate, Process, Setup, StoreModel, script, sleep};
use futures_util::FutureExt;
use futures_util::future::{join, join_all, join3, select};
use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

/// The probe's copies are refused while their source is missing, and another client may create it just after.
#[test]
fn a_copy_probe_that_races_with_the_store_check_proves_nothing() {
    for rival_starts_after_ms in (0..300).step_by(5) {
        scripted(StoreModel::minio(), async move {
            let unchecked = Process::start().client().check_store(false).build().unwrap();
            let lease = unchecked.acquire("a", AcquireOptions::new()).await.unwrap();
            let rival = async {
                sleep(rival_starts_after_ms).await;
                client().acquire("b", AcquireOptions::new()).await.unwrap();
            };
            script(|request| request.key == "k" && request.copy_from.is_some(), Fate::Rejected(403));
            let commit = lease.commit([Change::put("k", "1")], CommitOptions::new());
            join(commit, rival).await.0.expect("published without a copy");
        });
    }
}

#[test]
fn one_write_a_second_slows_a_holder_down_and_fails_nothing() {
    scripted(StoreModel::r2(), async {
        let lease = client().acquire("a", AcquireOptions::new()).await.unwrap();
        lease.set_value(&1).await.unwrap();
        assert!(lease.release().await.unwrap());
        assert!((2_000..2_500).contains(&world::now()), "took {} ms", world::now());
    });
}

/// The holder releases under the revocation, whose second write drops the commit and is slow to be answered.
#[test]
fn a_revocation_that_dropped_a_commit_does_not_report_that_it_did_nothing() {
    scripted(StoreModel::aws(), async {
        let leases = client();
        let lease = leases.acquire("a", AcquireOptions::new()).await.unwrap();
        for _copy_then_put in 0..2 {
            script(|request| request.writes("k"), Fate::Rejected(403));
        }
        assert!(lease.commit([Change::put("k", "1")], CommitOptions::new()).await.unwrap_err().committed());

        let says = |request: &world::Request, text| String::from_utf8_lossy(&request.body).contains(text);
        script(move |request| says(request, "revoked"), Fate::Late(500));
        script(move |request| says(request, "released") && says(request, "\"pending\":null"), Fate::ReplyLate(60_000));
        let release = async {
            sleep(200).await;
            assert!(lease.release().await.unwrap());
        };
        let next_holder = async {
            sleep(1_500).await;
            client().acquire("a", AcquireOptions::new()).await.unwrap();
        };
        let revoke = leases.revoke(Kind::Lease, "a", RevokeOptions::new().abandon_commit());
        assert_eq!(join3(revoke, release, next_holder).await.0.unwrap_err().code(), ErrorCode::OutcomeUnknown);
        assert_eq!(crate::text_at("k"), None);
    });
}

#[test]
fn a_read_of_an_object_that_hangs_is_tried_again() {
    scripted(StoreModel::aws(), async {
        world::write_directly("k", Some("1".into()));
        script(|request| request.key == "k", Fate::Vanishes);
        assert_eq!(client().objects().read("k").await.unwrap().unwrap().body, "1");
    });
}

#[test]
fn any_of_several_is_not_busy_if_one_could_not_be_read() {
    scripted(StoreModel::aws(), async {
        let (holder, waiter) = (client(), client());
        let _held = join(holder.acquire("x", AcquireOptions::new()), holder.acquire("y", AcquireOptions::new())).await;
        let faults = async {
            sleep(100).await;
            (0..100).for_each(|_| script(|request| request.key.ends_with("x.json"), Fate::Rejected(503)));
            // The answer about the other name comes last.
            sleep(8_899).await;
            script(|request| request.key.ends_with("y.json"), Fate::ReplyLate(2_900));
        };
        let wait = AcquireOptions::new().wait(Duration::from_secs(9));
        assert_eq!(
            join(waiter.acquire_any(["x", "y"], wait), faults).await.0.unwrap_err().code(),
            ErrorCode::Unavailable
        );
    });
}

#[test]
fn the_requests_for_a_term_do_not_grow_with_the_crowd() {
    let requests_each = |clients: u64| {
        let turns = async move {
            let turns = Cell::new(0);
            let one = async |_| {
                let (leases, wait) = (client(), AcquireOptions::new().wait(Duration::from_secs(600)));
                loop {
                    let lease = leases.acquire("a", wait.clone()).await.unwrap();
                    sleep(20).await;
                    turns.set(turns.get() + u64::from(lease.release().await.unwrap()));
                }
            };
            let once_gathered = async {
                sleep(30_000).await;
                let before = (world::requests_sent(), turns.get());
                sleep(20_000).await;
                (world::requests_sent() - before.0) / (turns.get() - before.1)
            };
            select(pin!(once_gathered), join_all((0..clients).map(one)).map(|_: Vec<()>| 0)).await.factor_first().0
        };
        world::run(Setup::new(StoreModel::aws()), turns).unwrap()
    };
    let (few, many) = (requests_each(32), requests_each(128));
    assert!(many <= few * 3 / 2, "{few} and {many}");
}
