//! What a store answers.

use crate::store::{Attributes, ObjectHeaders};
use bytes::Bytes;

/// What a read found.
#[derive(Clone)]
#[must_use]
pub struct GetReply {
    pub(super) outcome: Outcome,
    pub(super) headers: ObjectHeaders,
    pub(super) attributes: Attributes,
    pub(super) modified_ms: Option<u64>,
    pub(super) now_ms: Option<u64>,
    pub(super) unproven: bool,
}

#[derive(Clone)]
pub(super) enum Outcome {
    Found { version: String, body: Bytes },
    Absent,
    Unchanged,
    TooLarge,
}

impl GetReply {
    fn of(outcome: Outcome) -> Self {
        Self {
            outcome,
            headers: ObjectHeaders::new(),
            attributes: Attributes::default(),
            modified_ms: None,
            now_ms: None,
            unproven: false,
        }
    }

    /// The key holds `body`. The version must be that of this very body, so read both in one step.
    pub fn found(version: impl Into<String>, body: impl Into<Bytes>) -> Self {
        Self::of(Outcome::Found { version: version.into(), body: body.into() })
    }

    /// The key does not exist. Never give this for a read that failed.
    pub fn absent() -> Self {
        Self::of(Outcome::Absent)
    }

    /// The key is still at [`known_version`](super::GetRequest::known_version).
    pub fn unchanged() -> Self {
        Self::of(Outcome::Unchanged)
    }

    /// The body is wanted, and is longer than [`limit`](super::GetRequest::limit).
    pub fn too_large() -> Self {
        Self::of(Outcome::TooLarge)
    }

    /// The headers that the key was last written with.
    pub fn headers(self, headers: ObjectHeaders) -> Self {
        Self { headers, ..self }
    }

    /// Something else that the object has and a put would drop, such as a storage class, under any name. It comes back in
    /// [`PutRequest::attributes`](super::PutRequest::attributes).
    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.values.push((name.into(), value.into()));
        self
    }

    /// Something that the object has and no put could keep, such as "a key of its own". `objects.update` and `replace`
    /// then refuse to write it.
    pub fn unkeepable(mut self, what: impl Into<String>) -> Self {
        self.attributes.unkeepable = Some(what.into());
        self
    }

    /// When the key was last written, in ms since the Unix epoch, for a store with a [clock](super::Capabilities::clock).
    pub fn modified_ms(self, modified_ms: u64) -> Self {
        Self { modified_ms: Some(modified_ms), ..self }
    }

    /// The same clock at the moment of the read, and not after a long download. Give it for an absent key too.
    pub fn now_ms(self, now_ms: u64) -> Self {
        Self { now_ms: Some(now_ms), ..self }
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
    pub(super) entries: Vec<(String, u64)>,
    pub(super) cursor: Option<String>,
}

impl ListReply {
    /// The last page: whole keys, each with the length of its body. About 1,000 make a good page.
    pub fn new(entries: impl IntoIterator<Item = (String, u64)>) -> Self {
        Self { entries: entries.into_iter().collect(), cursor: None }
    }

    /// Says that another page follows, which will be asked for with `cursor`. This one may be empty.
    pub fn more(self, cursor: impl Into<String>) -> Self {
        Self { cursor: Some(cursor.into()), ..self }
    }
}
