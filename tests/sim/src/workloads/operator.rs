//! Someone who steps in.

use super::{Actor, Workload, objects};
use crate::judge::{Intent, expect_named, judge, record_key};
use crate::world::{self, one_in, pick, random, sleep};
use bucket_lease::{ErrorCode, RevokeOptions};

impl Actor {
    pub(super) async fn meddle(self) {
        while !self.plan.is_over() {
            sleep(random(1..=pick(&[100, 1000, self.plan.ttl_ms * 2]))).await;
            match self.plan.workload {
                Workload::Objects if world::calm_since().is_none() => objects::write_by_other_means(),
                Workload::Objects => {}
                Workload::Once | Workload::Every | Workload::Refresh if one_in(2) => {
                    self.forget(pick(self.plan.names)).await
                }
                _ => self.revoke().await,
            }
        }
    }

    async fn revoke(&self) {
        let (kind, name) = (self.plan.kind(), pick(self.plan.names));
        let abandon_commit = self.plan.workload == Workload::Commits && one_in(2);
        let mut options = if abandon_commit { RevokeOptions::new().abandon_commit() } else { RevokeOptions::new() };
        let seen = if one_in(4) { self.leases.inspect(kind, name).await.ok().flatten() } else { None };
        let call = judge(|judge| judge.begin(Intent::Revoke { abandon_commit }));
        if let Some(status) = &seen {
            options = options.token(status.token);
            judge(|judge| judge.pin(call, status.token));
        }
        world::note(|| format!("revoke {name} {options:?}"));
        match self.leases.revoke(kind, name, options).await {
            Ok(revoked) => judge(|judge| {
                judge.told_revoked(call, &record_key(kind, name), revoked);
                if seen.is_none() {
                    judge.readers_revoked(call);
                }
            }),
            Err(error) => expect_named(&error, &[ErrorCode::OutcomeUnknown]),
        }
    }

    pub(super) async fn forget(&self, name: &str) {
        let (kind, steps) = (self.plan.kind(), one_in(3));
        judge(|judge| judge.begin(Intent::Forget { steps }));
        world::note(|| format!("forget {name}{}", if steps { ", with its steps" } else { "" }));
        let forgotten =
            if steps { self.leases.forget_with_steps(kind, name).await } else { self.leases.forget(kind, name).await };
        if let Err(error) = forgotten {
            expect_named(&error, &[ErrorCode::OutcomeUnknown, ErrorCode::Busy]);
        }
    }
}
