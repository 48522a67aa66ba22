//! Where records and objects live. One call is one try: retries, timeouts and read-backs belong to the caller.

mod body;
mod gate;
mod headers;
mod progress;
mod quirks;

#[cfg(feature = "js")]
pub(crate) use body::HostBody;
pub(crate) use body::{Body, MAX_OBJECT_BYTES};
pub use gate::Limits;
pub(crate) use gate::{Gate, Load, Permit, Priority};
pub(crate) use headers::Attributes;
pub use headers::ObjectHeaders;
pub(crate) use progress::Progress;
pub(crate) use quirks::Quirks;

use crate::base::error::{Error, ErrorCode};
use crate::base::flight::Flight;
use crate::base::host::{BoxFuture, Host, MaybeSend, MaybeSync};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// A bucket, from a builder such as [`S3`](crate::S3), a [`MemoryStore`](crate::MemoryStore) or any
/// [`CustomStore`](crate::custom::CustomStore). Clones share what was learned about it.
#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) quirks: Arc<Quirks>,
    pub(crate) gate: Arc<Gate>,
    /// The store check, which all clients share.
    pub(crate) check: Arc<Flight<()>>,
    /// The same for the write that proves its clock.
    pub(crate) clock_probe: Arc<Flight<()>>,
}

impl Store {
    pub(crate) fn new(backend: impl Backend + 'static) -> Self {
        Self {
            backend: Arc::new(backend),
            quirks: Arc::default(),
            gate: Arc::default(),
            check: Arc::default(),
            clock_probe: Arc::default(),
        }
    }

    /// Caps what is in flight to this store, from all of its clones and clients.
    pub fn limits(self, limits: Limits) -> Result<Self, Error> {
        self.gate.set_limits(limits).map(|()| self)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

pub(crate) trait Backend: MaybeSend + MaybeSync {
    /// Tries `action` on `key` once. It may send again only after correcting a rejected request, as for a skewed clock.
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        host: &'a dyn Host,
        quirks: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>>;

    /// For `doctor`: the same with `query` as the URL's, by which it reaches a bucket's settings and old versions.
    fn call_with_query<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        _query: Option<&'a str>,
        host: &'a dyn Host,
        quirks: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        self.call(key, action, host, quirks, progress)
    }

    fn capabilities(&self) -> Capabilities;

    /// A well-formed version that no object has.
    fn unused_version(&self) -> Version {
        Version::from("0".repeat(32))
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

/// What is known of a store without asking it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Capabilities {
    /// Known to enforce conditional writes and to list every key, so neither is checked.
    pub(crate) trusted: bool,
    /// It may refuse a right version in the usual form, and accept it in another.
    pub(crate) has_alternate_form: bool,
    /// A read undoes an object's `Content-Encoding`, as `fetch` does.
    pub(crate) decodes_bodies: bool,
    /// It holds records, and no objects.
    pub(crate) records_only: bool,
    /// A listing may leave out a key that was written before it began.
    pub(crate) stale_listings: bool,
    /// Allows one write a second per key.
    pub(crate) one_write_a_second: bool,
    /// Whether a copy honours conditions on its destination; `None` if only a probe can tell.
    pub(crate) conditional_copy: Option<bool>,
    /// Whether a delete honours `If-Match`; `None` if only a probe can tell.
    pub(crate) conditional_delete: Option<bool>,
    /// By how much `now - modified` may overstate an object's age.
    pub(crate) clock_slack_ms: u64,
}

/// One second for dates that are cut to whole seconds, and half of one for servers that disagree.
pub(crate) const REMOTE_CLOCK_SLACK_MS: u64 = 1_500;

pub(crate) enum Action<'a> {
    /// Reads an object of up to `limit` bytes. An `opaque` body is not parsed, so it may stay with the host.
    Get {
        limit: usize,
        opaque: bool,
    },
    /// Like a `Get` that is parsed, but leaves out the body if the object is still at `version`.
    GetIfChanged {
        limit: usize,
        version: &'a Version,
    },
    /// Reads all but the body.
    Head,
    /// Reads the tags of an object that is [tagged](Attributes::tagged), as an object with no more than that attribute.
    Tags,
    Put {
        body: &'a Body,
        headers: &'a ObjectHeaders,
        condition: Condition<'a>,
    },
    /// Copies `from`, with its headers, to the key. The condition is on the destination.
    Copy {
        from: &'a str,
        condition: Condition<'a>,
    },
    /// Succeeds if the key is absent.
    Delete {
        condition: Condition<'a>,
    },
    /// Lists up to 1,000 keys that start with the key, in no promised order. A page may be empty and not the last.
    List {
        cursor: Option<&'a str>,
    },
}

impl<'a> Action<'a> {
    /// `Always` for a read.
    pub(crate) fn condition(&self) -> Condition<'a> {
        match *self {
            Self::Put { condition, .. } | Self::Copy { condition, .. } | Self::Delete { condition } => condition,
            _ => Condition::Always,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Condition<'a> {
    Always,
    Absent,
    /// `alternate` asks for the store's second way of writing a version. See [`Capabilities::has_alternate_form`].
    Matches {
        version: &'a Version,
        alternate: bool,
    },
}

#[derive(Default)]
pub(crate) struct Reply {
    /// What a read found (`None` if absent), or what a put made (its version alone).
    pub(crate) object: Option<Object>,
    /// For [`Action::GetIfChanged`]: the body was left out.
    pub(crate) unchanged: bool,
    pub(crate) page: Page,
    /// The store's clock when it answered, in epoch ms.
    pub(crate) now: Option<u64>,
    /// `now` is by this machine's clock, which a write would set to the store's.
    pub(crate) unproven: bool,
    /// A lifecycle rule will delete this key.
    pub(crate) expiring: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Object {
    pub(crate) version: Version,
    pub(crate) body: Body,
    pub(crate) headers: ObjectHeaders,
    /// By the same clock as [`Reply::now`]. It may be when the write was sent rather than when it landed, since its
    /// writer counts from then.
    pub(crate) modified: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Page {
    pub(crate) entries: Vec<Entry>,
    /// Present if there is more.
    pub(crate) cursor: Option<String>,
}

pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) size: u64,
}

/// Why a call failed, sorted by what the caller can do next.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// The condition did not hold, or the key that it or a copy needs is absent. A resent copy may still have landed.
    PreconditionFailed,
    /// Too many writes to this key: try again once the second is over.
    Throttled,
    /// Worth another try, and a write may have landed.
    Transient(Error),
    /// Trying again will not help, and yet a write may have landed.
    Lasting(Error),
    /// Access denied to a caller that the store recognised. On a read it may only mean "absent, and you may not list".
    Forbidden(Error),
    /// The object is longer than the read's limit.
    TooLarge,
    /// Trying again will not help, and this try wrote nothing.
    Fatal(Error),
}

impl Fault {
    pub(crate) fn transient(reason: impl Into<String>) -> Self {
        Self::Transient(Error::unavailable(reason))
    }

    /// By the error's code: only `Unavailable` is worth another try.
    pub(crate) fn of(error: Error) -> Self {
        match error.code() {
            ErrorCode::Unavailable => Self::Transient(error),
            ErrorCode::OutcomeUnknown => {
                Self::Lasting(Error::new(ErrorCode::Misconfigured, error.message()).caused_by(error))
            }
            _ => Self::Fatal(error),
        }
    }

    /// Trying again will not help, and this try wrote nothing.
    pub(crate) fn is_permanent(&self) -> bool {
        matches!(self, Self::Forbidden(_) | Self::Fatal(_))
    }

    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::PreconditionFailed => "the store refused the write's condition",
            Self::Throttled => "the store is limiting requests to this key",
            Self::TooLarge => "the reply was too long",
            Self::Transient(error) | Self::Lasting(error) | Self::Forbidden(error) | Self::Fatal(error) => {
                error.message()
            }
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let timed_out = Self::unavailable(format!(
            "The store gave no usable answer in time: {}. Check that it is up and reachable, or raise `timeout`.",
            fault.reason().trim_end_matches('.')
        ));
        match fault {
            Fault::Lasting(error) | Fault::Forbidden(error) | Fault::Fatal(error) => error,
            Fault::Transient(last) if last.is_of_provider() => {
                last.wrap(ErrorCode::Unavailable, "No credentials came in time.")
            }
            Fault::Transient(last) => timed_out.caused_by(last),
            _ => timed_out,
        }
    }
}
