//! Updates are linearizable: each takes effect at one moment of its call, on the value of that moment, or never.

use super::lifetimes::may_have_ended;
use super::record::{Record, Value};
use super::{Intent, Judge, Told, Write, require};
use crate::counts::Count;
use crate::world::{self, Request};

#[derive(Clone, Copy, Default)]
pub(super) struct Update {
    applied: bool,
    refused: bool,
    /// As a `take`, it removed this.
    took: Option<Value>,
}

impl Judge {
    /// What one run of a call's change returns, having been given `old`.
    pub(crate) fn changed_value(&mut self, call: u64, key: &str, old: Option<Value>) -> Value {
        self.writes.push(Write {
            key: key.to_owned(),
            has_value: true,
            changed_by: Some((call, old)),
            ..Write::default()
        });
        Value { op: self.writes.len() - 1, generation: old.map_or(0, |old| old.generation) + 1 }
    }

    /// The new value must come from the old one by an unbroken series of changes, in the order of their calls.
    pub(super) fn update_accepted(&mut self, request: &Request, before: Option<&Record>, next: &Record) {
        let (key, old) = (&request.key, before.and_then(|before| before.value));
        require!(next.value != old, "an update that changed nothing was written");
        if let Some(old) = old {
            self.writes[old.op].replaced_at = Some(world::now());
        }
        if let Intent::Take = self.intent(request.call) {
            require!(next.value.is_none() && next.value_end.is_none(), "a take left a value, or its end");
            self.update_applied(request.call).took = old;
            return;
        }
        let (mut value, mut calls) = (next.value, Vec::new());
        while value != old && !(value.is_none() && before.is_some_and(may_have_ended)) {
            let Some((write, (call, given))) =
                value.and_then(|value| Some((value.op, self.writes[value.op].changed_by?)))
            else {
                return world::fail(format!("an update of {key} was not computed from the value that it replaced"));
            };
            self.update_applied(call);
            require!(calls.last().is_none_or(|later| call < *later), "update {call} was applied out of arrival order");
            self.writes[write].applied = true;
            if let Some(given) = given {
                self.writes[given.op].replaced_at = Some(world::now());
                self.require_unended(call, given);
            }
            if !calls.is_empty() {
                world::count(Count::UpdateShared);
            }
            calls.push(call);
            value = given;
        }
        let old_end = before.and_then(|before| before.value_end).filter(|_| value.is_some());
        self.judge_updated_end(request, old_end, &calls, next);
    }

    fn update_applied(&mut self, call: u64) -> &mut Update {
        let update = &mut self.calls.entry(call).or_default().update;
        require!(!update.applied, "P3: update {call} applied twice");
        require!(!update.refused, "P3: update {call} applied after it was reported refused");
        update.applied = true;
        update
    }

    /// One write removes a value, so one caller can be given it.
    pub(crate) fn told_taken(&mut self, call: u64, key: &str, taken: Option<Value>) {
        let Some(value) = taken else {
            world::count(Count::NothingToTake);
            return self.update_saw(call, key, None);
        };
        world::count(Count::Taken);
        let took = self.calls[&call].update.took;
        require!(took == taken, "P3: take {call} gave {value:?}, and removed {took:?}");
        self.require_unended(call, value);
    }

    pub(crate) fn is_result_of(&self, call: u64, value: Value) -> bool {
        self.writes[value.op].changed_by.is_some_and(|(by, _)| by == call)
    }

    pub(crate) fn update_done(&mut self, value: Value) {
        world::count(Count::UpdateDone);
        require!(self.writes[value.op].applied, "P3: an update gave op {}, which has not applied", value.op);
    }

    /// The change failed or left the value alone, when given `seen`.
    pub(crate) fn update_saw(&mut self, call: u64, key: &str, seen: Option<Value>) {
        world::count(Count::UpdateConfirmed);
        let began = self.calls[&call].began;
        let current = match seen.map(|seen| &self.writes[seen.op]) {
            Some(write) => write.applied && write.replaced_at.is_none_or(|at| at >= began),
            None => self.was_absent_during(call, key),
        };
        seen.inspect(|seen| self.require_unended(call, *seen));
        require!(current, "update {call} was answered on {seen:?}, which was not the value at any moment of the call");
        self.update_failed(call, Told::Refused);
    }

    pub(crate) fn update_failed(&mut self, call: u64, told: Told) {
        if told == Told::Unknown {
            return world::count(Count::UpdateUnknown);
        }
        let update = &mut self.calls.entry(call).or_default().update;
        require!(!update.applied, "P3: update {call} was reported not to have changed the value, and has");
        update.refused = true;
    }
}
