//! `coalesce`: no call is lost, and no two runs overlap.

use super::*;
use bucket_lease::ErrorCode::Unavailable;
use bucket_lease::{EventKind, UpdateOptions};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

const RUN_MS: u64 = 1000;

/// When each run of a slow job began.
#[derive(Clone, Default)]
struct Runs(Rc<RefCell<Vec<u64>>>);

impl Runs {
    async fn call(&self, node: &Node) -> u64 {
        let job = |_| {
            let mut began = self.0.borrow_mut();
            assert!(began.last().is_none_or(|last| last + RUN_MS <= elapsed_ms()), "two runs overlap");
            began.push(elapsed_ms());
            sleep(RUN_MS).map(Ok::<_, Error>)
        };
        node.coalesce("job", CoalesceOptions::new(), job).await.unwrap()
    }

    fn spawn(&self, node: &Node) -> Later<u64> {
        let runs = self;
        Box::pin(spawn(owned!(runs, node => runs.call(&node))))
    }

    fn since(&self, ms: u64) -> usize {
        self.0.borrow().iter().filter(|began| **began >= ms).count()
    }
}

#[test]
fn ten_calls_during_a_run_cause_one_more_and_neither_wait_nor_write_the_record() {
    run(async {
        let (bucket, runs) = (Bucket::default(), Runs::default());
        let runner = runs.spawn(&process(&bucket));
        sleep(10).await;
        let record = bucket.text(RECORD);
        for index in 0..10 {
            let caller = process(&bucket);
            assert_eq!(runs.call(&caller).await, 0);
            assert_eq!(requests(&caller), if index == 0 { "GET GET PUT GET" } else { "GET GET" });
        }
        assert_eq!((elapsed_ms(), bucket.text(RECORD)), (10, record));
        assert_eq!((runner.await, runs.since(0), bucket.keys(MARKERS)), (2, 2, vec![]));
    });
}

#[test]
fn the_runner_goes_on_for_as_long_as_calls_come_from_its_own_client_too() {
    run(async {
        let (node, runs) = (process(&Bucket::default()), Runs::default());
        let runner = runs.spawn(&node);
        sleep(RUN_MS / 2).await;
        for _ in 0..3 {
            assert_eq!(each((0..10).map(|_| runs.spawn(&node))).await, [0; 10]);
            sleep(RUN_MS).await;
        }
        assert_eq!(runner.await, 4);
    });
}

#[test]
fn a_call_alone_is_one_run_of_six_requests() {
    run(async {
        let bucket = Bucket::default();
        for _ in 0..2 {
            let node = process(&bucket);
            assert_eq!(trigger(&node).await.unwrap(), 1);
            assert_eq!(requests(&node), "GET PUT PUT PUT LIST DELETE");
        }
    });
}

#[test]
fn callers_who_read_before_a_run_began_share_it() {
    run(async {
        let (bucket, runs) = (Bucket::default(), Runs::default());
        let slow = process(&bucket);
        let (write, shared) = slow.stop_at(RECORD_WRITE, owned!(runs, slow => runs.call(&slow))).await;
        let runner = runs.spawn(&process(&bucket));
        sleep(10).await;
        write.pass();
        assert_eq!((shared.await, runner.await, bucket.keys(MARKERS)), (0, 1, vec![]));
    });
}

#[test]
fn a_call_is_served_in_each_order_of_its_requests_and_those_that_end_a_run() {
    for order in (0..=u8::MAX).filter(|order| order.count_ones() == 4) {
        run(async {
            let (bucket, runs) = (Bucket::default(), Runs::default());
            let (a, b) = (process(&bucket), process(&bucket));
            let runner = runs.spawn(&a);
            sleep(10).await;
            let mut traps = [&a, &b].map(|node| VecDeque::from_iter((0..4).map(|_| Box::pin(node.catch(EVERYTHING)))));
            let caller = runs.spawn(&b);
            sleep(RUN_MS).await;
            for turn in 0..8 {
                let mut trap = traps[usize::from(order >> turn & 1)].pop_front().unwrap();
                sleep(1).await;
                // One that has nothing to send now sends it whenever it has.
                match (&mut trap).now_or_never() {
                    Some(request) => request.pass(),
                    None => drop(spawn(trap.map(|request| request.pass()))),
                }
            }
            assert_eq!((runner.await + caller.await, runs.since(10)), (2, 1), "{order:08b}");
            assert!(owed(&bucket).await.is_empty() && bucket.keys(MARKERS).is_empty(), "{order:08b}");
        });
    }
}

#[test]
fn a_mark_does_not_keep_the_runner_from_settling_a_lost_reply() {
    // The writes that begin and end its run, and a renewal between them.
    for (passed, lands) in (0..3).flat_map(|passed| [(passed, true), (passed, false)]) {
        run(async {
            let bucket = Bucket::default();
            let (a, b) = (process(&bucket), process(&bucket));
            (0..passed).for_each(|_| drop(spawn(a.catch(RECORD_WRITE).map(|write| write.pass()))));
            let job = |_| sleep(15_000).map(Ok::<_, Error>);
            let (write, runner) =
                a.stop_at(RECORD_WRITE, owned!(a => a.coalesce("job", CoalesceOptions::new(), job))).await;
            if lands {
                write.land();
            }
            let is_held = bucket.text(RECORD).is_some() && !bucket.json(RECORD)["holder"].is_null();
            assert_eq!(trigger(&b).await.unwrap(), u64::from(!is_held));
            write.answer(500);

            // If its first write never landed, the other's run began after its call too.
            let expected = if is_held { 2 } else { u64::from(lands) };
            assert_eq!(runner.await.unwrap(), expected, "{passed} {lands}");
            assert!(!a.machine().events.contains(&EventKind::Lost) && owed(&bucket).await.is_empty());
        });
    }
}

#[test]
fn a_lost_reply_to_any_request_of_a_caller_loses_no_call() {
    for passed in 0..4 {
        run(async {
            let (bucket, runs) = (Bucket::default(), Runs::default());
            let (runner, caller) = (runs.spawn(&process(&bucket)), process(&bucket));
            sleep(10).await;
            let lost = spawn(catch_after(&caller, passed).map(|request| (request.land(), request.answer(500))));
            assert_eq!((runs.call(&caller).await + runner.await, runs.since(10)), (2, 1), "{passed}");
            lost.await;
        });
    }
}

#[test]
fn a_call_that_cannot_leave_its_mark_fails() {
    run(async {
        let (_, a, b) = two_nodes();
        let _held = a.take().await;
        b.fail(("PUT", MARKERS), 503);
        assert_eq!(trigger(&b).await.code(), Unavailable);
    });
}

#[test]
fn a_call_stays_on_record_whichever_request_of_the_runner_a_crash_falls_on() {
    const REQUESTS: usize = 12;
    for (passed, fate) in crashes(REQUESTS + 1) {
        run(async {
            let (bucket, case) = (Bucket::default(), format!("{passed} {fate:?}"));
            let (dying, began) = (process(&bucket), RefCell::new(0));
            let job = |_| async {
                if began.replace_with(|began| *began + 1) == 0 {
                    assert_eq!(trigger(&process(&bucket)).await.unwrap(), 0);
                }
                Ok::<_, Error>(())
            };
            let request = die_after(&dying, passed, dying.coalesce("job", CoalesceOptions::new(), job)).await;
            assert_eq!(request.is_none(), passed == REQUESTS, "{case}: {}", requests(&dying));
            let land_if = |when| request.iter().filter(|_| fate == when).for_each(|request| drop(request.land()));
            land_if(Fate::Lands);
            bucket.expire_leases();

            let is_served = *began.borrow() == 2 && bucket.json(RECORD)["run"]["state"] == "finished";
            let found = owed(&bucket).await;
            assert!(*began.borrow() == 0 || found.is_empty() == is_served, "{case}");
            assert_eq!(trigger(&process(&bucket)).await.unwrap(), 1);
            process(&bucket).coalesce("job", CoalesceOptions::new(), fail_after_a_step).await.unwrap_err();
            land_if(Fate::LandsLate);
            assert_eq!(owed(&bucket).await, ["job"], "{case}");
            assert_eq!((trigger(&process(&bucket)).await.unwrap(), bucket.keys(MARKERS)), (1, vec![]), "{case}");
        });
    }
}

#[test]
fn a_mark_with_no_record_or_on_a_plain_holder_is_owed() {
    run(async {
        let bucket = Bucket::default();
        let dying = process(&bucket);
        die_after(&dying, 2, trigger(&dying)).await.unwrap();
        assert_eq!((bucket.text(RECORD), owed(&bucket).await), (None, vec!["job".to_owned()]));
        assert_eq!(trigger(&process(&bucket)).await.unwrap(), 1);

        let lease = process(&bucket).take().await;
        assert_eq!(trigger(&process(&bucket)).await.unwrap(), 0);
        assert!(owed(&bucket).await.is_empty());
        lease.release().await.unwrap();
        assert_eq!(owed(&bucket).await, ["job"]);
    });
}

#[test]
fn a_job_that_keeps_failing_stays_owed_under_one_marker() {
    run(async {
        let (bucket, a, _) = two_nodes();
        for _ in 0..3 {
            let outcome = a.coalesce("job", CoalesceOptions::new(), fail_after_a_step).await;
            assert!(matches!(outcome, Err(RunError::Job(_))));
            assert_eq!((owed(&bucket).await, bucket.keys(MARKERS).len()), (vec!["job".to_owned()], 1));
        }
        assert_eq!((trigger(&a).await.unwrap(), bucket.keys(MARKERS)), (1, vec![]));
    });
}

#[test]
fn each_run_starts_afresh_and_leaves_the_value_alone() {
    run(async {
        let (_, a, _) = two_nodes();
        a.update("job", UpdateOptions::new(), |_| Ok::<_, Error>(7)).await.unwrap();
        let saving = async |run: Run| run.save_progress(&1).await.and(fail_after_a_step(run).await);
        a.coalesce("job", CoalesceOptions::new(), saving).await.unwrap_err();
        let job = async |run: Run| {
            assert_eq!(run.progress::<u32>()?, None);
            assert_eq!(run.step("charge", || ready(Ok::<_, Error>(2))).await?, 2);
            Ok::<_, Error>(())
        };
        assert_eq!(a.coalesce("job", CoalesceOptions::new(), job).await.unwrap(), 1);
        assert_eq!(a.status().await.value().unwrap(), Some(7));
    });
}
