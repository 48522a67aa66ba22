//! Judges the core's promises from what the bucket accepted, what callers were told, and true time.
//!
//! It shares no code with the core, and works out a task's state for itself. Of that it reads from a record only what a
//! write adds: the period that it claims, a step's result, or progress.

mod commits;
mod handles;
mod lifetimes;
mod locks;
mod objects;
mod periods;
mod queues;
mod record;
mod removal;
mod steps;
mod tasks;
mod terms;
mod traffic;
mod updates;
mod writes;

pub(crate) use commits::{OP_METADATA, Planned, Step};
pub(crate) use lifetimes::Keep;
pub(crate) use locks::LOCKED;
pub(crate) use periods::{Starts, Tick};
pub(crate) use queues::{Asking, PATIENT_MS, Party, Wants};
pub(crate) use record::{Value, record_key};
pub(crate) use tasks::TaskRules;
pub(crate) use writes::{Told, Write};

use crate::counts::Count;
use crate::world::{self, Change, Observer, Request, Response, StoreModel};
use bucket_lease::{Error, ErrorCode};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// Fails the run unless the condition holds.
macro_rules! require {
    ($condition:expr, $($why:tt)+) => {
        if let false = $condition {
            $crate::world::fail(format!($($why)+));
        }
    };
}
pub(crate) use require;

pub(crate) const OBJECT_PREFIX: &str = "objects/";
pub(crate) const FINAL_PREFIX: &str = "out/";

/// What a call was made for, which decides what its requests may do.
#[derive(Clone, Copy, Default)]
pub(crate) enum Intent {
    #[default]
    Lease,
    Resume,
    Update(Option<Keep>),
    Take,
    Erase,
    Sweep {
        dry_run: bool,
    },
    Task(TaskRules),
    Revoke {
        abandon_commit: bool,
    },
    Forget {
        steps: bool,
    },
}

#[derive(Default)]
struct Call {
    intent: Intent,
    began: u64,
    /// The token that it named, or first read.
    pinned: Option<u64>,
    /// How many records the bucket has accepted from it.
    writes: u32,
    /// As an operator's, it found readers to fence.
    met_readers: bool,
    update: updates::Update,
}

#[derive(Default)]
pub(crate) struct Judge {
    pub(crate) store_reports_time: bool,
    writers_date_writes: bool,
    deletes_are_fenced: bool,
    retention_ms: Option<u64>,
    /// By the record's key.
    books: BTreeMap<String, terms::Book>,
    calls: BTreeMap<u64, Call>,
    /// Writes through a lease, by the number in their value.
    writes: Vec<Write>,
    /// Results of steps and values of progress, by their number.
    saves: Vec<steps::Save>,
    handles: Vec<handles::Watched>,
    commits: commits::Commits,
    objects: objects::Objects,
    queues: queues::Queues,
    locks: locks::Locks,
    traffic: traffic::Traffic,
}

thread_local! {
    static JUDGE: RefCell<Judge> = RefCell::default();
}

pub(crate) fn judge<T>(ask: impl FnOnce(&mut Judge) -> T) -> T {
    JUDGE.with_borrow_mut(ask)
}

/// Starts afresh, for one run on `store`.
pub(crate) fn convene(store: &StoreModel, retention_ms: Option<u64>) -> &'static dyn Observer {
    JUDGE.set(Judge {
        store_reports_time: store.reports_time,
        writers_date_writes: store.is_table(),
        deletes_are_fenced: store.delete_conditions,
        retention_ms,
        ..Judge::default()
    });
    &Clerk
}

struct Clerk;

impl Observer for Clerk {
    fn sent(&self, request: &Request) {
        if request.is_put() && record::is_record(&request.key) {
            judge(|judge| judge.record_sent(request));
        } else if request.is_put() && queues::is_reader(&request.key) {
            judge(|judge| judge.locks.reader_sent(request));
        } else if request.listing && queues::is_entry(&request.key) {
            judge(|judge| judge.queue_listed(request));
        }
    }

    fn accepted(&self, change: &Change) {
        judge(|judge| match &change.request.key {
            key if judge.is_dry_run(change.request) => world::fail(format!("a dry run changed {key}")),
            key if record::is_record(key) && change.after.is_none() => judge.record_deleted(change),
            key if record::is_record(key) => judge.record_accepted(change),
            key if key.starts_with(FINAL_PREFIX) => judge.final_key_changed(change),
            key if key.starts_with(OBJECT_PREFIX) => judge.objects.changed(change),
            key if queues::is_entry(key) => judge.entry_changed(change),
            _ => judge.commits.staged(change),
        });
    }

    fn answered(&self, request: &Request, response: &Response) {
        if record::is_record(&request.key) && !request.listing {
            judge(|judge| judge.record_answered(request, response));
        } else if request.listing && request.key == queues::LOCK_FOLDER {
            judge(|judge| judge.lock_listed(request, response));
        }
    }

    fn stepped(&self) {
        judge(Judge::check_locks);
        judge(Judge::check_handles);
    }
}

impl Judge {
    /// The current task's requests belong to the returned call from now on.
    pub(crate) fn begin(&mut self, intent: Intent) -> u64 {
        let call = world::begin_call();
        self.calls.insert(call, Call { intent, began: world::now(), ..Call::default() });
        call
    }

    pub(crate) fn pin(&mut self, call: u64, token: u64) {
        self.calls.entry(call).or_default().pinned.get_or_insert(token);
    }

    fn intent(&self, call: u64) -> Intent {
        self.calls.get(&call).map(|call| call.intent).unwrap_or_default()
    }

    fn is_dry_run(&self, request: &Request) -> bool {
        matches!(self.intent(request.call), Intent::Sweep { dry_run: true })
    }

    fn book(&mut self, key: &str) -> &mut terms::Book {
        self.books.entry(key.to_owned()).or_default()
    }
}

/// No fault here is a matter of permissions, settings or bad input, so no error may say that it is.
pub(crate) fn expect_named(error: &Error, also: &[ErrorCode]) {
    world::note(|| format!("<- {error}"));
    match error.code() {
        ErrorCode::Unavailable => world::count(Count::Unavailable),
        code => require!(also.contains(&code), "an error that the faults do not explain: {error}"),
    }
}
