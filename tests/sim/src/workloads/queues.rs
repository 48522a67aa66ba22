//! Fair waiters, and callers of several names.

use super::holder::{Holder, maybe_dropped};
use super::{Actor, ms};
use crate::judge::{PATIENT_MS, Party, Wants, expect_named, judge};
use crate::world::{one_in, pick, random, sleep};
use bucket_lease::{AcquireOptions, ErrorCode, Lease, RunError};
use std::cell::Cell;

impl Actor {
    pub(super) fn queue_wait_ms(&self) -> u64 {
        pick(&[0, 100, self.plan.ttl_ms, self.plan.ttl_ms * 4, PATIENT_MS, PATIENT_MS])
    }

    /// Mostly a moment, so that queues move.
    pub(super) async fn hold_briefly(&self) {
        if one_in(6) { self.linger().await } else { sleep(random(0..=pick(&[5, 300]))).await }
    }

    pub(super) async fn queue(&self) {
        if one_in(8) {
            return self.take_lease().await;
        }
        self.ask_alike(Wants::AnyLease).await;
    }

    /// True if it was served.
    pub(super) async fn take_turn(&self, names: &[&str], wait_ms: u64, party: &Party) -> bool {
        let options = AcquireOptions::new().ttl(self.ttl()).wait(ms(wait_ms)).auto_renew(!one_in(4)).fair(true);
        let asking = judge(|judge| judge.asks(Wants::AnyLease, names, wait_ms, party));
        match maybe_dropped(wait_ms, self.leases.acquire_any(names, options.info(party.info()))).await {
            None => judge(|judge| judge.dropped(asking)),
            Some(Err(error)) => judge(|judge| judge.turned_away(asking, &error)),
            Some(Ok(lease)) => {
                judge(|judge| judge.served(asking));
                let holder = Holder::new(self, lease);
                self.hold_briefly().await;
                holder.release(one_in(2)).await;
                return true;
            }
        }
        false
    }

    pub(super) async fn take_several(&self) {
        if one_in(6) {
            return self.queue().await;
        }
        let names = pick(&[["a", "b"], ["b", "a"]]);
        let (fair, wait_ms) = (one_in(2), self.queue_wait_ms());
        let asking = judge(|judge| judge.asks(Wants::AllLeases { fair }, &names, wait_ms, &Party::default()));
        let options = AcquireOptions::new().ttl(self.ttl()).wait(ms(wait_ms)).fair(fair).info(&*asking.0);
        let (call, asking) = (*asking.0, Cell::new(Some(asking)));
        let work = async |leases: Vec<Lease>| {
            crate::judge::require!(leases.iter().map(Lease::name).eq(names), "{names:?} gave {leases:?}");
            judge(|judge| judge.served(asking.take().expect("the work runs once")));
            let holders: Vec<_> = leases.into_iter().map(|lease| Holder::new(self, lease)).collect();
            self.hold_briefly().await;
            if one_in(2) {
                holders[random(0..=1) as usize].set_value().await;
            }
            if one_in(4) { Err(()) } else { Ok(()) }
        };
        match (maybe_dropped(wait_ms, self.leases.with_leases(&names, options, work)).await, asking.take()) {
            (None, Some(asking)) => judge(|judge| judge.dropped(asking)),
            (None, None) => judge(|judge| judge.abandoned(call)),
            (Some(Err(RunError::Lease { error, .. })), Some(asking)) => {
                judge(|judge| judge.turned_away(asking, &error));
            }
            (Some(Err(RunError::Lease { error, .. })), None) => {
                expect_named(&error, &[ErrorCode::Lost, ErrorCode::OutcomeUnknown]);
            }
            (Some(_), asking) => crate::judge::require!(asking.is_none(), "with_leases ended, and its work never ran"),
        }
    }
}
