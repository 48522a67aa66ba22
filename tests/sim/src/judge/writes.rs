//! P2 and P3: writes through a lease, against what their callers were told.

use super::lifetimes::may_have_ended;
use super::record::{Record, Value, ValueEnd};
use super::{Intent, Judge, Planned, expect_named, require};
use crate::counts::Count;
use crate::world::{self, Request};
use bucket_lease::{Error, ErrorCode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Told {
    #[default]
    Nothing,
    Done,
    Refused,
    Unknown,
}

impl Told {
    pub(crate) fn of(error: Option<&Error>) -> Self {
        let Some(error) = error else { return Self::Done };
        expect_named(error, &[ErrorCode::Lost, ErrorCode::OutcomeUnknown]);
        if error.code() == ErrorCode::OutcomeUnknown { Self::Unknown } else { Self::Refused }
    }
}

/// A value, a task's result or a commit.
#[derive(Default)]
pub(crate) struct Write {
    pub(super) key: String,
    pub(super) token: u64,
    pub(super) has_value: bool,
    /// The call whose job produced it.
    pub(super) result_of: Option<u64>,
    /// The update whose change produced it, and the value that the change was given.
    pub(super) changed_by: Option<(u64, Option<Value>)>,
    pub(super) period: Option<u64>,
    pub(super) changes: Vec<Planned>,
    pub(super) told: Told,
    pub(super) applied: bool,
    pub(super) replaced_at: Option<u64>,
    /// The end that its value was stored with.
    pub(super) end: Option<ValueEnd>,
}

impl Judge {
    /// A value that is about to be written in term `token`.
    pub(crate) fn new_value(&mut self, key: &str, token: u64, seen: Option<Value>) -> Value {
        self.writes.push(Write { key: key.to_owned(), token, has_value: true, ..Write::default() });
        Value { op: self.writes.len() - 1, generation: seen.map_or(0, |seen| seen.generation) + 1 }
    }

    pub(crate) fn told(&mut self, op: usize, told: Told) {
        world::note(|| format!("<- op {op}: {told:?}"));
        let write = &mut self.writes[op];
        write.told = told;
        match told {
            Told::Done => require!(write.applied, "P3: op {op} was reported done, and has not applied"),
            Told::Refused => require!(!write.applied, "P3: op {op} was reported refused, and has applied"),
            _ => {}
        }
        world::count(match told {
            Told::Done => Count::WriteDone,
            Told::Refused => Count::WriteFenced,
            _ if write.applied => Count::UnknownApplied,
            _ => Count::UnknownUnapplied,
        });
    }

    /// For a call that makes one write. A second with the same value changes no data, so only this can see it.
    pub(crate) fn require_one_write(&self, call: u64) {
        require!(self.calls[&call].writes <= 1, "P3: call {call} applied its write twice");
    }

    /// Whatever a new version changes of the user's data must be one write's doing.
    pub(super) fn judge_data(&mut self, request: &Request, before: Option<&Record>, next: &Record) {
        let old_value = before.and_then(|before| before.value);
        let mut arrived = None;
        if next.value != old_value {
            arrived = next.value.map(|value| value.op);
            let forgets = matches!(self.intent(request.call), Intent::Forget { .. }) && request.key.contains("/once/");
            let may_go = forgets || self.is_erasure(request, before, next) || before.is_some_and(may_have_ended);
            require!(arrived.is_some() || may_go, "P3: the value of {} was lost", request.key);
            if let Some(old) = old_value {
                self.writes[old.op].replaced_at = Some(world::now());
            }
            if let Some(term) = self.book(&request.key).terms.get_mut(&next.token).filter(|it| it.end.is_none()) {
                term.value = next.value;
            }
        }
        self.judge_end(request, before.and_then(|before| before.value_end), arrived.is_some(), next);
        let old_pending = before.and_then(|before| before.pending.as_deref());
        if next.pending.as_deref() != old_pending
            && let Some(op) = self.pending_changed(request, old_pending, next.pending.as_deref())
        {
            require!(arrived == self.writes[op].has_value.then_some(op), "commit {op} and its value came apart");
            arrived = Some(op);
        }
        let Some(op) = arrived else { return };

        let write = &mut self.writes[op];
        let in_term = before.is_some_and(|before| before.token == write.token && before.holder.is_some());
        require!(!write.applied, "P3: op {op} applied twice");
        let token = next.token - u64::from(next.was_passed_on());
        require!(in_term && token == write.token && request.key == write.key, "P2: op {op} applied out of term");
        require!(write.told != Told::Refused, "P3: op {op} applied after it was reported refused");
        write.applied = true;
        if write.told == Told::Unknown {
            world::count(Count::UnknownAppliedLater);
        }
        if write.result_of.is_some() {
            require!(next.holder.is_none() || next.was_passed_on(), "result {op} was stored without a release");
            self.result_stored(op);
        }
    }
}
