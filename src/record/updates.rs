//! Each recent client's last `update`. On a hot name the history covers under a second, and a reply can be later.

use super::history::{Fate, History};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const MAX_CLIENTS: usize = 64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct UpdateEntry {
    pub(crate) client: String,
    pub(crate) token: u64,
    pub(crate) write: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct UpdateLog {
    /// Oldest first, and shared like the history's entries.
    recent: Vec<Arc<UpdateEntry>>,
    /// The highest token of an entry that was dropped for lack of room.
    dropped: u64,
}

impl UpdateLog {
    pub(crate) fn push(&mut self, entry: &UpdateEntry) {
        self.recent.retain(|other| other.client != entry.client);
        self.recent.push(entry.clone().into());
        for dropped in self.recent.drain(..self.recent.len().saturating_sub(MAX_CLIENTS)) {
            self.dropped = self.dropped.max(dropped.token);
        }
    }

    /// What became of the update `mine`, judged by a record that has moved on.
    pub(crate) fn fate(&self, history: &History, mine: &UpdateEntry) -> Fate {
        let last = self.recent.iter().find(|entry| entry.client == mine.client);
        let landed = match (history.find(mine.token), last) {
            (_, Some(last)) if last.write == mine.write => true,
            (Some(term), _) => term.last_write == mine.write,
            // A later entry under this id is a copy's, as after a restored snapshot, and may have replaced mine.
            (None, Some(last)) if last.token <= mine.token => false,
            (None, None) if self.dropped < mine.token => false,
            _ => return Fate::Unknown,
        };
        if landed { Fate::Landed } else { Fate::NeverLanded }
    }
}
