//! `erase` and `sweep`.

use crate::fixtures::{charge, never};
use crate::lifetimes::{count, keep, retaining};
use crate::world::*;
use bucket_lease::ErrorCode::{Abandoned, Busy, UnsafeStore};
use bucket_lease::{AcquireOptions, Change, CommitOptions, Error, EveryOptions, Kind, LockOptions, OnceOptions};
use bucket_lease::{RefreshOptions, SweepOptions, UpdateOptions};

const OLD_MS: u64 = HOUR_MS + 5_000;
const LEASES: &str = "bucket-lease/leases/";

pub(crate) async fn sweep(node: &Node) -> u64 {
    node.sweep(SweepOptions::new()).await.unwrap().deleted
}

async fn use_up(node: &Node, name: &str) {
    node.acquire(name, for_seconds(10)).await.unwrap().release().await.unwrap();
}

/// Leaves a released lease whose commit of `out` is accepted and unpublished.
async fn leave_commit(node: &Node, name: &str) {
    let lease = node.acquire(name, for_seconds(10)).await.unwrap();
    node.fail(("PUT COPY", "out"), 503);
    lease.commit([Change::put("out", "new")], CommitOptions::new()).await.unwrap_err();
    lease.release().await.unwrap();
    node.heal();
}

fn keys_holding(bucket: &Bucket, text: &str) -> Vec<String> {
    bucket.keys("").into_iter().filter(|key| bucket.text(key).unwrap().contains(text)).collect()
}

#[test]
fn erase_leaves_nothing_that_users_stored() {
    run(async {
        let (bucket, _, b) = two_nodes();
        let a = bucket.node("secret");
        drop(a.rw_lease("job").read(LockOptions::new().info(&"secret").max_hold(seconds(1))).await.unwrap());
        let lease = a.acquire("job", for_seconds(10).wait(seconds(60)).info(&"secret")).await.unwrap();
        lease.set_value("secret").await.unwrap();
        bucket.put(&format!("bucket-lease/pending/job/{}-x/put/out", lease.token()), "secret");
        a.once("job", OnceOptions::new().fingerprint("f"), async |_| Ok::<_, Error>("secret".to_owned()))
            .await
            .unwrap();
        let fails = async |run| charge(&run).await.map_err(drop).and(Err::<(), _>(()));
        a.every("job", seconds(60), EveryOptions::new(), fails).await.unwrap_err();

        assert_eq!(b.erase(None, "job").await.code(), Busy);
        assert_eq!(keys_holding(&bucket, "secret").len(), 4);
        bucket.expire_leases();
        assert!(b.erase(None, "job").await.unwrap());
        for text in ["secret", "charge", "fingerprint"] {
            assert_eq!(keys_holding(&bucket, text), [""; 0]);
        }
        assert!(!b.erase(None, "job").await.unwrap());
        assert!(!lease.release().await.unwrap());
        assert!(b.take().await.token() > lease.token());
    });
}

#[test]
fn erase_publishes_a_commit_and_waits_for_readers() {
    run(async {
        let (bucket, a, b) = two_nodes();
        leave_commit(&a, "job").await;
        assert!(b.erase(Kind::Lease, "job").await.unwrap());
        assert_eq!(keys_holding(&bucket, "new"), ["out"]);
        let _guard = a.rw_lease("job").read(LockOptions::new()).await.unwrap();
        assert_eq!(b.erase(Kind::Lease, "job").await.code(), Busy);
    });
}

#[test]
fn an_erased_once_does_not_run_again() {
    run(async {
        let (_, a, b) = two_nodes();
        a.once("done", OnceOptions::new(), async |_| Ok::<_, ()>(1)).await.unwrap();
        a.once("failed", OnceOptions::new(), async |_| Err::<u32, _>(())).await.unwrap_err();
        assert!(b.erase(None, "done").await.unwrap() && b.erase(None, "failed").await.unwrap());
        assert_eq!(a.once("done", OnceOptions::new(), never::<Option<u32>>).await.unwrap().result, None);
        assert_eq!(a.once("failed", OnceOptions::new(), never::<u32>).await.code(), Abandoned);
        assert!(a.forget(Kind::Once, "failed").await.unwrap());
        assert!(a.once("failed", OnceOptions::new(), async |_| Ok::<_, ()>(1)).await.unwrap().ran);
    });
}

#[test]
fn erase_does_not_bring_back_a_cooldown() {
    run(async {
        let (_, a, _) = two_nodes();
        let options = RefreshOptions::new().cooldown(seconds(60));
        a.refresh("job", options.clone(), |_| true, async |_, _| Err::<u32, _>(())).await.unwrap_err();
        sleep(HOUR_MS).await;
        assert!(a.erase(None, "job").await.unwrap());
        assert_eq!(a.refresh("job", options, |_| true, async |_, _| Ok::<_, ()>(1)).await.unwrap(), 1);
    });
}

#[test]
fn a_sweep_costs_a_read_and_a_delete_for_each_that_goes_and_nothing_for_the_young() {
    run(async {
        let (bucket, a, b) = two_nodes();
        for name in ["old-1", "old-2", "other"] {
            use_up(&a, name).await;
        }
        sleep(OLD_MS).await;
        use_up(&a, "old-young").await;
        let dry = a.sweep(SweepOptions::new().dry_run(true)).await.unwrap();
        assert_eq!((dry.seen, dry.deleted, a.count(("DELETE", ""))), (4, 3, 0));

        let swept = b.sweep(SweepOptions::new().starts_with("old")).await.unwrap();
        assert_eq!((swept.seen, swept.deleted, b.count(("GET", LEASES)), b.count(("DELETE", LEASES))), (3, 2, 2, 2));
        assert_eq!(bucket.keys(LEASES), [format!("{LEASES}old-young.json"), format!("{LEASES}other.json")]);
    });
}

#[test]
fn a_sweep_deletes_only_what_holds_nothing() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (set, job) = (|_| Ok::<_, ()>(1), async |_| Ok::<_, ()>(1));
        let _dead = a.acquire("dead", for_seconds(10)).await.unwrap();
        a.acquire("failed", for_seconds(10)).await.unwrap().release_failed().await.unwrap();
        leave_commit(&a, "commit").await;
        let _guard = a.rw_lease("read").read(LockOptions::new().ttl(seconds(3_000))).await.unwrap();
        a.update("value", UpdateOptions::new(), set).await.unwrap();
        a.update("live", keep(7_200), set).await.unwrap();
        a.once("for-ever", OnceOptions::new(), job).await.unwrap();
        a.once("kept", OnceOptions::new().keep(seconds(7_200)), job).await.unwrap();
        let fails = async |run| charge(&run).await.map_err(drop).and(Err::<(), _>(()));
        a.once("steps", OnceOptions::new(), fails).await.unwrap_err();
        a.every("job", seconds(60), EveryOptions::new(), job).await.unwrap();
        let kept = bucket.keys("bucket-lease/");

        a.update("ended", keep(60), set).await.unwrap();
        a.once("lapsed", OnceOptions::new().keep(seconds(60)), job).await.unwrap();
        sleep(OLD_MS).await;
        assert_eq!(sweep(&b).await, 2);
        assert_eq!(bucket.keys("bucket-lease/"), kept);
    });
}

#[test]
fn a_sweep_spares_a_record_that_is_written_after_its_listing_or_its_read() {
    run(async {
        for kind in ["GET", "DELETE"] {
            let (bucket, a, b) = two_nodes();
            use_up(&a, "job").await;
            sleep(OLD_MS).await;
            // Tokens go on from the old one after the second term.
            use_up(&a, "job").await;
            sleep(OLD_MS).await;
            let (request, swept) = b.stop_at((kind, RECORD), owned!(b => sweep(&b))).await;
            use_up(&a, "job").await;
            request.pass();
            assert_eq!((swept.await, bucket.keys(LEASES).len()), (0, 1), "{kind}");
        }
    });
}

#[test]
fn a_sweep_spares_a_record_whose_token_is_ahead_of_the_time() {
    run(async {
        let (_, a, b) = two_nodes();
        a.machine().wall_error_ms = 2 * HOUR_MS as i64;
        a.once("job", OnceOptions::new().keep(seconds(1)), async |_| Ok::<_, ()>(1)).await.unwrap();
        sleep(OLD_MS).await;
        assert_eq!(sweep(&b).await, 0);
        sleep(2 * HOUR_MS).await;
        assert_eq!(sweep(&b).await, 1);
    });
}

#[test]
fn a_sweep_refuses_a_store_that_ignores_a_deletes_condition_or_tells_no_time() {
    run(async {
        for gives_no_time in [false, true] {
            let (bucket, a, b) = two_nodes();
            use_up(&a, "job").await;
            sleep(OLD_MS).await;
            bucket.contents().gives_no_time = gives_no_time;
            bucket.contents().ignores.extend((!gives_no_time).then_some(("DELETE", "if-match")));
            assert_eq!(b.sweep(SweepOptions::new()).await.code(), UnsafeStore);
            assert_eq!(bucket.keys(LEASES), [RECORD]);
        }
    });
}

#[test]
fn past_retention_a_sweep_spares_only_what_is_in_use() {
    run(async {
        let (bucket, a, _) = two_nodes();
        count(retaining(&bucket), UpdateOptions::new()).await.unwrap();
        let _dead = retaining(&bucket).acquire("dead", for_seconds(10)).await.unwrap();
        a.update("permanent", UpdateOptions::new(), |_| Ok::<_, ()>(1)).await.unwrap();
        let _held = a.acquire("held", AcquireOptions::new().ttl(seconds(200_000)).auto_renew(false)).await.unwrap();
        a.update("live", keep(200_000), |_| Ok::<_, ()>(1)).await.unwrap();
        leave_commit(&a, "commit").await;
        // As if a client with the `retention` had taken each last.
        for key in ["commit", "held", "live"].map(|name| format!("{LEASES}{name}.json")) {
            let mut record = bucket.json(&key);
            record["retention_ms"] = DAY_MS.into();
            bucket.put(&key, record.to_string());
        }
        sleep(DAY_MS - MINUTE_MS).await;
        assert_eq!(sweep(&retaining(&bucket)).await, 0);
        sleep(2 * MINUTE_MS).await;
        // Any client sweeps the record whose value has ended, but not the one with a crash mark.
        assert_eq!((sweep(&a).await, sweep(&retaining(&bucket)).await), (1, 1));
        assert_eq!(
            bucket.keys(LEASES),
            ["commit", "held", "live", "permanent"].map(|name| format!("{LEASES}{name}.json"))
        );
    });
}

#[test]
fn a_sweep_clears_leftovers_that_nothing_can_use() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let token = a.take().await.token();
        let once = a.once("key", OnceOptions::new(), async |run| Ok::<_, ()>(run.token())).await.unwrap().result;
        bucket.put(&format!("bucket-lease/pending/job/{token}-x/put/out"), "");
        bucket.put(&format!("bucket-lease/once/key.{once}.body"), "");
        let kept = bucket.keys("");

        bucket.put(&format!("bucket-lease/pending/job/{}-x/put/out", token - 1), "");
        bucket.put(&format!("bucket-lease/once/key.{}.body", once - 1), "");
        bucket.put("bucket-lease/pending/~clock/x", "");
        a.fail(("DELETE", ""), 503);
        a.rw_lease("dead").read(LockOptions::new()).await.unwrap().release().await.unwrap_err();
        sleep(OLD_MS + MINUTE_MS).await;
        assert_eq!(sweep(&b).await, 1);
        assert_eq!(bucket.keys(""), kept);
    });
}

#[test]
fn an_erase_that_found_no_record_spares_what_a_later_term_stages() {
    run(async {
        let (bucket, a, b) = two_nodes();
        bucket.contents().gives_no_time = true;
        a.machine().wall_error_ms = HOUR_MS as i64;
        let (listing, erased) = a.stop_at(("LIST", ""), owned!(a => a.erase(Kind::Lease, "job"))).await;
        let staged = format!("bucket-lease/pending/job/{}-x/put/out", b.take().await.token());
        bucket.put(&staged, "new");
        listing.pass();
        erased.await.unwrap();
        assert_eq!(keys_holding(&bucket, "new"), [staged]);
    });
}
