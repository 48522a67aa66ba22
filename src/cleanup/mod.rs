//! Taking things out of the bucket: what users stored under a name, and records that hold nothing.

pub(crate) mod erase;
mod leftovers;
mod removable;
pub(crate) mod sweep;
