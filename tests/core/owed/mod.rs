//! Jobs that get finished: inputs and markers, `coalesce`, caps and cooldowns, `force`, and what a status explains.

mod attempts;
mod coalesce;
mod force;
mod inputs;
mod stored;

use crate::world::*;
use bucket_lease::{CoalesceOptions, Error, Kind, LeaseStatus, Once, OnceOptions, Run, RunError};
use futures_util::future::{Either, select};
use futures_util::{FutureExt, TryStreamExt};
use std::future::{pending, ready};

const MARKERS: &str = "bucket-lease/pending/~owed/";
const DAY_MS: u64 = 86_400_000;

/// A new process, which spends no request on the store check.
fn process(bucket: &Bucket) -> Node {
    bucket.node_with(|builder| builder.label("runner").check_store(false))
}

fn with_input() -> OnceOptions {
    OnceOptions::new().input("tea")
}

/// Its result is the attempt.
async fn succeed(node: &Node, key: &str, options: OnceOptions) -> Result<Once<u64>, RunError<u64, Error>> {
    node.once(key, options, |run| ready(Ok(run.attempt()))).await
}

async fn throw(node: &Node, key: &str, options: OnceOptions) {
    let outcome = node.once(key, options, |_| ready(Err::<(), _>("down"))).await;
    assert!(matches!(outcome, Err(RunError::Job(_))), "{outcome:?}");
}

/// Requests take no time, so one poll gets as far as the job.
fn crash(bucket: &Bucket, key: &str, options: OnceOptions) {
    assert!(process(bucket).once(key, options, |_| pending::<Result<(), Error>>()).now_or_never().is_none());
    bucket.expire_leases();
}

async fn trigger(node: &Node) -> Result<u64, RunError<(), Error>> {
    node.coalesce("job", CoalesceOptions::new(), |_| ready(Ok(()))).await
}

/// Stores a step, and then fails.
async fn fail_after_a_step(run: Run) -> Result<(), Error> {
    run.step("charge", || ready(Ok::<_, Error>(1))).await?;
    Err(Error::new(bucket_lease::ErrorCode::Unavailable, "down"))
}

async fn unfinished(node: &Node) -> Vec<LeaseStatus> {
    node.unfinished("").try_collect().await.unwrap()
}

async fn owed(bucket: &Bucket) -> Vec<String> {
    unfinished(&process(bucket)).await.into_iter().map(|status| status.name).collect()
}

async fn status(bucket: &Bucket, kind: Kind, name: &str) -> LeaseStatus {
    process(bucket).inspect(kind, name).await.unwrap().unwrap()
}

/// The kinds of the requests that it has sent since this was last asked.
fn requests(node: &Node) -> String {
    Vec::from_iter(node.machine().sent.drain(..).map(|request| request.kind)).join(" ")
}

/// Lets the first `passed` requests through, and catches the next.
fn catch_after(node: &Node, passed: usize) -> Later<Caught> {
    for _ in 0..passed {
        drop(spawn(node.catch(EVERYTHING).map(|request| request.pass())));
    }
    Box::pin(node.catch(EVERYTHING))
}

/// Kills the process as it sends the request after the first `passed`, and gives that. `None` if `work` ends first.
async fn die_after(node: &Node, passed: usize, work: impl Future) -> Option<Caught> {
    let Either::Left((request, _)) = select(catch_after(node, passed), Box::pin(work)).await else { return None };
    node.fail(EVERYTHING, 503);
    Some(request)
}

/// What becomes of the request that a process sent as it died.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Lost,
    Lands,
    /// After others have looked for unfinished work, and done it.
    LandsLate,
}

/// Each fate of each of `count` requests.
fn crashes(count: usize) -> impl Iterator<Item = (usize, Fate)> {
    (0..count).flat_map(|passed| [Fate::Lost, Fate::Lands, Fate::LandsLate].map(|fate| (passed, fate)))
}
