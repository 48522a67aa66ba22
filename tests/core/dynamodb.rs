//! DynamoDB: its settings, its items, and the dates that writers give them.

use crate::scripted::*;
use bucket_lease::ErrorCode::{Corrupt, Denied, Invalid, Misconfigured, Unavailable};
use bucket_lease::{Change, CommitOptions, Credentials, DynamoDb, Error, Kind, Lease, LeaseState, Leases, OnceOptions};
use bucket_lease::{RefreshOptions, Run};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

fn open(settings: DynamoDb) -> (Server, Leases) {
    let server = Server::default();
    let store = settings.credentials(Credentials::new("key-id", "secret-key")).transport(server.clone()).build();
    (server.clone(), server.client(store))
}

fn client() -> (Server, Leases) {
    open(DynamoDb::new("leases").region("eu-west-1"))
}

fn output(json: Value) -> Answer {
    answer(200, &[DATE], &json.to_string())
}

fn done() -> Answer {
    output(json!({}))
}

fn exception(code: &str, message: &str) -> Answer {
    answer(
        400,
        &[DATE],
        &json!({ "__type": format!("com.amazon.coral.service#{code}"), "message": message }).to_string(),
    )
}

fn input(server: &Server, index: usize) -> Value {
    serde_json::from_slice(&server.sent(index).body()).unwrap()
}

/// By how much a write's date is after that of every answer.
fn dated(server: &Server, index: usize) -> u64 {
    input(server, index)["Item"]["written_at"]["N"].as_str().unwrap().parse::<u64>().unwrap() - DATE_MS
}

fn holding() -> (Server, Lease) {
    let (server, leases) = client();
    let lease = server.play(&[done(), done()], leases.acquire("a", unrenewed())).unwrap();
    (server, lease)
}

#[test]
fn an_item_has_a_time_to_live_only_under_retention() {
    let (server, _) = holding();
    assert!(input(&server, 1)["Item"]["expires_at"].is_null());
    let store = DynamoDb::new("leases").region("eu-west-1").credentials(Credentials::new("key-id", "secret-key"));
    let builder = Leases::builder(store.transport(server.clone()).build().unwrap()).host(server.clone());
    let (day, timeout) = (std::time::Duration::from_secs(86_400), std::time::Duration::from_secs(600));
    let leases = builder.timeout(timeout).retention(day).build().unwrap();
    server.play(&[done(), done()], leases.acquire("a", unrenewed())).unwrap();
    let expires_at = (DATE_MS + dated(&server, 1)).div_ceil(1000) + 86_400;
    assert_eq!(input(&server, 1)["Item"]["expires_at"]["N"], expires_at.to_string());
}

#[test]
fn reads_are_consistent_and_writes_conditional() {
    let (server, lease) = holding();
    assert_eq!(input(&server, 0)["ConsistentRead"], true);
    let created = input(&server, 1);
    assert_eq!(created["ConditionExpression"], "attribute_not_exists(pk)");
    server.play(&[done()], lease.release()).unwrap();
    let released = input(&server, 0);
    assert_eq!(released["ConditionExpression"], "version = :version");
    assert_eq!(released["ExpressionAttributeValues"][":version"], created["Item"]["version"]);
    assert_ne!(released["Item"]["version"], created["Item"]["version"]);
}

#[test]
fn a_date_allows_for_a_slow_clock_and_for_either_one_stalling() {
    for (wall_ms, monotonic_ms) in [(99_000, 0), (0, 99_000)] {
        let (server, lease) = holding();
        server.state().wall_ms += wall_ms;
        server.state().monotonic_ms += monotonic_ms;
        server.play(&[done()], lease.renew()).unwrap();
        assert_eq!(dated(&server, 0), 100_000);
    }
}

#[test]
fn a_date_allows_for_an_answer_that_was_long_on_its_way() {
    let (server, leases) = client();
    server.state().latency_ms = 9_900;
    server.play(&[done(), done()], leases.acquire("a", unrenewed())).unwrap();
    assert_eq!(dated(&server, 1), 10_000);
}

#[test]
fn a_write_without_a_recent_reading_of_the_clock_reads_first() {
    let (server, leases) = client();
    let once = leases.once("a", OnceOptions::new(), |_| async { Ok::<_, Error>(()) });
    server.play(&[done(), done(), done()], once).unwrap();
    assert_eq!((server.header(0, "x-amz-target").unwrap(), dated(&server, 1)), ("DynamoDB_20120810.GetItem".into(), 0));

    let (server, lease) = holding();
    server.state().wall_ms += 300_001;
    server.play(&[done(), done()], lease.renew()).unwrap();
    assert_eq!(dated(&server, 1), 0);
}

/// A success, `ms` after the usual date.
fn done_after(ms: u64) -> Answer {
    let date = jiff::Timestamp::from_millisecond((DATE_MS + ms) as i64).unwrap().strftime("%a, %d %b %Y %T GMT");
    answer(200, &[("date", &date.to_string())], "{}")
}

#[test]
fn a_write_that_was_dated_by_clocks_that_stood_still_counts_from_its_date() {
    let (server, lease) = holding();
    server.state().latency_ms = 1;
    let whole = lease.remaining();
    server.play(&[done_after(600_000)], lease.renew()).unwrap();
    assert_eq!((dated(&server, 0), (whole - lease.remaining()).as_secs()), (0, 594));
    server.play(&[done_after(600_000)], lease.renew()).unwrap();
    assert_eq!((dated(&server, 0) / 1000, (whole - lease.remaining()).as_secs()), (600, 0));
}

#[test]
fn a_write_whose_signature_was_too_old_is_dated_anew() {
    let (server, lease) = holding();
    let expired = json!({ "__type": "a#InvalidSignatureException", "message": "Signature expired" }).to_string();
    let answers = [answer(400, &[("date", "Fri, 24 May 2013 00:20:00 GMT")], &expired), done_after(1_200_000)];
    server.play(&answers, lease.release()).unwrap();
    assert_eq!((dated(&server, 0), dated(&server, 1)), (0, 1_200_000));
}

/// The item that the last call's request `index` put, as a read gives it.
fn stored(server: &Server, index: usize) -> Answer {
    output(json!({ "Item": input(server, index)["Item"] }))
}

#[test]
fn a_step_that_would_overflow_the_item_is_not_run_again() {
    let (server, leases) = client();
    server
        .play(
            &[done(), done()],
            leases.update("a", Default::default(), |_: Option<String>| Ok::<_, Error>("v".repeat(250_000))),
        )
        .unwrap();
    let (mut item, runs) = (stored(&server, 1), &AtomicU32::new(0));
    for requests in [4, 3] {
        let (server, leases) = client();
        let work = move || async move { Ok::<_, Error>(runs.fetch_add(1, Relaxed).to_string().repeat(200_000)) };
        let job = move |_, run: Run| async move { run.step("big", work).await };
        let refresh = leases.refresh("a", RefreshOptions::new(), |_: &String| false, job);
        let error = server.play(&[vec![item], vec![done(); requests - 1]].concat(), refresh).unwrap_err();
        assert!(format!("{error:?}").contains("has run, but its result could not be stored"), "{error:?}");
        item = stored(&server, requests - 1);
    }
    assert_eq!(runs.load(Relaxed), 1);

    let (server, leases) = client();
    let mut record: Value = json!({ "format": 2, "name": "a", "token": 1, "write": "w", "history": [] });
    record["saved"] = json!({ "steps": [{ "name": "big", "result": "s".repeat(200_000) }] });
    let item = output(json!({ "Item": { "body": { "S": record.to_string() }, "version": { "S": "1" } } }));
    let lease = server.play(&[item, done()], leases.acquire("a", unrenewed())).unwrap();
    assert_fails(server.play(&[], lease.set_value(&"v".repeat(200_000))), Invalid, "limit is 352 KiB");
}

#[test]
fn a_throttled_write_is_sent_again_and_a_full_partition_is_named() {
    let (server, lease) = holding();
    let (held, throttled) = (stored(&server, 1), exception("ProvisionedThroughputExceededException", ""));
    server.play(&[throttled.clone(), held, done()], lease.set_value(&1)).unwrap();
    assert_eq!(input(&server, 0), input(&server, 2));

    let (server, leases) = client();
    server.state().latency_ms = 180_000;
    let read = server.play(&vec![throttled; 4], leases.list(Kind::Lease, "").try_collect::<Vec<_>>());
    assert_fails(read, Unavailable, "prefixes that differ in their first folder");
}

#[test]
fn a_store_that_tells_no_time_gets_no_date_and_no_more_reads() {
    let (server, leases) = client();
    server.play(&[(); 2].map(|()| answer(200, &[], "{}")), leases.acquire("a", unrenewed())).unwrap();
    assert_eq!(input(&server, 1)["Item"].get("written_at"), None);
}

/// The item is as this release stores it, and every later one must read it so.
#[test]
fn a_stored_item_is_held_until_its_date_proves_otherwise() {
    let fixture: Value = serde_json::from_str(include_str!("../fixtures/format-1/dynamodb-item.json")).unwrap();
    let state = |written_at: Value| {
        let ((server, leases), mut item) = (client(), fixture.clone());
        item["written_at"] = written_at;
        let status = server.play(&[output(json!({ "Item": item }))], leases.inspect(Kind::Lease, "a"));
        assert_eq!(input(&server, 0)["Key"], json!({ "pk": item["pk"], "sk": item["sk"] }));
        status.unwrap().unwrap().state
    };
    let aged = |ms: u64| json!({ "N": (DATE_MS - ms).to_string() });
    assert_eq!(state(aged(31_500)), LeaseState::Expired);
    for date in [fixture["written_at"].clone(), aged(31_499), json!({ "N": "0" }), json!({ "S": "1" }), Value::Null] {
        assert_eq!(state(date), LeaseState::Held);
    }
}

#[test]
fn another_programs_item_is_left_alone() {
    let (server, leases) = client();
    let item = output(json!({ "Item": { "body": { "M": {} }, "version": { "N": "3" } } }));
    assert_fails(server.play(&[item], leases.acquire("a", unrenewed())), Corrupt, "");
}

#[test]
fn a_record_that_has_lost_its_version_is_corrupt() {
    let (server, leases) = client();
    let body = json!({ "S": json!({ "format": 1, "name": "a", "token": 1, "write": "w" }).to_string() });
    let whole = output(json!({ "Item": { "body": body, "version": { "S": "1" } } }));
    assert!(server.play(&[whole], leases.inspect(Kind::Lease, "a")).unwrap().is_some());
    let item = output(json!({ "Item": { "body": body } }));
    assert_fails(server.play(&[item], leases.acquire("a", unrenewed())), Corrupt, "leases/a.json");
}

#[test]
fn a_commit_of_objects_is_refused_unsent() {
    let (server, lease) = holding();
    assert_fails(server.play(&[], lease.commit([Change::put("k", "1")], CommitOptions::new())), Invalid, "no objects");
}

#[test]
fn throttling_and_garbled_answers_are_tried_again() {
    let (server, leases) = client();
    let codes = ["ProvisionedThroughputExceededException", "ThrottlingException", "RequestLimitExceeded"];
    let garbled = ["", "[]", "{\"Item\":", "{\"__type\":\"a#b\"}"].map(|body| answer(200, &[], body));
    let answers = [&codes.map(|code| exception(code, "")), &garbled[..], &[done()]].concat();
    assert!(server.play(&answers, leases.inspect(Kind::Lease, "a")).unwrap().is_none());
}

#[test]
fn a_listing_goes_on_from_the_last_key() {
    let (server, leases) = client();
    let last = json!({ "pk": { "S": "bucket-lease" }, "sk": { "S": "bucket-lease/leases/a.json" } });
    let answers = [output(json!({ "Items": [], "LastEvaluatedKey": last })), done(), output(json!({ "Items": [] }))];
    server.play(&answers, leases.list(Kind::Lease, "").try_collect::<Vec<_>>()).unwrap();
    assert_eq!((&input(&server, 0)["ConsistentRead"], &input(&server, 2)["ExclusiveStartKey"]), (&json!(true), &last));
}

#[test]
fn set_up_faults_say_what_to_change() {
    for (code, message, expected, words) in [
        ("UnrecognizedClientException", "", Denied, "refused the credentials"),
        ("InvalidSignatureException", "It does not match key-id.", Denied, "refused the credentials"),
        (
            "InvalidSignatureException",
            "Credential should be scoped to a valid region.",
            Misconfigured,
            "table's region",
        ),
        ("AccessDeniedException", "", Denied, "dynamodb:GetItem"),
        ("ResourceNotFoundException", "", Misconfigured, "\"leases\" does not exist in eu-west-1"),
    ] {
        let (server, leases) = client();
        let error =
            assert_fails(server.play(&[exception(code, message)], leases.inspect(Kind::Lease, "a")), expected, words);
        assert!(!error.message().contains("key-id"));
    }
}

#[test]
fn a_wrong_clock_is_corrected() {
    let (server, leases) = client();
    server.state().wall_ms = 6 * 60_000;
    let answers = [exception("InvalidSignatureException", "Signature not yet current: …"), done()];
    server.play(&answers, leases.inspect(Kind::Lease, "a")).unwrap();
    assert_eq!(server.header(1, "x-amz-date").unwrap(), "20130524T000000Z");
}

#[test]
fn each_spelling_reaches_the_right_region() {
    let at = |endpoint| DynamoDb::new("leases").endpoint(endpoint);
    for (settings, host, region) in [
        (DynamoDb::new(" dynamodb://leases/").region("EU-West-1 "), "dynamodb.eu-west-1.amazonaws.com", "eu-west-1"),
        (DynamoDb::new("leases").region("cn-north-1"), "dynamodb.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        (
            at("vpce-1a.dynamodb.us-west-2.vpce.amazonaws.com"),
            "vpce-1a.dynamodb.us-west-2.vpce.amazonaws.com",
            "us-west-2",
        ),
        (at("https://dynamodb.eu-west-1.api.aws/"), "dynamodb.eu-west-1.api.aws", "eu-west-1"),
    ] {
        let (server, leases) = open(settings);
        // With no store check, since each of these is DynamoDB's own.
        server.play(&[done(), done()], leases.acquire("a", unrenewed())).unwrap();
        assert_eq!(
            (server.sent(0).url, &input(&server, 0)["TableName"]),
            (format!("https://{host}/"), &json!("leases"))
        );
        assert!(server.header(0, "authorization").unwrap().contains(&format!("/{region}/dynamodb/aws4_request")));
    }
    let arn = DynamoDb::new("arn:aws:dynamodb:eu-west-1:123456789012:table/leases").region("eu-west-1");
    assert_fails(arn.transport(Server::default()).build(), Invalid, "not an ARN");
    assert_fails(DynamoDb::new("leases").transport(Server::default()).build(), Invalid, "region");
}
