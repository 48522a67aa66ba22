//! The migration from format 1, and what format 2 has put in a bucket.

use crate::fixtures::{charge, never, open};
use crate::world::*;
use bucket_lease::ErrorCode::{self, Abandoned, Busy, Invalid, Mismatch};
use bucket_lease::RunOutcome::{Crashed, Failed, Finished};
use bucket_lease::{AfterCrash, Error, Every, EveryOptions, Kind, OnceOptions, RefreshOptions, UpdateOptions};
use bucket_lease::{LockOptions, RevokeOptions};
use serde_json::{Value, json};

const FORMAT_2: &str = include_str!("../fixtures/format-2/bucket.json");

/// A bucket with the format 1 record `job` in `folder`. Its terms are from token 1, and ended as in `ends`.
fn format_1(folder: &str, ends: &[&str], fields: Value) -> (Bucket, Node) {
    let term = |(end, token)| json!({ "token": token, "label": "a", "end": end, "last_write": "w", "later": 1 });
    let history: Value = ends.iter().zip(1..).map(term).collect();
    let mut record = json!({ "format": 1, "name": "job", "token": ends.len(), "write": "w", "history": history });
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let (bucket, node, _) = two_nodes();
    bucket.put(&format!("bucket-lease/{folder}/job.json"), record.to_string());
    (bucket, node)
}

#[test]
fn the_first_term_after_a_migration_starts_from_the_time_whatever_was_written_first() {
    run(async {
        let holder = json!({ "id": "h", "label": "a", "ttl_ms": 600_000, "acquired_at": 1 });
        for first_write in ["none", "revoke", "resume"] {
            let (bucket, node) = format_1("leases", &[], json!({ "token": 7, "holder": holder }));
            node.machine().wall_error_ms = -60_000;
            let read_at = START_MS + elapsed_ms();
            match first_write {
                "revoke" => assert!(node.evict().await),
                // The next acquisition goes by what the client remembers, and has no time from the store.
                "resume" => assert!(node.resume("bl1.7.h.6a6f62", false).await.unwrap().release().await.unwrap()),
                _ => bucket.expire_leases(),
            }
            sleep(5000).await;
            let first = node.take().await;
            let least = read_at + if first_write == "resume" { 999 } else { 5999 };
            assert!(first.token() >= least, "{first_write}");
            first.release().await.unwrap();
            sleep(5000).await;
            assert_eq!(bucket.node("b").take().await.token(), first.token() + 1);
        }
    });
}

#[test]
fn the_log_of_updates_is_carried_over() {
    run(async {
        let (bucket, node) = open(include_str!("../fixtures/format-1/updates.json"));
        let key = "bucket-lease/leases/counter.json";
        let before = bucket.json(key)["updates"]["recent"].as_array().unwrap().clone();
        assert_eq!(node.acquire("counter", for_seconds(30)).await.code(), Busy);
        bucket.expire_leases();
        node.update("counter", UpdateOptions::new(), |old: Option<u32>| Ok::<_, ()>(old.unwrap() + 1)).await.unwrap();

        let after = bucket.json(key);
        assert_eq!((&after["format"], &after["value"]), (&json!(2), &json!(4)));
        assert_eq!(after["updates"]["recent"].as_array().unwrap()[..2], before);
    });
}

#[test]
fn unknown_fields_are_dropped_and_mean_nothing() {
    run(async {
        let run = json!({ "attempt": 1, "started": true, "state": "finished", "log": [{ "token": 1, "attempt": 1, "outcome": 5 }] });
        let fields = json!({ "value": null, "run": run, "readers": true, "later": [[{}]] });
        let (bucket, node) = format_1("leases", &["expired"], fields);
        assert_eq!(node.take().await.value::<()>().unwrap(), Some(()));

        let text = bucket.text(RECORD).unwrap();
        assert!(!text.contains("later") && !text.contains("readers"), "{text}");
        assert_eq!(node.status().await.runs[0].outcome, Crashed);
    });
}

#[test]
fn steps_are_void_if_their_job_ended_without_dropping_them() {
    run(async {
        let log = json!([{ "token": 1, "attempt": 1, "ended_at": 1, "failed": true }]);
        let cases = [
            ("old", "once", &["failed"][..], json!({ "attempt": 1 })),
            ("old", "once", &["failed", "failed"], json!({ "attempt": 2 })),
            // Its result could not be stored, and was then forgotten.
            ("new", "once", &["failed", "failed"], json!({ "attempt": 0 })),
            ("new", "leases", &["failed", "released"], json!({ "attempt": 1 })),
            ("new", "leases", &["failed", "failed"], json!({ "attempt": 2, "finished_at": 2, "finished_token": 2 })),
            ("old", "every", &["failed"], json!({ "attempt": 1, "attempted_period": START_MS })),
        ];
        for (expected, folder, ends, mut run) in cases {
            run["log"] = log.clone();
            let saved = json!({ "token": 1, "period": run["attempted_period"], "steps": [{ "name": "charge", "result": "old" }] });
            let (_, node) = format_1(folder, ends, json!({ "run": run, "saved": saved }));
            let job = async |run| charge(&run).await;
            let charged = match folder {
                "once" => node.once("job", OnceOptions::new(), job).await.unwrap().result,
                "leases" => node.refresh("job", RefreshOptions::new(), |_| false, |_, run| job(run)).await.unwrap(),
                _ => match node.every("job", seconds(60), EveryOptions::new(), job).await.unwrap() {
                    Every::Ran(charged) => charged,
                    skipped => panic!("{skipped:?}"),
                },
            };
            assert_eq!(charged, expected, "{folder} {run}");
        }
    });
}

#[test]
fn a_finished_periods_steps_are_void_and_attempts_that_were_not_logged_are_shown() {
    run(async {
        let run = json!({ "attempt": 2, "attempted_period": 120_000, "finished_at": 5, "finished_token": 1, "finished_period": 60_000 });
        let saved = json!({ "token": 1, "period": 60_000, "progress": 1 });
        let (_, node) = format_1("every", &["released", "failed", "failed"], json!({ "run": run, "saved": saved }));
        assert!(!node.forget_with_steps(Kind::Every, "job").await.unwrap());

        let runs = node.inspect(Kind::Every, "job").await.unwrap().unwrap().runs;
        let runs: Vec<_> = runs.iter().map(|run| (run.outcome, run.attempt, run.period_start_ms)).collect();
        assert_eq!(runs, [(Finished, 1, Some(60_000)), (Failed, 2, Some(120_000))]);
    });
}

#[test]
fn each_state_of_a_run_in_format_2_keeps_its_meaning() {
    run(async {
        let (bucket, node) = open(FORMAT_2);
        let refresh = |name, options| node.refresh(name, options, |_| false, async |_, run| charge(&run).await);
        assert_eq!(refresh("cooling", RefreshOptions::new()).await.code(), ErrorCode::Failed);
        assert_eq!(refresh("spoiled", RefreshOptions::new().after_crash(AfterCrash::Fail)).await.code(), Abandoned);
        let tick = node.every("hourly", seconds(3600), EveryOptions::new(), never::<()>);
        assert_eq!(tick.await.unwrap(), Every::Done);

        bucket.contents().ahead_ms = 3_610_000;
        assert_eq!(refresh("cooling", RefreshOptions::new()).await.unwrap(), "old");
        let once = |key, fingerprint| node.once(key, OnceOptions::new().fingerprint(fingerprint), never::<String>);
        assert_eq!(once("done", "payload").await.unwrap().result, "receipt");
        let refused = [("done", Mismatch), ("unstorable", Invalid), ("crashed", Abandoned), ("abandoned", Abandoned)];
        for (key, code) in refused {
            assert_eq!(once(key, "other").await.code(), code, "{key}");
        }
        let rerun = node.once("forgotten", OnceOptions::new(), async |run| Ok::<_, Error>(run.attempt()));
        assert_eq!(rerun.await.unwrap().result, 1);
    });
}

#[test]
fn a_lease_in_format_2_keeps_its_value_floor_and_crash() {
    run(async {
        let (_, node) = open(FORMAT_2);
        let lease = node.acquire("updated", for_seconds(30)).await.unwrap();
        assert_eq!((lease.value().unwrap(), lease.previous()), (Some(1), Some(bucket_lease::TermEnd::Revoked)));
        assert_eq!(node.take().await.token(), START_MS + 999);
        let error = node.acquire("held", for_seconds(30)).await.unwrap_err();
        assert_eq!(error.holder().unwrap().info().unwrap(), Some(80));
    });
}

#[test]
fn readers_and_places_in_format_2_keep_their_meaning() {
    run(async {
        let (bucket, node) = open(include_str!("../fixtures/format-2/queues.json"));
        let lock = node.rw_lease("job");
        let all = lock.participants().await.unwrap();
        let labels =
            |waiting| String::from_iter(all.iter().filter(|it| it.waiting == waiting).map(|it| &*it.holder.label));
        assert_eq!([labels(false), labels(true)], ["aaa", "bbbc"]);

        for name in ["job", "queued"] {
            let token = bucket.json(&format!("bucket-lease/leases/{name}.json"))["token"].as_u64().unwrap();
            assert!(node.revoke(Kind::Lease, name, RevokeOptions::new().token(token)).await.unwrap());
        }
        assert_eq!(node.acquire("job", for_seconds(30)).await.unwrap_err().holder().unwrap().label, "a");
        assert_eq!(node.rw_lease("queued").write(LockOptions::new()).await.code(), Busy);
    });
}

#[test]
fn ends_and_keeps_in_format_2_keep_their_meaning() {
    run(async {
        let (bucket, node) = open(include_str!("../fixtures/format-2/lifetimes.json"));
        let status = node.status().await;
        assert_eq!((status.value().unwrap(), status.value_expires_at_ms), (Some(1), Some(START_MS + 60_000)));
        assert!(bucket.json("bucket-lease/leases/crowded.json")["crowd"].as_u64().unwrap() > 0);
        node.inspect(Kind::Lease, "crowded").await.unwrap().unwrap();

        // The value has ended after a minute, the result counts for two hours, and `retention` gave a day.
        for (hours, left) in [(1, [false, true, true]), (1, [false, false, true]), (22, [false; 3])] {
            sleep(hours * HOUR_MS + MINUTE_MS).await;
            crate::cleanup::sweep(&node).await;
            let is_left = |file| bucket.text(&format!("bucket-lease/{file}.json")).is_some();
            assert_eq!(["leases/job", "once/kept", "leases/retained"].map(is_left), left);
        }
    });
}
