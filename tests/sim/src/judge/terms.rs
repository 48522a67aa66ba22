//! Each record's true history, and which steps in it are allowed.

use super::record::{End, Record, Value};
use super::steps::{Unfinished, Work};
use super::tasks::{TaskRules, TaskState};
use super::{Intent, Judge, LOCKED, require};
use crate::counts::Count;
use crate::world::{self, Change, Guard, Process, Request};
use std::collections::BTreeMap;
use std::rc::Rc;

/// A new process takes a dead holder's lease this long after the ttl.
const TAKEOVER_MS: u64 = 3_000;

#[derive(Default)]
pub(super) struct Book {
    pub(super) current: Option<Rc<Record>>,
    pub(super) written_at: u64,
    /// When it landed, or on a store whose writers date their writes, when it was first sent.
    pub(super) aged_from: u64,
    /// When it landed, or the date that its writer gave it if that is later.
    looks_written_at: u64,
    /// Its value was absent, or had ended, until then at the latest.
    pub(super) absent_until: u64,
    /// The same for all that users store.
    pub(super) clean_until: u64,
    /// What was removed, and its ETag, until the key is written again.
    pub(super) removed: Option<(Rc<Record>, String)>,
    /// The terms of the records that were removed before the present one.
    pub(super) former: BTreeMap<u64, Term>,
    /// Every accepted version, by ETag.
    pub(super) versions: BTreeMap<String, Rc<Record>>,
    pub(super) terms: BTreeMap<u64, Term>,
    pub(super) task: TaskState,
    pub(super) unfinished: Unfinished,
}

pub(super) struct Term {
    /// The acquirer, or whoever resumed last.
    pub(super) process: Process,
    /// The call whose request began it, until that call sends another write in it.
    pub(super) unclaimed_by: Option<u64>,
    pub(super) end: Option<End>,
    /// When the write that began it was first sent, and when it landed.
    pub(super) sent_at: u64,
    pub(super) began_at: u64,
    pub(super) ended_at: Option<u64>,
    pub(super) previous: Option<End>,
    is_update: bool,
    pub(super) value: Option<Value>,
    /// The commit that it has to finish before it is handed out.
    pub(super) inherited: Option<String>,
    /// Handles that may still be handed out: one for the acquisition, and one for each resumption.
    pub(super) handles_due: u64,
    /// Its acquirer has read that it is over.
    pub(super) known_over: bool,
    /// The task's state just before it began.
    pub(super) task_before: TaskState,
    /// The rules of the call whose job has started in it.
    pub(super) job: Option<TaskRules>,
    pub(super) period: Option<u64>,
    /// The steps and progress that its job has.
    pub(super) work: Work,
}

impl Book {
    /// What the next holder is to be told.
    pub(super) fn last_end(&self) -> Option<End> {
        self.terms.values().last().and_then(|last| last.previous.filter(|_| last.is_update).or(last.end))
    }

    pub(super) fn is_overdue(&self, token: u64) -> bool {
        self.former.range(token..).next().is_some()
    }
}

pub(super) fn looks_written_at(accepted: &Request) -> u64 {
    world::now().max(accepted.dated.unwrap_or(0).saturating_sub(world::EPOCH_MS))
}

pub(super) fn taken_from(looks_written_at: u64, ttl_ms: u64) -> u64 {
    looks_written_at + ttl_ms + TAKEOVER_MS
}

impl Judge {
    pub(super) fn record_accepted(&mut self, change: &Change) {
        let (request, key) = (change.request, &change.request.key);
        let Some((object, next)) = change.after.as_ref().zip(self.traffic.parse(request)) else {
            return world::fail(format!("P1: {key} was overwritten with something else"));
        };
        world::note(|| format!("    {key}: {}", next.summary()));
        let is_revival = self.follows_removal(change);
        require!(change.guard == Guard::Held || is_revival, "P1: {key} was written without a condition");
        self.calls.entry(request.call).or_default().writes += 1;
        let aged_from = if self.writers_date_writes { self.traffic.first_sent_at[&next.write] } else { world::now() };
        self.queues.served.extend(next.served.clone());
        let book = self.book(key);
        require!(book.versions.insert(object.etag.clone(), next.clone()).is_none(), "an ETag of {key} came back");
        let (before, age_ms) = (book.current.replace(next.clone()), world::now() - book.aged_from);
        (book.written_at, book.aged_from) = (world::now(), aged_from);
        book.looks_written_at = looks_written_at(request);

        let before = before.as_deref();
        self.data_replaced(request, before, &next);
        if key == LOCKED && !next.readers {
            self.locks.require_no_reader("the record says that there are no readers");
        }
        let ends_no_term_of_its_own = |before: &Record| {
            before.token == next.token && (before.holder.is_none() || next.end_of(next.token) == Some(End::Expired))
        };
        if next.holder.is_none()
            && before.is_none_or(ends_no_term_of_its_own)
            && (self.erased(request, before, &next)
                || self.schedule_noted(request.call, key)
                || self.flag_set(request, before, &next, age_ms))
        {
            if let Some(before) = before.filter(|before| before.holder.is_some()) {
                self.term_expired(request, before, &next, age_ms);
            }
            return self.judge_data(request, before, &next);
        }
        match before {
            Some(before) if next.token < before.token => world::fail(format!("P1: the token of {key} fell")),
            Some(before) if next.token == before.token => self.term_continued(request, before, &next, age_ms),
            _ => self.term_begun(request, before, &next, age_ms),
        }
        if next.holder.is_none() && before.is_none_or(|before| before.token < next.token) {
            self.update_accepted(request, before, &next);
        } else {
            self.judge_data(request, before, &next);
        }
        self.judge_saved(request, before, &next);
    }

    fn term_begun(&mut self, request: &Request, before: Option<&Record>, next: &Record, age_ms: u64) {
        let (key, is_update) = (&request.key, next.holder.is_none());
        require!(
            !is_update || matches!(self.intent(request.call), Intent::Update(_) | Intent::Take),
            "P1: the token rose with no holder"
        );
        if let Some(before) = before.filter(|_| next.was_passed_on()) {
            world::count(Count::PassedOn);
            let by_holder = before.holder.is_some() && self.stored_term(key, before.token).process == request.sender;
            require!(by_holder, "P2: term {} was passed on by someone other than its holder", before.token);
            self.term_released(request, before, next);
        } else if let Some(before) = before.filter(|before| before.holder.is_some()) {
            if key == LOCKED && next.end_of(before.token) == Some(End::Revoked) {
                self.writer_stolen(request, before.token, next);
                self.term_ended(request, before, End::Revoked, next);
            } else {
                self.term_expired(request, before, next, age_ms);
                world::count(if self.store_reports_time { Count::TakenByStoreClock } else { Count::TakenByWatching });
            }
        }
        // A lease is passed on only to a caller that runs no task.
        let (task_before, period) = (self.book(key).task, next.run.attempted_period);
        let work = match self.intent(request.call) {
            Intent::Task(rules) if !next.was_passed_on() => self.task_begun(request, rules, period),
            _ => Work::default(),
        };
        self.book(key).task.end_cooldown();
        let sent_at = self.traffic.first_sent_at[&next.write];
        let book = self.book(key);
        if book.is_overdue(next.token) {
            world::count(Count::OverdueToken);
        }
        let (previous, terms) = (book.last_end(), &mut book.terms);
        let term = Term {
            process: request.sender,
            unclaimed_by: (!next.was_passed_on()).then_some(request.call),
            end: None,
            sent_at,
            began_at: world::now(),
            ended_at: None,
            previous,
            is_update,
            value: next.value,
            inherited: next.pending.clone(),
            handles_due: 1,
            known_over: false,
            task_before,
            job: None,
            period,
            work,
        };
        terms.insert(next.token, term);
        if is_update {
            if key == LOCKED {
                self.locks.require_no_reader("an update has landed");
            }
            require!(next.pending.is_none(), "an update was written before the pending commit was published");
            self.term_ended(request, next, End::Released, next);
            self.book(key).unfinished.repaired();
        }
    }

    fn term_released(&mut self, request: &Request, before: &Record, next: &Record) {
        let (key, token) = (&request.key, before.token);
        if self.stored_term(key, token).handles_due > 0 {
            world::count(Count::PassedOnUncollected);
        }
        self.term_ended(
            request,
            before,
            next.end_of(token).filter(|end| end.by_holder()).unwrap_or(End::Released),
            next,
        );
        self.task_released(key, token);
    }

    fn term_expired(&mut self, request: &Request, before: &Record, next: &Record, age_ms: u64) {
        let ttl_ms = before.holder.as_ref().map_or(0, |holder| holder.ttl_ms);
        require!(age_ms >= ttl_ms, "P4: a lease of {ttl_ms} ms was taken {age_ms} ms after its last write");
        self.term_ended(request, before, End::Expired, next);
    }

    fn term_ended(&mut self, request: &Request, before: &Record, end: End, next: &Record) {
        let (token, last_write) = (before.token, if end.by_holder() { &next.write } else { &before.write });
        // An update that takes over ends two terms.
        let entry = next.history.iter().rev().find(|past| past.token <= token || next.holder.is_some());
        let entry = entry.map(|past| (past.token, past.end, &past.last_write));
        require!(entry == Some((token, end, last_write)), "term {token} ended as {end:?}; the history has {entry:?}");
        let term = self.stored_term(&request.key, token);
        (term.end, term.ended_at) = (Some(end), Some(world::now()));
    }

    fn term_continued(&mut self, request: &Request, before: &Record, next: &Record, age_ms: u64) {
        let (key, token) = (&request.key, before.token);
        let intent = match self.intent(request.call) {
            // To fence readers it takes a term of its own.
            Intent::Revoke { .. } if before.holder.is_some() && next.end_of(token) != Some(End::Revoked) => {
                Intent::Lease
            }
            intent => intent,
        };
        if let Intent::Revoke { .. } | Intent::Forget { .. } = intent {
            let pinned = self.calls[&request.call].pinned;
            require!(pinned == Some(token), "an operator's call meant for term {pinned:?} changed term {token}");
            require!(next.holder.is_none(), "an operator's call left a holder");
        } else {
            require!(before.holder.is_some(), "P2: term {token} was written to after its end");
        }
        match intent {
            Intent::Revoke { .. } if before.holder.is_some() => {
                world::count(Count::Revoked);
                self.term_ended(request, before, End::Revoked, next);
            }
            Intent::Revoke { .. } => {}
            Intent::Forget { steps } => {
                if before.holder.is_some() {
                    self.term_expired(request, before, next, age_ms);
                }
                self.book(key).task.forgotten();
                if steps {
                    self.book(key).unfinished.forget();
                }
            }
            Intent::Resume if next.holder.is_some() && next.holder_id() != before.holder_id() => {
                let term = self.stored_term(key, token);
                (term.process, term.handles_due) = (request.sender, term.handles_due + 1);
            }
            _ => {
                let holder = self.stored_term(key, token).process;
                require!(holder == request.sender, "P2: {} wrote in {}'s term", request.sender.label(), holder.label());
                if let Some((was, is)) = before.holder.as_ref().zip(next.holder.as_ref()) {
                    require!(was.id == is.id, "P1: the holder changed and the token did not");
                    if is.ttl_ms < was.ttl_ms {
                        world::count(Count::TtlShortened);
                    }
                } else {
                    self.term_released(request, before, next);
                }
            }
        }
    }

    /// The term that a caller has. An overdue one can have the token of a former one, and no caller gets that.
    pub(super) fn term(&mut self, key: &str, token: u64) -> &mut Term {
        let is_former = self.book(key).former.contains_key(&token);
        if is_former {
            self.book(key).former.get_mut(&token).expect("it is there")
        } else {
            self.stored_term(key, token)
        }
    }

    /// A term of the present record.
    pub(super) fn stored_term(&mut self, key: &str, token: u64) -> &mut Term {
        let term = self.book(key).terms.get_mut(&token);
        term.unwrap_or_else(|| panic!("P1: the bucket never accepted token {token} for {key}"))
    }

    /// From when a new process must get the lease at its first try, or `None` if only watching can tell.
    pub(crate) fn vacant_from(&mut self, key: &str) -> Option<u64> {
        let reports_time = self.store_reports_time;
        let book = self.book(key);
        match book.current.as_ref().and_then(|record| record.holder.as_ref()) {
            Some(holder) => reports_time.then_some(taken_from(book.looks_written_at, holder.ttl_ms)),
            None => Some(book.written_at),
        }
    }

    pub(crate) fn has_holder(&mut self, key: &str) -> bool {
        self.book(key).current.as_ref().is_some_and(|record| record.holder.is_some())
    }

    /// An acquisition that lands late is still its caller's, and no reason to refuse it.
    pub(super) fn refused_for_holder(&mut self, call: u64, key: &str) {
        let term = self.book(key).terms.values().last();
        let own =
            term.is_some_and(|term| term.unclaimed_by == Some(call) && term.end.is_none() && term.handles_due > 0);
        require!(!own || self.book(key).removed.is_some(), "call {call} was kept from {key} by its own acquisition");
    }

    pub(crate) fn is_over(&mut self, key: &str, token: u64) -> bool {
        self.end_of(key, token).is_some()
    }

    /// A term that was never ended has expired once its record is removed.
    fn end_of(&mut self, key: &str, token: u64) -> Option<End> {
        self.term(key, token).end.or(self.book(key).removed.as_ref().map(|_| End::Expired))
    }

    pub(crate) fn told_busy(&mut self, call: u64, key: &str) {
        world::count(Count::Busy);
        self.refused_for_holder(call, key);
        let began = self.calls[&call].began;
        let vacant = self.vacant_from(key).is_some_and(|from| from <= began) && self.book(key).written_at < began;
        let vacant = vacant && !(key == LOCKED && self.had_readers_since(began));
        require!(!vacant, "P5: BUSY, though {key} was there for the taking throughout the call");
    }

    /// The handle had neither released nor handed off.
    pub(crate) fn told_lost(&mut self, key: &str, token: u64) {
        let end = self.end_of(key, token);
        require!(end.is_some_and(|end| !end.by_holder()), "LOST, though the end of term {token} is {end:?}");
    }

    pub(crate) fn told_released(&mut self, key: &str, token: u64, released: bool) {
        world::count(if released { Count::ReleaseTrue } else { Count::ReleaseFalse });
        let end = self.end_of(key, token);
        require!(end.map(End::by_holder) == Some(released), "P3: release gave {released}, and the end is {end:?}");
    }

    pub(crate) fn told_revoked(&mut self, call: u64, key: &str, revoked: bool) {
        let super::Call { intent, pinned, writes, met_readers, .. } = self.calls[&call];
        if !revoked {
            require!(writes == 0, "revoke gave false, and had written");
        } else if let Intent::Revoke { abandon_commit: false } = intent
            && !met_readers
        {
            // A create that a pause made late can repeat a token of the record that was removed.
            let Book { terms, former, .. } = self.book(key);
            let ends = [terms, former].map(|terms| pinned.and_then(|token| terms.get(&token)?.end));
            require!(ends.contains(&Some(End::Revoked)), "revoke gave true, and term {pinned:?} ended as {ends:?}");
        }
    }
}
