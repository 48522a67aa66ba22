//! The one write that a holder makes, which lands only while its term lasts.

use super::client::Client;
use super::handle::{Handle, Phase};
use super::records::RecordWrite;
use crate::base::error::{Error, Result, quoted};
use crate::base::event::EventKind;
use crate::base::time::Moment;
use crate::name::Member;
use crate::record::edit::Edit;
use crate::record::expiry::holder_deadline;
use crate::record::format::{PendingCommit, Record, check_room};
use crate::record::history::{Fate, HistoryEntry};
use crate::record::read::StoredRecord;
use crate::record::status::TermEnd;
use crate::register::bucket::Bucket;
use crate::register::retry::{Budget, LATE_MS};
use crate::register::swap::{Pacing, Swapped};
use crate::store::{Priority, StoreError};

/// A hung request is given up after a quarter of the ttl, while there is time to try again, but not sooner than this.
const MIN_ATTEMPT_MS: u64 = 400;

pub(crate) enum Written {
    Done,
    /// A commit must wait until this earlier one is published.
    Behind(PendingCommit),
}

pub(super) fn pacing(bucket: &Bucket, handle: &Handle) -> Pacing {
    handle.with(|state| Pacing::since(Some(state.wrote_at)).within(bucket.now().until(state.deadline)))
}

pub(crate) async fn write(client: &Client, handle: &Handle, edit: &Edit) -> Result<Written> {
    edit.value.check()?;
    if handle.phase() == Phase::Open {
        client.pace(&handle.id, pacing(&client.bucket, handle)).await;
    }
    write_paced(client, handle, edit, None).await
}

/// With a `member` of the name's line, a release passes the lease on.
pub(super) async fn write_paced(
    client: &Client,
    handle: &Handle,
    edit: &Edit,
    member: Option<&Member<'_>>,
) -> Result<Written> {
    let (bucket, name, releasing) = (&client.bucket, &handle.id.name, edit.end.is_some());
    // A new value takes the old one's end, and would be lost at once if that has passed unnoticed.
    if edit.has_value()
        && handle.with(|state| state.stored.record.value_end.is_some_and(|end| !end.implied))
        && !client.with_line(&handle.id, |line, now| line.is_sure_of_time(now))
    {
        Box::pin(client.look(&handle.id)).await.map_err(|error| error.about(name))?;
    }
    end_if_expired(bucket, handle);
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
        client.drop_ended_value(&handle.id, &mut next);
        edit.apply(&mut next, ttl_ms);
        if edit.has_value() {
            client.keep_value(&handle.id, &mut next, None)?;
        }
        if let Some(saved) = next.saved.as_ref().filter(|_| edit.has_value() && !releasing) {
            check_room(next.value.as_ref(), saved.size(), bucket.capabilities().max_data_bytes)?;
        }

        // The write may land with no reply ever coming, so whatever it takes away is given up first.
        let (sent, last_sent) = (bucket.now(), handle.with(|state| state.sent));
        // An old base is read again first, and by then another may be next in the queue.
        if let Some(member) = member.filter(|_| sent.since(last_sent) <= LATE_MS) {
            next = begin_next_term(client, member, next);
        }
        handle.update(|state| {
            state.deadline = state.deadline.or_sooner(holder_deadline(sent, ttl_ms));
            state.renew_at = state.renew_at.or_sooner(sent.plus(ttl_ms / 3));
            if releasing {
                (state.phase, state.release) = (Phase::Releasing, Some(edit.clone()));
            }
        });

        let write = RecordWrite::new(&handle.id, Some(&version), &next, pacing(bucket, handle)).seen_at(last_sent);
        let error = match client.swap(budget, write).await {
            Swapped::Landed { version, .. } => {
                if end_if_expired(bucket, handle) {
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
                    // A record made late, after this one was removed, may have begun with the same token.
                    let is_doubtful =
                        |first: &HistoryEntry| first.token == handle.token && first.last_write != next.write;
                    let is_old = bucket.now().since(last_sent) > LATE_MS;
                    let fate = match fate {
                        Fate::Landed if is_old && found.history.entries().next().is_some_and(is_doubtful) => {
                            if earlier_release.is_some() {
                                Fate::Unknown
                            } else {
                                Fate::NeverLanded
                            }
                        }
                        fate => fate,
                    };
                    return term_ended(bucket, handle, fate, next, &found);
                }
            },
            Swapped::Unsettled(error) if edit.carries_data() => return Err(error.into_outcome_unknown().about(name)),
            Swapped::Unsettled(error) => return Err(error.about(name)),
            Swapped::Rejected(error) => error,
        };
        // This write never lands, so the holder is where it was before, unless it has been lost meanwhile.
        if releasing && handle.phase() == Phase::Releasing {
            handle.update(|state| (state.phase, state.release) = (phase, earlier_release));
        }
        return Err(error.about(name));
    }
}

fn landed(bucket: &Bucket, handle: &Handle, edit: &Edit, stored: StoredRecord, sent: Moment) {
    let (id, released) = (&handle.id, edit.end.is_some());
    handle.update(|state| {
        state.adopt(stored, sent, bucket);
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

pub(super) fn term_forgotten() -> Error {
    Error::outcome_unknown("The lease has passed on, and its record no longer tells how this term ended.")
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

/// Some stores let `If-Match` bring a deleted key back, and a reader's record is deleted once it has run out. So its write
/// then proves nothing, before or after it is sent. True if this ended the lease.
pub(super) fn end_if_expired(bucket: &Bucket, handle: &Handle) -> bool {
    let expired = handle.reader.is_some() && handle.phase() == Phase::Open && !handle.has_time(bucket);
    if expired {
        lose(bucket, handle, "it ran out unrenewed, and a shared lock cannot be taken up again".to_owned());
    }
    expired
}

pub(super) fn lose(bucket: &Bucket, handle: &Handle, why: String) {
    handle.update(|state| (state.phase, state.problem) = (Phase::Lost, Some(why)));
    bucket.report(EventKind::Lost, &handle.id.name, None, Some(handle.lost().message()));
}
