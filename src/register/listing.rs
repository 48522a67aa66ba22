//! Going through a listing's pages, and giving up on one that gets nowhere.

use super::bucket::Bucket;
use super::retry::Budget;
use crate::base::error::{Error, Result};
use crate::store::{Entry, List, ListReply};
use serde::{Deserialize, Serialize};

/// A versioned bucket gives empty pages while it skips deleted keys, so a run of them is no fault in itself.
const MAX_IDLE_PAGES: u32 = 1_000;

/// How far a listing has come. The default is its start.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    cursor: Option<String>,
    pages: u64,
    /// The cursor after the last page whose number was a power of two. Any circle of cursors comes back to one such.
    landmark: Option<String>,
    last_key: Option<String>,
    /// Pages in a row that were empty, or ended where the one before did.
    idle_pages: u32,
    /// The [folders](ListReply::folders) on the pages so far.
    #[serde(skip)]
    pub(crate) folders: Vec<String>,
    /// The store's time at the latest page.
    #[serde(skip)]
    pub(crate) now: Option<u64>,
}

impl Listing {
    pub(crate) fn is_done(&self) -> bool {
        self.pages > 0 && self.cursor.is_none()
    }

    pub(crate) async fn next_page(&mut self, bucket: &Bucket, subject: &str, prefix: &str) -> Result<Vec<Entry>> {
        let list = List { cursor: self.cursor.as_deref() };
        let ListReply { entries, cursor, folders, now } = Budget::new(bucket, subject).request(prefix, &list).await?;
        self.folders.extend(folders);
        self.now = now;
        match entries.last().filter(|last| self.last_key.as_ref() != Some(&last.key)) {
            Some(last) => (self.last_key, self.idle_pages) = (Some(last.key.clone()), 0),
            None => self.idle_pages += 1,
        }
        if cursor.is_some() && (cursor == self.landmark || self.idle_pages >= MAX_IDLE_PAGES) {
            return Err(Error::unavailable(
                "The store's listing does not end: its pages repeat, or 1,000 in a row had nothing new. Check any proxy \
                 in front of it, and in a versioned bucket expire old versions and delete markers.",
            ));
        }
        self.pages += 1;
        if self.pages.is_power_of_two() {
            self.landmark.clone_from(&cursor);
        }
        self.cursor = cursor;
        Ok(entries)
    }
}
