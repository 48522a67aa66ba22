//! Renewing, setting the value and releasing. The caller lets one write run at a time for each handle.

use super::client::{Client, check_ttl};
use super::fenced::{Written, pacing, term_forgotten, write, write_paced};
use super::folder::remove_old_place;
use super::handle::{Handle, Phase};
use super::reader;
use crate::base::error::{ErrorCode, Result};
use crate::name::{AcquireParams, Step, Term, Want};
use crate::record::edit::{Edit, ValueEdit};
use crate::register::keys::RecordId;

pub(crate) async fn renew(client: &Client, handle: &Handle, ttl_ms: Option<u64>) -> Result<()> {
    if handle.reader.is_some() {
        return Box::pin(reader::renew(client, handle)).await;
    } else if let Some(ttl_ms) = ttl_ms {
        check_ttl(&client.bucket, ttl_ms)?;
        handle.update(|state| state.ttl_ms = ttl_ms);
    }
    write(client, handle, &Edit::default()).await?;
    // The renewal may have landed just before a takeover.
    if handle.phase() == Phase::Lost { Err(handle.lost()) } else { Ok(()) }
}

pub(crate) async fn set_value(client: &Client, handle: &Handle, value: ValueEdit) -> Result<()> {
    write(client, handle, &Edit { value, ..Edit::default() }).await.map(drop)
}

/// False if the lease was lost; if `edit` has a value, an error instead.
pub(crate) async fn release(client: &Client, handle: &Handle, edit: Edit) -> Result<bool> {
    edit.value.check()?;
    if let Some(reader) = handle.reader {
        let released = Box::pin(reader::release(client, handle, reader)).await;
        remove_old_place(&client.bucket, handle).await;
        return released;
    }
    let has_value = edit.has_value();
    let outcome = match (handle.phase(), handle.with(|state| state.release.clone())) {
        (Phase::Open | Phase::Releasing, None) => pass_on(client, handle, &edit).await,
        // An earlier release with another value may have landed.
        (_, Some(earlier)) if has_value && earlier.value != edit.value => Err(handle.lost()),
        (Phase::Open | Phase::Releasing, Some(earlier)) => pass_on(client, handle, &earlier).await.map_err(|error| {
            // An earlier copy may still land.
            if has_value && error.code() != ErrorCode::Lost { error.into_outcome_unknown() } else { error }
        }),
        (Phase::Released, Some(_)) => Ok(Written::Done),
        (Phase::Lost, Some(_)) => Err(term_forgotten()),
        _ => Err(handle.lost()),
    };
    remove_old_place(&client.bucket, handle).await;
    match outcome {
        Ok(_) => Ok(true),
        Err(error) if error.code() == ErrorCode::Lost && !has_value => Ok(false),
        Err(error) => Err(error.about(&handle.id.name)),
    }
}

/// Releases after guarded work, whose own outcome matters more than a store that cannot be reached.
pub(crate) async fn release_after_work(client: &Client, handle: &Handle, edit: Edit) -> Result<()> {
    if handle.phase() == Phase::HandedOff {
        return Ok(());
    }
    let released = release(client, handle, edit).await;
    handle.retire();
    match released {
        Ok(true) => Ok(()),
        Ok(false) => Err(handle.lost()),
        Err(error) if handle.phase() == Phase::Lost => Err(error),
        Err(error) => {
            let message = format!("The release failed, so the lease will be free after its ttl. {}", error.message());
            client.bucket.warn_of("release", &handle.id.name, &message);
            Ok(())
        }
    }
}

/// Releases, and in the same write begins the term of this client's next caller, if there is one.
async fn pass_on(client: &Client, handle: &Handle, edit: &Edit) -> Result<Written> {
    client.pace(&handle.id, pacing(&client.bucket, handle)).await;
    let member = client.join(&handle.id, Want::PassOn, AcquireParams::default());
    let written = write_paced(client, handle, edit, Some(&member)).await;
    member.with(|line, now| line.released(member.id, now));
    // A caller that has gone, or that nobody polls, must not leave the lease taken.
    loop {
        match member.next(false) {
            (Step::Wait(until_ms), woken) => member.wait(until_ms, woken).await,
            (Step::GiveBack(term), _) => Box::pin(give_back_term(client, &handle.id, *term)).await,
            _ => return written,
        }
    }
}

/// Gives back a term that this client began, and that no caller will collect. If that fails, it expires.
pub(crate) async fn give_back_term(client: &Client, id: &RecordId, term: Term) {
    let handle = Handle::open(id, term.stored, term.sent, &client.bucket, 0);
    let _ = write(client, &handle, &handle.unused(term.run_before)).await;
}
