//! Plain objects, written with a check for conflicts.

use super::leases::Leases;
use super::report::Report;
use crate::base::error::Result;
use crate::base::host::{BoxFuture, MaybeSend};
use crate::objects::{ObjectKey, Rewrite};
use crate::register::bucket::Bucket;
use crate::store::{Body, ObjectHeaders};
use bytes::Bytes;

/// Conflict-checked writes to objects of up to 64 MiB, with no lease. From [`Leases::objects`].
#[derive(Clone, Copy)]
pub struct Objects<'a>(&'a Bucket);

/// An object as it was read.
#[derive(Clone)]
#[non_exhaustive]
pub struct Object {
    /// Its bytes.
    pub body: Bytes,
    /// What to pass to [`Objects::replace`].
    pub version: String,
    /// Its headers.
    pub headers: ObjectHeaders,
}

impl std::fmt::Debug for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Object").field("version", &self.version).field("size", &self.body.len()).finish_non_exhaustive()
    }
}

impl Leases {
    /// Conflict-checked writes to plain objects.
    pub fn objects(&self) -> Objects<'_> {
        Objects(&self.client.bucket)
    }
}

struct Function<F>(F);

impl<F, Work> Rewrite for Function<F>
where
    F: FnMut(Option<Bytes>) -> Work + MaybeSend,
    Work: Future<Output = Result<Option<Bytes>>> + MaybeSend,
{
    fn apply(&mut self, old: Option<Body>) -> BoxFuture<'_, Result<Option<Body>>> {
        Box::pin(async move { Ok(self.0(old.as_ref().map(bytes)).await?.map(Body::Bytes)) })
    }
}

fn bytes(body: &Body) -> Bytes {
    body.bytes().cloned().unwrap_or_default()
}

impl Objects<'_> {
    /// `None` if there is no such object.
    pub async fn read(self, key: &str) -> Result<Option<Object>> {
        let found = self.call("objects.read", key, ObjectKey::read).await?;
        Ok(found.map(|object| Object {
            body: bytes(&object.body),
            version: object.version.into(),
            headers: object.headers,
        }))
    }

    /// Gives the new version, or fails with [`Exists`](crate::ErrorCode::Exists).
    pub async fn create(self, key: &str, body: impl Into<Bytes>, headers: ObjectHeaders) -> Result<String> {
        let body = Body::Bytes(body.into());
        self.call("objects.create", key, |object| object.create(&body, &headers)).await.map(String::from)
    }

    /// Gives the new version, or fails with [`Conflict`](crate::ErrorCode::Conflict) unless the object is still at
    /// `version`. What `headers` does not set is kept, and an empty value removes a header.
    pub async fn replace(
        self,
        key: &str,
        version: &str,
        body: impl Into<Bytes>,
        headers: Option<ObjectHeaders>,
    ) -> Result<String> {
        let body = Body::Bytes(body.into());
        self.call("objects.replace", key, |object| object.replace(version, &body, headers.as_ref()))
            .await
            .map(String::from)
    }

    /// Reads, changes and writes, again on a conflict: `change` may run several times, and one result is applied.
    /// If it gives `None`, the object is left alone. Gives the version afterwards. `headers` are as for
    /// [`replace`](Self::replace).
    pub async fn update<Work: Future<Output = Result<Option<Bytes>>> + MaybeSend>(
        self,
        key: &str,
        change: impl FnMut(Option<Bytes>) -> Work + MaybeSend,
        headers: Option<ObjectHeaders>,
    ) -> Result<Option<String>> {
        let mut change = Function(change);
        Ok(self
            .call("objects.update", key, |object| object.update(&mut change, headers.as_ref()))
            .await?
            .map(String::from))
    }

    async fn call<'k, T, Work: Future<Output = Result<T>>>(
        &'k self,
        operation: &'static str,
        key: &'k str,
        work: impl FnOnce(ObjectKey<'k>) -> Work,
    ) -> Result<T> {
        let call = async { work(ObjectKey::new(self.0, key)?).await.map_err(|error| error.about(key)) };
        Report::new(self.0, operation, key).of(call).await
    }
}
