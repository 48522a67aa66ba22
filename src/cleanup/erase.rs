//! `erase`: removing what users stored under a name, and keeping what the promises rest on.

use crate::acquire::pass_through;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::commit::sweep::remove_abandoned;
use crate::lease::client::Client;
use crate::lease::folder::Folder;
use crate::lease::markers;
use crate::name::Order;
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::record::run::State;
use crate::record::status::TermEnd;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::{Budget, LATE_MS};
use crate::task::attachments::remove_attachments;
use crate::task::run::cooldown_left_ms;

/// With no `kind`, of every kind. True if a record held anything.
pub(crate) async fn erase(client: &Client, name: &str, kind: Option<Kind>) -> Result<bool> {
    let mut ids = Vec::new();
    for kind in kind.map_or(vec![Kind::Lease, Kind::Once, Kind::Every], |kind| vec![kind]) {
        let id = client.bucket.layout.record(kind, name)?;
        // So that BUSY seldom comes after one of them has been erased.
        let (read, _) = client.look(&id).await?;
        check_vacant(client, &id, &read)?;
        ids.push((id, read));
    }
    let mut erased = false;
    for (id, mut read) in ids {
        let budget = &mut Budget::new(&client.bucket, name);
        while let Some(record) = read.record() {
            check_vacant(client, &id, &read)?;
            if record.pending.is_some() || record.readers {
                // A commit that was accepted must be published, and only a holder can be sure that no reader is left.
                pass_through(client, name, Order::Any).await?;
                read = client.look(&id).await?.0;
                continue;
            }
            let mut next = without_data(record.clone(), id.kind);
            if next.to_json()? == record.to_json()? && !read.has_ended_value {
                break;
            }
            erased = true;
            // A cooldown counts from the record's last write, so one that is over would start again.
            if let (State::Failed(failure), 0) = (&mut next.run.state, cooldown_left_ms(&client.bucket, &read)) {
                failure.cooldown_ms = 0;
            }
            let marker = record.run.marker.filter(|_| next.run.marker.is_none());
            if let Some(newer) = client.overwrite(budget, &id, &read, next).await? {
                read = newer;
                continue;
            } else if let Some(marker) = marker {
                markers::remove(&client.bucket, &id, marker, read.sent).await;
            }
            break;
        }
        // With no record, no token that is handed out from now on is below this. Only the store's time can tell.
        let slack_ms = client.bucket.capabilities().clock_slack_ms;
        let least = read.store_time.filter(|_| !read.unproven).map_or(0, |now| now.saturating_sub(LATE_MS + slack_ms));
        let token = read.record().map_or(least, |it| it.token);
        erased |= remove_objects(client, &id, token).await?;
    }
    Ok(erased)
}

fn check_vacant(client: &Client, id: &RecordId, read: &RecordRead) -> Result<()> {
    if client.time_to_vacancy(id, read) == 0 {
        return Ok(());
    }
    let (name, kind) = (quoted(&id.name), id.kind.name());
    let message = format!("{name} is held now. Erase it later, or first `revoke` it with the kind \"{kind}\".");
    Err(Error::new(ErrorCode::Busy, message).held_by(read.holder()))
}

fn without_data(mut record: Record, kind: Kind) -> Record {
    record.end_term(TermEnd::Expired);
    // Its steps and its fingerprint are about to go, so nothing could tell what a rerun would repeat.
    if kind == Kind::Once && matches!(record.run.state, State::Started(_) | State::Failed(_)) {
        record.run.state = State::Abandoned;
    }
    (record.run.fingerprint, record.run.input) = (None, None);
    record.run.marker.take_if(|_| kind == Kind::Once);
    record.run.log.iter_mut().for_each(|attempt| (attempt.label, attempt.error) = (String::new(), None));
    Record { value: None, value_end: None, saved: None, history: record.history.without_labels(), ..record }
}

/// Those of the terms up to `token`, which are over.
async fn remove_objects(client: &Client, id: &RecordId, token: u64) -> Result<bool> {
    let bucket = &client.bucket;
    if id.kind != Kind::Lease {
        return remove_attachments(bucket, id, token).await;
    }
    if bucket.check_holds_objects().is_ok() {
        remove_abandoned(bucket, &id.name, token + 1, None).await?;
    }
    if Folder::of(client, &id.name).clear().await? {
        return Ok(false);
    }
    let message =
        format!("{} has waiters or readers, whose labels and `info` are left. Erase it again later.", quoted(&id.name));
    Err(Error::new(ErrorCode::Busy, message))
}
