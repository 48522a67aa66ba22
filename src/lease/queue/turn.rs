//! One caller's way to the front of a queue.

use super::ahead::Ahead;
use super::arrivals::Arrival;
use super::folder::Folder;
use super::pace::Pace;
use super::place::OwnPlace;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::event::{Event, EventKind};
use crate::base::host::BoxFuture;
use crate::base::meter::Meter;
use crate::base::sync::{Signal, unless};
use crate::cas::bucket::Queue;
use crate::cas::records;
use crate::cas::retry::Budget;
use crate::lease::client::{AcquireParams, Client};
use crate::lease::outcome::AcquireOutcome;
use crate::lease::polling::Polling;
use crate::lease::wait::Acquisition;
use crate::model::queue::{Entry, Mode};
use futures_util::future::join;

/// Of waiters, and of readers.
pub(crate) const MAX_ENTRIES: usize = 1_000;
/// A queue that stands still for this long may have a dead waiter in front.
const SUSPECT_MS: u64 = 1_000;
pub(super) const RETRY_MS: u64 = 500;
const MAX_NUMBER: u64 = 10u64.pow(16) - 1;

pub(crate) struct Turn<'a> {
    pub(crate) client: &'a Client,
    pub(crate) params: &'a AcquireParams,
    pub(crate) stop: &'a Signal,
    pub(crate) folder: Folder<'a>,
    mode: Mode,
    arrival: Arrival<'a>,
    polling: Polling<'a>,
    /// The least number for its place. It orders callers who ask at nearly the same moment.
    asked_at_ms: u64,
    pub(super) place: Option<OwnPlace>,
    ahead: Ahead,
    pub(super) pace: Pace,
    /// When the first of those ahead could have died.
    sweep_at_ms: u64,
    pub(super) has_queued: bool,
    /// Why the store would not take its place, without which others would pass it.
    refusal: Option<Error>,
}

impl<'a> Turn<'a> {
    pub(crate) fn new(
        client: &'a Client,
        folder: Folder<'a>,
        mode: Mode,
        params: &'a AcquireParams,
        stop: &'a Signal,
    ) -> Self {
        let bucket = &client.bucket;
        Self {
            client,
            params,
            stop,
            mode,
            arrival: Arrival::new(&client.arrivals, &folder.prefix, bucket.next_order(), mode),
            folder,
            polling: Polling::begin(bucket),
            asked_at_ms: bucket.host.wall_ms(),
            place: None,
            ahead: Ahead::default(),
            pace: Pace::default(),
            sweep_at_ms: 0,
            has_queued: false,
            refusal: None,
        }
    }

    pub(crate) fn waited_ms(&self) -> u64 {
        self.polling.waited_ms()
    }

    pub(crate) fn left_ms(&self) -> u64 {
        self.params.wait_ms.saturating_sub(self.waited_ms())
    }

    pub(crate) fn is_in_front(&self) -> bool {
        self.ahead.count == 0
    }

    /// Waits until this client's earlier callers have their places. False if it was stopped.
    pub(crate) async fn enter(&mut self) -> Result<bool> {
        loop {
            let left_ms = (self.params.wait_ms + self.client.bucket.timeout_ms).saturating_sub(self.waited_ms());
            let woken = self.arrival.listen();
            if self.stop.is_raised() || self.arrival.may_enter() {
                return Ok(!self.stop.is_raised());
            } else if left_ms == 0 {
                return Err(Error::unavailable(
                    "Earlier callers of this name could not take their places in time, and this one was not tried. \
                     Check that the store is up and reachable, or raise `wait`.",
                ));
            }
            self.pause(left_ms, Queue::Name, woken).await;
        }
    }

    async fn pause(&mut self, ms: u64, queue: Queue, woken: impl Future) -> bool {
        let (bucket, before_ms) = (&self.client.bucket, self.waited_ms());
        let slept = unless(bucket.queued(queue, woken), unless(self.stop.raised(), self.polling.idle(ms))).await;
        Meter::count_wait(self.waited_ms().saturating_sub(before_ms));
        slept.is_some()
    }

    /// Sleeps, and keeps its place meanwhile. False if another caller of this client cut that short.
    pub(crate) async fn sleep(&mut self, ms: u64) -> bool {
        let (bucket, until_ms) = (&self.client.bucket, self.waited_ms() + ms.min(self.left_ms()));
        let mut woken = self.arrival.listen();
        loop {
            let renew_in_ms = self.place.as_ref().map_or(u64::MAX, |place| bucket.now().until(place.renew_at));
            let left_ms = until_ms.saturating_sub(self.waited_ms());
            if left_ms == 0 || self.stop.is_raised() {
                return true;
            } else if renew_in_ms == 0 {
                self.store_place().await;
            } else if !self.pause(left_ms.min(renew_in_ms), Queue::Other, &mut woken).await {
                return false;
            }
        }
    }

    /// An outage is waited out.
    fn tolerate(&mut self, error: Error) -> Result<()> {
        if error.code() != ErrorCode::Unavailable || self.left_ms() == 0 {
            return Err(error);
        }
        self.client.bucket.warn_of("outage", self.folder.name, error.message());
        Ok(())
    }

    /// Lists the folder and gives what is in it.
    pub(crate) async fn look(&mut self) -> Result<Vec<String>> {
        let began_ms = self.waited_ms();
        let files = self.folder.list().await?;
        let now_ms = self.waited_ms();
        self.ahead = Ahead::of(&files, self.place.as_ref().map(|place| &*place.file), self.mode, &self.arrival);
        self.pace.saw(self.ahead.count, now_ms, now_ms.saturating_sub(began_ms));
        Ok(files)
    }

    async fn store_place(&mut self) {
        let Some(place) = &mut self.place else { return };
        match place.store(&self.folder).await {
            Ok(()) => self.refusal = None,
            Err(error) if error.code() == ErrorCode::Unavailable => {
                self.client.bucket.warn_of("place", self.folder.name, error.message())
            }
            Err(error) => self.refusal = Some(error),
        }
    }

    async fn take_place(&mut self) -> Result<()> {
        let (bucket, name) = (&self.client.bucket, self.folder.name);
        bucket.report(EventKind::Busy, name, None, Some(&format!("{} is taken. Joining its queue.", quoted(name))));
        self.has_queued = true;
        let number = self.asked_at_ms.max(self.ahead.highest + 1).min(MAX_NUMBER);
        let file = Entry::Place { number, mode: self.mode }.file(&bucket.nonce()?);
        self.place = Some(OwnPlace::new(self.client, &self.folder, file.clone(), self.params)?);
        self.store_place().await;
        self.arrival.entered(&file);
        Ok(())
    }

    async fn sweep(&mut self) -> Result<()> {
        loop {
            self.sweep_at_ms = self.ahead.drop_the_dead(&self.folder).await? + self.waited_ms();
            self.pace.swept(self.ahead.count);
            if !self.ahead.is_out_of_date() {
                return Ok(());
            }
            self.look().await?;
        }
    }

    /// Sleeps until the queue should have moved, and looks.
    async fn advance(&mut self) -> Result<()> {
        let (now_ms, throttled) = (self.waited_ms(), self.client.bucket.limits_writes());
        if self.pace.stalled_ms(now_ms) >= SUSPECT_MS && now_ms >= self.sweep_at_ms {
            return self.sweep().await;
        }
        let until_sweep_ms = self.sweep_at_ms.checked_sub(now_ms).filter(|ms| *ms > 0).unwrap_or(u64::MAX);
        let slept = self.sleep(self.pace.sleep_ms(self.ahead.count, now_ms, throttled).min(until_sweep_ms)).await;
        self.ahead.drop_those_who_left(&self.arrival);
        if (slept || self.ahead.is_out_of_date()) && !self.is_in_front() && !self.stop.is_raised() {
            self.look().await?;
        }
        Ok(())
    }

    /// Takes a place, and waits until nobody is ahead. Gives an outcome if it never gets there.
    pub(crate) async fn reach_front(&mut self) -> Result<Option<AcquireOutcome>> {
        if !self.pace.has_looked() {
            self.look().await?;
        }
        if self.ahead.places >= MAX_ENTRIES {
            self.sweep().await?;
        }
        if self.ahead.places >= MAX_ENTRIES {
            return Ok(Some(self.give_up("The limit is 1,000, so try again later.").await));
        }
        if !self.has_queued && self.left_ms() > 0 && !self.stop.is_raised() {
            let was_empty = self.is_in_front();
            self.take_place().await?;
            // Others who found it empty may have taken places since.
            if was_empty && let Err(error) = self.look().await {
                self.tolerate(error)?;
            }
        }
        let mut reported = None;
        while !self.stop.is_raised() {
            self.refusal.take().map_or(Ok(()), Err)?;
            let ahead = Some(self.ahead.count);
            if self.place.is_some() && std::mem::replace(&mut reported, ahead) != ahead {
                self.client.bucket.emit(&Event { ahead, ..Event::new(EventKind::Queued, self.folder.name) });
            }
            if self.is_in_front() {
                return Ok(None);
            }
            let is_last = self.left_ms() == 0;
            if let Err(error) = if is_last { self.sweep().await } else { self.advance().await } {
                self.tolerate(error)?;
                self.sleep(RETRY_MS).await;
            }
            if is_last && !self.is_in_front() {
                return Ok(Some(self.give_up("Try again later, or raise `wait`.").await));
            }
        }
        Ok(Some(AcquireOutcome::Stopped))
    }

    /// BUSY, with the holder if there is one.
    async fn give_up(&self, advice: &str) -> AcquireOutcome {
        let (bucket, name) = (&self.client.bucket, self.folder.name);
        let holder = async {
            let id = bucket.layout.record(self.folder.kind, name).ok()?;
            records::read_shared(&mut Budget::new(bucket, name), &id).await.ok()?.holder()
        };
        let message = format!("{} has {} waiting ahead of this call. {advice}", quoted(name), self.ahead.count);
        let error = Error::new(ErrorCode::Busy, message).about(name).held_by(holder.await);
        AcquireOutcome::Busy { error, vacant_in_ms: u64::MAX }
    }

    /// Goes for one of `names`, for up to `wait_ms`.
    pub(crate) async fn acquire(&mut self, names: &[String], wait_ms: u64) -> Result<AcquireOutcome> {
        let place = self.place.as_ref().map(|place| place.file.clone());
        let (client, stop, params) = (self.client, self.stop, AcquireParams { wait_ms, place, ..self.params.clone() });
        // The store has answered a listing already.
        let acquisition =
            Acquisition { kind: self.folder.kind, outlasts_outage: true, ..Acquisition::new(names, &params, None) };
        let outcome = self.keeping_place(Box::pin(acquisition.run(client, stop))).await;
        if matches!(outcome, Ok(AcquireOutcome::Busy { .. }) | Err(_)) && wait_ms > 0 {
            self.polling.count_as_waited(self.params.wait_ms);
        }
        outcome
    }

    pub(crate) async fn keeping_place<T>(&mut self, work: BoxFuture<'_, T>) -> T {
        let (bucket, over) = (&self.client.bucket, Signal::default());
        let renewals = async {
            while let Some(place) = &self.place {
                unless(over.raised(), bucket.host.sleep(bucket.now().until(place.renew_at))).await;
                if over.is_raised() {
                    break;
                }
                self.store_place().await;
            }
        };
        join(over.raised_after(work), renewals).await.0
    }

    /// `None` if this try has failed, and there is time for another.
    pub(crate) fn conclusive(&mut self, tried: Result<AcquireOutcome>) -> Result<Option<AcquireOutcome>> {
        match tried {
            Ok(AcquireOutcome::Busy { .. }) if self.left_ms() > 0 => Ok(None),
            Err(error) if error.code() == ErrorCode::Unavailable => self.tolerate(error).map(|()| None),
            other => other.map(Some),
        }
    }
}
