//! Several objects changed under one fence: stage them, commit with one swap, publish.

mod keys;
pub(crate) mod late_deletes;
mod obstacles;
pub(crate) mod point;
mod preflight;
pub(crate) mod publish;
pub(crate) mod stage;
mod staged;
pub(crate) mod sweep;
mod writable;
