//! Callers in arrival order, of whom one has the turn.

use super::registry::{Registered, Registry};
use super::sync::lock;
use event_listener::Event;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) struct Member<T> {
    /// Lower for those who came earlier.
    pub(crate) order: u64,
    /// Notified when it gets the turn, or when `data` changes.
    pub(crate) wake: Event,
    data: Mutex<T>,
}

impl<T> Member<T> {
    pub(crate) fn data(&self) -> MutexGuard<'_, T> {
        lock(&self.data)
    }

    pub(crate) fn notify(&self) {
        self.wake.notify(usize::MAX);
    }
}

pub(crate) struct Line<T> {
    members: BTreeMap<u64, Arc<Member<T>>>,
    turn: Option<u64>,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { members: BTreeMap::new(), turn: None }
    }
}

impl<T> Line<T> {
    pub(crate) fn members(&self) -> impl Iterator<Item = &Arc<Member<T>>> {
        self.members.values()
    }

    pub(crate) fn contains(&self, member: &Member<T>) -> bool {
        self.members.contains_key(&member.order)
    }

    /// The member that has the turn.
    pub(crate) fn front(&self) -> Option<&Arc<Member<T>>> {
        self.members.get(&self.turn?)
    }

    pub(crate) fn remove(&mut self, member: &Member<T>) {
        self.members.remove(&member.order);
        member.notify();
        if self.turn == Some(member.order) {
            self.turn = self.members.first_key_value().map(|(order, _)| *order);
            self.front().inspect(|next| next.notify());
        }
    }
}

pub(crate) type Lines<T> = Registry<Mutex<Line<T>>>;

/// A caller's membership of a line. Dropping it passes the turn on.
pub(crate) struct Place<'a, T> {
    line: Registered<'a, Mutex<Line<T>>>,
    pub(crate) member: Arc<Member<T>>,
}

impl<'a, T> Place<'a, T> {
    pub(crate) fn join(lines: &'a Lines<T>, key: &str, order: u64, data: T) -> Self {
        let member = Arc::new(Member { order, wake: Event::new(), data: Mutex::new(data) });
        let place = Self { line: lines.open(key), member };
        let mut line = place.line();
        line.members.insert(order, place.member.clone());
        line.turn.get_or_insert(order);
        drop(line);
        place
    }

    pub(crate) fn line(&self) -> MutexGuard<'_, Line<T>> {
        lock(&self.line)
    }

    pub(crate) fn has_turn(&self) -> bool {
        self.line().turn == Some(self.member.order)
    }
}

impl<T> Drop for Place<'_, T> {
    fn drop(&mut self) {
        self.line().remove(&self.member);
    }
}
