//! What is stored and what it means. Pure functions: the time is an argument, and nothing here sends a request.

pub(crate) mod calendar;
pub(crate) mod chain;
mod cron;
pub(crate) mod edit;
pub(crate) mod expiry;
pub(crate) mod format;
mod format_1;
pub(crate) mod history;
pub(crate) mod lifetime;
pub(crate) mod local_time;
mod month_end;
mod parse;
pub(crate) mod queue;
pub(crate) mod read;
pub(crate) mod run;
pub(crate) mod saved;
pub(crate) mod schedule;
pub(crate) mod status;
mod task;
#[cfg(test)]
mod tests;
pub(crate) mod updates;
