//! Steps and progress across crashes, failures and writes that land late.

use crate::world::*;
use bucket_lease::ErrorCode::{Abandoned, Invalid, Lost, Mismatch, OutcomeUnknown};
use bucket_lease::{
    AfterError, Error, ErrorCode, Every, EveryOptions, Kind, OnceOptions, RefreshOptions, Run, UpdateOptions,
};
use std::future::ready;

const KEY: &str = "bucket-lease/once/key.json";

fn failure() -> Error {
    Error::new(ErrorCode::Conflict, "mine")
}

async fn charge(run: &Run, amount: u32) -> Result<u32, Error> {
    run.step("charge", || ready(Ok(amount))).await
}

async fn charge_and_fail(run: Run, amount: u32) -> Result<u32, Error> {
    charge(&run, amount).await.and(Err(failure()))
}

async fn charge_once(node: &Node, options: OnceOptions, amount: u32) -> Result<u32, Error> {
    Ok(node.once("key", options, async |run| charge(&run, amount).await).await?.result)
}

#[test]
fn a_rerun_goes_on_from_the_steps_and_progress_which_the_finish_drops() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let job = async |run: Run| run.save_progress(&7).await.and(charge_and_fail(run, 1).await);
        a.once("key", OnceOptions::new(), job).await.unwrap_err();

        let job = async |run: Run| Ok::<_, Error>((charge(&run, 2).await?, run.progress::<u32>()?));
        assert_eq!(b.once("key", OnceOptions::new(), job).await.unwrap().result, (1, Some(7)));
        assert!(bucket.json(KEY).get("saved").is_none());
    });
}

#[test]
fn a_stale_runner_cannot_store_a_step() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let job = async |run: Run| {
            bucket.expire_leases();
            b.once("key", OnceOptions::new(), |run| charge_and_fail(run, 2)).await.unwrap_err();
            charge(&run, 1).await
        };
        assert_eq!(Error::from(a.once("key", OnceOptions::new(), job).await.unwrap_err()).code(), Lost);
        assert_eq!(charge_once(&b, OnceOptions::new(), 3).await.unwrap(), 2);
    });
}

#[test]
fn a_step_that_lands_late_keeps_its_result() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let job = async |run: Run| {
            // Its caller stops waiting, and the write arrives just before the next.
            let first = a.catch(("PUT", KEY));
            let late = futures_util::future::select(Box::pin(charge(&run, 1)), Box::pin(first)).await;
            let futures_util::future::Either::Right((late, given_up)) = late else { panic!("it was answered") };
            drop(given_up);
            late.land();
            let stored = charge(&run, 2).await;
            assert_eq!(bucket.json(KEY)["saved"]["steps"].as_array().unwrap().len(), 1);
            stored
        };
        assert_eq!(a.once("key", OnceOptions::new(), job).await.unwrap().result, 1);
    });
}

#[test]
fn a_step_is_retried_while_the_lease_lasts_and_no_work_starts_after_that() {
    run(async {
        let (_, a, _) = two_nodes();
        let job = async |run: Run| {
            a.fail(EVERYTHING, 503);
            assert_eq!(charge(&run, 1).await.code(), OutcomeUnknown);
            assert!(elapsed_ms() >= 59_000);
            run.step("ship", async || -> Result<(), Error> { panic!("it started") }).await
        };
        let error = a.once("key", OnceOptions::new().ttl(seconds(60)), job).await.unwrap_err();
        assert_eq!(Error::from(error).code(), ErrorCode::Expired);
    });
}

#[test]
fn steps_belong_to_one_fingerprint_until_they_are_forgotten() {
    run(async {
        let (_, a, b) = two_nodes();
        let options = |order: u32| OnceOptions::new().fingerprint_json(&[order]);
        a.once("key", options(1), |run| charge_and_fail(run, 1)).await.unwrap_err();

        assert_eq!(charge_once(&b, options(2), 2).await.code(), Mismatch);
        assert!(!b.forget(Kind::Once, "key").await.unwrap());
        assert!(b.forget_with_steps(Kind::Once, "key").await.unwrap());
        assert_eq!(charge_once(&b, options(2), 2).await.unwrap(), 2);
    });
}

#[test]
fn steps_belong_to_one_period_and_one_whose_steps_are_gone_never_runs_again() {
    run(async {
        let (_, a, _) = two_nodes();
        let at = |minute: u64| EveryOptions::new().at_ms(minute * 60_000);
        a.every("job", seconds(60), at(1), |run| charge_and_fail(run, 1)).await.unwrap_err();
        a.every("job", seconds(60), at(2), |run| charge_and_fail(run, 2)).await.unwrap_err();

        let job = async |run| charge(&run, 3).await;
        assert_eq!(a.every("job", seconds(60), at(1), job).await.unwrap(), Every::Done);
        assert_eq!(a.every("job", seconds(60), at(2), job).await.unwrap(), Every::Ran(2));
    });
}

#[test]
fn forgetting_an_abandoned_run_keeps_its_steps() {
    run(async {
        let (_, a, b) = two_nodes();
        let strict = || OnceOptions::new().after_error(AfterError::Fail);
        a.once("key", strict(), |run| charge_and_fail(run, 1)).await.unwrap_err();
        assert!(b.forget(Kind::Once, "key").await.unwrap());

        let job = async |run: Run| Ok::<_, Error>((charge(&run, 2).await?, run.attempt()));
        assert_eq!(b.once("key", strict(), job).await.unwrap().result, (1, 2));
    });
}

async fn refresh_by_charging(node: &Node, amount: u32) -> Result<u32, Error> {
    Ok(node.refresh("job", RefreshOptions::new(), |_| false, async |_, run| charge(&run, amount).await).await?)
}

#[test]
fn a_repair_by_hand_drops_the_steps_of_a_refresh() {
    run(async {
        let (_, a, b) = two_nodes();
        a.refresh("job", RefreshOptions::new(), |_| false, |_, run| charge_and_fail(run, 1)).await.unwrap_err();
        b.update("job", UpdateOptions::new(), |_| Ok::<_, ()>(0)).await.unwrap();
        assert_eq!(refresh_by_charging(&a, 2).await.unwrap(), 2);
    });
}

#[test]
fn a_refresh_whose_result_cannot_be_stored_has_failed_and_keeps_its_steps() {
    run(async {
        let (_, a, b) = two_nodes();
        let job = async |_, run| charge(&run, 1).await.map(|_| "x".repeat(300_000));
        let strict = RefreshOptions::new().after_error(AfterError::Fail);
        assert_eq!(a.refresh("job", strict, |_| false, job).await.map(drop).code(), Invalid);

        assert_eq!(refresh_by_charging(&b, 2).await.code(), Abandoned);
        assert!(b.forget(Kind::Lease, "job").await.unwrap());
        assert_eq!(refresh_by_charging(&b, 2).await.unwrap(), 1);
        assert_eq!(refresh_by_charging(&b, 3).await.unwrap(), 3);
    });
}

#[test]
fn forget_drops_steps_that_a_wrong_time_left_in_the_way() {
    run(async {
        let ((bucket, a, _), key) = (two_nodes(), "bucket-lease/every/job.json");
        a.every("job", seconds(60), EveryOptions::new(), |run| charge_and_fail(run, 1)).await.unwrap_err();
        let mut record = bucket.json(key);
        record["saved"]["period"] = (2 * START_MS).into();
        bucket.put(key, record.to_string());

        let job = async |run| charge(&run, 2).await;
        assert_eq!(a.every("job", seconds(60), EveryOptions::new(), job).await.code(), Mismatch);
        assert!(a.forget(Kind::Every, "job").await.unwrap());
        assert_eq!(a.every("job", seconds(60), EveryOptions::new(), job).await.unwrap(), Every::Ran(2));
    });
}

#[test]
fn a_name_is_used_once_in_an_attempt_unless_its_step_failed() {
    run(async {
        let (_, a, _) = two_nodes();
        let job = async |run: Run| {
            if run.attempt() == 1 {
                run.step("charge", || ready(Err::<u32, _>(failure()))).await.unwrap_err();
            }
            assert_eq!(run.step("inside", || run.step("inside", || ready(Ok::<u32, Error>(0)))).await.code(), Invalid);
            assert_eq!(charge(&run, run.attempt() as u32).await?, 1);
            assert_eq!(charge(&run, 3).await.code(), Invalid);
            assert_eq!(charge(&run, 4).await.code(), Invalid);
            if run.attempt() == 1 { Err(failure()) } else { Ok(()) }
        };
        a.once("key", OnceOptions::new(), job).await.unwrap_err();
        a.once("key", OnceOptions::new(), job).await.unwrap();
    });
}
