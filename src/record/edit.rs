//! What a holder's write changes, and what became of one that met the end of its term.

use super::format::{MAX_VALUE_BYTES, PendingCommit, Record, check_size};
use super::history::Fate;
use super::run::RunState;
use super::saved::Step;
use super::status::TermEnd;
use crate::base::error::Result;
use crate::base::json::Json;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub(crate) enum ValueEdit {
    #[default]
    Keep,
    Remove,
    Set(Json),
}

impl From<Option<Json>> for ValueEdit {
    fn from(value: Option<Json>) -> Self {
        value.map_or(Self::Remove, Self::Set)
    }
}

impl ValueEdit {
    pub(crate) fn apply(&self, value: &mut Option<Json>) {
        match self {
            Self::Keep => {}
            Self::Remove => *value = None,
            Self::Set(new) => *value = Some(new.clone()),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Self::Set(value) = self { check_size("value", Some(value), MAX_VALUE_BYTES) } else { Ok(()) }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) enum SavedEdit {
    #[default]
    Keep,
    Step(Step),
    Progress(ValueEdit),
    Drop,
}

/// The default is a renewal.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub(crate) value: ValueEdit,
    pub(crate) run: Option<RunState>,
    pub(crate) saved: SavedEdit,
    pub(crate) pending: Option<PendingCommit>,
    pub(crate) end: Option<TermEnd>,
}

impl Edit {
    pub(crate) fn release(failed: bool) -> Self {
        Self { end: Some(if failed { TermEnd::Failed } else { TermEnd::Released }), ..Self::default() }
    }

    /// Ends a term in which no work ran. If the term before it may have left work half done, so does this one.
    pub(crate) fn release_unused(previous: Option<TermEnd>) -> Self {
        Self::release(previous.is_some_and(|end| end != TermEnd::Released))
    }

    pub(crate) fn has_value(&self) -> bool {
        self.value != ValueEdit::Keep
    }

    pub(crate) fn carries_data(&self) -> bool {
        self.has_value() || self.pending.is_some() || !matches!(self.saved, SavedEdit::Keep)
    }

    pub(crate) fn apply(&self, record: &mut Record, ttl_ms: u64) {
        if let Some(holder) = &mut record.holder {
            holder.ttl_ms = ttl_ms;
        }
        self.value.apply(&mut record.value);
        match &self.saved {
            SavedEdit::Keep => {}
            SavedEdit::Step(step) => record.saving().add_step(step),
            SavedEdit::Progress(progress) => progress.apply(&mut record.saving().progress),
            SavedEdit::Drop => record.saved = None,
        }
        if let Some(run) = &self.run {
            record.run = run.clone();
        }
        if self.pending.is_some() {
            record.set_pending_commit(self.pending.clone());
        }
        if let Some(end) = self.end {
            record.end_term(end);
        }
    }

    /// Judges by `found` the write with the id `write`, made in the term `token`. `only_refused` means that every copy
    /// of it that was sent was answered with a failed condition.
    pub(crate) fn fate(&self, token: u64, write: &str, found: &Record, only_refused: bool) -> Fate {
        let landed = match found.history.find(token) {
            // Only this handle can have released its term, and all of its releases say the same.
            Some(term) if self.end.is_some() => !term.end.forced(),
            Some(term) => term.last_write == write,
            // A complete history without this term belongs to a record that was deleted and made anew.
            None if found.history.is_complete() && only_refused => false,
            None if self.end.is_some() || self.carries_data() => return Fate::Unknown,
            None => false,
        };
        if landed { Fate::Landed } else { Fate::NeverLanded }
    }
}
