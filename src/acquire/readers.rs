//! What the taker of a flagged record does about readers: it waits for them, or fences them.

use super::call::{Call, Request, acquire};
use super::outcome::AcquireOutcome;
use super::ready::give_back;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::meter::Meter;
use crate::base::sync::{Signal, unless};
use crate::base::time::jitter;
use crate::lease::client::Client;
use crate::lease::folder::Folder;
use crate::lease::handle::{Handle, Phase};
use crate::lease::heartbeat::renewing_unless_failed;
use crate::lease::revoke::revoke_term;
use crate::lease::write;
use crate::name::{AcquireParams, Order, POLL_MS, Want};
use crate::register::keys::RecordId;

impl Call<'_> {
    /// BUSY, if any reader is alive.
    pub(super) async fn find_readers(&self) -> Result<Option<Error>> {
        let mut readers = self.folder.readers().await?;
        self.folder.sweep(&mut readers).await?;
        Ok(if readers.is_empty() { None } else { Some(self.shared_by(&readers).await) })
    }

    async fn shared_by(&self, readers: &[String]) -> Error {
        let holder = self.folder.read(&readers[0]).await.ok().and_then(|read| read.holder());
        let name = self.folder.name;
        let message = format!("{} is shared by readers. Try again later, or give it a longer `wait`.", quoted(name));
        Error::new(ErrorCode::Busy, message).about(name).held_by(holder)
    }

    /// Until each reader has released or been fenced, or the caller is stopped. BUSY if its wait ends first.
    pub(super) async fn outwait_readers(&self, handle: &Handle) -> Result<Option<Error>> {
        if !handle.with(|state| state.stored.record.readers) {
            return Ok(None);
        }
        match renewing_unless_failed(self.request.client, &[handle], self.drain(handle)).await {
            Err(busy) if busy.code() == ErrorCode::Busy => Ok(Some(busy)),
            drained => drained.map(|()| None),
        }
    }

    async fn drain(&self, handle: &Handle) -> Result<()> {
        let (Request { client, params, stop, .. }, member) = (self.request, &self.member);
        // Any reader that this misses stored its record later, and will find the lease taken.
        let mut readers = self.folder.readers().await?;
        if params.order == Order::Steal && !readers.is_empty() {
            // Their records stay until they expire, and so does the flag, for the next taker to delete them.
            return self.folder.revoke(&readers).await;
        }
        let (mut poll_ms, mut sweep_at_ms) = (POLL_MS.0 / 2, 0);
        while !readers.is_empty() {
            let woken = member.listen();
            if member.now_ms() >= sweep_at_ms || member.left_ms() == 0 {
                sweep_at_ms = self.folder.sweep(&mut readers).await? + member.now_ms();
            }
            if let Some(first) = readers.first().cloned() {
                if stop.is_raised() || member.left_ms() == 0 {
                    return if stop.is_raised() { Ok(()) } else { Err(self.shared_by(&readers).await) };
                }
                let (began_ms, pause_ms) =
                    (member.now_ms(), jitter(&*client.bucket.host, poll_ms).min(member.left_ms()));
                unless(stop.raised(), member.wait(sweep_at_ms.min(began_ms + pause_ms), woken)).await;
                Meter::count_wait(member.now_ms().saturating_sub(began_ms));
                poll_ms = (poll_ms * 2).min(POLL_MS.1);
                let listed = self.folder.readers().await?;
                readers.retain(|reader| listed.binary_search(reader).is_ok());
                if readers.first() != Some(&first) {
                    // The next may have died long ago.
                    sweep_at_ms = sweep_at_ms.min(member.now_ms() + POLL_MS.1);
                }
            }
            // A thief takes the record and then fences the readers, so their going may mean that this term is over.
            let (read, _) = client.look(&handle.id).await?;
            if handle.phase() != Phase::Open || !read.record().is_some_and(|it| it.is_held_by(&handle.holder_id)) {
                write::renew(client, handle, None).await?;
            }
        }
        handle.update(|state| state.stored.record.readers = false);
        Ok(())
    }
}

/// Ends the present term, or with no `token` the hold of every reader too. False if there was none.
pub(crate) async fn revoke(client: &Client, id: &RecordId, token: Option<u64>, abandon_commit: bool) -> Result<bool> {
    let (read, _) = client.look(id).await?;
    let has_readers = read.record().is_some_and(|record| record.readers);
    let revoked = revoke_term(client, id, read, token, abandon_commit).await?;
    if token.is_some() || !has_readers {
        return Ok(revoked);
    }
    let folder = Folder::of(client, &id.name);
    let mut readers = folder.readers().await?;
    folder.sweep(&mut readers).await?;
    if readers.is_empty() {
        return Ok(revoked);
    }
    // Only a holder can fence readers and be sure that no other comes meanwhile.
    pass_through(client, &id.name, Order::Steal).await.map(|()| true)
}

/// Takes the lease only for what taking it does: publishing its commit, and seeing off its readers.
pub(crate) async fn pass_through(client: &Client, name: &str, order: Order) -> Result<()> {
    let params = AcquireParams { order, ..AcquireParams::default() };
    match acquire(client, name, Want::Hold, &params, None, &Signal::default()).await? {
        AcquireOutcome::Won(handle) => give_back(client, &[handle]).await,
        AcquireOutcome::Busy(error) => return Err(error),
        _ => unreachable!("a call that nothing stops is won or busy"),
    }
    Ok(())
}
