//! Following the clock of a store that shows it in each reply, and leaves it to writers to date their writes.

use crate::base::time::Moment;
use serde::{Deserialize, Serialize};

/// After this long the clock is read again before a write, since the allowance for drift keeps growing.
pub(crate) const READING_LIFE_MS: u64 = 5 * 60_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClockReading {
    /// When the last request that the store answered was sent.
    pub(crate) asked_at: Option<Moment>,
    /// The time in that answer.
    answer: Option<u64>,
    /// When an answer last showed that both of this machine's clocks had stood still, as in a paused VM.
    stall_seen_at: Moment,
    stalled_ms: u64,
}

impl ClockReading {
    /// The date for a write that is sent at `moment`. Like `Last-Modified`, it may be up to a second early.
    pub(crate) fn date_at(&self, moment: Moment) -> Option<u64> {
        // From the sending, since the store may have answered at once. By the clock that says more, since one may stall.
        let elapsed_ms = moment.since(self.asked_at?);
        // That clock may run 1% slow.
        Some(self.answer?.saturating_add(elapsed_ms).saturating_add(elapsed_ms.div_ceil(99)))
    }

    /// Takes in the time in an answer that has arrived `now`. Two answers may disagree by `slack_ms` with no stall.
    pub(crate) fn take(&mut self, asked_at: Moment, now: Moment, answer: Option<u64>, slack_ms: u64) {
        let ahead_of = |moment| answer.zip(self.date_at(moment)).map_or(0, |(told, own)| told.saturating_sub(own));
        if ahead_of(now) > slack_ms {
            // A write that is still unsettled may have been sent before an earlier stall was seen.
            let earlier_ms = if now.since(self.stall_seen_at) < READING_LIFE_MS { self.stalled_ms } else { 0 };
            (self.stall_seen_at, self.stalled_ms) = (now, earlier_ms.saturating_add(ahead_of(asked_at)));
        }
        (self.asked_at, self.answer) = (Some(asked_at), answer);
    }

    /// By how much a write that was sent at `sent` may be dated too early. Others count its ttl from that date.
    pub(crate) fn backdated_ms(&self, sent: Moment) -> u64 {
        if sent.monotonic < self.stall_seen_at.monotonic { self.stalled_ms } else { 0 }
    }
}
