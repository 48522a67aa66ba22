//! DynamoDB: its settings, its items, and the dates that writers give them.

use crate::scripted::*;
use bucket_lease::ErrorCode::{Corrupt, Denied, Invalid, Misconfigured};
use bucket_lease::{Change, CommitOptions, Credentials, DynamoDb, Error, Kind, Lease, LeaseState, Leases, OnceOptions};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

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
