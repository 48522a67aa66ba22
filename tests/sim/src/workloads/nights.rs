//! Nights: every process pauses where it is for minutes or hours, and wakes to records that may have gone.
//!
//! Nobody polls meanwhile, so a night costs no more than a second does.

use super::{Actor, Plan, keep_running, ms};
use crate::judge::{judge, record_key};
use crate::world::{self, Process, one_in, pick, random, sleep};
use bucket_lease::{AcquireOptions, Kind};
use std::rc::Rc;

const MINUTE_MS: u64 = 60_000;
pub(super) const DAY_MS: u64 = 24 * 60 * MINUTE_MS;
const LONGEST_DAY_MS: u64 = 20_000;
/// Processes wake within this long of dawn, before or after the sweep.
const WAKING_MS: u64 = 4_000;

pub(crate) async fn pass_nights(plan: &Rc<Plan>) {
    let mut sleepers = Vec::new();
    for nights_left in (0..plan.nights).rev() {
        world::allow_long_delays(one_in(3));
        pass_day(plan, random(1..=plan.requests / plan.nights)).await;
        let dawn = world::now() + night_ms(plan);
        plan.dawn.set(dawn);
        sleepers.retain(|_| nights_left > 0 && one_in(2));
        for process in Process::all() {
            sleepers.extend((nights_left > 0 && one_in(3)).then_some(process));
            let later_ms = if sleepers.contains(&process) { 2 * LONGEST_DAY_MS } else { random(0..=WAKING_MS) };
            process.pause_until(dawn + later_ms);
        }
        world::allow_long_delays(false);
        if !one_in(3) {
            start(plan, Actor::tidy_up).await;
        }
        sleep(dawn.saturating_sub(world::now())).await;
        drop(start(plan, |actor| async move {
            sleep(random(0..=pick(&[0, 0, WAKING_MS]))).await;
            actor.sweep().await;
        }));
        if one_in(3) {
            keep_running(plan, 1, Actor::work);
        }
        pass_time(plan, WAKING_MS, u64::MAX).await;
    }
    pass_day(plan, random(1..=20)).await;
}

/// On both sides of each bound: half an hour for a write, an hour for a sweep, and the `retention`.
fn night_ms(plan: &Plan) -> u64 {
    let minutes = match plan.retention_ms {
        Some(ms) if !one_in(4) => ms / MINUTE_MS + pick(&[0, 0, 10, 120]),
        _ => pick(&[20, 30, 45, 60, 61, 61, 100, 200]),
    };
    minutes * MINUTE_MS + random(0..=20_000) - 10_000
}

async fn pass_day(plan: &Plan, requests: u64) {
    pass_time(plan, LONGEST_DAY_MS, world::requests_sent() + requests).await;
}

/// Under a lifecycle rule that is now and then late.
async fn pass_time(plan: &Plan, ms: u64, until_requests: u64) {
    let (until, rule_ms) = (world::now() + ms, plan.retention_ms.filter(|_| !one_in(4)));
    while world::now() < until && world::requests_sent() < until_requests {
        rule_ms.into_iter().for_each(world::expire_objects);
        sleep(random(1..=pick(&[20, 400]))).await;
    }
}

fn start<Work: Future<Output = ()> + 'static>(
    plan: &Rc<Plan>,
    program: fn(Actor) -> Work,
) -> impl Future<Output = Option<()>> + use<Work> {
    let process = Process::start();
    process.spawn(program(Actor::new(plan, process)))
}

impl Actor {
    /// Takes over from those who sleep, and mostly leaves records that hold nothing.
    async fn tidy_up(self) {
        sleep(pick(&[0, 20_000, 20_000])).await;
        for name in self.plan.names {
            if self.plan.kind() == Kind::Once {
                self.once().await;
                if one_in(2) {
                    self.forget(name).await;
                }
            } else if self.plan.kind() == Kind::Lease && !judge(|it| it.ended_cleanly(&record_key(Kind::Lease, name))) {
                let options = AcquireOptions::new().ttl(ms(self.plan.ttl_ms));
                let Some(holder) = self.acquire(&[name], options).await else { continue };
                holder.release(false).await;
            }
            match random(0..=3) {
                0 => {}
                1 if self.plan.kind() == Kind::Lease => self.take(name).await,
                _ => self.erase(name).await,
            }
        }
    }
}
