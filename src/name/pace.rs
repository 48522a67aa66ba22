//! When a waiter lists the queue again: a little before those ahead should be done, judging by how fast it has moved.

use super::times::SUSPECT_MS;

const SHORTEST_SLEEP_MS: u64 = 10;
const LONGEST_SLEEP_MS: u64 = 10_000;
/// A turn takes four requests and some work.
const REQUESTS_A_TURN: u64 = 5;
/// Before the queue has moved, a slow request may mean no more than a crowd arriving.
const LONGEST_FIRST_GUESS_MS: u64 = 100;
/// After one slow turn the rest may be quick, and a waiter who oversleeps holds up all behind it.
const LONGEST_GUESS_MS: u64 = 500;
/// For each one ahead, in a queue that has long stood still.
const LONGEST_STALLED_MS: u64 = 2_000;
/// Where a key takes one write a second.
const THROTTLED_TURN_MS: u64 = 2_000;

#[derive(Default)]
pub(super) struct Pace {
    /// How many were ahead at the last look, and when that was.
    last: Option<(u64, u64)>,
    turn_ms: u64,
    moved_at_ms: u64,
}

impl Pace {
    pub(super) fn saw(&mut self, ahead: u64, now_ms: u64, request_ms: u64) {
        match self.last.replace((ahead, now_ms)) {
            Some((before, at_ms)) if ahead < before => {
                let longest_ms = (2 * self.turn_ms).clamp(LONGEST_FIRST_GUESS_MS, LONGEST_GUESS_MS);
                self.turn_ms = (now_ms.saturating_sub(at_ms) / (before - ahead)).min(longest_ms);
            }
            Some((1.., _)) => return,
            _ => self.turn_ms = (REQUESTS_A_TURN * request_ms).min(LONGEST_FIRST_GUESS_MS),
        }
        self.moved_at_ms = now_ms;
    }

    pub(super) fn has_stalled(&self) -> bool {
        self.last.is_some_and(|(_, at_ms)| at_ms >= self.moved_at_ms + SUSPECT_MS)
    }

    /// The dead going is no sign that the queue is moving.
    pub(super) fn swept(&mut self, ahead: u64) {
        self.last = self.last.map(|(_, at_ms)| (ahead, at_ms));
    }

    pub(super) fn sleep_ms(&self, ahead: u64, now_ms: u64, throttled: bool) -> u64 {
        let turn_ms = if throttled { THROTTLED_TURN_MS } else { self.turn_ms };
        let expected_ms = (turn_ms * ahead * 7 / 8).saturating_sub(turn_ms / 2).max(turn_ms / 2);
        let stalled_ms = now_ms.saturating_sub(self.moved_at_ms);
        let backed_off_ms = (ahead * (stalled_ms / 4).min(LONGEST_STALLED_MS)).min(stalled_ms);
        expected_ms.max(backed_off_ms).clamp(SHORTEST_SLEEP_MS, LONGEST_SLEEP_MS)
    }
}
