//! Trying one or several names until a lease is won or the wait is over.

use super::acquire::{AcquireState, Purpose, Tried};
use super::client::{AcquireParams, Client, check_ttl};
use super::give_way::{self, MARK_AFTER_MS};
use super::outcome::{AcquireOutcome, busy};
use super::policy::Policy;
use super::polling::Polling;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::event::EventKind;
use crate::base::meter::Meter;
use crate::base::sync::{Signal, unless};
use crate::base::time::Moment;
use crate::cas::bucket::{Bucket, Queue};
use crate::model::read::RecordRead;
use crate::model::record::{MAX_INFO_BYTES, check_size};
use crate::model::status::Kind;
use futures_util::future::{pending, select};
use std::pin::pin;

const MAX_NAMES: usize = 1_000;
/// With less of its wait left than this, a waiter no longer counts on another try.
const ANOTHER_TRY_MS: u64 = 2_000;
/// A caller whose wait is over, and who finds the lease vacant, gives those in front of it this long to take it.
const LAST_CHANCE_MS: u64 = 1_000;
const SIGNS_OF_STARVING: u32 = 2;

/// A request for any one of `names`.
pub(crate) struct Acquisition<'a> {
    pub(crate) kind: Kind,
    pub(crate) names: &'a [String],
    pub(crate) params: &'a AcquireParams,
    pub(crate) policy: Option<&'a mut dyn Policy>,
    /// Keep trying even if the store has never answered, which is otherwise taken for a wrong setting.
    pub(crate) outlasts_outage: bool,
}

impl<'a> Acquisition<'a> {
    pub(crate) fn new(names: &'a [String], params: &'a AcquireParams, policy: Option<&'a mut dyn Policy>) -> Self {
        let kind = policy.as_ref().map_or(Kind::Lease, |policy| policy.kind());
        Self { kind, names, params, policy, outlasts_outage: false }
    }

    /// Wins a lease, unless the policy finds nothing to do, the wait ends or `stop` is raised.
    pub(crate) async fn run(mut self, client: &Client, stop: &Signal) -> Result<AcquireOutcome> {
        check_params(&client.bucket, self.names, self.params)?;
        let purpose = if self.policy.is_some() { Purpose::Task } else { Purpose::Lease };
        let mut waiter = Waiter::new(client, self.kind, self.names, self.params, purpose, stop)?;
        waiter.outlasts_outage = self.outlasts_outage;
        if let Some(policy) = self.policy.as_deref_mut()
            && let Some(value) = policy.cached(&client.bucket, &waiter.states[0].id).await?
        {
            return Ok(AcquireOutcome::Done(Some(value)));
        }
        let tried = waiter.wait(self.policy.as_deref_mut()).await;
        waiter.leave().await;
        if let (Err(error), Some(policy)) = (&tried, self.policy)
            && let Some(value) = policy.recover(&client.bucket, &waiter.states[0].id, error)
        {
            return Ok(AcquireOutcome::Stale(value));
        }
        Ok(if let Tried::Outcome(outcome) = tried? { outcome } else { AcquireOutcome::Stopped })
    }
}

fn check_params(bucket: &Bucket, names: &[String], params: &AcquireParams) -> Result<()> {
    check_ttl(bucket, params.ttl_ms)?;
    check_size("info", params.info.as_ref(), MAX_INFO_BYTES)?;
    if names.is_empty() || names.len() > MAX_NAMES {
        return Err(Error::invalid(format!("Give 1 to {MAX_NAMES} names to choose from, not {}.", names.len())));
    }
    Ok(())
}

/// Refuses now what an acquisition would refuse, for a caller that is to send something before it.
pub(crate) fn check_request(bucket: &Bucket, names: &[String], params: &AcquireParams) -> Result<()> {
    check_params(bucket, names, params)?;
    names.iter().try_for_each(|name| bucket.layout.record(Kind::Lease, name).map(drop))
}

/// One caller's wait.
pub(crate) struct Waiter<'a> {
    client: &'a Client,
    purpose: Purpose,
    params: &'a AcquireParams,
    stop: &'a Signal,
    outlasts_outage: bool,
    /// Never empty.
    states: Vec<AcquireState<'a>>,
    polling: Polling<'a>,
    reported_busy: bool,
    /// How long it had waited when its last chance began.
    last_chance_from: Option<u64>,
}

impl<'a> Waiter<'a> {
    pub(crate) fn new(
        client: &'a Client,
        kind: Kind,
        names: &[String],
        params: &'a AcquireParams,
        purpose: Purpose,
        stop: &'a Signal,
    ) -> Result<Self> {
        let bucket = &client.bucket;
        let mut states = Vec::with_capacity(names.len());
        for name in names {
            states.push(AcquireState::new(
                client,
                bucket.layout.record(kind, name)?,
                params,
                purpose,
                names.len() == 1,
                stop,
            ));
        }
        if names.len() > 1 {
            // Callers start at different places, so that they do not all try the first name.
            states.rotate_left(bucket.host.random().unwrap_or(0) as usize % names.len());
        }
        Ok(Self {
            client,
            purpose,
            params,
            stop,
            outlasts_outage: false,
            states,
            polling: Polling::begin(bucket),
            reported_busy: params.fair,
            last_chance_from: None,
        })
    }

    fn left_ms(&self) -> u64 {
        self.params.wait_ms.saturating_sub(self.polling.waited_ms())
    }

    /// Gives an outcome or a vacancy.
    pub(crate) async fn wait(&mut self, mut policy: Option<&mut (dyn Policy + '_)>) -> Result<Tried> {
        // Those in front are reading already.
        let mut tries = self.purpose == Purpose::Task || self.states[0].is_in_front() || self.left_ms() == 0;
        loop {
            let was_in_front = tries && self.states[0].is_in_front();
            let (tried, mut limit_ms) = if std::mem::replace(&mut tries, true) {
                // Boxed, so that a caller who is only waiting takes little memory.
                Box::pin(self.try_each(policy.as_deref_mut())).await?
            } else {
                let holder = self.states[0].feed.latest().and_then(|read| read.holder());
                self.report_busy(0, &busy(&self.states[0].id.name, holder));
                (Ok(Tried::NotInFront), u64::MAX)
            };
            let was_in_front = was_in_front && !matches!(tried, Ok(Tried::NotInFront));
            match (tried, self.left_ms()) {
                (Ok(Tried::GivingWay), _) => limit_ms = give_way::poll_ms(&self.client.bucket),
                (Ok(Tried::NotInFront), 0) => {
                    let waited_ms = self.polling.waited_ms();
                    limit_ms =
                        (*self.last_chance_from.get_or_insert(waited_ms) + LAST_CHANCE_MS).saturating_sub(waited_ms);
                    self.states[0].jumps_queue = limit_ms == 0;
                }
                (Ok(Tried::Outcome(AcquireOutcome::Busy { .. }) | Tried::NotInFront) | Err(_), left_ms @ 1..) => {
                    limit_ms = limit_ms.min(left_ms).min(Box::pin(self.mark_if_starving()).await);
                }
                (tried, _) => return tried,
            }
            let paused_at = self.client.bucket.host.monotonic_ms();
            unless(self.stop.raised(), self.pause(limit_ms, was_in_front)).await;
            Meter::count_wait(self.client.bucket.host.monotonic_ms().saturating_sub(paused_at));
        }
    }

    /// One try at each name. An error inside is worth waiting out. Also tells when a holder is known to expire.
    async fn try_each(&mut self, mut policy: Option<&mut (dyn Policy + '_)>) -> Result<(Result<Tried>, u64)> {
        let (mut tried, mut limit_ms) = (Tried::Outcome(AcquireOutcome::Stopped), u64::MAX);
        let mut gave_way = false;
        for index in 0..self.states.len() {
            if self.stop.is_raised() {
                return Ok((Ok(Tried::Outcome(AcquireOutcome::Stopped)), 0));
            }
            let (left_ms, state) = (self.left_ms(), &mut self.states[index]);
            state.has_time = left_ms > ANOTHER_TRY_MS;
            // BUSY is answered only on a read of the moment.
            let known = state
                .news()
                .filter(|_| left_ms > 0 || self.last_chance_from.is_some() || self.purpose == Purpose::Vacancy);
            tried =
                match state.try_once(known, policy.as_deref_mut()).await.map_err(|error| error.about(&state.id.name)) {
                    Err(error) if error.code() != ErrorCode::Unavailable => return Err(error),
                    Err(error) if self.outlasts_outage || state.reached => {
                        self.client.bucket.warn_of("outage", &state.id.name, error.message());
                        return Ok((Err(error), limit_ms));
                    }
                    Err(error) => {
                        // Those behind would otherwise find that out one after another.
                        state.place.iter().for_each(|place| place.line().members().for_each(|member| member.notify()));
                        return Err(error);
                    }
                    Ok(tried) => tried,
                };
            match &tried {
                Tried::Outcome(AcquireOutcome::Busy { error, vacant_in_ms }) => {
                    self.report_busy(index, error);
                    if *vacant_in_ms > 0 {
                        limit_ms = limit_ms.min(*vacant_in_ms);
                    }
                }
                Tried::GivingWay => gave_way = true,
                _ => return Ok((Ok(tried), limit_ms)),
            }
        }
        // A name that was left to others is vacant, so it is too soon to answer BUSY.
        Ok((Ok(if gave_way { Tried::GivingWay } else { tried }), limit_ms))
    }

    fn report_busy(&mut self, index: usize, error: &Error) {
        if !std::mem::replace(&mut self.reported_busy, true) {
            self.client.bucket.report(EventKind::Busy, &self.states[index].id.name, None, Some(error.message()));
        }
    }

    /// Stores a marker if another client is shutting this one out. Tells how soon to try again.
    async fn mark_if_starving(&mut self) -> u64 {
        let (bucket, waited_ms) = (&self.client.bucket, self.polling.waited_ms());
        let starves = |state: &AcquireState<'_>| {
            state.shut_out >= SIGNS_OF_STARVING
                && !self.params.fair
                && state.id.kind == Kind::Lease
                && state.is_in_front()
                && !state.behind_own_holder
        };
        // One marker for each caller is enough.
        let index = self.states.iter().position(|state| state.marker.is_stored());
        let Some(state) = index.or_else(|| self.states.iter().position(starves)).map(|index| &mut self.states[index])
        else {
            return u64::MAX;
        };
        if waited_ms < MARK_AFTER_MS {
            return MARK_AFTER_MS - waited_ms;
        }
        state.marker.store(bucket, &state.id).await;
        if state.marker.is_stored() { give_way::poll_ms(bucket) } else { u64::MAX }
    }

    /// Until the next try: at most `limit_ms`, and less if another caller of this client brings news or the turn.
    async fn pause(&mut self, limit_ms: u64, was_in_front: bool) {
        let (bucket, state) = (&self.client.bucket, &self.states[0]);
        let Some(place) = &state.place else { return self.polling.sleep(limit_ms, false).await };
        let woken = place.member.wake.listen();
        let news = pin!(state.feed.wait_for_news(state.seen));
        if state.is_in_front() {
            // One that has just come to the front tries at once.
            if was_in_front {
                unless(bucket.queued(Queue::Other, news), self.polling.sleep(limit_ms, state.behind_own_holder)).await;
            }
            return;
        }
        // Others have no use for news, and thousands of them would each be woken by every term.
        let follows_news = self.purpose == Purpose::Task || self.last_chance_from.is_some();
        let news = pin!(async { if follows_news { news.await } else { pending().await } });
        unless(bucket.queued(Queue::Name, select(woken, news)), self.polling.idle(limit_ms)).await;
    }

    /// For a caller that wrote over a vacancy itself, and lost to `found`.
    pub(crate) async fn lost_race(&mut self, found: &RecordRead) {
        self.states[0].lost_race(found);
        self.mark_if_starving().await;
    }

    /// Has the next try start with a read.
    pub(crate) fn ignore_news(&mut self) {
        self.states[0].news();
    }

    /// When this client last wrote the record.
    pub(crate) fn wrote_at(&self) -> Option<Moment> {
        self.states[0].wrote_at
    }

    pub(crate) async fn leave(&mut self) {
        for state in &mut self.states {
            state.leave().await;
        }
    }
}
