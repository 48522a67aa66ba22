//! A record's finished terms.

use super::status::TermEnd;
use crate::base::json::{self, Json, MAX_SAFE_INTEGER};
use serde::{Deserialize, Serialize};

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

/// Oldest first. Entries never change, so they stay text: that keeps their unknown fields, and writes only copy them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct History(Vec<Json>);

fn parse(json: &Json) -> Option<HistoryEntry> {
    let entry: HistoryEntry = json::parse(json.text()).ok()?;
    (entry.token <= MAX_SAFE_INTEGER).then_some(entry)
}

impl History {
    pub(crate) fn push(&mut self, entry: &HistoryEntry) {
        self.0.extend(Json::of(entry));
        let recent = self.0.split_off(self.0.len().saturating_sub(RECENT_TERMS));
        self.0.retain(|json| parse(json).is_some_and(|entry| entry.end.forced()));
        self.0.drain(..self.0.len().saturating_sub(OLDER_FORCED_TERMS));
        self.0.extend(recent);
    }

    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = HistoryEntry> {
        self.0.iter().filter_map(parse)
    }

    pub(crate) fn find(&self, token: u64) -> Option<HistoryEntry> {
        self.entries().find(|entry| entry.token == token)
    }

    pub(crate) fn last_end(&self) -> Option<TermEnd> {
        self.entries().next_back().map(|entry| entry.end)
    }

    /// No term has been dropped yet.
    pub(crate) fn is_complete(&self) -> bool {
        self.0.len() < RECENT_TERMS
    }

    pub(crate) fn is_well_formed(&self) -> bool {
        self.entries().count() == self.0.len()
    }

    pub(crate) fn size(&self) -> usize {
        self.0.iter().map(|entry| size_of_val(entry) + entry.text().len()).sum()
    }
}

/// What became of a write, once its term is known to be over.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Landed,
    NeverLanded,
    Unknown,
}
