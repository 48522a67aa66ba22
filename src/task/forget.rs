//! `forget`: letting a job run again.

use super::attachments::remove_attachments;
use super::run::cooldown_left_ms;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::lease::client::Client;
use crate::lease::records;
use crate::record::format::Record;
use crate::record::run::{Failure, RunState, State, is_far_ahead};
use crate::record::status::TermEnd;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::Budget;
use std::sync::Arc;

/// True if something kept the job from running, or with `steps` if an unfinished job had saved work.
pub(crate) async fn forget(client: &Client, id: &RecordId, steps: bool) -> Result<bool> {
    let (bucket, budget) = (&client.bucket, &mut Budget::new(&client.bucket, &id.name));
    let mut read = Arc::new(records::read(budget, id).await?);
    let Some(token) = read.record().map(|record| record.token) else { return Ok(false) };
    let once = id.kind == Kind::Once;
    // A period far ahead was run by a wrong clock, and blocks all those before it.
    let now = read.store_time.unwrap_or_else(|| bucket.host.wall_ms());
    let bars_schedule = |run: &RunState| run.schedule.as_ref().is_some_and(|stored| stored.barred(now).count() > 0);
    // Fixed now, or a retry could forget the result of the run that this call allowed.
    let steps = steps || is_far_ahead(read.record().and_then(|record| record.saved.as_ref()?.period), now);
    let cooling = cooldown_left_ms(bucket, &read) > 0;
    let has_work = |record: &&Record| {
        let Record { token: current, run, .. } = record;
        let blocked = match run.state {
            State::Idle => false,
            State::Started(_) | State::Abandoned => true,
            State::Failed(Failure { like_crash, .. }) => like_crash || cooling,
            State::Finished => once,
        };
        let saved = steps && record.saved.is_some();
        *current == token && (blocked || is_far_ahead(run.finished_period(), now) || bars_schedule(run) || saved)
    };
    let mut tried = false;
    while let Some(mut next) = read.record().filter(has_work).cloned() {
        if client.time_to_vacancy(id, &read) > 0 {
            let (name, kind) = (quoted(&id.name), id.kind.name());
            let message = format!("{name} is running now. Let it end, or first `revoke` it with the kind \"{kind}\".");
            return Err(Error::new(ErrorCode::Busy, message).held_by(read.holder()));
        }
        next.end_term(TermEnd::Expired);
        next.run.state = State::Idle;
        if let Some(finish) = next.run.finished.as_mut().filter(|finish| is_far_ahead(finish.period, now)) {
            finish.period = Some(now);
        }
        if let Some(schedule) = &mut next.run.schedule {
            schedule.replaced.clear();
        }
        // The rerun that this allows must not repeat the steps that are known to be done.
        next.saved.take_if(|_| steps);
        if once {
            // A job that goes on from its steps goes on counting its attempts.
            let attempt = if next.saved.is_some() { next.run.attempt } else { 0 };
            (next.value, next.run) = (None, RunState { attempt, ..next.run.cleared() });
        }
        next.run.forgiven = next.run.attempt;
        tried = true;
        match client.overwrite(budget, id, &read, next).await? {
            Some(found) => read = found,
            None => break,
        }
    }
    Ok(remove_attachments(bucket, id, token).await? || tried)
}
