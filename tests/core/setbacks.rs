//! Setbacks that must neither repeat work nor cost a lease.

use crate::world::*;
use bucket_lease::ErrorCode::{Denied, Lost, OutcomeUnknown, Unavailable};
use bucket_lease::{AcquireOptions, AfterCrash, ElectOptions, Error, Every, EveryOptions, Lease, LeaseState};
use bucket_lease::{Limits, LockOptions, OnceOptions, RefreshOptions, TermEnd};
use futures_util::FutureExt;
use std::cell::RefCell;
use std::future::{Ready, ready};
use std::panic::AssertUnwindSafe;

const ONCE_WRITE: Filter = ("PUT", "bucket-lease/once/");

/// A job that returns 7 just as the store goes down for `ms`.
fn ends_in_outage(node: &Node, ms: u64) -> Ready<Result<u32, Error>> {
    node.fail(EVERYTHING, 503);
    let node = node.clone();
    drop(spawn(sleep(ms).map(move |()| node.heal())));
    ready(Ok(7))
}

fn never() -> Ready<Result<u32, Error>> {
    panic!("the job ran")
}

#[test]
fn a_result_is_stored_after_an_outage_longer_than_the_timeout() {
    run(async {
        let (_, a, b) = two_nodes();
        assert!(a.once("job", OnceOptions::new(), |_| ends_in_outage(&a, 15_000)).await.unwrap().ran);
        assert_eq!(b.once("job", OnceOptions::new(), |_| never()).await.unwrap().result, 7);

        let (hour, options) = (seconds(3600), EveryOptions::new);
        assert_eq!(a.every("job", hour, options(), |_| ends_in_outage(&a, 15_000)).await.unwrap(), Every::Ran(7));
        assert_eq!(b.every("job", hour, options(), |_| never()).await.unwrap(), Every::Done);

        a.refresh("job", RefreshOptions::new(), |_| true, |_, _| ends_in_outage(&a, 15_000)).await.unwrap();
        assert_eq!(b.refresh("job", RefreshOptions::new(), |_| true, |_, _| never()).await.unwrap(), 7);
    });
}

#[test]
fn a_result_is_given_up_once_the_lease_is_over() {
    run(async {
        let (_, a, _) = two_nodes();
        assert_eq!(a.once("job", OnceOptions::new(), |_| ends_in_outage(&a, 100_000)).await.code(), OutcomeUnknown);
        assert!((30_000..45_000).contains(&elapsed_ms()), "{}", elapsed_ms());
    });
}

/// Hangs writes until the caller has given up on one try and sent another.
async fn hang_writes(node: &Node, writes: Filter) {
    let first = node.machine().sent.last().unwrap().body.clone();
    while node.catch(writes).await.request.body == first {}
}

#[test]
fn a_waiter_takes_up_its_own_earlier_try() {
    run(async {
        let (_, a, _) = two_nodes();
        let acquire = owned!(a => a.acquire("job", for_seconds(100).wait(seconds(60))));
        let (first, lease) = a.stop_at(RECORD_WRITE, acquire).await;
        hang_writes(&a, RECORD_WRITE).await;
        first.land();

        let lease = lease.await.unwrap();
        assert!(lease.previous().is_none() && elapsed_ms() < 30_000);
        lease.set_value(&1).await.unwrap();
    });
}

#[test]
fn a_waiting_once_is_not_abandoned_by_its_own_earlier_try() {
    run(async {
        let (_, a, _) = two_nodes();
        let options = OnceOptions::new().after_crash(AfterCrash::Fail).wait(seconds(60));
        let once = owned!(a => a.once("job", options, |run| ready(Ok::<_, Error>(run.attempt()))));
        let (first, once) = a.stop_at(ONCE_WRITE, once).await;
        hang_writes(&a, ONCE_WRITE).await;
        first.land();
        assert_eq!(once.await.unwrap().result, 1);
    });
}

#[test]
fn the_next_call_is_not_kept_out_by_an_acquisition_that_landed_late() {
    run(async {
        let (_, a, _) = two_nodes();
        let (write, failed) = a.strand(RECORD_WRITE, owned!(a => a.acquire("job", for_seconds(100)))).await;
        assert_eq!(failed.code(), Unavailable);
        write.land();
        assert!(a.try_take().await.is_some());

        let once = || {
            let options = OnceOptions::new().after_crash(AfterCrash::Fail);
            owned!(a => a.once("job", options, |run| ready(Ok::<_, Error>(run.attempt()))))
        };
        let (write, failed) = a.strand(ONCE_WRITE, once()).await;
        assert_eq!(failed.code(), Unavailable);
        write.land();
        assert_eq!(once().await.unwrap().result, 1);
    });
}

#[test]
fn one_throttled_write_does_not_expire_a_short_lease() {
    run(async {
        let (_, a, _) = two_nodes();
        let (write, taken) = a.stop_at(RECORD_WRITE, owned!(a => a.take())).await;
        write.answer(429);
        taken.await.release().await.unwrap();

        let lease = a.acquire("job", AcquireOptions::new().ttl(seconds(1))).await.unwrap();
        for _ in 0..500 {
            sleep(10).await;
            assert!(lease.held());
        }
    });
}

#[test]
fn a_refused_release_leaves_the_holder_holding() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.acquire("job", AcquireOptions::new()).await.unwrap();
        a.fail(RECORD_WRITE, 403);
        assert_eq!(lease.release().await.code(), Denied);
        a.heal();

        sleep(100_000).await;
        assert!(lease.held() && b.try_take().await.is_none());
        lease.set_value(&1).await.unwrap();
        assert!(lease.release().await.unwrap());
        assert_eq!(b.take().await.value().unwrap(), Some(1));
    });
}

#[test]
fn a_panic_under_a_lease_releases_it_as_failed() {
    run(async {
        let (_, a, b) = two_nodes();
        let work = a.with_lease("job", for_seconds(100), |_| never());
        let panic = AssertUnwindSafe(work).catch_unwind().await.unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"the job ran"));
        assert_eq!(b.take().await.previous(), Some(TermEnd::Failed));
    });
}

#[test]
fn release_on_drop_waits_for_the_last_clone() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.acquire("job", for_seconds(100).release_on_drop(true)).await.unwrap();
        drop(lease.clone());
        sleep(1).await;
        assert_eq!(b.status().await.state, LeaseState::Held);

        drop(lease);
        sleep(1).await;
        assert_eq!(b.take().await.previous(), Some(TermEnd::Failed));
    });
}

#[test]
fn a_leader_can_tell_a_stop_from_a_loss() {
    run(async {
        let ((_, a, b), terms) = (two_nodes(), &RefCell::new(Vec::new()));
        let lead = |lease: Lease| async move {
            assert_eq!(lease.interrupted().await.code(), Lost);
            let wrote = lease.set_value(&1).await.is_ok();
            terms.borrow_mut().push((lease.stop_requested(), wrote));
            Ok::<_, Error>(())
        };
        drop(spawn(sleep(5_000).then(move |()| owned!(b => b.evict()))));
        a.elect("job", ElectOptions::new().ttl(seconds(6)), sleep(60_000), lead).await.unwrap();
        assert_eq!(*terms.borrow(), [(false, false), (true, true)]);
    });
}

#[test]
fn bare_etags_are_not_used_on_a_store_that_ignores_them() {
    run(async {
        let (bucket, a, b) = two_nodes();
        bucket.contents().ignores_bare_etags = true;
        let stale = a.take().await;
        let (write, written) = a.stop_at(RECORD_WRITE, owned!(stale => stale.set_value(&1))).await;
        write.answer(412);
        written.await.unwrap();

        b.evict().await;
        assert_eq!(stale.set_value(&2).await.code(), Lost);
    });
}

#[test]
fn a_lease_that_could_be_neither_used_nor_given_back_does_not_keep_its_client_out() {
    run(async {
        let (_, a, _) = two_nodes();
        let (write, failed) = a.stop_at(RECORD_WRITE, owned!(a => a.acquire("job", for_seconds(1)))).await;
        let landed = write.land();
        // The reply comes too late to use the lease without a renewal.
        sleep(990).await;
        a.fail(EVERYTHING, 403);
        write.deliver(landed);
        assert!(failed.await.is_err());
        a.heal();

        assert!(a.try_take().await.is_some());
    });
}

#[test]
fn tidying_up_in_an_outage_does_not_carry_a_call_past_its_deadline() {
    const WAIT_MS: u64 = 2_000;
    // The default timeout, and a tenth of it for each of two last requests.
    const LIMIT_MS: u64 = WAIT_MS + 12_000;
    for (held_by_reader, reads) in [(false, false), (false, true), (true, false), (true, true)] {
        for answered in 0..30 {
            run(async move {
                let (_, a, b) = two_nodes();
                let (lock, hold) = (b.rw_lease("job"), LockOptions::new);
                let _held = if held_by_reader { Ok(lock.read(hold()).await) } else { Err(lock.write(hold()).await) };
                let (node, mut next) = (a.clone(), a.catch(EVERYTHING));
                drop(spawn(async move {
                    for _ in 0..answered {
                        next.await.pass();
                        next = node.catch(EVERYTHING);
                    }
                    let last = next.await;
                    node.fail(EVERYTHING, 503);
                    last.answer(503);
                }));
                let (lock, options) = (a.rw_lease("job"), LockOptions::new().wait(seconds(WAIT_MS / 1000)));
                let _outcome = if reads { Ok(lock.read(options).await) } else { Err(lock.write(options).await) };
                assert!(elapsed_ms() <= LIMIT_MS, "{held_by_reader}, {reads}, {answered}: {} ms", elapsed_ms());
            });
        }
    }
}

#[test]
fn a_dropped_caller_leaves_its_line_and_its_room_for_a_request() {
    run(async {
        let a = Bucket::default().node_limited(Limits::new().requests(1));
        let read = a.catch(RECORD_READ);
        let (mut sending, mut waiting) = (Box::pin(a.take()), Box::pin(a.acquire("other", AcquireOptions::new())));
        assert!((&mut sending).now_or_never().is_none() && (&mut waiting).now_or_never().is_none());
        let _unanswered = read.await;
        drop((waiting, sending));
        a.take().await;
        assert_eq!(elapsed_ms(), 0);
    });
}
