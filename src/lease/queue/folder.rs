//! Listing a queue's folder, and clearing it of the dead.

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::cas::bucket::Bucket;
use crate::cas::listing::Listing;
use crate::cas::records::{self, overwrite};
use crate::cas::retry::Budget;
use crate::model::keys::RecordId;
use crate::model::queue::Entry;
use crate::model::read::RecordRead;
use crate::model::status::{Kind, TermEnd};
use crate::store::{Action, Condition, Priority};

/// How many entries are looked into at a time.
pub(super) const SWEPT_AT_ONCE: usize = 32;

pub(crate) struct Folder<'a> {
    pub(crate) bucket: &'a Bucket,
    pub(crate) kind: Kind,
    pub(crate) name: &'a str,
    pub(super) prefix: String,
}

impl<'a> Folder<'a> {
    pub(crate) fn of(bucket: &'a Bucket, kind: Kind, name: &'a str) -> Self {
        Self { bucket, kind, name, prefix: bucket.layout.queue(kind, name) }
    }

    pub(crate) fn id(&self, file: &str) -> RecordId {
        RecordId { kind: self.kind, name: self.name.to_owned(), key: [&self.prefix, file].concat() }
    }

    /// The last part of each key, in no promised order.
    pub(crate) async fn list(&self) -> Result<Vec<String>> {
        let (mut listing, mut files) = (Listing::default(), Vec::new());
        while !listing.is_done() {
            let entries = listing.next_page(self.bucket, self.name, &self.prefix).await?;
            files.extend(entries.iter().filter_map(|entry| entry.key.strip_prefix(&self.prefix)).map(str::to_owned));
        }
        Ok(files)
    }

    pub(crate) async fn read(&self, file: &str) -> Result<RecordRead> {
        Ok(records::read(&mut Budget::new(self.bucket, self.name), &self.id(file)).await?)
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

    /// Fences these readers, however much time they have left.
    pub(crate) async fn revoke(&self, readers: &[String]) -> Result<()> {
        let checks = readers.iter().map(|file| Box::pin(self.check(file, true)) as BoxFuture<'_, _>);
        read_all(checks.collect()).await.map(drop)
    }

    /// `None` if the entry no longer counts. One that has expired is deleted.
    async fn check(&self, file: &str, revoke: bool) -> Result<Option<Life>> {
        let (bucket, id, is_reader) = (self.bucket, &self.id(file), Entry::of(file) == Some(Entry::Reader));
        let mut read = match self.read(file).await {
            Err(error) if error.code() == ErrorCode::Corrupt && !is_reader => {
                return delete(bucket, id).await.map(|()| None);
            }
            read => read?,
        };
        let budget = &mut Budget::new(bucket, self.name);
        while let Some(mut record) = read.record().cloned() {
            let left_ms = records::time_to_vacancy(bucket, id, &read, &mut None);
            let mut counts = record.history.last_end().is_none();
            if counts && is_reader && (revoke || left_ms == 0) {
                // The holder stays, under no id, so that the record lasts until its reader must have stopped.
                let holder = record.holder.clone();
                record.end_term(if revoke { TermEnd::Revoked } else { TermEnd::Expired });
                record.holder = holder.map(|mut holder| {
                    holder.id.clear();
                    holder
                });
                if let Some(newer) = overwrite(budget, id, &read, record).await.map_err(unfenced)? {
                    read = newer;
                    continue;
                }
                counts = false;
            }
            if left_ms == 0 {
                delete(bucket, id).await?;
            }
            return Ok((counts && left_ms > 0).then_some(Life { left_ms, is_dated: read.age_ms.is_some() }));
        }
        Ok(None)
    }
}

/// A fence carries no data, and the next look tells whether it landed. So one that is unsettled is only an outage.
pub(crate) fn unfenced(error: Error) -> Error {
    if error.code() != ErrorCode::OutcomeUnknown {
        return error;
    }
    Error::unavailable(
        "The lock's last holder could not be fenced. Check that the store is up and reachable, and try again.",
    )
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
