//! A writer: it takes the writers' record, which turns new readers away, and waits for those who were there.

use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::time::jitter;
use crate::cas::records;
use crate::cas::retry::Budget;
use crate::lease::handle::{Handle, Phase};
use crate::lease::heartbeat::renewing_during;
use crate::lease::outcome::AcquireOutcome;
use crate::lease::queue::turn::Turn;
use crate::lease::ready::give_back;
use crate::model::queue::Entry;

const POLL_MS: (u64, u64) = (25, 1_000);

pub(super) async fn contend(turn: &mut Turn<'_>, names: &[String]) -> Result<AcquireOutcome> {
    if turn.params.steal {
        return take(turn, names, 0).await;
    }
    let mut readers = readers_in(turn.look().await?);
    if turn.left_ms() == 0 {
        // Taking the record only to give it back could turn a reader away.
        turn.folder.sweep(&mut readers).await?;
        if !readers.is_empty() {
            return Ok(held_by_readers(turn, &readers).await);
        }
    }
    if turn.is_in_front() && readers.is_empty() {
        let tried = take(turn, names, 0).await;
        if let Some(outcome) = turn.conclusive(tried)? {
            return Ok(outcome);
        }
    }
    if let Some(outcome) = turn.reach_front().await? {
        return Ok(outcome);
    }
    loop {
        let tried = take(turn, names, turn.left_ms()).await;
        if let Some(outcome) = turn.conclusive(tried)? {
            return Ok(outcome);
        }
    }
}

fn readers_in(mut files: Vec<String>) -> Vec<String> {
    files.retain(|file| Entry::of(file) == Some(Entry::Reader));
    files
}

async fn take(turn: &mut Turn<'_>, names: &[String], wait_ms: u64) -> Result<AcquireOutcome> {
    let (client, outcome) = (turn.client, turn.acquire(names, wait_ms).await?);
    let AcquireOutcome::Won(handle) = outcome else { return Ok(outcome) };
    let held = std::slice::from_ref(&handle);
    let drained = renewing_during(&client.bucket, &[&handle], drain(turn, &handle, wait_ms > 0)).await;
    if let Ok(None) = drained {
        return Ok(AcquireOutcome::Won(handle));
    }
    give_back(client, held).await;
    drained.map(|outcome| outcome.unwrap_or(AcquireOutcome::Stopped))
}

/// Waits until each reader has released or been fenced. Gives an outcome if it stops short of that.
async fn drain(turn: &mut Turn<'_>, handle: &Handle, waits: bool) -> Result<Option<AcquireOutcome>> {
    let host = &*turn.client.bucket.host;
    // Any reader that this misses stored its record later, and will find the writers' record taken.
    let mut readers = readers_in(turn.folder.list().await?);
    if turn.params.steal {
        return turn.folder.revoke(&readers).await.map(|()| None);
    }
    if readers.is_empty() {
        return Ok(None);
    }
    let (mut poll_ms, mut sweep_at_ms, mut has_slept) = (POLL_MS.0, 0, false);
    loop {
        if turn.waited_ms() >= sweep_at_ms || turn.left_ms() == 0 {
            sweep_at_ms = turn.folder.sweep(&mut readers).await? + turn.waited_ms();
        }
        if handle.phase() != Phase::Open {
            return Ok(Some(AcquireOutcome::busy(&handle.id.name, None)));
        } else if turn.stop.is_raised() && !readers.is_empty() {
            return Ok(Some(AcquireOutcome::Stopped));
        } else if (has_slept || readers.is_empty())
            && let Some(busy) = if_stolen(turn, handle).await?
        {
            return Ok(Some(busy));
        } else if readers.is_empty() {
            return Ok(None);
        } else if !waits || turn.left_ms() == 0 {
            return Ok(Some(held_by_readers(turn, &readers).await));
        }
        turn.sleep(jitter(host, poll_ms).min(sweep_at_ms.saturating_sub(turn.waited_ms())).max(1)).await;
        (poll_ms, has_slept) = ((poll_ms * 2).min(POLL_MS.1), true);
        let (first, listed) = (readers[0].clone(), turn.folder.list().await?);
        readers.retain(|reader| listed.contains(reader));
        if readers.first() != Some(&first) {
            // The next may have died long ago.
            sweep_at_ms = sweep_at_ms.min(turn.waited_ms() + POLL_MS.1);
        }
    }
}

/// A thief takes the record and then fences the readers. A writer that was waiting for them must wait for the thief instead.
async fn if_stolen(turn: &Turn<'_>, handle: &Handle) -> Result<Option<AcquireOutcome>> {
    let id = &handle.id;
    let read = records::read(&mut Budget::new(&turn.client.bucket, &id.name), id).await?;
    let is_mine = read.record().is_some_and(|record| record.is_held_by(&handle.holder_id));
    Ok((!is_mine).then(|| AcquireOutcome::busy(&id.name, read.holder())))
}

async fn held_by_readers(turn: &Turn<'_>, readers: &[String]) -> AcquireOutcome {
    let holder = turn.folder.read(&readers[0]).await.ok().and_then(|read| read.holder());
    let (name, count) = (turn.folder.name, readers.len());
    let message =
        format!("The lock {} is shared by {count}. Try again later, or wait for it with `wait`.", quoted(name));
    AcquireOutcome::Busy {
        error: Error::new(ErrorCode::Busy, message).about(name).held_by(holder),
        vacant_in_ms: u64::MAX,
    }
}
