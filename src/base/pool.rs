//! Requests side by side, bounded in number and in bytes.

use super::error::{Error, Result};
use super::host::{BoxFuture, MaybeSend, MaybeSync};
use futures_util::TryFutureExt;
use futures_util::future::{Either, pending, select, select_all};
use std::pin::pin;

pub(crate) const MAX_TRANSFERS: usize = 16;
/// A larger object is transferred alone.
const MAX_BYTES_IN_FLIGHT: u64 = 32 * 1024 * 1024;

/// The results, in order.
pub(crate) async fn read_all<T: MaybeSend>(reads: Vec<BoxFuture<'_, Result<T>>>) -> Result<Vec<T>> {
    let mut results: Vec<_> = reads.iter().map(|_| None).collect();
    let mut pool = Pool::default();
    for (read, result) in reads.into_iter().zip(&mut results) {
        pool.add(0, Box::pin(read.map_ok(move |found| *result = Some(found)))).await?;
    }
    pool.finish().await?;
    drop(pool);
    Ok(results.into_iter().flatten().collect())
}

/// Runs transfers as they are added. After a failure it starts no more, and lets those under way end.
///
/// `buffer_unordered` cannot do this: it counts no bytes, and drops what is running at the first error.
#[derive(Default)]
pub(crate) struct Pool<'a> {
    running: Vec<BoxFuture<'a, Result<()>>>,
    sizes: Vec<u64>,
    failure: Option<Error>,
}

impl<'a> Pool<'a> {
    /// Waits for one transfer to end, and for ever if there is none.
    async fn next_done(&mut self) {
        if self.running.is_empty() {
            return pending().await;
        }
        let (result, index, _) = select_all(&mut self.running).await;
        drop((self.running.remove(index), self.sizes.remove(index)));
        self.failure = self.failure.take().or(result.err());
    }

    /// Waits until a transfer of `bytes` would fit. Fails if an earlier one has.
    pub(crate) async fn room_for(&mut self, bytes: u64) -> Result<()> {
        while !self.running.is_empty()
            && (self.failure.is_some()
                || self.running.len() == MAX_TRANSFERS
                || bytes.saturating_add(self.sizes.iter().sum()) > MAX_BYTES_IN_FLIGHT)
        {
            self.next_done().await;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) async fn add(&mut self, bytes: u64, transfer: BoxFuture<'a, Result<()>>) -> Result<()> {
        self.room_for(bytes).await?;
        self.running.push(transfer);
        self.sizes.push(bytes);
        Ok(())
    }

    /// Keeps the transfers going while waiting for something else, unless one of them fails.
    pub(crate) async fn meanwhile<T>(&mut self, mut other: BoxFuture<'_, Result<T>>) -> Result<T> {
        loop {
            if let Either::Right((output, _)) = select(pin!(self.next_done()), &mut other).await {
                return output;
            }
            self.failure.clone().map_or(Ok(()), Err)?;
        }
    }

    /// Waits for them all, and gives the first failure.
    pub(crate) async fn finish(&mut self) -> Result<()> {
        self.room_for(u64::MAX).await
    }
}

/// Told how many transfers are done so far.
pub(crate) trait OnProgress: Fn(u64) + MaybeSync {}
impl<T: Fn(u64) + MaybeSync> OnProgress for T {}
