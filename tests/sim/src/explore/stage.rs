//! Offers the moves that are possible, and makes the one that a path chooses.
//!
//! Time moves in rounds, and a timer rings in the first round that is not before it. Within a round the clocks stand
//! still, which is why moves can commute.

use super::client::Client;
use super::moves::{Act, Move, Touch};
use super::outcome::Outcome;
use super::path::Path;
use super::{Bounds, Mode};
use crate::judge::require;
use crate::world::manual::{self, Reply};
use crate::world::{self, Request, Response};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

pub(super) const ROUND_MS: u64 = 1_000;
/// Longer than any call of a scenario may last.
const OUTAGE_MS: u64 = 30_000;
/// Far more than any scenario needs.
const MAX_STEPS: u32 = 5_000;

enum Leg {
    Sent,
    Flying,
    /// With whether it changed the bucket.
    Landed(Response, bool),
    /// A write that nobody waits for, and that may land or not.
    Stray,
    /// A write that has had its answer, and may be duplicated.
    Past,
}

struct Flight {
    request: Arc<Request>,
    reply: Option<Reply>,
    leg: Leg,
}

impl Flight {
    fn is_write(&self) -> bool {
        self.request.method != "GET"
    }

    fn is_awaited(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| !reply.is_canceled())
    }
}

struct Seat {
    client: Client,
    sent: usize,
    /// How often its code has been run.
    turns: u64,
    paused_until: u64,
    cut_off_until: u64,
}

impl Seat {
    /// When its first timer rings. A client that is cut off has nobody to race, so its timers are exact.
    fn rings_at(&self) -> Option<u64> {
        let due = manual::first_timer(self.client.process)?.max(self.paused_until);
        Some(if due < self.cut_off_until { due } else { due.next_multiple_of(ROUND_MS) })
    }
}

pub(super) struct Stage {
    bounds: Bounds,
    mode: Mode,
    path: Rc<RefCell<Path>>,
    seats: Vec<Seat>,
    /// By client, and its count of requests.
    flights: BTreeMap<(usize, usize), Flight>,
    outcome: Outcome,
}

impl Stage {
    pub(super) fn new(bounds: Bounds, mode: Mode, path: Rc<RefCell<Path>>, clients: &[Client]) -> Self {
        let seat =
            |client: &Client| Seat { client: client.clone(), sent: 0, turns: 0, paused_until: 0, cut_off_until: 0 };
        let (seats, outcome) = (clients.iter().map(seat).collect(), Outcome::new(mode != Mode::Reduced));
        Self { bounds, mode, path, seats, flights: BTreeMap::new(), outcome }
    }

    /// Until the clients have nothing left to do. Gives a digest of the outcome, or `None` if the path was given up.
    pub(super) async fn run(mut self) -> Option<u64> {
        manual::carry_by_hand(true);
        for _ in 0..MAX_STEPS {
            manual::settled().await;
            self.gather();
            let commute = |one: Move, other| one.commutes_with(other, |it| self.touch(it));
            let moves = self.moves();
            let chosen = self.path.borrow_mut().choose(&moves, commute)?;
            if chosen.act != Act::Tick {
                self.make(chosen).await;
            } else if !self.tick() {
                let calm_at = self.seats.iter().map(|seat| seat.cut_off_until).fold(world::now(), u64::max);
                manual::set_time(calm_at);
                require!(world::is_idle(), "hang: a task waits, with no timer set and no request on its way");
                manual::carry_by_hand(false);
                manual::reseed(1 << 48);
                return Some(self.outcome.digest());
            }
        }
        world::fail(format!("spinning: not finished after {MAX_STEPS} moves"));
        None
    }

    /// Picks up new requests, and lets go of those that no longer matter.
    fn gather(&mut self) {
        for (request, reply) in manual::take_sent() {
            let client = self.seats.iter().position(|seat| seat.client.process == request.sender);
            let client = client.expect("only the clients send");
            let seat = &mut self.seats[client];
            seat.sent += 1;
            if seat.cut_off_until <= world::now() {
                self.flights.insert((client, seat.sent), Flight { request, reply: Some(reply), leg: Leg::Sent });
            }
        }
        self.flights.retain(|_, flight| {
            if matches!(flight.leg, Leg::Landed(..)) && !flight.is_awaited() {
                flight.leg = Leg::Past;
            }
            flight.is_write() || flight.is_awaited()
        });
    }

    fn flights_of(&self, client: usize) -> impl Iterator<Item = (usize, &Flight)> {
        self.flights.range((client, 0)..(client + 1, 0)).map(|((_, item), flight)| (*item, flight))
    }

    /// Faults come last, so that the others' places do not depend on how many are left.
    fn moves(&self) -> Vec<Move> {
        let mut moves = self.fates().unwrap_or_else(|| self.steps());
        moves.sort_by_key(|it| it.is_fault());
        let has_faults_left = self.has_faults_left();
        moves.retain(|it| match it.act {
            Act::Drop | Act::Outage => has_faults_left && self.bounds.is_rough,
            _ => has_faults_left || !it.is_fault(),
        });
        moves
    }

    fn has_faults_left(&self) -> bool {
        self.path.borrow().taken.faults < self.bounds.faults
    }

    /// A request's fate is chosen as it is sent. To others, a crash anywhere else is the same as one at the next write.
    fn fates(&self) -> Option<Vec<Move>> {
        let (&(client, item), flight) = self.flights.iter().find(|(_, flight)| matches!(flight.leg, Leg::Sent))?;
        let crash = flight.is_write().then_some(Act::Crash);
        let acts = [Act::Send, Act::LoseRequest, Act::Outage].into_iter().chain(crash);
        Some(acts.map(|act| Move { act, client, item }).chain(self.drops(client)).collect())
    }

    fn steps(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        for client in 0..self.seats.len() {
            let (own, remote) = (self.own_moves(client), self.remote_moves(client));
            // No landing can change these, or add to them, so they may as well come first.
            if (remote.is_empty() || self.bounds.is_in_order) && !own.is_empty() && self.mode != Mode::Unreduced {
                return own;
            }
            let waits = |it: &Move| it.act == Act::Begin && self.bounds.is_in_order && !own.is_empty();
            moves.extend(own.iter().chain(remote.iter().filter(|it| !waits(it))));
        }
        if moves.is_empty() {
            moves.push(Move { act: Act::Tick, client: 0, item: 0 });
        }
        let has_faults_left = self.has_faults_left();
        for (&(client, item), flight) in &self.flights {
            let act = match flight.leg {
                Leg::Stray => Act::Land,
                Leg::Past if has_faults_left => Act::Duplicate,
                _ => continue,
            };
            // A write that changes nothing, and that nobody hears of, might as well not land.
            moves.extend(manual::would_change(&flight.request).then_some(Move { act, client, item }));
        }
        if self.bounds.is_in_order && self.mode != Mode::Unreduced {
            self.keep_related(&mut moves);
        }
        moves
    }

    /// If only one client is busy, it sends nothing until its oldest request has landed. So requests that can have no
    /// bearing on that one, even by way of others, may as well land after it.
    fn keep_related(&self, moves: &mut Vec<Move>) {
        let is_awaited = |it: &&Move| self.flights.get(&(it.client, it.item)).is_some_and(Flight::is_awaited);
        let Some(&oldest) = moves.iter().find(is_awaited) else { return };
        let is_alone = |client| client == oldest.client || self.remote_moves(client).is_empty();
        if moves.len() == 1 || moves.iter().any(|it| !it.is_remote()) || !(0..self.seats.len()).all(is_alone) {
            return;
        }
        let at_worst = |flight| Touch::of(&self.flights[&flight].request, self.flights[&flight].is_write());
        let mut related = vec![(oldest.client, oldest.item)];
        let is_next = |related: &[_], it| {
            !related.contains(&it) && related.iter().any(|to| at_worst(*to).collides(&at_worst(it)))
        };
        while let Some(next) = self.flights.keys().find(|it| is_next(&related, **it)) {
            related.push(*next);
        }
        moves.retain(|it| related.contains(&(it.client, it.item)));
    }

    fn is_awake(&self, client: usize) -> bool {
        self.seats[client].paused_until <= world::now()
    }

    /// Those that only this client can notice.
    fn own_moves(&self, client: usize) -> Vec<Move> {
        let mut moves = Vec::new();
        if !self.is_awake(client) {
            return moves;
        }
        let mut awaited = self.flights_of(client).filter(|(_, flight)| flight.is_awaited()).peekable();
        let hears_timers = !self.bounds.is_in_order || awaited.peek().is_none();
        for (item, flight) in awaited.take(if self.bounds.is_in_order { 1 } else { usize::MAX }) {
            // To lose the reply to a request that changed nothing is to lose the request.
            let acts: &[Act] = match flight.leg {
                Leg::Landed(_, true) => &[Act::Answer, Act::LoseReply, Act::Resend],
                Leg::Landed(_, false) => &[Act::Answer],
                _ => &[],
            };
            moves.extend(acts.iter().map(|&act| Move { act, client, item }));
        }
        if hears_timers && self.seats[client].rings_at().is_some_and(|at| at <= world::now()) {
            moves.push(Move { act: Act::Wake, client, item: 0 });
        }
        if !moves.is_empty() {
            moves.extend([Move { act: Act::Pause, client, item: 0 }].into_iter().chain(self.drops(client)));
        }
        moves
    }

    /// Those of this client's that must come in this round, and whose order against others' matters.
    fn remote_moves(&self, client: usize) -> Vec<Move> {
        let flying = self.flights_of(client).filter(|(_, flight)| matches!(flight.leg, Leg::Flying));
        let is_free = || !self.bounds.is_in_order || self.flights_of(client).all(|(_, flight)| !flight.is_awaited());
        let begins = self.seats[client].client.beginning().filter(|_| self.is_awake(client) && is_free());
        let begin = begins.map(|_| Move { act: Act::Begin, client, item: 0 });
        flying.map(|(item, _)| Move { act: Act::Land, client, item }).chain(begin).collect()
    }

    fn drops(&self, client: usize) -> impl Iterator<Item = Move> {
        self.seats[client].client.open_calls().into_iter().map(move |item| Move { act: Act::Drop, client, item })
    }

    fn touch(&self, it: Move) -> Option<Touch<'_>> {
        match it.act {
            Act::Begin => self.seats[it.client].client.beginning().map(Touch::under),
            Act::Land | Act::Duplicate => {
                let request = &self.flights.get(&(it.client, it.item))?.request;
                Some(Touch::of(request, manual::would_change(request)))
            }
            _ => None,
        }
    }

    async fn make(&mut self, chosen: Move) {
        let Move { act, client, item } = chosen;
        let seat = &mut self.seats[client];
        let process = seat.client.process;
        if chosen.is_fault() && act != Act::Drop {
            seat.client.may_leave_objects();
        }
        // Each client and each request has random numbers of its own, whatever the others have drawn.
        if matches!(act, Act::Answer | Act::LoseReply | Act::Wake | Act::Begin | Act::Drop) {
            seat.turns += 1;
            manual::reseed(((client as u64 + 1) << 32) + seat.turns);
            self.outcome.turned(client, act, item);
        } else {
            manual::reseed(!(((client as u64) << 32) + item as u64));
        }
        match act {
            Act::Wake => {
                let due = manual::first_timer(process).unwrap_or(0).max(seat.paused_until);
                seat.client.excuse_late_timer(world::now() - due);
                while manual::ring(process) {
                    manual::settled().await;
                }
            }
            Act::Begin => seat.client.let_begin(),
            Act::Drop => seat.client.drop_call(item),
            Act::Pause => {
                let ms = self.bounds.scenario.pause_ms;
                manual::note(process, || format!("! paused for {} s", ms / 1000));
                seat.paused_until = world::now() + ms;
                seat.client.excuse_pause(ms);
            }
            Act::Outage => {
                manual::note(process, || format!("! its requests vanish for {} s", OUTAGE_MS / 1000));
                seat.cut_off_until = world::now() + OUTAGE_MS;
                self.lose(client, item);
            }
            Act::Crash => {
                seat.client.kill();
                let under_way = self.flights_of(client).filter(|(_, it)| matches!(it.leg, Leg::Sent | Leg::Flying));
                under_way
                    .map(|(item, _)| item)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|item| self.lose(client, item));
            }
            Act::LoseRequest => self.lose(client, item),
            _ => self.carry(act, client, item),
        }
    }

    fn lose(&mut self, client: usize, item: usize) {
        let flight = self.flights.get_mut(&(client, item)).expect("the move was on offer");
        manual::note(flight.request.sender, || format!("! #{} is lost, or held up", flight.request.number));
        (flight.leg, flight.reply) = (Leg::Stray, None);
    }

    fn carry(&mut self, act: Act, client: usize, item: usize) {
        let Flight { request, reply, leg } = self.flights.get_mut(&(client, item)).expect("the move was on offer");
        let note = |text| manual::note(request.sender, || format!("! #{} {text}", request.number));
        match (act, std::mem::replace(leg, Leg::Past)) {
            (Act::Send, _) => *leg = Leg::Flying,
            (Act::Resend, _) => {
                note("is sent again on the way");
                *leg = Leg::Flying;
            }
            (Act::Answer, Leg::Landed(response, _)) => {
                self.outcome.heard(client, request, &response);
                _ = reply.take().expect("it is awaited").send(Some(response));
            }
            (Act::LoseReply, _) => {
                note("loses its reply");
                _ = reply.take().expect("it is awaited").send(None);
            }
            (_, before) => {
                match before {
                    Leg::Past => note("lands again"),
                    Leg::Stray => note("lands late"),
                    _ => {}
                }
                let changes = manual::would_change(request);
                *leg = Leg::Landed(self.outcome.land(client, item, request), changes);
            }
        }
    }

    /// False if nothing is due, ever.
    fn tick(&mut self) -> bool {
        let due = |(client, seat): (usize, &Seat)| {
            let has_news = self.flights_of(client).any(|(_, it)| matches!(it.leg, Leg::Landed(..)));
            if has_news || seat.client.beginning().is_some() { Some(seat.paused_until) } else { seat.rings_at() }
        };
        let Some(next) = self.seats.iter().enumerate().filter_map(due).min() else { return false };
        self.seats.iter().for_each(|seat| seat.client.require_on_time(next));
        manual::set_time(next);
        true
    }
}
