//! What a store is asked.

use super::body::Body;
use super::headers::ObjectHeaders;
use super::progress::Progress;
use super::quirks::Quirks;
use crate::base::host::Host;
use bytes::Bytes;
use std::fmt;
use std::sync::OnceLock;

/// A read of one key. A store may ignore every field but `key`: the others only save it work.
#[derive(Clone)]
#[non_exhaustive]
pub struct GetRequest<'a> {
    /// The key to read.
    pub key: &'a str,
    /// False if the reply may have an empty body in place of the real one.
    pub wants_body: bool,
    /// For a longer body the reply may be [`GetReply::too_large`](super::GetReply::too_large).
    pub limit: usize,
    /// If the key is still at this version, the reply may be [`GetReply::unchanged`](super::GetReply::unchanged).
    pub known_version: Option<&'a str>,
    /// The body is not parsed, so it may stay with the host.
    pub(crate) opaque: bool,
    pub(crate) this_try: &'a Try<'a>,
}

impl GetRequest<'_> {
    /// Says that `bytes` more of the body have arrived. Call it for each chunk, and a download that keeps up 16 kB/s is
    /// given the time to finish. Otherwise it must fit in the timeout.
    pub fn report_received(&self, bytes: usize) {
        self.this_try.progress.add(bytes);
    }
}

/// A write of one key.
#[derive(Clone)]
#[non_exhaustive]
pub struct PutRequest<'a> {
    /// The key to write.
    pub key: &'a str,
    /// A record is up to 1 MiB of JSON, and an object up to 64 MiB of anything. It may be empty.
    pub body: Bytes,
    /// They replace the key's earlier headers. Only a store that holds [objects](super::Capabilities::objects) has to
    /// keep them.
    pub headers: &'a ObjectHeaders,
    /// For `objects.update` and `replace`: what the read of the key gave as [attributes](super::GetReply::attribute),
    /// to be stored again.
    pub attributes: &'a [(String, String)],
    /// If it does not hold, write nothing, and fail with [`ConditionFailed`](super::StoreError::ConditionFailed).
    pub condition: Condition<'a>,
    /// In place of `body`, if JavaScript keeps the bytes.
    pub(crate) kept: Option<&'a Body>,
    pub(crate) this_try: &'a Try<'a>,
}

impl PutRequest<'_> {
    /// The body, wherever it is kept.
    pub(crate) fn payload(&self) -> Body {
        self.kept.cloned().unwrap_or_else(|| Body::Bytes(self.body.clone()))
    }
}

/// A copy of one key to another, with its headers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopyRequest<'a> {
    /// The key to read. If it is absent, fail with [`ConditionFailed`](super::StoreError::ConditionFailed).
    pub from: &'a str,
    /// The key to write.
    pub key: &'a str,
    /// On the key to write, as for a put.
    pub condition: Condition<'a>,
    pub(crate) this_try: &'a Try<'a>,
}

/// What must be true of a key for a write to apply. The list is complete, so that no store has to guess at a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition<'a> {
    /// Nothing.
    Always,
    /// The key does not exist.
    Absent,
    /// The key exists, at this version.
    Matches(&'a str),
}

/// A removal of one key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeleteRequest<'a> {
    /// The key to remove.
    pub key: &'a str,
    /// If the key is at another version, keep it, and fail with [`ConditionFailed`](super::StoreError::ConditionFailed).
    /// Always `None` unless the store states [`conditional_deletes`](super::Capabilities::conditional_deletes).
    pub version: Option<&'a str>,
    pub(crate) this_try: &'a Try<'a>,
}

/// One page of a listing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListRequest<'a> {
    /// What the keys start with. It need not end at a slash, and keys at any depth count.
    pub prefix: &'a str,
    /// What the page before gave to [`ListReply::more`](super::ListReply::more), or `None` for the first.
    pub cursor: Option<&'a str>,
    /// A key is also listed once for each snapshot of it.
    #[cfg_attr(not(feature = "azure"), expect(dead_code, reason = "only Azure has them"))]
    pub(crate) snapshots: bool,
    pub(crate) this_try: &'a Try<'a>,
}

/// One call of a store. Each request carries it, for the built-in stores.
pub(crate) struct Try<'a> {
    pub(crate) host: &'a dyn Host,
    pub(crate) quirks: &'a Quirks,
    pub(crate) progress: Progress,
    /// Asks for the store's [second way](super::Capabilities::has_alternate_form) of writing a version.
    pub(crate) alternate_form: bool,
    /// For `doctor`: replaces the URL's, by which it reaches a bucket's settings and old versions.
    pub(crate) query: Option<&'a str>,
    /// The client's, for a store that removes keys by a time which each carries.
    #[cfg_attr(not(feature = "dynamodb"), expect(dead_code, reason = "only a table does so"))]
    pub(crate) retention_ms: Option<u64>,
    /// Set by a put whose reply says when a lifecycle rule will delete the key.
    pub(crate) expires_at: OnceLock<u64>,
}

impl<'a> Try<'a> {
    pub(crate) fn new(host: &'a dyn Host, quirks: &'a Quirks, alternate_form: bool) -> Self {
        Self {
            host,
            quirks,
            progress: Progress::default(),
            alternate_form,
            query: None,
            retention_ms: None,
            expires_at: OnceLock::new(),
        }
    }

    /// The request for all of `key` but its body.
    pub(crate) fn head(&'a self, key: &'a str) -> GetRequest<'a> {
        GetRequest { key, wants_body: false, limit: usize::MAX, known_version: None, opaque: false, this_try: self }
    }
}

impl fmt::Debug for Try<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Try").finish_non_exhaustive()
    }
}
