//! The library's own formats: two write chains after a `c`, a ticket after a `t`, and otherwise a record.
#![no_main]

use bucket_lease::{ErrorCode, Kind};
use bucket_lease_fuzz::{HELD, Rig, found, header, is_listing, listing, response};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

const CHAIN_HEADER: &str = "x-amz-meta-bucket-lease-writes";

fn members(body: &[u8]) -> BTreeMap<String, &RawValue> {
    serde_json::from_slice(body).expect("a record is a JSON object")
}

/// A bucket with one record, which takes every write.
fn holding(record: &[u8]) -> Rig {
    let record = record.to_vec();
    Rig::new(move |request, before| match before.iter().rfind(|request| request.method == "PUT") {
        _ if is_listing(request) => listing(None),
        Some(put) => found(put.body()),
        None => found(&record),
    })
}

fn a_record_is_left_alone_or_succeeded(body: &[u8]) {
    let rig = holding(body);
    let outcome = rig.try_acquire();
    let puts = rig.sent("PUT");
    let lease = match outcome {
        Ok(Some(lease)) => lease,
        Ok(None) => return assert!(puts.is_empty()),
        Err(error) => return assert!(error.code() == ErrorCode::Corrupt && puts.is_empty(), "{error}"),
    };
    let written = puts[0].body();
    let (old, new) = (members(body), members(&written));
    assert!(lease.token() > old["token"].get().parse::<u64>().unwrap());
    assert_eq!(new["token"].get(), lease.token().to_string());
    assert_eq!(new.get("value").map(|value| value.get()), old.get("value").map(|value| value.get()));
    let status = rig.run(rig.leases.inspect(Kind::Lease, "a")).expect("the successor is a record").unwrap();
    assert_eq!(status.token, lease.token());
}

/// The write never lands. The object has one chain before it is sent, and another after.
fn a_lost_write_is_not_found_in_a_chain(text: &str) {
    let (before, after) = text.split_once('\n').unwrap_or((text, ""));
    let answers =
        [("e1", before), ("e2", after)].map(|(etag, ids)| response(200, &[("etag", etag), (CHAIN_HEADER, ids)], ""));
    let rig = Rig::new(move |request, before| match request.method {
        "PUT" => response(500, &[], ""),
        _ => answers[before.len().min(1)].clone(),
    });
    let outcome = rig.run(rig.leases.objects().replace("k", "e1", "x", None));
    let puts = rig.sent("PUT");
    let chain = header(&puts[0].headers, CHAIN_HEADER).unwrap();
    assert!(chain.len() < 1024, "the chain outgrew its share of the metadata");
    match outcome {
        Ok(_) => assert!(after.contains(&chain[chain.len() - 12..]), "{chain}"),
        Err(error) => assert!(matches!(error.code(), ErrorCode::Conflict | ErrorCode::OutcomeUnknown), "{error}"),
    }
}

fn only_the_holders_ticket_resumes(ticket: &str) {
    let rig = holding(HELD.as_bytes());
    match rig.run(rig.leases.resume(ticket, false)) {
        Ok(lease) => {
            assert!(ticket.contains("7.h1.61") && (lease.name(), lease.token()) == ("a", 7));
            assert!(rig.run(rig.leases.resume(ticket, false)).is_err(), "the ticket worked twice");
        }
        Err(_) => assert!(rig.sent("PUT").is_empty()),
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    match data {
        [b'c', rest @ ..] => a_lost_write_is_not_found_in_a_chain(&String::from_utf8_lossy(rest)),
        [b't', rest @ ..] => only_the_holders_ticket_resumes(&String::from_utf8_lossy(rest)),
        _ => a_record_is_left_alone_or_succeeded(data),
    }
});
