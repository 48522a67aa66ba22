//! Where records and objects live. One call is one try: retries, timeouts and read-backs belong to the caller.

mod action;
mod body;
mod capabilities;
mod error;
mod gate;
mod headers;
mod interface;
mod progress;
mod quirks;
pub(crate) mod reading;
mod replies;
mod requests;
mod shared;

pub(crate) use action::{Action, HasSnapshots, List, Sendable};
#[cfg(feature = "js")]
pub(crate) use body::HostBody;
pub(crate) use body::{Body, MAX_OBJECT_BYTES};
pub use capabilities::Capabilities;
pub use error::StoreError;
pub use gate::Limits;
pub(crate) use gate::{Load, Permit, Priority};
pub use headers::ObjectHeaders;
pub(crate) use headers::{Attributes, Obstacles};
pub use interface::CustomStore;
pub(crate) use progress::Progress;
pub(crate) use replies::{Entry, Object, Version};
pub use replies::{GetReply, ListReply};
pub(crate) use requests::Try;
pub use requests::{Condition, CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest};
pub use shared::Store;
