//! One client's callers act for each other, so a caller can be overtaken while its own request is on the way.

use crate::world::*;
use bucket_lease::{Error, Every, EveryOptions, Run, RunError, UpdateOptions};
use futures_util::future::{poll_immediate, select};
use std::future::ready;

async fn increment(node: Node, wait_seconds: u64) -> Result<u32, RunError<u32, Error>> {
    node.update("job", UpdateOptions::new().wait(seconds(wait_seconds)), |count| Ok(count.unwrap_or(0) + 1)).await
}

#[test]
fn an_update_that_another_caller_wrote_is_done_though_its_own_read_fails() {
    for is_settled in [true, false] {
        run(async {
            let (bucket, a, _) = two_nodes();
            let lease = a.take().await;
            let first = spawn(increment(a.clone(), 10));
            sleep(1).await;
            let (read, second) = a.stop_at(RECORD_READ, increment(a.clone(), 0)).await;
            lease.release().await.unwrap();
            let write = a.catch(RECORD_WRITE).await;
            let reply = write.land();
            if is_settled {
                write.deliver(reply);
                sleep(1).await;
                read.answer(400);
            } else {
                read.answer(400);
                sleep(1).await;
                write.deliver(reply);
            }

            assert_eq!(bucket.json(RECORD)["value"], 2);
            assert_eq!((first.await.unwrap(), second.await.unwrap()), (1, 2));
        });
    }
}

#[test]
fn a_tick_that_hears_of_another_ticks_write_still_goes_by_the_stores_clock() {
    run(async {
        let (_, a, _) = two_nodes();
        a.machine().wall_error_ms = 600_000;
        let job = |run: Run| ready(Ok::<_, Error>(run.period_start_ms()));
        let tick = || owned!(a => a.every("job", seconds(60), EveryOptions::new(), job));
        let reads = ("GET", "bucket-lease/every/");
        let (read, first) = a.stop_at(reads, tick()).await;
        let (second, third) = (spawn(tick()), spawn(tick()));
        sleep(1).await;
        let slow_read = a.catch(reads);
        read.pass();
        let slow_read = slow_read.await;
        assert_eq!(first.await.unwrap(), Every::Ran(Some(START_MS)));
        slow_read.pass();

        assert_eq!((second.await.unwrap(), third.await.unwrap()), (Every::Done, Every::Done));
    });
}

#[test]
fn a_late_update_does_not_pass_a_write_that_is_left_to_be_settled() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (first_write, _) = a.stop_at(RECORD_WRITE, increment(a.clone(), 10)).await;
        drop(spawn(select(Box::pin(increment(a.clone(), 10)), Box::pin(sleep(100)))));
        sleep(1).await;
        let mut follower = Box::pin(increment(a.clone(), 10));
        assert!(poll_immediate(&mut follower).await.is_none());
        let shared = a.catch(RECORD_WRITE);
        first_write.pass();
        shared.await.land();

        // The sender is dropped, and the follower is not polled until the late one could have passed it.
        let late = spawn(increment(a.clone(), 0));
        sleep(2_000).await;
        assert_eq!((follower.await.unwrap(), late.await.unwrap()), (3, 4));
        assert_eq!(bucket.json(RECORD)["value"], 4);
    });
}
