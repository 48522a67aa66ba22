//! Readers, writers and thieves of one name, among callers of every other kind.

use super::holder::maybe_dropped;
use super::{Actor, ms};
use crate::counts::Count;
use crate::judge::{Asking, LOCKED, Party, Wants, expect_named, judge, require};
use crate::world::{self, Process, one_in, pick, random, sleep};
use bucket_lease::{ErrorCode, LockOptions, ReadGuard, WriteGuard};
use futures_util::TryFutureExt;
use futures_util::future::join_all;
use std::rc::Rc;
use std::time::Duration;

enum Guard {
    Read(ReadGuard),
    Write(WriteGuard),
}

impl Actor {
    pub(super) async fn use_lock(&self) {
        match random(0..=if self.plan.is_mixed { 15 } else { 8 }) {
            0 if self.plan.meddler => _ = self.lock(Wants::Steal, 0, self.ttl(), &Party::default()).await,
            0..6 => self.ask_alike(Wants::Read).await,
            6..9 => self.ask_alike(Wants::Write).await,
            9 | 10 => self.ask_alike(Wants::AnyLease).await,
            11 | 12 => self.update().await,
            13 => self.refresh().await,
            _ => self.take_lease().await,
        }
    }

    /// One caller, or several that ask at about the same time, and may share a place or a reader's record.
    pub(super) async fn ask_alike(&self, wants: Wants) {
        let (party, ttl) = (Rc::new(Party::default()), self.ttl());
        let names = if one_in(2) { self.plan.names.to_vec() } else { vec![pick(self.plan.names)] };
        let (callers, spread_ms) = (pick(&[1, 1, 1, 2, 3]), pick(&[0, 0, 300]));
        let calls = (0..callers).map(|_| {
            let (actor, party, names) = (self.clone(), party.clone(), names.clone());
            Process::current().spawn(async move {
                sleep(random(0..=spread_ms)).await;
                match wants {
                    Wants::AnyLease => actor.take_turn(&names, actor.queue_wait_ms(), &party).await,
                    _ => actor.lock(wants, actor.queue_wait_ms(), ttl, &party).await,
                }
            })
        });
        join_all(calls).await;
    }

    /// True if it was served.
    pub(super) async fn lock(&self, wants: Wants, wait_ms: u64, ttl: Duration, party: &Party) -> bool {
        let (lock, asking) = (self.leases.rw_lease("a"), judge(|judge| judge.asks(wants, &["a"], wait_ms, party)));
        let options = LockOptions::new().ttl(ttl).wait(ms(wait_ms)).info(party.info());
        let options = if one_in(8) { options.max_hold(ms(self.plan.ttl_ms)) } else { options };
        let call = async {
            match wants {
                Wants::Read => lock.read(options).map_ok(Guard::Read).await,
                Wants::Steal => lock.steal(options).map_ok(Guard::Write).await,
                _ => lock.write(options).map_ok(Guard::Write).await,
            }
        };
        let outcome = maybe_dropped(wait_ms, call).await;
        let served = matches!(outcome, Some(Ok(_)));
        match outcome {
            None => judge(|judge| judge.dropped(asking)),
            Some(Err(error)) => judge(|judge| judge.turned_away(asking, &error)),
            Some(Ok(Guard::Read(guard))) => self.read(asking, guard).await,
            Some(Ok(Guard::Write(guard))) => self.write(asking, guard).await,
        }
        served
    }

    async fn read(&self, asking: Asking, guard: ReadGuard) {
        let call = *asking.0;
        let guard = judge(|judge| judge.reader_given(asking, guard));
        self.got_work_done();
        if one_in(3) {
            self.linger().await
        } else {
            self.hold_briefly().await
        }
        let (guard, was_over) = (unwatched(guard), judge(|judge| judge.reader_done(call)));
        if one_in(4) {
            return world::note(|| "drops its guard".to_owned());
        }
        world::note(|| "releases".to_owned());
        match guard.release().await {
            Ok(true) => require!(!was_over, "P3: a reader's release gave true after it ran out or was fenced"),
            Ok(false) => world::count(Count::ReaderReleaseFalse),
            Err(error) => expect_named(&error, &[]),
        }
    }

    async fn write(&self, asking: Asking, guard: WriteGuard) {
        let (token, guard) = (guard.token(), judge(|judge| judge.writer_given(asking, guard)));
        self.got_work_done();
        self.hold_briefly().await;
        if one_in(4) {
            return world::note(|| "drops its guard".to_owned());
        }
        world::note(|| "releases".to_owned());
        match unwatched(guard).release().await {
            Ok(released) => judge(|judge| judge.told_released(LOCKED, token, released)),
            Err(error) => expect_named(&error, &[ErrorCode::OutcomeUnknown]),
        }
    }
}

fn unwatched<T>(guard: Rc<T>) -> T {
    Rc::into_inner(guard).expect("the judge keeps no guard alive")
}
