//! What a client remembers about records between calls. Forgetting any of it costs requests or time, never safety.

use crate::base::host::{MaybeSend, MaybeSync};
use crate::base::sync::lock;
use crate::base::time::Moment;
use crate::model::expiry::Watch;
use crate::model::keys::RecordId;
use crate::model::read::StoredRecord;
use lru::LruCache;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

const MAX_LOCAL_BYTES: usize = 32 * 1024 * 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RecordHints {
    /// The record as this client's last release left it.
    pub(crate) released: Option<StoredRecord>,
    pub(crate) released_at: Option<Moment>,
    /// Others use this lease too, so the record is unlikely to be as it was left.
    pub(crate) contended: bool,
    /// Lets a series of single tries outlast a dead holder on a store that reports no time.
    pub(crate) watch: Option<Watch>,
    /// Listing and deleting staged objects have been seen to be allowed.
    pub(crate) may_stage: bool,
    pub(crate) warned_of_lifecycle: bool,
}

pub(crate) trait HintCache: MaybeSend + MaybeSync {
    fn get(&self, id: &RecordId) -> RecordHints;
    fn update(&self, id: &RecordId, change: &mut dyn FnMut(&mut RecordHints));
}

/// Hints in this process's memory, and their total size.
pub(crate) struct LocalHints(Mutex<(LruCache<String, RecordHints>, usize)>);

impl Default for LocalHints {
    fn default() -> Self {
        Self(Mutex::new((LruCache::unbounded(), 0)))
    }
}

impl HintCache for LocalHints {
    fn get(&self, id: &RecordId) -> RecordHints {
        lock(&self.0).0.get(&id.key).cloned().unwrap_or_default()
    }

    fn update(&self, RecordId { key, .. }: &RecordId, change: &mut dyn FnMut(&mut RecordHints)) {
        let (cache, bytes) = &mut *lock(&self.0);
        let mut hints = cache.pop(key).inspect(|hints| *bytes -= size(key, hints)).unwrap_or_default();
        change(&mut hints);
        *bytes += size(key, &hints);
        cache.put(key.clone(), hints);
        while *bytes > MAX_LOCAL_BYTES
            && let Some((key, hints)) = cache.pop_lru()
        {
            *bytes -= size(&key, &hints);
        }
    }
}

/// Roughly, in bytes.
fn size(key: &str, hints: &RecordHints) -> usize {
    let record = hints.released.as_ref().map_or(0, |StoredRecord { record, .. }| {
        record.value.as_ref().map_or(0, |value| value.text().len()) + record.history.size()
    });
    size_of::<RecordHints>() + 2 * key.len() + record
}
