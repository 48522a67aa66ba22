//! The calls that scenarios are made of. Each tells the judge what it was told.

use super::client::{Client, TIMEOUT_MS};
use crate::judge::{FINAL_PREFIX, expect_named, judge, record_key, require};
use crate::judge::{Intent, LOCKED, Party, Planned, Step, TaskRules, Told, Value, Wants};
use crate::workloads::{refused, report_update, requested};
use crate::world::{self, sleep};
use bucket_lease::{AcquireOptions, CommitOptions, Error, ErrorCode, Kind, Lease, LockOptions, OnceOptions};
use bucket_lease::{Run, RunError, SweepOptions, TermEnd, UpdateOptions};
use futures_util::FutureExt;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

pub(super) const TTL_MS: u64 = 3_000;
const TTL: Duration = Duration::from_millis(TTL_MS);

/// Each is a key, and what a commit does with it.
pub(super) type Changes = &'static [(&'static str, Step)];

fn options(wait_ms: u64) -> AcquireOptions {
    AcquireOptions::new().ttl(TTL).wait(Duration::from_millis(wait_ms))
}

fn new_value(lease: &Lease) -> Value {
    judge(|judge| judge.new_value(LOCKED, lease.token(), lease.value().ok().flatten()))
}

fn check_lost(lease: &Lease, error: Option<&Error>) {
    if error.is_some_and(|error| error.code() == ErrorCode::Lost) {
        judge(|judge| judge.told_lost(LOCKED, lease.token()));
    }
}

/// All use the name "a", unless they take a name. `None` is a call that failed or was dropped.
impl Client {
    pub(super) async fn acquire(&self, wait_ms: u64, renews: bool) -> Option<Rc<Lease>> {
        let call = judge(|judge| judge.begin(Intent::Lease));
        // A committed directory may keep a probe, which is no change of the commit's.
        let staged = world::keys_under("bucket-lease/pending/a/").into_iter().filter(|key| !key.contains("/probe/"));
        let staged: Vec<_> = staged.filter_map(|key| world::object(&key).zip(Some(key))).collect();
        let lease =
            self.call("acquire", wait_ms, self.leases.acquire("a", options(wait_ms).auto_renew(renews))).await?;
        let lease = lease.inspect_err(|error| refused(call, &["a"], error)).ok()?;
        if lease.previous() == Some(TermEnd::Expired) && !self.is_excused() {
            for (object, key) in staged {
                require!(world::object(&key).is_none_or(|now| !Rc::ptr_eq(&now, &object)), "a takeover left {key}");
            }
        }
        Some(judge(|judge| judge.lease_given(LOCKED, lease)))
    }

    pub(super) async fn acquire_fairly(&self, wait_ms: u64) -> Option<Rc<Lease>> {
        let party = Party::default();
        let asking = judge(|judge| judge.asks(Wants::AnyLease, &["a"], wait_ms, &party));
        let acquire = self.leases.acquire("a", options(wait_ms).fair(true).info(party.info()));
        match self.call("fair acquire", wait_ms, acquire).await? {
            Ok(lease) => Some(judge(|judge| {
                judge.served(asking);
                judge.lease_given(LOCKED, lease)
            })),
            Err(error) => {
                judge(|judge| judge.turned_away(asking, &error));
                None
            }
        }
    }

    /// A holder's write may first wait for a renewal. Unlike a wait, it does not tidy up if it is dropped.
    async fn write<T>(&self, what: &'static str, work: impl Future<Output = T>) -> Option<T> {
        let output = self.call(what, TIMEOUT_MS, work).await;
        if output.is_none() {
            self.may_leave_objects();
        }
        output
    }

    pub(super) async fn set_value(&self, lease: &Lease) {
        let (value, call) = (new_value(lease), judge(|judge| judge.begin(Intent::Lease)));
        let Some(result) = self.write("set_value", lease.set_value(&value)).await else { return };
        judge(|judge| judge.require_one_write(call));
        check_lost(lease, result.as_ref().err());
        judge(|judge| judge.told(value.op, Told::of(result.as_ref().err())));
    }

    pub(super) async fn release(&self, lease: &Lease) -> Option<()> {
        let released = self.write("release", lease.release()).await?;
        let released = released.inspect_err(|error| expect_named(error, &[ErrorCode::OutcomeUnknown])).ok()?;
        judge(|judge| judge.told_released(LOCKED, lease.token(), released));
        Some(())
    }

    pub(super) async fn release_with_value(&self, lease: &Lease) -> Option<()> {
        let value = new_value(lease);
        let result = self.write("release with a value", lease.release_with(&value)).await?;
        judge(|judge| judge.told(value.op, Told::of(result.as_ref().err())));
        result.ok()
    }

    pub(super) async fn commit(&self, lease: &Lease, changes: Changes) -> Option<()> {
        let value = new_value(lease);
        let plan = |&(key, step)| {
            let (key, body) = (format!("{FINAL_PREFIX}{key}"), self.process.label());
            Planned { key, step, retire: false, body, encoding: None }
        };
        let planned: Vec<_> = changes.iter().map(plan).collect();
        let changes: Vec<_> = planned.iter().map(|change| requested(value.op, change)).collect();
        judge(|judge| judge.plan_commit(value.op, planned, true));
        // Staging, the commit point and publishing have a timeout each.
        let commit = lease.commit(changes, CommitOptions::new().value(&value));
        let result = self.call("commit", 3 * TIMEOUT_MS, commit).await?;
        check_lost(lease, result.as_ref().err());
        judge(|judge| judge.commit_ended(value.op, result.as_ref().err()));
        result.ok()
    }

    pub(super) async fn update(&self, name: &str, wait_ms: u64) -> Option<()> {
        let (call, key) = (judge(|judge| judge.begin(Intent::Update(None))), record_key(Kind::Lease, name));
        let (changed_key, lent) = (key.clone(), self.lend());
        let change = move |old: Option<Value>| {
            let _kept_with_the_closure = &lent;
            Ok(judge(|judge| judge.changed_value(call, &changed_key, old)))
        };
        let update = self.leases.update(name, UpdateOptions::new().wait(Duration::from_millis(wait_ms)), change);
        let outcome = self.call("update", wait_ms, update).await?;
        let done = outcome.is_ok().then_some(());
        report_update(call, &key, false, outcome);
        done
    }

    /// Gives a pause a chance to strike, and the others a chance to get as far as they can.
    async fn hold(&self) {
        sleep(0).await;
        self.at_any_moment("no key").await;
    }

    /// Holds a shared or an exclusive lock for a moment.
    pub(super) async fn lock(&self, wants: Wants, wait_ms: u64) -> Option<()> {
        let (party, lock) = (Party::default(), self.leases.rw_lease("a"));
        let asking = judge(|judge| judge.asks(wants, &["a"], wait_ms, &party));
        let options = LockOptions::new().ttl(TTL).wait(Duration::from_millis(wait_ms)).info(party.info());
        let error = if wants == Wants::Read {
            match self.call("read", wait_ms, lock.read(options)).await? {
                Ok(guard) => {
                    let (call, guard) = (*asking.0, judge(|judge| judge.reader_given(asking, guard)));
                    self.hold().await;
                    let (guard, was_over) = (Rc::into_inner(guard)?, judge(|judge| judge.reader_done(call)));
                    let released = self.write("release", guard.release()).await?.ok()?;
                    require!(
                        !(released && was_over),
                        "P3: a reader's release gave true after it ran out or was fenced"
                    );
                    return Some(());
                }
                Err(error) => error,
            }
        } else {
            match self.call("write", wait_ms, lock.write(options)).await? {
                Ok(guard) => {
                    let (token, guard) = (guard.token(), judge(|judge| judge.writer_given(asking, guard)));
                    self.hold().await;
                    let released = self.write("release", Rc::into_inner(guard)?.release()).await?.ok()?;
                    judge(|judge| judge.told_released(LOCKED, token, released));
                    return Some(());
                }
                Err(error) => error,
            }
        };
        judge(|judge| judge.turned_away(asking, &error));
        None
    }

    /// The job is one step.
    pub(super) async fn once(&self, rules: TaskRules, wait_ms: u64) -> Option<()> {
        let (call, key) = (judge(|judge| judge.begin(Intent::Task(rules))), &record_key(Kind::Once, "a"));
        let produced = Cell::new(None);
        let job = async |run: Run| {
            let (run, value) = judge(|judge| judge.job_started(call, key, run, None));
            take_step(key, &run).await.inspect(|()| produced.set(Some(value))).map(|()| value)
        };
        let options = OnceOptions::new().ttl(TTL).wait(Duration::from_millis(wait_ms));
        let options =
            if rules.fail_after_crash { options.after_crash(bucket_lease::AfterCrash::Fail) } else { options };
        // The step and the result have a timeout each, and the result is sent again while the lease lasts.
        let outcome = self.call("once", wait_ms + 2 * TIMEOUT_MS + TTL_MS, self.leases.once("a", options, job)).await?;
        let done = outcome.is_ok().then_some(());
        judge(|judge| match (outcome, produced.get()) {
            (Ok(once), Some(own)) => {
                require!(once.ran && once.result == own, "a runner was given another result than its own");
                judge.told(own.op, Told::Done);
            }
            (Ok(once), None) => judge.result_shared(call, key, once.result),
            (Err(RunError::Job(())), _) => {}
            (Err(RunError::Lease { error, .. }), own) => match (own, error.code()) {
                (Some(own), _) => judge.told(own.op, Told::of(Some(&error))),
                (_, ErrorCode::Busy) => judge.told_busy(call, key),
                (_, ErrorCode::Abandoned) => judge.told_abandoned(call, key),
                _ => expect_named(&error, &[]),
            },
        });
        done
    }

    pub(super) async fn sweep(&self) {
        judge(|judge| judge.begin(Intent::Sweep { dry_run: false }));
        // Each of its requests has a timeout.
        if let Some(Err(error)) = self.call("sweep", 2 * TIMEOUT_MS, self.leases.sweep(SweepOptions::new())).await {
            expect_named(&error, &[]);
        }
    }
}

async fn take_step(key: &str, run: &Run) -> Result<(), ()> {
    const NAME: &str = "charge";
    let (token, own) = (run.token(), Cell::new(None));
    // What comes before a step may take long enough for a pause to strike.
    sleep(0).await;
    let work = async || {
        require!(run.interrupted().now_or_never().is_none(), "a step started with no time left");
        own.set(Some(judge(|judge| judge.new_save(key, token, Some(NAME)))));
        Ok::<_, Error>(own.get())
    };
    let given = run.step(NAME, work).await.map_err(|error| judge(|judge| judge.save_failed(own.get(), &error)))?;
    judge(|judge| judge.step_given(key, token, NAME, given.expect("the work gives a number"), own.get()));
    Ok(())
}
