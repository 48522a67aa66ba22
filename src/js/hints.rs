//! A client's hints, which JavaScript keeps as text.

use super::state::with_lent;
use crate::cas::hints::{HintCache, RecordHints};
use crate::model::keys::RecordId;
use std::cell::RefCell;

thread_local! {
    /// Those used last. They outlast the step, so that the same text is not parsed again in the next.
    static OPEN: RefCell<OpenHints> = RefCell::default();
}

/// Read and written within one step, so no operation can write back stale hints.
pub(super) struct LentHints;

#[derive(Default)]
struct OpenHints {
    /// `None` until this step has asked for any.
    key: Option<String>,
    /// What `hints` were parsed from, or written back as.
    text: String,
    hints: RecordHints,
    changed: bool,
}

impl OpenHints {
    fn open(&mut self, key: &str) -> &mut Self {
        if self.key.as_deref() != Some(key) {
            self.close();
            let text = with_lent(|state| state.get_hints(key)).unwrap_or_default();
            if text != self.text {
                (self.hints, self.text) = (serde_json::from_str(&text).unwrap_or_default(), text);
            }
            self.key = Some(key.to_owned());
        }
        self
    }

    fn close(&mut self) {
        if let (Some(key), true) = (self.key.take(), std::mem::take(&mut self.changed)) {
            self.text = serde_json::to_string(&self.hints).unwrap_or_default();
            with_lent(|state| {
                state.set_hints(&key, &self.text);
                Some(())
            });
        }
    }
}

/// Runs a step, and writes back what it changed.
pub(super) fn during<T>(step: impl FnOnce() -> T) -> T {
    // Any that are open were used outside a step, and may be another client's.
    OPEN.with_borrow_mut(|open| {
        if open.key.is_some() {
            *open = OpenHints::default();
        }
    });
    let output = step();
    OPEN.with_borrow_mut(OpenHints::close);
    output
}

impl HintCache for LentHints {
    fn get(&self, id: &RecordId) -> RecordHints {
        OPEN.with_borrow_mut(|open| open.open(&id.key).hints.clone())
    }

    fn update(&self, id: &RecordId, change: &mut dyn FnMut(&mut RecordHints)) {
        OPEN.with_borrow_mut(|open| {
            change(&mut open.open(&id.key).hints);
            open.changed = true;
        });
    }
}
