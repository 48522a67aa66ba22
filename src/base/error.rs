//! The named outcomes.

use super::holder::Holder;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What happened. The npm package uses the same codes, spelled as [`ErrorCode::as_str`] gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "js", derive(serde::Serialize, serde::Deserialize, tsify::Tsify))]
#[cfg_attr(feature = "js", serde(rename_all = "SCREAMING_SNAKE_CASE"))]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ErrorCode {
    /// Someone else holds the lease.
    Busy,
    /// The lease is no longer this handle's. The write did not apply, and never will.
    Lost,
    /// The lease ran out unrenewed. Nobody is known to have taken it.
    Expired,
    /// An earlier run crashed or failed, and the job was not to run again after that.
    Abandoned,
    /// The object changed since it was read.
    Conflict,
    /// The object exists already.
    Exists,
    /// The key was used before with another fingerprint.
    Mismatch,
    /// The write may have applied, or may yet. Read before repeating it.
    OutcomeUnknown,
    /// The store gave no usable answer in time. None of the caller's data was written.
    Unavailable,
    /// The store refused the credentials, or they lack a permission.
    Denied,
    /// The bucket, region or endpoint is wrong.
    Misconfigured,
    /// The store does not enforce conditional writes.
    UnsafeStore,
    /// The key holds something that is not a record of this format. It was left untouched.
    Corrupt,
    /// An argument or a setting is wrong.
    Invalid,
    /// The job failed a moment ago, and its cooldown is not over.
    Failed,
}

impl ErrorCode {
    /// The code in upper case, such as `OUTCOME_UNKNOWN`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A failure: a [code](ErrorCode) to act on, and a message that names the cause and the fix.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: ErrorCode,
    message: String,
    lease: Option<String>,
    holder: Option<Holder>,
    committed: bool,
    retry_at_ms: Option<u64>,
    /// It came from the caller's provider of credentials, before the store was asked.
    from_provider: bool,
    /// It is how a write failed, and no timeout of ours.
    from_write: bool,
    source: Option<Source>,
}

/// Asserted, so that `Error` is unwind-safe whatever caused it. A source is only ever read.
type Source = Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>;

impl Error {
    /// An error of your own, as from a credentials provider.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            code,
            message,
            lease: None,
            holder: None,
            committed: false,
            retry_at_ms: None,
            from_provider: false,
            from_write: false,
            source: None,
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }

    /// For a write of the caller's data that could not be settled.
    pub(crate) fn outcome_unknown(why: &str) -> Self {
        let message = format!("The write may or may not have applied: read before you repeat it. {why}");
        Self::new(ErrorCode::OutcomeUnknown, message)
    }

    /// The same, where this error is what kept the write from being settled.
    pub(crate) fn into_outcome_unknown(self) -> Self {
        if self.code() == ErrorCode::OutcomeUnknown {
            self
        } else {
            Self::outcome_unknown(self.message()).caused_by(self)
        }
    }

    /// For a write that carries none of the caller's data, and whose fate the next look tells: unsettled, it is only an outage.
    pub(crate) fn into_outage(self, what: &str) -> Self {
        if self.code() != ErrorCode::OutcomeUnknown {
            return self;
        }
        Self::unavailable(format!("{what} Check that the store is up and reachable, and try again.")).caused_by(self)
    }

    /// A new error that says `context` first, and has this one as its source.
    pub(crate) fn wrap(self, code: ErrorCode, context: &str) -> Self {
        Self::new(code, format!("{context} {}", self.message())).caused_by(self)
    }

    /// Sets what [`source`](std::error::Error::source) gives. Logs will show it, so it must hold no secret.
    #[must_use]
    pub fn caused_by(mut self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(source.into())));
        self
    }

    /// What happened.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// The cause and the fix, without the code.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The lease's name, or the key.
    pub fn lease(&self) -> Option<&str> {
        self.0.lease.as_deref()
    }

    /// With [`ErrorCode::Busy`]: who holds the lease.
    pub fn holder(&self) -> Option<&Holder> {
        self.0.holder.as_ref()
    }

    /// From a commit: the commit point was passed, so this holder or the next will publish the rest.
    pub fn committed(&self) -> bool {
        self.0.committed
    }

    /// With [`ErrorCode::Failed`]: when the job may run again, in milliseconds since the epoch by this machine's clock.
    pub fn retry_at_ms(&self) -> Option<u64> {
        self.0.retry_at_ms
    }

    pub(crate) fn retry_at(mut self, ms: u64) -> Self {
        self.0.retry_at_ms = Some(ms);
        self
    }

    pub(crate) fn about(mut self, lease: &str) -> Self {
        self.0.lease.get_or_insert_with(|| lease.to_owned());
        self
    }

    pub(crate) fn held_by(mut self, holder: Option<Holder>) -> Self {
        self.0.holder = holder;
        self
    }

    pub(crate) fn of_provider(mut self) -> Self {
        self.0.from_provider = true;
        self
    }

    pub(crate) fn is_of_provider(&self) -> bool {
        self.0.from_provider
    }

    pub(crate) fn of_write(mut self) -> Self {
        self.0.from_write = !self.0.from_provider;
        self
    }

    /// Why a write was refused, if that is what led to this error.
    pub(crate) fn write_refusal(&self) -> Option<&str> {
        if self.0.from_write {
            return Some(self.message());
        }
        std::error::Error::source(self)?.downcast_ref::<Self>()?.write_refusal()
    }

    pub(crate) fn after_commit_point(mut self) -> Self {
        self.0.committed = true;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.code, self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_ref().map(|source| &*source.0 as _)
    }
}

pub(crate) fn not_json(error: serde_json::Error) -> Error {
    Error::invalid(format!("The value is not JSON: {error}.")).caused_by(error)
}

/// Someone else's text for a message: in quotes, cut short, and with nothing that a terminal would act on.
pub(crate) fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 200;
    let mut out = String::from('"');
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == MAX_CHARS => {
                out.push('…');
                break;
            }
            '"' | '\\' => out.extend(['\\', c]),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                out.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
    out
}
