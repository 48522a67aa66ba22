//! Where things live in the bucket, and which names and keys are allowed.

use crate::base::digest::sha256_hex;
use crate::base::error::{Error, Result, quoted};
use crate::base::setting::{is_invisible, refuse_leftovers};
use serde::{Deserialize, Serialize};

const MAX_NAME_BYTES: usize = 512;
const MAX_PREFIX_BYTES: usize = 256;
pub(crate) const MAX_KEY_BYTES: usize = 1024;
pub(crate) const ATTACHMENT_SUFFIX: &str = ".body";
const MAX_SEGMENT: usize = 200;
/// Leaves room for `~~` and a SHA-256 in hex.
const KEPT_OF_LONG_SEGMENT: usize = 134;

/// Which family of records a name belongs to. `refresh` and `elect` use ordinary leases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A lease, which is also the read-write lock of its name.
    Lease,
    /// A key of [`Leases::once`](crate::Leases::once).
    Once,
    /// A job of [`Leases::every`](crate::Leases::every).
    Every,
}

impl Kind {
    /// The record of an [`RwLease`](crate::RwLease) is the lease of its name.
    #[expect(non_upper_case_globals, reason = "it is another name for a variant")]
    pub const Lock: Self = Self::Lease;

    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn directory(self) -> &'static str {
        match self {
            Self::Lease => "leases/",
            Self::Once => "once/",
            Self::Every => "every/",
        }
    }
}

/// Which record is meant, and where it is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordId {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) key: String,
}

/// The library's part of a bucket.
pub(crate) struct Layout {
    prefix: String,
}

impl Layout {
    pub(crate) fn new(prefix: &str) -> Result<Self> {
        if prefix.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/')) {
            return Err(Error::invalid(
                "The prefix is a URL. Give only the folder inside the bucket, such as \"app/\": the bucket is a setting \
                 of its own.",
            ));
        }
        let bare = prefix.strip_suffix('/').unwrap_or(prefix);
        refuse_leftovers("The prefix", prefix)?;
        if bare.starts_with(is_invisible) || bare.ends_with(is_invisible) {
            return Err(Error::invalid(
                "The prefix has white space, a line ending or an invisible character at one end. Remove it.",
            ));
        }
        check_path("prefix", bare, MAX_PREFIX_BYTES)?;
        Ok(Self { prefix: [bare, "/"].concat() })
    }

    pub(crate) fn record(&self, kind: Kind, name: &str) -> Result<RecordId> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(Error::invalid(format!(
                "A name must be 1 to {MAX_NAME_BYTES} bytes of UTF-8, but this one is {}. {}",
                name.len(),
                if name.is_empty() { "Check where it comes from." } else { "Use a hash of it." }
            )));
        }
        Ok(RecordId { kind, name: name.to_owned(), key: self.record_key(kind, &segment(name)) })
    }

    /// Where the run with `token` keeps a result that is too big for a `once` record. A rule that expires one covers both.
    #[cfg(feature = "js")]
    pub(crate) fn attachment(&self, name: &str, token: u64) -> String {
        format!("{}{token}{ATTACHMENT_SUFFIX}", self.attachments(name))
    }

    /// What the keys of a name's attachments start with.
    pub(crate) fn attachments(&self, name: &str) -> String {
        [&self.prefix, Kind::Once.directory(), &segment(name), "."].concat()
    }

    /// What the key of every record whose name starts with `start` starts with.
    pub(crate) fn records(&self, kind: Kind, start: &str) -> String {
        [&self.prefix, kind.directory(), &start_of_segment(start)].concat()
    }

    /// The same for staged objects. With no `start` it takes in the queues too.
    pub(crate) fn all_pending(&self, start: &str) -> String {
        [&self.prefix, "pending/", &start_of_segment(start)].concat()
    }

    /// The key of the record of the name whose segment this is.
    pub(crate) fn record_key(&self, kind: Kind, segment: &str) -> String {
        [&self.prefix, kind.directory(), segment, ".json"].concat()
    }

    /// The parent of a lease's pending directories.
    pub(crate) fn pending(&self, name: &str) -> String {
        [&self.prefix, "pending/", &segment(name), "/"].concat()
    }

    /// What the keys of one commit's staged objects start with.
    pub(crate) fn pending_directory(&self, name: &str, directory: &str) -> String {
        [&self.pending(name), directory, "/"].concat()
    }

    /// The same as `records`, for queues. No name's segment starts with `~q`, and policies allow deletes here.
    pub(crate) fn queues(&self, start: &str) -> String {
        [&self.prefix, "pending/~queue/", &start_of_segment(start)].concat()
    }

    /// The folder of a name's waiters and readers.
    pub(crate) fn queue(&self, name: &str) -> String {
        [&self.queues(""), &segment(name), "/"].concat()
    }

    /// The folder of those who wait for any of these names, which are in order.
    pub(crate) fn queue_of_set(&self, names: &[String]) -> String {
        let segments = Vec::from_iter(names.iter().map(|name| segment(name)));
        [&self.queues(""), "~set-", &sha256_hex(segments.join("/")), "/"].concat()
    }

    /// The same as `records`, for the markers of work that is owed.
    pub(crate) fn markers(&self, start: &str) -> String {
        [&self.prefix, "pending/~owed/", &start_of_segment(start)].concat()
    }

    /// What the keys of one record's markers start with. No segment has an `@`.
    pub(crate) fn markers_of(&self, id: &RecordId) -> String {
        [&self.markers(""), &segment(&id.name), "@", id.kind.name(), "."].concat()
    }

    /// The kind and key of a marker's record, and the token that it goes by.
    pub(crate) fn parse_marker(&self, key: &str) -> Option<(Kind, String, u64)> {
        let (segment, rest) = key.strip_prefix(&self.markers(""))?.split_once('@')?;
        let (kind, marker) = rest.split_once('.')?;
        let kind = [Kind::Lease, Kind::Once].into_iter().find(|it| it.name() == kind)?;
        Some((kind, self.record_key(kind, segment), marker.parse().ok()?))
    }

    pub(crate) fn mark_one_record(&self, key: &str, other: &str) -> bool {
        self.parse_marker(key).zip(self.parse_marker(other)).is_some_and(|(one, other)| one.1 == other.1)
    }

    pub(crate) fn probe(&self, file: &str) -> String {
        [&self.prefix, file].concat()
    }

    pub(crate) fn check_user_key(&self, key: &str, max_bytes: usize) -> Result<()> {
        check_path("key", key, max_bytes).map_err(|error| error.about(key))?;
        if [key, "/"].concat().starts_with(&self.prefix) {
            let message = format!("The key {} is under the library's own prefix. Put it elsewhere.", quoted(key));
            return Err(Error::invalid(message).about(key));
        }
        Ok(())
    }
}

/// URL parsers drop dot segments, stores disagree about empty ones, and listings cannot carry control characters.
fn check_path(what: &str, path: &str, max_bytes: usize) -> Result<()> {
    let problem = if path.is_empty() {
        "is empty. Give a path such as \"app/data\".".to_owned()
    } else if path.len() > max_bytes {
        format!("is {} bytes long. Shorten it to {max_bytes}.", path.len())
    } else if path.split('/').any(str::is_empty) {
        "has a slash at one end, or two in a row. Remove the extra one.".to_owned()
    } else if path.split(['/', '\\']).any(|segment| matches!(segment, "." | "..")) {
        "has a \".\" or \"..\" segment, which URLs cannot carry. Write the path without it.".to_owned()
    } else if path.bytes().any(|byte| byte.is_ascii_control()) {
        "has a control character. Remove it.".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("The {what} {} {problem}", quoted(path))))
}

/// A name as one path segment. No two names share one.
fn segment(name: &str) -> String {
    let mut segment = escape(name);
    if segment.len() > MAX_SEGMENT {
        segment.truncate(KEPT_OF_LONG_SEGMENT);
        segment.push_str("~~");
        segment.push_str(&sha256_hex(name));
    }
    segment
}

fn start_of_segment(start: &str) -> String {
    let mut start = escape(start);
    start.truncate(KEPT_OF_LONG_SEGMENT);
    start
}

fn escape(name: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    for (index, byte) in name.bytes().enumerate() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || (byte == b'.' && index > 0) {
            escaped.push(byte.into());
        } else {
            escaped.push_str(&format!("~{byte:02X}"));
        }
    }
    escaped
}
