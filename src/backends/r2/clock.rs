//! A binding has no clock, so the Worker's own stands in, set by the dates of its writes.

use crate::store::GetReply;
use js_sys::{Date, Object, WeakMap};

thread_local! {
    /// The least that R2's clock is ahead of this one. By binding, since a store is made for each request.
    static OFFSETS: WeakMap = WeakMap::new();
}

fn offset(binding: &Object) -> Option<f64> {
    OFFSETS.with(|offsets| offsets.get(binding).as_f64())
}

/// Reads the clock, for a reply that is yet to be built.
pub(super) fn reading(binding: &Object) -> impl FnOnce(GetReply) -> GetReply {
    let (offset, now) = (offset(binding), Date::now());
    move |reply| reply.now_ms((now + offset.unwrap_or(0.0)) as u64).unproven(offset.is_none())
}

/// R2 dated a write between `sent` and now. What a quicker write showed stands, unless this one contradicts it.
pub(super) fn set(binding: &Object, sent: f64, uploaded: f64) {
    let (least, most) = (uploaded - Date::now(), uploaded - sent);
    let best = offset(binding).filter(|known| (least..=most).contains(known)).unwrap_or(least);
    OFFSETS.with(|offsets| offsets.set(binding, &best.into()));
}
