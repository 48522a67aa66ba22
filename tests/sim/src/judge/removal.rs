//! Which records may be removed, and what may follow one.

use super::lifetimes::may_have_ended;
use super::record::{End, Record};
use super::{Intent, Judge, LOCKED, require};
use crate::counts::Count;
use crate::world::{self, Change, Condition, Guard, Process};

const QUIET_MS: u64 = 3_600_000;

impl Judge {
    pub(super) fn record_deleted(&mut self, change: &Change) {
        let (request, key) = (change.request, &change.request.key);
        let by_rule = request.sender == Process::OUTSIDE;
        let by_sweep = matches!(self.intent(request.call), Intent::Sweep { .. }) && change.guard == Guard::Held;
        require!(by_rule || by_sweep, "P1: {key} was deleted with no condition, or by something other than a sweep");
        let Some((object, record)) = change.before.as_ref().zip(self.book(key).current.take()) else { return };
        let age_ms = world::now() - self.book(key).aged_from;
        world::count(if by_rule {
            Count::ExpiredByRule
        } else if self.holds_nothing(key, &record) {
            if key.contains("/once/") { Count::SweptOnce } else { Count::SweptLease }
        } else {
            require!(self.retention_ms.is_some_and(|ms| age_ms >= ms), "{key} was swept with {}", record.summary());
            Count::SweptByRetention
        });
        require!(age_ms >= QUIET_MS, "{key} was removed {age_ms} ms after its last write");
        if key == LOCKED {
            self.locks.require_no_reader("the record has been removed");
        }
        let book = self.book(key);
        (book.removed, book.written_at) = (Some((record, object.etag.clone())), world::now());
    }

    /// By the judge's own account of the terms and the task.
    fn holds_nothing(&mut self, key: &str, record: &Record) -> bool {
        let is_over = match key {
            _ if key.contains("/once/") => self.book(key).task.is_spent(),
            _ if key.contains("/leases/") => {
                self.ended_cleanly(key) && (record.value.is_none() || may_have_ended(record))
            }
            _ => false,
        };
        is_over && record.holder.is_none() && record.pending.is_none() && record.saves().next().is_none()
    }

    /// The next holder has nothing to hear of.
    pub(crate) fn ended_cleanly(&mut self, key: &str) -> bool {
        let book = self.book(key);
        book.terms.is_empty() || book.last_end() == Some(End::Released)
    }

    /// For each accepted version. True if a store's `If-Match` has let it follow the very version that was removed, which is
    /// as if that had stayed. Any other that follows a removal starts the record afresh.
    pub(super) fn follows_removal(&mut self, change: &Change) -> bool {
        let Some((record, etag)) = self.book(&change.request.key).removed.take() else { return false };
        if change.request.condition == Condition::Matches(etag) {
            self.book(&change.request.key).current = Some(record);
            return true;
        }
        world::count(Count::Recreated);
        if let Some(value) = record.value {
            self.writes[value.op].replaced_at = Some(world::now());
        }
        let book = self.book(&change.request.key);
        for (token, mut term) in std::mem::take(&mut book.terms) {
            term.end.get_or_insert(End::Expired);
            book.former.entry(token).or_insert(term);
        }
        book.task.forgotten();
        book.unfinished.forget();
        false
    }
}
