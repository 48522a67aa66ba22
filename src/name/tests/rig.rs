//! Plays a row of inputs to one line. Callers are letters.

use crate::base::error::{Error, Result};
use crate::base::host::BoxFuture;
use crate::base::json::Json;
use crate::base::time::Moment;
use crate::name::{AcquireParams, Answer, Change, Line, Now, Order, Step, Term, Want};
use crate::record::format::{HolderEntry, Record};
use crate::record::read::{RecordRead, StoredRecord};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub(super) enum Wants {
    Look,
    Lease,
    Lock,
    Fair,
    Steal,
    Share,
    Update,
    Task,
    PassOn,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Found {
    Vacant,
    Held,
    /// Vacant, and there may be readers.
    Flagged,
    /// Vacant, and there may be places.
    Queued,
    /// Vacant, after a term of the first of the others' places.
    Served,
    /// Held, with 50 waiting.
    Crowded,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    /// With its wait.
    Arrives(char, Wants, u64),
    Leaves(char),
    /// Its next step must be this. "Wait" is for any time, and "Wait 50" until that one.
    Next(char, &'static str),
    /// The same, for one that no longer wants to wait.
    Stopped(char, &'static str),
    /// The read that was begun last comes back.
    Reads(Found),
    /// So does the listing, with this many of others' writers.
    Lists(usize),
    /// The same, with one writer who came after all of this line's places so far.
    ListsLater,
    /// The write that begins this caller's term is sent.
    Sends(char),
    Lands,
    /// A rival's whole term came before this caller's write.
    Loses(char),
    Fails(char),
    /// A release is to pass the lease on to this caller.
    Successor(Option<char>),
    /// The update's write takes the changes of these callers, and lands.
    Updates(&'static str),
    Admits(&'static str),
    Woke(char),
    At(u64),
}

struct Unchanged;

impl Change for Unchanged {
    fn apply<'a>(&'a self, old: Option<&'a Json>) -> BoxFuture<'a, Result<Option<Json>>> {
        Box::pin(std::future::ready(Ok(old.cloned())))
    }
}

#[derive(Default)]
struct Rig {
    line: Line,
    ids: BTreeMap<char, u64>,
    ms: u64,
    /// The order of the last read or listing that was begun.
    began: u64,
    record: Record,
}

pub(super) fn play(row: &str, inputs: &[Input]) {
    let mut rig = Rig::default();
    for (input, order) in inputs.iter().zip((2..).step_by(2)) {
        let moment = Moment { wall: rig.ms, monotonic: rig.ms };
        let now =
            Now { ms: rig.ms, moment, order, timeout_ms: 10_000, clock_slack_ms: 0, throttled: false, random: &|| 0 };
        if let Err(found) = rig.give(*input, &now) {
            panic!("{row}: input {}, {input:?}, found {found}", order / 2);
        }
    }
}

fn expect(is_right: bool, found: impl std::fmt::Debug) -> Result<(), String> {
    if is_right { Ok(()) } else { Err(format!("{found:?}")) }
}

impl Rig {
    fn ids(&self, callers: &str) -> Vec<u64> {
        callers.chars().map(|who| self.ids[&who]).collect()
    }

    fn stored(&self) -> StoredRecord {
        let version = format!("{} {}", self.record.token, self.record.holder.is_some()).into();
        StoredRecord { record: self.record.clone(), version }
    }

    fn saw(&mut self, order: u64, own_write: bool, now: &Now<'_>) {
        let (stored, sent, arrived) = (Some(self.stored()), Moment::default(), now.moment);
        self.line.saw(Arc::new(RecordRead { stored, order, own_write, sent, arrived, ..RecordRead::default() }), now);
    }

    fn give(&mut self, input: Input, now: &Now<'_>) -> Result<(), String> {
        let holder = HolderEntry { ttl_ms: 30_000, ..HolderEntry::default() };
        match input {
            Input::Arrives(who, wants, wait_ms) => {
                let (want, order) = match wants {
                    Wants::Look => (Want::Look, Order::Any),
                    Wants::Lease => (Want::Hold, Order::Any),
                    Wants::Lock => (Want::Hold, Order::Lock),
                    Wants::Fair => (Want::Hold, Order::Fair),
                    Wants::Steal => (Want::Hold, Order::Steal),
                    Wants::Share => (Want::Share, Order::Fair),
                    Wants::Update => (Want::Change(Arc::new(Unchanged)), Order::Any),
                    Wants::Task => (Want::Task { is_new: true }, Order::Any),
                    Wants::PassOn => (Want::PassOn, Order::Any),
                };
                self.ids.insert(
                    who,
                    self.line.arrive(want, AcquireParams { wait_ms, order, ..AcquireParams::default() }, now),
                );
            }
            Input::Leaves(who) => drop(self.line.leave(self.ids[&who], now)),
            Input::Next(who, expected) | Input::Stopped(who, expected) => {
                let step = self.line.next(self.ids[&who], matches!(input, Input::Stopped(..)), now);
                self.began = if matches!(step, Step::Read(_) | Step::List) { now.order + 1 } else { self.began };
                let step = describe(&step);
                return expect(step == expected || expected == "Wait" && step.starts_with("Wait"), step);
            }
            Input::Reads(found) => {
                let (readers, queued) = (found == Found::Flagged, found == Found::Queued);
                let holder = matches!(found, Found::Held | Found::Crowded).then_some(holder);
                self.record = Record { token: self.record.token + 1, holder, readers, queued, ..Record::default() };
                self.record.served = (found == Found::Served).then(|| format!("{:016}.x.other", 0));
                self.record.crowd = if found == Found::Crowded { 50 } else { 0 };
                self.saw(self.began, false, now);
            }
            Input::Lists(count) => {
                let files = Vec::from_iter((0..count).map(|number| format!("{number:016}.x.other")));
                self.line.listed(&files, self.began, 20, now);
            }
            Input::ListsLater => self.line.listed(&[format!("{:016}.x.other", 1_000)], self.began, 20, now),
            Input::Sends(who) => {
                self.record = Record { write: now.order.to_string(), ..self.record.clone().acquired(holder) };
                self.line.begin(self.ids[&who], &mut self.record, now);
            }
            Input::Lands => self.saw(now.order, true, now),
            Input::Loses(who) => {
                self.record = Record { token: self.record.token + 1, ..Record::default() };
                self.saw(now.order, false, now);
                self.line.lost_race(self.ids[&who], now);
            }
            Input::Fails(who) => drop(self.line.failed(self.ids[&who], Error::unavailable("down"), now)),
            Input::Successor(who) => {
                let found = self.line.successor(now).map(|(id, _)| id);
                return expect(found == who.map(|who| self.ids[&who]), found);
            }
            Input::Updates(callers) => {
                let ids = self.ids(callers);
                let boarded = Vec::from_iter(self.line.board(ids[0], now).into_iter().map(|(id, ..)| id));
                self.line.conclude(|_| Some(Ok(())));
                return expect(boarded == ids, boarded);
            }
            Input::Admits(callers) => {
                let term = Term {
                    stored: self.stored(),
                    sent: now.moment,
                    run_before: Default::default(),
                    overdue_token: None,
                };
                let admitted = self.line.admit(&self.ids(callers), &term, now);
                return expect(admitted == self.ids(callers), admitted);
            }
            Input::Woke(who) => {
                let woken = std::mem::take(&mut self.line.woken);
                return expect(woken.contains(&self.ids[&who]), woken);
            }
            Input::At(ms) => self.ms = ms,
        }
        Ok(())
    }
}

fn describe(step: &Step) -> String {
    let word = match step {
        Step::Wait(until_ms) => return format!("Wait {until_ms}"),
        Step::Share(readers) => return format!("Share {}", readers.len()),
        Step::StorePlace(place) => return format!("StorePlace {}", place.count),
        Step::Read(_) => "Read",
        Step::Judge(..) => "Judge",
        Step::Take(_) => "Take",
        Step::Update(_) => "Update",
        Step::Settle(_) => "Settle",
        Step::Go => "Go",
        Step::Collect(_) => "Collect",
        Step::GiveBack(_) => "GiveBack",
        Step::List => "List",
        Step::Sweep(_) => "Sweep",
        Step::ReportBusy(_) => "ReportBusy",
        Step::ReportQueued(_) => "ReportQueued",
        Step::Answer(Answer::Done) => "Done",
        Step::Answer(Answer::Shared(_)) => "Shared",
        Step::Answer(Answer::Busy(..)) => "Busy",
        Step::Answer(Answer::Outraced) => "Outraced",
        Step::Answer(Answer::Failed(_)) => "Failed",
        Step::Answer(Answer::Stopped) => "Stopped",
    };
    word.to_owned()
}
