//! Real servers and emulators, and stores on them.

use crate::ROOT;
use crate::losses::LosingTransport;
use bucket_lease::{Azure, Credentials, DynamoDb, Gcs, S3, Store};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// A script of tests/support, which stops its servers when its input closes.
pub(crate) struct Server(Child);

impl Server {
    /// With the settings that it printed.
    pub(crate) async fn start(script: &'static str, arguments: &'static [&str]) -> (Self, Value) {
        let start = move || {
            let mut command = Command::new("node");
            command
                .arg(format!("{ROOT}/tests/support/{script}"))
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped());
            let mut server = Self(command.spawn().expect("Node is needed: run this through ./dev test"));
            let mut line = String::new();
            BufReader::new(server.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
            (server, serde_json::from_str(&line).unwrap_or_else(|_| panic!("{script} {arguments:?} did not start")))
        };
        tokio::task::spawn_blocking(start).await.unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.0.wait();
    }
}

/// `kind` is the name of the store's function in the npm package, and `options` are that function's.
pub(crate) fn open(kind: &str, options: &Value, wire: LosingTransport) -> Store {
    let option = |name: &str| options[name].as_str().unwrap();
    let keys = || {
        let part = |name: &str| options.get("credentials").unwrap_or(options)[name].as_str().unwrap();
        Credentials::new(part("accessKeyId"), part("secretAccessKey"))
    };
    let endpoint = option("endpoint");
    let store = match kind {
        "azure" => {
            Azure::new(option("container")).endpoint(endpoint).account_key(option("accountKey")).transport(wire).build()
        }
        "gcs" => Gcs::new(option("bucket")).endpoint(endpoint).credentials(keys()).transport(wire).build(),
        "dynamodb" => DynamoDb::new(option("table")).endpoint(endpoint).credentials(keys()).transport(wire).build(),
        _ => S3::new(option("bucket"))
            .endpoint(endpoint)
            .region(option("region"))
            .credentials(keys())
            .transport(wire)
            .build(),
    };
    store.unwrap()
}
