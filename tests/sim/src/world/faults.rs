//! Which faults strike, and when.

use super::process::TRUE_RATE;
use super::{Fate, Process, Request, World};
use crate::counts::Count;

const HOUR_MS: i64 = 3_600_000;
const LONG_DELAY_MS: u64 = 14 * 60_000;

/// Each fault with the most that its odds can be, in 1,000: for each request, each await or each new process.
const HIGHEST_ODDS: [(Count, u64); 22] = [
    (Count::RequestLost, 100),
    (Count::RequestLate, 200),
    (Count::Duplicated, 300),
    (Count::Resent, 200),
    (Count::ReplyLost, 250),
    (Count::ReplyLate, 150),
    (Count::EtagStripped, 50),
    (Count::Status404, 50),
    (Count::Status409, 80),
    (Count::Status429, 30),
    (Count::Status499, 120),
    (Count::Status5xx, 120),
    (Count::Status5xxApplied, 120),
    (Count::Outage, 25),
    (Count::Partition, 80),
    (Count::Paused, 80),
    (Count::Stalled, 80),
    (Count::Killed, 30),
    (Count::AllKilled, 8),
    (Count::WallJumped, 40),
    (Count::WallOff, 800),
    (Count::Drifting, 1000),
];

/// The default is none.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// In 1,000.
    pub odds: Vec<(Count, u64)>,
    /// Pauses, delays and outages are drawn around this long.
    pub scale_ms: u64,
    /// They stop after this many requests.
    pub for_requests: u64,
}

impl Faults {
    /// A random few, each at a random strength. Bugs hide from a mix of everything, in which little gets done.
    pub fn swarm(rng: &mut fastrand::Rng, scale_ms: u64, for_requests: u64) -> Self {
        let share = rng.u64(2..=5);
        let mut odds = Vec::new();
        for (fault, highest) in HIGHEST_ODDS {
            if rng.u64(0..share) == 0 {
                odds.push((fault, rng.u64(highest / 5..=highest)));
            }
        }
        Self { odds, scale_ms, for_requests }
    }
}

impl World {
    pub(super) fn stop_faults(&mut self) {
        if self.network.calm_since.is_none() {
            self.network.calm_since = Some(self.now);
            self.note(Process::OUTSIDE, || "no more random faults".to_owned());
        }
    }

    fn strikes(&mut self, fault: Count) -> bool {
        let odds = self.setup.faults.odds.iter().find(|(chosen, _)| *chosen == fault);
        let struck = self.network.calm_since.is_none() && odds.is_some_and(|(_, odds)| self.rng.u64(0..1000) < *odds);
        if struck {
            self.counts.note(fault);
        }
        struck
    }

    /// From a few round trips to several ttls.
    fn a_while(&mut self) -> u64 {
        let scale_ms = self.setup.faults.scale_ms;
        let longest_ms = [50, scale_ms / 2, scale_ms * 2, scale_ms * 2 + 3_000, scale_ms * 5];
        let longest_ms = longest_ms[self.rng.u64(0..5) as usize];
        self.rng.u64(longest_ms / 3..=longest_ms)
    }

    pub(super) fn spoil_clocks(&mut self, process: Process) {
        self.nodes[process.0].may_stall = self.rng.bool();
        if self.strikes(Count::Drifting) {
            // Mostly the extremes, where the margins are thinnest.
            let rate = self.rng.u64(TRUE_RATE - 300..=TRUE_RATE + 300).clamp(TRUE_RATE - 100, TRUE_RATE + 100);
            self.nodes[process.0].rate = rate;
            self.note(process, || format!("! clocks run at {rate}/{TRUE_RATE}"));
        }
        if self.strikes(Count::WallOff) {
            let ms = self.rng.i64(-9 * HOUR_MS..=9 * HOUR_MS);
            self.shift_wall_clock(process, ms);
        }
    }

    /// Called each time that one of the process's tasks is about to go on from an await.
    pub(super) fn disturb(&mut self, process: Process) {
        let may_stall = self.nodes[process.0].may_stall;
        if self.strikes(Count::WallJumped) {
            let ms = if self.rng.bool() { self.a_while().cast_signed() } else { self.rng.i64(0..3 * HOUR_MS) };
            let forward = may_stall || self.rng.bool();
            self.shift_wall_clock(process, if forward { ms } else { -ms });
        }
        let stall = may_stall && self.strikes(Count::Stalled);
        if stall || self.strikes(Count::Paused) {
            let ms = self.a_while();
            self.pause(process, ms, stall);
        } else if self.strikes(Count::Killed) {
            self.kill(process);
        } else if self.strikes(Count::AllKilled) {
            self.kill_all();
        }
    }

    pub(super) fn random_fate(&mut self, request: &Request) -> Fate {
        let sender = request.sender.0;
        if self.network.down_until <= self.now && self.strikes(Count::Outage) {
            self.network.down_until = self.now + self.a_while();
        }
        if self.network.down_until > self.now && self.network.calm_since.is_none() {
            return Fate::Rejected(503);
        }
        if self.nodes[sender].cut_off_until > self.now && self.network.calm_since.is_none() {
            return Fate::Vanishes;
        }
        let is_long = self.network.has_long_delays && self.rng.bool();
        let (write, ms) =
            (request.method != "GET", if is_long { self.rng.u64(0..LONG_DELAY_MS) } else { self.a_while() });
        // The request that meets a partition as it forms may get through, which leaves its write unsettled.
        if self.strikes(Count::Partition) {
            self.nodes[sender].cut_off_until = self.now + self.a_while();
            return if self.rng.bool() { Fate::Late(ms) } else { Fate::ReplyLost };
        }
        let fates = [
            (Count::RequestLost, true, Fate::Vanishes),
            (Count::RequestLate, true, Fate::Late(ms)),
            (Count::Duplicated, write, Fate::Duplicated(ms)),
            (Count::Resent, write, Fate::Resent(if self.rng.bool() { ms } else { 1 })),
            (Count::ReplyLost, true, Fate::ReplyLost),
            (Count::ReplyLate, true, Fate::ReplyLate(ms)),
            (Count::EtagStripped, request.is_put(), Fate::EtagStripped),
            (Count::Status404, request.is_put(), Fate::AppliedThen(404)),
            (Count::Status409, write, Fate::Rejected(409)),
            (Count::Status429, true, Fate::Rejected(429)),
            (Count::Status499, write, Fate::AppliedThen(499)),
            (Count::Status5xx, true, Fate::Rejected(if self.rng.bool() { 500 } else { 503 })),
            (Count::Status5xxApplied, write, Fate::AppliedThen(if self.rng.bool() { 500 } else { 504 })),
        ];
        let struck = fates.into_iter().find(|(fault, applies, _)| *applies && self.strikes(*fault));
        struck.map_or(Fate::Delivered, |(.., fate)| fate)
    }
}
