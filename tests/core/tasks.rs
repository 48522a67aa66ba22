//! `once`, `every` and `refresh` across crashes and lost replies.

use crate::world::*;
use bucket_lease::ErrorCode::{Abandoned, Invalid, Mismatch};
use bucket_lease::{AfterCrash, Error, Every, EveryOptions, Kind, Once, OnceOptions, RefreshOptions, RevokeOptions};
use bucket_lease::{Run, RunError};
use futures_util::FutureExt;
use futures_util::future::join_all;
use std::future::{pending, ready};

const ONCE_WRITE: Filter = ("PUT", "bucket-lease/once/");

async fn at_most_once(node: &Node, result: u32) -> Result<Once<u32>, RunError<u32, Error>> {
    node.once("key", OnceOptions::new().after_crash(AfterCrash::Fail), |_| ready(Ok(result))).await
}

/// Requests take no time, so one poll gets as far as the job, and the future is then dropped.
fn crash_in_once(node: &Node) {
    assert!(node.once("key", OnceOptions::new(), |_| pending::<Result<u32, Error>>()).now_or_never().is_none());
}

#[test]
fn a_crashed_run_is_run_again_or_abandoned() {
    run(async {
        let (bucket, a, b) = two_nodes();
        crash_in_once(&a);
        bucket.expire_leases();

        assert_eq!(at_most_once(&b, 1).await.code(), Abandoned);
        let rerun = b.once("key", OnceOptions::new(), |run| ready(Ok::<_, Error>(run.attempt()))).await.unwrap();
        assert_eq!((rerun.ran, rerun.result), (true, 2));
    });
}

#[test]
fn a_crashed_runs_own_rule_binds_every_caller() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let options = OnceOptions::new().after_crash(AfterCrash::Fail);
        assert!(a.once("key", options, |_| pending::<Result<u32, Error>>()).now_or_never().is_none());
        bucket.expire_leases();

        let rerun = |options| b.once("key", options, |_| ready(Ok::<_, Error>(2)));
        assert_eq!(rerun(OnceOptions::new()).await.code(), Abandoned);
        assert_eq!(rerun(OnceOptions::new().after_crash(AfterCrash::Rerun)).await.code(), Abandoned);
        assert!(b.forget(Kind::Once, "key").await.unwrap());
        assert!(rerun(OnceOptions::new()).await.unwrap().ran);
    });
}

#[test]
fn a_crash_is_still_known_once_the_holder_is_gone() {
    run(async {
        let (_, a, b) = two_nodes();
        crash_in_once(&a);
        assert!(b.revoke(Kind::Once, "key", RevokeOptions::new()).await.unwrap());

        assert_eq!(at_most_once(&b, 1).await.code(), Abandoned);
        assert!(b.forget(Kind::Once, "key").await.unwrap());
        assert!(at_most_once(&b, 1).await.unwrap().ran);
    });
}

#[test]
fn a_plain_acquisition_does_not_hide_a_crashed_refresh() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let options = RefreshOptions::new().after_crash(AfterCrash::Fail);
        let crash = a.refresh("job", options.clone(), |_| false, |_, _| pending::<Result<u32, Error>>());
        assert!(crash.now_or_never().is_none());
        bucket.expire_leases();
        b.take().await.release().await.unwrap();

        assert_eq!(b.refresh("job", options, |_| false, |_, _| ready(Ok::<_, Error>(1))).await.code(), Abandoned);
    });
}

#[test]
fn a_forget_whose_reply_is_lost_spares_the_next_result() {
    run(async {
        let (_, a, operator) = two_nodes();
        at_most_once(&a, 1).await.unwrap();
        let (write, forgotten) =
            operator.stop_at(ONCE_WRITE, owned!(operator => operator.forget(Kind::Once, "key"))).await;
        write.land();
        at_most_once(&a, 2).await.unwrap();
        write.answer(500);

        assert!(forgotten.await.unwrap());
        assert_eq!(at_most_once(&a, 3).await.unwrap().result, 2);
    });
}

#[test]
fn a_late_tick_does_not_run_an_earlier_period() {
    run(async {
        let (_, a, _) = two_nodes();
        let job = |run: Run| ready(Ok::<_, Error>(run.period_start_ms()));
        let tick = |at_ms| a.every("job", seconds(60), EveryOptions::new().at_ms(at_ms), job);

        assert_eq!(tick(60_000).await.unwrap(), Every::Ran(Some(60_000)));
        assert_eq!(tick(125_000).await.unwrap(), Every::Ran(Some(120_000)));
        assert_eq!(tick(60_001).await.unwrap(), Every::Done);
        assert_eq!(tick(177_999).await.unwrap(), Every::Done);
    });
}

#[test]
fn every_goes_by_the_stores_clock() {
    run(async {
        let (_, a, _) = two_nodes();
        a.machine().wall_error_ms = 86_400_000;
        let job = |run: Run| ready(Ok::<_, Error>(run.period_start_ms()));
        assert_eq!(a.every("job", seconds(60), EveryOptions::new(), job).await.unwrap(), Every::Ran(Some(START_MS)));
    });
}

#[test]
fn a_result_that_cannot_be_stored_is_handed_back_and_counts_as_done() {
    run(async {
        let (_, a, _) = two_nodes();
        for (key, result) in [("not JSON", vec![f64::INFINITY]), ("too big", vec![0.5; 70_000])] {
            let outcome = a.once(key, OnceOptions::new(), |_| ready(Ok::<_, Error>(result.clone()))).await;
            let Err(RunError::Lease { error, result: attached }) = outcome else { panic!("{key} was stored") };
            assert_eq!((error.code(), attached), (Invalid, Some(result)));
            assert_eq!(a.once(key, OnceOptions::new(), |_| ready(Err::<(), _>("ran again"))).await.code(), Invalid);
        }
    });
}

#[test]
fn a_waiter_takes_the_result_without_writing() {
    run(async {
        let (_, a, b) = two_nodes();
        let job = |result| move |_, _| sleep(5000).map(move |()| Ok::<u32, Error>(result));
        let first = spawn(owned!(a => a.refresh("job", RefreshOptions::new(), |_| false, job(1))));
        sleep(1).await;

        assert_eq!(b.refresh("job", RefreshOptions::new(), |value| *value == 1, job(2)).await.unwrap(), 1);
        assert_eq!(first.await.unwrap(), 1);
        assert!(b.machine().sent.iter().all(|request| request.kind == "GET"));
    });
}

#[test]
fn callers_who_reject_the_value_of_an_earlier_run_share_one_more() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let refresh = |node: Node| async move {
            let job = |old: Option<u32>, _| sleep(2000).map(move |()| Ok::<_, Error>(old.unwrap_or(0) + 1));
            node.refresh("job", RefreshOptions::new(), |_| false, job).await.unwrap()
        };
        let first = spawn(refresh(a.clone()));
        sleep(1).await;

        let later = [a, b.clone(), b, bucket.node("c")].map(|node| spawn(refresh(node)));
        assert_eq!((first.await, join_all(later).await), (1, vec![2; 4]));
    });
}

#[test]
fn a_json_fingerprint_is_its_canonical_text_as_in_javascript() {
    run(async {
        #[derive(serde::Serialize)]
        struct Fields {
            b: [f64; 2],
            a: Option<()>,
        }
        let (_, a, _) = two_nodes();
        let once = |options| a.once("key", options, |_| ready(Ok::<_, Error>(())));
        once(OnceOptions::new().fingerprint_json(&Fields { b: [1.0, 1e21], a: None })).await.unwrap();
        assert!(!once(OnceOptions::new().fingerprint(r#"{"a":null,"b":[1,1e+21]}"#)).await.unwrap().ran);
        assert_eq!(once(OnceOptions::new().fingerprint(vec![0; 300_000])).await.code(), Mismatch);
    });
}
