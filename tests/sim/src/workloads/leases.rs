//! The ways of coming by a lease.

use super::holder::{Holder, maybe_cancelled};
use super::{Actor, ms};
use crate::counts::Count;
use crate::judge::{Intent, expect_named, judge, record_key};
use crate::world::{self, Fate, Process, one_in, pick, random, sleep};
use bucket_lease::{AcquireOptions, ElectOptions, Error, ErrorCode, Kind, Lease, RunError};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join, select};
use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

pub(crate) fn refused(call: u64, names: &[&str], error: &Error) {
    // Unknown, because a new holder may first have to publish an earlier commit.
    expect_named(error, &[ErrorCode::Busy, ErrorCode::OutcomeUnknown]);
    if error.code() == ErrorCode::Busy {
        names.iter().for_each(|name| judge(|judge| judge.told_busy(call, &record_key(Kind::Lease, name))));
    }
}

impl Actor {
    fn options(&self) -> AcquireOptions {
        let options = AcquireOptions::new().ttl(self.ttl()).wait(self.wait()).auto_renew(!one_in(3));
        if one_in(8) { options.max_hold(ms(self.plan.ttl_ms)) } else { options }
    }

    pub(super) async fn acquire(&self, names: &[&str], options: AcquireOptions) -> Option<Holder<'_>> {
        let call = judge(|judge| judge.begin(Intent::Lease));
        world::note(|| format!("acquire {names:?}"));
        let lease = maybe_cancelled(self.leases.acquire_any(names, options))
            .await?
            .inspect_err(|error| refused(call, names, error));
        lease.ok().map(|lease| Holder::new(self, lease))
    }

    pub(super) async fn take_lease(&self) {
        if one_in(5) {
            return self.with_lease().await;
        }
        let names = if one_in(2) { self.plan.names } else { &[pick(self.plan.names)] };
        if let Some(holder) = self.acquire(names, self.options()).await {
            holder.use_lease().await;
            holder.let_go().await;
        }
    }

    pub(super) async fn churn(&self) {
        let options = AcquireOptions::new().ttl(ms(self.plan.ttl_ms)).wait(ms(self.plan.ttl_ms * 3));
        if let Some(holder) = self.acquire(self.plan.names, options).await {
            // Sleeps through the terms of the others, with its release on the way.
            let doze = async {
                if world::calm_since().is_none() && one_in(12) {
                    world::script(|request| request.is_put(), Fate::ReplyLost);
                    sleep(1).await;
                    Process::current().pause(random(500..=2500));
                }
            };
            join(doze, holder.release(one_in(2))).await;
        }
    }

    async fn with_lease(&self) {
        let (name, token) = (pick(self.plan.names), Cell::new(0));
        let call = judge(|judge| judge.begin(Intent::Lease));
        world::note(|| format!("with_lease {name}"));
        let work = async |lease: Lease| {
            token.set(lease.token());
            Holder::new(self, lease).use_lease().await;
            if one_in(4) { Err(()) } else { Ok(()) }
        };
        match self.leases.with_lease(name, self.options(), work).await {
            Err(RunError::Lease { error, result: None }) => refused(call, &[name], &error),
            Err(RunError::Lease { error, .. }) if error.code() == ErrorCode::Lost => {
                judge(|judge| judge.told_lost(&record_key(Kind::Lease, name), token.get()));
            }
            Err(RunError::Lease { error, .. }) => expect_named(&error, &[ErrorCode::OutcomeUnknown]),
            Ok(()) | Err(RunError::Job(())) => {}
        }
    }

    pub(super) async fn campaign(&self) {
        judge(|judge| judge.begin(Intent::Lease));
        let resign_at = world::now() + random(0..=self.plan.ttl_ms * 20);
        let stop = async {
            while !self.plan.is_over() && world::now() < resign_at {
                sleep(500).await;
            }
        };
        let lead = |lease: Lease| async move {
            world::count(Count::Elected);
            let holder = Holder::new(self, lease.clone());
            select(pin!(holder.use_lease()), pin!(lease.interrupted())).await;
            if one_in(6) { Err(()) } else { Ok(()) }
        };
        let ended = self.leases.elect(self.plan.names[0], ElectOptions::new().ttl(self.ttl()), stop, lead).await;
        if let Err(RunError::Lease { error, .. }) = ended {
            world::fail(format!("an election gave up: {error}"));
        }
    }

    /// Gives the ticket to one new process, or to two.
    pub(super) fn pass_on(&self, ticket: &str) {
        let used = Rc::new(Cell::new(false));
        for _ in 0..random(1..=2) {
            let process = Process::start();
            drop(process.spawn(Actor::new(&self.plan, process).resume(ticket.to_owned(), used.clone())));
        }
    }

    // Boxed, because its holder may hand off again.
    fn resume(self, ticket: String, used: Rc<Cell<bool>>) -> LocalBoxFuture<'static, ()> {
        let resume = async move {
            if one_in(2) {
                self.linger().await;
            }
            judge(|judge| judge.begin(Intent::Resume));
            world::note(|| "resume".to_owned());
            match self.leases.resume(&ticket, !one_in(3)).await {
                Ok(lease) => {
                    crate::judge::require!(!used.replace(true), "a ticket worked twice");
                    world::count(Count::Resumed);
                    let holder = Holder::new(&self, lease);
                    holder.use_lease().await;
                    holder.let_go().await;
                }
                Err(error) if error.code() == ErrorCode::Lost => world::count(Count::TicketRefused),
                Err(error) => expect_named(&error, &[]),
            }
        };
        resume.boxed_local()
    }
}
