//! Updates are linearizable: each takes effect at one moment of its call, on the value of that moment, or never.

use super::record::{Record, Value};
use super::{Judge, Told, Write, require};
use crate::counts::Count;
use crate::world;

#[derive(Clone, Copy, Default)]
pub(super) struct Update {
    applied: bool,
    refused: bool,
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
    pub(super) fn update_accepted(&mut self, key: &str, before: Option<&Record>, next: &Record) {
        let old = before.and_then(|before| before.value);
        require!(next.value != old, "an update that changed nothing was written");
        let (mut value, mut later_call) = (next.value, None);
        while value != old {
            let Some((write, (call, given))) =
                value.and_then(|value| Some((value.op, self.writes[value.op].changed_by?)))
            else {
                return world::fail(format!("an update of {key} was not computed from the value that it replaced"));
            };
            let update = &mut self.calls.entry(call).or_default().update;
            require!(!update.applied, "P3: update {call} applied twice");
            require!(!update.refused, "P3: update {call} applied after it was reported refused");
            require!(later_call.is_none_or(|later| call < later), "update {call} was applied out of arrival order");
            (update.applied, self.writes[write].applied) = (true, true);
            if let Some(given) = given {
                self.writes[given.op].replaced_at = Some(world::now());
            }
            if later_call.replace(call).is_some() {
                world::count(Count::UpdateShared);
            }
            value = given;
        }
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
            None => self.book(key).has_value_from.is_none_or(|from| from >= began),
        };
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
