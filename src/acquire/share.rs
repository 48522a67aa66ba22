//! Readers. They store a record of their own, and keep it if the lease's record is then vacant and flagged.
//!
//! Whoever takes a flagged record lists the readers afterwards. Both write before they look, so one sees the other.

use super::call::{Call, Request, Stepped};
use super::outcome::AcquireOutcome;
use super::ready::{give_back, hand_over, too_slow};
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::time::Moment;
use crate::lease::folder::{delete, unfenced};
use crate::lease::handle::{Handle, Reader};
use crate::lease::heartbeat::renewing_unless_failed;
use crate::lease::records::{self, RecordWrite};
use crate::name::{MAX_ENTRIES, Share, Term};
use crate::record::format::Record;
use crate::record::queue::Entry;
use crate::record::read::StoredRecord;
use crate::record::status::TermEnd;
use crate::register::check::ensure_safe;
use crate::register::retry::LATE_MS;
use crate::register::swap::{Pacing, Swapped};
use std::sync::Arc;

fn file_of(record: &Record) -> String {
    Entry::Reader.file(record.holder.as_ref().map_or("", |holder| &holder.id))
}

impl Request<'_> {
    /// A reader does not write the lease's record as it renews, and must be gone before `retention` can remove that.
    pub(super) fn limit_reader(&mut self) -> Result<()> {
        let (bucket, least_ms) = (&self.client.bucket, self.params.ttl_ms + 2 * LATE_MS);
        bucket.check_retained("A reader's `ttl` and an hour", least_ms)?;
        let most_ms = bucket.retention_ms.map_or(u64::MAX, |retention_ms| retention_ms - least_ms);
        self.params.renew_for_ms = self.params.renew_for_ms.min(most_ms);
        Ok(())
    }
}

impl Call<'_> {
    /// One try, for all of `readers`.
    pub(super) async fn share(&self, readers: Vec<u64>) -> Stepped {
        let Request { client, params, .. } = self.request;
        ensure_safe(&client.bucket, self.folder.name).await?;
        let (record, sent) = (self.entry(params, readers.len() as u64)?, client.bucket.now());
        let id = &self.folder.id(&file_of(&record));
        let admitted = match RecordWrite::new(id, None, &record, Pacing::since(None)).send(&mut self.budget()).await {
            Swapped::Landed { version, .. } => {
                let handle = self.open_share(StoredRecord { record, version }, sent);
                let is_free =
                    renewing_unless_failed(client, &[&handle], self.keeping_place(Box::pin(self.is_free(&handle))))
                        .await;
                match is_free {
                    Ok(true) if !handle.has_time(&client.bucket) => Err(too_slow()),
                    is_free => is_free.map(|is_free| is_free && self.admit(&handle, &readers)),
                }
            }
            // It has been fenced already.
            Swapped::MovedOn { .. } => Err(too_slow()),
            Swapped::Unsettled(error) => Err(error),
            Swapped::Rejected(error) => return Err(error),
        };
        if !matches!(admitted, Ok(true)) {
            // If this fails too, the record expires.
            let _ = client.in_time(&self.member, Box::pin(delete(&client.bucket, id))).await;
        }
        admitted.map(|_| None)
    }

    fn open_share(&self, stored: StoredRecord, sent: Moment) -> Box<Handle> {
        let (Request { client, params, .. }, id) = (self.request, self.folder.id(&file_of(&stored.record)));
        let mut handle = Handle::open(&id, stored, sent, &client.bucket, params.renew_for_ms);
        let is_alone = handle.with(|state| state.stored.record.holder.as_ref().is_some_and(|holder| holder.count == 1));
        handle.reader = Some(Reader { member: self.member.id, is_alone });
        handle
    }

    /// Whether a reader whose record is stored may hold: no writer is ahead of it, or has the lease.
    async fn is_free(&self, handle: &Handle) -> Result<bool> {
        let (client, member, id) = (self.request.client, &self.member, self.member.record);
        let (file, mut others) = (handle.with(|state| file_of(&state.stored.record)), self.look().await?);
        if !others.contains(&file) {
            let message = "This store's listings can miss a recent write, so a writer could miss a reader. Use an \
                           exclusive lock, or another store.";
            let is_stored = self.folder.read(&file).await?.record().is_some();
            return Err(if is_stored { Error::new(ErrorCode::UnsafeStore, message) } else { too_slow() });
        } else if !member.with(|line, now| line.is_clear(member.id, now)) {
            return Ok(false);
        }
        // No writer may come to clear away the dead, so each reader looks into one other, and into more if that is dead.
        let own_place = member.with(|line, _| line.place(member.id));
        others.retain(|other| *other != file && Some(other) != own_place.as_ref() && Entry::of(other).is_some());
        let start = client.bucket.host.random().unwrap_or(0) as usize % others.len().max(1);
        others.rotate_left(start);
        let _ = self.folder.sweep(&mut others).await;
        if others.len() >= MAX_ENTRIES {
            let message = format!("{} has 1,000 readers, which is the limit. Try again later.", quoted(&id.name));
            return Err(Error::new(ErrorCode::Busy, message));
        }
        let budget = &mut self.budget();
        let read = Box::pin(async { Ok(records::read(budget, id).await?) });
        let mut read = Arc::new(client.in_time(member, read).await?);
        member.with(|line, now| line.saw(read.clone(), now));
        // A record that has long been left alone may be removed, and its flag with it.
        let mut is_young = read.age_ms.is_some_and(|ms| ms < LATE_MS);
        loop {
            let mut record = client.base(id, &read);
            if client.time_to_vacancy(id, &read) > 0 || record.pending.is_some() {
                return Ok(false);
            } else if record.readers && record.holder.is_none() && is_young {
                return Ok(true);
            }
            // Or a writer that had only paused could renew, and hold beside this reader.
            record.end_term(TermEnd::Expired);
            let flagged = client.overwrite(budget, id, &read, Record { readers: true, ..record }).await;
            let Some(newer) = flagged.map_err(unfenced)? else { return Ok(true) };
            if newer.record().is_some_and(|record| !record.readers) {
                member.with(|line, now| line.lost_race(member.id, now));
                if !member.with(|line, _| line.may_race_again(member.id)) {
                    return Ok(false);
                }
            }
            (read, is_young) = (newer, true);
        }
    }

    /// False if none of them is left to hold it.
    fn admit(&self, handle: &Handle, readers: &[u64]) -> bool {
        let (client, (stored, sent)) = (self.request.client, handle.with(|state| (state.stored.clone(), state.sent)));
        let term = Term { stored: stored.clone(), sent, run_before: Default::default(), overdue_token: None };
        // Before any of them hears, since each may release at once.
        let share = Share {
            members: readers.iter().copied().collect(),
            latest: (stored, sent),
            renewing_until: sent,
            lost: None,
        };
        client.with_line(&handle.id, |line, _| line.memory.share = Some(Box::new(share)));
        let admitted = self.member.with(|line, now| line.admit(readers, &term, now));
        client.with_line(&handle.id, |line, _| {
            line.memory.share.take_if(|share| {
                share.members.retain(|id| admitted.binary_search(id).is_ok());
                share.members.is_empty()
            });
            line.memory.share.is_some()
        })
    }

    pub(super) async fn collect_share(&self, term: Term) -> Stepped {
        let (Request { client, params, stop, .. }, handle) = (self.request, self.open_share(term.stored, term.sent));
        if !stop.is_raised() && handle.has_time(&client.bucket) {
            hand_over(client, &handle, params);
            return Ok(Some(AcquireOutcome::Won(handle)));
        }
        give_back(client, &[handle]).await;
        self.member.with(|line, _| line.rejoin(self.member.id));
        if stop.is_raised() { Ok(None) } else { Err(too_slow()) }
    }
}
