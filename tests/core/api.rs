//! The crate's own idiom: errors, events, limits and the memory store.

use crate::world::*;
use bucket_lease::ErrorCode::{Busy, Invalid, Lost};
use bucket_lease::{AcquireOptions, Change, CommitOptions, Error, EventKind, EveryOptions, Kind, Leases};
use bucket_lease::{LeasesBuilder, MemoryStore, ObjectHeaders, OnceOptions, RunError, TermEnd};
use futures_util::TryStreamExt;
use std::collections::BTreeMap;
use std::future::ready;
use std::time::Duration;

fn in_memory(store: &MemoryStore) -> LeasesBuilder {
    Leases::builder(store.clone()).host(Bucket::default().host())
}

#[test]
fn advancing_a_memory_store_expires_its_leases() {
    run(async {
        let store = MemoryStore::new();
        let leases = in_memory(&store).build().unwrap();
        let first = leases.acquire("job", for_seconds(30)).await.unwrap();
        store.advance(seconds(29));
        assert_eq!(leases.acquire("job", for_seconds(30)).await.code(), Busy);
        store.advance(seconds(1));
        assert_eq!(leases.acquire("job", for_seconds(30)).await.unwrap().previous(), Some(TermEnd::Expired));
        assert_eq!(first.set_value(&1).await.code(), Lost);
    });
}

#[test]
fn list_goes_past_a_thousand_records() {
    run(async {
        let memory = in_memory(&MemoryStore::new()).build().unwrap();
        let names: Vec<_> = (0..1050).map(|n| format!("shard/{n:04}")).collect();
        for leases in [&memory, &Bucket::default().node("a")] {
            for name in names.iter().map(String::as_str).chain(["shards"]) {
                leases.acquire(name, for_seconds(30)).await.unwrap();
            }
            let listed: Vec<_> =
                leases.list(Kind::Lease, "shard/").map_ok(|status| status.name).try_collect().await.unwrap();
            assert_eq!(listed, names);
        }
    });
}

#[test]
fn a_commit_goes_past_a_thousand_objects() {
    run(async {
        let leases = in_memory(&MemoryStore::new()).build().unwrap();
        let lease = leases.acquire("job", for_seconds(30)).await.unwrap();
        let changes = (0..1050).map(|n| Change::put(format!("tile/{n}"), n.to_string()));
        lease.commit(changes.chain([Change::put("index", "1050").last()]), CommitOptions::new()).await.unwrap();
        for (key, body) in (0..1050).map(|n| (format!("tile/{n}"), n)).chain([("index".to_owned(), 1050)]) {
            assert_eq!(leases.objects().read(&key).await.unwrap().unwrap().body, body.to_string());
        }
    });
}

#[test]
fn run_errors_keep_the_jobs_error_or_its_result_and_print_no_result() {
    run(async {
        let (_, a, b) = two_nodes();
        let failed = a.with_lease("job", for_seconds(30), |_| ready(Err::<(), _>("mine"))).await.unwrap_err();
        assert!(matches!(failed, RunError::Job("mine")) && failed.lease_error().is_none());
        assert_eq!(failed.to_string(), "mine");

        let work = |_| async { Ok::<_, Error>((b.evict().await, "secret").1) };
        let lost = a.with_lease("job", for_seconds(30), work).await.unwrap_err();
        assert!(matches!(lost, RunError::Lease { result: Some("secret"), .. }));
        assert!(!format!("{lost} {lost:?}").contains("secret"));
        let error = Error::from(lost);
        assert_eq!((error.code(), error.lease()), (Lost, Some("job")));
    });
}

#[test]
fn a_release_that_cannot_reach_the_store_does_not_fail_the_work() {
    run(async {
        let (_, a, _) = two_nodes();
        let work = |_| async {
            a.fail(EVERYTHING, 503);
            Ok::<_, Error>(7)
        };
        assert_eq!(a.with_lease("job", for_seconds(30), work).await.unwrap(), 7);
        assert_eq!(a.machine().events.last(), Some(&EventKind::Warning));
    });
}

#[test]
fn events_follow_a_lease() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.take().await;
        assert_eq!(a.acquire("job", for_seconds(30).wait(seconds(5))).await.code(), Busy);
        lease.renew().await.unwrap();
        lease.release().await.unwrap();
        let lease = a.take().await;
        b.evict().await;
        assert!(!lease.release().await.unwrap());

        let events: Vec<_> = a.machine().events.iter().map(|kind| kind.as_str()).collect();
        assert_eq!(events, ["acquired", "busy", "renewed", "released", "acquired", "lost"]);
    });
}

#[test]
fn values_keep_their_type_and_a_wrong_type_is_not_quoted() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.take().await;
        lease.set_value(&u128::MAX).await.unwrap();
        assert_eq!(a.status().await.value().unwrap(), Some(u128::MAX));
        lease.set_value(&None::<u8>).await.unwrap();
        assert_eq!(a.status().await.value().unwrap(), Some(None::<u8>));
        lease.clear_value().await.unwrap();
        assert_eq!(a.status().await.value::<Option<u8>>().unwrap(), None);

        lease.set_value("secret").await.unwrap();
        let error = lease.value::<u8>().unwrap_err();
        assert_eq!(error.code(), Invalid);
        assert!(!format!("{error:?} {lease:?} {:?}", a.status().await).contains("secret"));
    });
}

#[test]
fn what_json_would_change_is_refused_before_any_request() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.take().await;
        a.machine().sent.clear();
        let nested = BTreeMap::from([("key", vec![Some((1, f32::NEG_INFINITY))])]);

        assert_eq!(lease.set_value(&f64::NAN).await.code(), Invalid);
        assert_eq!(lease.set_value(&BTreeMap::from([((1, 2), 3)])).await.code(), Invalid);
        assert_eq!(lease.release_with(&nested).await.code(), Invalid);
        assert_eq!(lease.commit([Change::put("key", "")], CommitOptions::new().value(&nested)).await.code(), Invalid);
        assert_eq!(a.acquire("other", AcquireOptions::new().info(&nested)).await.code(), Invalid);
        assert!(a.machine().sent.is_empty() && lease.held());
    });
}

#[test]
fn each_limit_is_refused_before_any_request() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.take().await;
        a.machine().sent.clear();
        let (short, options) = (Duration::from_millis(999), AcquireOptions::new);
        let job = |_| ready(Ok::<_, Error>(()));
        let huge = bytes::Bytes::from(vec![0; (64 << 20) + 1]);

        let codes = [
            a.acquire("x", options().ttl(short)).await.code(),
            a.acquire("x", options().ttl(Duration::MAX)).await.code(),
            a.acquire("x", options().max_hold(short)).await.code(),
            a.acquire("x", options().info(&"x".repeat(16 * 1024))).await.code(),
            a.acquire(&"x".repeat(513), options()).await.code(),
            a.acquire_any(["x"; 1001], options()).await.code(),
            a.acquire_any(["x", ""], options()).await.code(),
            a.once("x", OnceOptions::new().keep(short), job).await.code(),
            a.once("x", OnceOptions::new().fingerprint_json(&f64::NAN), job).await.code(),
            a.every("x", Duration::ZERO, EveryOptions::new(), job).await.code(),
            a.every("x", seconds(1), EveryOptions::new().at_ms(u64::MAX), job).await.code(),
            std::pin::pin!(a.observe("x", Duration::ZERO)).try_next().await.code(),
            a.objects().create("x", huge.clone(), ObjectHeaders::new()).await.code(),
            a.objects().create("x", "", ObjectHeaders::new().metadata("k", "x".repeat(1024))).await.code(),
            a.objects().read(&"x".repeat(1025)).await.code(),
            lease.renew_for(short).await.code(),
            lease.set_value(&"x".repeat(256 * 1024)).await.code(),
            lease.commit([Change::put("x", huge)], CommitOptions::new()).await.code(),
        ];
        assert_eq!(codes, [Invalid; 18]);
        assert!(a.machine().sent.is_empty());
    });
}

#[test]
fn the_largest_settings_work() {
    run(async {
        let a = Bucket::default().node_with(|builder| builder.label("x".repeat(256)).prefix("p".repeat(256)));
        let options = AcquireOptions::new().ttl(seconds(30 * 86_400)).wait(Duration::MAX).max_hold(Duration::MAX);
        let lease = a.acquire(&"\0".repeat(512), options.info(&"x".repeat(16 * 1024 - 2))).await.unwrap();
        let options = CommitOptions::new().value(&"x".repeat(256 * 1024 - 2));
        lease.commit([Change::put("key", "")], options).await.unwrap();
        assert!(lease.release().await.unwrap());
    });
}

#[test]
fn a_bad_setting_is_refused_by_the_builder() {
    let builder = || in_memory(&MemoryStore::new());
    for prefix in ["", "/", "/a", "a//b", "a/../b", "a\n", &"p".repeat(257)] {
        assert_eq!(builder().prefix(prefix).build().code(), Invalid, "{prefix:?}");
    }
    assert_eq!(builder().label("x".repeat(257)).build().code(), Invalid);
    assert_eq!(builder().timeout(Duration::ZERO).build().code(), Invalid);
}

#[test]
fn a_store_that_is_known_to_be_safe_is_checked_only_on_request() {
    run(async {
        for asked in [None, Some(false), Some(true)] {
            let store = MemoryStore::new();
            let leases = asked.into_iter().fold(in_memory(&store), LeasesBuilder::check_store).build().unwrap();
            leases.acquire("job", for_seconds(10)).await.unwrap();
            let reader = in_memory(&store).prefix("other/").build().unwrap();
            let probe = reader.objects().read("bucket-lease/check.json").await.unwrap();
            assert_eq!(probe.is_some(), asked == Some(true));
        }
    });
}
