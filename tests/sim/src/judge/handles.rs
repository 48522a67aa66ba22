//! P1 and P4: what handles report, checked after every step of every task.

use super::record::{End, Value};
use super::{Judge, LOCKED, require};
use crate::counts::Count;
use crate::world::{self, Process};
use bucket_lease::{Lease, Run, TermEnd};
use futures_util::FutureExt;
use std::rc::{Rc, Weak};

/// Clocks are read in whole milliseconds, at both ends of an interval.
pub(super) const ROUNDING_MS: u64 = 2;

pub(crate) trait Handle {
    fn token(&self) -> u64;
    /// How much longer it will report `held`, at least.
    fn remaining_ms(&self) -> u64;
}

impl Handle for Lease {
    fn token(&self) -> u64 {
        self.token()
    }

    fn remaining_ms(&self) -> u64 {
        if self.held() { self.remaining().as_millis() as u64 } else { 0 }
    }
}

impl Handle for Run {
    fn token(&self) -> u64 {
        self.token()
    }

    fn remaining_ms(&self) -> u64 {
        self.interrupted().now_or_never().is_none().into()
    }
}

/// Weak, so that dropping a handle still stops its heartbeat.
pub(super) struct Watched {
    key: String,
    process: Process,
    handle: Weak<dyn Handle>,
}

impl Judge {
    pub(super) fn handed_out(&mut self, key: &str, handle: Rc<dyn Handle>) {
        let (token, process) = (handle.token(), Process::current());
        world::note(|| format!("<- holds {key} with token {token}"));
        world::count(Count::HandedOut);
        require!(handle.remaining_ms() > 0, "a lease was handed out with no time left");
        let stolen_early = key == LOCKED && self.locks.stolen_early.contains(&token);
        require!(!stolen_early, "term {token} was stolen as it waited, and handed out");
        require!(!self.book(key).is_overdue(token), "P1: token {token} is not above those of a removed record");
        let term = self.term(key, token);
        require!(term.handles_due > 0 && term.process == process, "P1: token {token} went to a second caller");
        require!(!term.known_over, "term {token} was handed out by a caller that had read of its end");
        term.handles_due = term.handles_due.saturating_sub(1);
        if let Some(directory) = term.inherited.clone() {
            self.require_finished(&directory, "a lease was handed out");
        }
        self.handles.push(Watched { key: key.to_owned(), process, handle: Rc::downgrade(&handle) });
    }

    /// Watches a lease that the current process was just given, for as long as the result lives.
    pub(crate) fn lease_given(&mut self, key: &str, lease: Lease) -> Rc<Lease> {
        let lease = Rc::new(lease);
        self.handed_out(key, lease.clone());
        let (stored, value) = (self.term(key, lease.token()).value, lease.value::<Value>().ok().flatten());
        let has_ended = value.is_none() && self.value_has_ended(key, lease.token());
        let term = self.term(key, lease.token());
        require!(
            value == stored || has_ended,
            "P3: the holder was given {value:?}, and the record has {:?}",
            term.value
        );
        let previous = lease.previous().map(|end| match end {
            TermEnd::Released => End::Released,
            TermEnd::Failed => End::Failed,
            TermEnd::Expired => End::Expired,
            _ => End::Revoked,
        });
        require!(previous == term.previous, "`previous` is {previous:?}, and should be {:?}", term.previous);
        lease
    }

    /// Stricter than P4: a handle must stop reporting `held` before the store could give its lease to another.
    pub(super) fn check_handles(&mut self) {
        self.handles.retain(|watched| watched.handle.strong_count() > 0);
        let mut held = Vec::new();
        for Watched { key, process, handle } in &self.handles {
            let Some((handle, book)) = handle.upgrade().zip(self.books.get(key)) else { continue };
            let (token, remaining_ms) = (handle.token(), handle.remaining_ms());
            if remaining_ms == 0 {
                continue;
            }
            require!(!held.contains(&(key, token)), "P4: two handles report held with token {token}");
            held.push((key, token));
            match book.former.get(&token).unwrap_or_else(|| &book.terms[&token]).end {
                Some(End::Revoked) => {}
                Some(end) => world::fail(format!("P4: {} reports held, and its term has {end:?}", process.label())),
                None => {
                    if key == LOCKED {
                        self.locks.require_no_reader("a holder of the lease reports holding");
                    }
                    let ttl_ms = book.current.as_ref().and_then(|it| it.holder.as_ref()).map_or(0, |it| it.ttl_ms);
                    let until = world::now() + process.true_duration(remaining_ms);
                    let over_ms = until.saturating_sub(book.written_at + ttl_ms);
                    require!(over_ms <= ROUNDING_MS, "P4: {} counts on {over_ms} ms past its ttl", process.label());
                }
            }
        }
    }
}
