//! The steps that a schedule is made of, and which of them give the same result in either order.

use crate::world::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Act {
    /// A request leaves its client.
    Send,
    /// The store acts on it.
    Land,
    /// The client hears the answer.
    Answer,
    /// The client's timers that are due ring.
    Wake,
    /// A call begins whose moment matters to the judge.
    Begin,
    /// Time moves on to the next round in which something is due.
    Tick,
    /// The client hears nothing. A write may still land at any later step.
    LoseRequest,
    /// The connection is cut.
    LoseReply,
    /// A write that has landed lands again, and nobody hears of it.
    Duplicate,
    /// The same, but the client gets the second answer.
    Resend,
    /// The client dies. Each write that it has on its way may land at any later step.
    Crash,
    Pause,
    /// The future of a call is dropped.
    Drop,
    /// This request vanishes, and so do the client's next for a long while.
    Outage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub(super) act: Act,
    pub(super) client: usize,
    /// Which of that client's requests, or for `Begin` and `Drop` of its calls.
    pub(super) item: usize,
}

impl Move {
    pub(super) fn is_fault(self) -> bool {
        !matches!(self.act, Act::Send | Act::Land | Act::Answer | Act::Wake | Act::Begin | Act::Tick)
    }

    /// It happens at the store, and no client can tell when.
    pub(super) fn is_remote(self) -> bool {
        matches!(self.act, Act::Land | Act::Duplicate)
    }

    /// For two moves that are both possible now. `touch` tells what a move does to the bucket as it is.
    pub(super) fn commutes_with<'a>(self, other: Self, touch: impl Fn(Self) -> Option<Touch<'a>>) -> bool {
        let share_a_client = self.client == other.client && !self.is_remote() && !other.is_remote();
        let collide = || touch(self).zip(touch(other)).is_some_and(|(one, other)| one.collides(&other));
        self.act != Act::Tick && other.act != Act::Tick && !share_a_client && !collide()
    }
}

/// The keys that a move looks at, and whether it changes one. A write that is refused only looks.
pub(super) struct Touch<'a> {
    key: &'a str,
    is_prefix: bool,
    source: Option<&'a str>,
    changes: bool,
}

impl<'a> Touch<'a> {
    pub(super) fn of(request: &'a Request, changes: bool) -> Self {
        Self { key: &request.key, is_prefix: request.listing, source: request.copy_from.as_deref(), changes }
    }

    pub(super) fn under(prefix: &'a str) -> Self {
        Self { key: prefix, is_prefix: true, source: None, changes: false }
    }

    pub(super) fn collides(&self, other: &Self) -> bool {
        self.alters(other) || other.alters(self)
    }

    fn alters(&self, other: &Self) -> bool {
        let is_seen = if other.is_prefix { self.key.starts_with(other.key) } else { self.key == other.key };
        self.changes && (is_seen || other.source == Some(self.key))
    }
}
