//! Readers: who reports holding, checked after every step. A writer holds the lease, and is judged as any holder is.

use super::handles::{Handle, ROUNDING_MS};
use super::queues::{Asking, Wants, is_reader};
use super::record::{End, Record};
use super::{Intent, Judge, require};
use crate::counts::Count;
use crate::world::{self, Change, Guard, Process, Request, Response};
use bucket_lease::{ReadGuard, WriteGuard};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

/// The record of the one name that has readers.
pub(crate) const LOCKED: &str = "bucket-lease/leases/a.json";
/// Half an hour, less the error in a record's age.
const FLAG_TRUSTED_MS: u64 = 1_800_000 - 1_500;

/// The true history of one reader's record.
#[derive(Default)]
struct Share {
    /// A ttl after the reader's last write.
    until: u64,
    /// It went for longer than its ttl with no write.
    lapsed: bool,
    stolen: bool,
    /// Another has fenced it.
    passed: bool,
    /// When it was first deleted.
    deleted_at: Option<u64>,
    /// From when any caller must find it dead, unless it is deleted and stays so.
    dead_from: u64,
    /// The lease's latest term when it was first stored.
    after_term: Option<u64>,
}

struct Reader {
    /// Its record is one of these. There are several only if its party has stored several since it asked.
    keys: Vec<String>,
    process: Process,
    given_at: u64,
    guard: Weak<ReadGuard>,
}

#[derive(Default)]
pub(super) struct Locks {
    /// By key.
    shares: BTreeMap<String, Share>,
    /// The keys of the records that each party has sent, in order, and when.
    sent: BTreeMap<u64, Vec<(String, u64)>>,
    /// By call.
    readers: BTreeMap<u64, Reader>,
    /// The last term whose holder has been shown readers to wait for.
    draining: Option<u64>,
    /// Terms that were stolen while their holders waited for readers.
    pub(super) stolen_early: Vec<u64>,
}

impl Handle for WriteGuard {
    fn token(&self) -> u64 {
        self.token()
    }

    fn remaining_ms(&self) -> u64 {
        self.remaining().as_millis() as u64
    }
}

impl Locks {
    pub(super) fn reader_sent(&mut self, request: &Request) {
        if !self.shares.contains_key(&request.key) {
            self.shares.insert(request.key.clone(), Share::default());
            let record: Record = serde_json::from_slice(&request.body).expect("an entry is a record");
            let party = record.holder.and_then(|holder| holder.info).expect("a reader's record names its party");
            self.sent.entry(party).or_default().push((request.key.clone(), world::now()));
        }
    }

    pub(super) fn reader_deleted(&mut self, key: &str) {
        if let Some(share) = self.shares.get_mut(key) {
            share.deleted_at.get_or_insert(world::now());
            share.dead_from = share.dead_from.min(world::now());
        }
    }

    pub(super) fn is_fenced(&self, key: &str) -> bool {
        self.shares[key].passed
    }

    fn shares_of(&self, reader: &Reader) -> impl Iterator<Item = &Share> {
        reader.keys.iter().map(|key| &self.shares[key])
    }

    /// Readers that report holding, and from whom the lock has not been stolen.
    fn rightful_readers(&self) -> impl Iterator<Item = &Reader> {
        let holds = |reader: &&Reader| reader.guard.upgrade().is_some_and(|guard| guard.held());
        self.readers.values().filter(holds).filter(|reader| !self.shares_of(reader).any(|share| share.stolen))
    }

    pub(super) fn require_no_reader(&self, though: &str) {
        if let Some(reader) = self.rightful_readers().next() {
            world::fail(format!("exclusion: {though}, and {:?} reports holding", reader.keys));
        }
    }
}

impl Judge {
    pub(super) fn reader_written(&mut self, change: &Change, record: &Record, dead_from: u64) {
        let request = change.request;
        let term = self.book(LOCKED).current.as_ref().filter(|it| it.holder.is_some()).map(|it| it.token);
        let share = self.locks.shares.entry(request.key.clone()).or_default();
        if share.until == 0 {
            share.after_term = term;
        }
        share.dead_from = if self.store_reports_time { dead_from } else { u64::MAX };
        if change.guard == Guard::Ignored {
            world::count(Count::ReaderRevived);
        }
        let Some(fence) = record.history.last() else {
            share.lapsed |= share.until > 0 && world::now() > share.until + ROUNDING_MS;
            share.until = world::now() + record.holder.as_ref().map_or(0, |it| it.ttl_ms);
            return;
        };
        share.passed = true;
        share.stolen |= fence.end == End::Revoked;
        world::count(if fence.end == End::Revoked { Count::ReaderStolen } else { Count::ReaderFenced });
        if fence.end == End::Revoked {
            let by_thief = self.queues.waiters.values().any(|it| it.is_thief_in(request.sender));
            require!(by_thief || self.is_revoke(request), "a reader was revoked by a process that did not steal");
        }
        // The fence is another's write, which can outlast the reader.
        if let Some(party) = record.holder.as_ref().and_then(|holder| holder.info) {
            self.abandoned(party);
        }
    }

    fn is_revoke(&self, request: &Request) -> bool {
        matches!(self.intent(request.call), Intent::Revoke { .. })
    }

    /// Whether `next`, which has no holder and begins no term, is a reader's saying that there are readers.
    pub(super) fn flag_set(&mut self, request: &Request, before: Option<&Record>, next: &Record, age_ms: u64) -> bool {
        let is_news = before.is_none_or(|before| before.holder.is_some() || !before.readers);
        let looks_old = age_ms >= FLAG_TRUSTED_MS || !self.store_reports_time;
        if !next.readers || !(is_news || looks_old) || !matches!(self.intent(request.call), Intent::Lease) {
            return false;
        }
        require!(before.is_none_or(|before| before.token == next.token), "P1: a reader changed the token");
        let fences = before.is_some_and(|before| before.holder.is_some());
        world::count(if fences {
            Count::WriterFenced
        } else if is_news {
            Count::FlagSet
        } else {
            Count::FlagRenewed
        });
        true
    }

    pub(super) fn lock_listed(&mut self, request: &Request, response: &Response) {
        if !response.listed().any(is_reader) {
            return;
        }
        let (is_revoke, intent) = (self.is_revoke(request), self.intent(request.call));
        self.calls.entry(request.call).or_default().met_readers |= is_revoke;
        let Some(record) = self.book(LOCKED).current.clone().filter(|it| it.readers) else { return };
        let Some(holder) = &record.holder else { return };
        let waiter = self.queues.waiters.get(&request.call).map(|it| (it.party, it.wants));
        let term = self.stored_term(LOCKED, record.token);
        let waits = match waiter {
            // A thief waits for nobody.
            Some((party, wants)) => holder.info == Some(party) && wants != Wants::Steal,
            None => term.unclaimed_by == Some(request.call) && !is_revoke,
        };
        if waits && term.handles_due > 0 {
            self.locks.draining = Some(record.token);
            world::count(match intent {
                Intent::Update(_) => Count::UpdateMetReaders,
                Intent::Task(_) => Count::RefreshMetReaders,
                _ => Count::WriterMetReaders,
            });
        }
    }

    /// `next` ends the term `token` as revoked, and begins another.
    pub(super) fn writer_stolen(&mut self, request: &Request, token: u64, next: &Record) {
        let thief = next.holder.as_ref().and_then(|holder| holder.info);
        let asked = thief.is_some_and(|call| self.waiter(call).wants == Wants::Steal) || self.is_revoke(request);
        require!(asked, "term {token} was stolen unasked");
        world::count(Count::WriterStolen);
        if self.locks.draining == Some(token) && self.locks.rightful_readers().next().is_some() {
            world::count(Count::WaitingWriterStolen);
            self.locks.stolen_early.push(token);
        }
    }

    /// Whether a reader's record may have counted at any moment since then.
    pub(super) fn had_readers_since(&self, since: u64) -> bool {
        self.locks.shares.values().any(|share| share.dead_from >= since)
    }

    /// A `revoke` that named no token has succeeded.
    pub(crate) fn readers_revoked(&self, call: u64) {
        let began = self.calls[&call].began;
        let spared = self.locks.rightful_readers().find(|reader| reader.given_at < began).map(|reader| &reader.keys);
        require!(spared.is_none(), "revoke succeeded, and left {spared:?} holding");
        if self.calls[&call].met_readers {
            world::count(Count::RevokeMetReaders);
        }
    }

    /// Watches the guard for as long as the result lives.
    pub(crate) fn reader_given(&mut self, asking: Asking, guard: ReadGuard) -> Rc<ReadGuard> {
        let (call, guard) = (*asking.0, Rc::new(guard));
        let (party, asked_at) = (self.waiter(call).party, self.waiter(call).asked_at);
        let (shares, is_alone) = (&self.locks.shares, self.queues.members(party).count() == 1);
        let sent = self.locks.sent.get(&party).into_iter().flatten().rev().take(if is_alone { 1 } else { usize::MAX });
        let stored =
            sent.filter(|(key, at)| *at >= asked_at && shares[key].until > 0 && shares[key].deleted_at.is_none());
        let keys: Vec<_> = stored.map(|(key, _)| key.clone()).collect();
        world::note(|| format!("<- call {call} shares, as {keys:?}"));
        require!(!keys.is_empty(), "exclusion: a reader was let in with no record stored since it asked");
        require!(guard.held(), "a shared lock was handed out with no time left");
        // That writer may have listed the folder before this reader was in it, and could still renew.
        if let Some(token) = keys.iter().map(|key| shares[key].after_term).min().flatten() {
            require!(self.is_over(LOCKED, token), "exclusion: a reader was let in before term {token} had ended");
        }
        for other in self.locks.rightful_readers() {
            world::count(if other.keys == keys { Count::RecordShared } else { Count::ReadersShared });
        }
        let (process, given_at) = (Process::current(), world::now());
        self.locks.readers.insert(call, Reader { keys, process, given_at, guard: Rc::downgrade(&guard) });
        self.served(asking);
        guard
    }

    pub(crate) fn writer_given(&mut self, asking: Asking, guard: WriteGuard) -> Rc<WriteGuard> {
        let guard = Rc::new(guard);
        self.handed_out(LOCKED, guard.clone());
        let sent_at = self.term(LOCKED, guard.token()).sent_at;
        self.waiter(*asking.0).went_for_lease(sent_at);
        self.served(asking);
        guard
    }

    /// The reader that `call` made is done. True if it has run out, or been fenced.
    pub(crate) fn reader_done(&mut self, call: u64) -> bool {
        let reader = self.locks.readers.remove(&call).expect("it was given the lock");
        self.locks.shares_of(&reader).all(|it| it.passed || it.lapsed || world::now() > it.until + ROUNDING_MS)
    }

    pub(super) fn check_locks(&mut self) {
        let locks = &self.locks;
        for reader @ Reader { keys, process, guard, .. } in locks.readers.values() {
            let Some(guard) = guard.upgrade().filter(|guard| guard.held()) else { continue };
            let standing = || locks.shares_of(reader).filter(|share| share.deleted_at.is_none());
            require!(standing().next().is_some(), "exclusion: {keys:?} was deleted, and reports holding");
            let until = standing().filter(|share| !share.lapsed).map(|share| share.until).max();
            require!(until.is_some(), "P4: {keys:?} ran out, and reports holding again");
            let counts_on = world::now() + process.true_duration(guard.remaining().as_millis() as u64);
            let over_ms = counts_on.saturating_sub(until.unwrap_or(0));
            require!(over_ms <= ROUNDING_MS, "P4: {keys:?} counts on {over_ms} ms past its ttl");
        }
    }
}
