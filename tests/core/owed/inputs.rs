//! `once` with an input, and `unfinished`.

use super::*;
use bucket_lease::ErrorCode::{Abandoned, Invalid, Lost, Unavailable, UnsafeStore};
use bucket_lease::{AfterError, LeaseState, SweepOptions};
use std::cell::RefCell;

/// Notes each step that it does.
async fn order(node: &Node, done: &RefCell<Vec<&'static str>>) -> Result<Once<()>, RunError<(), Error>> {
    let job = async |run: Run| {
        for name in ["charge", "ship"] {
            let work = || {
                done.borrow_mut().push(name);
                ready(Ok::<_, Error>(()))
            };
            run.step(name, work).await?;
        }
        Ok(())
    };
    node.once("order", with_input(), job).await
}

#[test]
fn a_job_is_found_from_its_first_effect_to_its_finish_whichever_request_a_crash_falls_on() {
    // A record that exists costs a new process its guess that there is none: a marker, a write, a read and a delete.
    for (failed_before, count) in [(false, 6), (true, 10)] {
        for (passed, fate) in crashes(count + 1) {
            run(async {
                let (bucket, done) = (Bucket::default(), RefCell::default());
                let case = format!("{failed_before} {passed} {fate:?}");
                if failed_before {
                    throw(&process(&bucket), "order", OnceOptions::new()).await;
                }
                let dying = process(&bucket);
                let request = die_after(&dying, passed, order(&dying, &done)).await;
                assert_eq!(request.is_none(), passed == count, "{case}: {}", requests(&dying));
                let land_if = |when| request.iter().filter(|_| fate == when).for_each(|request| drop(request.land()));
                land_if(Fate::Lands);

                for _ in 0..2 {
                    bucket.expire_leases();
                    let record = process(&bucket).inspect(Kind::Once, "order").await.unwrap();
                    let is_finished =
                        bucket.text("bucket-lease/once/order.json").is_some_and(|it| it.contains("finished"));
                    let has_input = record.is_some_and(|it| it.input::<String>().unwrap().is_some());
                    assert!(has_input != is_finished || done.borrow().is_empty(), "{case}");
                    let found = unfinished(&process(&bucket)).await;
                    assert_eq!(found.len(), usize::from(has_input), "{case}");
                    for job in found {
                        assert_eq!(job.input::<String>().unwrap().unwrap(), "tea");
                        let before = done.borrow().len();
                        assert!(order(&process(&bucket), &done).await.unwrap().ran);
                        assert!(job.steps.iter().all(|step| !done.borrow()[before..].contains(&&**step)), "{case}");
                    }
                    land_if(Fate::LandsLate);
                }
                bucket.expire_leases();
                order(&process(&bucket), &done).await.unwrap();
                assert!(owed(&bucket).await.is_empty() && bucket.keys(MARKERS).is_empty(), "{case}");
            });
        }
    }
}

#[test]
fn a_lost_reply_to_any_request_changes_nothing() {
    for passed in 0..6 {
        run(async {
            let (bucket, done) = (Bucket::default(), RefCell::default());
            let node = process(&bucket);
            let lost = spawn(catch_after(&node, passed).map(|request| (request.land(), request.answer(500))));
            assert!(order(&node, &done).await.unwrap().ran);
            lost.await;
            assert_eq!((done.take(), bucket.keys(MARKERS)), (vec!["charge", "ship"], vec![]), "{passed}");
        });
    }
}

#[test]
fn an_input_costs_at_most_two_requests_more() {
    run(async {
        let mut costs = Vec::new();
        for options in [OnceOptions::new(), with_input()] {
            let bucket = Bucket::default();
            throw(&process(&bucket), "failed", options.clone()).await;
            crash(&bucket, "crashed", options.clone());
            for key in ["new", "new", "failed", "crashed"] {
                let node = process(&bucket);
                succeed(&node, key, options.clone()).await.unwrap();
                costs.push(node.count(EVERYTHING));
            }
            assert!(bucket.keys(MARKERS).is_empty());
        }
        assert_eq!(costs, [2, 2, 4, 4, 4, 4, 6, 6]);
    });
}

#[test]
fn finding_costs_one_listing_and_a_read_for_each_job() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let long = format!("order/{}", "é".repeat(200));
        for index in 0..20 {
            succeed(&a, &format!("order/{index}"), with_input()).await.unwrap();
        }
        throw(&a, "order/no input", OnceOptions::new()).await;
        throw(&a, "other", with_input()).await;
        throw(&a, &long, with_input()).await;
        crash(&bucket, "order/crashed", with_input());

        let finder = process(&bucket);
        let found: Vec<_> = finder.unfinished("order/").map_ok(|it| (it.name, it.state)).try_collect().await.unwrap();
        assert_eq!(found, [("order/crashed".to_owned(), LeaseState::Expired), (long, LeaseState::Free)]);
        assert_eq!(requests(&finder), "LIST GET GET");
    });
}

#[test]
fn a_job_that_is_running_is_left_out_and_keeps_its_marker() {
    run(async {
        let (bucket, a, _) = two_nodes();
        assert!(a.once("order", with_input(), |_| pending::<Result<(), Error>>()).now_or_never().is_none());
        assert!(owed(&bucket).await.is_empty());
        bucket.expire_leases();
        assert_eq!(owed(&bucket).await, ["order"]);
    });
}

#[test]
fn looking_between_a_marker_and_its_record_does_not_lose_the_job() {
    for (failed_before, passed) in [(false, 1), (true, 5)] {
        run(async {
            let bucket = Bucket::default();
            if failed_before {
                throw(&process(&bucket), "order", OnceOptions::new()).await;
            }
            let a = process(&bucket);
            let (write, thrown) = (catch_after(&a, passed), spawn(owned!(a => throw(&a, "order", with_input()))));
            let write = write.await;
            assert_eq!((write.request.kind, &*write.request.key), ("PUT", "bucket-lease/once/order.json"));
            assert_eq!(bucket.keys(MARKERS).len(), 1);
            assert!(owed(&bucket).await.is_empty() && owed(&bucket).await.is_empty());
            write.pass();
            thrown.await;
            assert_eq!(owed(&bucket).await, ["order"], "{failed_before}");
        });
    }
}

#[test]
fn a_marker_whose_job_never_began_is_cleared_away() {
    run(async {
        let bucket = Bucket::default();
        let dying = process(&bucket);
        die_after(&dying, 1, succeed(&dying, "order", with_input())).await.unwrap();
        assert_eq!(bucket.keys(""), [format!("{MARKERS}order@once.0")]);
        assert!(owed(&bucket).await.is_empty() && bucket.keys(MARKERS).is_empty());
    });
}

#[test]
fn a_job_whose_marker_cannot_be_stored_does_not_begin() {
    run(async {
        let (bucket, a, _) = two_nodes();
        a.fail(("PUT", MARKERS), 503);
        assert_eq!(succeed(&a, "order", with_input()).await.code(), Unavailable);
        assert!(bucket.keys("bucket-lease/once/").is_empty());
    });
}

#[test]
fn a_runner_that_was_replaced_leaves_the_marker() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let job = async |_| {
            bucket.expire_leases();
            throw(&b, "order", with_input()).await;
            Ok::<_, Error>(())
        };
        assert_eq!(a.once("order", with_input(), job).await.code(), Lost);
        assert_eq!(owed(&bucket).await, ["order"]);
    });
}

#[test]
fn a_late_delete_spares_the_marker_of_a_later_run() {
    run(async {
        let (bucket, a, b) = two_nodes();
        let (delete, finished) = a.strand(("DELETE", MARKERS), owned!(a => succeed(&a, "order", with_input()))).await;
        assert!(finished.unwrap().ran && b.forget(Kind::Once, "order").await.unwrap());
        throw(&b, "order", with_input()).await;
        delete.land();
        assert_eq!(owed(&bucket).await, ["order"]);
    });
}

#[test]
fn a_marker_is_not_deleted_on_old_evidence() {
    run(async {
        let (bucket, a, b) = two_nodes();
        a.strand(("DELETE", MARKERS), owned!(a => succeed(&a, "order", with_input()))).await.1.unwrap();
        let (read, looked) = b.stop_at(("GET", "bucket-lease/once/"), owned!(b => unfinished(&b))).await;
        let finished = read.land();
        // While it is paused, the record is removed and the key is used anew.
        b.machine().wall_error_ms = 31 * 60_000;
        bucket.contents().objects.remove("bucket-lease/once/order.json");
        throw(&process(&bucket), "order", with_input()).await;
        read.deliver(finished);
        looked.await;
        assert_eq!(owed(&bucket).await, ["order"]);
    });
}

#[test]
fn a_late_delete_spares_the_marker_of_a_key_that_was_swept_and_used_anew() {
    for cause in ["keep", "retention", "failure"] {
        run(async {
            let bucket = Bucket::default();
            let node = || match cause {
                "retention" => bucket.node_with(|builder| builder.retention(seconds(86_400))),
                _ => process(&bucket),
            };
            match cause {
                "keep" => drop(succeed(&node(), "order", with_input().keep(seconds(86_400))).await.unwrap()),
                "retention" => drop(succeed(&node(), "order", with_input()).await.unwrap()),
                _ => throw(&node(), "order", OnceOptions::new()).await,
            }
            bucket.contents().ahead_ms += DAY_MS - 60_000;
            // A new process guesses that there is no record, and so stores marker 0.
            let (repeat, finder) = (process(&bucket), node());
            die_after(&repeat, 1, succeed(&repeat, "order", with_input())).await.unwrap();
            let delete = finder.catch(("DELETE", MARKERS));
            finder.fail(("DELETE", MARKERS), 503);
            assert!(unfinished(&finder).await.is_empty());

            bucket.contents().ahead_ms += 120_000;
            assert_eq!(node().sweep(SweepOptions::new()).await.unwrap().deleted, 1, "{cause}");
            throw(&node(), "order", with_input()).await;
            delete.now_or_never().inspect(|delete| drop(delete.land()));
            assert_eq!(owed(&bucket).await, ["order"], "{cause}");
        });
    }
}

#[test]
fn under_retention_each_attempt_writes_its_marker_again() {
    run(async {
        let bucket = Bucket::default();
        let node = bucket.node_with(|builder| builder.retention(seconds(86_400)));
        throw(&node, "order", with_input()).await;
        let marker = format!("{MARKERS}order@once.0");
        bucket.put(&marker, "old");
        throw(&node, "order", with_input()).await;
        assert_eq!(bucket.text(&marker).unwrap(), r#""order""#);
    });
}

#[test]
fn a_retry_keeps_or_replaces_the_input_and_the_finish_drops_it() {
    run(async {
        let (bucket, a, _) = two_nodes();
        for (options, kept) in [(with_input(), "tea"), (OnceOptions::new(), "tea"), (with_input().input("jam"), "jam")]
        {
            throw(&a, "order", options).await;
            assert_eq!(unfinished(&a).await[0].input::<String>().unwrap().unwrap(), kept);
        }
        succeed(&a, "order", OnceOptions::new()).await.unwrap();
        assert_eq!(status(&bucket, Kind::Once, "order").await.input::<String>().unwrap(), None);
        assert!(bucket.keys(MARKERS).is_empty());
    });
}

#[test]
fn an_input_has_a_limit() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let of_size = |bytes: usize| OnceOptions::new().input(&"x".repeat(bytes - 2));
        assert_eq!(succeed(&a, "order", of_size(16 * 1024 + 1)).await.code(), Invalid);
        assert!(bucket.keys("").is_empty());
        assert!(succeed(&a, "order", of_size(16 * 1024)).await.unwrap().ran);
    });
}

#[test]
fn a_job_that_was_forgotten_is_found_again() {
    run(async {
        let (_, a, _) = two_nodes();
        throw(&a, "order", with_input().after_error(AfterError::Fail)).await;
        assert!(unfinished(&a).await[0].abandoned);
        assert!(a.forget(Kind::Once, "order").await.unwrap());
        let job = &unfinished(&a).await[0];
        assert_eq!((job.abandoned, job.input().unwrap()), (false, Some("tea".to_owned())));
    });
}

#[test]
fn erase_removes_the_input_the_label_and_the_error() {
    run(async {
        let bucket = Bucket::default();
        let (node, secrets) = (process(&bucket), ["tea", "runner", "card 4242"]);
        let job = |run: Run| ready(Err::<(), _>("card 4242").inspect_err(|error| run.explain(error)));
        node.once("order", with_input(), job).await.unwrap_err();
        let stored = || secrets.map(|text| bucket.text("bucket-lease/once/order.json").unwrap().contains(text));
        assert_eq!(stored(), [true; 3]);

        assert!(node.erase(Kind::Once, "order").await.unwrap());
        assert_eq!(stored(), [false; 3]);
        assert!(owed(&bucket).await.is_empty() && bucket.keys(MARKERS).is_empty());
        assert_eq!(succeed(&node, "order", with_input()).await.code(), Abandoned);
    });
}

#[test]
fn a_sweep_keeps_what_is_owed_or_counted_and_deletes_spent_markers() {
    run(async {
        let (bucket, a, _) = two_nodes();
        throw(&a, "plain", OnceOptions::new()).await;
        throw(&a, "input", with_input()).await;
        throw(&a, "capped", OnceOptions::new().max_attempts(3)).await;
        throw(&a, "growing", OnceOptions::new().growing_cooldown(seconds(1), seconds(9))).await;
        trigger(&a).await.unwrap();
        let dying = process(&bucket);
        die_after(&dying, 1, succeed(&dying, "never begun", with_input())).await.unwrap();
        a.strand(("DELETE", MARKERS), owned!(a => succeed(&a, "spent", with_input()))).await.1.unwrap();
        bucket.contents().ahead_ms += DAY_MS;

        assert_eq!(a.sweep(SweepOptions::new()).await.unwrap().deleted, 1);
        assert!(bucket.text("bucket-lease/once/plain.json").is_none());
        assert_eq!(bucket.keys(MARKERS), [format!("{MARKERS}input@once.0")]);
    });
}

#[test]
fn a_store_whose_listings_can_be_stale_is_refused() {
    run(async {
        let leases = crate::custom::with_stale_listings();
        let job = |_| ready(Ok::<_, Error>(()));
        assert_eq!(leases.once("order", with_input(), job).await.code(), UnsafeStore);
        assert_eq!(leases.coalesce("job", CoalesceOptions::new(), job).await.code(), UnsafeStore);
        assert_eq!(leases.unfinished("").try_collect::<Vec<_>>().await.code(), UnsafeStore);
        assert!(leases.once("order", OnceOptions::new(), job).await.unwrap().ran);
    });
}
