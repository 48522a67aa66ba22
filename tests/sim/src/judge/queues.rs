//! Queues: the order of service, that waits last, and what is left in the folders.

use super::record::Record;
use super::{Intent, Judge, expect_named, require};
use crate::counts::Count;
use crate::world::{self, Change, Process, Request};
use bucket_lease::{Error, ErrorCode};
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

const LEASE_FOLDERS: &str = "bucket-lease/pending/~queue/";
pub(super) const LOCK_FOLDER: &str = "bucket-lease/pending/~queue/a/";
/// The wait of a caller that must be served.
pub(crate) const PATIENT_MS: u64 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wants {
    AnyLease,
    AllLeases { fair: bool },
    Read,
    Write,
    Steal,
}

/// A call that has not been answered, dropped or killed.
pub(crate) struct Asking(pub(crate) Rc<u64>);

/// Calls of one process that give the same `info`.
#[derive(Default)]
pub(crate) struct Party(OnceCell<u64>);

impl Party {
    pub(crate) fn info(&self) -> &u64 {
        self.0.get().expect("one of them has asked")
    }
}

pub(super) struct Waiter {
    pub(super) wants: Wants,
    /// What it gives as its `info`, which marks what it stores: its own number, or that of the first of several calls
    /// that ask alike. Only those can share a place or a reader's record.
    pub(super) party: u64,
    process: Process,
    asking: Weak<u64>,
    pub(super) asked_at: u64,
    wait_ms: u64,
    asked_in_calm: bool,
    /// The places that it may not pass: stored before it asked, and ever since.
    ahead: Vec<String>,
    /// When a place was first stored by it.
    placed_at: Option<u64>,
    /// It has done nothing that may leave an object behind.
    tidy: bool,
    shared_a_record: bool,
}

impl Waiter {
    /// A writer need not look at the queue before it has a place.
    pub(super) fn went_for_lease(&mut self, at: u64) {
        if self.placed_at.is_none_or(|placed_at| placed_at >= at) {
            self.ahead.clear();
        }
    }

    /// Its clock may run 1% fast.
    fn wait_ends_from(&self) -> u64 {
        self.asked_at + self.wait_ms * 98 / 100
    }

    /// A call deletes its place between leaving the queue and being answered. A reader that was let in with others, and ran
    /// out before it heard, has had its turn.
    fn may_have_left(&self) -> bool {
        !self.needs_place() || self.shared_a_record || world::now() >= self.wait_ends_from()
    }

    /// A caller of several names no longer needs its place for one that it has.
    fn needs_place(&self) -> bool {
        self.asking.strong_count() > 0 && !matches!(self.wants, Wants::AllLeases { .. })
    }

    pub(super) fn is_thief_in(&self, process: Process) -> bool {
        self.wants == Wants::Steal && self.process == process
    }
}

/// A place, or a reader's record.
struct Entry {
    process: Process,
    /// A plain caller has none.
    party: Option<u64>,
    /// The waiter that stored it last.
    keeper: Option<u64>,
    /// When a new process must find it dead.
    dead_from: u64,
}

#[derive(Default)]
pub(super) struct Queues {
    pub(super) waiters: BTreeMap<u64, Waiter>,
    entries: BTreeMap<String, Entry>,
    /// The last parts of the keys of places from which a term has begun.
    pub(super) served: BTreeSet<String>,
}

impl Queues {
    fn was_served(&self, key: &str) -> bool {
        key.rsplit('/').next().is_some_and(|file| self.served.contains(file))
    }

    pub(super) fn members(&self, party: u64) -> impl Iterator<Item = &Waiter> {
        self.waiters.range(party..).map(|(_, waiter)| waiter).filter(move |waiter| waiter.party == party)
    }
}

pub(super) fn is_entry(key: &str) -> bool {
    key.starts_with(LEASE_FOLDERS)
}

pub(super) fn is_reader(key: &str) -> bool {
    key.contains("/reader.")
}

fn folders(wants: Wants, names: &[&str]) -> Vec<String> {
    match wants {
        // Only one set of names is ever used.
        Wants::AnyLease if names.len() > 1 => vec![format!("{LEASE_FOLDERS}~set-")],
        Wants::AnyLease | Wants::AllLeases { fair: true } => {
            names.iter().map(|name| format!("{LEASE_FOLDERS}{name}/")).collect()
        }
        Wants::Read | Wants::Write => vec![LOCK_FOLDER.to_owned()],
        Wants::AllLeases { fair: false } | Wants::Steal => Vec::new(),
    }
}

impl Judge {
    pub(crate) fn asks(&mut self, wants: Wants, names: &[&str], wait_ms: u64, party: &Party) -> Asking {
        let (call, folders) = (Rc::new(self.begin(Intent::Lease)), folders(wants, names));
        let party = *party.0.get_or_init(|| *call);
        world::note(|| format!("call {call} of party {party} asks for {wants:?} of {names:?}, and waits {wait_ms} ms"));
        let Queues { waiters, entries, .. } = &mut self.queues;
        let is_ahead = |key: &&String| {
            let both_read = wants == Wants::Read && key.contains(".s.");
            !is_reader(key) && !both_read && folders.iter().any(|folder| key.starts_with(folder))
        };
        let ahead: Vec<_> = entries.keys().filter(is_ahead).cloned().collect();
        if !ahead.is_empty() {
            world::count(Count::AskedBehindPlace);
        }
        let waiter = Waiter {
            wants,
            party,
            process: Process::current(),
            asking: Rc::downgrade(&call),
            asked_at: world::now(),
            wait_ms,
            asked_in_calm: world::calm_since().is_some(),
            ahead,
            placed_at: None,
            tidy: true,
            shared_a_record: false,
        };
        waiters.insert(*call, waiter);
        Asking(call)
    }

    pub(super) fn queue_listed(&self, request: &Request) {
        if self.calls.contains_key(&request.call) && !self.queues.waiters.contains_key(&request.call) {
            world::count(Count::PlainListed);
        }
    }

    pub(super) fn entry_changed(&mut self, change: &Change) {
        let (request, key) = (change.request, &change.request.key);
        let Some(object) = &change.after else { return self.entry_deleted(key, request.sender) };
        let record: Record = serde_json::from_slice(&object.body).expect("an entry is a record");
        let holder = record.holder.as_ref().expect("an entry has a holder");
        let (party, waiters) = (holder.info, &self.queues.waiters);
        let process = party.map_or(request.sender, |party| waiters[&party].process);
        let keeper = Some(request.call).filter(|call| waiters.get(call).is_some_and(|it| Some(it.party) == party));
        let dead_from = super::terms::taken_from(super::terms::looks_written_at(request), holder.ttl_ms);
        self.queues.entries.insert(key.clone(), Entry { process, party, keeper, dead_from });
        if is_reader(key) {
            let members = self.queues.waiters.values_mut().filter(|it| Some(it.party) == party);
            members.for_each(|it| it.shared_a_record |= holder.count > 1);
            return self.reader_written(change, &record, dead_from);
        } else if holder.count > 1 {
            world::count(Count::PlaceShared);
        }
        let had_place =
            keeper.is_some_and(|keeper| *self.waiter(keeper).placed_at.get_or_insert(world::now()) < world::now());
        world::count(match change.before {
            Some(_) => Count::PlaceRenewed,
            None if party.is_none() => Count::PlainPlaceStored,
            None if had_place => Count::PlaceStoredAgain,
            None => Count::PlaceStored,
        });
    }

    fn entry_deleted(&mut self, key: &str, by: Process) {
        self.queues.waiters.values_mut().for_each(|waiter| waiter.ahead.retain(|place| place != key));
        self.locks.reader_deleted(key);
        let Some(entry) = self.queues.entries.remove(key).filter(|entry| entry.process != by) else { return };
        world::count(if is_reader(key) { Count::DeadReaderCleared } else { Count::DeadPlaceCleared });
        if let Some(keeper) = entry.keeper.filter(|_| !is_reader(key)) {
            let waiter = &self.queues.waiters[&keeper];
            let met_no_fault = self.queues.members(waiter.party).all(|it| it.asked_in_calm);
            require!(!(waiter.needs_place() && met_no_fault), "call {keeper} met no fault, and lost {key}");
        }
    }

    pub(super) fn waiter(&mut self, call: u64) -> &mut Waiter {
        self.queues.waiters.get_mut(&call).expect("the call has asked")
    }

    pub(crate) fn served(&mut self, asking: Asking) {
        let (call, Queues { waiters, entries, .. }) = (*asking.0, &self.queues);
        let waiter = &waiters[&call];
        for place in waiter.ahead.iter().filter(|place| !self.queues.was_served(place)) {
            // A client knows when a caller of its own has left a queue, even if the place could not be deleted.
            let Entry { process, keeper, .. } = entries[place];
            // One that asked later can have taken the place over from those who stored it.
            let earlier_have_left =
                |party| waiters.range(party..call).all(|(_, it)| it.party != party || it.may_have_left());
            let may_have_left = keeper.is_none_or(|keeper| match keeper.cmp(&call) {
                Ordering::Less => waiters[&keeper].may_have_left(),
                Ordering::Equal => true,
                Ordering::Greater => earlier_have_left(waiters[&keeper].party.min(call)),
            });
            require!(process == waiter.process && may_have_left, "order: call {call} passed {place}");
        }
        world::count(match waiter.wants {
            Wants::AllLeases { .. } => Count::AllHeld,
            Wants::Steal => Count::Stole,
            _ if waiter.placed_at.is_none() => Count::ServedAtOnce,
            Wants::AnyLease => Count::ServedInTurn,
            Wants::Read => Count::ReaderServedInTurn,
            Wants::Write => Count::WriterServedInTurn,
        });
        if waiter.wait_ms == PATIENT_MS && !waiter.asked_in_calm && world::calm_since().is_some() {
            world::count(Count::ServedAfterFaults);
        }
    }

    pub(crate) fn turned_away(&mut self, asking: Asking, error: &Error) {
        expect_named(error, &[ErrorCode::Busy]);
        let (call, waiter) = (*asking.0, self.waiter(*asking.0));
        // A store that fails a call's first requests is taken for a wrong setting. Each of several names starts afresh.
        let was_answered = waiter.placed_at.is_some() && !matches!(waiter.wants, Wants::AllLeases { .. });
        if error.code() == ErrorCode::Busy || was_answered {
            world::count(Count::WaitRanOut);
            let early_ms = waiter.wait_ends_from().saturating_sub(world::now());
            require!(early_ms == 0, "call {call} was turned away with {early_ms} ms of its wait left: {error}");
        }
        if waiter.asked_in_calm && self.queues.members(call).count() == 1 {
            // A term that was passed on as the call left is given back by the holder before.
            let is_kept =
                |it: &Record| !it.was_passed_on() && it.holder.as_ref().is_some_and(|it| it.info == Some(call));
            let kept = self.books.iter().find(|(_, book)| book.current.as_deref().is_some_and(is_kept));
            require!(kept.is_none(), "call {call} was turned away, and kept {:?}", kept.map(|(key, _)| key));
        }
    }

    pub(crate) fn dropped(&mut self, asking: Asking) {
        if self.waiter(*asking.0).placed_at.is_some() {
            world::count(Count::DroppedWithPlace);
        }
    }

    /// The call may leave an object behind, as one does that drops its leases unreleased.
    pub(crate) fn abandoned(&mut self, call: u64) {
        self.waiter(call).tidy = false;
    }

    /// Whether a live caller that must be served has been waiting since the faults.
    pub(crate) fn owes_a_waiter(&self) -> bool {
        let is_owed = |it: &Waiter| it.wait_ms == PATIENT_MS && !it.asked_in_calm && it.asking.strong_count() > 0;
        self.queues.waiters.values().any(is_owed)
    }

    /// Every call has run to its end.
    pub(crate) fn all_finished(&self) {
        for (key, party) in self.queues.entries.iter().filter_map(|(key, entry)| Some((key, entry.party?))) {
            let is_excused = self.queues.members(party).any(|it| !it.asked_in_calm || !it.tidy);
            require!(is_excused, "party {party} met no fault, and left {key}");
        }
    }

    /// When all that is in the folders is dead, if there is anything.
    pub(crate) fn entries_dead_from(&self) -> Option<u64> {
        self.queues.entries.values().map(|entry| entry.dead_from).max()
    }

    pub(crate) fn require_cleared(&self, of_readers: bool) {
        // Where only watching can tell its age, a fenced record holds up nobody, and may stay.
        let is_due =
            |key: &&String| !is_reader(key) || of_readers && (self.store_reports_time || !self.locks.is_fenced(key));
        // One caller may pass a place that the record shows as served. The next finds it dead.
        let left: Vec<_> =
            self.queues.entries.keys().filter(is_due).filter(|key| !self.queues.was_served(key)).collect();
        require!(left.is_empty(), "a later caller left {left:?}");
    }

    /// Whether the next to take the lease will look for readers.
    pub(crate) fn is_flagged(&mut self) -> bool {
        self.book(super::LOCKED).current.as_ref().is_some_and(|record| record.readers)
    }
}
