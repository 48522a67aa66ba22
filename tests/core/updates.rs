//! `update`: callers share a write, and each change applies once or is reported unknown.

use crate::world::*;
use bucket_lease::ErrorCode::{Busy, OutcomeUnknown};
use bucket_lease::{Error, RunError, TermEnd, UpdateOptions};
use futures_util::future::{join_all, select};

type Updated = Result<u32, RunError<u32, Error>>;

async fn increment(node: Node) -> Updated {
    node.update("job", UpdateOptions::new(), |count| Ok(count.unwrap_or(0) + 1)).await
}

/// Changes nothing once there is a value.
async fn peek(node: Node) -> Updated {
    node.update("job", UpdateOptions::new(), |count| Ok(count.unwrap_or(0))).await
}

async fn increment_often(node: &Node, times: u32) {
    for _ in 0..times {
        increment(node.clone()).await.unwrap();
    }
}

#[test]
fn callers_who_arrive_during_a_write_share_the_next_in_order() {
    run(async {
        let (_, a, _) = two_nodes();
        let (write, first) = a.stop_at(RECORD_WRITE, increment(a.clone())).await;
        let others = spawn(join_all((0..100).map(|_| increment(a.clone())).collect::<Vec<_>>()));
        sleep(1).await;
        write.pass();

        assert_eq!(first.await.unwrap(), 1);
        assert_eq!(others.await.into_iter().map(Result::unwrap).collect::<Vec<_>>(), Vec::from_iter(2..=101));
        assert_eq!(a.count(RECORD_WRITE), 2);
    });
}

#[test]
fn a_change_that_fails_spares_the_rest_of_its_batch() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (write, _) = a.stop_at(RECORD_WRITE, increment(a.clone())).await;
        let failed = spawn(owned!(a => a.update("job", UpdateOptions::new(), |_| Err::<u32, _>("over quota"))));
        let next = spawn(increment(a.clone()));
        sleep(1).await;
        write.pass();

        assert!(matches!(failed.await, Err(RunError::Job("over quota"))));
        assert_eq!((next.await.unwrap(), &bucket.json(RECORD)["value"]), (2, &2.into()));
    });
}

#[test]
fn an_update_applies_once_when_its_reply_is_lost_behind_hundreds_of_writes() {
    for landed in [true, false] {
        run(async {
            let (bucket, a, b) = two_nodes();
            increment_often(&a, 1).await;
            let (write, updated) = a.stop_at(RECORD_WRITE, increment(a.clone())).await;
            if landed {
                write.land();
            }
            increment_often(&b, 300).await;
            write.answer(500);

            assert_eq!(updated.await.unwrap(), if landed { 2 } else { 302 });
            assert_eq!(bucket.json(RECORD)["value"], 302);
        });
    }
}

#[test]
fn an_update_that_the_record_has_forgotten_is_unknown_and_not_repeated() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (write, updated) = a.stop_at(RECORD_WRITE, increment(a.clone())).await;
        write.land();
        for _ in 0..70 {
            increment(bucket.node("rival")).await.unwrap();
        }
        write.answer(500);

        assert_eq!(updated.await.code(), OutcomeUnknown);
        assert_eq!(bucket.json(RECORD)["value"], 71);
    });
}

#[test]
fn a_follower_settles_the_write_of_a_leader_that_was_dropped() {
    for landed in [true, false] {
        run(async {
            let (bucket, a, _) = two_nodes();
            let (write, _) = a.stop_at(RECORD_WRITE, increment(a.clone())).await;
            drop(spawn(select(Box::pin(increment(a.clone())), Box::pin(sleep(100)))));
            let follower = spawn(increment(a.clone()));
            sleep(1).await;
            let shared = a.catch(RECORD_WRITE);
            write.pass();
            let shared = shared.await;
            if landed {
                shared.land();
            }

            assert_eq!(follower.await.unwrap(), 3);
            shared.land();
            assert_eq!(bucket.json(RECORD)["value"], 3);
        });
    }
}

#[test]
fn a_change_that_changes_nothing_writes_nothing_and_sees_the_latest_value() {
    run(async {
        let (_, a, b) = two_nodes();
        increment_often(&a, 1).await;
        increment_often(&b, 1).await;

        assert_eq!(peek(a.clone()).await.unwrap(), 2);
        assert_eq!(a.count(RECORD_WRITE), 1);
    });
}

#[test]
fn an_update_waits_for_a_holder() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = b.take().await;
        assert_eq!(increment(a.clone()).await.code(), Busy);

        let updated = spawn(increment(a.clone()));
        sleep(1000).await;
        lease.set_value(&10).await.unwrap();
        lease.release().await.unwrap();
        assert_eq!(updated.await.unwrap(), 11);
    });
}

#[test]
fn an_update_inside_its_clients_own_lease_is_told_so() {
    run(async {
        let (_, a, _) = two_nodes();
        let _lease = a.take().await;
        let error = increment(a.clone()).await.unwrap_err();
        assert!(error.to_string().contains("not re-entrant"), "{error}");
    });
}

#[test]
fn an_update_fences_a_holder_whose_lease_has_expired() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let paused = b.take().await;
        bucket.expire_leases();
        increment_often(&a, 1).await;

        assert_eq!(paused.set_value(&10).await.code(), bucket_lease::ErrorCode::Lost);
    });
}

#[test]
fn the_next_holder_hears_of_a_crash_however_many_updates_follow_it() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let _crashed = a.take().await;
        bucket.expire_leases();
        for _ in 0..30 {
            b.update("job", UpdateOptions::new(), |old| Ok::<u32, Error>(old.unwrap_or(0) + 1)).await.unwrap();
        }

        for previous in [TermEnd::Expired, TermEnd::Released] {
            let lease = b.take().await;
            assert_eq!(lease.previous(), Some(previous));
            lease.release().await.unwrap();
        }
    });
}

#[test]
fn none_removes_the_value_or_leaves_it_absent() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let set = |new| a.update_or_remove("job", UpdateOptions::new(), move |_| Ok::<Option<u32>, Error>(new));
        assert_eq!((set(None).await.unwrap(), bucket.text(RECORD)), (None, None));
        assert_eq!(set(Some(1)).await.unwrap(), Some(1));
        assert_eq!((set(None).await.unwrap(), a.status().await.value::<u32>().unwrap()), (None, None));
    });
}
