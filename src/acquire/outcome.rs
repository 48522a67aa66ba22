//! How an acquisition ends.

use crate::base::error::{Error, ErrorCode, quoted};
use crate::base::event::EventKind;
use crate::base::holder::Holder;
use crate::base::json::Json;
use crate::lease::handle::Handle;
use crate::name::MAX_ENTRIES;
use crate::register::bucket::Bucket;

pub(crate) enum AcquireOutcome {
    Won(Box<Handle>),
    /// The change is made, or the task needs no run: here is its value.
    Done(Option<Json>),
    /// The task failed or could not be run, and this older value will do.
    Stale(Json),
    Busy(Error),
    Stopped,
}

impl AcquireOutcome {
    pub(super) fn report(&self, bucket: &Bucket) {
        if let Self::Won(handle) = self {
            bucket.report(EventKind::Acquired, &handle.id.name, handle.public_token(), None);
        }
    }
}

pub(super) fn busy(name: &str, holder: Option<Holder>) -> Error {
    busy_behind(name, holder, 0, false)
}

/// `ahead` waiters go first. `is_own` means that the holder is this client.
pub(super) fn busy_behind(name: &str, holder: Option<Holder>, ahead: u64, is_own: bool) -> Error {
    let who = holder.as_ref().map_or_else(|| "someone else".to_owned(), |holder| quoted(&holder.label));
    let own =
        if is_own { " The holder is this client. If this call is inside it: leases are not re-entrant." } else { "" };
    let problem = match ahead as usize {
        0 => format!("is held by {who}. Try again later, or give it a longer `wait`.{own}"),
        MAX_ENTRIES.. => format!("has {ahead} waiting ahead of this call. The limit is 1,000, so try again later."),
        _ => format!("has {ahead} waiting ahead of this call. Try again later, or raise `wait`."),
    };
    Error::new(ErrorCode::Busy, format!("{} {problem}", quoted(name))).about(name).held_by(holder)
}

pub(super) fn outraced(name: &str) -> Error {
    let message =
        format!("Others kept writing {} until `wait` and `timeout` were over. Nothing was changed.", quoted(name));
    Error::new(ErrorCode::Busy, message).about(name)
}
