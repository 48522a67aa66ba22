//! The cap on requests in flight.

use crate::world::*;
use bucket_lease::{Kind, Limits};
use futures_util::future::join_all;

const OTHER_READ: Filter = ("GET", "bucket-lease/leases/other");

fn inspect_others(node: &Node, count: u32) -> impl Future<Output = bool> + use<> {
    let inspect = |index| owned!(node => node.inspect(Kind::Lease, &format!("other{index}")));
    let calls = join_all((0..count).map(inspect).map(spawn));
    async { calls.await.iter().all(Result::is_ok) }
}

#[test]
fn a_renewal_goes_before_requests_that_are_queued() {
    run(async {
        let a = Bucket::default().node_limited(Limits::new().requests(1));
        let lease = a.take().await;
        let (first, second) = (a.catch(OTHER_READ), a.catch(OTHER_READ));
        drop(inspect_others(&a, 5));
        let first = first.await;
        let renewed = spawn(owned!(lease => lease.renew()));
        sleep(1).await;
        assert_eq!((a.count(OTHER_READ), a.count(RECORD_WRITE)), (1, 1));

        first.pass();
        second.await;
        assert_eq!(a.count(RECORD_WRITE), 2);
        renewed.await.unwrap();
    });
}

#[test]
fn time_in_the_queue_is_not_the_stores_failure() {
    run(async {
        let a = Bucket::default().node_limited(Limits::new().requests(1));
        let reads: Vec<_> = (0..30).map(|_| a.catch(OTHER_READ)).collect();
        let succeeded = inspect_others(&a, 30);
        for read in reads {
            let read = read.await;
            sleep(1000).await;
            read.pass();
        }

        assert!(succeeded.await);
    });
}
