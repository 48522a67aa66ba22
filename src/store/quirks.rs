//! What has been learned about a store by using it. Forgetting any of it between calls costs requests,
//! never safety.

use super::reading::ClockReading;
use crate::base::sync::lock;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LearnedQuirks {
    pub(crate) passed_check: bool,
    pub(crate) warned_of_lifecycle: bool,
    /// Conditions work only in their alternate form.
    pub(crate) alternate_form: bool,
    /// Whether a wrong version in the alternate form is refused, once a probe has told.
    pub(crate) alternate_form_enforced: Option<bool>,
    /// Whether a copy honours conditions, once a probe has told.
    pub(crate) conditional_copy: Option<bool>,
    /// Whether a copy of an absent object fails, and not for want of a right, once a probe has told.
    pub(crate) refuses_absent_source: Option<bool>,
    /// Whether a delete honours conditions, once a probe has told.
    pub(crate) conditional_delete: Option<bool>,
    /// Whether it turns `_` into `-` in the names of metadata, once a probe has told.
    pub(crate) alters_underscores: Option<bool>,
    /// It is Google's, reached through `object_store`, which cannot read every object there.
    pub(crate) gives_generations: bool,
    /// Writes must carry a checksum, as under Object Lock.
    pub(crate) needs_checksum: bool,
    /// What to add to the wall clock when signing.
    pub(crate) signing_skew_ms: i64,
    /// For a store that does not date its objects.
    pub(crate) clock: ClockReading,
}

impl LearnedQuirks {
    pub(crate) fn adopt_form(&mut self, alternate: bool) {
        if std::mem::replace(&mut self.alternate_form, alternate) != alternate {
            // They were probed in the other form.
            (self.conditional_copy, self.conditional_delete) = (None, None);
        }
    }
}

/// Shared by all clients of a store.
#[derive(Default)]
pub(crate) struct Quirks(Mutex<LearnedQuirks>);

impl Quirks {
    pub(crate) fn get(&self) -> LearnedQuirks {
        *lock(&self.0)
    }

    pub(crate) fn learn(&self, change: impl FnOnce(&mut LearnedQuirks)) {
        change(&mut lock(&self.0));
    }
}
