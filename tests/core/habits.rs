//! What a Rust program expects of values and errors.

use crate::world::*;
use bucket_lease::{Error, ErrorCode, RunError};
use serde_json::json;
use std::error::Error as _;

#[test]
fn a_float_comes_back_with_the_same_bits() {
    run(async {
        let (_, a, b) = two_nodes();
        let floats = [0.451_753_951_452_625_65, -0.0, 5e-324, f64::MAX];
        a.take().await.release_with(&floats).await.unwrap();
        let read: [f64; 4] = b.take().await.value().unwrap().unwrap();
        assert_eq!(read.map(f64::to_bits), floats.map(f64::to_bits));
    });
}

#[test]
fn a_status_serializes_with_its_value_as_stored() {
    run(async {
        let (_, a, b) = two_nodes();
        let lease = a.acquire("job", for_seconds(100).info(&"port 80")).await.unwrap();
        lease.set_value(&u128::MAX).await.unwrap();
        let status = b.status().await;
        assert!(serde_json::to_string(&status).unwrap().contains(&format!("\"value\":{}", u128::MAX)));
        let shown = serde_json::to_value(&status).unwrap();
        assert_eq!((&shown["state"], &shown["holder"]["info"]), (&json!("held"), &json!("port 80")));
    });
}

#[test]
fn a_run_error_keeps_its_cause_and_becomes_the_callers_error() {
    let failure = || Error::new(ErrorCode::Unavailable, "down").caused_by("reset");
    // A job's error need not be a standard one.
    assert_eq!(RunError::<(), String>::from(failure()).source().unwrap().to_string(), "reset");
    for error in [RunError::<(), Box<dyn std::error::Error>>::from(failure()), RunError::Job(failure().into())] {
        assert_eq!(error.flatten().source().unwrap().to_string(), "reset");
    }
}
