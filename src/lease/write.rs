//! Writes through a lease. The caller lets one run at a time for each handle.

use super::client::{Client, check_ttl};
use super::folder::remove_old_place;
use super::handle::{Handle, Phase};
use super::reader;
use super::records::RecordWrite;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::event::EventKind;
use crate::base::time::Moment;
use crate::name::{AcquireParams, Member, Step, Term, Want};
use crate::record::edit::{Edit, ValueEdit};
use crate::record::expiry::holder_deadline;
use crate::record::format::{PendingCommit, Record};
use crate::record::history::Fate;
use crate::record::read::StoredRecord;
use crate::record::status::TermEnd;
use crate::register::bucket::Bucket;
use crate::register::keys::RecordId;
use crate::register::retry::Budget;
use crate::register::swap::{Pacing, Swapped};
use crate::store::{Priority, StoreError};

/// A hung request is given up after a quarter of the ttl, while there is time to try again, but not sooner than this.
const MIN_ATTEMPT_MS: u64 = 400;

pub(crate) enum Written {
    Done,
    /// A commit must wait until this earlier one is published.
    Behind(PendingCommit),
}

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
        remove_old_place(&client.bucket, handle).await;
        return Box::pin(reader::release(client, handle, reader)).await;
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
    pacing(&client.bucket, handle).wait(&client.bucket).await;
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

/// `released` with the term of the caller in front of the line, if that one can take it.
fn begin_next_term(client: &Client, member: &Member<'_>, released: Record) -> Record {
    member.with(|line, now| {
        let Some((id, params)) = line.successor(now) else { return released };
        let Ok(mut next) = client.acquired(member.record, released.clone(), &params) else { return released };
        line.begin(id, &mut next, now);
        next
    })
}

/// Gives back a term that this client began, and that no caller will collect. If that fails, it expires.
pub(crate) async fn give_back_term(client: &Client, id: &RecordId, term: Term) {
    let handle = Handle::open(id, term.stored, term.sent, client.bucket.now(), 0);
    let _ = write(client, &handle, &handle.unused(term.run_before)).await;
}

fn pacing(bucket: &Bucket, handle: &Handle) -> Pacing {
    handle.with(|state| Pacing::since(Some(state.wrote_at)).within(bucket.now().until(state.deadline)))
}

pub(crate) async fn write(client: &Client, handle: &Handle, edit: &Edit) -> Result<Written> {
    edit.value.check()?;
    if handle.phase() == Phase::Open {
        pacing(&client.bucket, handle).wait(&client.bucket).await;
    }
    write_paced(client, handle, edit, None).await
}

/// With a `member` of the name's line, a release passes the lease on.
async fn write_paced(client: &Client, handle: &Handle, edit: &Edit, member: Option<&Member<'_>>) -> Result<Written> {
    let (bucket, name, releasing) = (&client.bucket, &handle.id.name, edit.end.is_some());
    reader::end_if_expired(bucket, handle);
    let (phase, ttl_ms) = handle.with(|state| (state.phase, state.ttl_ms));
    if !(phase == Phase::Open || phase == Phase::Releasing && releasing) {
        return Err(handle.lost());
    }
    let earlier_release = handle.with(|state| state.release.clone());
    let budget = &mut Budget::new(bucket, name).cap_attempt((ttl_ms / 4).max(MIN_ATTEMPT_MS));
    budget.raise_priority(if releasing || edit.carries_data() { Priority::Holder } else { Priority::Renewal });
    budget.reserve().await.map_err(|fault| Error::from(fault).about(name))?;
    loop {
        let (StoredRecord { record: mut next, version }, drained) =
            handle.with(|state| (state.stored.clone(), state.drained.clone()));
        if next.pending == drained {
            next.set_pending_commit(None);
        }
        if let (Some(earlier), Some(_)) = (next.pending_commit(), &edit.pending) {
            return Ok(Written::Behind(earlier));
        }
        next.write = bucket.nonce()?;
        edit.apply(&mut next, ttl_ms);

        // The write may land with no reply ever coming, so whatever it takes away is given up first.
        let sent = bucket.now();
        if let Some(member) = member {
            next = begin_next_term(client, member, next);
        }
        handle.update(|state| {
            state.deadline = state.deadline.or_sooner(holder_deadline(sent, ttl_ms));
            state.renew_at = state.renew_at.or_sooner(sent.plus(ttl_ms / 3));
            if releasing {
                (state.phase, state.release) = (Phase::Releasing, Some(edit.clone()));
            }
        });

        let write = RecordWrite::new(&handle.id, Some(&version), &next, pacing(bucket, handle));
        let error = match client.swap(budget, write).await {
            Swapped::Landed { version, .. } => {
                if reader::end_if_expired(bucket, handle) {
                    return Err(handle.lost());
                }
                landed(bucket, handle, edit, StoredRecord { record: next, version }, sent);
                return Ok(Written::Done);
            }
            Swapped::MovedOn { found, only_refused } => match found.stored.clone() {
                // An earlier write of this handle landed late, so this one did not.
                Some(stored) if stored.record.is_held_by(&handle.holder_id) => {
                    handle.update(|state| state.stored = stored);
                    if !budget.is_spent() {
                        continue;
                    }
                    StoreError::ConditionFailed.into()
                }
                found => {
                    let found = found.map(|stored| stored.record).unwrap_or_default();
                    let fate = edit.fate(handle.token, &next.write, &found, only_refused && earlier_release.is_none());
                    return term_ended(bucket, handle, fate, next, &found);
                }
            },
            Swapped::Unsettled(error) if edit.carries_data() => return Err(error.into_outcome_unknown().about(name)),
            Swapped::Unsettled(error) => return Err(error.about(name)),
            Swapped::Rejected(error) => error,
        };
        // This write never lands, so the holder is where it was before.
        handle.update(|state| (state.phase, state.release) = (phase, earlier_release));
        return Err(error.about(name));
    }
}

fn landed(bucket: &Bucket, handle: &Handle, edit: &Edit, stored: StoredRecord, sent: Moment) {
    let (now, id, released) = (bucket.now(), &handle.id, edit.end.is_some());
    handle.update(|state| {
        state.adopt(stored, sent, now);
        if released {
            state.phase = Phase::Released;
        }
    });
    bucket.report(
        if released { EventKind::Released } else { EventKind::Renewed },
        &id.name,
        handle.public_token(),
        None,
    );
}

/// Closes a handle whose write, `sent`, found that the term is over.
fn term_ended(bucket: &Bucket, handle: &Handle, fate: Fate, sent: Record, found: &Record) -> Result<Written> {
    let why = match (found.history.find(handle.token).map(|term| term.end), &found.holder) {
        (Some(TermEnd::Revoked), _) => "it was revoked".to_owned(),
        (None, _) if found.history.is_complete() => "its record was deleted".to_owned(),
        (_, Some(holder)) => format!("it expired, and {} has it now", quoted(&holder.label)),
        (_, None) => "it expired, and someone else has had it since".to_owned(),
    };
    let released = fate == Fate::Landed && !sent.is_held_by(&handle.holder_id);
    handle.update(|state| {
        (state.phase, state.problem) = (if released { Phase::Released } else { Phase::Lost }, Some(why));
        match fate {
            Fate::Landed => state.stored.record = sent,
            Fate::NeverLanded => state.release = None,
            Fate::Unknown => {}
        }
    });
    let (name, lost) = (&handle.id.name, handle.lost());
    if released {
        bucket.report(EventKind::Released, name, handle.public_token(), None);
    } else {
        bucket.report(EventKind::Lost, name, handle.public_token(), Some(lost.message()));
    }
    match fate {
        Fate::Landed => Ok(Written::Done),
        Fate::NeverLanded => Err(lost),
        Fate::Unknown => Err(term_forgotten().about(name)),
    }
}

fn term_forgotten() -> Error {
    Error::outcome_unknown("The lease has passed on, and its record no longer tells how this term ended.")
}
