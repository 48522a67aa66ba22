//! The requests about a name's queue: listing it, clearing it of the dead, and storing a place in it.

use super::call::{Call, Request, Stepped};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::sync::{Signal, next_order, unless};
use crate::lease::records::RecordWrite;
use crate::name::{AcquireParams, COURTESY_MS, Order, PLACE_TTL_MS, PlaceWrite, Step};
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::register::swap::{Pacing, Swapped};
use futures_util::future::join;
use std::collections::BTreeSet;
use std::sync::Arc;

impl Call<'_> {
    /// Lists the folder for the line, and gives what is in it.
    pub(super) async fn look(&self) -> Result<Vec<String>> {
        let (began, began_ms) = (next_order(), self.member.now_ms());
        let files = self.folder.list().await?;
        self.member.with(|line, now| line.listed(&files, began, now.ms.saturating_sub(began_ms), now));
        Ok(files)
    }

    pub(super) async fn list(&self) -> Stepped {
        self.about_queue(async { self.look().await.map(drop) }).await
    }

    pub(super) async fn sweep(&self, mut files: Vec<String>) -> Stepped {
        let (began, mut gone) = (next_order(), BTreeSet::from_iter(files.clone()));
        self.about_queue(async {
            let life_ms = self.folder.sweep(&mut files).await?;
            files.iter().for_each(|file| _ = gone.remove(file));
            self.member.with(|line, now| line.swept(&gone, began, life_ms, now));
            Ok(())
        })
        .await
    }

    /// A caller that may pass the queue looks at it only out of courtesy. It spends little on that, and no failure is its own.
    async fn about_queue(&self, work: impl Future<Output = Result<()>>) -> Stepped {
        let Request { client, params, stop, .. } = self.request;
        if params.order != Order::Any {
            return unless(stop.raised(), client.in_time(&self.member, work)).await.transpose().map(|_| None);
        }
        let done = unless(client.bucket.host.sleep(COURTESY_MS), work).await;
        if let Err(error) = done.unwrap_or_else(|| Err(Error::unavailable("The queue gave no answer in time."))) {
            self.member.with(|line, now| line.courtesy_failed(&error, now));
            self.warn_if_denied(&error);
        }
        Ok(None)
    }

    fn warn_if_denied(&self, error: &Error) {
        if error.code() != ErrorCode::Unavailable {
            let message = format!("Waiters cannot be told of each other, so some may starve. {}", error.message());
            self.request.client.bucket.warn_of("unordered", self.folder.name, &message);
        }
    }

    /// Stores or renews it. A waiter that was taken for dead gets its old place back.
    pub(super) async fn store_place(&self, place: PlaceWrite) {
        let (member, bucket) = (&self.member, &self.request.client.bucket);
        let error = match self.request.client.in_time(member, Box::pin(self.write_place(place))).await {
            Ok(Swapped::Landed { version, .. }) => {
                return member.with(|line, now| line.place_stored(member.id, Some(version), true, now));
            }
            Ok(Swapped::MovedOn { found, .. }) => {
                return member.with(|line, now| line.place_stored(member.id, found.version().cloned(), false, now));
            }
            Ok(Swapped::Unsettled(error) | Swapped::Rejected(error)) | Err(error) => error,
        };
        member.with(|line, now| line.place_failed(member.id, &error, now));
        if self.request.params.order == Order::Any {
            self.warn_if_denied(&error);
        } else if error.code() == ErrorCode::Unavailable {
            bucket.warn_of("place", self.folder.name, error.message());
        }
    }

    async fn write_place(&self, place: PlaceWrite) -> Result<Swapped<Arc<RecordRead>>> {
        let (id, params) =
            (self.folder.id(&place.file), AcquireParams { ttl_ms: PLACE_TTL_MS, ..self.request.params.clone() });
        let mut record = self.entry(&params, place.count)?;
        record.holder.iter_mut().for_each(|holder| holder.acquired_at = holder.acquired_at.min(place.since_wall_ms));
        Ok(RecordWrite::new(&id, place.version.as_ref(), &record, Pacing::since(None)).send(&mut self.budget()).await)
    }

    /// A record for the folder, which stands for `count` callers.
    pub(super) fn entry(&self, params: &AcquireParams, count: u64) -> Result<Record> {
        let (client, id) = (self.request.client, self.member.record);
        let empty = Record { name: id.name.clone(), write: client.bucket.nonce()?, ..Record::default() };
        let mut record = client.acquired(id, empty, params)?;
        record.holder.iter_mut().for_each(|holder| holder.count = count);
        Ok(record)
    }

    /// Runs `work`, which may take long, and renews the caller's place meanwhile.
    pub(super) async fn keeping_place<T>(&self, work: impl Future<Output = T>) -> T {
        let (member, over) = (&self.member, Signal::default());
        let renewals = async {
            while !over.is_raised() && member.with(|line, _| line.place(member.id).is_some()) {
                let woken = member.listen();
                match member.with(|line, now| line.keep_place(member.id, now)) {
                    Step::StorePlace(place) => Box::pin(self.store_place(*place)).await,
                    Step::Wait(until_ms) => drop(unless(over.raised(), member.wait(until_ms, woken)).await),
                    _ => break,
                }
            }
        };
        join(over.raised_after(work), renewals).await.0
    }
}
