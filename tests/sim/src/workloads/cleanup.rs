//! Callers of `take`, `erase` and `sweep`.

use super::Actor;
use super::holder::maybe_cancelled;
use crate::counts::Count;
use crate::judge::{Intent, Told, Value, expect_named, judge, record_key};
use crate::world::{self, Process, one_in, pick, random};
use bucket_lease::{ErrorCode, Kind, SweepOptions, UpdateOptions};

impl Actor {
    pub(super) async fn use_lifetimes(&self) {
        match random(0..=7) {
            0 if self.plan.nights > 0 => self.sweep().await,
            0..3 => self.erase(pick(self.plan.names)).await,
            _ if self.plan.kind() != Kind::Lease => {}
            3 | 4 => self.take(pick(self.plan.names)).await,
            _ => self.update().await,
        }
    }

    /// On a client of its own, since the judge cannot see into a write that a `take` shares.
    pub(super) async fn take(&self, name: &str) {
        let leases = Actor::new(&self.plan, Process::current()).leases;
        let (call, key) = (judge(|judge| judge.begin(Intent::Take)), record_key(Kind::Lease, name));
        world::note(|| format!("take {call} of {name}"));
        let take = leases.take::<Value>(name, UpdateOptions::new().wait(self.wait()));
        let Some(outcome) = maybe_cancelled(take).await else { return };
        world::note(|| format!("<- take {call}: {outcome:?}"));
        judge(|judge| match outcome {
            Ok(taken) => judge.told_taken(call, &key, taken),
            Err(error) if error.code() == ErrorCode::Busy => judge.update_failed(call, Told::Refused),
            Err(error) => judge.update_failed(call, Told::of(Some(&error))),
        });
    }

    pub(super) async fn erase(&self, name: &str) {
        let (kind, call) = (self.plan.kind(), judge(|judge| judge.begin(Intent::Erase)));
        let folders = ["pending", "pending/~queue"].map(|folder| format!("bucket-lease/{folder}/{name}/"));
        let keys = folders.iter().flat_map(|folder| world::keys_under(folder));
        let objects = keys.filter_map(|key| world::object(&key).map(|object| (key, object))).collect();
        world::note(|| format!("erase {name}"));
        match maybe_cancelled(self.leases.erase((!one_in(6)).then_some(kind), name)).await {
            Some(Ok(_)) => judge(|judge| judge.erase_done(call, &record_key(kind, name), objects)),
            Some(Err(error)) if error.code() == ErrorCode::Busy => world::count(Count::EraseBusy),
            Some(Err(error)) => expect_named(&error, &[ErrorCode::OutcomeUnknown]),
            None => {}
        }
    }

    pub(super) async fn sweep(&self) {
        let dry_run = one_in(12);
        judge(|judge| judge.begin(Intent::Sweep { dry_run }));
        world::note(|| format!("sweep{}", if dry_run { ", as a dry run" } else { "" }));
        let options = SweepOptions::new().starts_with(pick(&["", "", "", "a"])).dry_run(dry_run);
        match maybe_cancelled(self.leases.sweep(options)).await {
            Some(Err(error)) if error.code() == ErrorCode::UnsafeStore => judge(|judge| judge.told_unsafe(true)),
            Some(Err(error)) => expect_named(&error, &[]),
            Some(Ok(_)) | None => {}
        }
    }
}
