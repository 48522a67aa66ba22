//! The record that stands for a lease in the bucket: its format, and its transitions.

use super::history::{History, HistoryEntry};
use super::run::RunState;
use super::saved::Saved;
use super::status::TermEnd;
use super::updates::UpdateLog;
use crate::base::error::{Error, ErrorCode, Result, not_json, quoted};
use crate::base::json::{
    self, Json, MAX_SAFE_INTEGER, UnknownFields, is_default, keep_unknown_fields, null_is_default, null_is_some,
};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_VALUE_BYTES: usize = 256 * 1024;
pub(crate) const MAX_INFO_BYTES: usize = 16 * 1024;
pub(crate) const MAX_RECORD_BYTES: usize = 1024 * 1024;

/// The default is the format that this version reads and writes.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Format(u64);

impl Default for Format {
    fn default() -> Self {
        Self(1)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct Record {
    pub(crate) format: Format,
    pub(crate) name: String,
    pub(crate) token: u64,
    /// Random for each body, so that no version repeats and a writer can recognise its own write.
    pub(crate) write: String,
    pub(crate) holder: Option<HolderEntry>,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Json>,
    #[serde(default, deserialize_with = "null_is_default", skip_serializing_if = "is_default")]
    pub(crate) run: RunState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) saved: Option<Saved>,
    #[serde(default, deserialize_with = "null_is_default")]
    pub(crate) history: History,
    /// How the last holder's term ended, if not as released and only updates have followed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unclean_end: Option<TermEnd>,
    pub(crate) pending: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pending_encoded: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) updates: UpdateLog,
    #[serde(flatten, skip_deserializing)]
    pub(crate) unknown: UnknownFields,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct HolderEntry {
    pub(crate) id: String,
    pub(crate) label: String,
    pub(crate) ttl_ms: u64,
    pub(crate) acquired_at: u64,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) info: Option<Json>,
    /// Its client also had the term just before, and looks for waiters' markers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) repeat: bool,
    /// The place in the queue that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<String>,
    #[serde(flatten, skip_deserializing)]
    pub(crate) unknown: UnknownFields,
}

keep_unknown_fields!(Record, HolderEntry);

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

impl Record {
    /// The successor in which `holder` has the lease. A holder that was there has expired.
    pub(crate) fn acquired(mut self, holder: HolderEntry) -> Self {
        self.end_term(TermEnd::Expired);
        self.token += 1;
        self.holder = Some(holder);
        self
    }

    /// Ends the current term, if any, with `self.write` as its holder's final write.
    pub(crate) fn end_term(&mut self, end: TermEnd) {
        let Some(holder) = self.holder.take() else { return };
        self.unclean_end = None;
        self.history.push(&HistoryEntry {
            token: self.token,
            label: holder.label,
            end,
            last_write: self.write.clone(),
        });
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

    /// serde's error is not kept as the source, because it can quote the body.
    pub(crate) fn parse(key: &str, body: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: Format,
        }
        let text = str::from_utf8(body).unwrap_or_default();
        let record = json::parse(text).ok().filter(Self::is_well_formed);
        record.ok_or_else(|| match (json::parse(text), Format::default()) {
            (Ok(AnyFormat { format: Format(found) }), Format(known)) if found > known => {
                let problem = format!("has format {found}, and this version of bucket-lease reads format {known}");
                Error::new(ErrorCode::Corrupt, format!("{} {problem}. Upgrade it.", quoted(key)))
            }
            _ => not_a_record(key),
        })
    }

    fn is_well_formed(&self) -> bool {
        let RunState { attempt, attempted_period, finished_at, finished_token, finished_period, .. } = self.run;
        let holder = self.holder.as_ref().map(|holder| holder.ttl_ms.max(holder.acquired_at));
        let numbers =
            [Some(self.token.max(attempt)), holder, attempted_period, finished_at, finished_token, finished_period];
        self.format == Format::default()
            && numbers.iter().all(|number| *number <= Some(MAX_SAFE_INTEGER))
            && self.pending.as_deref().is_none_or(|directory| directory_token(directory).is_some())
            && self.history.is_well_formed()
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
