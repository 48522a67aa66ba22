//! Work that one caller does on behalf of all who want it at the same time.

use super::sync::lock;
use event_listener::Event;
use std::sync::Mutex;

pub(crate) struct Flight<T> {
    state: Mutex<State<T>>,
    ended: Event,
}

struct State<T> {
    begun: u64,
    running: bool,
    /// The latest round that was finished, and its result if that may be shared.
    last: (u64, Option<T>),
}

pub(crate) enum Role<'a, T> {
    Lead(Leader<'a, T>),
    /// `None` if the leader failed. A failure is the leader's own, so each follower then tries for itself.
    Follow(Option<T>),
}

/// If dropped unfinished, a follower leads instead.
pub(crate) struct Leader<'a, T>(&'a Flight<T>);

impl<T> Default for Flight<T> {
    fn default() -> Self {
        Self { state: Mutex::new(State { begun: 0, running: false, last: (0, None) }), ended: Event::new() }
    }
}

impl<T: Clone> Flight<T> {
    /// Leads a round or follows one. With `current`, a round that has begun already will do.
    pub(crate) async fn join(&self, current: bool) -> Role<'_, T> {
        let mut wanted = None;
        loop {
            let ended = {
                let mut state = lock(&self.state);
                let wanted = *wanted.get_or_insert(state.begun + u64::from(!(current && state.running)));
                if state.last.0 >= wanted {
                    return Role::Follow(state.last.1.clone());
                }
                if !state.running {
                    (state.running, state.begun) = (true, state.begun + 1);
                    return Role::Lead(Leader(self));
                }
                self.ended.listen()
            };
            ended.await;
        }
    }
}

impl<T> Leader<'_, T> {
    pub(crate) fn finish(self, shared: Option<T>) {
        let mut state = lock(&self.0.state);
        state.last = (state.begun, shared);
    }
}

impl<T> Drop for Leader<'_, T> {
    fn drop(&mut self) {
        lock(&self.0.state).running = false;
        self.0.ended.notify(usize::MAX);
    }
}
