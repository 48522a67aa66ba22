//! Values that end, and `erase`.

use super::record::{End, Record, Value, ValueEnd};
use super::{Intent, Judge, require};
use crate::counts::Count;
use crate::world::{self, EPOCH_MS, Object, Request};
use std::rc::Rc;

/// A store cuts its time to whole seconds, so an end may be stored as this much early. The value must outlast it by as much.
const ROUNDING_MS: u64 = 1_000;
/// No call that begins this long after a value's end is given it: the slack of 1.5 s, the rounding, and the slack again for
/// a writer that does not read first.
const GONE_AFTER_MS: u64 = 4_000;
/// A writer whose read was slow counts on for up to the longest `timeout`, from a server that may be ahead.
const OVERSTATED_MS: u64 = 10_500;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep {
    pub(crate) ms: u64,
    pub(crate) extends: bool,
}

pub(super) fn may_have_ended(record: &Record) -> bool {
    is_past(record.value_end)
}

pub(super) fn is_past(end: Option<ValueEnd>) -> bool {
    end.is_some_and(|end| EPOCH_MS + world::now() >= end.at + ROUNDING_MS)
}

impl Judge {
    /// For each accepted version.
    pub(super) fn data_replaced(&mut self, request: &Request, before: Option<&Record>, next: &Record) {
        let book = self.book(&request.key);
        if before.is_none_or(|before| before.value.is_none() || may_have_ended(before)) {
            book.absent_until = world::now();
        }
        if before.is_none_or(|before| !before.has_users_data()) {
            book.clean_until = world::now();
        }
        require!(next.value.is_some() || next.value_end.is_none(), "an end outlived its value");
        if before.is_some_and(may_have_ended) && next.value.is_none() {
            world::count(Count::EndedValueDropped);
        }
        let Some(value) = next.value else { return };
        self.writes[value.op].end = next.value_end;
        let is_old = before.is_some_and(|before| before.value == next.value);
        // A heartbeat belongs to no call, and a write that passes a lease on to the call that first took it.
        if is_old && self.calls.contains_key(&request.call) {
            self.require_unended(request.call, value);
        }
    }

    pub(super) fn require_unended(&self, call: u64, value: Value) {
        let (began, end) = (EPOCH_MS + self.calls[&call].began, self.writes[value.op].end);
        let late_ms = end.map_or(0, |end| began.saturating_sub(end.at));
        require!(late_ms <= GONE_AFTER_MS, "call {call} began {late_ms} ms after the end of {value:?}, and had it");
    }

    pub(crate) fn value_has_ended(&mut self, key: &str, token: u64) -> bool {
        self.term(key, token).value.is_some_and(|stored| is_past(self.writes[stored.op].end))
    }

    pub(super) fn was_absent_during(&mut self, call: u64, key: &str) -> bool {
        let (began, book) = (self.calls[&call].began, self.book(key));
        book.absent_until >= began || book.current.as_ref().is_none_or(|it| it.value.is_none() || may_have_ended(it))
    }

    /// For a write with no `keep`, over a value that ended at `old`. Only `retention` gives a new value a new end.
    pub(super) fn judge_end(&self, request: &Request, old: Option<ValueEnd>, is_new: bool, next: &Record) {
        let (key, end) = (&request.key, next.value_end);
        // Its writer may have seen that the old value had ended.
        let old = old.filter(|_| !is_new || end == old || !is_past(old));
        let is_implied = is_new && key.contains("/leases/") && old.is_none_or(|old| old.implied);
        if let Some(retention_ms) = self.retention_ms.filter(|_| is_implied) {
            world::count(Count::EndImplied);
            let least = EPOCH_MS + self.calls[&request.call].began + retention_ms - ROUNDING_MS;
            require!(end.is_some_and(|end| end.implied && end.at >= least), "`retention` gave {key} the end {end:?}");
        } else if next.value.is_some() {
            require!(end == old, "a write with no `keep` moved the end of {key} from {old:?} to {end:?}");
            if is_new && end.is_some() {
                world::count(Count::EndKept);
            }
        }
    }

    /// For a write of the updates `calls`, the last first.
    pub(super) fn judge_updated_end(&self, request: &Request, old: Option<ValueEnd>, calls: &[u64], next: &Record) {
        let mut decisive = None;
        for call in calls.iter().rev() {
            let has_end = decisive.is_some() || old.is_some_and(|old| !old.implied);
            if let Intent::Update(Some(keep)) = self.intent(*call)
                && (keep.extends || !has_end)
            {
                decisive = Some((call, keep.ms));
            }
        }
        let Some((call, keep_ms)) = decisive else { return self.judge_end(request, old, true, next) };
        world::count(Count::EndSet);
        let at = next.value_end.filter(|end| !end.implied).map_or(0, |end| end.at.saturating_sub(EPOCH_MS));
        let (began, sent) = (self.calls[call].began, self.traffic.first_sent_at[&next.write]);
        require!(at + ROUNDING_MS >= began + keep_ms, "a value ends early: at {at}, for {keep_ms} ms from {began}");
        require!(at <= sent + keep_ms + OVERSTATED_MS, "a value ends late: at {at}, for {keep_ms} ms from {sent}");
    }

    /// Not a write of the term that `erase` takes to publish a commit, or to see off readers.
    pub(super) fn is_erasure(&self, request: &Request, before: Option<&Record>, next: &Record) -> bool {
        let is_vacant = |it: &Record| it.holder.is_none() || next.end_of(it.token) == Some(End::Expired);
        let keeps_term = before.is_some_and(|it| it.token == next.token && is_vacant(it));
        matches!(self.intent(request.call), Intent::Erase) && keeps_term
    }

    /// Takes `next` in, if it is an erasure.
    pub(super) fn erased(&mut self, request: &Request, before: Option<&Record>, next: &Record) -> bool {
        if !self.is_erasure(request, before, next) {
            return false;
        }
        world::count(Count::Erased);
        require!(!next.has_users_data(), "an erasure left users' data in {}", request.key);
        let book = self.book(&request.key);
        book.unfinished.forget();
        book.task.cooldown_erased();
        if request.key.contains("/once/") {
            book.task.once_erased();
        }
        true
    }

    /// `objects` are those beside the record when the call began.
    pub(crate) fn erase_done(&mut self, call: u64, key: &str, objects: Vec<(String, Rc<Object>)>) {
        let (began, book) = (self.calls[&call].began, self.book(key));
        let was_clean = book.clean_until >= began || book.current.as_ref().is_none_or(|it| !it.has_users_data());
        require!(was_clean, "erase succeeded, and {key} has held users' data throughout");
        for (key, object) in objects {
            require!(
                world::object(&key).is_none_or(|now| !Rc::ptr_eq(&now, &object)),
                "erase succeeded, and left {key}"
            );
        }
    }

    pub(crate) fn told_unsafe(&self, deletes: bool) {
        world::count(Count::NeedsClock);
        require!(!self.store_reports_time || deletes && !self.deletes_are_fenced, "UNSAFE_STORE, on a safe store");
    }
}
