//! The public view of one read.

use super::client::Client;
use crate::base::duration::as_text;
use crate::record::calendar::{Calendar, MAX_TIME_MS};
use crate::record::read::RecordRead;
use crate::record::run::RunState;
use crate::record::saved::Saved;
use crate::record::schedule::ScheduleText;
use crate::record::status::{LeaseState, LeaseStatus, PastTerm, ScheduleStatus};

pub(crate) fn status(client: &Client, read: &RecordRead, vacant: bool) -> Option<LeaseStatus> {
    let (record, wall_ms) = (read.record()?, client.bucket.host.wall_ms());
    let cooldown_ms = read.cooldown_left_ms(wall_ms, client.bucket.capabilities().clock_slack_ms);
    let history = record.history.entries();
    Some(LeaseStatus {
        name: record.name.clone(),
        state: match record.holder {
            None => LeaseState::Free,
            Some(_) if vacant => LeaseState::Expired,
            Some(_) => LeaseState::Held,
        },
        token: record.token,
        holder: read.holder(),
        publishing: record.pending.is_some(),
        history: history.map(|it| PastTerm { token: it.token, label: it.label.clone(), end: it.end }).collect(),
        runs: record.runs(vacant),
        steps: record.saved.as_ref().map_or_else(Vec::new, Saved::step_names),
        abandoned: record.run.is_abandoned(vacant),
        retry_at_ms: (cooldown_ms > 0).then(|| wall_ms.saturating_add(cooldown_ms)),
        schedule: schedule(client, &record.run, read.store_time.unwrap_or(wall_ms).min(MAX_TIME_MS)),
        value: record.value.clone(),
        value_expires_at_ms: record.value_end.map(|end| end.at),
        input: record.run.input.clone(),
    })
}

/// `None` too if this client does not know its time zone.
fn schedule(client: &Client, run: &RunState, now: u64) -> Option<ScheduleStatus> {
    let stored = run.schedule.as_ref()?;
    let calendar = Calendar::of(&stored.current, client.find_zone)?;
    let (text, time_zone) = match stored.current.clone() {
        ScheduleText::Period { ms } => (as_text(ms), None),
        ScheduleText::Cron { text, time_zone } => (text, time_zone),
    };
    let due = calendar.start_of(now);
    let overdue = due > run.finished_period() && due >= stored.from;
    Some(ScheduleStatus { text, time_zone, due_ms: due, next_ms: calendar.after(now)?, overdue })
}
