//! What a record says of its task: its attempts, and the saved work that a new one goes on from.

use super::format::Record;
use super::run::{Attempt, Failure, RunState, State};
use super::saved::Saved;
use super::status::{RunOutcome, RunStatus};
use crate::base::json::Json;

impl Record {
    /// Makes the term that has just begun an attempt at the task.
    pub(crate) fn begin_run(&mut self, run: RunState) {
        // A stored step may be older than the call that this run is for.
        self.saved.take_if(|_| run.coalesces);
        self.run = run;
        let (at, label) = self.holder.as_ref().map(|holder| (holder.acquired_at, holder.label.clone())).unzip();
        self.run.log_attempt(self.token, at, label.unwrap_or_default());
    }

    /// The failure that was the record's last term.
    pub(crate) fn just_failed(&self) -> Option<Failure> {
        let State::Failed(failure) = self.run.state else { return None };
        (failure.token == self.token).then_some(failure)
    }

    pub(crate) fn runs(&self, vacant: bool) -> Vec<RunStatus> {
        let status = |entry: &Attempt| RunStatus {
            outcome: match entry.outcome {
                RunOutcome::Running if vacant || entry.token != self.token => RunOutcome::Crashed,
                outcome => outcome,
            },
            attempt: entry.attempt,
            started_at_ms: entry.started_at,
            ended_at_ms: entry.ended_at,
            period_start_ms: entry.period,
            exit_code: entry.exit_code,
            label: entry.label.clone(),
            error: entry.error.clone(),
        };
        self.run.log.iter().map(status).collect()
    }

    /// What the present attempt goes on from.
    pub(crate) fn saved_for_attempt(&self) -> Option<&Saved> {
        self.saved.as_ref().filter(|saved| saved.period == self.run.attempted_period)
    }

    pub(crate) fn progress(&self) -> Option<&Json> {
        self.saved_for_attempt()?.progress.as_ref()
    }

    /// What the present attempt has saved, to add to. It replaces what an earlier period left.
    pub(crate) fn saving(&mut self) -> &mut Saved {
        let earlier = self.saved_for_attempt().cloned().unwrap_or_default();
        self.saved.insert(Saved {
            period: self.run.attempted_period,
            fingerprint: self.run.fingerprint.clone(),
            ..earlier
        })
    }
}
