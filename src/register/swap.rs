//! Compare-and-swap: the one loop that sends a conditional write and finds out whether it landed.
//!
//! Any reply but a plain success can hide a write that landed, even a failed condition, since browsers and proxies
//! resend requests on their own. So the key is read back, and a [`ReadBack`] says what it shows.

use super::bucket::Bucket;
use super::check::enforces_alternate_form;
use super::retry::{Budget, LATE_MS, WRITE_INTERVAL_MS};
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::time::Moment;
use crate::store::{Action, Body, GetReply, ObjectHeaders, Priority, StoreError, Version};

pub(crate) struct Write<'a> {
    pub(crate) key: &'a str,
    pub(crate) body: &'a Body,
    pub(crate) headers: &'a ObjectHeaders,
    /// The version to replace. `None` creates.
    pub(crate) base: Option<&'a Version>,
    /// When the request that showed `base` was sent, if the key may be removed once it has been left alone.
    pub(crate) base_seen: Option<Moment>,
    pub(crate) pacing: Pacing,
    /// When another caller may have sent these bytes already.
    pub(crate) resent: Option<Moment>,
}

/// Looks for one write in what its key holds now.
pub(crate) trait ReadBack: MaybeSync {
    type Newer;

    /// `refused` means that the last copy sent failed its condition.
    fn read_back<'a>(&'a self, budget: &'a mut Budget<'_>, refused: bool) -> BoxFuture<'a, Result<Found<Self::Newer>>>;
}

pub(crate) enum Found<T> {
    ThisWrite(Version),
    Unchanged,
    Newer(T),
}

pub(crate) enum Swapped<T> {
    /// With when a lifecycle rule will delete the key.
    Landed { version: Version, expires_at: Option<u64> },
    /// Someone has written since, so no copy of this write can land from now on. One may have landed before.
    MovedOn { found: T, only_refused: bool },
    /// A copy may have landed, or may yet.
    Unsettled(Error),
    /// Nothing landed or will.
    Rejected(Error),
}

pub(crate) async fn swap<R: ReadBack>(budget: &mut Budget<'_>, write: Write<'_>, reader: &R) -> Swapped<R::Newer> {
    let (bucket, Write { key, body, headers, base, base_seen, pacing, resent }) = (budget.bucket, write);
    let condition = bucket.unchanged_from(base);
    budget.alternate_form = bucket.store.quirks.get().alternate_form;
    let (mut sends, mut only_refused) = (u32::from(resent.is_some()), resent.is_none());
    if let Some(swapped) = confirm_base(budget, base_seen, resent, reader).await {
        return swapped;
    }
    let began = resent.unwrap_or_else(|| bucket.now());
    let is_late = || bucket.now().since(began) > LATE_MS;
    loop {
        sends += 1;
        if sends > 1 {
            // Nothing may hold it up once the time has been checked.
            if let Err(fault) = budget.reserve().await {
                return Swapped::Unsettled(fault.into());
            } else if is_late() {
                return too_late();
            }
        }
        let fault = match budget.attempt(key, &Action::Put { body, headers, condition }).await {
            // An earlier copy may have landed too, in a record that has gone since.
            Ok(_) if sends > 1 && is_late() => return too_late(),
            Ok(GetReply { object: Some(object), expires_at, .. }) => {
                if base.is_some() {
                    bucket.store.quirks.learn(|quirks| quirks.adopt_form(budget.alternate_form));
                }
                return Swapped::Landed { version: object.version, expires_at };
            }
            Ok(_) => StoreError::transient("the reply had no ETag"),
            Err(fault) if fault.is_permanent() && sends == 1 => return Swapped::Rejected(fault.into()),
            Err(fault) => fault,
        };
        let refused = matches!(fault, StoreError::ConditionFailed);
        only_refused &= refused;
        if !refused {
            budget.report_retry(&fault);
        }
        // Reading after the throttled second, not before it, saves a resend if someone else has written by then.
        let follows_own = sends == 1 && pacing.rest_of_second(bucket) > 0;
        let waited = match fault {
            StoreError::Throttled => Some(budget.back_off(pacing.after_throttling(bucket)).await),
            _ => None,
        };
        budget.raise_priority(Priority::Holder);
        if waited == Some(true) && follows_own {
            // This client's last write explains the refusal, so a read would show nothing new.
            continue;
        }
        match reader.read_back(budget, refused).await {
            Ok(Found::ThisWrite(version)) => return Swapped::Landed { version, expires_at: None },
            Ok(_) if is_late() => return too_late(),
            Ok(Found::Newer(found)) => return Swapped::MovedOn { found, only_refused },
            Ok(Found::Unchanged) => {}
            Err(error) => return Swapped::Unsettled(error),
        }

        // The write may still be on its way. Of identical copies at most one can land.
        if base.is_some() && refused && bucket.capabilities().has_alternate_form {
            budget.alternate_form =
                !budget.alternate_form && Box::pin(enforces_alternate_form(bucket, budget.subject)).await;
        }
        let may_resend = match waited {
            Some(had_time) => had_time,
            None => !fault.is_permanent() && (refused && sends == 1 || budget.back_off(0).await),
        };
        if !may_resend {
            return Swapped::Unsettled(fault.into());
        }
    }
}

/// Some stores let `If-Match` bring a removed key back, over whatever was written after `base`. And a create may be refused
/// by a record that is just about to be removed, so that a copy of it lands afterwards. So a base that was seen long ago is
/// read again, even if it was an absence. `None` if the write is to be sent, which it then can be at once.
async fn confirm_base<R: ReadBack>(
    budget: &mut Budget<'_>,
    seen: Option<Moment>,
    resent: Option<Moment>,
    reader: &R,
) -> Option<Swapped<R::Newer>> {
    let (bucket, mut seen) = (budget.bucket, seen?);
    let failed = |error| Some(if resent.is_some() { Swapped::Unsettled(error) } else { Swapped::Rejected(error) });
    loop {
        if let Err(fault) = budget.reserve().await {
            return failed(fault.into());
        } else if bucket.now().since(seen) <= LATE_MS {
            return None;
        }
        seen = bucket.now();
        match reader.read_back(budget, false).await {
            Ok(Found::Unchanged) => {}
            Ok(Found::ThisWrite(version)) => return Some(Swapped::Landed { version, expires_at: None }),
            Ok(_) if resent.is_some_and(|at| bucket.now().since(at) > LATE_MS) => return Some(too_late()),
            Ok(Found::Newer(found)) => return Some(Swapped::MovedOn { found, only_refused: resent.is_none() }),
            Err(error) => return failed(error),
        }
    }
}

fn too_late<T>() -> Swapped<T> {
    Swapped::Unsettled(Error::unavailable(
        "This process was paused for over 30 minutes during a write, or its clock jumped.",
    ))
}

/// The time that pacing leaves a holder for the write itself.
const WRITE_ALLOWANCE_MS: u64 = 500;

/// How a write keeps to a limit of one write a second.
#[derive(Clone, Copy)]
pub(crate) struct Pacing {
    /// When this client last wrote the key.
    wrote_at: Option<Moment>,
    longest_ms: u64,
}

impl Pacing {
    pub(crate) fn since(wrote_at: Option<Moment>) -> Self {
        Self { wrote_at, longest_ms: u64::MAX }
    }

    /// For a holder with `remaining_ms` left. The limit may be only a guess, and keeping to it must not cost the lease.
    pub(crate) fn within(self, remaining_ms: u64) -> Self {
        let longest_ms = (remaining_ms / 2).max(remaining_ms.saturating_sub(WRITE_ALLOWANCE_MS));
        Self { longest_ms: if remaining_ms > 0 { longest_ms } else { u64::MAX }, ..self }
    }

    /// The time until the key can be written again, if it is limited and that is worth waiting for.
    pub(crate) fn rest_ms(self, bucket: &Bucket) -> Option<u64> {
        Some(self.rest_of_second(bucket)).filter(|ms| (1..=self.longest_ms).contains(ms))
    }

    fn after_throttling(self, bucket: &Bucket) -> u64 {
        Some(self.rest_of_second(bucket)).filter(|ms| *ms > 0).unwrap_or(WRITE_INTERVAL_MS).min(self.longest_ms)
    }

    fn rest_of_second(self, bucket: &Bucket) -> u64 {
        // A little over, for timers that fire early.
        self.wrote_at.map_or(0, |at| (WRITE_INTERVAL_MS + 10).saturating_sub(bucket.now().since(at)))
    }
}
