//! What a client remembers of a name while nobody is in its line. Forgetting it costs requests or time, never safety.

use super::times::THROTTLED_MS;
use crate::base::json::Json;
use crate::base::time::Moment;
use crate::record::expiry::Watch;
use crate::record::format::Record;
use crate::record::lifetime::StoreClock;
use crate::record::read::{RecordRead, StoredRecord};
use crate::record::run::RunState;
use lru::LruCache;
use std::collections::BTreeSet;
use std::sync::Arc;

const MAX_BYTES: usize = 8 * 1024 * 1024;
const MAX_PENDING: usize = 16;

#[derive(Default)]
pub(crate) struct Memory {
    pub(super) seen: Option<Seen>,
    /// The latest term that this client is known to have begun.
    pub(crate) own_token: Option<u64>,
    pub(crate) wrote_at: Option<Moment>,
    /// When the store last refused a write to this key for coming too soon.
    pub(crate) throttled_at: Option<Moment>,
    pub(crate) clock: Option<StoreClock>,
    /// Others use this lease too, so the record is unlikely to be as it was left.
    pub(crate) contended: bool,
    /// The latest time at which a timer has rung, so that waits end even if the clock stalls.
    pub(super) rang_at_ms: u64,
    pub(super) poll_at_ms: u64,
    /// While this client keeps the name busy: when to look for places, and the term in which it last did.
    pub(super) look_at_ms: u64,
    pub(super) looked_in: Option<u64>,
    pub(super) denied_until_ms: u64,
    /// Lets a series of single tries outlast a dead holder on a store that reports no time.
    pub(crate) watch: Option<Watch>,
    pub(super) pending: Vec<Pending>,
    /// What this client's updates are logged under.
    pub(crate) client_id: Option<String>,
    /// The last update had several callers.
    pub(crate) shared_update: bool,
    pub(crate) cached: Option<Cached>,
    /// Listing and deleting staged objects have been seen to be allowed.
    pub(crate) may_stage: bool,
    /// Under the key of a reader's record.
    pub(crate) share: Option<Box<Share>>,
}

/// For `refresh`: the value as it was last seen.
pub(crate) struct Cached {
    value: Option<Json>,
    /// By the store's clock.
    ends_at: Option<u64>,
    pub(crate) seen_at: Moment,
}

impl Cached {
    /// A value with a `keep` is left out: its end must hold even if this machine's clocks stand still.
    pub(crate) fn of(record: &Record, seen_at: Moment) -> Self {
        let value = record.value.clone().filter(|_| record.value_end.is_none_or(|end| end.implied));
        Self { value, ends_at: record.value_end.map(|end| end.at), seen_at }
    }
}

impl Memory {
    /// With its age, unless `retention` may have ended it.
    pub(crate) fn cached_value(&self, now: Moment) -> Option<(Json, u64)> {
        let Cached { value, ends_at, seen_at } = self.cached.as_ref()?;
        Some((value.clone().filter(|_| !self.may_be_past(*ends_at, now))?, now.since(*seen_at)))
    }

    /// Whether the store's clock may have reached `end`, if there is one.
    pub(super) fn may_be_past(&self, end: Option<u64>, now: Moment) -> bool {
        end.is_some_and(|at| self.clock.is_none_or(|clock| *clock.reading(now).end() >= at))
    }
}

/// The latest that is known of the record.
pub(super) struct Seen {
    pub(super) read: Arc<RecordRead>,
    /// It is as recent as a read that began then.
    pub(super) order: u64,
    pub(super) learned: u64,
    /// Goes up whenever the version changes, or the lease falls vacant.
    pub(super) state: u64,
    pub(super) is_vacant: bool,
    /// No write is to be built on it: the front reads again at its next poll.
    pub(super) is_spent: bool,
}

/// A write that begins a term, from just before it is sent until a caller has that term.
pub(crate) struct Pending {
    pub(crate) write: String,
    pub(crate) token: u64,
    pub(crate) sent: Moment,
    pub(crate) run_before: RunState,
    /// Who is to collect it.
    pub(crate) caller: Option<u64>,
}

/// A reader's record that several callers hold together.
pub(crate) struct Share {
    pub(crate) members: BTreeSet<u64>,
    /// Its latest write, and when that was sent.
    pub(crate) latest: (StoredRecord, Moment),
    /// Until then, one of them is renewing it.
    pub(crate) renewing_until: Moment,
    /// Why it is no longer held.
    pub(crate) lost: Option<String>,
}

impl Memory {
    pub(crate) fn is_throttled(&self, now: Moment) -> bool {
        self.throttled_at.is_some_and(|at| now.since(at) < THROTTLED_MS)
    }

    /// In a long outage it keeps the first and the latest, which are the likeliest to land.
    pub(crate) fn expect(&mut self, pending: Pending) {
        self.pending.push(pending);
        if self.pending.len() > MAX_PENDING {
            self.pending.remove(MAX_PENDING / 2);
        }
    }

    /// `None` if nothing is worth keeping. Only a lease is likely to be taken again by the client that left it.
    pub(super) fn at_rest(mut self, is_lease: bool) -> Option<Self> {
        let own_token = self.own_token.filter(|_| is_lease);
        self.seen
            .take_if(|seen| seen.read.record().is_none_or(|it| it.holder.is_some() || Some(it.token) != own_token));
        let remembers =
            self.watch.is_some() || self.cached.is_some() || self.share.is_some() || self.throttled_at.is_some();
        (own_token.is_some() || remembers || self.may_stage || !self.pending.is_empty()).then_some(self)
    }

    /// Roughly, in bytes.
    fn size(&self, key: &str) -> usize {
        let text = |json: &Option<Json>| json.as_ref().map_or(0, |json| json.text().len());
        let record = self.seen.as_ref().and_then(|seen| seen.read.record()).map_or(0, |record| {
            let saved = record.saved.as_ref().map_or(0, |saved| saved.size());
            size_of::<RecordRead>() + text(&record.value) + record.history.size() + saved
        });
        let cached = self.cached.as_ref().map_or(0, |cached| text(&cached.value));
        size_of::<Self>() + 2 * key.len() + record + cached + self.pending.len() * 2 * size_of::<Pending>()
    }
}

/// By client and key, within a limit on their total size.
pub(crate) struct Memories {
    kept: LruCache<(u64, String), Memory>,
    bytes: usize,
}

impl Default for Memories {
    fn default() -> Self {
        Self { kept: LruCache::unbounded(), bytes: 0 }
    }
}

impl Memories {
    pub(super) fn take(&mut self, key: &(u64, String)) -> Memory {
        self.kept.pop(key).inspect(|memory| self.bytes -= memory.size(&key.1)).unwrap_or_default()
    }

    pub(super) fn keep(&mut self, key: (u64, String), memory: Memory) {
        self.bytes += memory.size(&key.1);
        self.kept.put(key, memory);
        while self.bytes > MAX_BYTES
            && let Some((key, memory)) = self.kept.pop_lru()
        {
            self.bytes -= memory.size(&key.1);
        }
    }
}
