//! A record's finished terms.

use super::status::TermEnd;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const RECENT_TERMS: usize = 16;
/// Expired and revoked terms are kept longer, since their holders may be paused and will ask how they ended.
const OLDER_FORCED_TERMS: usize = 8;

#[derive(Serialize, Deserialize)]
pub(crate) struct HistoryEntry {
    pub(crate) token: u64,
    pub(crate) label: String,
    pub(crate) end: TermEnd,
    /// The id of that holder's final write.
    pub(crate) last_write: String,
}

/// Oldest first. Entries never change, so the copies of a record share them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct History(Vec<Arc<HistoryEntry>>);

impl History {
    pub(crate) fn push(&mut self, entry: HistoryEntry) {
        self.0.push(entry.into());
        let recent = self.0.split_off(self.0.len().saturating_sub(RECENT_TERMS));
        self.0.retain(|entry| entry.end.forced());
        self.0.drain(..self.0.len().saturating_sub(OLDER_FORCED_TERMS));
        self.0.extend(recent);
    }

    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = &HistoryEntry> {
        self.0.iter().map(Arc::as_ref)
    }

    pub(crate) fn find(&self, token: u64) -> Option<&HistoryEntry> {
        self.entries().find(|entry| entry.token == token)
    }

    pub(crate) fn last_end(&self) -> Option<TermEnd> {
        self.entries().next_back().map(|entry| entry.end)
    }

    pub(crate) fn without_labels(&self) -> Self {
        let blank = |entry: &HistoryEntry| HistoryEntry {
            label: String::new(),
            last_write: entry.last_write.clone(),
            ..*entry
        };
        Self(self.entries().map(blank).map(Arc::new).collect())
    }

    /// No term has been dropped yet.
    pub(crate) fn is_complete(&self) -> bool {
        self.0.len() < RECENT_TERMS
    }

    pub(crate) fn size(&self) -> usize {
        self.entries().map(|entry| size_of_val(entry) + entry.label.len() + entry.last_write.len()).sum()
    }
}

/// What became of a write, once its term is known to be over.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Landed,
    NeverLanded,
    Unknown,
}
