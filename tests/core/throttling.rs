//! Writes that a store with one write a second would refuse are not sent.

use crate::world::*;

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
