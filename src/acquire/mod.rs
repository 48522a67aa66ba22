//! Acquisition: carrying out the steps that a name's line gives a caller, until it has its answer.

mod any;
pub(crate) mod call;
pub(crate) mod elect;
pub(crate) mod hand_off;
pub(crate) mod outcome;
pub(crate) mod policy;
mod queue;
mod readers;
mod ready;
pub(crate) mod several;
mod share;
mod take;
pub(crate) mod update;

pub(crate) use any::any_of;
pub(crate) use readers::{pass_through, revoke};
