//! Programs that use the public API at random, and report to the judge all that they are told.

mod cleanup;
mod commits;
mod holder;
mod leases;
mod locks;
mod nights;
mod objects;
mod operator;
mod queues;
mod recovery;
mod steps;
mod tasks;
mod updates;

pub(crate) use commits::requested;
pub(crate) use leases::refused;
pub(crate) use nights::pass_nights;
pub(crate) use recovery::recover;
pub(crate) use updates::report_update;

use crate::judge::judge;
use crate::world::{self, Process, StoreModel, one_in, pick, random, sleep};
use bucket_lease::{Kind, Leases, LeasesBuilder, Limits};
use futures_util::future::join_all;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Workload {
    Leases,
    /// Terms so short that a sleeper's leaves the history.
    Churn,
    /// Many callers for each client.
    Crowd,
    /// Fair waiters, and a few plain callers.
    Queue,
    /// Two names at once.
    Several,
    /// Readers and writers.
    Locks,
    Election,
    Commits,
    Once,
    Every,
    Refresh,
    Objects,
}

#[derive(Debug)]
pub(crate) struct Plan {
    workload: Workload,
    pub(crate) ttl_ms: u64,
    /// How many requests are sent before the faults stop.
    pub(crate) requests: u64,
    shortest_ttl_ms: u64,
    timeout_ms: u64,
    processes: u64,
    names: &'static [&'static str],
    /// Someone revokes and forgets, steals, or writes objects by other means.
    meddler: bool,
    /// Plain, fair, updating and refreshing callers join the readers and writers.
    is_mixed: bool,
    /// Values end, and are taken and erased.
    has_lifetimes: bool,
    /// How often all processes pause for minutes or hours, so that records grow old enough to go.
    pub(crate) nights: u64,
    /// No process starts before then.
    dawn: Cell<u64>,
    pub(crate) retention_ms: Option<u64>,
    times: tasks::Times,
    /// One job in this many fails.
    fails_one_in: u64,
    /// Something has got done since the faults stopped.
    over: Cell<bool>,
}

impl Plan {
    pub(crate) fn draw(rng: &mut fastrand::Rng, store: &StoreModel) -> Self {
        let workload = match rng.u8(0..64) {
            0..13 => Workload::Leases,
            13 => Workload::Churn,
            14..16 => Workload::Election,
            16..25 | 41..45 if store.is_table() => Workload::Leases,
            16..25 => Workload::Commits,
            25..30 => Workload::Once,
            30..34 => Workload::Every,
            34..41 => Workload::Refresh,
            41..45 => Workload::Objects,
            45..51 => Workload::Crowd,
            51..54 => Workload::Queue,
            54..56 => Workload::Several,
            _ => Workload::Locks,
        };
        let (shortest_ttl_ms, shortest_timeout_ms) = if store.one_write_a_second { (3000, 2500) } else { (1000, 300) };
        let several = workload == Workload::Several
            || matches!(workload, Workload::Leases | Workload::Once | Workload::Queue) && rng.u8(0..4) == 0;
        let requests = match workload {
            Workload::Churn | Workload::Crowd | Workload::Commits => rng.u64(40..=110),
            Workload::Locks => rng.u64(30..=110),
            Workload::Every | Workload::Refresh | Workload::Queue | Workload::Several => rng.u64(20..=70),
            _ => rng.u64(12..=45),
        };
        let has_lifetimes =
            workload != Workload::Objects && rng.u8(0..if workload == Workload::Once { 2 } else { 4 }) == 0;
        let nights = if has_lifetimes && rng.u8(0..3) > 0 { rng.u64(1..=3) } else { 0 };
        let may_retain = nights > 0 && store.reports_time && !matches!(workload, Workload::Commits | Workload::Every);
        Self {
            workload,
            has_lifetimes,
            nights,
            dawn: Cell::new(0),
            retention_ms: (may_retain && (!store.delete_conditions || rng.u8(0..3) == 0)).then_some(nights::DAY_MS),
            ttl_ms: shortest_ttl_ms + [0, 0, rng.u64(0..2000)][rng.usize(0..3)],
            requests: requests * if rng.u8(0..25) == 0 { 5 } else { 1 },
            shortest_ttl_ms,
            timeout_ms: shortest_timeout_ms * [1, 1, 4, 30][rng.usize(0..4)].min(10_000 / shortest_timeout_ms),
            processes: rng.u64(2..=3),
            names: if several { &["a", "b"] } else { &["a"] },
            meddler: rng.bool(),
            is_mixed: rng.u8(0..4) > 0,
            times: tasks::TIMES[rng.usize(0..tasks::TIMES.len())],
            fails_one_in: [2, 4][rng.usize(0..2)],
            over: Cell::new(false),
        }
    }

    /// For taking up the name "a", after other programs have used it in this way.
    pub(crate) fn after(workload: Workload, store: &StoreModel) -> Self {
        let drawn = Self::draw(&mut fastrand::Rng::with_seed(0), store);
        Self { workload, names: &["a"], retention_ms: None, over: Cell::new(true), ..drawn }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.get()
    }

    fn client(&self, process: Process, limits: Limits) -> LeasesBuilder {
        self.retention_ms.map(ms).into_iter().fold(process.client_with(limits), LeasesBuilder::retention)
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.workload {
            Workload::Once => Kind::Once,
            Workload::Every => Kind::Every,
            _ => Kind::Lease,
        }
    }
}

/// One process's client, and the plan that it follows.
#[derive(Clone)]
struct Actor {
    plan: Rc<Plan>,
    leases: Leases,
}

impl Actor {
    fn new(plan: &Rc<Plan>, process: Process) -> Self {
        let limits = Limits::new().requests(pick(&[1, 3, 64, 64]));
        let client = plan.client(process, limits).timeout(ms(plan.timeout_ms)).check_store(one_in(3));
        Self { plan: plan.clone(), leases: client.build().expect("the settings are valid") }
    }

    fn got_work_done(&self) {
        // The others work on while one sleeps, so that it has something to wake up to.
        // They also go on competing with a waiter, so that one who starves is noticed.
        if world::calm_since().is_some() && !Process::any_is_paused() && !judge(|judge| judge.owes_a_waiter()) {
            self.plan.over.set(true);
        }
    }

    fn ttl(&self) -> Duration {
        ms(pick(&[self.plan.ttl_ms, self.plan.ttl_ms, self.plan.shortest_ttl_ms, self.plan.ttl_ms * 3]))
    }

    fn wait(&self) -> Duration {
        ms(pick(&[0, self.plan.ttl_ms, self.plan.ttl_ms * 4]))
    }

    /// Mostly a moment, and now and then past the ttl.
    async fn linger(&self) {
        let ttl_ms = self.plan.ttl_ms;
        sleep(random(0..=pick(&[5, 50, 300, ttl_ms, ttl_ms * 3]))).await;
    }

    async fn work(self) {
        while !self.plan.is_over() {
            match self.plan.workload {
                _ if self.plan.has_lifetimes && one_in(4) => self.use_lifetimes().await,
                Workload::Churn => self.churn().await,
                Workload::Crowd => self.join_crowd().await,
                Workload::Queue => self.queue().await,
                Workload::Several => self.take_several().await,
                Workload::Locks => self.use_lock().await,
                Workload::Leases | Workload::Commits | Workload::Refresh if one_in(8) => self.update().await,
                Workload::Election => self.campaign().await,
                Workload::Once => self.once().await,
                Workload::Every => self.every().await,
                Workload::Refresh if !one_in(4) => self.refresh().await,
                Workload::Objects => self.write_object().await,
                _ => self.take_lease().await,
            }
            match self.plan.workload {
                Workload::Churn | Workload::Crowd => sleep(random(1..=50)).await,
                Workload::Objects | Workload::Queue | Workload::Several | Workload::Locks => {
                    sleep(random(1..=300)).await
                }
                _ => self.linger().await,
            }
        }
    }
}

fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

/// Runs `program` in one process after another, as each is killed or ends.
fn keep_running<Work: Future<Output = ()> + 'static>(plan: &Rc<Plan>, tasks: u64, program: fn(Actor) -> Work) {
    let plan = plan.clone();
    world::spawn(async move {
        while !plan.is_over() {
            let process = Process::start();
            let actor = Actor::new(&plan, process);
            join_all((0..tasks).map(|_| process.spawn(program(actor.clone())))).await;
            sleep(random(1..=1000)).await;
            sleep(plan.dawn.get().saturating_sub(world::now())).await;
        }
    });
}

pub(crate) fn start(plan: &Rc<Plan>) {
    for _ in 0..plan.processes {
        let callers = if plan.workload == Workload::Crowd { random(2..=8) } else { pick(&[1, 1, 1, 2, 4]) };
        keep_running(plan, callers, Actor::work);
    }
    if plan.meddler && (plan.workload != Workload::Locks || one_in(3)) {
        keep_running(plan, 1, Actor::meddle);
    }
}
