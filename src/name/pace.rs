//! When a waiter looks at the queue again: a little before those ahead should be done, judging by how fast it has moved.

use super::times::{SHORTEST_POLL_MS, SUSPECT_MS};

const LONGEST_SLEEP_MS: u64 = 10_000;
/// A turn takes four requests and some work.
const REQUESTS_A_TURN: u64 = 4;
/// Before the queue has moved, a slow request may mean no more than a crowd arriving.
const LONGEST_FIRST_GUESS_MS: u64 = 60;
/// After one slow turn the rest may be quick, and a waiter who oversleeps holds up all behind it.
const LONGEST_GUESS_MS: u64 = 500;
/// For each one ahead, in a queue that has long stood still.
const LONGEST_STALLED_MS: u64 = 2_000;
/// Where a key takes one write a second.
const THROTTLED_TURN_MS: u64 = 2_000;
/// Only a listing shows that the one ahead has given up, so the record stands in for no more looks than this.
const MAX_READS: u32 = 5;

#[derive(Default)]
pub(super) struct Pace {
    /// How many were ahead, and when: at the last listing, and at the one that the speed is measured from.
    last: Option<(u64, u64)>,
    first: Option<(u64, u64)>,
    turn_ms: u64,
    moved_at_ms: u64,
    /// Since the queue last moved.
    reads: u32,
}

impl Pace {
    pub(super) fn saw(&mut self, ahead: u64, now_ms: u64, request_ms: u64) {
        match self.last.replace((ahead, now_ms)) {
            Some(last @ (before, _)) if ahead < before => {
                let (before, at_ms) = *self.first.insert(self.first.filter(|first| first.0 >= before).unwrap_or(last));
                let longest_ms = (2 * self.turn_ms).clamp(LONGEST_FIRST_GUESS_MS, LONGEST_GUESS_MS);
                self.turn_ms = (now_ms.saturating_sub(at_ms) / (before - ahead)).min(longest_ms);
            }
            Some((1.., _)) => return,
            _ => (self.first, self.turn_ms) = (None, (REQUESTS_A_TURN * request_ms).min(LONGEST_FIRST_GUESS_MS)),
        }
        (self.moved_at_ms, self.reads) = (now_ms, 0);
    }

    /// Counts a read of the record in place of a listing, if another is allowed.
    pub(super) fn may_read(&mut self) -> bool {
        self.reads = self.reads.saturating_add(1);
        self.reads <= MAX_READS
    }

    /// The time of the last listing, if it found the queue standing still.
    pub(super) fn stalled_at_ms(&self) -> Option<u64> {
        self.last.map(|(_, at_ms)| at_ms).filter(|at_ms| *at_ms >= self.moved_at_ms + SUSPECT_MS)
    }

    /// Neither the wait for the dead nor their going tells how fast the queue moves.
    pub(super) fn swept(&mut self, ahead: u64) {
        (self.first, self.last) = (None, self.last.map(|(_, at_ms)| (ahead, at_ms)));
    }

    pub(super) fn sleep_ms(&self, ahead: u64, now_ms: u64, throttled: bool) -> u64 {
        let turn_ms = if throttled { THROTTLED_TURN_MS } else { self.turn_ms };
        let expected_ms = (turn_ms * ahead * 5 / 6).saturating_sub(turn_ms).max(turn_ms / 3);
        let stalled_ms = now_ms.saturating_sub(self.moved_at_ms);
        let backed_off_ms = (ahead * (stalled_ms / 4).min(LONGEST_STALLED_MS)).min(stalled_ms);
        expected_ms.max(backed_off_ms).clamp(SHORTEST_POLL_MS, LONGEST_SLEEP_MS)
    }
}
