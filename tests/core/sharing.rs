//! One client's callers of a name share its requests, and take turns with each other and with other clients.

use crate::world::*;
use bucket_lease::{AcquireOptions, Error, Lease, RefreshOptions, UpdateOptions};
use futures_util::future::{join_all, poll_immediate};
use std::cell::RefCell;
use std::future::ready;

const PLACES: &str = "bucket-lease/pending/~queue/";

fn patiently() -> AcquireOptions {
    for_seconds(100).wait(seconds(60))
}

async fn token(node: Node, options: RefreshOptions, fresh_from: u32) -> u32 {
    let job = |old: Option<u32>, _| ready(Ok::<_, Error>(old.unwrap_or(0) + 1));
    node.refresh("job", options, |token| *token >= fresh_from, job).await.unwrap()
}

#[test]
fn callers_get_a_lease_in_arrival_order_for_one_write_each() {
    run(async {
        let (_, a, _) = two_nodes();
        let served = &RefCell::new(Vec::new());
        let callers = (0..20).map(|caller| {
            a.with_lease("job", patiently(), move |lease: Lease| async move {
                served.borrow_mut().push((caller, lease.token() - START_MS - 999));
                sleep(50).await;
                Ok::<_, Error>(())
            })
        });
        assert!(join_all(callers).await.iter().all(Result::is_ok));

        assert_eq!(served.take(), Vec::from_iter((0..20).map(|caller| (caller, caller))));
        assert_eq!((a.count(RECORD_READ), a.count(RECORD_WRITE)), (2, 21));
    });
}

#[test]
fn a_lease_passed_to_a_caller_who_has_gone_is_given_back() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.take().await;
        let mut waiting = Box::pin(a.acquire("job", patiently()));
        assert!(poll_immediate(&mut waiting).await.is_none());

        // The waiter is never polled again.
        assert!(lease.release().await.unwrap());
        assert_eq!(b.try_take().await.map(|lease| lease.token()), Some(lease.token() + 2));
    });
}

#[test]
fn a_lease_passed_on_by_a_write_that_was_not_settled_is_collected_or_given_back() {
    for waiter_stays in [true, false] {
        run(async {
            let (_, a, b) = two_nodes();
            let lease = a.take().await;
            let mut waiting = Box::pin(a.acquire("job", patiently()));
            assert!(poll_immediate(&mut waiting).await.is_none());
            let (write, released) = a.strand(RECORD_WRITE, owned!(lease => lease.release())).await;
            assert_eq!(released.code(), bucket_lease::ErrorCode::Unavailable);
            write.land();
            if waiter_stays {
                assert_eq!(waiting.await.unwrap().token(), lease.token() + 1);
            } else {
                drop(waiting);
                assert!(lease.release().await.unwrap());
                assert_eq!(b.try_take().await.map(|lease| lease.token()), Some(lease.token() + 2));
            }
        });
    }
}

#[test]
fn three_hundred_fair_callers_take_turns_for_under_three_requests_each() {
    run(async {
        let (_, a, _) = two_nodes();
        let caller = |_| {
            let work = async |lease: Lease| Ok::<_, Error>((sleep(10).await, lease.token()).1);
            owned!(a => a.with_lease("job", patiently().fair(true), work))
        };
        let tokens: Vec<_> = each((0..300).map(caller)).await.into_iter().map(Result::unwrap).collect();
        assert!(tokens.is_sorted());
        assert!(a.count(EVERYTHING) < 900, "{} requests", a.count(EVERYTHING));
    });
}

#[test]
fn a_lease_that_is_passed_on_expires_by_when_its_write_was_sent() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.take().await;
        let next = spawn(owned!(a => a.acquire("job", patiently())));
        sleep(1).await;
        let (write, _) = a.stop_at(RECORD_WRITE, owned!(lease => lease.release())).await;
        let landed = write.land();
        sleep(2000).await;
        write.deliver(landed);

        assert!(next.await.unwrap().remaining() <= seconds(98));
    });
}

#[test]
fn a_caller_does_not_share_a_read_that_began_before_its_call() {
    run(async {
        let (_, a, b) = two_nodes();
        token(b.clone(), RefreshOptions::new(), 1).await;
        let (read, _) = a.stop_at(RECORD_READ, token(a.clone(), RefreshOptions::new(), 1)).await;
        let old = read.land();
        token(b.clone(), RefreshOptions::new(), 2).await;
        let later = spawn(token(a.clone(), RefreshOptions::new(), 1));
        sleep(1).await;
        read.deliver(old);

        assert_eq!(later.await, 2);
    });
}

#[test]
fn a_cached_value_costs_nothing_until_it_is_old_or_stale() {
    run(async {
        let (_, a, b) = two_nodes();
        let cached = |fresh_from| token(a.clone(), RefreshOptions::new().cache(seconds(60)), fresh_from);
        assert_eq!(join_all((0..300).map(|_| cached(1))).await, [1; 300]);
        let sent = a.count(EVERYTHING);
        assert!(sent <= 12, "{sent} requests");

        b.update("job", UpdateOptions::new(), |_| Ok::<_, Error>(5)).await.unwrap();
        assert_eq!((cached(1).await, a.count(EVERYTHING)), (1, sent));
        sleep(60_000).await;
        assert_eq!(cached(1).await, 5);
        assert_eq!(cached(6).await, 6);
    });
}

#[test]
fn a_client_that_keeps_a_name_busy_gives_way() {
    run(async {
        let (bucket, a, b) = two_nodes();
        // Two loops, so that the lease is passed on and never vacant.
        for a in [a.clone(), a] {
            drop(spawn(async move {
                while let Ok(lease) = a.acquire("job", patiently()).await {
                    sleep(500).await;
                    lease.release().await.unwrap();
                }
            }));
        }
        sleep(100).await;

        b.acquire("job", for_seconds(100).wait(seconds(4))).await.unwrap();
        sleep(1).await;
        assert_eq!(bucket.keys(PLACES), [""; 0]);
    });
}

#[test]
fn a_name_that_is_being_left_to_others_is_not_busy() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _taken = b.acquire("other", for_seconds(100)).await.unwrap();
        for _ in 0..20 {
            bucket.put(&format!("{PLACES}job/0000000000000001.x.dead"), "");
            let lease = a.acquire_any(&["job", "other"], for_seconds(100)).await.unwrap();
            sleep(500).await;
            lease.release().await.unwrap();
        }
        assert!(a.count(("LIST", PLACES)) > 0);
    });
}

#[test]
fn a_dead_waiters_place_delays_a_busy_client_once() {
    run(async {
        let (bucket, a, _) = two_nodes();
        bucket.put(&format!("{PLACES}job/0000000000000001.x.dead"), "");
        for _ in 0..20 {
            let lease = a.acquire("job", patiently()).await.unwrap();
            sleep(500).await;
            lease.release().await.unwrap();
        }

        assert_eq!(bucket.keys(PLACES), [""; 0]);
        assert!((11_000..13_000).contains(&elapsed_ms()), "{} ms", elapsed_ms());
    });
}
