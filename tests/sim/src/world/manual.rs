//! For a main task that carries requests, rings timers and moves time itself.

pub(crate) use super::bucket::{serve, swap_directly, would_change};
use super::{Process, Request, Response, with};
use futures_channel::oneshot;
use std::sync::Arc;

/// `None` cuts the connection. If it is dropped, the sender hears nothing.
pub(crate) type Reply = oneshot::Sender<Option<Response>>;
pub(crate) type Parcel = (Arc<Request>, Reply);

/// While this is on, the network leaves requests for [`take_sent`].
pub(crate) fn carry_by_hand(on: bool) {
    with(|world| world.network.parcels = on.then(Vec::new));
}

pub(crate) fn take_sent() -> Vec<Parcel> {
    with(|world| world.network.parcels.as_mut().map(std::mem::take).unwrap_or_default())
}

/// Completes when no other task can run. No time passes.
pub(crate) async fn settled() {
    let (sender, settled) = oneshot::channel();
    with(|world| world.executor.when_settled = Some(sender));
    _ = settled.await;
}

pub(crate) fn set_time(now: u64) {
    with(|world| world.now = now);
}

pub(crate) fn reseed(seed: u64) {
    with(|world| world.rng.seed(seed));
}

/// When the process's first timer is due.
pub(crate) fn first_timer(process: Process) -> Option<u64> {
    with(|world| world.executor.first_timer(process)).map(|(at, _)| at)
}

/// Rings that timer. False if it is not due.
pub(crate) fn ring(process: Process) -> bool {
    with(|world| {
        let due = world.executor.first_timer(process).filter(|(at, _)| *at <= world.now);
        due.map(|timer| world.executor.ring(timer)).is_some()
    })
}

/// Adds a line about `process` to the trace.
pub(crate) fn note(process: Process, text: impl FnOnce() -> String) {
    with(|world| world.note(process, text));
}
