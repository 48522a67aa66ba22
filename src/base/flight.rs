//! A probe of the store that one caller makes on behalf of all who want it at the same time.

use super::sync::lock;
use event_listener::Event;
use std::sync::Mutex;

#[derive(Default)]
pub(crate) struct Flight {
    state: Mutex<State>,
    ended: Event,
}

#[derive(Default)]
struct State {
    is_running: bool,
    finished: u64,
    /// Of the last that finished.
    succeeded: bool,
}

pub(crate) enum Role<'a> {
    Lead(Leader<'a>),
    /// Whether the leader succeeded. A failure is the leader's own, so each follower then tries for itself.
    Follow(bool),
}

/// If dropped unfinished, a follower leads instead.
pub(crate) struct Leader<'a>(&'a Flight);

impl Flight {
    pub(crate) async fn join(&self) -> Role<'_> {
        let before = lock(&self.state).finished;
        loop {
            let ended = {
                let mut state = lock(&self.state);
                if state.finished > before {
                    return Role::Follow(state.succeeded);
                } else if !std::mem::replace(&mut state.is_running, true) {
                    return Role::Lead(Leader(self));
                }
                self.ended.listen()
            };
            ended.await;
        }
    }
}

impl Leader<'_> {
    pub(crate) fn finish(self, succeeded: bool) {
        let mut state = lock(&self.0.state);
        (state.finished, state.succeeded) = (state.finished + 1, succeeded);
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).is_running = false;
        self.0.ended.notify(usize::MAX);
    }
}
