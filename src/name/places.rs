//! A line's own places in the queue. Callers who would stand side by side share one, which the first of them keeps.

use super::caller::{PlaceWrite, State, Step, Want};
use super::state::{Line, Now, Place};
use super::times::{DENIED_MS, PLACE_RENEWAL_MS, PLACE_RETRY_MS};
use crate::base::error::{Error, ErrorCode};
use crate::base::json::MAX_SAFE_INTEGER;
use crate::record::queue::Entry;
use crate::store::Version;

impl Line {
    /// For every caller that came before the last listing began, and so is known to be behind all that it showed.
    pub(super) fn give_places(&mut self, now: &Now<'_>) {
        let placed = self.queue.callers.len() - self.queue.unplaced.len();
        let due: Vec<_> = self.queue.unplaced.range(..self.queue.listed).copied().collect();
        for (id, before) in due.into_iter().zip(placed as u64..) {
            self.queue.unplaced.remove(&id);
            let number = match self.place_to_share(id) {
                Some(number) => number,
                None => self.new_place(id, now),
            };
            self.caller(id).place = Some(number);
            if let Some(place) = self.queue.places.get_mut(&number) {
                place.members.insert(id, before);
                place.store_at_ms = place.store_at_ms.min(now.ms);
                self.woken.extend(place.members.keys().next());
            }
        }
        self.stir();
    }

    /// The line's last place, if nobody has come between, and it says of this caller what its own would.
    fn place_to_share(&self, id: u64) -> Option<u64> {
        let (number, place) = self.queue.places.last_key_value()?;
        let (caller, keeper) = (&self.callers[&id], &self.callers[place.members.keys().next()?]);
        let is_alike =
            keeper.follows_queue() && keeper.mode() == caller.mode() && keeper.params.info == caller.params.info;
        (is_alike && !place.is_closed && self.queue.others.last() < Some(&place.file)).then_some(*number)
    }

    /// The time of the call orders callers who ask at nearly the same moment.
    pub(super) fn new_place(&mut self, id: u64, now: &Now<'_>) -> u64 {
        let (caller, queue) = (&self.callers[&id], &mut self.queue);
        let number = caller.arrived_wall_ms.min(MAX_SAFE_INTEGER).max(queue.highest + 1);
        let nonce = queue.nonce.get_or_insert_with(|| hex::encode((now.random)().to_be_bytes()));
        let file = Entry::Place { number, mode: caller.mode() }.file(nonce);
        queue.highest = queue.highest.max(number);
        queue.places.insert(
            number,
            Place { file, members: [(id, 0)].into(), version: None, store_at_ms: now.ms, is_closed: false },
        );
        self.caller(id).place = Some(number);
        number
    }

    fn place_of(&mut self, id: u64) -> Option<&mut Place> {
        self.queue.places.get_mut(&self.callers.get(&id)?.place?)
    }

    /// The caller's place, if it stands for no other.
    pub(super) fn sole_place(&mut self, id: u64) -> Option<String> {
        let place = self.place_of(id).filter(|place| place.members.len() == 1)?;
        place.is_closed = true;
        Some(place.file.clone())
    }

    pub(super) fn recount_place(&mut self, id: u64, now: &Now<'_>) {
        if let Some(place) = self.place_of(id).filter(|place| place.members.len() > 1) {
            place.store_at_ms = place.store_at_ms.min(now.ms + PLACE_RETRY_MS);
        }
    }

    pub(crate) fn place(&mut self, id: u64) -> Option<String> {
        self.place_of(id).map(|place| place.file.clone())
    }

    pub(crate) fn keep_place(&mut self, id: u64, now: &Now<'_>) -> Step {
        let caller = &self.callers[&id];
        let has_term = matches!((&caller.want, &caller.state), (Want::Hold, State::Working));
        let since_wall_ms = caller.arrived_wall_ms;
        let Some(place) = self.place_of(id).filter(|place| place.members.keys().next() == Some(&id)) else {
            return Step::IDLE;
        };
        if now.ms < place.store_at_ms {
            return Step::Wait(place.store_at_ms);
        }
        place.store_at_ms = now.ms + PLACE_RENEWAL_MS;
        let (file, version) = (place.file.clone(), place.version.clone());
        let count = (place.members.len() as u64 - u64::from(has_term)).max(1);
        Step::StorePlace(Box::new(PlaceWrite { file, version, count, since_wall_ms }))
    }

    /// The caller's place is at `version`. Unless its write `landed`, it was taken for dead or written by another member.
    pub(crate) fn place_stored(&mut self, id: u64, version: Option<Version>, landed: bool, now: &Now<'_>) {
        let is_first_in_queue = self.callers[&id].follows_queue() && self.ahead(id).is_empty() && !self.repeats(now);
        let Some(place) = self.place_of(id) else { return };
        let is_new = std::mem::replace(&mut place.version, version).is_none();
        place.store_at_ms = if landed { place.store_at_ms } else { now.ms };
        let members: Vec<_> = place.members.keys().copied().collect();
        self.woken.extend(members.into_iter().filter(|id| self.callers[id].told_ahead.is_none()));
        self.queue.is_in_doubt |= is_new && landed && is_first_in_queue;
    }

    /// A place that is refused ends the wait of all who need it, since others would pass them.
    pub(crate) fn place_failed(&mut self, id: u64, error: &Error, now: &Now<'_>) {
        let follows_queue = self.callers[&id].follows_queue();
        let Some(place) = self.place_of(id) else { return };
        place.store_at_ms = now.ms + PLACE_RETRY_MS;
        if error.code() == ErrorCode::Unavailable {
            // A read can be cut short at the deadline, and a write cannot.
            return self.memory.seen.iter_mut().for_each(|seen| seen.is_spent = true);
        } else if follows_queue {
            let members: Vec<_> = place.members.keys().copied().collect();
            return self.refuse(members, error);
        }
        self.caller(id).place.take().and_then(|number| self.queue.places.remove(&number));
        self.courtesy_failed(error, now);
    }

    /// A request has failed that the caller can do without.
    pub(crate) fn courtesy_failed(&mut self, error: &Error, now: &Now<'_>) {
        self.has_looked(now);
        if error.code() != ErrorCode::Unavailable {
            self.memory.denied_until_ms = now.ms + DENIED_MS;
        }
    }

    /// Each caller hears once that it has a place, and the head again whenever it sees the queue move.
    pub(super) fn report_place(&mut self, id: u64) -> Step {
        let is_head = self.queue.callers.first() == Some(&id);
        let caller = &self.callers[&id];
        if !caller.follows_queue() || !is_head && caller.told_ahead.is_some() {
            return Step::IDLE;
        }
        let Some(place) = self.place_of(id).filter(|place| place.version.is_some()) else { return Step::IDLE };
        let ahead = if is_head { 0 } else { place.members[&id] } + self.ahead(id).len() as u64;
        if self.caller(id).told_ahead.replace(ahead) == Some(ahead) { Step::IDLE } else { Step::ReportQueued(ahead) }
    }

    /// Gives the place if it is now empty.
    pub(super) fn leave_place(&mut self, id: u64, number: u64, now: &Now<'_>) -> Option<String> {
        let place = self.queue.places.get_mut(&number)?;
        place.members.remove(&id);
        place.store_at_ms = place.store_at_ms.min(now.ms + PLACE_RETRY_MS);
        match place.members.keys().next() {
            Some(keeper) => self.woken.push(*keeper),
            None => return self.queue.places.remove(&number).map(|place| place.file),
        }
        None
    }
}
