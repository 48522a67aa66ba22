//! The two ways in which guarded work can fail.

use crate::base::error::Error;
use std::fmt;

/// Why a call that runs your code failed. `R` is that code's result and `E` its error.
pub enum RunError<R, E> {
    /// Your code's own error, unchanged.
    Job(E),
    /// The lease's error.
    Lease {
        /// What happened.
        error: Error,
        /// Your code's result, if it had finished before the error.
        result: Option<R>,
    },
}

impl<R, E> RunError<R, E> {
    /// The lease's error, unless it was your code that failed.
    pub fn lease_error(&self) -> Option<&Error> {
        match self {
            Self::Job(_) => None,
            Self::Lease { error, .. } => Some(error),
        }
    }

    /// Either error as your own type, so that `.map_err(RunError::flatten)?` keeps its sources. Any result is dropped.
    pub fn flatten(self) -> E
    where
        E: From<Error>,
    {
        match self {
            Self::Job(error) => error,
            Self::Lease { error, .. } => error.into(),
        }
    }

    /// Keeps `result` for the caller if `recorded` is an error.
    pub(super) fn keeping(result: R, recorded: Result<(), Error>) -> Result<R, Self> {
        match recorded {
            Ok(()) => Ok(result),
            Err(error) => Err(Self::Lease { error, result: Some(result) }),
        }
    }
}

impl<R, E> From<Error> for RunError<R, E> {
    fn from(error: Error) -> Self {
        Self::Lease { error, result: None }
    }
}

impl<R> From<RunError<R, Error>> for Error {
    fn from((RunError::Job(error) | RunError::Lease { error, .. }): RunError<R, Error>) -> Self {
        error
    }
}

// By hand, because a result may be a secret.
impl<R, E: fmt::Debug> fmt::Debug for RunError<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(error) => f.debug_tuple("Job").field(error).finish(),
            Self::Lease { error, .. } => f.debug_struct("Lease").field("error", error).finish_non_exhaustive(),
        }
    }
}

impl<R, E: fmt::Display> fmt::Display for RunError<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(error) => error.fmt(f),
            Self::Lease { error, .. } => error.fmt(f),
        }
    }
}

/// `E` need not be an error, so only the lease's error has sources here. [`RunError::flatten`] keeps those of both.
impl<R, E: fmt::Debug + fmt::Display> std::error::Error for RunError<R, E> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.lease_error()?.source()
    }
}
