//! Pacing by the size of the crowd, so that a name gets about as many requests from many clients as from a few.
//!
//! On average as many terms go by during one wait as there are clients waiting (Little's law). So each winner folds the
//! terms that it sat out into the record's `crowd`, and every waiter spaces its tries by that.

use super::state::{Line, Now};
use super::times::{LONGEST_POLL_MS, SLOT_MS};
use crate::record::format::Record;
use crate::record::read::RecordRead;

const MAX_CROWD: u64 = 10_000;
/// The estimate is an average over about this many terms.
const TERMS_AVERAGED: u64 = 8;

impl Line {
    fn crowd(&self) -> u64 {
        self.record().map_or(0, |record| record.crowd.min(MAX_CROWD))
    }

    /// Several clients are being served, so none is shutting the others out.
    pub(super) fn is_crowded(&self) -> bool {
        self.crowd() > 1
    }

    /// The terms that have begun since the front first looked.
    fn sat_out(&self) -> u64 {
        let tokens = self.record().zip(self.contest.first);
        // More than that is a jump to the store's time.
        tokens
            .map(|(record, (first, _))| record.token.saturating_sub(first))
            .filter(|terms| *terms <= MAX_CROWD)
            .unwrap_or(0)
    }

    /// Takes note of a read that the front has seen.
    pub(super) fn watch_crowd(&mut self, read: &RecordRead) {
        let (contest, took_ms) = (&mut self.contest, read.sent.until(read.arrived));
        contest.first = contest.first.or(read.record().map(|record| (record.token, record.crowd)));
        contest.quickest_ms = Some(contest.quickest_ms.map_or(took_ms, |ms| ms.min(took_ms)));
    }

    /// The `crowd` of the record `next`, which begins a term of this client's.
    pub(crate) fn count_crowd(&self, next: &Record, now: &Now<'_>) -> u64 {
        if self.seen().is_some_and(|seen| seen.read.age_ms > Some(2 * LONGEST_POLL_MS)) {
            0
        } else if !self.repeats(now) || now.throttled {
            // Where a key takes one write a second, its last writer often gets the next even in a crowd.
            (self.crowd() * (TERMS_AVERAGED - 1) + self.sat_out()) / TERMS_AVERAGED
        } else if next.holder.is_none() && self.memory.contended {
            // An update that went straight on tells nothing of the others.
            self.crowd()
        } else {
            // Nobody came between two of its terms, so the crowd is smaller than it seemed, or is being shut out.
            self.crowd() / 2
        }
    }

    /// The time between the caller's tries, if the whole crowd is to make one in each slot. It hurries once it has
    /// waited longer than most, and as its wait runs out.
    pub(super) fn crowd_pause_ms(&self, id: u64, now: &Now<'_>) -> u64 {
        // While a burst is being served, the estimate rises as the crowd shrinks.
        let (caller, crowd) = (&self.callers[&id], self.crowd().min(self.contest.first.map_or(0, |(_, crowd)| crowd)));
        let write_ms = if now.throttled { SLOT_MS.1 } else { self.contest.quickest_ms.unwrap_or(0).min(SLOT_MS.0) };
        let slot_ms = if caller.is_change() { write_ms } else { 2 * write_ms };
        let pause_ms = crowd * slot_ms * crowd / crowd.max(self.sat_out()).max(1);
        pause_ms.min(caller.until_ms().saturating_sub(now.ms) / 2).min(LONGEST_POLL_MS)
    }
}
