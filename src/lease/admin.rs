//! Changing a record that someone else holds or held: `revoke` and `forget`.

use super::attachments::remove_attachments;
use super::run::cooldown_left_ms;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::cas::bucket::Bucket;
use crate::cas::records::{self, overwrite};
use crate::cas::retry::Budget;
use crate::model::keys::RecordId;
use crate::model::record::Record;
use crate::model::run::{Failure, RunState, State, is_far_ahead};
use crate::model::status::{Kind, TermEnd};

/// True if this ended the term, or dropped a commit.
pub(crate) async fn revoke(bucket: &Bucket, id: &RecordId, token: Option<u64>, abandon_commit: bool) -> Result<bool> {
    let budget = &mut Budget::new(bucket, &id.name);
    let mut read = records::read(budget, id).await?;
    let Some(first) = read.record().cloned() else { return Ok(false) };
    // Fixed now, or a retry could revoke the next holder.
    let token = token.unwrap_or(first.token);
    let has_work = |record: &Record| {
        record.token == token && (record.holder.is_some() || abandon_commit && record.pending.is_some())
    };
    if !has_work(&first) {
        return Ok(false);
    }
    // The commit that the last try was to drop, if there was no term left to end.
    let mut dropping = None;
    while let Some(mut next) = read.record().filter(|record| has_work(record)).cloned() {
        dropping = next.pending.clone().filter(|_| next.holder.is_none());
        next.end_term(TermEnd::Revoked);
        next.set_pending_commit(next.pending_commit().filter(|_| !abandon_commit));
        match overwrite(budget, id, &read, next).await? {
            Some(found) => read = found,
            None => return Ok(true),
        }
    }
    let Some(record) = read.record() else { return Ok(false) };
    if dropping.is_some() && record.pending != dropping {
        // The history does not say whether a later holder found the commit, and published it.
        let unknown = || Error::outcome_unknown("The commit was either dropped, or published by a later holder.");
        return (record.token == token).then_some(true).ok_or_else(unknown);
    }
    if first.holder.is_none() {
        return Ok(false);
    }
    let term = record
        .history
        .find(token)
        .ok_or_else(|| Error::outcome_unknown("The term is over, and has left the history."))?;
    Ok(term.end == TermEnd::Revoked)
}

/// True if something kept the job from running, or with `steps` if an unfinished job had saved work.
pub(crate) async fn forget(bucket: &Bucket, id: &RecordId, steps: bool) -> Result<bool> {
    let budget = &mut Budget::new(bucket, &id.name);
    let mut read = records::read(budget, id).await?;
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
        if records::time_to_vacancy(bucket, id, &read, &mut None) > 0 {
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
        tried = true;
        match overwrite(budget, id, &read, next).await? {
            Some(found) => read = found,
            None => break,
        }
    }
    Ok(remove_attachments(bucket, id, token).await? || tried)
}
