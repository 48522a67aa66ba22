//! What every store must do, the built-in ones included.

use super::capabilities::Capabilities;
use super::error::StoreError;
use super::replies::{GetReply, ListReply};
use super::requests::{CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest};
use crate::base::error::Error;
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};

/// A map from keys to versioned bytes, with an atomic conditional write. Write the methods as `async fn`.
///
/// - Keys are case-sensitive UTF-8, of up to 1,024 bytes.
/// - A read shows every write that had finished when it began, whichever process made it.
/// - A version is any text that is not empty. It must never stand for two different bodies of one key, even if the key
///   was deleted in between. A hash of the body will do, and so will a random number.
/// - One call is one try. The library times it out by dropping the future, retries it, and finds out what became of a
///   write. Calls run concurrently.
///
/// Before its first write a client checks that the store refuses a wrong condition. The feature `conformance` tests
/// the rest.
pub trait CustomStore: MaybeSend + MaybeSync + 'static {
    /// Reads one key.
    fn get(&self, request: GetRequest<'_>) -> impl Future<Output = Result<GetReply, StoreError>> + MaybeSend;

    /// Checks the condition and writes, as one atomic step. Gives the version that a read will now report.
    fn put(&self, request: PutRequest<'_>) -> impl Future<Output = Result<String, StoreError>> + MaybeSend;

    /// Removes one key. It succeeds if the key is absent.
    fn delete(&self, request: DeleteRequest<'_>) -> impl Future<Output = Result<(), StoreError>> + MaybeSend;

    /// Gives one page of the keys that start with a prefix, in any order.
    fn list(&self, request: ListRequest<'_>) -> impl Future<Output = Result<ListReply, StoreError>> + MaybeSend;

    /// For a store that states [`copies`](Capabilities::copies): checks the condition and copies, as one atomic step.
    fn copy(&self, _request: CopyRequest<'_>) -> impl Future<Output = Result<(), StoreError>> + MaybeSend {
        async { Err(StoreError::Rejected(Error::invalid("This store cannot copy."))) }
    }

    /// For a key that was read as [`tagged`](GetReply::tagged): gives its tags as [attributes](GetReply::attribute).
    /// The reply's version and body are ignored.
    fn tags(&self, _request: GetRequest<'_>) -> impl Future<Output = Result<GetReply, StoreError>> + MaybeSend {
        async { Err(StoreError::Rejected(Error::invalid("This store cannot read tags, so a write would lose them."))) }
    }

    /// What the store promises beyond the above. It is asked once. By default, nothing.
    fn capabilities(&self) -> Capabilities {
        Capabilities::new()
    }

    /// A version that the store can parse and that no key has, for checking that a wrong one is refused.
    fn unused_version(&self) -> String {
        "0".repeat(32)
    }
}

/// [`CustomStore`] with its futures boxed, as `dyn` needs them.
pub(crate) trait Boxed: MaybeSend + MaybeSync {
    fn get<'a>(&'a self, request: GetRequest<'a>) -> BoxFuture<'a, Result<GetReply, StoreError>>;
    fn put<'a>(&'a self, request: PutRequest<'a>) -> BoxFuture<'a, Result<String, StoreError>>;
    fn delete<'a>(&'a self, request: DeleteRequest<'a>) -> BoxFuture<'a, Result<(), StoreError>>;
    fn list<'a>(&'a self, request: ListRequest<'a>) -> BoxFuture<'a, Result<ListReply, StoreError>>;
    fn copy<'a>(&'a self, request: CopyRequest<'a>) -> BoxFuture<'a, Result<(), StoreError>>;
    fn tags<'a>(&'a self, request: GetRequest<'a>) -> BoxFuture<'a, Result<GetReply, StoreError>>;
}

impl<S: CustomStore> Boxed for S {
    fn get<'a>(&'a self, request: GetRequest<'a>) -> BoxFuture<'a, Result<GetReply, StoreError>> {
        Box::pin(CustomStore::get(self, request))
    }

    fn put<'a>(&'a self, request: PutRequest<'a>) -> BoxFuture<'a, Result<String, StoreError>> {
        Box::pin(CustomStore::put(self, request))
    }

    fn delete<'a>(&'a self, request: DeleteRequest<'a>) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(CustomStore::delete(self, request))
    }

    fn list<'a>(&'a self, request: ListRequest<'a>) -> BoxFuture<'a, Result<ListReply, StoreError>> {
        Box::pin(CustomStore::list(self, request))
    }

    fn copy<'a>(&'a self, request: CopyRequest<'a>) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(CustomStore::copy(self, request))
    }

    fn tags<'a>(&'a self, request: GetRequest<'a>) -> BoxFuture<'a, Result<GetReply, StoreError>> {
        Box::pin(CustomStore::tags(self, request))
    }
}
