//! The keys of one commit, which must not get in each other's way.

use crate::base::error::{Error, Result, quoted};
use std::collections::BTreeMap;

const MAX_CHANGES: usize = 100_000;

/// Each with whether a listing has shown it.
#[derive(Default)]
pub(super) struct Keys(BTreeMap<String, bool>);

impl Keys {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn mark_listed(&mut self, key: &str) {
        if let Some(listed) = self.0.get_mut(key) {
            *listed = true;
        }
    }

    pub(super) fn first_unlisted(&self) -> Option<&str> {
        self.0.iter().find(|(_, listed)| !**listed).map(|(key, _)| key.as_str())
    }

    pub(super) fn add(&mut self, key: &str, to_follow: usize) -> Result<()> {
        if self.0.len().saturating_add(to_follow) >= MAX_CHANGES {
            return Err(Error::invalid("A commit can have up to 100,000 changes. Split this one."));
        }
        if self.0.insert(key.to_owned(), false).is_some() {
            return Err(Error::invalid(format!("The key {} is in this commit twice. Name it once.", quoted(key))));
        }
        // A store built on a file system cannot hold both, or leaves one out of its listings.
        let as_folder = [key, "/"].concat();
        let has_children =
            self.0.range(as_folder.clone()..).next().is_some_and(|(next, _)| next.starts_with(&as_folder));
        let mut folders = key.match_indices('/').filter_map(|(end, _)| key.get(..end));
        let clash = if has_children { Some(key) } else { folders.find(|folder| self.0.contains_key(*folder)) };
        clash.map_or(Ok(()), |key| {
            let problem = "is both a key and the folder of another key in this commit, which some stores cannot hold";
            Err(Error::invalid(format!("{} {problem}. Rename one, or use two commits.", quoted(key))))
        })
    }
}
