//! The stores of the `object_store` crate.

mod errors;
mod google;
mod headers;
mod keys;
mod listing;
mod version;

use crate::backends::http::google::to_store;
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, StoreError};
use crate::store::{Condition, DeleteRequest, GetRequest, ListRequest, PutRequest};
use futures_util::TryStreamExt;
use keys::path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions};
use std::fmt;
use std::sync::Arc;

/// Any `ObjectStore` of `object_store` 0.14 that has conditional puts. One that lacks them, such as `LocalFileSystem`,
/// fails its first write with [`UnsafeStore`](crate::ErrorCode::UnsafeStore).
///
/// `object_store` does not give the store's time, so a dead holder is replaced only by a client that has watched its
/// record for a whole ttl, and `update` refuses `keep`. It has no conditional delete, so commits use
/// [`Change::retire`](crate::Change::retire), and a sweep is refused.
///
/// ```
/// use bucket_lease::custom::ObjectStoreAdapter;
///
/// let store: bucket_lease::Store = ObjectStoreAdapter::new(object_store::memory::InMemory::new()).into();
/// ```
///
/// - Set the store's `max_retries` to 0, since the library has its own. The adapter cannot tell whether you did, so a
///   denied write of your data is [`OutcomeUnknown`](crate::ErrorCode::OutcomeUnknown).
/// - On Azure it refuses the library's metadata names, so commits and `objects` are invalid. Leases work.
/// - On Google it cannot read a gzip-encoded object, or get past the cache of public ones. So it is invalid to read or
///   commit over an object that is gzip-encoded or may be cached, and to commit one with gzip. The feature `gcs` has
///   neither limit.
/// - `objects` keeps `Content-Language`, and the storage class if a read gives it. `object_store` cannot read tags or
///   `Expires`, so use a built-in store for objects that have them.
/// - Listings that come in no order are read in one go, up to 100,000 keys in a folder.
/// - Errors give the status and the store's code. The rest of the reply is dropped, since it can echo a session token.
///
/// The tests run the conformance suite on `InMemory`, and on imitations of stores that go by generations or list in no
/// order. `AmazonS3` and `MicrosoftAzure` were tried on MinIO and Azurite, and `GoogleCloudStorage` is untested.
#[derive(Clone)]
pub struct ObjectStoreAdapter {
    store: Arc<dyn ObjectStore>,
    objects: bool,
}

impl ObjectStoreAdapter {
    /// Takes the store, or an `Arc` of it. Sends nothing.
    ///
    /// It is taken to hold [objects](Capabilities::objects): to keep attributes, and to list consistently.
    pub fn new(store: impl ObjectStore) -> Self {
        Self { store: Arc::new(store), objects: true }
    }

    /// For a store that does not keep attributes, or whose listings lag. No attributes are sent, and commits and
    /// `objects` are refused.
    #[must_use]
    pub fn records_only(self) -> Self {
        Self { objects: false, ..self }
    }
}

impl CustomStore for ObjectStoreAdapter {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        let options = GetOptions::new()
            .with_head(!request.wants_body)
            .with_if_none_match(request.known_version.and_then(|known| version::decode(known).e_tag));
        let result = match self.store.get_opts(&path(request.key)?, options).await {
            Ok(result) => result,
            Err(object_store::Error::NotModified { .. }) => return Ok(GetReply::unchanged()),
            Err(error) if errors::is_absent_key(&error) => return Ok(GetReply::absent()),
            Err(error) => return Err(errors::classify(&error)),
        };
        let version = version::encode(result.meta.e_tag.as_deref(), result.meta.version.as_deref())?;
        google::recognise(request.this_try, result.meta.version.as_deref());
        let attributes = result.attributes.clone();
        let mut body = Vec::new();
        if request.wants_body {
            if result.meta.size > request.limit as u64 {
                return Ok(GetReply::too_large());
            }
            let mut chunks = result.into_stream();
            while body.len() <= request.limit
                && let Some(chunk) = chunks.try_next().await.map_err(|error| errors::classify(&error))?
            {
                request.report_received(chunk.len());
                body.extend_from_slice(&chunk);
            }
        }
        let reply = headers::with_attributes(GetReply::found(version, body), &attributes);
        if request.this_try.quirks.get().gives_generations { google::checked(&request, reply) } else { Ok(reply) }
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        let mut options = PutOptions::from(match request.condition {
            Condition::Always => PutMode::Overwrite,
            Condition::Absent => PutMode::Create,
            Condition::Matches(version) => PutMode::Update(version::decode(version)),
        });
        if self.objects && request.this_try.quirks.get().gives_generations {
            google::check_put(&request)?;
            options.attributes = headers::to_attributes(&to_store(request.headers), request.attributes);
        } else if self.objects {
            options.attributes = headers::to_attributes(request.headers, request.attributes);
        }
        match self.store.put_opts(&path(request.key)?, request.body.into(), options).await {
            Ok(result) => {
                google::recognise(request.this_try, result.version.as_deref());
                version::encode(result.e_tag.as_deref(), result.version.as_deref())
            }
            Err(error) => Err(errors::classify_put(&error, request.condition)),
        }
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        match self.store.delete(&path(request.key)?).await {
            Err(error) if !errors::is_absent_key(&error) => Err(errors::classify(&error)),
            _ => Ok(()),
        }
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        listing::page(&*self.store, request).await
    }

    fn capabilities(&self) -> Capabilities {
        let stated = Capabilities { is_custom: false, ..Capabilities::new() };
        if self.objects { stated.objects() } else { stated }
    }

    fn unused_version(&self) -> String {
        version::UNUSED.to_owned()
    }
}

impl fmt::Debug for ObjectStoreAdapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The store's own `Debug` may show its keys.
        f.debug_struct("ObjectStoreAdapter").finish_non_exhaustive()
    }
}
