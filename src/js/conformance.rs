//! The conformance suite, as one operation.

use super::host::JsHost;
use super::output::Check;
use crate::base::host::{BoxFuture, Host};
use crate::custom::conformance::{Options, Stop, outcomes};
use crate::register::bucket::Bucket;
use futures_channel::mpsc::{UnboundedSender, unbounded};
use futures_util::StreamExt;
use futures_util::future::join;
use std::time::Duration;

/// On the store of `bucket`, under its prefix and with its timeout.
pub(super) async fn run(bucket: &Bucket, listed_keys: Option<usize>) -> Vec<Check> {
    let (sender, tasks) = unbounded();
    let (prefix, timeout) = (bucket.layout.probe(""), Duration::from_millis(bucket.timeout_ms));
    let mut options = Options::new().host(Spawning(sender)).prefix(prefix).timeout(timeout);
    if let Some(count) = listed_keys {
        options = options.listed_keys(count);
    }
    let (outcomes, ()) =
        join(outcomes(bucket.store.clone(), options), tasks.for_each_concurrent(None, |task| task)).await;
    let checks = outcomes.into_iter().map(|(check, outcome)| match outcome {
        Ok(()) => Check { check, status: "ok", message: None },
        Err(Stop::NotApplicable) => Check { check, status: "skipped", message: None },
        Err(Stop::Failed(problem)) => Check { check, status: "fail", message: Some(problem) },
    });
    checks.collect()
}

/// Hands the suite's racers back to `run`, since nothing runs outside an operation.
struct Spawning(UnboundedSender<BoxFuture<'static, ()>>);

impl Host for Spawning {
    fn wall_ms(&self) -> u64 {
        JsHost.wall_ms()
    }

    fn monotonic_ms(&self) -> u64 {
        JsHost.monotonic_ms()
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        JsHost.sleep(ms)
    }

    fn random(&self) -> Option<u128> {
        JsHost.random()
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        let _ = self.0.unbounded_send(task);
    }
}
