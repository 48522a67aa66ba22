//! Dating writes by the store's clock, which DynamoDB shows in each reply but does not keep with an item.
//!
//! A writer works out the latest that the store's clock can show as it sends, and stores that. A holder counts its ttl
//! from before it sends, so once the store's clock is a ttl past that date, the holder has stopped. A date that is too
//! late only delays a takeover.

use super::request::version_of;
use crate::backends::http::ask::Ask;
use crate::backends::http::client::Client;
use crate::base::time::Moment;
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, StoreError, Try};
use crate::store::{DeleteRequest, GetRequest, ListRequest, PutRequest};

/// After this long the clock is read again before a write, since the allowance for drift keeps growing.
const READING_LIFE_MS: u64 = 5 * 60_000;

/// The date for a write that is sent now. Like `Last-Modified`, it may be up to a second early.
pub(super) fn date_of_write(this_try: &Try<'_>) -> Option<u64> {
    let (host, learned) = (this_try.host, this_try.quirks.get());
    // From the sending, since the store may have answered at once. By the clock that says more, since one may stall.
    let elapsed_ms = Moment::now(host).since(learned.clock_asked_at?);
    // That clock may run 1% slow.
    Some(learned.clock_answer?.saturating_add(elapsed_ms).saturating_add(elapsed_ms.div_ceil(99)))
}

/// A client that keeps a recent reading of the store's clock.
pub(super) struct Dated(pub(super) Client);

impl Dated {
    async fn perform(&self, ask: Ask<'_>) -> Result<GetReply, StoreError> {
        let Try { host, quirks, .. } = *ask.target().1;
        let asked_at = Moment::now(host);
        let reply = self.0.perform(ask).await?;
        quirks.learn(|quirks| (quirks.clock_asked_at, quirks.clock_answer) = (Some(asked_at), reply.now));
        Ok(reply)
    }
}

impl CustomStore for Dated {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        self.perform(Ask::Get(&request)).await
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        let Try { host, quirks, .. } = *request.this_try;
        // The read also finds a table that has no sort key, in which a put would land on another key's item.
        if quirks.get().clock_asked_at.is_none_or(|at| Moment::now(host).since(at) > READING_LIFE_MS) {
            self.get(request.this_try.head(request.key)).await?;
        }
        self.perform(Ask::Put(&request)).await.map(|_| version_of(&request.body))
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        self.0.delete(request).await
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        self.0.list(request).await
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }
}
