//! Whatever a release has put in a bucket still means the same.

use crate::world::*;
use bucket_lease::ErrorCode::{self, Abandoned, Busy, Invalid, Mismatch};
use bucket_lease::TermEnd::{Expired, Failed, Released, Revoked};
use bucket_lease::{AfterCrash, Error, Every, EveryOptions, Kind, LeaseState, ObjectHeaders};
use bucket_lease::{
    LockOptions, Mode, OnceOptions, Participant, RefreshOptions, RevokeOptions, Run, RunOutcome, Schedule,
};
use futures_util::TryStreamExt;
use serde_json::{Map, Value, json};
use std::cell::RefCell;
use std::future::{Ready, ready};

const TICKET: &str = include_str!("../fixtures/format-1/ticket.txt");

fn format_1() -> (Bucket, Node) {
    open(include_str!("../fixtures/format-1/bucket.json"))
}

/// Jobs that failed part way, with `saved`, `run.log` and `run.first_period`.
fn unfinished_jobs() -> (Bucket, Node) {
    open(include_str!("../fixtures/format-1/jobs.json"))
}

/// Places, readers and writers.
fn queues() -> (Bucket, Node) {
    open(include_str!("../fixtures/format-1/queues.json"))
}

pub(crate) fn open(fixture: &str) -> (Bucket, Node) {
    let objects: Map<_, _> = serde_json::from_str(fixture).unwrap();
    let (bucket, text) = (Bucket::default(), |value: &Value| value.as_str().unwrap().to_owned());
    for (key, object) in &objects {
        let headers = object["headers"].as_object().unwrap().iter().map(|(name, value)| (name.clone(), text(value)));
        bucket.contents().put(key, text(&object["body"]).into(), headers.collect());
    }
    (bucket.clone(), bucket.node("reader"))
}

pub(crate) fn never<T>(_: Run) -> Ready<Result<T, &'static str>> {
    ready(Err("the job ran"))
}

#[test]
fn every_record_is_listed() {
    run(async {
        let (bucket, node) = format_1();
        for (kind, folder, count) in [(Kind::Lease, "leases", 8), (Kind::Once, "once", 3), (Kind::Every, "every", 1)] {
            assert_eq!(bucket.keys(&format!("bucket-lease/{folder}/")).len(), count);
            assert_eq!(node.list(kind, "").try_collect::<Vec<_>>().await.unwrap().len(), count);
        }
    });
}

#[test]
fn a_free_lease_keeps_its_token_value_and_history() {
    run(async {
        let (bucket, node) = format_1();
        let status = node.inspect(Kind::Lease, "free").await.unwrap().unwrap();
        let history = status.history.iter().map(|term| (term.token - START_MS, term.label.as_str(), term.end));
        let expected = [(0, "a", Released), (1, "a", Failed), (2, "a", Expired), (3, "b", Revoked), (4, "b", Released)];
        assert_eq!((status.state, history.collect::<Vec<_>>()), (LeaseState::Free, expected.to_vec()));

        let before = bucket.json("bucket-lease/leases/free.json");
        let lease = node.acquire("free", for_seconds(30)).await.unwrap();
        assert_eq!((lease.token(), lease.previous()), (START_MS + 999, Some(Released)));
        assert_eq!(lease.value().unwrap(), Some(json!({ "count": 3, "text": "é\n" })));
        assert_eq!(bucket.json("bucket-lease/leases/free.json")["history"], before["history"]);
    });
}

#[test]
fn a_held_lease_is_busy_and_its_ticket_works() {
    run(async {
        let (_, node) = format_1();
        let error = node.acquire("held", for_seconds(30)).await.unwrap_err();
        let holder = error.holder().unwrap();
        assert_eq!((error.code(), holder.label.as_str()), (Busy, "a"));
        assert_eq!((holder.acquired_at_ms, holder.remaining_ms), (START_MS + 5000, Some(3_600_000)));
        assert_eq!(holder.info().unwrap(), Some(json!({ "port": 80 })));

        let lease = node.resume(TICKET, false).await.unwrap();
        assert_eq!((lease.name(), lease.token(), lease.value().unwrap()), ("held", START_MS + 5000, Some([1, 2])));
    });
}

#[test]
fn escaped_and_long_names_find_their_records() {
    run(async {
        let (_, node) = format_1();
        for name in [".a b/é~".to_owned(), "x".repeat(200), "x".repeat(201), "é".repeat(256)] {
            assert_eq!(node.acquire(&name, for_seconds(30)).await.unwrap().value().unwrap(), Some(name.len()));
        }
    });
}

#[test]
fn once_keys_are_done_unstorable_or_abandoned() {
    run(async {
        let (bucket, node) = format_1();
        let once = |key, options| node.once(key, options, never::<String>);
        assert_eq!(once("done", OnceOptions::new().fingerprint("payload")).await.unwrap().result, "receipt");
        assert_eq!(once("done", OnceOptions::new().fingerprint("other")).await.code(), Mismatch);
        assert_eq!(node.once("unstorable", OnceOptions::new(), never::<()>).await.code(), Invalid);

        bucket.expire_leases();
        assert_eq!(once("abandoned", OnceOptions::new().after_crash(AfterCrash::Fail)).await.code(), Abandoned);
        let rerun = node.once("abandoned", OnceOptions::new(), |run| ready(Ok::<_, Error>(run.attempt())));
        assert_eq!(rerun.await.unwrap().result, 2);
    });
}

#[test]
fn every_and_refresh_carry_on() {
    run(async {
        let (bucket, node) = format_1();
        let tick = || node.every("hourly", seconds(3600), EveryOptions::new(), |_| ready(Ok::<_, Error>(8)));
        assert_eq!(tick().await.unwrap(), Every::Done);
        bucket.contents().ahead_ms = 3_600_000;
        assert_eq!(tick().await.unwrap(), Every::Ran(8));

        let options = RefreshOptions::new().after_crash(AfterCrash::Fail);
        let job = |old: Option<String>, _| ready(Ok::<_, Error>(old.unwrap() + " v2"));
        assert_eq!(node.refresh("refreshed", options.clone(), |_| true, job).await.unwrap(), "v1");
        assert_eq!(node.refresh("refreshed", options, |_| false, job).await.unwrap(), "v1 v2");
    });
}

#[test]
fn a_pending_commit_is_published_whole() {
    run(async {
        let (bucket, node) = format_1();
        // Its deletion was accepted, so it is published even where a new one would be refused.
        bucket.contents().ignores = vec![("DELETE", "if-match")];
        bucket.expire_leases();
        assert_eq!(node.acquire("site", for_seconds(30)).await.unwrap().value().unwrap(), Some(2));

        let page = ObjectHeaders::new().content_type("text/html").cache_control("max-age=5").metadata("k", "v");
        let expected = [
            ("site/index", "2", ObjectHeaders::new()),
            ("site/packed", "bytes", ObjectHeaders::new().content_encoding("br")),
            ("site/page", "<p>", page),
        ];
        assert_eq!(bucket.keys("site/"), expected.clone().map(|(key, ..)| key));
        for (key, body, headers) in expected {
            let object = node.objects().read(key).await.unwrap().unwrap();
            assert_eq!((object.body, object.headers), (body.into(), headers));
        }
        assert_eq!(bucket.keys("bucket-lease/pending/"), [""; 0]);
    });
}

#[test]
fn an_objects_write_chain_is_continued() {
    run(async {
        let (bucket, node) = format_1();
        let chain = || {
            let headers = bucket.contents().objects["log"].headers.clone();
            headers.into_iter().find(|(name, _)| name == "x-amz-meta-bucket-lease-writes").unwrap().1
        };
        let (before, object) = (chain(), node.objects().read("log").await.unwrap().unwrap());
        assert_eq!(object.body, "12");
        node.objects().replace("log", &object.version, "123", None).await.unwrap();

        assert!(before.contains(".2.") && chain().starts_with(&before.replace(".2.", ".3.")), "{}", chain());
        let headers = node.objects().read("log").await.unwrap().unwrap().headers;
        assert_eq!(headers, ObjectHeaders::new().content_type("text/plain").metadata("k", "v"));
    });
}

pub(crate) async fn charge(run: &Run) -> Result<String, Error> {
    run.step("charge", || ready(Ok("new".to_owned()))).await
}

#[test]
fn an_abandoned_key_keeps_its_fingerprint_steps_and_progress() {
    run(async {
        let (_, node) = unfinished_jobs();
        assert_eq!(node.once("order", OnceOptions::new(), never::<()>).await.code(), Abandoned);
        assert!(node.forget(Kind::Once, "order").await.unwrap());
        assert_eq!(node.once("order", OnceOptions::new().fingerprint("other"), never::<()>).await.code(), Mismatch);

        let job = async |run: Run| {
            run.step("note", async || -> Result<(), Error> { panic!("it ran again") }).await?;
            Ok::<_, Error>((charge(&run).await?, run.progress::<Value>()?))
        };
        let rerun = node.once("order", OnceOptions::new().fingerprint("payload"), job).await.unwrap();
        assert_eq!(rerun.result, ("receipt".to_owned(), Some(json!({ "row": 7 }))));
    });
}

#[test]
fn failed_periods_are_made_up_from_the_first_with_its_steps() {
    run(async {
        let ((_, node), charges) = (unfinished_jobs(), &RefCell::new(Vec::new()));
        let job = |run| async move { charge(&run).await.map(|charged| charges.borrow_mut().push(charged)) };
        let (schedule, options) = (Schedule::period(seconds(3600)).catch_up(9), EveryOptions::new().at_ms(START_MS));
        node.on_schedule("hourly", schedule, options, job).await.unwrap();
        assert_eq!(*charges.borrow(), ["first", "new", "new"]);
    });
}

#[test]
fn a_failed_refresh_keeps_its_log_cooldown_and_steps() {
    run(async {
        let (bucket, node) = unfinished_jobs();
        let runs = node.inspect(Kind::Lease, "token").await.unwrap().unwrap().runs;
        let outcomes = runs.iter().map(|run| (run.outcome, run.started_at_ms.is_some(), run.ended_at_ms.is_some()));
        assert_eq!(
            outcomes.collect::<Vec<_>>(),
            [(RunOutcome::Finished, true, true), (RunOutcome::Failed, true, true)]
        );

        let refresh = || node.refresh("token", RefreshOptions::new(), |_| false, async |_, run| charge(&run).await);
        assert_eq!(refresh().await.code(), ErrorCode::Failed);
        bucket.contents().ahead_ms = 3_610_000;
        assert_eq!(refresh().await.unwrap(), "v2");
    });
}

fn summary(participants: &[Participant]) -> Vec<(&str, Mode, bool)> {
    participants.iter().map(|it| (it.holder.label.as_str(), it.mode, it.waiting)).collect()
}

#[test]
fn a_place_is_followed_until_it_expires() {
    run(async {
        let (bucket, node) = queues();
        assert_eq!(summary(&node.waiters("job").await.unwrap()), [("c", Mode::Exclusive, true)]);
        assert!(node.evict().await);
        assert_eq!(node.acquire("job", for_seconds(30).fair(true)).await.code(), Busy);
        node.acquire("job", for_seconds(30).fair(true).wait(seconds(60))).await.unwrap().release().await.unwrap();
        assert!(elapsed_ms() >= 10_000);
        assert_eq!(bucket.keys("bucket-lease/pending/~queue/"), [""; 0]);
    });
}

#[test]
fn the_place_that_a_holder_came_from_is_not_shown_as_waiting() {
    run(async {
        let (bucket, node) = queues();
        let folder = "bucket-lease/pending/~queue/job/";
        let place = bucket.text(&bucket.keys(folder)[0]).unwrap();
        bucket.put(&[folder, bucket.json(RECORD)["holder"]["place"].as_str().unwrap()].concat(), place);
        assert_eq!((bucket.keys(folder).len(), node.waiters("job").await.unwrap().len()), (2, 1));
    });
}

#[test]
fn a_locks_token_does_not_fall_whether_or_not_its_name_had_a_lease() {
    for had_lease in [false, true] {
        run(async {
            let (bucket, node) = queues();
            if had_lease {
                let lease = json!({ "format": 1, "name": "stolen", "token": 7, "write": "w", "history": [] });
                bucket.put("bucket-lease/leases/stolen.json", lease.to_string());
            }
            node.machine().wall_error_ms = -60_000;
            let last = bucket.json("bucket-lease/locks/stolen.json")["token"].as_u64().unwrap();
            assert!(node.rw_lease("stolen").write(LockOptions::new()).await.unwrap().token() > last);
            assert!(node.revoke(Kind::Lock, "stolen", RevokeOptions::new()).await.unwrap());
        });
    }
}
