//! Where a reader's lease differs from others. Readers that were let in together share one record, which any of them
//! renews and the last deletes. And once a reader has run out, it is over.

use super::client::Client;
use super::fenced::{end_if_expired, lose, write};
use super::folder::delete;
use super::handle::{Handle, Phase, Reader};
use crate::base::error::Result;
use crate::base::event::EventKind;
use crate::base::time::Moment;
use crate::name::Share;
use crate::record::edit::Edit;
use crate::record::read::StoredRecord;

/// How soon a reader looks again at a renewal that another is making.
const FOLLOW_MS: u64 = 50;

/// One reader's part in a renewal.
enum Part {
    Lose(String),
    Adopt(Box<(StoredRecord, Moment)>),
    Follow,
    /// For this many readers, if the client remembers them.
    Renew(Option<u64>),
}

fn with_share<T>(client: &Client, handle: &Handle, change: impl FnOnce(&mut Share) -> T) -> Option<T> {
    client.with_line(&handle.id, |line, _| line.memory.share.as_deref_mut().map(change))
}

/// Takes in another reader's renewal, or makes one for them all.
pub(super) async fn renew(client: &Client, handle: &Handle) -> Result<()> {
    let (bucket, now) = (&client.bucket, client.bucket.now());
    if end_if_expired(bucket, handle) || handle.phase() != Phase::Open {
        return Err(handle.lost());
    }
    let (sent, ttl_ms) = handle.with(|state| (state.sent, state.ttl_ms));
    let part = with_share(client, handle, |share| match &share.lost {
        Some(why) => Part::Lose(why.clone()),
        None if share.latest.1.monotonic > sent.monotonic => Part::Adopt(Box::new(share.latest.clone())),
        None if now.until(share.renewing_until) > 0 => Part::Follow,
        None => {
            share.renewing_until = now.plus(ttl_ms / 4);
            Part::Renew(Some(share.members.len() as u64))
        }
    });
    match part.unwrap_or(Part::Renew(None)) {
        Part::Lose(why) => lose(bucket, handle, why),
        Part::Adopt(latest) => handle.update(|state| state.adopt(latest.0, latest.1, bucket)),
        Part::Follow => handle.update(|state| state.renew_at = now.plus(FOLLOW_MS)),
        Part::Renew(count) => {
            handle.update(|state| state.stored.record.holder.iter_mut().zip(count).for_each(|(it, n)| it.count = n));
            let written = write(client, handle, &Edit::default()).await;
            let (phase, latest, problem) =
                handle.with(|it| (it.phase, (it.stored.clone(), it.sent), it.problem.clone()));
            with_share(client, handle, |share| match (phase, &written) {
                (Phase::Lost, _) => share.lost = problem,
                (_, Ok(_)) => (share.latest, share.renewing_until) = (latest, now),
                (_, Err(_)) => {}
            });
            written?;
        }
    }
    if handle.phase() == Phase::Lost { Err(handle.lost()) } else { Ok(()) }
}

/// False if this reader ran out, or a writer has passed it.
pub(super) async fn release(client: &Client, handle: &Handle, reader: Reader) -> Result<bool> {
    let (bucket, id) = (&client.bucket, &handle.id);
    // Its record would prove nothing: a late copy of its own write can bring back one that a writer deleted.
    end_if_expired(bucket, handle);
    handle.retire();
    match handle.with(|state| (state.phase, state.release.is_some())) {
        (Phase::Released, _) => return Ok(true),
        (Phase::Releasing, false) => {
            if with_share(client, handle, |share| share.members.len() > 1) == Some(true) {
                // The others may be about to release too, and can share the read.
                bucket.host.sleep(0).await;
            }
            let (read, _) = client.look(id).await.map_err(|error| error.about(&id.name))?;
            if read.record().is_some_and(|record| record.is_held_by(&handle.holder_id)) {
                handle.update(|state| state.release = Some(Edit::release(false)));
            } else {
                lose(bucket, handle, "it expired or was stolen, and a writer has had the lock since".to_owned());
            }
        }
        _ => {}
    }
    let is_last = with_share(client, handle, |share| {
        share.members.remove(&reader.member);
        share.members.is_empty()
    });
    // If the client has forgotten who shares the record, it is left to expire.
    if is_last.unwrap_or(reader.is_alone) {
        let deleted = delete(bucket, id).await;
        client.with_line(&bucket.layout.record(id.kind, &id.name)?, |line, _| line.stir());
        if handle.phase() != Phase::Lost {
            deleted.map_err(|error| error.about(&id.name))?;
        }
        client.with_line(id, |line, _| (line.memory.share, line.memory.watch) = (None, None));
    }
    if handle.phase() == Phase::Lost {
        return Ok(false);
    }
    handle.update(|state| state.phase = Phase::Released);
    bucket.report(EventKind::Released, &id.name, None, None);
    Ok(true)
}
