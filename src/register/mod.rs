//! Versioned objects under one prefix: their keys, timeouts and retries, the store check, and compare-and-swap.

pub(crate) mod bucket;
pub(crate) mod check;
pub(crate) mod keys;
pub(crate) mod listing;
pub(crate) mod metadata;
pub(crate) mod retry;
pub(crate) mod swap;
