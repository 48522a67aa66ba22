//! Talking to a store: timeouts and retries, the store check, and compare-and-swap.

pub(crate) mod bucket;
pub(crate) mod check;
mod clock;
pub(crate) mod feed;
pub(crate) mod hints;
pub(crate) mod listing;
pub(crate) mod records;
pub(crate) mod retry;
pub(crate) mod swap;
