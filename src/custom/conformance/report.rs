//! What a run found.

use crate::base::error::Error;
use crate::store::StoreError;
use std::fmt;

/// A run in which no check failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The names of the checks that passed. A later release may add checks.
    pub passed: Vec<&'static str>,
    /// Those that need what the store does not offer: objects, or the time.
    pub not_applicable: Vec<&'static str>,
}

/// The checks that failed. It prints as one line for each.
#[derive(Clone)]
pub struct Failures(Vec<Failure>);

/// One check that failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// Its name, such as `racing creates`.
    pub check: &'static str,
    /// What it saw.
    pub problem: String,
}

pub(super) type Checked<T = ()> = Result<T, Stop>;

/// Why a check ended early.
pub(crate) enum Stop {
    Failed(String),
    NotApplicable,
}

/// Fails the check, with a message as for `format!`, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(super::report::Stop::Failed(format!($($message)+)));
        }
    };
}
pub(super) use ensure;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<StoreError> for Stop {
    fn from(fault: StoreError) -> Self {
        Error::from(fault).into()
    }
}

impl Report {
    pub(super) fn of(outcomes: Vec<(&'static str, Checked)>) -> Result<Self, Failures> {
        let (mut report, mut failures) = (Self { passed: Vec::new(), not_applicable: Vec::new() }, Vec::new());
        for (check, outcome) in outcomes {
            match outcome {
                Ok(()) => report.passed.push(check),
                Err(Stop::NotApplicable) => report.not_applicable.push(check),
                Err(Stop::Failed(problem)) => failures.push(Failure { check, problem }),
            }
        }
        if failures.is_empty() { Ok(report) } else { Err(Failures(failures)) }
    }
}

impl Failures {
    /// At least one, with the more basic checks first.
    pub fn iter(&self) -> impl Iterator<Item = &Failure> {
        self.0.iter()
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("The store does not conform.")?;
        self.iter().try_for_each(|Failure { check, problem }| write!(f, "\n- {check}: {problem}"))
    }
}

/// As `Display`, because `unwrap` in a test is how most people will see it.
impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failures {}
