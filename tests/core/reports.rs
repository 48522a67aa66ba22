//! The event that each call ends with, and the memory store's faults.

use crate::world::*;
use bucket_lease::{AcquireOptions, Error, ErrorCode, Event, Kind, Leases, MemoryStore, OnceOptions, UpdateOptions};
use futures_util::{FutureExt, StreamExt};
use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

#[test]
fn each_call_reports_its_outcome_time_and_requests_once() {
    run(async {
        let (bucket, _, rival) = two_nodes();
        let calls = Arc::new(Mutex::new(Vec::new()));
        let heard = calls.clone();
        let listener = move |event: &Event<'_>| heard.lock().unwrap().extend(event.call);
        let a = bucket.node_with(|builder| builder.on_event(listener));

        let held = rival.take().await;
        let _release = spawn(async move { sleep(5_000).then(|()| held.release()).await });
        let work = async |lease: bucket_lease::Lease| sleep(25_000).then(|()| lease.set_value(&1)).await;
        a.with_lease("job", AcquireOptions::new().wait(seconds(60)), work).await.unwrap();
        for outcome in [Err(()), Ok(1), Ok(2)] {
            let _ = a.once("key", OnceOptions::new(), |_| ready(outcome)).await;
        }
        assert!(a.once("other", OnceOptions::new(), |_| pending::<Result<(), ()>>()).now_or_never().is_none());
        a.inspect(Kind::Lease, "").await.unwrap_err();
        assert_eq!(a.list(Kind::Once, "").count().await, 2);

        let calls = calls.lock().unwrap();
        let summary: Vec<_> = calls.iter().map(|call| format!("{} {}", call.operation, call.outcome)).collect();
        let expected =
            "set_value ok, with_lease ok, once threw, once ok, once done, once aborted, inspect INVALID, list ok";
        assert_eq!(summary.join(", "), expected);
        assert_eq!(calls.iter().map(|call| call.requests).sum::<u64>(), a.machine().sent.len() as u64);
        assert!((5..7).contains(&calls[1].waited.as_secs()));
        assert_eq!(calls[1].duration, calls[1].waited + seconds(25));
    });
}

#[test]
fn the_memory_store_can_lose_a_reply_and_go_down() {
    run(async {
        let store = MemoryStore::new();
        let leases = Leases::builder(store.clone()).host(Bucket::default().host()).build().unwrap();
        let add = || leases.update("n", UpdateOptions::new(), |n: Option<u32>| Ok::<_, Error>(n.unwrap_or(0) + 1));
        store.lose_next_reply();
        assert_eq!(add().await.unwrap(), 1);
        store.outage_after_next_write();
        assert_eq!(add().await.code(), ErrorCode::OutcomeUnknown);
        assert_eq!(leases.inspect(Kind::Lease, "n").await.code(), ErrorCode::Unavailable);
        store.set_outage(false);
        assert_eq!(add().await.unwrap(), 3);
    });
}

#[cfg(feature = "tracing")]
#[test]
fn a_subscriber_gets_each_call_in_a_span() {
    use std::fmt::Write;
    use tracing::span::{Attributes, Id, Record};

    struct Log(Arc<Mutex<String>>);
    impl tracing::field::Visit for &Log {
        fn record_debug(&mut self, field: &tracing::field::Field, value: &dyn std::fmt::Debug) {
            write!(self.0.lock().unwrap(), "{field}={value:?} ").unwrap();
        }
    }
    impl tracing::Subscriber for Log {
        fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
            metadata.target() == "bucket_lease" && *metadata.level() <= tracing::Level::INFO
        }
        fn new_span(&self, span: &Attributes<'_>) -> Id {
            span.record(&mut &*self);
            Id::from_u64(1)
        }
        fn event(&self, event: &tracing::Event<'_>) {
            event.record(&mut &*self);
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }

    let log = Arc::<Mutex<String>>::default();
    // With one subscriber, tracing would cache what other tests' threads, which have none, are interested in.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::default());
    tracing::subscriber::with_default(Log(log.clone()), || {
        run(async { assert!(Bucket::default().node("a").inspect(Kind::Lease, "job").await.unwrap().is_none()) });
    });
    let call = r#"message=call name="job" operation="inspect" outcome="ok" duration_ms=0 waited_ms=0 requests=1 "#;
    assert_eq!(*log.lock().unwrap(), [r#"operation="inspect" name="job" "#, call].concat());
}

/// What has been printed is kept for each process, so the test runs itself again in a new one.
#[test]
fn with_no_listener_each_kind_of_warning_is_printed_once() {
    if let Ok(listening) = std::env::var("LISTENING") {
        return run(async {
            for _ in 0..2 {
                let store = MemoryStore::new();
                let builder = Leases::builder(store.clone()).host(Bucket::default().host());
                let leases = if listening == "yes" { builder.on_event(|_| ()) } else { builder }.build().unwrap();
                let work = async |_| {
                    store.set_outage(true);
                    Ok::<_, Error>(())
                };
                leases.with_lease("job", AcquireOptions::new(), work).await.unwrap();
            }
        });
    }
    for (listening, expected) in [("no", 1), ("yes", 0)] {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let output = test.arg("each_kind_of_warning").env("LISTENING", listening).output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success());
        assert_eq!(printed.matches("bucket-lease: job: The release failed").count(), expected, "{printed}");
    }
}
