//! Values that end, `take`, and what `retention` implies and refuses.

use crate::world::*;
use bucket_lease::ErrorCode::{Invalid, Unavailable, UnsafeStore};
use bucket_lease::{AcquireOptions, OnceOptions, RefreshOptions, RunError, UpdateOptions};
use bucket_lease::{Change, CommitOptions, Error, EventKind, EveryOptions, HttpResponse, Leases, LockOptions};
use sha2::{Digest, Sha256};
use std::time::Duration;

const DAY: Duration = Duration::from_millis(DAY_MS);

pub(crate) fn keep(seconds: u64) -> UpdateOptions {
    UpdateOptions::new().keep(Duration::from_secs(seconds))
}

pub(crate) async fn count(node: Node, options: UpdateOptions) -> Result<u32, RunError<u32, Error>> {
    node.update("job", options, |count| Ok(count.unwrap_or(0) + 1)).await
}

pub(crate) fn retaining(bucket: &Bucket) -> Node {
    bucket.node_with(|builder| builder.retention(DAY))
}

async fn value(node: &Node) -> Option<u32> {
    node.status().await.value().unwrap()
}

async fn end_ms(node: &Node) -> u64 {
    node.status().await.value_expires_at_ms.unwrap() - START_MS
}

#[test]
fn a_value_lasts_its_keep_by_the_stores_clock_and_is_gone_three_seconds_later() {
    run(async {
        let (bucket, a, b) = two_nodes();
        (a.machine().wall_error_ms, b.machine().wall_error_ms) = (-600_000, 600_000);
        sleep(999).await;
        count(a, keep(10)).await.unwrap();
        sleep(9_999).await;
        bucket.contents().ahead_ms = 499;
        assert_eq!(value(&b).await, Some(1));
        bucket.contents().ahead_ms = 0;
        sleep(3_001).await;
        assert_eq!(value(&b).await, None);
        assert_eq!(count(b, UpdateOptions::new()).await.unwrap(), 1);
        assert!(bucket.json(RECORD)["value_end"].is_null());
    });
}

#[test]
fn keep_and_take_cost_no_more_requests_than_a_plain_update() {
    run(async {
        let mut costs = Vec::new();
        for options in [UpdateOptions::new(), keep(60)] {
            let (_, a, b) = two_nodes();
            for _ in 0..3 {
                count(a.clone(), options.clone()).await.unwrap();
                sleep(2_000).await;
            }
            assert_eq!(Leases::take(&b, "job", UpdateOptions::new()).await.unwrap(), Some(3));
            costs.push([&a, &b].map(|node| (node.count(RECORD_READ), node.count(RECORD_WRITE))));
        }
        assert_eq!(costs, [[(1, 3), (1, 1)]; 2]);
    });
}

#[test]
fn only_a_keep_that_extends_moves_the_end() {
    run(async {
        let (_, a, b) = two_nodes();
        count(a.clone(), keep(60).extend(false)).await.unwrap();
        sleep(10_000).await;
        count(b.clone(), keep(60).extend(false)).await.unwrap();
        count(b.clone(), UpdateOptions::new()).await.unwrap();
        let lease = b.take().await;
        lease.set_value(&7).await.unwrap();
        lease.release().await.unwrap();
        assert_eq!((value(&a).await, end_ms(&a).await), (Some(7), 60_000));
        count(a.clone(), keep(60)).await.unwrap();
        assert_eq!(end_ms(&a).await, 70_000);
        assert_eq!(count(a, UpdateOptions::new().extend(false)).await.code(), Invalid);
    });
}

#[test]
fn the_next_write_drops_an_ended_value_though_it_reads_nothing() {
    run(async {
        let (bucket, a, _) = two_nodes();
        count(a.clone(), keep(1)).await.unwrap();
        sleep(5_000).await;
        assert_eq!(count(a.clone(), keep(1)).await.unwrap(), 1);
        let lease = a.take().await;
        sleep(5_000).await;
        assert_eq!(lease.value().unwrap(), Some(1));
        lease.renew().await.unwrap();
        assert!(!bucket.text(RECORD).unwrap().contains("value"));
        assert_eq!((lease.value::<u32>().unwrap(), a.count(RECORD_READ)), (None, 1));
    });
}

#[test]
fn a_slow_reply_does_not_set_the_time_back() {
    run(async {
        let (bucket, a, _) = two_nodes();
        count(a.clone(), keep(1)).await.unwrap();
        let lease = a.take().await;
        let (read, seen) = a.stop_at(RECORD_READ, owned!(a => value(&a))).await;
        let reply = read.land();
        sleep(2_900).await;
        read.deliver(reply);
        seen.await;
        lease.renew().await.unwrap();
        assert!(!bucket.text(RECORD).unwrap().contains("value"));
    });
}

#[test]
fn a_writer_that_is_unsure_of_the_time_reads_first() {
    run(async {
        let (bucket, a, _) = two_nodes();
        count(a.clone(), keep(10)).await.unwrap();
        a.pause(&bucket, MINUTE_MS);
        assert_eq!(count(a.clone(), keep(10)).await.unwrap(), 1);
        assert_eq!(end_ms(&a).await, 70_000);
    });
}

#[test]
fn a_caller_that_comes_after_a_pause_does_not_go_by_the_time_before_it() {
    run(async {
        let (bucket, a, _) = two_nodes();
        // The first caller has read, and waits for the store check.
        let (check, first) = a.stop_at(("PUT", "bucket-lease/check"), count(a.clone(), keep(10))).await;
        a.pause(&bucket, MINUTE_MS);
        let second = spawn(count(a.clone(), keep(10)));
        sleep(1).await;
        check.pass();
        first.await.unwrap();
        let counted = second.await.unwrap();
        assert_eq!(value(&a).await, Some(counted));
        assert!(end_ms(&a).await >= 70_000);
    });
}

#[test]
fn a_store_that_tells_no_time_refuses_keep() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.contents().gives_no_time = true;
        assert_eq!(count(a, keep(10)).await.code(), UnsafeStore);
        assert_eq!(bucket.text(RECORD), None);
    });
}

#[test]
fn refresh_never_serves_a_value_that_ends_from_its_cache() {
    run(async {
        let (bucket, a, b) = two_nodes();
        count(b, keep(10)).await.unwrap();
        let options = RefreshOptions::new().cache(seconds(600));
        let refresh = || a.refresh("job", options.clone(), |_| true, async |_, _| Ok::<_, Error>(9));
        assert_eq!(refresh().await.unwrap(), 1);
        bucket.contents().ahead_ms += 13_000;
        assert_eq!(refresh().await.unwrap(), 9);
    });
}

#[test]
fn a_cached_value_is_not_served_past_its_retention() {
    run(async {
        let bucket = Bucket::default();
        let (a, options) = (retaining(&bucket), RefreshOptions::new().stale_if_error(true));
        let refresh = || a.refresh("job", options.clone(), |_| true, async |_, _| Ok::<_, Error>(9));
        refresh().await.unwrap();
        a.fail(EVERYTHING, 503);
        assert_eq!(refresh().await.unwrap(), 9);
        a.pause(&bucket, DAY_MS + MINUTE_MS);
        assert_eq!(refresh().await.code(), Unavailable);
    });
}

#[test]
fn take_does_not_miss_a_value_that_replaced_one_which_has_ended_since_its_read() {
    run(async {
        let (bucket, _, b) = two_nodes();
        let a = bucket.node_with(|builder| builder.timeout(seconds(600)));
        count(b.clone(), keep(10)).await.unwrap();
        let take = owned!(a => Leases::take::<u32>(&a, "job", UpdateOptions::new().wait(DAY)));
        let (check, taken) = a.stop_at(("PUT", "bucket-lease/check"), take).await;
        count(b, keep(600)).await.unwrap();
        sleep(20_000).await;
        check.pass();
        assert_eq!(taken.await.unwrap(), Some(2));
    });
}

#[test]
fn a_thief_does_not_keep_a_value_that_ended_while_it_was_paused() {
    run(async {
        let (bucket, a, _) = two_nodes();
        count(a.clone(), keep(10)).await.unwrap();
        a.pause(&bucket, MINUTE_MS);
        let _guard = a.rw_lease("job").steal(LockOptions::new()).await.unwrap();
        assert!(bucket.json(RECORD)["value"].is_null());
    });
}

#[test]
fn a_read_that_a_renewal_overtakes_does_not_show_a_value_that_has_ended() {
    run(async {
        let (bucket, a, b) = two_nodes();
        count(b, keep(10)).await.unwrap();
        let lease = a.take().await;
        a.pause(&bucket, MINUTE_MS);
        let (read, seen) = a.stop_at(RECORD_READ, owned!(a => value(&a))).await;
        lease.renew().await.unwrap();
        sleep(1).await;
        read.pass();
        assert_eq!(seen.await, None);
    });
}

#[test]
fn a_renewal_after_a_pause_does_not_show_others_a_value_that_has_ended() {
    run(async {
        let (bucket, a, b) = two_nodes();
        count(b, keep(10)).await.unwrap();
        let lease = a.take().await;
        a.pause(&bucket, MINUTE_MS);
        let (read, _first) = a.stop_at(RECORD_READ, owned!(a => value(&a))).await;
        let second = spawn(owned!(a => value(&a)));
        sleep(1).await;
        lease.renew().await.unwrap();
        sleep(1).await;
        read.pass();
        assert_eq!(second.await, None);
    });
}

#[test]
fn a_refresh_runs_its_job_if_the_value_that_it_waited_for_has_gone() {
    run(async {
        let (_, a, b) = two_nodes();
        let refresh = |node: Node, new: u32| async move {
            node.refresh("job", RefreshOptions::new(), |_| true, async |_, _| Ok::<_, Error>(new)).await.unwrap()
        };
        let (write, waiter) = a.stop_at(RECORD_WRITE, refresh(a.clone(), 1)).await;
        assert_eq!(refresh(b.clone(), 2).await, 2);
        b.erase(None, "job").await.unwrap();
        write.pass();
        assert_eq!(waiter.await, 1);
    });
}

#[test]
fn one_take_wins() {
    run(async {
        let (_, a, b) = two_nodes();
        count(a.clone(), keep(10)).await.unwrap();
        let take = |node: Node| async move { Leases::take::<u32>(&node, "job", UpdateOptions::new()).await.unwrap() };
        let (write, loser) = a.stop_at(RECORD_WRITE, take(a.clone())).await;
        assert_eq!(each((0..3).map(|_| take(b.clone()))).await, [Some(1), None, None]);
        write.pass();
        assert_eq!((loser.await, b.count(RECORD_WRITE)), (None, 1));
    });
}

#[test]
fn retention_gives_each_new_value_an_end_unless_a_keep_has() {
    run(async {
        let a = retaining(&Bucket::default());
        count(a.clone(), UpdateOptions::new()).await.unwrap();
        assert_eq!(end_ms(&a).await, DAY_MS);
        sleep(HOUR_MS).await;
        count(a.clone(), UpdateOptions::new()).await.unwrap();
        assert_eq!(end_ms(&a).await, DAY_MS + HOUR_MS);
        count(a.clone(), keep(60).extend(false)).await.unwrap();
        count(a.clone(), UpdateOptions::new()).await.unwrap();
        assert_eq!(end_ms(&a).await, HOUR_MS + 60_000);
    });
}

#[test]
fn a_holder_that_was_paused_still_gives_its_value_the_whole_retention() {
    run(async {
        let bucket = Bucket::default();
        let a = retaining(&bucket);
        let lease = a.take().await;
        a.pause(&bucket, 20 * MINUTE_MS);
        lease.release_with(&1).await.unwrap();
        assert!(end_ms(&a).await >= DAY_MS + 20 * MINUTE_MS);
    });
}

#[test]
fn retention_refuses_what_could_outlast_its_record() {
    run(async {
        let (a, longer) = (retaining(&Bucket::default()), DAY + seconds(1));
        let job = async |_| Ok::<_, Error>(1);
        let old_tick = EveryOptions::new().at_ms(START_MS - DAY_MS - HOUR_MS);
        let cooling = RefreshOptions::new().cooldown(longer);
        let codes = [
            a.acquire("job", AcquireOptions::new().ttl(longer)).await.code(),
            count(a.clone(), UpdateOptions::new().keep(longer)).await.code(),
            a.once("job", OnceOptions::new().keep(longer), job).await.code(),
            a.every("job", 2 * DAY, EveryOptions::new(), job).await.code(),
            a.every("job", seconds(60), old_tick, job).await.code(),
            a.refresh("job", cooling, |_| true, |_, run| job(run)).await.code(),
            a.rw_lease("job").read(LockOptions::new().ttl(DAY)).await.code(),
            a.take().await.commit([Change::put("out", "x")], CommitOptions::new()).await.code(),
        ];
        assert_eq!(codes, [Invalid; 8]);
    });
}

#[test]
fn retention_is_the_keep_of_a_once() {
    run(async {
        let a = retaining(&Bucket::default());
        for (ms, runs) in [(0, true), (DAY_MS - 1, false), (3_000, true)] {
            sleep(ms).await;
            assert_eq!(a.once("job", OnceOptions::new(), async |_| Ok::<_, Error>(1)).await.unwrap().ran, runs);
        }
    });
}

#[test]
fn a_reader_lets_go_before_retention_can_remove_its_flag() {
    run(async {
        let a = retaining(&Bucket::default());
        let guard = a.rw_lease("job").read(LockOptions::new().ttl(seconds(3_600))).await.unwrap();
        sleep(DAY_MS - 2 * HOUR_MS).await;
        assert!(guard.held());
        sleep(HOUR_MS).await;
        assert!(!guard.held());
    });
}

#[test]
fn only_a_lifecycle_rule_that_is_shorter_than_retention_is_warned_of() {
    run(async {
        for (date, warns) in [("Sat, 16 Jan 2027 08:00:00", false), ("Fri, 15 Jan 2027 20:00:00", true)] {
            let a = retaining(&Bucket::default());
            let once = owned!(a => a.once("job", OnceOptions::new(), async |_| Ok::<_, Error>(1)));
            let (write, once) = a.stop_at(("PUT", "bucket-lease/once/"), once).await;
            write.land();
            let rule = format!("expiry-date=\"{date} GMT\", rule-id=\"all\"");
            let etag = hex::encode(&Sha256::digest(&write.request.body)[..16]);
            write.deliver(HttpResponse::new(200, vec![("etag".into(), etag), ("x-amz-expiration".into(), rule)], ""));
            once.await.unwrap();
            assert_eq!(a.machine().events.contains(&EventKind::Warning), warns, "{date}");
        }
    });
}

#[test]
fn a_holders_value_is_not_lost_to_an_end_that_has_passed() {
    for held_ms in [20_000, 600_000] {
        run(async move {
            let (_, a, b) = two_nodes();
            count(a.clone(), keep(held_ms / 1000 - 5)).await.unwrap();
            let lease = a.acquire("job", for_seconds(3_600)).await.unwrap();
            sleep(held_ms).await;
            lease.set_value(&7).await.unwrap();
            assert_eq!((value(&b).await, b.status().await.value_expires_at_ms), (Some(7), None));
        });
    }
}

#[test]
fn a_keep_of_for_ever_drops_the_end_and_one_that_is_a_date_is_refused() {
    run(async {
        let (_, a, _) = two_nodes();
        assert_eq!(count(a.clone(), keep(START_MS / 1000)).await.code(), Invalid);
        count(a.clone(), keep(10)).await.unwrap();
        count(a.clone(), UpdateOptions::new().keep(Duration::MAX)).await.unwrap();
        assert_eq!((value(&a).await, a.status().await.value_expires_at_ms), (Some(2), None));
    });
}
