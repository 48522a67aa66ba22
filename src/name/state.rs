//! All that a line holds. The other files are its transitions.

use super::caller::{Batch, Caller};
use super::memory::Memory;
use super::pace::Pace;
use crate::base::error::Error;
use crate::base::time::{Moment, spread};
use crate::store::Version;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// All that a line is told of the world, with each input.
pub(crate) struct Now<'a> {
    pub(crate) ms: u64,
    pub(crate) moment: Moment,
    /// Above that of every call and request so far. Clocks are too coarse to tell which of two began first.
    pub(crate) order: u64,
    pub(crate) timeout_ms: u64,
    pub(crate) clock_slack_ms: u64,
    /// A key takes one write a second.
    pub(crate) throttled: bool,
    pub(crate) random: &'a dyn Fn() -> u128,
}

impl Now<'_> {
    pub(super) fn jitter(&self, ms: u64) -> u64 {
        spread(ms, (self.random)())
    }
}

/// Callers are known by their order of arrival.
#[derive(Default)]
pub(crate) struct Line {
    pub(crate) memory: Memory,
    pub(super) callers: BTreeMap<u64, Caller>,
    /// Those that want the lease and may pass the queue. The others are in `queue`.
    pub(super) plain: BTreeSet<u64>,
    /// Those to wake when the record changes, and those to wake on any news of it.
    pub(super) tasks: BTreeSet<u64>,
    pub(super) listeners: BTreeSet<u64>,
    pub(super) queue: Queue,
    pub(super) under_way: UnderWay,
    /// The callers whose changes are being written, and that write once it is built.
    pub(super) riders: Vec<u64>,
    pub(crate) batch: Option<Arc<Batch>>,
    pub(super) contest: Contest,
    /// Some caller has asked for a value that ends.
    pub(crate) has_keep: bool,
    /// The store has answered, or may have taken a write.
    pub(super) was_reached: bool,
    /// Why the last request failed, until one succeeds.
    pub(crate) outage: Option<Error>,
    /// The output: callers that have something new to do.
    pub(super) woken: Vec<u64>,
}

/// Which caller is carrying out each kind of step. It has finished when it asks for its next, or leaves.
#[derive(Default, PartialEq)]
pub(super) struct UnderWay {
    /// With when it began.
    pub(super) read: Option<(u64, u64)>,
    pub(super) write: Option<u64>,
    pub(super) give_back: Option<u64>,
    pub(super) list: Option<u64>,
}

/// How the front has fared since this client's last term.
#[derive(Default)]
pub(super) struct Contest {
    pub(super) polls: u32,
    /// The token and the crowd that it first saw, and how long its quickest read took.
    pub(super) first: Option<(u64, u64)>,
    pub(super) quickest_ms: Option<u64>,
    /// Lost in a row, each time to find the lease vacant again.
    pub(super) races: u32,
    /// How recent the record was that the latest write was built on, and that of the latest which lost.
    pub(super) tried_on: u64,
    pub(super) lost_on: u64,
    /// Signs that another client is taking term after term.
    pub(super) shut_out: u32,
    /// The last state of the record that was left to others.
    pub(super) passed_over: Option<u64>,
    pub(super) giving_way: Option<GivingWay>,
    /// In a line for turns: the front has found every name taken.
    pub(super) all_taken: bool,
}

pub(super) enum GivingWay {
    AtNextVacancy,
    Since { token: u64, ms: u64 },
}

/// The queue that waiters in all processes share, as this line knows it.
#[derive(Default)]
pub(super) struct Queue {
    /// This line's callers who follow it. The first is its head.
    pub(super) callers: BTreeSet<u64>,
    pub(super) unplaced: BTreeSet<u64>,
    /// This line's, by number. Their keys all end in `nonce`.
    pub(super) places: BTreeMap<u64, Place>,
    pub(super) nonce: Option<String>,
    pub(super) highest: u64,
    /// Others' places in order, and those of them that are writers'.
    pub(super) others: Vec<String>,
    pub(super) writers: Vec<String>,
    /// The last listing showed readers, whom a writer will have to wait for.
    pub(super) has_readers: bool,
    /// When the last listing and the last sweep began.
    pub(super) listed: u64,
    pub(super) swept: u64,
    /// It was empty when a place was stored, and others who found it so may have stored theirs since.
    pub(super) is_in_doubt: bool,
    pub(super) pace: Pace,
    pub(super) list_at_ms: u64,
    /// When the first of those ahead could have died.
    pub(super) sweep_at_ms: u64,
}

impl Queue {
    pub(super) fn join(&mut self, id: u64) {
        self.callers.insert(id);
        self.unplaced.insert(id);
    }

    /// For others' places that no longer count.
    pub(super) fn forget(&mut self, is_gone: impl Fn(&String) -> bool) {
        self.others.retain(|file| !is_gone(file));
        self.writers.retain(|file| !is_gone(file));
    }

    pub(super) fn remove(&mut self, id: u64) {
        self.callers.remove(&id);
        self.unplaced.remove(&id);
    }
}

pub(super) struct Place {
    pub(super) file: String,
    /// Each with the number of this line's callers that were before it when it came.
    pub(super) members: BTreeMap<u64, u64>,
    pub(super) version: Option<Version>,
    pub(super) store_at_ms: u64,
    /// The record of a term names it as served, so no other may join it.
    pub(super) is_closed: bool,
}
