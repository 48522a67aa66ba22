//! How a store says that a call failed.

use crate::base::error::{Error, ErrorCode};
use std::fmt;

/// Why a call failed, sorted by what the library can do next. If in doubt, use [`Transient`](Self::Transient).
///
/// An [`Error`] inside reaches callers and their logs, so it must hold no secret. Its code is kept if it is `Denied`,
/// `Invalid`, `UnsafeStore` or `Unavailable`, and otherwise becomes `Misconfigured`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StoreError {
    /// The condition did not hold. The library reads back, so this is safe even if an earlier copy of the write landed.
    ConditionFailed,
    /// Too many writes to this key. The library waits a second, and spaces its writes from then on.
    Throttled,
    /// Another try may succeed, and a write may have landed or may yet: a timeout, a broken connection, a 5xx.
    Transient(Error),
    /// Another try would fail too, and yet a write may have landed, as when your client retries by itself.
    Lasting(Error),
    /// Another try would fail too, and nothing was written or will be. The caller is told so, so be certain.
    Rejected(Error),
    /// The same, where access was denied to a caller that the store recognised. From a read it may only mean that the
    /// key is absent and the caller may not list, so the library goes on to try a create.
    Forbidden(Error),
    /// The body is longer than the read's [`limit`](super::GetRequest::limit).
    TooLarge,
}

impl StoreError {
    /// [`Transient`](Self::Transient), with this text. It suits `map_err`.
    pub fn transient(reason: impl fmt::Display) -> Self {
        Self::Transient(Error::unavailable(reason.to_string()))
    }

    /// By the error's code: only `Unavailable` is worth another try.
    pub(crate) fn of(error: Error) -> Self {
        match error.code() {
            ErrorCode::Unavailable => Self::Transient(error),
            ErrorCode::OutcomeUnknown => Self::Lasting(error),
            _ => Self::Rejected(error),
        }
    }

    /// A code such as `Lost` or `Exists` is a promise about the protocol, which only the core can make.
    pub(super) fn without_verdict(mut self) -> Self {
        use ErrorCode::{Denied, Invalid, Misconfigured, Unavailable, UnsafeStore};
        if let Self::Transient(error) | Self::Lasting(error) | Self::Forbidden(error) | Self::Rejected(error) =
            &mut self
            && !matches!(error.code(), Denied | Invalid | Misconfigured | Unavailable | UnsafeStore)
        {
            *error = Error::new(Misconfigured, error.message()).caused_by(error.clone());
        }
        self
    }

    pub(super) fn of_write(self) -> Self {
        if let Self::Transient(error) = self { Self::Transient(error.of_write()) } else { self }
    }

    /// Trying again will not help, and this try wrote nothing.
    pub(crate) fn is_permanent(&self) -> bool {
        matches!(self, Self::Forbidden(_) | Self::Rejected(_))
    }

    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::ConditionFailed => "the store refused the write's condition",
            Self::Throttled => "the store is limiting requests to this key",
            Self::TooLarge => "the reply was too long",
            Self::Transient(error) | Self::Lasting(error) | Self::Forbidden(error) | Self::Rejected(error) => {
                error.message()
            }
        }
    }
}

/// For a failure after which the library has stopped trying.
impl From<StoreError> for Error {
    fn from(fault: StoreError) -> Self {
        let timed_out = Self::unavailable(format!(
            "The store gave no usable answer in time: {}. Check that it is up and reachable, or raise `timeout`.",
            fault.reason().trim_end_matches('.')
        ));
        match fault {
            StoreError::Lasting(error) | StoreError::Forbidden(error) | StoreError::Rejected(error) => error,
            StoreError::Transient(last) if last.is_of_provider() => {
                last.wrap(ErrorCode::Unavailable, "No credentials came in time.")
            }
            StoreError::Transient(last) => timed_out.caused_by(last),
            StoreError::Throttled => timed_out.of_write(),
            _ => timed_out,
        }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason())
    }
}

impl std::error::Error for StoreError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Transient(it) | Self::Lasting(it) | Self::Forbidden(it) | Self::Rejected(it) => it.source(),
            Self::ConditionFailed | Self::Throttled | Self::TooLarge => None,
        }
    }
}
