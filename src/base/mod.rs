//! What every layer uses: errors, events, time, JSON and the [`Host`](host::Host).

pub(crate) mod digest;
pub(crate) mod duration;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod flight;
pub(crate) mod holder;
pub(crate) mod host;
pub(crate) mod json;
pub(crate) mod meter;
pub(crate) mod pool;
pub(crate) mod setting;
pub(crate) mod sync;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod time;
pub(crate) mod unheard;
