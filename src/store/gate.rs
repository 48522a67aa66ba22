//! The cap on what is in flight to one store, and who goes next.

use crate::base::error::{Error, Result};
use crate::base::sync::{Signal, lock};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// How much may be in flight to one store at a time, from all of its clients. For [`Store::limits`](crate::Store::limits).
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "js", derive(serde::Deserialize, tsify::Tsify), serde(default))]
#[must_use]
pub struct Limits {
    requests: u64,
    bytes: u64,
    uploads: u64,
}

/// A Worker's request has six connections, and a renewal must find one free. The npm package sees where it runs.
const DEFAULT_UPLOADS: u64 = if cfg!(all(target_family = "wasm", not(feature = "js"))) { 4 } else { 64 };

impl Default for Limits {
    fn default() -> Self {
        Self { requests: 64, bytes: 64 * 1024 * 1024, uploads: DEFAULT_UPLOADS }
    }
}

impl Limits {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Requests of any kind. Default 64. An eighth of them is kept for holders' writes.
    pub fn requests(self, requests: u64) -> Self {
        Self { requests, ..self }
    }

    /// Bytes of objects' bodies. Default 64 MiB. A larger body is sent alone.
    pub fn bytes(self, bytes: u64) -> Self {
        Self { bytes, ..self }
    }

    /// A commit's transfers, and other uploads from 128 KiB. Default 64, and on wasm 4, to leave room for a renewal.
    pub fn uploads(self, uploads: u64) -> Self {
        Self { uploads, ..self }
    }
}

/// The first go first. Of the last two, whichever has waited longer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    Renewal,
    /// Any other write through a lease, and whatever settles a write.
    Holder,
    #[default]
    Ordinary,
    Transfer,
}

/// What one request counts for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) priority: Priority,
    pub(crate) bytes: u64,
    pub(crate) upload: bool,
}

/// How requests have ended.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) answered: u64,
    /// The last one to end had no answer.
    pub(crate) is_failing: bool,
}

#[derive(Default)]
pub(crate) struct Gate(Mutex<State>);

#[derive(Default)]
struct State {
    limits: Limits,
    requests: u64,
    bytes: u64,
    uploads: u64,
    arrivals: u64,
    /// A queue for each priority, by arrival.
    waiting: [BTreeMap<u64, Arc<Request>>; 4],
    traffic: Traffic,
}

/// A place in the queue, and once `granted` is raised, the right to send one request.
pub(crate) struct Permit<'a> {
    gate: &'a Gate,
    request: Arc<Request>,
}

struct Request {
    load: Load,
    arrival: u64,
    granted: Signal,
}

impl Permit<'_> {
    pub(crate) fn granted(&self) -> &Signal {
        &self.request.granted
    }
}

impl Gate {
    pub(crate) fn set_limits(&self, limits: Limits) -> Result<()> {
        if limits.requests.min(limits.bytes).min(limits.uploads) == 0 {
            return Err(Error::invalid("Each of the store's limits must be 1 or more."));
        }
        let mut state = lock(&self.0);
        state.limits = limits;
        state.admit();
        Ok(())
    }

    pub(crate) fn enter(&self, load: Load) -> Permit<'_> {
        let mut state = lock(&self.0);
        state.arrivals += 1;
        let request = Arc::new(Request { load, arrival: state.arrivals, granted: Signal::default() });
        state.waiting[load.priority as usize].insert(request.arrival, request.clone());
        state.admit();
        Permit { gate: self, request }
    }

    pub(crate) fn bytes_in_flight(&self) -> u64 {
        lock(&self.0).bytes
    }

    pub(crate) fn traffic(&self) -> Traffic {
        lock(&self.0).traffic
    }

    pub(crate) fn count(&self, answered: bool) {
        let traffic = &mut lock(&self.0).traffic;
        *traffic = Traffic { answered: traffic.answered + u64::from(answered), is_failing: !answered };
    }
}

impl State {
    fn fits(&self, load: &Load) -> bool {
        let Limits { requests, bytes, uploads } = self.limits;
        let kept = if load.priority <= Priority::Holder { 0 } else { requests.div_ceil(8).min(requests - 1) };
        self.requests < requests - kept
            && (load.bytes == 0 || self.bytes == 0 || self.bytes + load.bytes <= bytes)
            && (!load.upload || self.uploads < uploads)
    }

    /// The first in its own queue, if there is room for it.
    fn ready(&self, priority: Priority) -> Option<&Arc<Request>> {
        self.waiting[priority as usize].values().next().filter(|first| self.fits(&first.load))
    }

    fn next_to_admit(&self) -> Option<Arc<Request>> {
        use Priority::{Holder, Ordinary, Renewal, Transfer};
        let longest = || [self.ready(Ordinary), self.ready(Transfer)].into_iter().flatten().min_by_key(|it| it.arrival);
        self.ready(Renewal).or_else(|| self.ready(Holder)).or_else(longest).cloned()
    }

    /// Whether it was still waiting.
    fn dequeue(&mut self, request: &Request) -> bool {
        self.waiting[request.load.priority as usize].remove(&request.arrival).is_some()
    }

    fn admit(&mut self) {
        while let Some(request) = self.next_to_admit() {
            self.dequeue(&request);
            self.requests += 1;
            self.bytes += request.load.bytes;
            self.uploads += u64::from(request.load.upload);
            request.granted.raise();
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.gate.0);
        if !state.dequeue(&self.request) {
            state.requests -= 1;
            state.bytes -= self.request.load.bytes;
            state.uploads -= u64::from(self.request.load.upload);
        }
        state.admit();
    }
}
