//! Dating writes by the store's clock, which DynamoDB shows in each reply but does not keep with an item.
//!
//! A writer works out the latest that the store's clock can show as it sends, and stores that. A holder counts its ttl
//! from before it sends, so once the store's clock is a ttl past that date, the holder has stopped. A date that is too
//! late only delays a takeover.

use super::request::version_of;
use crate::backends::http::ask::Ask;
use crate::backends::http::client::Client;
use crate::base::time::Moment;
use crate::store::reading::READING_LIFE_MS;
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, StoreError, Try};
use crate::store::{DeleteRequest, GetRequest, ListRequest, PutRequest};

/// A client that keeps a recent reading of the store's clock.
pub(super) struct Dated(pub(super) Client);

impl Dated {
    async fn perform(&self, ask: Ask<'_>) -> Result<GetReply, StoreError> {
        let Try { host, quirks, .. } = *ask.target().1;
        let asked_at = Moment::now(host);
        let reply = self.0.perform(ask).await?;
        let (now, slack_ms) = (Moment::now(host), self.capabilities().clock_slack_ms);
        quirks.learn(|quirks| quirks.clock.take(asked_at, now, reply.now, slack_ms));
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
        if quirks.get().clock.asked_at.is_none_or(|at| Moment::now(host).since(at) > READING_LIFE_MS) {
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
