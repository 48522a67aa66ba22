//! Tasks: jobs whose runs and results a record keeps track of.

pub(crate) mod attachments;
pub(crate) mod coalesce;
pub(crate) mod every;
pub(crate) mod forget;
pub(crate) mod once;
pub(crate) mod refresh;
pub(crate) mod run;
pub(crate) mod steps;
pub(crate) mod unfinished;
