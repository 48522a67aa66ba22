//! What one client's concurrent callers know of a record. Whoever reads or writes it tells the others.

use crate::base::flight::Flight;
use crate::base::sync::lock;
use crate::model::read::RecordRead;
use crate::store::StoreError;
use event_listener::Event;
use std::sync::Mutex;

#[derive(Default)]
pub(crate) struct Feed {
    pub(super) reads: Flight<Result<RecordRead, StoreError>>,
    latest: Mutex<Option<RecordRead>>,
    changed: Event,
}

/// How far a caller has followed a feed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    order: u64,
    stage: (u64, bool),
}

impl Position {
    pub(crate) fn of(read: &RecordRead) -> Self {
        // Replies can overtake each other, but tokens only rise, and a term ends after it begins.
        let stage = read.record().map_or((0, false), |record| (record.token, record.holder.is_none()));
        Self { order: read.order, stage }
    }
}

impl Feed {
    pub(super) fn publish(&self, read: &RecordRead) {
        let mut latest = lock(&self.latest);
        if latest.as_ref().is_none_or(|known| Position::of(known).stage <= Position::of(read).stage) {
            *latest = Some(read.clone());
            self.changed.notify(usize::MAX);
        }
    }

    pub(crate) fn latest(&self) -> Option<RecordRead> {
        lock(&self.latest).clone()
    }

    /// The latest read, unless the caller has seen it or a later state.
    pub(crate) fn after(&self, seen: Position) -> Option<RecordRead> {
        let is_news = |read: &&RecordRead| read.order != seen.order && Position::of(read).stage >= seen.stage;
        lock(&self.latest).as_ref().filter(is_news).cloned()
    }

    /// Waits for a write of this client's that was sent after `order`.
    pub(crate) async fn wait_for_write(&self, order: u64) {
        loop {
            let changed = self.changed.listen();
            if lock(&self.latest).as_ref().is_some_and(|read| read.own_write && read.order > order) {
                return;
            }
            changed.await;
        }
    }

    pub(crate) async fn wait_for_news(&self, seen: Position) {
        loop {
            let changed = self.changed.listen();
            if self.after(seen).is_some() {
                return;
            }
            changed.await;
        }
    }
}
