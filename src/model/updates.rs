//! Each recent client's last `update`. On a hot name the history covers under a second, and a reply can be later.

use super::history::{Fate, History};
use crate::base::json::{self, Json, UnknownFields, keep_unknown_fields};
use serde::{Deserialize, Serialize};

const MAX_CLIENTS: usize = 64;

#[derive(Serialize, Deserialize)]
pub(crate) struct UpdateEntry {
    pub(crate) client: String,
    pub(crate) token: u64,
    pub(crate) write: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct UpdateLog {
    /// Oldest first, and kept as text like the history's entries.
    recent: Vec<Json>,
    /// The highest token of an entry that was dropped for lack of room.
    dropped: u64,
    #[serde(flatten, skip_deserializing)]
    unknown: UnknownFields,
}

keep_unknown_fields!(UpdateLog);

fn parse(json: &Json) -> Option<UpdateEntry> {
    json::parse(json.text()).ok()
}

impl UpdateLog {
    pub(crate) fn push(&mut self, entry: &UpdateEntry) {
        self.recent.retain(|json| parse(json).is_none_or(|other| other.client != entry.client));
        self.recent.extend(Json::of(entry));
        for json in self.recent.drain(..self.recent.len().saturating_sub(MAX_CLIENTS)) {
            self.dropped = self.dropped.max(parse(&json).map_or(entry.token, |dropped| dropped.token));
        }
    }

    /// What became of the update `mine`, judged by a record that has moved on.
    pub(crate) fn fate(&self, history: &History, mine: &UpdateEntry) -> Fate {
        let last = self.recent.iter().filter_map(parse).find(|entry| entry.client == mine.client);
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
