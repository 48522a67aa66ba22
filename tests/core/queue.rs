//! Fair waiters: their order, and what is left when they give up or die.

use crate::world::*;
use bucket_lease::ErrorCode::{Busy, Denied};
use bucket_lease::{AcquireOptions, Error, EventKind};
use futures_util::FutureExt;
use futures_util::future::join_all;
use std::cell::RefCell;

const QUEUE: &str = "bucket-lease/pending/~queue/job/";

fn fair(wait: u64) -> AcquireOptions {
    for_seconds(100).wait(seconds(wait)).fair(true)
}

/// Gives when it was served.
async fn take_turn(node: Node) -> u64 {
    node.with_lease("job", fair(600), |_| sleep(50).map(Ok::<_, Error>)).await.unwrap();
    elapsed_ms() - 50
}

/// A waiter that takes its place and is then cut off for good.
async fn dead_waiter(bucket: &Bucket) {
    let node = bucket.node("dead");
    drop(spawn(owned!(node => node.acquire("job", fair(600)))));
    sleep(1).await;
    node.fail(EVERYTHING, 503);
}

#[test]
fn waiters_are_served_in_the_order_asked_whatever_their_clocks_say() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (lease, mut turns) = (a.take().await, Vec::new());
        for index in 0..12 {
            let node = bucket.node(&format!("waiter {index}"));
            node.machine().wall_error_ms = [60_000, -60_000, 0][index % 3];
            turns.push(spawn(take_turn(node)));
            sleep(1).await;
        }
        // Longer than a place lasts unrenewed.
        sleep(40_000).await;
        let labels: Vec<_> = a.waiters("job").await.unwrap().into_iter().map(|waiter| waiter.holder.label).collect();
        assert_eq!(labels, Vec::from_iter((0..12).map(|index| format!("waiter {index}"))));

        lease.release().await.unwrap();
        assert_eq!(a.acquire("job", fair(0)).await.code(), Busy);
        assert!(join_all(turns).await.is_sorted());
        assert_eq!(bucket.keys("bucket-lease/pending/"), [""; 0]);
    });
}

#[test]
fn one_clients_callers_keep_the_order_of_their_calls_and_hear_of_each_other_at_once() {
    run(async {
        let ((_, a, _), served) = (two_nodes(), &RefCell::new(Vec::new()));
        let work = |caller| async move {
            served.borrow_mut().push(caller);
            sleep(5_000).map(Ok::<_, Error>).await
        };
        let (first, _) =
            a.stop_at(("LIST", QUEUE), owned!(a => a.with_lease("job", fair(60), async |_| Err::<(), _>(())))).await;
        let calls = join_all((0..10).map(|caller| a.with_lease("job", fair(600), move |_| work(caller))));
        let slow = async {
            sleep(500).await;
            assert_eq!(served.borrow().len(), 0);
            first.pass();
        };
        futures_util::future::join(calls, slow).await;
        assert_eq!((served.take(), elapsed_ms()), (Vec::from_iter(0..10), 50_500));
    });
}

#[test]
fn an_uncontended_turn_takes_no_place() {
    run(async {
        let (_, a, _) = two_nodes();
        take_turn(a.clone()).await;
        assert_eq!((a.count(("LIST", QUEUE)), a.count(("GET PUT DELETE", QUEUE))), (1, 0));
        assert_eq!(a.machine().events, [EventKind::Acquired, EventKind::Released]);
    });
}

#[test]
fn a_waiter_that_is_dropped_or_out_of_time_leaves_the_queue() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _held = a.take().await;
        let mut dropped = Box::pin(b.acquire("job", fair(600)));
        assert!(futures_util::future::poll_immediate(&mut dropped).await.is_none());
        let error = b.acquire("job", fair(3)).await.unwrap_err();
        assert_eq!((error.code(), error.holder().unwrap().label.as_str(), elapsed_ms()), (Busy, "a", 3_000));
        assert_eq!(bucket.keys(QUEUE).len(), 1);

        drop(dropped);
        sleep(1).await;
        assert_eq!(bucket.keys(QUEUE), [""; 0]);
    });
}

#[test]
fn many_dead_waiters_expire_together_with_or_without_the_stores_time() {
    for gives_no_time in [false, true] {
        run(async {
            let (bucket, a, b) = two_nodes();
            bucket.contents().gives_no_time = gives_no_time;
            let lease = a.take().await;
            for _ in 0..20 {
                dead_waiter(&bucket).await;
            }
            lease.release().await.unwrap();

            assert!((10_000..14_000).contains(&take_turn(b).await), "{} ms", elapsed_ms());
            assert_eq!(bucket.keys(QUEUE), [""; 0]);
        });
    }
}

#[test]
fn places_that_have_gone_since_the_queue_stood_still_are_not_read() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _held = a.take().await;
        let ahead: Vec<_> = (0..20).map(|_| bucket.node("ahead")).collect();
        ahead.iter().for_each(|node| drop(spawn(owned!(node => node.acquire("job", fair(600))))));
        sleep(1).await;
        let (places, _turn) = (bucket.keys(QUEUE), spawn(take_turn(b.clone())));
        sleep(30_000).await;
        // Just after a listing, so that the first place is due to be read again before the next.
        b.catch(("LIST", QUEUE)).await.pass();
        sleep(1).await;
        let reads = b.count(("GET", QUEUE));
        assert!(reads > 0 && places.len() == ahead.len());

        ahead.iter().for_each(|node| node.fail(EVERYTHING, 503));
        places.iter().for_each(|key| drop(bucket.contents().objects.remove(key)));
        sleep(12_000).await;
        assert_eq!(b.count(("GET", QUEUE)), reads);
    });
}

#[test]
fn a_caller_that_will_not_wait_clears_the_long_dead() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let lease = a.take().await;
        for _ in 0..70 {
            dead_waiter(&bucket).await;
        }
        lease.release().await.unwrap();
        bucket.put(&format!("{QUEUE}0000000000000001.x.junk"), "junk");
        assert_eq!(b.acquire("job", fair(0)).await.code(), Busy);

        bucket.expire_leases();
        b.acquire("job", fair(0)).await.unwrap();
        assert_eq!(bucket.keys(QUEUE), [""; 0]);
    });
}

#[test]
fn a_waiter_that_was_taken_for_dead_gets_its_place_back() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _held = a.take().await;
        drop(spawn(take_turn(b)));
        sleep(1).await;
        let place = bucket.keys(QUEUE);
        bucket.contents().objects.remove(&place[0]);
        sleep(7_000).await;
        assert_eq!(bucket.keys(QUEUE), place);
    });
}

#[test]
fn a_busy_client_gives_way_to_a_place_and_deletes_only_a_dead_one() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let lease = a.take().await;
        dead_waiter(&bucket).await;
        let turn = spawn(take_turn(b.clone()));
        sleep(1).await;
        lease.release().await.unwrap();
        drop(spawn(async move {
            while let Ok(lease) = a.acquire("job", for_seconds(100).wait(seconds(60))).await {
                sleep(300).await;
                lease.release().await.unwrap();
            }
        }));
        sleep(5_000).await;
        assert_eq!(bucket.keys(QUEUE).len(), 2);
        assert!(turn.await < 16_000);
    });
}

#[test]
fn without_the_right_to_queue_a_fair_call_is_denied_and_the_next_is_fair_again() {
    for denied in ["LIST", "PUT"] {
        run(async {
            let (bucket, a, b) = two_nodes();
            b.fail((denied, QUEUE), 403);
            let lease = a.take().await;
            assert_eq!(b.acquire("job", fair(600)).await.code(), Denied);

            b.heal();
            let turn = spawn(take_turn(b.clone()));
            sleep(1_000).await;
            assert_eq!(bucket.keys(QUEUE).len(), 1);
            lease.release().await.unwrap();
            turn.await;
        });
    }
}

#[test]
fn a_full_queue_is_refused() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _held = a.take().await;
        dead_waiter(&bucket).await;
        let place = bucket.text(&bucket.keys(QUEUE)[0]).unwrap();
        (1..1_000).for_each(|number| bucket.put(&format!("{QUEUE}{number:016}.x.a"), place.clone()));
        assert!(b.acquire("job", fair(600)).await.unwrap_err().message().contains("limit is 1,000"));
    });
}
