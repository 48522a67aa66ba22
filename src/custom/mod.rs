//! Stores of your own. Implement [`CustomStore`], and pass the value wherever a [`Store`](crate::Store) is wanted.
//!
//! | Feature | Adds |
//! |---|---|
//! | `conformance` | `conformance::check`, which tests any store |
//! | `object-store` | `ObjectStoreAdapter`, for the stores of the `object_store` crate |
//! | `r2-binding` | On wasm, `R2Binding`, for a Worker's R2 bucket |
//!
#![cfg_attr(all(feature = "conformance", feature = "reqwest"), doc = include_str!("guide.md"))]

#[cfg(feature = "conformance")]
pub mod conformance;

#[cfg(feature = "object-store")]
pub use crate::backends::object_store::ObjectStoreAdapter;
#[cfg(all(feature = "r2-binding", target_family = "wasm"))]
pub use crate::backends::r2::R2Binding;
pub use crate::store::{Capabilities, CustomStore, GetReply, ListReply, StoreError};
pub use crate::store::{Condition, CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest};
pub use bytes::Bytes;
