//! Listing a queue's folder, and clearing it of the dead.

use super::client::Client;
use super::handle::{Handle, Phase};
use super::records;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::base::sync::unless;
use crate::record::queue::Entry;
use crate::record::read::RecordRead;
use crate::record::status::TermEnd;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};
use crate::register::listing::Listing;
use crate::register::retry::Budget;
use crate::store::{Action, Condition, Priority};
use std::sync::Arc;

/// How many entries are looked into at a time.
const SWEPT_AT_ONCE: usize = 32;
/// The most that a caller spends on deleting its place, which would expire anyway.
const REMOVAL_MS: u64 = 3_000;

pub(crate) struct Folder<'a> {
    client: &'a Client,
    pub(crate) name: &'a str,
    prefix: String,
}

impl<'a> Folder<'a> {
    pub(crate) fn of(client: &'a Client, name: &'a str) -> Self {
        Self { client, name, prefix: client.bucket.layout.queue(name) }
    }

    /// It goes by the first of `names`.
    pub(crate) fn of_set(client: &'a Client, names: &'a [String]) -> Self {
        Self { client, name: &names[0], prefix: client.bucket.layout.queue_of_set(names) }
    }

    pub(crate) fn id(&self, file: &str) -> RecordId {
        RecordId { kind: Kind::Lease, name: self.name.to_owned(), key: [&self.prefix, file].concat() }
    }

    /// The last part of each key, in no promised order.
    pub(crate) async fn list(&self) -> Result<Vec<String>> {
        let (mut listing, mut files) = (Listing::default(), Vec::new());
        while !listing.is_done() {
            let entries = listing.next_page(&self.client.bucket, self.name, &self.prefix).await?;
            files.extend(entries.iter().filter_map(|entry| entry.key.strip_prefix(&self.prefix)).map(str::to_owned));
        }
        Ok(files)
    }

    /// In order.
    pub(crate) async fn readers(&self) -> Result<Vec<String>> {
        let mut files = self.list().await?;
        files.retain(|file| Entry::of(file) == Some(Entry::Reader));
        files.sort();
        Ok(files)
    }

    pub(crate) async fn read(&self, file: &str) -> Result<RecordRead> {
        Ok(records::read(&mut Budget::new(&self.client.bucket, self.name), &self.id(file)).await?)
    }

    /// Takes out of `files` those that have ended or expired. Gives the time until the first one left could expire.
    ///
    /// While the first is alive the others hold up nobody more, so they are not read.
    pub(crate) async fn sweep(&self, files: &mut Vec<String>) -> Result<u64> {
        let mut count = 1;
        while !files.is_empty() {
            let checks = files.iter().take(count).map(|file| Box::pin(self.check(file, false)) as BoxFuture<'_, _>);
            let lives: Vec<Option<Life>> = read_all(checks.collect()).await?;
            let mut checked = lives.iter();
            files.retain(|_| checked.next().is_none_or(Option::is_some));
            match lives.into_iter().flatten().next() {
                // With no time from the store each must be watched, and they should all be watched at once.
                Some(life) if count > 1 || life.is_dated => return Ok(life.left_ms),
                _ => count = SWEPT_AT_ONCE,
            }
        }
        Ok(0)
    }

    /// Deletes all that have expired. True if nothing is left.
    pub(crate) async fn clear(&self) -> Result<bool> {
        let files = self.list().await?;
        let checks = files.iter().map(|file| Box::pin(self.check(file, false)) as BoxFuture<'_, _>);
        read_all(checks.collect()).await?;
        Ok(files.is_empty() || self.list().await?.is_empty())
    }

    /// Fences these readers, however much time they have left.
    pub(crate) async fn revoke(&self, readers: &[String]) -> Result<()> {
        let checks = readers.iter().map(|file| Box::pin(self.check(file, true)) as BoxFuture<'_, _>);
        read_all(checks.collect()).await.map(drop)
    }

    /// `None` if the entry no longer counts. One that has expired is deleted.
    async fn check(&self, file: &str, revoke: bool) -> Result<Option<Life>> {
        let (bucket, id, is_reader) = (&self.client.bucket, &self.id(file), Entry::of(file) == Some(Entry::Reader));
        let mut read = match self.read(file).await {
            Err(error) if error.code() == ErrorCode::Corrupt && !is_reader => {
                return delete(bucket, id).await.map(|()| None);
            }
            read => Arc::new(read?),
        };
        let budget = &mut Budget::new(bucket, self.name);
        while let Some(mut record) = read.record().cloned() {
            let left_ms = self.client.time_to_vacancy(id, &read);
            let mut counts = record.history.last_end().is_none();
            if counts && is_reader && (revoke || left_ms == 0) {
                // The holder stays, under no id, so that the record lasts until its reader must have stopped.
                let holder = record.holder.clone();
                record.end_term(if revoke { TermEnd::Revoked } else { TermEnd::Expired });
                record.holder = holder.map(|mut holder| {
                    holder.id.clear();
                    holder
                });
                if let Some(newer) = self.client.overwrite(budget, id, &read, record).await.map_err(unfenced)? {
                    read = newer;
                    continue;
                }
                counts = false;
            }
            if left_ms == 0 {
                delete(bucket, id).await?;
                self.client.with_line(id, |line, _| line.memory.watch = None);
            }
            return Ok((counts && left_ms > 0).then_some(Life { left_ms, is_dated: read.age_ms.is_some() }));
        }
        Ok(None)
    }
}

pub(crate) fn unfenced(error: Error) -> Error {
    error.into_outage("The lock's last holder could not be fenced.")
}

struct Life {
    left_ms: u64,
    is_dated: bool,
}

pub(crate) async fn delete(bucket: &Bucket, id: &RecordId) -> Result<()> {
    let mut budget = Budget::new(bucket, &id.name);
    budget.raise_priority(Priority::Holder);
    budget.request(&id.key, &Action::Delete { condition: Condition::Always }).await?;
    Ok(())
}

/// False if it may still be there. It then expires.
pub(crate) async fn remove_place(bucket: &Bucket, id: &RecordId, limit_ms: u64) -> bool {
    matches!(unless(bucket.host.sleep(limit_ms.min(REMOVAL_MS)), delete(bucket, id)).await, Some(Ok(())))
}

/// Deletes the place that a holder came from. Its heartbeat tries first, and its release if that failed.
pub(super) async fn remove_old_place(bucket: &Bucket, handle: &Handle) {
    let (keys, ttl_ms) = handle.with(|state| (state.old_places.clone(), state.ttl_ms));
    // While it holds, a renewal waits for this.
    let limit_ms = if handle.phase() == Phase::Open { ttl_ms / 4 / keys.len().max(1) as u64 } else { u64::MAX };
    for key in keys {
        let id = RecordId { key, ..handle.id.clone() };
        let removed = Box::pin(remove_place(bucket, &id, limit_ms)).await;
        handle.update(|state| {
            state.old_places.retain(|key| !removed || *key != id.key);
            state.tried_old_place = true;
        });
    }
}
