//! What all stores that speak HTTP share: one [`client::Client`], which a [`dialect::Dialect`] tells what to send.

pub(crate) mod ask;
pub(crate) mod aws;
pub(crate) mod client;
pub(crate) mod credentials;
pub(crate) mod dates;
pub(crate) mod dialect;
pub(crate) mod endpoint;
pub(crate) mod error_response;
#[cfg(any(feature = "gcs", feature = "object-store"))]
pub(crate) mod google;
#[cfg(any(feature = "azure", feature = "gcs"))]
pub(crate) mod hmac;
pub(crate) mod listing;
pub(crate) mod meaning;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod service;
pub(crate) mod sigv4;
mod tags;
pub(crate) mod token;
pub(crate) mod transport;
pub(crate) mod variables;
pub(crate) mod xml;
