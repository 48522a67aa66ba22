//! What a store answers.

use super::body::Body;
use super::headers::ObjectHeaders;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// What a read found.
#[derive(Clone)]
pub struct GetReply {
    /// `None` if the key is absent.
    pub(crate) object: Option<Object>,
    /// The body was left out, since the key is at the known version.
    pub(crate) unchanged: bool,
    pub(crate) too_large: bool,
    /// The store's clock when it answered, in epoch ms.
    pub(crate) now: Option<u64>,
    /// The time since the key's last write, from a store that does not give the two times.
    pub(crate) age_ms: Option<u64>,
    /// `now` is by this machine's clock, which a write would set to the store's.
    pub(crate) unproven: bool,
    /// When a lifecycle rule will delete this key.
    pub(crate) expires_at: Option<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct Object {
    pub(crate) version: Version,
    pub(crate) body: Body,
    pub(crate) headers: ObjectHeaders,
    /// By the same clock as [`GetReply::now`]. It may be when the write was sent rather than when it landed, since its
    /// writer counts from then.
    pub(crate) modified: Option<u64>,
}

impl GetReply {
    pub(crate) fn of(object: Option<Object>) -> Self {
        Self { object, unchanged: false, too_large: false, now: None, age_ms: None, unproven: false, expires_at: None }
    }

    /// The time since the write that was dated `modified`.
    pub(crate) fn age_since(&self, modified: Option<u64>) -> Option<u64> {
        self.now.zip(modified).map(|(now, modified)| now.saturating_sub(modified)).or(self.age_ms)
    }

    fn describing(mut self, change: impl FnOnce(&mut Object)) -> Self {
        self.object.as_mut().map(change);
        self
    }

    /// The key holds `body`. The version must be that of this very body, so read both in one step.
    pub fn found(version: impl Into<String>, body: impl Into<Bytes>) -> Self {
        Self::of(Some(Object { version: version.into().into(), body: Body::Bytes(body.into()), ..Object::default() }))
    }

    /// The key does not exist. Never give this for a read that failed.
    pub fn absent() -> Self {
        Self::of(None)
    }

    /// The key is still at [`known_version`](super::GetRequest::known_version).
    pub fn unchanged() -> Self {
        Self { unchanged: true, ..Self::found("", "") }
    }

    /// The body is wanted, and is longer than [`limit`](super::GetRequest::limit).
    pub fn too_large() -> Self {
        Self { too_large: true, ..Self::absent() }
    }

    /// The headers that the key was last written with.
    pub fn headers(self, headers: ObjectHeaders) -> Self {
        self.describing(|it| it.headers = ObjectHeaders { attributes: it.headers.attributes.clone(), ..headers })
    }

    /// Something else that the object has and a put would drop, such as a storage class, under any name. It comes back in
    /// [`PutRequest::attributes`](super::PutRequest::attributes).
    pub fn attribute(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.describing(|it| it.headers.attributes.values.push((name.into(), value.into())))
    }

    /// The object has attributes that take a read of their own, which [`tags`](super::CustomStore::tags) makes.
    pub fn tagged(self) -> Self {
        self.describing(|it| it.headers.attributes.tagged = true)
    }

    /// Something that the object has and no put could keep, such as "a key of its own". `objects.update` and `replace`
    /// then refuse to write it.
    pub fn unkeepable(self, what: impl Into<String>) -> Self {
        self.describing(|it| it.headers.attributes.unkeepable = Some(what.into()))
    }

    /// When the key was last written, in ms since the Unix epoch, for a store with a [clock](super::Capabilities::clock).
    pub fn modified_ms(self, modified_ms: u64) -> Self {
        self.describing(|it| it.modified = Some(modified_ms))
    }

    /// The same clock at the moment of the read, and not after a long download. Give it for an absent key too.
    pub fn now_ms(self, now_ms: u64) -> Self {
        Self { now: Some(now_ms), ..self }
    }

    /// For `R2Binding`: the time is this machine's, until the date of a write sets it to the store's.
    #[doc(hidden)]
    pub fn unproven(self, unproven: bool) -> Self {
        Self { unproven, ..self }
    }
}

/// One page of a listing.
#[derive(Clone, Debug)]
#[must_use]
pub struct ListReply {
    pub(crate) entries: Vec<Entry>,
    /// Present if there is more.
    pub(crate) cursor: Option<String>,
    /// On a store whose folders stay until they are deleted. They have no final slash.
    pub(crate) folders: Vec<String>,
    /// The store's clock when it answered.
    pub(crate) now: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) size: u64,
    pub(crate) modified: Option<u64>,
}

impl ListReply {
    /// The last page: whole keys, each with the length of its body. About 1,000 make a good page.
    pub fn new(entries: impl IntoIterator<Item = (String, u64)>) -> Self {
        Self::page(entries.into_iter().map(|(key, size)| Entry { key, size, modified: None }).collect(), None)
    }

    /// The same for a store with a [clock](super::Capabilities::clock): its time, and after each length the time of the
    /// key's last write. A sweep then reads no young record.
    pub fn dated(now_ms: u64, entries: impl IntoIterator<Item = (String, u64, u64)>) -> Self {
        let entries = entries.into_iter().map(|(key, size, ms)| Entry { key, size, modified: Some(ms) });
        Self { now: Some(now_ms), ..Self::page(entries.collect(), None) }
    }

    pub(crate) fn page(entries: Vec<Entry>, cursor: Option<String>) -> Self {
        Self { entries, cursor, folders: Vec::new(), now: None }
    }

    /// Says that another page follows, which will be asked for with `cursor`. This one may be empty.
    pub fn more(self, cursor: impl Into<String>) -> Self {
        Self { cursor: Some(cursor.into()), ..self }
    }
}

/// Identifies one state of an object. Only the backend that made it knows what is inside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Version(String);

impl Version {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Version {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.0
    }
}
