//! `sweep`: deleting records that hold nothing, a page of a listing at a time.

use super::removable::{QUIET_MS, is_removable};
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::commit::late_deletes::{honours_condition, known_to_honour};
use crate::lease::client::{Client, no_clock};
use crate::lease::folder::Folder;
use crate::lease::inspect::read_listed;
use crate::record::read::RecordRead;
use crate::register::keys::{ATTACHMENT_SUFFIX, Kind};
use crate::register::listing::Listing;
use crate::register::retry::Budget;
use crate::store::{Action, Condition, Entry, StoreError};
use serde::{Deserialize, Serialize};

/// What a sweep has come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Swept {
    /// The records that it listed.
    pub seen: u64,
    /// Those that it deleted, or in a dry run would have.
    pub deleted: u64,
}

/// How far a sweep has come. The default is its start.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cursor {
    folder: usize,
    listing: Listing,
    pub(crate) swept: Swept,
}

pub(crate) struct Sweeper<'a> {
    pub(crate) client: &'a Client,
    pub(crate) starts_with: &'a str,
    pub(crate) dry_run: bool,
}

impl Sweeper<'_> {
    /// Sweeps the next page. True if there is another.
    pub(crate) async fn page(&self, cursor: &mut Cursor) -> Result<bool> {
        let (bucket, start) = (&self.client.bucket, self.starts_with);
        self.check_store().await?;
        // Leftovers first, since a dead reader keeps its lease's record.
        let mut folders = vec![(None, bucket.layout.all_pending(start))];
        if !start.is_empty() {
            folders.extend([(None, bucket.layout.queues(start)), (None, bucket.layout.markers(start))]);
        }
        folders.extend([Kind::Lease, Kind::Once, Kind::Every].map(|it| (Some(it), bucket.layout.records(it, start))));
        let Some((kind, prefix)) = folders.get(cursor.folder) else { return Ok(false) };

        let mut entries = cursor.listing.next_page(bucket, start, prefix).await?;
        cursor.listing.folders.clear();
        let is_record = |entry: &&Entry| kind.is_some() && !entry.key.ends_with(ATTACHMENT_SUFFIX);
        cursor.swept.seen += entries.iter().filter(is_record).count() as u64;
        let now = cursor.listing.now;
        entries.retain(|entry| now.zip(entry.modified).is_none_or(|(now, ms)| now.saturating_sub(ms) >= QUIET_MS));
        let groups = entries.chunk_by(|one, next| kind.is_none() && self.folders_of(one) == self.folders_of(next));
        let visits = groups.map(|group| Box::pin(self.visit(*kind, group)) as BoxFuture<'_, _>);
        cursor.swept.deleted += read_all(visits.collect()).await?.into_iter().map(u64::from).sum::<u64>();

        if cursor.listing.is_done() {
            (cursor.folder, cursor.listing) = (cursor.folder + 1, Listing::default());
        }
        Ok(cursor.folder < folders.len())
    }

    /// A delete with no condition could land on a record that has been written since. A dry run writes no probe.
    async fn check_store(&self) -> Result<()> {
        let bucket = &self.client.bucket;
        if known_to_honour(bucket).is_none() && !self.dry_run {
            let key = bucket.layout.probe(&["pending/~probe/", &bucket.nonce()?].concat());
            let honoured = honours_condition(bucket, self.starts_with, &key).await?;
            bucket.store.quirks.learn(|quirks| quirks.conditional_delete = Some(honoured));
        }
        match known_to_honour(bucket) {
            Some(true) => return Ok(()),
            None => {
                let message = "A dry run does not test whether this store honours conditions on deletes. If it does not, \
                               as on MinIO, the sweep itself is refused.";
                bucket.warn_of("dry run", self.starts_with, message);
                return Ok(());
            }
            Some(false) if bucket.capabilities().is_custom => {
                let message = "This store ignores conditions on deletes, so a sweep could delete a record that is in \
                               use. Leave its records, or `erase` what they hold. If you wrote the store, have its \
                               `delete` keep a key that is not at the version given.";
                return Err(Error::new(ErrorCode::UnsafeStore, message));
            }
            Some(false) => {}
        }
        // Only a client with a `retention` is known to have a prefix that may expire.
        let own = bucket.retention_ms.map(|ms| (quoted(&bucket.layout.probe("")), ms.div_ceil(24 * 3_600_000)));
        let (prefix, days) = own.unwrap_or_else(|| (quoted("temporary/"), 7));
        let message = format!(
            "This store ignores conditions on deletes, so a sweep could delete a record that is in use. Keep what is \
             temporary under a prefix of its own, such as {prefix}, give its clients a `retention` of {days} days, and \
             add a lifecycle rule that deletes objects there {days} days after their last write. `bucket-lease lifecycle \
             --prefix {prefix} --retention {days}d` prints it."
        );
        Err(Error::new(ErrorCode::UnsafeStore, message))
    }

    /// True if a record was deleted.
    async fn visit(&self, kind: Option<Kind>, entries: &[Entry]) -> Result<bool> {
        match (kind, &entries[0].key) {
            (None, _) => self.pending(entries).await.map(|()| false),
            (Some(Kind::Once), key) if key.ends_with(ATTACHMENT_SUFFIX) => self.attachment(key).await.map(|()| false),
            (Some(kind), key) => self.record(kind, key).await,
        }
    }

    async fn record(&self, kind: Kind, key: &str) -> Result<bool> {
        let bucket = &self.client.bucket;
        let Some(read) = self.read(key).await?.filter(|read| is_removable(bucket, kind, read)) else {
            return Ok(false);
        };
        let belongs_here = |name: &str| bucket.layout.record(kind, name).is_ok_and(|id| id.key == key);
        let Some(record) = read.record().filter(|it| it.name.starts_with(self.starts_with) && belongs_here(&it.name))
        else {
            return Ok(false);
        };
        // A reader that this misses finds the record old, and writes it.
        if record.readers && !Folder::of(self.client, &record.name).readers().await?.is_empty() {
            return Ok(false);
        }
        self.delete(key, &read).await
    }

    /// `None`, with a warning, if the key holds something other than a record.
    pub(super) async fn read(&self, key: &str) -> Result<Option<RecordRead>> {
        let read = read_listed(&self.client.bucket, None, key).await?;
        if read.as_ref().is_some_and(|read| read.store_time.is_none()) {
            Err(no_clock(&self.client.bucket, "A sweep"))
        } else {
            Ok(read)
        }
    }

    /// False if the key has been written since `read`.
    pub(super) async fn delete(&self, key: &str, read: &RecordRead) -> Result<bool> {
        let Some(version) = read.version().filter(|_| !self.dry_run) else { return Ok(read.version().is_some()) };
        let delete = Action::Delete { condition: Condition::Matches(version.as_str()) };
        match Budget::new(&self.client.bucket, key).request(key, &delete).await {
            Ok(_) => Ok(true),
            Err(StoreError::ConditionFailed) => Ok(false),
            Err(fault) => Err(fault.into()),
        }
    }
}
