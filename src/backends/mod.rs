//! The stores. Each implements [`CustomStore`](crate::custom::CustomStore), as a user's would.

#[cfg(feature = "azure")]
pub(crate) mod azure;
#[cfg(feature = "dynamodb")]
pub(crate) mod dynamodb;
#[cfg(feature = "gcs")]
pub(crate) mod gcs;
pub(crate) mod http;
pub(crate) mod memory;
#[cfg(feature = "object-store")]
pub(crate) mod object_store;
#[cfg(all(any(feature = "js", feature = "r2-binding"), target_family = "wasm"))]
pub(crate) mod r2;
pub(crate) mod s3;

/// The public items that depend on features, or serve only those that do.
pub(crate) mod exports {
    #[cfg(feature = "azure")]
    pub use super::azure::Azure;
    #[cfg(feature = "dynamodb")]
    pub use super::dynamodb::DynamoDb;
    #[cfg(feature = "gcs")]
    pub use super::gcs::Gcs;
    pub use super::http::token::TokenProvider;
}
