//! Schedules that random ones seldom reach.

use crate::{client, scripted};
use bucket_lease::{AcquireOptions, Change, CommitOptions, ErrorCode, Kind, RevokeOptions};
use bucket_lease_sim::world::{self, Fate, Process, StoreModel, script, sleep};
use futures_util::future::{join, join3};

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
