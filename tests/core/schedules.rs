//! Calendars, early ticks and catching up. tests/api/schedules.test.mjs runs the same table in JavaScript.

use crate::world::*;
use bucket_lease::{Error, ErrorCode, Every, EveryOptions, Kind, Run, RunError, Schedule};
use serde_json::Value;
use std::cell::RefCell;
use std::future::{pending, ready};

const HOUR_MS: u64 = 3_600_000;

fn table(part: &str) -> Vec<Value> {
    let table: Value = serde_json::from_str(include_str!("../fixtures/schedules.json")).unwrap();
    table[part].as_array().unwrap().clone()
}

fn schedule(row: &Value) -> Schedule {
    row["timeZone"].as_str().into_iter().fold(Schedule::cron(row["cron"].as_str().unwrap()), Schedule::time_zone)
}

fn epoch_ms(time: &Value) -> Option<u64> {
    Some(time.as_str()?.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64)
}

async fn period_run(node: &Node, name: &str, schedule: Schedule, at_ms: u64) -> Result<Option<u64>, Error> {
    let job = |run: Run| ready(Ok::<_, Error>(run.period_start_ms()));
    Ok(match node.on_schedule(name, schedule, EveryOptions::new().at_ms(at_ms), job).await? {
        Every::Ran(start) => start,
        _ => None,
    })
}

#[test]
fn the_table_of_times() {
    run(async {
        let (_, a, _) = two_nodes();
        // Past every time in the table.
        sleep(100_000 * HOUR_MS).await;
        for row in table("runs") {
            let name = row["name"].as_str().unwrap();
            for tick in row["ticks"].as_array().unwrap() {
                let ran = period_run(&a, name, schedule(&row), epoch_ms(&tick[0]).unwrap()).await.unwrap();
                assert_eq!(ran, epoch_ms(&tick[1]), "{name}: {tick}");
            }
        }
        for row in table("invalid") {
            let error = period_run(&a, "bad", schedule(&row), START_MS).await.unwrap_err();
            assert_eq!(error.code(), ErrorCode::Invalid);
            assert!(error.message().contains(row["message"].as_str().unwrap()), "{row}: {error}");
        }
    });
}

/// Ticks at `hour`, with a job that fails at `failing`. Gives the hours that were attempted.
async fn hours_run(node: &Node, hour: u64, catch_up: u64, failing: Option<u64>) -> Vec<u64> {
    let attempted = RefCell::new(Vec::new());
    let job = |run: Run| {
        let hour = run.period_start_ms().unwrap() / HOUR_MS;
        attempted.borrow_mut().push(hour);
        ready(if Some(hour) == failing { Err(()) } else { Ok(()) })
    };
    let schedule = Schedule::period(seconds(3600)).catch_up(catch_up);
    let outcome = node.on_schedule("job", schedule, EveryOptions::new().at_ms(hour * HOUR_MS), job).await;
    assert!(!matches!(outcome, Err(RunError::Lease { .. })));
    attempted.into_inner()
}

#[test]
fn catching_up_runs_each_open_period_once_and_in_order() {
    run(async {
        let (_, a, b) = two_nodes();
        assert_eq!(hours_run(&a, 10, 5, None).await, [10]);
        assert_eq!(hours_run(&b, 14, 5, Some(12)).await, [11, 12]);
        assert_eq!(hours_run(&a, 14, 5, None).await, [12, 13, 14]);
        assert_eq!(hours_run(&b, 14, 5, None).await, [0; 0]);
        assert_eq!(hours_run(&a, 30, 2, None).await, [28, 29, 30]);
    });
}

#[test]
fn catching_up_goes_back_to_the_first_attempt_and_no_further() {
    run(async {
        let (_, a, _) = two_nodes();
        assert_eq!(hours_run(&a, 10, 0, Some(10)).await, [10]);
        assert_eq!(hours_run(&a, 12, 0, Some(12)).await, [12]);
        assert_eq!(hours_run(&a, 13, 100, None).await, [10, 11, 12, 13]);
    });
}

#[test]
fn an_early_tick_waits_for_its_period() {
    run(async {
        let (_, a, _) = two_nodes();
        let start_ms = (START_MS + 10_000).next_multiple_of(HOUR_MS);
        sleep(start_ms - START_MS - 300).await;
        // The store's clock is the one that is behind.
        a.machine().wall_error_ms = 300;
        let job = |run: Run| ready(Ok::<_, Error>((run.period_start_ms(), START_MS + elapsed_ms() >= start_ms)));
        let ran = a.every("job", seconds(3600), EveryOptions::new(), job).await.unwrap();
        assert_eq!(ran, Every::Ran((Some(start_ms), true)));
    });
}

/// Ticks at this many minutes after the epoch. Gives the minute of the period that ran.
async fn tick(node: &Node, schedule: Schedule, minute: u64) -> Result<Every<u64>, Error> {
    let job = |run: Run| ready(Ok::<_, Error>(run.period_start_ms().unwrap() / 60_000));
    Ok(node.on_schedule("job", schedule, EveryOptions::new().at_ms(minute * 60_000), job).await?)
}

const DAY: u64 = 24 * 60;
/// Clear of the times that are taken for seconds.
const MAY: u64 = 120 * DAY;

#[test]
fn a_new_schedule_skips_a_time_long_past_and_runs_every_later_one() {
    run(async {
        let (_, a, b) = two_nodes();
        let monthly = || Schedule::cron("0 0 1 * *");
        assert_eq!(tick(&a, monthly(), MAY + 14 * DAY).await.unwrap(), Every::Early);
        assert_eq!(tick(&b, monthly().catch_up(3), MAY + 15 * DAY).await.unwrap(), Every::Early);
        assert_eq!(b.count(("PUT", "")), 0);
        assert_eq!(tick(&b, monthly(), MAY + 40 * DAY).await.unwrap(), Every::Ran(MAY + 31 * DAY));
    });
}

#[test]
fn an_edit_does_not_run_yesterday_again_and_bars_the_old_schedule_for_a_day() {
    run(async {
        let (_, a, b) = two_nodes();
        let (old, new) = (|| Schedule::cron("0 9 * * *"), || Schedule::cron("10 9 * * *"));
        assert_eq!(tick(&a, old(), MAY + 600).await.unwrap(), Every::Ran(MAY + 540));
        assert_eq!(tick(&a, new().catch_up(5), MAY + DAY).await.unwrap(), Every::Early);

        let error = tick(&b, old(), MAY + DAY + 540).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::Mismatch);
        assert!(error.message().contains(r#""0 9 * * *" in UTC, which was replaced by "10 9 * * *" in UTC"#));
        let respelt = Schedule::cron("TZ=UTC 0 10 9 ? * *");
        assert_eq!(tick(&a, respelt, MAY + DAY + 550).await.unwrap(), Every::Ran(MAY + DAY + 550));

        assert!(b.forget(Kind::Every, "job").await.unwrap());
        assert_eq!(tick(&b, old(), MAY + 2 * DAY + 540).await.unwrap(), Every::Ran(MAY + 2 * DAY + 540));
        assert_eq!(tick(&a, new(), MAY + 2 * DAY + 550).await.code(), ErrorCode::Mismatch);
        sleep(25 * HOUR_MS).await;
        assert_eq!(tick(&a, new(), MAY + 3 * DAY + 550).await.unwrap(), Every::Ran(MAY + 3 * DAY + 550));
    });
}

#[test]
fn machines_that_go_on_disagreeing_run_no_later_night_twice() {
    run(async {
        let (_, a, b) = two_nodes();
        let mut runs = Vec::new();
        for day in 0..10 {
            let oslo = tick(&a, Schedule::cron("0 2 * * *").time_zone("Europe/Oslo"), MAY + day * DAY + 60).await;
            sleep(HOUR_MS).await;
            let utc = tick(&b, Schedule::cron("0 2 * * *"), MAY + day * DAY + 120).await;
            sleep(23 * HOUR_MS - 1).await;
            runs.push([oslo, utc].iter().filter(|tick| matches!(tick, Ok(Every::Ran(_)))).count());
        }
        assert_eq!(runs[1..], [1; 9]);
    });
}

#[test]
fn a_record_with_no_schedule_counts_as_unchanged() {
    run(async {
        let (bucket, a, _) = two_nodes();
        let (daily, key) = (|| Schedule::cron("@daily"), "bucket-lease/every/job.json");
        tick(&a, daily(), MAY).await.unwrap();
        let mut record = bucket.json(key);
        record["run"].as_object_mut().unwrap().remove("schedule").unwrap();
        bucket.put(key, record.to_string());

        assert_eq!(tick(&a, daily(), MAY + DAY + 600).await.unwrap(), Every::Ran(MAY + DAY));
    });
}

#[test]
fn a_tick_whose_period_has_not_begun_is_refused() {
    run(async {
        let (_, a, _) = two_nodes();
        a.machine().wall_error_ms = 10 * HOUR_MS as i64;
        let (hourly, now) = (|| Schedule::period(seconds(3600)), START_MS / HOUR_MS * 60);
        assert_eq!(tick(&a, hourly(), now + 60).await.code(), ErrorCode::Invalid);
        assert_eq!(tick(&a, hourly(), now + 59).await.unwrap(), Every::Ran(now));
    });
}

#[test]
fn a_tick_that_finds_an_earlier_periods_run_says_so() {
    run(async {
        let (_, a, b) = two_nodes();
        let at = EveryOptions::new().at_ms(MAY * 60_000);
        let _hung = spawn(owned!(a => a.every("job", seconds(3600), at, |_| pending::<Result<(), Error>>())));
        sleep(1).await;

        assert_eq!(tick(&b, Schedule::period(seconds(3600)), MAY + 59).await.unwrap(), Every::Busy);
        assert_eq!(tick(&b, Schedule::period(seconds(3600)), MAY + 60).await.unwrap(), Every::Overrun);
    });
}
