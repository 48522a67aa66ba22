//! The life of a handle: its heartbeat, dropping it, handing it off and having it revoked.

use crate::world::*;
use bucket_lease::ErrorCode::{Busy, Expired, Lost};
use bucket_lease::{AcquireOptions, Kind, LeaseState, RevokeOptions, TermEnd};
use futures_util::FutureExt;

fn beating(ttl: u64) -> AcquireOptions {
    AcquireOptions::new().ttl(seconds(ttl))
}

#[test]
fn the_heartbeat_renews_every_third_of_the_ttl_until_the_release() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.acquire("job", beating(30)).await.unwrap();
        a.machine().sent.clear();
        assert_eq!(b.acquire("job", for_seconds(30).wait(seconds(95))).await.code(), Busy);
        assert_eq!((elapsed_ms(), a.machine().sent.len()), (95_000, 9));

        assert!(lease.release().await.unwrap());
        sleep(100_000).await;
        assert_eq!(a.machine().sent.len(), 10);
    });
}

#[test]
fn the_heartbeat_outlasts_an_outage_shorter_than_the_ttl() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.acquire("job", beating(60)).await.unwrap();
        let interrupted = spawn(owned!(lease => lease.interrupted()));
        a.fail(EVERYTHING, 503);
        sleep(45_000).await;
        a.heal();
        sleep(120_000).await;
        assert!(lease.held() && interrupted.now_or_never().is_none());
    });
}

#[test]
fn an_outage_interrupts_as_expired_and_a_takeover_as_lost() {
    run(async {
        let (_, a, b) = two_nodes();
        let cut_off = a.acquire("job", beating(30)).await.unwrap();
        a.fail(EVERYTHING, 503);
        assert_eq!((cut_off.interrupted().await.code(), elapsed_ms()), (Expired, 29_700));

        let revoked = b.acquire("job", beating(30).wait(seconds(10))).await.unwrap();
        b.evict().await;
        assert_eq!(revoked.interrupted().await.code(), Lost);
    });
}

#[test]
fn max_hold_ends_the_renewals() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.acquire("job", beating(3).max_hold(seconds(10))).await.unwrap();
        assert_eq!(lease.interrupted().await.code(), Expired);
        assert!((10_000..13_000).contains(&elapsed_ms()), "at {} ms", elapsed_ms());
    });
}

#[test]
fn dropping_the_last_clone_stops_the_heartbeat_and_sends_nothing() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.acquire("job", beating(3)).await.unwrap();
        drop(lease.clone());
        sleep(10_500).await;
        assert!(lease.held());

        a.machine().sent.clear();
        drop(lease);
        sleep(10_000).await;
        assert_eq!(a.machine().sent.len(), 0);
        assert_eq!(b.take().await.previous(), Some(TermEnd::Expired));
    });
}

#[test]
fn a_write_whose_future_was_dropped_does_not_block_the_next() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let lease = a.take().await;
        let write = a.catch(RECORD_WRITE);
        assert!(lease.set_value(&1).now_or_never().is_none());
        write.await.land();

        assert!(lease.release().await.unwrap());
        assert_eq!(bucket.json(RECORD)["value"], 1);
    });
}

#[test]
fn a_renewal_that_lands_after_the_release_revives_nothing() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.acquire("job", beating(30)).await.unwrap();
        let renewal = a.catch(RECORD_WRITE).await;
        assert!(lease.release().await.unwrap());
        renewal.land();
        assert_eq!(a.status().await.state, LeaseState::Free);
    });
}

#[test]
fn a_hand_off_waits_for_the_write_before_it() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.take().await;
        let (write, written) = a.stop_at(RECORD_WRITE, owned!(lease => lease.set_value(&1))).await;
        let resumed = spawn(async move { b.resume(&lease.hand_off().await.unwrap(), false).await.unwrap() });
        sleep(10).await;
        write.pass();

        written.await.unwrap();
        assert_eq!(resumed.await.value().unwrap(), Some(1));
    });
}

#[test]
fn a_ticket_works_once_and_ends_the_first_handle() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let lease = a.take().await;
        let ticket = lease.hand_off().await.unwrap();
        assert_eq!(lease.renew().await.code(), Lost);

        let resumed = b.resume(&ticket, false).await.unwrap();
        assert_eq!(resumed.token(), lease.token());
        assert_eq!(bucket.node("c").resume(&ticket, false).await.code(), Lost);
        let busy = a.acquire("job", for_seconds(30)).await.unwrap_err();
        assert!(busy.code() == Busy && !busy.message().contains("this client"), "{busy}");
    });
}

#[test]
fn a_revocation_whose_reply_is_lost_spares_the_next_holder() {
    run(async {
        let (_, a, operator) = two_nodes();
        a.take().await;
        let (write, revoked) = operator.stop_at(RECORD_WRITE, owned!(operator => operator.evict())).await;
        write.land();
        let next = a.take().await;
        write.answer(500);

        assert!(revoked.await);
        next.renew().await.unwrap();
    });
}

#[test]
fn a_revocation_follows_renewals_and_is_false_after_a_release() {
    for released in [false, true] {
        run(async {
            let (_, a, operator) = two_nodes();
            let lease = a.take().await;
            let revoke = owned!(operator => operator.revoke(Kind::Lease, "job", RevokeOptions::new()));
            let (write, revoked) = operator.stop_at(RECORD_WRITE, revoke).await;
            if released {
                lease.release().await.unwrap();
            } else {
                lease.renew().await.unwrap();
            }
            write.pass();
            assert_eq!(revoked.await.unwrap(), !released);
            assert_eq!(a.status().await.state, LeaseState::Free);
        });
    }
}
