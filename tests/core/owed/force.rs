//! `every` with `force`, and what a status says of a schedule.

use super::*;
use bucket_lease::ErrorCode::{Abandoned, Busy, Failed, Invalid};
use bucket_lease::{Every, EveryOptions, Schedule};

const HOUR_MS: u64 = 3_600_000;

fn forced(at_ms: u64) -> EveryOptions {
    EveryOptions::new().at_ms(at_ms).force(true)
}

/// Its result is the period.
async fn hourly(node: &Node, options: EveryOptions) -> Result<Every<u64>, RunError<u64, Error>> {
    node.every("job", seconds(3600), options, |run| ready(Ok(run.period_start_ms().unwrap()))).await
}

async fn on(node: &Node, schedule: Schedule, options: EveryOptions) -> Result<Every<u64>, RunError<u64, Error>> {
    node.on_schedule("job", schedule, options, |run| ready(Ok(run.period_start_ms().unwrap()))).await
}

#[test]
fn a_finished_period_runs_again_and_later_ones_stay_as_they_are() {
    run(async {
        let (bucket, a, b) = two_nodes();
        assert_eq!(hourly(&a, EveryOptions::new()).await.unwrap(), Every::Ran(START_MS));
        for period in [START_MS, START_MS, START_MS - 2 * HOUR_MS] {
            assert_eq!(hourly(&b, forced(period)).await.unwrap(), Every::Ran(period));
            assert_eq!(hourly(&a, EveryOptions::new()).await.unwrap(), Every::Done);
            assert_eq!(status(&bucket, Kind::Every, "job").await.value().unwrap(), Some(START_MS));
        }
        bucket.contents().ahead_ms += HOUR_MS;
        assert_eq!(hourly(&a, EveryOptions::new()).await.unwrap(), Every::Ran(START_MS + HOUR_MS));
    });
}

#[test]
fn a_forced_run_that_fails_reopens_nothing_and_holds_up_no_later_period() {
    for options in [forced(START_MS), forced(START_MS).max_attempts(1), forced(START_MS).cooldown(seconds(9_000))] {
        run(async {
            let (bucket, a, _) = two_nodes();
            hourly(&a, EveryOptions::new()).await.unwrap();
            a.every("job", seconds(3600), options, fail_after_a_step).await.unwrap_err();
            assert_eq!(hourly(&a, EveryOptions::new()).await.unwrap(), Every::Done);
            bucket.contents().ahead_ms += HOUR_MS;
            assert_eq!(hourly(&a, EveryOptions::new()).await.unwrap(), Every::Ran(START_MS + HOUR_MS));
        });
    }
}

#[test]
fn a_time_that_is_early_runs_and_the_schedules_start_stays() {
    run(async {
        // It is 08:00.
        let (_, a, _) = two_nodes();
        let (daily, midnight) = (|| Schedule::cron("0 0 * * *"), START_MS - 8 * HOUR_MS);
        let long_ago = midnight - 3 * DAY_MS;
        assert_eq!(on(&a, daily(), forced(long_ago)).await.unwrap(), Every::Ran(long_ago));
        assert_eq!(on(&a, daily().catch_up(5), EveryOptions::new()).await.unwrap(), Every::Early);
        assert_eq!(on(&a, daily(), EveryOptions::new().force(true)).await.unwrap(), Every::Ran(midnight));
    });
}

#[test]
fn callers_who_force_together_share_one_run() {
    run(async {
        let (_, a, b) = two_nodes();
        hourly(&a, EveryOptions::new()).await.unwrap();
        let (write, slow) = b.stop_at(("PUT", "bucket-lease/every/"), owned!(b => hourly(&b, forced(START_MS)))).await;
        assert_eq!(hourly(&a, forced(START_MS)).await.unwrap(), Every::Ran(START_MS));
        write.pass();
        assert_eq!(slow.await.unwrap(), Every::Done);
    });
}

#[test]
fn a_later_periods_steps_are_not_dropped() {
    run(async {
        let (bucket, a, _) = two_nodes();
        a.every("job", seconds(3600), EveryOptions::new(), fail_after_a_step).await.unwrap_err();
        assert_eq!(hourly(&a, forced(START_MS - HOUR_MS)).await.code(), Busy);
        assert_eq!(status(&bucket, Kind::Every, "job").await.steps, ["charge"]);
    });
}

#[test]
fn force_lifts_no_other_rule() {
    for (options, code) in
        [(EveryOptions::new().max_attempts(1), Abandoned), (forced(START_MS).cooldown(seconds(9)), Failed)]
    {
        run(async {
            let (_, a, _) = two_nodes();
            if code == Failed {
                hourly(&a, EveryOptions::new()).await.unwrap();
            }
            a.every("job", seconds(3600), options, fail_after_a_step).await.unwrap_err();
            assert_eq!(hourly(&a, forced(START_MS)).await.code(), code);
            assert_eq!(hourly(&a, forced(START_MS + HOUR_MS)).await.code(), Invalid);
            assert_eq!(on(&a, Schedule::period(seconds(3600)).catch_up(1), forced(START_MS)).await.code(), Invalid);
        });
    }
}

#[test]
fn a_status_has_the_schedule_its_next_time_and_whether_it_is_overdue() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let schedule = async || status(&bucket, Kind::Every, "job").await.schedule.unwrap();
        let (daily, midnight) = (Schedule::cron("0 0 * * *"), START_MS + 16 * HOUR_MS);
        assert_eq!(on(&a, daily.clone(), EveryOptions::new()).await.unwrap(), Every::Early);
        let new = schedule().await;
        assert_eq!((&*new.text, new.time_zone, new.next_ms, new.overdue), ("0 0 * * *", None, midnight, false));

        bucket.contents().ahead_ms += DAY_MS;
        assert_eq!((schedule().await.next_ms, schedule().await.overdue), (midnight + DAY_MS, true));
        let job = |_| async { Ok::<_, Error>(schedule().await.overdue) };
        assert_eq!(a.on_schedule("job", daily, EveryOptions::new(), job).await.unwrap(), Every::Ran(true));
        assert!(!schedule().await.overdue);

        hourly(&a, EveryOptions::new()).await.unwrap();
        assert_eq!(schedule().await.text, "1h");
    });
}
