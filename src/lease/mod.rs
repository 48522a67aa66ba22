//! Acquiring a lease, writing through it, passing it on and administering it.

pub(crate) mod acquire;
pub(crate) mod admin;
mod attachments;
pub(crate) mod client;
pub(crate) mod commit;
mod give_way;
pub(crate) mod hand_off;
pub(crate) mod handle;
pub(crate) mod heartbeat;
pub(crate) mod inspect;
mod lane;
pub(crate) mod outcome;
pub(crate) mod policy;
pub(crate) mod polling;
pub(crate) mod queue;
mod reader;
pub(crate) mod ready;
pub(crate) mod run;
pub(crate) mod steps;
pub(crate) mod wait;
pub(crate) mod write;
