//! `max_attempts`, cooldowns that grow, and what a status says of attempts.

use super::*;
use bucket_lease::ErrorCode::{self, Abandoned, Failed, Invalid};
use bucket_lease::{EveryOptions, RefreshOptions, RunOutcome};

fn capped(max: u64) -> OnceOptions {
    OnceOptions::new().max_attempts(max)
}

/// One call of a job that fails. `None` if it ran.
async fn refusal(node: &Node, task: &str, cap: u64, (first, max): (u64, u64)) -> Option<Error> {
    macro_rules! options {
        ($type:ty) => {
            <$type>::new().max_attempts(cap).growing_cooldown(seconds(first), seconds(max))
        };
    }
    let job = |_| ready(Err::<(), _>("down"));
    let error = match task {
        "once" => node.once("job", options!(OnceOptions), job).await.err(),
        "every" => node.every("job", seconds(86_400), options!(EveryOptions), job).await.err(),
        "refresh" => node.refresh("job", options!(RefreshOptions), |_| false, |_, run| job(run)).await.err(),
        _ => node.coalesce("job", options!(CoalesceOptions), job).await.err(),
    };
    error.unwrap().lease_error().cloned()
}

async fn code(node: &Node, task: &str, cap: u64) -> Option<ErrorCode> {
    refusal(node, task, cap, (0, 0)).await.map(|error| error.code())
}

const TASKS: [(&str, Kind); 4] =
    [("once", Kind::Once), ("every", Kind::Every), ("refresh", Kind::Lease), ("coalesce", Kind::Lease)];

#[test]
fn a_cap_binds_every_caller_until_forget_restarts_the_count() {
    for (task, kind) in TASKS {
        run(async {
            let (bucket, a, b) = two_nodes();
            for _ in 0..2 {
                assert_eq!(code(&a, task, 2).await, None, "{task}");
                assert!(!status(&bucket, kind, "job").await.abandoned);
                assert_eq!(code(&a, task, 2).await, None, "{task}");
                assert!(status(&bucket, kind, "job").await.abandoned);
                assert_eq!(code(&b, task, 100).await, Some(Abandoned), "{task}");
                assert!(b.forget(kind, "job").await.unwrap());
            }
        });
    }
}

#[test]
fn crashes_count_towards_the_cap() {
    run(async {
        let (bucket, a, _) = two_nodes();
        (0..2).for_each(|_| crash(&bucket, "order", with_input().max_attempts(2)));
        assert!(unfinished(&a).await[0].abandoned);
        assert_eq!(succeed(&a, "order", OnceOptions::new()).await.code(), Abandoned);
    });
}

#[test]
fn the_last_attempt_is_not_abandoned_while_it_runs_and_may_finish() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let job = async |_| Ok::<_, Error>(status(&bucket, Kind::Once, "order").await.abandoned);
        for _ in 0..2 {
            assert!(!a.once("order", capped(1), job).await.unwrap().result);
        }
    });
}

#[test]
fn a_cap_that_is_already_exceeded_is_stored() {
    for (task, kind) in TASKS {
        run(async {
            let (bucket, a, b) = two_nodes();
            for _ in 0..2 {
                assert_eq!(code(&a, task, 100).await, None);
            }
            assert_eq!(code(&b, task, 2).await, Some(Abandoned), "{task}");
            assert!(status(&bucket, kind, "job").await.abandoned);
            assert_eq!(code(&a, task, 100).await, Some(Abandoned), "{task}");
        });
    }
}

#[test]
fn a_waiter_keeps_to_its_cap_when_the_run_before_it_crashes() {
    run(async {
        let (_, a, b) = two_nodes();
        assert!(a.once("order", OnceOptions::new(), |_| pending::<Result<(), Error>>()).now_or_never().is_none());
        assert_eq!(succeed(&b, "order", capped(1).wait(seconds(60))).await.code(), Abandoned);
    });
}

#[test]
fn attempts_go_on_from_stored_steps_after_forget_and_count_anew() {
    run(async {
        let (_, a, _) = two_nodes();
        for _ in 0..2 {
            a.once("order", capped(2), fail_after_a_step).await.unwrap_err();
        }
        assert!(a.forget(Kind::Once, "order").await.unwrap());
        throw(&a, "order", capped(2)).await;
        assert_eq!(succeed(&a, "order", capped(2)).await.unwrap().result, 4);
    });
}

#[test]
fn each_period_has_its_own_count_and_an_abandoned_one_blocks_the_rest() {
    run(async {
        let (bucket, a, _) = two_nodes();
        for expected in [&[None][..], &[None, None], &[Some(Abandoned)]] {
            for refused in expected {
                assert_eq!(code(&a, "every", 2).await, *refused);
            }
            bucket.contents().ahead_ms += DAY_MS;
        }
    });
}

#[test]
fn a_finish_restarts_the_count_of_a_name() {
    run(async {
        let (_, a, _) = two_nodes();
        for _ in 0..3 {
            assert_eq!(code(&a, "coalesce", 2).await, None);
            assert_eq!(trigger(&a).await.unwrap(), 1);
        }
    });
}

#[test]
fn a_cooldown_doubles_up_to_its_limit_until_forget() {
    for (task, kind) in TASKS {
        run(async {
            let (bucket, a, b) = two_nodes();
            for (index, cooldown_ms) in [10_000, 20_000, 35_000, 35_000, 10_000].into_iter().enumerate() {
                assert!(refusal(&a, task, 100, (10, 35)).await.is_none(), "{task} {index}");
                let retry_at_ms = Some(START_MS + elapsed_ms() + cooldown_ms);
                sleep(cooldown_ms - 1).await;
                let error = refusal(&b, task, 100, (0, 0)).await.unwrap();
                assert_eq!((error.code(), error.retry_at_ms()), (Failed, retry_at_ms), "{task} {index}");
                assert_eq!(status(&bucket, kind, "job").await.retry_at_ms, retry_at_ms);
                if index == 3 {
                    assert!(b.forget(kind, "job").await.unwrap());
                }
                sleep(1).await;
                assert_eq!(status(&bucket, kind, "job").await.retry_at_ms, None);
            }
        });
    }
}

#[test]
fn no_cooldown_follows_a_crash() {
    run(async {
        let (bucket, a, _) = two_nodes();
        crash(&bucket, "order", OnceOptions::new().cooldown(seconds(86_400)));
        assert_eq!(succeed(&a, "order", OnceOptions::new()).await.unwrap().result, 2);
    });
}

#[test]
fn a_cap_or_a_cooldown_that_makes_no_sense_is_refused() {
    run(async {
        let (_, a, _) = two_nodes();
        for (task, _) in TASKS {
            for (cap, cooldown) in [(0, (0, 0)), (1, (2, 1)), (1, (0, 1)), (1, (1, 31 * 86_400))] {
                assert_eq!(refusal(&a, task, cap, cooldown).await.unwrap().code(), Invalid);
            }
        }
        assert_eq!(requests(&a), "");
    });
}

#[test]
fn a_status_has_each_runs_label_and_error_and_the_stored_steps() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let explained =
            async |run: Run| fail_after_a_step(run.clone()).await.inspect_err(|_| run.explain(&"é".repeat(300)));
        a.once("order", OnceOptions::new(), explained).await.unwrap_err();
        throw(&b, "order", OnceOptions::new()).await;
        crash(&bucket, "order", OnceOptions::new());

        let job = status(&bucket, Kind::Once, "order").await;
        let runs = Vec::from_iter(job.runs.iter().map(|run| (run.outcome, &*run.label)));
        assert_eq!(runs, [(RunOutcome::Failed, "a"), (RunOutcome::Failed, "b"), (RunOutcome::Crashed, "runner")]);
        let errors = Vec::from_iter(job.runs.iter().flat_map(|run| &run.error).map(|it| (&*it.name, &*it.message)));
        assert_eq!(errors, [(std::any::type_name::<Error>(), &*"é".repeat(200)), ("&str", "")]);
        assert_eq!(job.steps, ["charge"]);

        succeed(&a, "order", OnceOptions::new()).await.unwrap();
        assert!(status(&bucket, Kind::Once, "order").await.steps.is_empty());
    });
}
