//! A handle lives in JavaScript, as a snapshot in JSON, so that a trap loses none of it.

use super::channel::emit_with;
use super::output::{HandleView, Output};
use crate::base::error::{Error, Result};
use crate::lease::handle::{Handle, Phase};
use crate::register::bucket::Bucket;
use std::cell::RefCell;
use wasm_bindgen::JsValue;

const MAX_RECENT: usize = 8;

thread_local! {
    /// The open handles that were shown last, newest first, with their snapshots. It only saves parsing them.
    static RECENT: RefCell<Vec<(JsValue, Handle)>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn show(bucket: &Bucket, handle: &Handle) {
    let snapshot = JsValue::from(serde_json::to_string(handle).unwrap_or_default());
    RECENT.with_borrow_mut(|recent| {
        recent.retain(|(_, other)| other.holder_id != handle.holder_id);
        if handle.phase() == Phase::Open {
            recent.insert(0, (snapshot.clone(), handle.copy()));
            recent.truncate(MAX_RECENT);
        }
    });
    emit_with(Output::Handle { view: HandleView::new(handle, bucket.now()) }, Some(snapshot));
}

pub(super) fn restore(snapshot: JsValue) -> Result<Handle> {
    RECENT
        .with_borrow(|recent| recent.iter().find(|(text, _)| *text == snapshot).map(|(_, handle)| handle.copy()))
        .or_else(|| serde_json::from_str(&snapshot.as_string()?).ok())
        .ok_or_else(|| Error::invalid("That is not a lease."))
}
