//! `with_leases`.

use crate::world::*;
use bucket_lease::ErrorCode::{Busy, Invalid};
use bucket_lease::{AcquireOptions, Error, Kind, Lease, LeaseState, RevokeOptions, RunError};

type Held = Result<Vec<String>, RunError<Vec<String>, Error>>;

async fn hold(node: Node, names: &[&str], wait: u64) -> Held {
    let work = async |leases: Vec<Lease>| {
        assert!(leases.iter().all(Lease::held));
        sleep(100).await;
        Ok(leases.iter().map(|lease| lease.name().to_owned()).collect())
    };
    node.with_leases(names, AcquireOptions::new().ttl(seconds(3)).wait(seconds(wait)), work).await
}

#[test]
fn callers_who_name_them_in_opposite_orders_both_get_them() {
    run(async {
        let (_, a, b) = two_nodes();
        // Each has its first name before either asks for its second, if they differ on which is first.
        let (second, first_caller) = a.stop_at(("GET", "bucket-lease/leases/y"), hold(a.clone(), &["x", "y"], 5)).await;
        let second_caller = spawn(hold(b, &["y", "x"], 5));
        sleep(1).await;
        second.pass();
        assert_eq!(first_caller.await.unwrap(), ["x", "y"]);
        assert_eq!(second_caller.await.unwrap(), ["y", "x"]);
    });
}

#[test]
fn one_busy_name_leaves_none_held() {
    run(async {
        let (_, a, b) = two_nodes();
        let _held = b.take().await;
        assert_eq!(hold(a.clone(), &["job", "a", "z"], 10).await.code(), Busy);
        let first = a.inspect(Kind::Lease, "a").await.unwrap().unwrap();
        assert_eq!((first.state, first.history.len(), elapsed_ms()), (LeaseState::Free, 1, 10_000));
        assert!(a.inspect(Kind::Lease, "z").await.unwrap().is_none());
    });
}

#[test]
fn a_name_that_is_lost_during_the_wait_is_taken_again() {
    run(async {
        let (_, a, b) = two_nodes();
        let held = b.take().await;
        let both = spawn(hold(a, &["job", "a"], 60));
        sleep(1_500).await;
        assert!(b.revoke(Kind::Lease, "a", RevokeOptions::new()).await.unwrap());
        sleep(1_500).await;
        held.release().await.unwrap();
        assert_eq!(both.await.unwrap(), ["job", "a"]);
    });
}

#[test]
fn bad_names_are_refused_before_any_is_taken() {
    run(async {
        let (_, a, _) = two_nodes();
        for names in [&[][..], &["x", "y", "x"], &["x", &"z".repeat(513)], &["x"; 101]] {
            assert_eq!(hold(a.clone(), names, 0).await.code(), Invalid);
        }
        assert_eq!(a.count(EVERYTHING), 0);
    });
}
