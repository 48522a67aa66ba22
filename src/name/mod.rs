//! The line: who in this client wants a name, and what to send next.
//!
//! A [`Line`] is a state machine with no I/O and no clock. Each caller asks it for its next [`Step`], carries that out,
//! and tells it what came back. It lets one read, one write and one listing be under way at a time, and gives what they
//! find to every caller. Shared reads, batched updates, arrival order, passing on and readers let in together all follow.
//!
//! The caller in *front* is the first that the queue does not hold back. Only it polls and writes.

mod caller;
mod crowd;
mod front;
mod line;
mod memory;
mod news;
mod pace;
mod places;
mod queue;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod times;

pub(crate) use caller::{AcquireParams, Answer, Batch, Change, Order, PlaceWrite, Step, Term, Want};
#[cfg(feature = "js")]
pub(crate) use memory::Memories;
pub(crate) use memory::{Cached, Pending, Share};
pub(crate) use queue::MAX_ENTRIES;
pub(crate) use state::{Line, Now};
pub(crate) use table::{Lines, Member};
pub(crate) use times::{COURTESY_MS, PLACE_TTL_MS, POLL_MS};
