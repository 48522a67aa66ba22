//! Plays every path, those with the fewest faults and steps first, so that the failure it gives is the shortest.

use super::path::{Path, Prefix, Schedule};
use super::{Bounds, Mode, Played, play};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::{Condvar, Mutex};

#[derive(Default)]
pub struct Findings {
    /// Those that were played to their end.
    pub schedules: u64,
    /// Paths that were given up, since others stand for them.
    pub pruned: u64,
    /// Unless the mode is `Reduced`: a digest of what the clients heard and the bucket accepted, for each schedule.
    pub outcomes: BTreeSet<u64>,
    pub failure: Option<Prefix>,
}

#[derive(Default)]
struct Search {
    unplayed: BinaryHeap<Reverse<Prefix>>,
    playing: u64,
    findings: Findings,
}

impl Search {
    fn next(&mut self) -> Option<Prefix> {
        let Reverse(prefix) = self.unplayed.pop()?;
        if self.findings.failure.as_ref().is_some_and(|failure| *failure < prefix) {
            self.unplayed.clear();
            return None;
        }
        Some(prefix)
    }

    fn take_in(&mut self, Played { path, report }: Played) {
        let findings = &mut self.findings;
        match report.outcome {
            Ok(Some(outcome)) => {
                findings.schedules += 1;
                findings.outcomes.insert(outcome);
            }
            Ok(None) => findings.pruned += 1,
            Err(_) => findings.failure = findings.failure.take().into_iter().chain([path.taken]).min(),
        }
        self.unplayed.extend(path.branches.into_iter().map(Reverse));
    }
}

/// The findings are the same for any number of threads, but for the counts after a failure.
pub fn explore(bounds: Bounds, mode: Mode, threads: u64) -> Findings {
    let start = Search { unplayed: [Reverse(Prefix::default())].into(), ..Search::default() };
    let (shared, changed) = (Mutex::new(start), Condvar::new());
    let work = || {
        let mut search = shared.lock().unwrap();
        loop {
            if let Some(prefix) = search.next() {
                search.playing += 1;
                drop(search);
                let played = play(bounds, mode, Path::new(prefix, mode != Mode::Unreduced), false);
                search = shared.lock().unwrap();
                search.playing -= 1;
                search.take_in(played);
                changed.notify_all();
            } else if search.playing > 0 {
                search = changed.wait(search).unwrap();
            } else {
                return;
            }
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    shared.into_inner().unwrap().findings
}

/// The trace of one schedule, and what it broke. `None` if the scenario has no such schedule.
pub fn replay(bounds: Bounds, schedule: &Schedule) -> Option<(String, Result<(), String>)> {
    let given = Prefix { faults: 0, steps: u32::MAX, schedule: schedule.clone() };
    let Played { path, report } = play(bounds, Mode::Reduced, Path::new(given, false), true);
    (path.taken.schedule == *schedule).then(|| (report.trace, report.outcome.map(drop)))
}
