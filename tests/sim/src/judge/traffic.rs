//! Tells from the requests alone which branch of the swap a caller is in.

use super::record::{End, Record};
use super::{Intent, Judge, require};
use crate::counts::Count;
use crate::world::{self, Condition, Request, Response};
use bytes::Bytes;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A call's latest write of a record, which the store has not acknowledged.
struct Unsettled {
    record: Rc<Record>,
    number: u64,
    base: Condition,
    quoted: bool,
    refused: bool,
    read_back: bool,
}

#[derive(Default)]
pub(super) struct Traffic {
    /// Each body that was sent, by its write id.
    bodies: BTreeMap<String, Bytes>,
    /// The call that first sent each.
    first_senders: BTreeMap<String, u64>,
    /// When each was first sent.
    pub(super) first_sent_at: BTreeMap<String, u64>,
    /// By the request's number.
    parsed: BTreeMap<u64, Rc<Record>>,
    /// By call and key.
    unsettled: BTreeMap<(u64, String), Unsettled>,
}

impl Traffic {
    pub(super) fn parse(&mut self, request: &Request) -> Option<Rc<Record>> {
        if let Some(record) = self.parsed.get(&request.number) {
            return Some(record.clone());
        }
        let record = Rc::new(serde_json::from_slice::<Record>(&request.body).ok()?);
        self.parsed.insert(request.number, record.clone());
        Some(record)
    }
}

impl Judge {
    pub(super) fn record_sent(&mut self, request: &Request) {
        let Some(record) = self.traffic.parse(request) else { return };
        self.traffic.first_sent_at.entry(record.write.clone()).or_insert(world::now());
        if self.writers_date_writes {
            // Like `Last-Modified`, a date may be up to a second early.
            let early = request.dated.is_none_or(|ms| ms + 1000 <= world::EPOCH_MS + world::now());
            require!(!early, "P4: a write is dated {:?}, which is before it was sent", request.dated);
        }
        let is_new = !self.traffic.bodies.contains_key(&record.write);
        if let Some(term) = self.book(&request.key).terms.get_mut(&record.token).filter(|_| is_new) {
            term.unclaimed_by.take_if(|call| *call == request.call);
        }
        let first = self.traffic.bodies.entry(record.write.clone()).or_insert_with(|| request.body.clone());
        require!(*first == request.body, "two bodies share the write id {}", record.write);
        if *self.traffic.first_senders.entry(record.write.clone()).or_insert(request.call) != request.call {
            world::count(Count::UpdateInherited);
        }
        let quoted = request.header("if-match").is_some_and(|etag| etag.starts_with('"'));
        let (number, base) = (request.number, request.condition.clone());
        let sent = Unsettled { record: record.clone(), number, base, quoted, refused: false, read_back: false };
        let earlier = self.traffic.unsettled.insert((request.call, request.key.clone()), sent);
        if let Some(earlier) = earlier.filter(|earlier| earlier.record.write == record.write) {
            require!(earlier.base == request.condition, "one body was sent under two conditions");
            if earlier.read_back {
                world::count(if earlier.quoted == quoted { Count::SameBytesResent } else { Count::BareEtagTried });
            }
        }
    }

    pub(super) fn record_answered(&mut self, request: &Request, response: &Response) {
        let (key, place) = (&request.key, (request.call, request.key.clone()));
        if request.is_put() {
            if request.condition != Condition::Absent && response.status >= 400 && self.book(key).removed.is_some() {
                world::count(Count::WroteToRemoved);
            }
            if response.status == 200 && response.etag().is_some() {
                world::count(Count::Acknowledged);
                self.traffic.unsettled.remove(&place);
            } else if let Some(sent) = self.traffic.unsettled.get_mut(&place) {
                sent.refused = response.status == 412;
            }
            return;
        }
        if request.method == "DELETE" && response.status == 412 {
            return world::count(Count::SweepOvertaken);
        }
        let Some(found) = response.etag().and_then(|etag| self.books[key].versions.get(etag)).cloned() else { return };
        self.pin(request.call, found.token);
        let intent = self.intent(request.call);
        let waiting = |sent: &&mut Unsettled| !sent.read_back && sent.number < request.number;
        let Some(sent) = self.traffic.unsettled.get_mut(&place).filter(waiting) else { return };
        sent.read_back = true;
        let (mine, versions) = (sent.record.clone(), &self.books[key].versions);
        let base = if let Condition::Matches(etag) = &sent.base { versions.get(etag) } else { None };
        // A publisher also reads the record, beside its renewals, and those reads settle nothing.
        if base.is_some_and(|base| base.pending.is_some()) {
            return;
        }
        let landed = || versions.values().any(|version| version.write == mine.write);
        let branch = match base.filter(|base| base.token == mine.token) {
            _ if found.write == mine.write && sent.refused => Count::FoundOwnAfter412,
            _ if found.write == mine.write => Count::FoundOwn,
            _ if base.is_some_and(|base| base.write == found.write) => Count::FoundUnchanged,
            None if mine.holder.is_none() && found.end_of(mine.token).is_none() => Count::UpdateFoundInLog,
            None if landed() && (mine.holder.is_none() || mine.was_passed_on()) => Count::OverLanded,
            None if landed() => Count::AcquisitionOver,
            None => Count::RaceLost,
            _ if matches!(intent, Intent::Revoke { .. } | Intent::Forget { .. } | Intent::Resume) => {
                Count::OperatorOvertaken
            }
            Some(base) if base.holder_id() == found.holder_id() => Count::FoundEarlierWrite,
            _ if found.end_of(mine.token).is_none() => Count::OverForgotten,
            _ if landed() => Count::OverLanded,
            _ if found.end_of(mine.token).is_some_and(End::by_holder) => Count::OverEarlierRelease,
            _ => Count::OverRefused,
        };
        world::count(branch);
        if branch == Count::AcquisitionOver && !self.book(key).is_overdue(mine.token) {
            self.term(key, mine.token).known_over = true;
        }
    }
}
