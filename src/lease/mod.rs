//! Holding a lease: writing through it, keeping it alive, passing it on and administering it.

pub(crate) mod client;
pub(crate) mod clock;
pub(crate) mod fenced;
pub(crate) mod folder;
pub(crate) mod handle;
pub(crate) mod heartbeat;
pub(crate) mod inspect;
pub(crate) mod markers;
pub(crate) mod participants;
mod reader;
pub(crate) mod records;
pub(crate) mod revoke;
pub(crate) mod status;
pub(crate) mod write;
