//! Many callers in each process, who update one value and take its lease.

use super::holder::maybe_cancelled;
use super::{Actor, ms};
use crate::judge::{Intent, Keep, Told, Value, judge, record_key};
use crate::world::{self, Fate, Process, one_in, pick, random, sleep};
use bucket_lease::{AcquireOptions, ErrorCode, Kind, RunError, UpdateOptions};
use futures_util::future::join;

/// A change that fails gives the value that it saw as its error.
pub(crate) fn report_update(
    call: u64,
    key: &str,
    has_keep: bool,
    outcome: Result<Value, RunError<Value, Option<Value>>>,
) {
    judge(|judge| match outcome {
        Ok(value) if judge.is_result_of(call, value) => judge.update_done(value),
        Ok(seen) => judge.update_saw(call, key, Some(seen)),
        Err(RunError::Job(seen)) => judge.update_saw(call, key, seen),
        Err(RunError::Lease { error, .. }) if error.code() == ErrorCode::Busy => {
            judge.update_failed(call, Told::Refused)
        }
        Err(RunError::Lease { error, .. }) if error.code() == ErrorCode::UnsafeStore && has_keep => {
            judge.told_unsafe(false);
            judge.update_failed(call, Told::Refused)
        }
        Err(RunError::Lease { error, .. }) => judge.update_failed(call, Told::of(Some(&error))),
    });
}

impl Actor {
    pub(super) async fn update(&self) {
        let name = pick(self.plan.names);
        let keep = (self.plan.has_lifetimes && one_in(2))
            .then(|| Keep { ms: pick(&[1000, 1000, 4000, 90 * 60_000]), extends: !one_in(3) });
        let (call, key) = (judge(|judge| judge.begin(Intent::Update(keep))), record_key(Kind::Lease, name));
        let options = UpdateOptions::new().wait(self.wait());
        let options = keep.into_iter().fold(options, |options, keep| options.keep(ms(keep.ms)).extend(keep.extends));
        // Whether a change fails or does nothing depends on the value, so it can differ from run to run.
        let (fails_at, idles_at, changed_key) = (random(0..=9), random(0..=9), key.clone());
        let change = move |old: Option<Value>| match old.map_or(0, |old| old.generation % 3) {
            rest if rest == fails_at => Err(old),
            rest if rest == idles_at && keep.is_none() => old.ok_or(None),
            _ => Ok(judge(|judge| judge.changed_value(call, &changed_key, old))),
        };
        world::note(|| format!("update {call} of {name}, {keep:?}"));
        let Some(outcome) = maybe_cancelled(self.leases.update(name, options, change)).await else {
            return;
        };
        world::note(|| format!("<- update {call}: {outcome:?}"));
        if !matches!(outcome, Err(RunError::Lease { .. })) {
            self.got_work_done();
        }
        report_update(call, &key, keep.is_some(), outcome);
    }

    pub(super) async fn join_crowd(&self) {
        if one_in(3) {
            let options = AcquireOptions::new().ttl(self.ttl()).wait(ms(pick(&[0, 100, self.plan.ttl_ms * 4])));
            if let Some(holder) = self.acquire(&[pick(self.plan.names)], options).await {
                sleep(random(0..=pick(&[5, 400]))).await;
                holder.release(one_in(2)).await;
            }
            return;
        }
        // Sleeps through the others' updates, with a write on the way.
        let doze = async {
            if world::calm_since().is_none() && one_in(40) {
                world::script(|request| request.is_put(), Fate::ReplyLost);
                sleep(1).await;
                Process::current().pause(random(500..=2500));
            }
        };
        join(doze, self.update()).await;
    }
}
