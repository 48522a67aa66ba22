//! One caller's time in a line. [`Call::serve`] is the loop that every acquisition, task and update goes through.

use super::outcome::{AcquireOutcome, busy_behind, outraced};
use super::policy::{Decision, Policy};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::event::{Event, EventKind};
use crate::base::host::BoxFuture;
use crate::base::meter::Meter;
use crate::base::sync::{Signal, unless};
use crate::lease::client::{Client, check_ttl};
use crate::lease::folder::{Folder, remove_place};
use crate::lease::write;
use crate::name::{AcquireParams, Answer, Member, Order, Step, Want};
use crate::record::format::{MAX_INFO_BYTES, check_size};
use crate::record::lifetime::Keep;
use crate::record::read::RecordRead;
use crate::record::run::RunState;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::Budget;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What the parts of one call of the API share. It has several if it goes for several names.
pub(crate) struct Request<'a> {
    pub(crate) client: &'a Client,
    pub(crate) params: AcquireParams,
    pub(crate) stop: &'a Signal,
    pub(super) told_busy: &'a AtomicBool,
}

pub(super) struct Call<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) member: Member<'a>,
    pub(super) want: Want,
    pub(super) folder: Folder<'a>,
}

/// `None` if the caller is to ask for its next step.
pub(super) type Stepped = Result<Option<AcquireOutcome>>;

/// Refuses now, before anything is sent, what an acquisition of these names would.
pub(super) fn check(client: &Client, names: &[String], params: &AcquireParams) -> Result<()> {
    let bucket = &client.bucket;
    check_ttl(bucket, params.ttl_ms)?;
    bucket.check_retained("`keep`", params.keep.map_or(0, Keep::ms))?;
    check_size("info", params.info.as_ref(), MAX_INFO_BYTES)?;
    if params.order == Order::Fair && bucket.capabilities().stale_listings {
        let message = "This store's listings can miss a recent write, so it cannot keep a queue or readers. Leave out \
                       `fair`, or use an exclusive lock.";
        return Err(Error::new(ErrorCode::UnsafeStore, message));
    }
    names.iter().try_for_each(|name| bucket.layout.record(Kind::Lease, name).map(drop))
}

/// Waits for a lease, a share of it, a change to it or a task's result, as `want` says.
pub(crate) async fn acquire(
    client: &Client,
    name: &str,
    want: Want,
    params: &AcquireParams,
    mut policy: Option<&mut dyn Policy>,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    check(client, &[], params)?;
    policy.as_ref().map_or(Ok(()), |policy| policy.check(&client.bucket))?;
    let id = &client.bucket.layout.record(policy.as_ref().map_or(Kind::Lease, |policy| policy.kind()), name)?;
    if let Some(policy) = &mut policy
        && let Some(value) = policy.cached(client, id).await?
    {
        return Ok(AcquireOutcome::Done(Some(value)));
    }
    let mut request = Request { client, params: params.clone(), stop, told_busy: &false.into() };
    if matches!(want, Want::Share) {
        request.limit_reader()?;
    }
    let outcome = request.wait_for(id, want, policy.as_deref_mut()).await;
    if let (Err(error), Some(policy)) = (&outcome, policy)
        && let Some(value) = policy.recover(client, id, error)
    {
        return Ok(AcquireOutcome::Stale(value));
    }
    outcome.inspect(|outcome| outcome.report(&client.bucket))
}

/// For a task, which needs the lease only if its policy finds something to do.
pub(crate) async fn begin_task(
    client: &Client,
    name: &str,
    params: &AcquireParams,
    policy: &mut dyn Policy,
    stop: &Signal,
) -> Result<AcquireOutcome> {
    acquire(client, name, Want::Task { is_new: policy.expects_no_record() }, params, Some(policy), stop).await
}

impl Request<'_> {
    pub(super) async fn wait_for(
        &self,
        id: &RecordId,
        want: Want,
        policy: Option<&mut (dyn Policy + '_)>,
    ) -> Result<AcquireOutcome> {
        let call = self.join(id, want, Folder::of(self.client, &id.name));
        let outcome = call.serve(policy, &[]).await;
        call.leave(outcome).await
    }

    pub(super) fn join<'a>(&'a self, id: &'a RecordId, want: Want, folder: Folder<'a>) -> Call<'a> {
        Call { request: self, member: self.client.join(id, want.clone(), self.params.clone()), want, folder }
    }
}

impl Call<'_> {
    pub(super) fn budget(&self) -> Budget<'_> {
        Budget::new(&self.request.client.bucket, &self.member.record.name)
    }

    /// `names` are those that a turn is for.
    pub(super) async fn serve(
        &self,
        mut policy: Option<&mut (dyn Policy + '_)>,
        names: &[String],
    ) -> Result<AcquireOutcome> {
        let (Request { client, stop, told_busy, .. }, member) = (self.request, &self.member);
        let (bucket, name, mut run) = (&client.bucket, &member.record.name, None);
        loop {
            let (step, woken) = member.next(stop.is_raised());
            // Boxed, so that a caller who is only waiting takes little memory.
            let work: BoxFuture<'_, Stepped> = match step {
                Step::Wait(until_ms) => {
                    let began_ms = bucket.host.monotonic_ms();
                    // Once it has been stopped, only its write's fate keeps it here.
                    let stopped =
                        async { if stop.is_raised() { std::future::pending().await } else { stop.raised().await } };
                    unless(stopped, member.wait(until_ms, woken)).await;
                    let waited_ms = bucket.host.monotonic_ms().saturating_sub(began_ms);
                    Meter::count_wait(if told_busy.load(Relaxed) { waited_ms } else { 0 });
                    continue;
                }
                Step::Read(earlier) => Box::pin(self.read(earlier)),
                Step::Judge(read, vacant) => {
                    let (policy, run) = (policy.as_deref_mut(), &mut run);
                    Box::pin(async move {
                        let Some(policy) = policy else { return Ok(None) };
                        let decision = policy.decide(client, member.record, &read, vacant).await?;
                        self.follow(decision, &read, run).await
                    })
                }
                Step::Take(read) => Box::pin(self.take(read, run.clone())),
                Step::Collect(term) => Box::pin(self.collect(*term)),
                Step::GiveBack(term) => Box::pin(async {
                    write::give_back_term(client, member.record, *term).await;
                    Ok(None)
                }),
                Step::Update(read) => Box::pin(self.update(read)),
                Step::Settle(batch) => Box::pin(self.settle_inherited(batch)),
                Step::Share(readers) => Box::pin(self.share(readers)),
                Step::Go => Box::pin(self.go(names)),
                Step::List => Box::pin(self.list()),
                Step::Sweep(files) => Box::pin(self.sweep(files)),
                Step::StorePlace(place) => Box::pin(async {
                    self.store_place(*place).await;
                    Ok(None)
                }),
                Step::ReportBusy(read) => {
                    if !told_busy.swap(true, Relaxed) {
                        bucket.report(EventKind::Busy, name, None, Some(self.busy(read.as_deref(), 0).message()));
                    }
                    continue;
                }
                Step::ReportQueued(ahead) => {
                    bucket.emit(&Event { ahead: Some(ahead), ..Event::new(EventKind::Queued, name) });
                    continue;
                }
                Step::Answer(Answer::Shared(term)) => Box::pin(self.collect_share(*term)),
                Step::Answer(Answer::Done) => return Ok(AcquireOutcome::Done(None)),
                Step::Answer(Answer::Busy(read, ahead)) => {
                    return Ok(AcquireOutcome::Busy(self.busy(read.as_deref(), ahead)));
                }
                Step::Answer(Answer::Outraced) => return Ok(AcquireOutcome::Busy(outraced(name))),
                Step::Answer(Answer::Failed(error)) => return Err(error),
                Step::Answer(Answer::Stopped) => return Ok(AcquireOutcome::Stopped),
            };
            match work.await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => {}
                Err(error) => {
                    member.with(|line, now| line.failed(member.id, error.clone(), now))?;
                    bucket.warn_of_outage(name, &error);
                }
            }
        }
    }

    /// A task's first read often settles it, so its store check waits until there is something to write.
    async fn read(&self, earlier: Option<Arc<RecordRead>>) -> Stepped {
        let read = self.request.client.read_for(&self.member, earlier, !matches!(self.want, Want::Task { .. }));
        unless(self.request.stop.raised(), read).await.transpose().map(|_| None)
    }

    async fn follow(&self, decision: Decision, read: &RecordRead, run: &mut Option<Box<RunState>>) -> Stepped {
        let (Request { client, stop, .. }, member) = (self.request, &self.member);
        match decision {
            Decision::Done(value) => return Ok(Some(AcquireOutcome::Done(value))),
            Decision::Acquire(start) => *run = Some(start),
            Decision::Note(state) => self.note(read, *state).await?,
            Decision::Later(ms) => {
                member.with(|line, now| line.ask_again(member.id, now));
                unless(stop.raised(), client.bucket.host.sleep(ms)).await;
                Meter::count_wait(ms);
                member.with(|line, now| line.ask_again(member.id, now));
            }
        }
        Ok(None)
    }

    fn busy(&self, read: Option<&RecordRead>, ahead: u64) -> Error {
        let is_own =
            self.member.with(|line, now| line.repeats(now)) && read.is_some_and(|read| read.holder().is_some());
        busy_behind(&self.member.record.name, read.and_then(RecordRead::holder), ahead, is_own)
    }

    /// Nothing is awaited after a win, so a caller that was stopped in time never has one.
    pub(super) async fn leave(self, outcome: Result<AcquireOutcome>) -> Result<AcquireOutcome> {
        let limit_ms = self.request.client.patience_ms(&self.member).unwrap_or(u64::MAX);
        if let Some(file) = self.member.leave() {
            let place = self.folder.id(&file);
            match &outcome {
                // It is deleted beside the caller's work.
                Ok(AcquireOutcome::Won(handle)) => handle.update(|state| state.old_places.push(place.key)),
                _ => drop(Box::pin(remove_place(&self.request.client.bucket, &place, limit_ms)).await),
            }
        }
        outcome.map_err(|error| error.about(&self.member.record.name))
    }
}
