//! P5, and that whatever the faults left in the bucket, a new process can do the work.

use super::tasks::TaskCall;
use super::{Actor, Plan, Workload, commits, ms};
use crate::counts::Count;
use crate::judge::{PATIENT_MS, Party, Planned, Starts, TaskRules, Tick, Wants, judge, record_key, require};
use crate::world::{self, EPOCH_MS, Process, one_in, sleep};
use bucket_lease::{
    AcquireOptions, Error, ErrorCode, Every, EveryOptions, Kind, Limits, OnceOptions, RunError, TermEnd,
};
use std::rc::Rc;

const WALL_ERROR_MS: u64 = 3_600_000;
const WATCHING_MS: u64 = 60_000;

/// Nothing else runs any more.
pub(crate) async fn recover(plan: Rc<Plan>) {
    if plan.workload == Workload::Locks || judge(|judge| judge.entries_dead_from()).is_some() {
        clear_queues(&plan).await;
    }
    for name in plan.names {
        let key = record_key(plan.kind(), name);
        let (vacant_from, dead_holder) = judge(|judge| (judge.vacant_from(&key), judge.has_holder(&key)));
        sleep(vacant_from.unwrap_or(0).saturating_sub(world::now())).await;
        world::note(|| format!("a new process takes up {name}"));
        let process = Process::start();
        if one_in(2) {
            process.shift_wall_clock(-(WALL_ERROR_MS as i64));
        }
        let leases = plan.client(process, Limits::new()).check_store(false).build().expect("the settings are valid");
        let (actor, wait_ms) = (Actor { plan: plan.clone(), leases }, vacant_from.map_or(WATCHING_MS, |_| 0));
        let done = process.spawn(async move { actor.take_up(name, wait_ms).await }).await;
        require!(done == Some(true), "P5: a new process could not take up {key}");
        if dead_holder && wait_ms == 0 {
            world::count(Count::TakenOnFirstTry);
        }
    }
}

/// A later caller of each queue is served, and clears what the dead have left.
async fn clear_queues(plan: &Rc<Plan>) {
    sleep(judge(|judge| judge.entries_dead_from()).unwrap_or(0).saturating_sub(world::now())).await;
    let process = Process::start();
    let leases = plan.client(process, Limits::new()).check_store(false).build().expect("the settings are valid");
    let actor = Actor { plan: plan.clone(), leases };
    let reads = plan.workload == Workload::Locks && judge(|judge| judge.store_reports_time) && one_in(2);
    // A reader that died before it could flag the record is in no writer's way, and is left for the next reader.
    let clears_readers = reads || judge(|judge| judge.is_flagged());
    let served = process.spawn(async move {
        if reads {
            // A reader that has to queue clears only the writers ahead of it. The next, if alone, clears the rest.
            let read = async || actor.lock(Wants::Read, PATIENT_MS, actor.ttl(), &Party::default()).await;
            let served = read().await;
            sleep(WATCHING_MS).await;
            return served && read().await;
        }
        let served = actor.join_each_queue().await;
        if judge(|judge| judge.store_reports_time) {
            return served;
        }
        // Where only watching can tell, what holds up nobody is cleared at a second look.
        sleep(WATCHING_MS).await;
        served && actor.join_each_queue().await
    });
    require!(served.await == Some(true), "a new process was not served");
    while !world::is_idle() {
        sleep(100).await;
    }
    judge(|judge| judge.require_cleared(clears_readers));
}

impl Actor {
    async fn join_each_queue(&self) -> bool {
        let mut served = true;
        for names in self.plan.names.chunks(1).chain([self.plan.names]) {
            served &= self.take_turn(names, PATIENT_MS, &Party::default()).await;
        }
        served
    }

    async fn take_up(&self, name: &str, wait_ms: u64) -> bool {
        match self.plan.workload {
            Workload::Objects => self.update_object().await,
            Workload::Once | Workload::Every => self.take_up_task(name, wait_ms).await,
            _ => {
                let staged = || world::keys_under(&format!("bucket-lease/pending/{name}/"));
                let before = staged();
                let Some(holder) = self.acquire(&[name], AcquireOptions::new().wait(ms(wait_ms))).await else {
                    return false;
                };
                if matches!(holder.lease.previous(), Some(TermEnd::Expired | TermEnd::Revoked)) && !before.is_empty() {
                    // A committed directory may keep a probe, which is no change of the commit's.
                    let left: Vec<_> = staged().into_iter().filter(|key| !key.contains("/probe/")).collect();
                    require!(left.is_empty(), "a takeover left {left:?}");
                    world::count(Count::StagedCleared);
                }
                let commits = self.plan.workload == Workload::Commits && one_in(3);
                (!commits
                    || holder.commit(vec![Planned { retire: true, ..commits::draw_changes().swap_remove(0) }]).await)
                    && holder.release(true).await
            }
        }
    }

    async fn take_up_task(&self, name: &str, mut wait_ms: u64) -> bool {
        let mut has_forgotten = false;
        loop {
            let tried =
                if self.plan.workload == Workload::Once { self.run_once(name).await } else { self.tick(name).await };
            match tried {
                Ok(()) => return true,
                // Where only watching can tell, it takes a second look.
                Err(ErrorCode::Busy) if wait_ms > 0 => sleep(std::mem::take(&mut wait_ms)).await,
                Err(ErrorCode::Abandoned | ErrorCode::Mismatch) if !has_forgotten || wait_ms > 0 => {
                    if std::mem::replace(&mut has_forgotten, true) {
                        sleep(std::mem::take(&mut wait_ms)).await;
                    }
                    self.forget(name).await;
                }
                Err(_) => return false,
            }
        }
    }

    async fn run_once(&self, name: &str) -> Result<(), ErrorCode> {
        let task = TaskCall::begin(self, name, TaskRules::default());
        let once = self.leases.once(name, OnceOptions::new(), async |run| task.job(run).await.map(Some)).await;
        once.map(|once| task.returned_or_erased(once.result)).map_err(code_of)
    }

    async fn tick(&self, name: &str) -> Result<(), ErrorCode> {
        let (closed_until, dated) =
            judge(|it| (it.closed_until(&record_key(Kind::Every, name)), it.store_reports_time));
        let open_from = closed_until + 2_000 + if dated { 0 } else { WALL_ERROR_MS };
        sleep(open_from.saturating_sub(EPOCH_MS + world::now())).await;
        let tick = Some(Tick { starts: Starts::at_seconds(0..60), at: None, catch_up: 0 });
        let task = TaskCall::begin(self, name, TaskRules { tick, ..TaskRules::default() });
        match self.leases.every(name, ms(1000), EveryOptions::new(), |run| task.job(run)).await.map_err(code_of)? {
            Every::Ran(value) => task.returned(value),
            Every::Busy | Every::Overrun => return Err(ErrorCode::Busy),
            Every::Done | Every::Early => return Err(ErrorCode::Failed),
        }
        Ok(())
    }
}

fn code_of<T>(error: RunError<T, ()>) -> ErrorCode {
    error.lease_error().map_or(ErrorCode::Failed, Error::code)
}
