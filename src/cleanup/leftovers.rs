//! Objects beside the records that nothing will read again.

use super::removable::{QUIET_MS, age_ms, is_removable};
use super::sweep::Sweeper;
use crate::base::error::Result;
use crate::commit::sweep::remove;
use crate::lease::inspect::is_vacant;
use crate::record::format::directory_token;
use crate::register::keys::{ATTACHMENT_SUFFIX, Kind};
use crate::store::Entry;
use crate::task::unfinished::owed;

impl Sweeper<'_> {
    /// A response's object, unless it is that of a result which still counts, or of a run that may yet finish.
    pub(super) async fn attachment(&self, key: &str) -> Result<()> {
        let bucket = &self.client.bucket;
        let parts = key.strip_suffix(ATTACHMENT_SUFFIX).and_then(|key| key.rsplit_once('.'));
        let Some((stem, Ok(token))) = parts.map(|(stem, token)| (stem, token.parse::<u64>())) else { return Ok(()) };
        let Some(read) = self.read(&[stem, ".json"].concat()).await? else { return Ok(()) };
        let is_needed = read.record().is_some_and(|record| {
            record.run.finished_token() == Some(token) || record.token <= token && record.holder.is_some()
        });
        if is_needed && !is_removable(bucket, Kind::Once, &read) { Ok(()) } else { self.remove(key).await }
    }

    /// Keys under `pending/` that share their first two folders there.
    pub(super) async fn pending(&self, entries: &[Entry]) -> Result<()> {
        let (bucket, Some((segment, directory))) = (&self.client.bucket, self.folders_of(&entries[0])) else {
            return Ok(());
        };
        let is_abandoned = match directory_token(directory) {
            _ if segment == "~queue" => return self.queue(entries).await,
            _ if segment == "~owed" && !self.dry_run => {
                return owed(self.client, "", &[entries[0].key.clone()]).await.map(drop);
            }
            _ if matches!(segment, "~clock" | "~probe") => entries[0].modified.is_some(),
            Some(token) => self.read(&bucket.layout.record_key(Kind::Lease, segment)).await?.is_some_and(|read| {
                read.record().is_none_or(|record| {
                    let may_commit = record.token <= token && record.holder.is_some();
                    !may_commit && record.pending.as_deref() != Some(directory)
                })
            }),
            None => false,
        };
        for entry in entries.iter().filter(|_| is_abandoned) {
            self.remove(&entry.key).await?;
        }
        Ok(())
    }

    pub(super) fn folders_of<'k>(&self, entry: &'k Entry) -> Option<(&'k str, &'k str)> {
        let mut folders = entry.key.strip_prefix(&self.client.bucket.layout.all_pending(""))?.split('/');
        folders.next().zip(folders.next())
    }

    /// Places and readers that have long been dead.
    async fn queue(&self, entries: &[Entry]) -> Result<()> {
        let bucket = &self.client.bucket;
        for Entry { key, .. } in entries {
            if let Some(read) = self.read(key).await?.filter(|read| age_ms(bucket, read) >= QUIET_MS)
                && is_vacant(bucket, &read)
            {
                self.delete(key, &read).await?;
            }
        }
        Ok(())
    }

    /// For a key that is written only once, so that a delete does no harm by landing late.
    async fn remove(&self, key: &str) -> Result<()> {
        if self.dry_run { Ok(()) } else { remove(&self.client.bucket, self.starts_with, key).await }
    }
}
