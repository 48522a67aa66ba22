//! Ending a term that someone else holds.

use super::client::Client;
use crate::base::error::{Error, Result};
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::record::status::TermEnd;
use crate::register::keys::RecordId;
use crate::register::retry::Budget;
use std::sync::Arc;

/// True if this ended the term that `read` shows, or dropped a commit.
pub(crate) async fn revoke_term(
    client: &Client,
    id: &RecordId,
    mut read: Arc<RecordRead>,
    token: Option<u64>,
    abandon_commit: bool,
) -> Result<bool> {
    let budget = &mut Budget::new(&client.bucket, &id.name);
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
        match client.overwrite(budget, id, &read, next).await? {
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
