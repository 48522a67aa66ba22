//! Compare-and-swap: the one loop that sends a conditional write and finds out whether it landed.
//!
//! Any reply but a plain success can hide a write that landed, even a failed condition, since browsers and proxies
//! resend requests on their own. So the key is read back, and a [`ReadBack`] says what it shows.

use super::bucket::Bucket;
use super::retry::{Budget, WRITE_INTERVAL_MS};
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSync};
use crate::base::time::Moment;
use crate::store::{Action, Body, Condition, Fault, ObjectHeaders, Reply, Version};

pub(crate) struct Write<'a> {
    pub(crate) key: &'a str,
    pub(crate) body: &'a Body,
    pub(crate) headers: &'a ObjectHeaders,
    /// The version to replace. `None` creates.
    pub(crate) base: Option<&'a Version>,
    /// When this client last wrote the key, which tells when a throttled second is over.
    pub(crate) wrote_at: Option<Moment>,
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
    /// `expiring` means that a lifecycle rule will delete the key.
    Landed { version: Version, expiring: bool },
    /// Someone has written since, so no copy of this write can land from now on. One may have landed before.
    MovedOn { found: T, only_refused: bool },
    /// A copy may have landed, or may yet.
    Unsettled(Error),
    /// Nothing landed or will.
    Rejected(Error),
}

pub(crate) async fn swap<R: ReadBack>(budget: &mut Budget<'_>, write: Write<'_>, reader: &R) -> Swapped<R::Newer> {
    let (bucket, Write { key, body, headers, base, wrote_at }) = (budget.bucket, write);
    let mut condition = bucket.unchanged_from(base);
    let (mut sends, mut only_refused) = (0, true);
    loop {
        sends += 1;
        let fault = match budget.attempt(key, &Action::Put { body, headers, condition }).await {
            Ok(Reply { object: Some(object), expiring, .. }) => {
                if let Condition::Matches { alternate, .. } = condition {
                    bucket.store.quirks.learn(|quirks| quirks.alternate_form = alternate);
                }
                return Swapped::Landed { version: object.version, expiring };
            }
            Ok(_) => Fault::transient("the reply had no ETag"),
            Err(fault) if fault.is_permanent() && sends == 1 => return Swapped::Rejected(fault.into()),
            Err(fault) => fault,
        };
        let refused = matches!(fault, Fault::PreconditionFailed);
        only_refused &= refused;
        if !refused {
            budget.report_retry(&fault);
        }
        // Reading after the throttled second, not before it, saves a resend if someone else has written by then.
        let waited = match (&fault, rest_of_second(bucket, wrote_at)) {
            (Fault::Throttled, 0) => Some(budget.back_off(WRITE_INTERVAL_MS).await),
            (Fault::Throttled, rest_ms) => Some(budget.back_off(rest_ms).await),
            _ => None,
        };
        match reader.read_back(budget, refused).await {
            Ok(Found::ThisWrite(version)) => return Swapped::Landed { version, expiring: false },
            Ok(Found::Newer(found)) => return Swapped::MovedOn { found, only_refused },
            Ok(Found::Unchanged) => {}
            Err(error) => return Swapped::Unsettled(error),
        }

        // The write may still be on its way. Of identical copies at most one can land.
        if let Condition::Matches { alternate, .. } = &mut condition {
            *alternate ^= refused && bucket.capabilities().has_alternate_form;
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

/// On a store that has throttled this client, waits until a key written at `wrote_at` can be written again.
pub(crate) async fn pace(bucket: &Bucket, wrote_at: Option<Moment>) {
    if bucket.recently_throttled()
        && let rest_ms @ 1.. = rest_of_second(bucket, wrote_at)
    {
        bucket.host.sleep(rest_ms).await;
    }
}

fn rest_of_second(bucket: &Bucket, wrote_at: Option<Moment>) -> u64 {
    // A little over, for timers that fire early.
    wrote_at.map_or(0, |at| (WRITE_INTERVAL_MS + 10).saturating_sub(bucket.now().since(at)))
}
