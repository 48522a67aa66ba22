//! What a store is asked.

use crate::store::{ObjectHeaders, Progress};
use bytes::Bytes;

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
    pub(super) progress: &'a Progress,
}

impl GetRequest<'_> {
    /// Says that `bytes` more of the body have arrived. Call it for each chunk, and a download that keeps up 16 kB/s is
    /// given the time to finish. Otherwise it must fit in the timeout.
    pub fn report_received(&self, bytes: usize) {
        self.progress.add(bytes);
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
}

/// One page of a listing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListRequest<'a> {
    /// What the keys start with. It need not end at a slash, and keys at any depth count.
    pub prefix: &'a str,
    /// What the page before gave to [`ListReply::more`](super::ListReply::more), or `None` for the first.
    pub cursor: Option<&'a str>,
}
