//! The record that stands for a lease in the bucket: its format, and its transitions.

use super::history::{History, HistoryEntry};
use super::run::RunState;
use super::saved::Saved;
use super::status::TermEnd;
use super::updates::UpdateLog;
use crate::base::error::{Error, ErrorCode, Result, not_json, quoted};
use crate::base::json::{Json, MAX_SAFE_INTEGER, is_default, null_is_some};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_VALUE_BYTES: usize = 256 * 1024;
pub(crate) const MAX_INFO_BYTES: usize = 16 * 1024;
pub(crate) const MAX_RECORD_BYTES: usize = 1024 * 1024;

/// The default is the format that this version reads and writes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Format(pub(super) u64);

impl Default for Format {
    fn default() -> Self {
        Self(2)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) format: Format,
    pub(crate) name: String,
    pub(crate) token: u64,
    /// The next term's token is at least this, and at least the store's time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) token_floor: Option<u64>,
    /// Random for each body, so that no version repeats and a writer can recognise its own write.
    pub(crate) write: String,
    pub(crate) holder: Option<HolderEntry>,
    /// That of the client which began the latest term.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) retention_ms: Option<u64>,
    /// There may be readers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) readers: bool,
    /// There may be places.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) queued: bool,
    /// The place that the latest holder came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) served: Option<String>,
    /// About how many clients are waiting. It only paces them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) crowd: u64,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value_end: Option<ValueEnd>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) run: RunState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) saved: Option<Saved>,
    pub(crate) history: History,
    /// How the last holder's term ended, if not as released and only updates have followed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unclean_end: Option<TermEnd>,
    pub(crate) pending: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pending_encoded: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) updates: UpdateLog,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HolderEntry {
    pub(crate) id: String,
    pub(crate) label: String,
    pub(crate) ttl_ms: u64,
    pub(crate) acquired_at: u64,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) info: Option<Json>,
    /// Its client also had the term just before, and looks for waiters' places.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) repeat: bool,
    /// How many callers a place or a reader's record stands for.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub(crate) count: u64,
}

fn one() -> u64 {
    1
}

fn is_one(count: &u64) -> bool {
    *count == 1
}

impl Default for HolderEntry {
    fn default() -> Self {
        let (id, label) = Default::default();
        Self { id, label, ttl_ms: 0, acquired_at: 0, info: None, repeat: false, count: 1 }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueEnd {
    pub(crate) at: u64,
    /// It was set by a client's `retention` and not by a `keep`, so the next value gets an end of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) implied: bool,
}

/// A committed directory of staged objects.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
pub(crate) struct PendingCommit {
    /// `<token>-<nonce>`.
    pub(crate) directory: String,
    /// Some object has a `Content-Encoding`, which is staged as metadata, so a plain copy would lose it.
    pub(crate) encoded: bool,
}

/// The token in a pending directory's name.
pub(crate) fn directory_token(directory: &str) -> Option<u64> {
    let (token, nonce) = directory.split_once('-')?;
    let plain = (1..=64).contains(&nonce.len()) && nonce.bytes().all(|byte| byte.is_ascii_alphanumeric());
    token.parse().ok().filter(|_| plain)
}

/// A token above any that began at the time and rose by at most 1 a millisecond. A store cuts `now` to whole seconds.
pub(super) fn token_at(now: u64) -> u64 {
    now.min(MAX_SAFE_INTEGER / 2) + 999
}

impl Record {
    /// The successor in which `holder` has the lease. A holder that was there has expired.
    pub(crate) fn acquired(mut self, holder: HolderEntry) -> Self {
        self.end_term(TermEnd::Expired);
        self.token = (self.token + 1).max(self.token_floor.take().unwrap_or(0));
        self.holder = Some(holder);
        self
    }

    /// Ends the current term, if any, with `self.write` as its holder's final write.
    pub(crate) fn end_term(&mut self, end: TermEnd) {
        let Some(holder) = self.holder.take() else { return };
        self.unclean_end = None;
        // Whoever repairs a `refresh` by hand ends its job.
        self.saved.take_if(|saved| end == TermEnd::Released && saved.period.is_none());
        self.history.push(HistoryEntry { token: self.token, label: holder.label, end, last_write: self.write.clone() });
    }

    /// Ends the term of an update, which leaves any half-done work for the next holder to hear of.
    pub(crate) fn end_update(&mut self) {
        let previous = self.previous();
        self.end_term(TermEnd::Released);
        self.unclean_end = previous.filter(|end| *end != TermEnd::Released);
    }

    /// What a holder is told of the term before its own.
    pub(crate) fn previous(&self) -> Option<TermEnd> {
        self.unclean_end.or_else(|| self.history.last_end())
    }

    pub(crate) fn is_held_by(&self, id: &str) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.id == id)
    }

    pub(crate) fn pending_commit(&self) -> Option<PendingCommit> {
        self.pending.clone().map(|directory| PendingCommit { directory, encoded: self.pending_encoded })
    }

    pub(crate) fn set_pending_commit(&mut self, commit: Option<PendingCommit>) {
        self.pending_encoded = commit.as_ref().is_some_and(|commit| commit.encoded);
        self.pending = commit.map(|commit| commit.directory);
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(not_json)
    }
}

pub(crate) fn not_a_record(key: &str) -> Error {
    Error::new(
        ErrorCode::Corrupt,
        format!(
            "{} holds something other than this lease's record, and was left untouched. Move that object away, or use \
             another prefix.",
            quoted(key)
        ),
    )
}

/// Refuses more data than a store with small records holds. `saved_bytes` is for a job's steps and progress.
pub(crate) fn check_room(value: Option<&Json>, saved_bytes: usize, limit: Option<usize>) -> Result<()> {
    let size = value.map_or(0, |json| json.text().len()) + saved_bytes;
    limit.filter(|limit| size > *limit).map_or(Ok(()), |limit| {
        Err(Error::invalid(format!(
            "The value or last result, with the job's steps and progress, would be {size} bytes of JSON, and this \
             store's limit is {} KiB. Put the data in a bucket and keep its key here.",
            limit / 1024
        )))
    })
}

/// Refuses a value or an `info` that is over its limit.
pub(crate) fn check_size(what: &str, json: Option<&Json>, limit: usize) -> Result<()> {
    match json.map(|json| json.text().len()) {
        Some(size) if size > limit => Err(Error::invalid(format!(
            "The {what} is {size} bytes of JSON, and the limit is {} KiB. Put the data in an object and keep its key here.",
            limit / 1024
        ))),
        _ => Ok(()),
    }
}
