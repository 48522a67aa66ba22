//! A record as one read found it.

use super::format::{Record, token_at};
use crate::base::error::Error;
use crate::base::holder::Holder;
use crate::base::time::Moment;
use crate::register::retry::LATE_MS;
use crate::store::Version;
use serde::{Deserialize, Serialize};

/// A record, and the version that the store gave it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredRecord {
    pub(crate) record: Record,
    pub(crate) version: Version,
}

/// What one read showed. The default is a guess that there is no record.
#[derive(Clone, Default)]
pub(crate) struct RecordRead {
    pub(crate) stored: Option<StoredRecord>,
    /// The store's clock.
    pub(crate) store_time: Option<u64>,
    /// That clock is only this machine's so far.
    pub(crate) unproven: bool,
    /// The time of the last write, by the same clock. For a write of this client's, the latest that it can be.
    pub(crate) modified: Option<u64>,
    /// The time since the last write by the store's clock, which may overstate it by the store's slack.
    pub(crate) age_ms: Option<u64>,
    pub(crate) sent: Moment,
    pub(crate) arrived: Moment,
    /// When it was sent, among its client's calls and requests. 0 for a guess.
    pub(crate) order: u64,
    /// The body has a value that has ended, and that is left out of `stored`.
    pub(crate) has_ended_value: bool,
    /// It is no read, but a write of this client's that landed.
    pub(crate) own_write: bool,
    /// The read was denied, which may only mean that the record is absent and this client may not list.
    pub(crate) denial: Option<Error>,
}

impl RecordRead {
    pub(crate) fn record(&self) -> Option<&Record> {
        self.stored.as_ref().map(|stored| &stored.record)
    }

    /// What the next term follows: the record, or one that has had no term yet.
    pub(crate) fn record_or_new(&self, name: &str, wall_ms: u64) -> Record {
        let Some(record) = self.record() else {
            // Starting from the time keeps tokens rising even if an older record was deleted.
            let first_token = token_at(self.store_time.unwrap_or(wall_ms));
            return Record { name: name.to_owned(), token: first_token - 1, ..Record::default() };
        };
        let token_floor = record.token_floor.map(|floor| floor.max(self.store_time.map_or(0, token_at)));
        Record { token_floor: token_floor.max(self.overdue_token()), ..record.clone() }
    }

    /// A first token is the time, which puts it above those of any record that was removed. If this one was written long
    /// after that time, as by a process that paused or whose clock is slow: the least that the next token must be.
    pub(crate) fn overdue_token(&self) -> Option<u64> {
        let record = self.record()?;
        let written = match record.history.entries().count() + usize::from(record.holder.is_some()) {
            0 => self.store_time.or(self.modified),
            1 => self.modified,
            _ => None,
        };
        written.filter(|ms| *ms > record.token + LATE_MS).map(token_at)
    }

    /// A write's reply tells no time, so only a read can say whether its token is overdue, and what the next must be.
    pub(crate) fn may_be_overdue(&self) -> bool {
        self.own_write && self.overdue_token().is_some()
    }

    pub(crate) fn version(&self) -> Option<&Version> {
        self.stored.as_ref().map(|stored| &stored.version)
    }

    pub(crate) fn holder(&self) -> Option<Holder> {
        let holder = self.record()?.holder.as_ref()?;
        Some(Holder {
            label: holder.label.clone(),
            acquired_at_ms: holder.acquired_at,
            remaining_ms: self.age_ms.map(|age| holder.ttl_ms.saturating_sub(age)),
            info: holder.info.clone(),
        })
    }

    /// How much longer the job's last failure keeps it from running.
    pub(crate) fn cooldown_left_ms(&self, wall_ms: u64, slack_ms: u64) -> u64 {
        let Some(failed) = self.record().and_then(Record::just_failed) else { return 0 };
        let since_ms = wall_ms.saturating_sub(failed.at);
        // The callers' clocks are finer than the store's, and are believed as far as the store's agrees.
        let bounded = |age_ms: u64| since_ms.clamp(age_ms.saturating_sub(slack_ms), age_ms.saturating_add(slack_ms));
        // With only those, a runner's that is hours ahead must not keep the job from running for hours.
        failed.cooldown_ms.saturating_sub(self.age_ms.map_or(wall_ms.abs_diff(failed.at), bounded))
    }
}
