//! What a caller wants of a line, and what the line tells it to do.

use crate::base::duration::FOREVER;
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};
use crate::base::json::Json;
use crate::base::time::Moment;
use crate::record::format::Record;
use crate::record::lifetime::Keep;
use crate::record::queue::Mode;
use crate::record::read::{RecordRead, StoredRecord};
use crate::record::run::RunState;
use crate::record::updates::UpdateEntry;
use crate::store::Version;
use std::collections::BTreeMap;
use std::sync::Arc;

const DEFAULT_TTL_MS: u64 = 30_000;

#[derive(Clone)]
pub(crate) enum Want {
    /// One read.
    Look,
    Hold,
    /// A task's result, or else the lease to run it. With `is_new` the record is likely to be absent, and is not read first.
    Task {
        is_new: bool,
    },
    Change(Arc<dyn Change>),
    Share,
    /// The front of a queue that has no record, from which to go for one of several names.
    Turn,
    /// To see that a term which a release has passed on is collected.
    PassOn,
}

/// The caller's function from the old value to the new one, or to none. Another caller may run it, and more than once.
pub(crate) trait Change: MaybeSend + MaybeSync {
    fn apply<'a>(&'a self, old: Option<&'a Json>) -> BoxFuture<'a, Result<Option<Json>>>;
}

/// How a caller stands to the queue that waiters in all processes share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "js", derive(serde::Deserialize, tsify::Tsify), serde(rename_all = "lowercase"))]
pub(crate) enum Order {
    /// It may pass the queue.
    #[default]
    Any,
    /// It joins the queue if it has to wait, or has cause to think that others do.
    Lock,
    /// It always looks at the queue first.
    Fair,
    /// It revokes any holder.
    Steal,
}

#[derive(Clone)]
pub(crate) struct AcquireParams {
    pub(crate) ttl_ms: u64,
    pub(crate) wait_ms: u64,
    /// How long the heartbeat runs: 0 for none.
    pub(crate) renew_for_ms: u64,
    pub(crate) info: Option<Json>,
    pub(crate) order: Order,
    /// For a change.
    pub(crate) keep: Option<Keep>,
    /// Keep trying even if the store has never answered, which is otherwise taken for a wrong setting.
    pub(crate) outlasts_outage: bool,
}

impl Default for AcquireParams {
    fn default() -> Self {
        let (ttl_ms, order) = (DEFAULT_TTL_MS, Order::Any);
        Self { ttl_ms, wait_ms: 0, renew_for_ms: FOREVER, info: None, order, keep: None, outlasts_outage: false }
    }
}

pub(super) struct Caller {
    pub(super) want: Want,
    pub(super) params: AcquireParams,
    pub(super) arrived_ms: u64,
    pub(super) arrived_wall_ms: u64,
    /// Its answer may rest only on a read that began after this.
    pub(super) since: u64,
    pub(super) state: State,
    /// Its wait is over, and it is having its last try.
    pub(super) is_late: bool,
    /// For a task: the state of the record in which it last found something to do.
    pub(super) judged: Option<u64>,
    /// The number of its place.
    pub(super) place: Option<u64>,
    pub(super) told_busy: bool,
    pub(super) told_ahead: Option<u64>,
}

pub(super) enum State {
    Waiting,
    /// It has a term or a turn, and may yet come back to wait.
    Working,
    /// Its change is in a write, and only that write's fate can answer it.
    Riding,
    Answered(Answer),
}

impl Caller {
    pub(super) fn until_ms(&self) -> u64 {
        self.arrived_ms.saturating_add(self.params.wait_ms)
    }

    pub(super) fn mode(&self) -> Mode {
        if matches!(self.want, Want::Share) { Mode::Shared } else { Mode::Exclusive }
    }

    pub(super) fn follows_queue(&self) -> bool {
        matches!(self.params.order, Order::Lock | Order::Fair)
    }

    pub(super) fn is_change(&self) -> bool {
        matches!(self.want, Want::Change(_))
    }
}

pub(crate) enum Step {
    /// Until this time, or until it is woken.
    Wait(u64),
    Read(Option<Arc<RecordRead>>),
    /// Decide on this read, which shows the lease vacant or not.
    Judge(Arc<RecordRead>, bool),
    /// Begin a term over this read.
    Take(Arc<RecordRead>),
    /// Apply the waiting changes to this read.
    Update(Arc<RecordRead>),
    /// Find out what became of a write whose sender has gone.
    Settle(Arc<Batch>),
    /// Store a reader's record for these callers.
    Share(Vec<u64>),
    /// Go for one of several names.
    Go,
    /// This term is the caller's.
    Collect(Box<Term>),
    /// This term is the client's, and no caller will collect it.
    GiveBack(Box<Term>),
    List,
    /// Clear the dead from these places.
    Sweep(Vec<String>),
    StorePlace(Box<PlaceWrite>),
    ReportBusy(Option<Arc<RecordRead>>),
    /// With the number who go first.
    ReportQueued(u64),
    Answer(Answer),
}

impl Step {
    pub(super) const IDLE: Self = Self::Wait(u64::MAX);

    /// If this is a wait: `other`, or the shorter of two waits.
    pub(super) fn or(self, other: impl FnOnce() -> Self) -> Self {
        let Self::Wait(until_ms) = self else { return self };
        match other() {
            Self::Wait(other_ms) => Self::Wait(until_ms.min(other_ms)),
            step => step,
        }
    }
}

pub(crate) enum Answer {
    Done,
    Shared(Box<Term>),
    /// With the read that showed it, and how many are ahead in the queue.
    Busy(Option<Arc<RecordRead>>, u64),
    /// Others won every race until the deadline.
    Outraced,
    Failed(Error),
    Stopped,
}

/// A term whose first write has landed.
#[derive(Clone)]
pub(crate) struct Term {
    pub(crate) stored: StoredRecord,
    /// When that write was first sent.
    pub(crate) sent: Moment,
    /// The task's state before it was marked as started.
    pub(crate) run_before: RunState,
    /// If its token may be below an earlier record's: what the next must be.
    pub(crate) overdue_token: Option<u64>,
}

/// One write of changes, and all that it takes to send it again.
pub(crate) struct Batch {
    pub(crate) base: Option<Version>,
    pub(crate) base_seen: Moment,
    pub(crate) next: Record,
    pub(crate) entry: UpdateEntry,
    pub(crate) built: Moment,
    /// The term before it expired, or was revoked.
    pub(crate) takes_over: bool,
    /// For each caller: whether its change altered the value, or how it failed.
    pub(crate) outcomes: BTreeMap<u64, Result<bool>>,
}

pub(crate) struct PlaceWrite {
    pub(crate) file: String,
    pub(crate) version: Option<Version>,
    /// How many callers it stands for, and when the first of them came.
    pub(crate) count: u64,
    pub(crate) since_wall_ms: u64,
}
