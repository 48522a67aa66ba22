//! Writes that a store with one write a second would refuse are not sent.

use crate::world::*;
use bucket_lease::UpdateOptions;

#[test]
fn a_throttled_acquisition_is_not_resent_once_a_rival_has_won() {
    run(async {
        let (_, a, b) = two_nodes();
        let (write, tried) = a.stop_at(RECORD_WRITE, owned!(a => a.try_take())).await;
        write.answer(429);
        sleep(500).await;
        let _rivals = b.take().await;

        assert!(tried.await.is_none());
        assert_eq!(a.count(RECORD_WRITE), 1);
    });
}

#[test]
fn a_waiter_passes_over_a_fresh_release_unless_its_wait_is_nearly_over() {
    for (wait, writes_at_once) in [(60, false), (2, true)] {
        run(async {
            let (_, a, b) = two_nodes();
            let (write, waited) =
                a.stop_at(RECORD_WRITE, owned!(a => a.acquire("job", for_seconds(30).wait(seconds(wait))))).await;
            write.answer(429);
            let read = a.catch(RECORD_READ).await;
            assert!(b.take().await.release().await.unwrap());
            let released_at = elapsed_ms();
            read.pass();

            assert!(waited.await.unwrap().held());
            assert_eq!((elapsed_ms() == released_at, a.count(RECORD_WRITE)), (writes_at_once, 2));
        });
    }
}

#[test]
fn a_limit_is_learned_for_the_key_that_was_throttled_and_forgotten_after_a_minute() {
    run(async {
        let (_, a, _) = two_nodes();
        let count = |old: Option<u32>| Ok::<_, ()>(old.unwrap_or(0) + 1);
        let five_updates = async |name| {
            let began = elapsed_ms();
            for _ in 0..5 {
                a.update(name, UpdateOptions::new(), count).await.unwrap();
            }
            elapsed_ms() - began
        };
        let (write, updated) = a.stop_at(RECORD_WRITE, owned!(a => a.update("job", UpdateOptions::new(), count))).await;
        write.answer(429);
        updated.await.unwrap();

        assert_eq!((five_updates("other").await, five_updates("job").await), (0, 5 * 1_010));
        sleep(60_000).await;
        assert_eq!(five_updates("job").await, 0);
    });
}

#[test]
fn a_write_that_its_own_clients_last_one_throttled_is_sent_again_without_a_read() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.take().await;
        let (write, released) = a.stop_at(RECORD_WRITE, owned!(lease => lease.release())).await;
        write.answer(429);
        assert!(released.await.unwrap());
        assert_eq!((a.count(RECORD_READ), a.count(RECORD_WRITE)), (1, 3));
    });
}

#[test]
fn a_client_whose_updates_take_a_second_each_gives_way() {
    for is_throttled in [true, false] {
        run(async {
            let (bucket, a, _) = two_nodes();
            let count = |old: Option<u32>| Ok::<_, ()>(old.unwrap_or(0) + 1);
            let mut write = Box::pin(a.catch(RECORD_WRITE));
            drop(spawn(owned!(a => async {
                while a.update("job", UpdateOptions::new(), count).await.is_ok() {
                    sleep(if is_throttled { 700 } else { 0 }).await;
                }
            })));
            if is_throttled {
                write.await.answer(429);
                sleep(10_000).await;
            } else {
                while elapsed_ms() < 10_000 {
                    let slow = std::mem::replace(&mut write, Box::pin(a.catch(RECORD_WRITE))).await;
                    sleep(1_000).await;
                    slow.pass();
                }
            }
            let looks = a.count(("LIST", "bucket-lease/pending/~queue/job/"));
            assert!((2..=10).contains(&looks), "{looks} listings, with {:?}", bucket.text(RECORD));
        });
    }
}
