//! Judges that scenario from what the bucket holds, and from the order in which calls and jobs began.

use crate::judge::require;
use crate::world::{self, Change, Observer};
use serde_json::Value;
use std::cell::RefCell;
use std::collections::BTreeMap;

pub(super) const SITE: &str = "site";
pub(super) const ORDERS: [&str; 3] = ["a", "b", "c"];
pub(super) const MAX_ATTEMPTS: u64 = 3;
const MARKERS: &str = "bucket-lease/pending/~owed/";

#[derive(Default)]
pub(crate) struct Ledger {
    /// Orders events that virtual time cannot tell apart.
    ticks: u64,
    /// When the latest call of `coalesce` that has resolved began, and when the latest run began that has returned.
    triggered: u64,
    built: u64,
    attempts: BTreeMap<&'static str, u64>,
    /// When each key was last written.
    written: BTreeMap<String, u64>,
}

thread_local! {
    static LEDGER: RefCell<Ledger> = RefCell::default();
}

pub(crate) fn ledger<T>(ask: impl FnOnce(&mut Ledger) -> T) -> T {
    LEDGER.with_borrow_mut(ask)
}

/// Starts afresh, for one run.
pub(crate) fn open() -> &'static dyn Observer {
    LEDGER.take();
    &Clerk
}

struct Clerk;

impl Observer for Clerk {
    fn accepted(&self, change: &Change) {
        ledger(|ledger| {
            let now = ledger.tick();
            ledger.written.insert(change.request.key.clone(), now);
            ledger.require_findable();
        });
    }
}

fn key_of(order: &str) -> String {
    format!("bucket-lease/once/{order}.json")
}

fn record(key: &str) -> Value {
    world::object(key).map_or(Value::Null, |object| serde_json::from_slice(&object.body).expect("a record is JSON"))
}

fn has_finished(order: &str) -> bool {
    record(&key_of(order))["run"]["state"] == "finished"
}

fn has_marker(name: &str) -> bool {
    !world::keys_under(&format!("{MARKERS}{name}@")).is_empty()
}

impl Ledger {
    pub(super) fn tick(&mut self) -> u64 {
        self.ticks += 1;
        self.ticks
    }

    pub(super) fn built(&mut self, started: u64) {
        self.built = self.built.max(started);
    }

    pub(super) fn triggered(&mut self, called: u64) {
        self.triggered = self.triggered.max(called);
        self.require_findable();
    }

    pub(super) fn order_started(&mut self, order: &'static str) {
        let attempts = self.attempts.entry(order).or_default();
        *attempts += 1;
        require!(*attempts <= MAX_ATTEMPTS, "{order} ran more often than its cap allows");
        self.require_findable();
    }

    pub(super) fn forgotten(&mut self, order: &'static str) {
        self.attempts.insert(order, 0);
    }

    fn require_findable(&self) {
        require!(
            self.built >= self.triggered || has_marker(SITE),
            "a trigger was lost: no run has served it, and none is on record"
        );
        for order in self.attempts.keys() {
            require!(
                has_marker(order) || has_finished(order),
                "{order} has begun and not finished, and cannot be found"
            );
        }
    }

    /// For a call of `unfinished` that `began` then. It is judged by the records that stood still meanwhile.
    pub(super) fn found(&self, began: u64, found: &[(String, bool)]) {
        for order in self.attempts.keys().filter(|order| self.written.get(&key_of(order)) < Some(&began)) {
            let is_listed = found.iter().any(|(name, _)| name == order);
            if record(&key_of(order))["holder"].is_null() {
                require!(is_listed != has_finished(order), "`unfinished` is wrong about {order}");
            }
        }
    }

    pub(crate) fn require_nothing_owed(&self) {
        require!(self.built >= self.triggered, "a trigger was never served");
        self.attempts.keys().for_each(|order| require!(has_finished(order), "{order} was never finished"));
        let left = world::keys_under(MARKERS);
        require!(left.is_empty(), "markers are left: {left:?}");
    }
}
