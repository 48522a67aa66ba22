//! The conformance suite from Rust, on a multi-threaded tokio runtime. README.md describes the scenarios.

mod calls;
mod interpreter;
mod losses;
mod servers;
mod shapes;

use bucket_lease::{AcquireOptions, Error, ErrorCode, Leases, MemoryStore, ObjectHeaders, OnceOptions};
use bucket_lease::{ReqwestTransport, Store};
use futures_util::StreamExt;
use interpreter::Scenario;
use losses::LosingTransport;
use serde_json::{Map, Value};
use servers::{Server, open};
use std::time::Duration;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Those for one kind of store.
fn scenarios(kind: &str) -> Vec<(String, Value)> {
    let folder = format!("{ROOT}/tests/stores/conformance/scenarios");
    let mut files: Vec<_> =
        std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    files.sort();
    files.retain(|file| if kind == "dynamodb" { !file.ends_with("objects.json") } else { file != "tables.json" });
    files.retain(|file| kind != "memory" || !file.starts_with("lost-"));
    let parse =
        |file| serde_json::from_slice::<Map<_, _>>(&std::fs::read(format!("{folder}/{file}")).unwrap()).unwrap();
    files.iter().flat_map(parse).collect()
}

async fn conforms(kind: &str, options: Value) {
    let transport = ReqwestTransport::new();
    let shared: Store = match kind {
        "memory" => MemoryStore::new().into(),
        _ => open(kind, &options, LosingTransport::new(transport.clone())),
    };
    let runs = scenarios(kind).into_iter().enumerate().map(|(index, (title, steps))| {
        let loses = steps.as_array().unwrap().iter().any(|step| step.get("losing").is_some());
        let wire = loses.then(|| LosingTransport::new(transport.clone()));
        let store = wire.clone().map_or_else(|| shared.clone(), |wire| open(kind, &options, wire));
        let scenario = Scenario::new(store, wire, format!("s{index}/"));
        async move { tokio::spawn(scenario.play(steps)).await.err().map(|error| format!("{title}: {error}")) }
    });
    // On Google's, most wait for the next second, in which a key can be written again.
    let side_by_side = if kind == "gcs" { 32 } else { 12 };
    let outcomes: Vec<_> = futures_util::stream::iter(runs).buffer_unordered(side_by_side).collect().await;
    let failures: Vec<_> = outcomes.iter().flatten().cloned().collect();
    assert!(!outcomes.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

// One test, so that the stores' real waits overlap however few threads the harness has.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn every_store_conforms() {
    let on_server = |program| async move {
        let (_server, options) = Server::start("serve.mjs", program).await;
        conforms("s3", options).await;
    };
    let mut runs = vec![
        ("memory", tokio::spawn(conforms("memory", Value::Null))),
        ("MinIO", tokio::spawn(on_server(&["minio"]))),
        ("SeaweedFS", tokio::spawn(on_server(&["seaweedfs"]))),
    ];
    let (_emulators, options) = Server::start("serve-emulators.mjs", &[]).await;
    runs.extend(["azure", "gcs", "dynamodb"].map(|kind| (kind, tokio::spawn(conforms(kind, options[kind].clone())))));
    let mut failures = Vec::new();
    for (store, run) in runs {
        failures.extend(run.await.err().map(|error| format!("{store}: {error}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn garage_is_refused_because_it_ignores_conditions() {
    let (_server, options) = Server::start("serve.mjs", &["garage"]).await;
    let store = open("s3", &options, LosingTransport::new(ReqwestTransport::new()));
    let leases = Leases::builder(store).timeout(Duration::from_secs(60)).build().unwrap();

    let acquire = leases.acquire("job", AcquireOptions::new()).await.unwrap_err();
    let once = leases.once("job", OnceOptions::new(), |_| async { Ok::<_, Error>(()) }).await.unwrap_err().into();
    let create = leases.objects().create("key", "body", ObjectHeaders::new()).await.unwrap_err();
    assert_eq!([acquire, once, create].map(|error: Error| error.code()), [ErrorCode::UnsafeStore; 3]);
    assert!(leases.inspect(bucket_lease::Kind::Lease, "job").await.unwrap().is_none());
    assert!(leases.objects().read("key").await.unwrap().is_none());
}
