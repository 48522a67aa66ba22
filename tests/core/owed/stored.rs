//! Inputs, markers, counts and errors, as format 2 has put them in a bucket.

use super::*;
use crate::fixtures::open;
use bucket_lease::ErrorCode::{Abandoned, Failed};
use bucket_lease::SweepOptions;

const OWED: &str = include_str!("../../fixtures/format-2/owed.json");

#[test]
fn a_stored_job_keeps_its_input_error_cooldown_and_count() {
    run(async {
        let (bucket, node) = open(OWED);
        let [job] = &unfinished(&node).await[..] else { panic!("the other is still held") };
        assert_eq!((&*job.name, job.input().unwrap()), ("order/1", Some("tea".to_owned())));
        assert_eq!((&*job.steps[0], job.retry_at_ms), ("charge", Some(START_MS + 60_000)));
        let last = &job.runs[1];
        assert_eq!((&*last.label, &*last.error.as_ref().unwrap().message), ("runner", "UNAVAILABLE: down"));
        assert_eq!(succeed(&node, "order/1", OnceOptions::new()).await.code(), Failed);

        // One of its two attempts was forgiven.
        bucket.expire_leases();
        throw(&node, "order/1", OnceOptions::new().max_attempts(2)).await;
        assert_eq!(succeed(&node, "order/1", OnceOptions::new()).await.code(), Abandoned);
        assert!(node.forget(Kind::Once, "order/1").await.unwrap());
        assert_eq!(succeed(&node, "order/1", OnceOptions::new()).await.unwrap().result, 4);
        assert!(bucket.keys(&format!("{MARKERS}order")).is_empty());
    });
}

#[test]
fn a_stored_mark_is_owed_until_a_run_has_served_it() {
    run(async {
        let (bucket, node) = open(OWED);
        bucket.contents().ahead_ms += DAY_MS;
        assert_eq!(node.sweep(SweepOptions::new()).await.unwrap().deleted, 0);
        assert_eq!(owed(&bucket).await, ["job", "order/1"]);
        assert_eq!(trigger(&node).await.unwrap(), 1);
        assert_eq!(bucket.keys(MARKERS), [format!("{MARKERS}order~2F1@once.0")]);
    });
}
