//! What all stores that speak HTTP share.

pub(crate) mod dates;
pub(crate) mod transport;
pub(crate) mod xml;
