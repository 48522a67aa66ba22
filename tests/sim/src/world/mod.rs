//! Virtual time, processes, a network and a bucket.
//!
//! The world of the current [`run`] lives in a thread-local, so that the core's `Send` hosts, transports and callbacks
//! can all reach it.

mod bucket;
mod dialects;
mod executor;
mod faults;
mod http;
mod latency;
pub(crate) mod manual;
mod model;
mod network;
mod process;

pub use bucket::{Change, Guard, Object, expire_objects, keys_under, object, write_directly};
pub use dialects::Dialect;
pub use executor::{begin_call, sleep, spawn};
pub use faults::Faults;
pub use http::{Condition, Request, Response};
pub use latency::Latency;
pub use model::StoreModel;
pub use network::{Fate, script};
pub use process::Process;

use crate::counts::{Count, Counts};
use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// True time starts at 2026-01-15T12:00:00Z.
pub const EPOCH_MS: u64 = 1_768_478_400_000;

/// Sees what happens, and changes nothing.
pub trait Observer {
    fn sent(&self, _: &Request) {}
    fn accepted(&self, _: &Change) {}
    /// The sender has taken the answer in.
    fn answered(&self, _: &Request, _: &Response) {}
    /// Some task has run up to its next await.
    fn stepped(&self) {}
}

struct Nobody;
impl Observer for Nobody {}

pub struct Setup {
    pub seed: u64,
    pub store: StoreModel,
    pub latency: Latency,
    pub faults: Faults,
    pub trace: bool,
    /// A run that polls more often than this is taken to be spinning.
    pub max_steps: u64,
    pub observer: &'static dyn Observer,
}

impl Setup {
    /// No faults, and 10 ms each way.
    pub fn new(store: StoreModel) -> Self {
        let (latency, faults) = (Latency::Even(10..=10), Faults::default());
        Self { seed: 0, store, latency, faults, trace: false, max_steps: 100_000_000, observer: &Nobody }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Report<T> {
    /// The main task's output, or the first thing that went wrong.
    pub outcome: Result<T, String>,
    pub counts: Counts,
    pub requests: u64,
    /// A hash of every request, its signature included, with its time and its answer.
    pub trace_hash: u64,
    /// Empty unless the setup asked for it.
    pub trace: String,
}

impl<T> Report<T> {
    /// The output. Panics with the trace if there is none.
    pub fn unwrap(self) -> T {
        self.outcome.unwrap_or_else(|failure| panic!("{}{failure}", self.trace))
    }
}

struct World {
    setup: Setup,
    rng: fastrand::Rng,
    now: u64,
    executor: executor::Executor,
    nodes: Vec<process::Node>,
    network: network::Network,
    bucket: bucket::Bucket,
    counts: Counts,
    trace_hash: u64,
    trace: String,
    failure: Option<String>,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
}

/// `look` must not call the core or an observer, which may come back here.
fn with<T>(look: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(|world| look(world.as_mut().expect("this works only inside world::run")))
}

/// Runs `main` in a new world until it ends, or something [`fail`]s or panics.
pub fn run<T: 'static>(setup: Setup, main: impl Future<Output = T> + 'static) -> Report<T> {
    WORLD.set(Some(World {
        rng: fastrand::Rng::with_seed(setup.seed),
        setup,
        now: 0,
        executor: executor::Executor::default(),
        nodes: vec![process::Node::default()],
        network: network::Network::default(),
        bucket: bucket::Bucket::default(),
        counts: Counts::default(),
        trace_hash: 0,
        trace: String::new(),
        failure: None,
    }));
    let output = catch_unwind(AssertUnwindSafe(|| executor::block_on(main))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        fail(format!("panic: {}", text.unwrap_or_default()));
        None
    });
    let world = WORLD.take().expect("runs do not nest");
    let outcome = match (world.failure, output) {
        (None, Some(output)) => Ok(output),
        (failure, _) => Err(failure.unwrap_or_else(|| "the main task was killed".to_owned())),
    };
    let (counts, trace_hash, trace) = (world.counts, world.trace_hash, world.trace);
    Report { outcome, counts, requests: world.network.sent, trace_hash, trace }
}

impl World {
    fn note(&mut self, who: Process, text: impl FnOnce() -> String) {
        if self.setup.trace {
            self.trace += &format!("{:>4}.{:03} {:<4} {}\n", self.now / 1000, self.now % 1000, who.label(), text());
        }
    }
}

/// True time since the start, in ms.
pub fn now() -> u64 {
    with(|world| world.now)
}

pub fn requests_sent() -> u64 {
    with(|world| world.network.sent)
}

/// No process has a task, and no request is on its way.
pub fn is_idle() -> bool {
    with(|world| world.network.in_flight == 0 && world.executor.processes_are_idle())
}

/// Adds a line to the trace. `text` must not use the world.
pub fn note(text: impl FnOnce() -> String) {
    with(|world| world.note(world.executor.running, text));
}

pub fn count(count: Count) {
    with(|world| world.counts.note(count));
}

/// Ends the run after the current step.
pub fn fail(why: String) {
    with(|world| {
        world.note(Process::OUTSIDE, || format!("FAILED: {why}"));
        world.failure.get_or_insert(why);
    });
}

pub fn random(range: RangeInclusive<u64>) -> u64 {
    with(|world| world.rng.u64(range))
}

pub fn one_in(chances: u64) -> bool {
    random(1..=chances) == 1
}

pub fn pick<T: Copy>(choices: &[T]) -> T {
    choices[random(0..=choices.len() as u64 - 1) as usize]
}

/// When random faults stopped, if they have.
pub fn calm_since() -> Option<u64> {
    with(|world| world.network.calm_since)
}

/// While this is on, some of what the network holds up takes up to 14 minutes, which is within a signature's life.
pub fn allow_long_delays(allowed: bool) {
    with(|world| world.network.has_long_delays = allowed);
}

pub fn stop_faults() {
    with(World::stop_faults);
}

/// FNV-1a, a word at a time.
fn hash(start: u64, bytes: &[u8]) -> u64 {
    bytes.chunks(8).fold(start ^ 0xcbf2_9ce4_8422_2325, |hash, chunk| {
        let word = chunk.iter().fold(1, |word: u64, byte| word << 8 | u64::from(*byte));
        (hash ^ word).wrapping_mul(0x0100_0000_01b3).rotate_left(29)
    })
}
