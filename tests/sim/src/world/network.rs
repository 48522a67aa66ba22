//! Carries requests to the bucket and answers back, or fails to.

use super::manual::Parcel;
use super::{Process, Request, Response, World, bucket, count, hash, sleep, with};
use crate::counts::Count;
use bucket_lease::{BoxFuture, HttpRequest, HttpResponse, Transport};
use futures_channel::oneshot;
use std::sync::Arc;

/// What becomes of one request. Times are in ms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Delivered,
    /// It never arrives, and the sender hears nothing.
    Vanishes,
    /// It arrives this much later, whether or not its sender still waits.
    Late(u64),
    /// A second copy arrives this much later.
    Duplicated(u64),
    /// The same, but the sender gets the second copy's answer, as when a browser or a proxy resends.
    Resent(u64),
    /// It is applied, and the connection is cut.
    ReplyLost,
    ReplyLate(u64),
    EtagStripped,
    /// Answered with this status, and not applied.
    Rejected(u16),
    /// Applied, and then answered with this status.
    AppliedThen(u16),
}

type Matcher = Box<dyn Fn(&Request) -> bool>;

#[derive(Default)]
pub(super) struct Network {
    pub(super) sent: u64,
    pub(super) in_flight: u64,
    pub(super) down_until: u64,
    pub(super) calm_since: Option<u64>,
    pub(super) has_long_delays: bool,
    script: Vec<(Matcher, Fate)>,
    /// While requests are carried by hand, those that wait to be picked up.
    pub(super) parcels: Option<Vec<Parcel>>,
}

/// Gives the next request that `matches` this fate. `matches` must not use the world.
pub fn script(matches: impl Fn(&Request) -> bool + 'static, fate: Fate) {
    with(|world| world.network.script.push((Box::new(matches), fate)));
}

impl World {
    fn dispatch(&mut self, mut request: Request, reply: oneshot::Sender<Option<Response>>) -> Arc<Request> {
        self.network.sent += 1;
        if self.network.sent > self.setup.faults.for_requests {
            self.stop_faults();
        }
        let fate = match self.network.script.iter().position(|(matches, _)| matches(&request)) {
            Some(index) => self.network.script.remove(index).1,
            None => self.random_fate(&request),
        };
        (request.number, request.call) = (self.network.sent, self.executor.running_call);
        request.doubled = matches!(fate, Fate::Duplicated(_) | Fate::Resent(_));
        self.note(request.sender, || match fate {
            Fate::Delivered => format!("#{} {request}", request.number),
            _ => format!("#{} {request}  ! {fate:?}", request.number),
        });
        let request = Arc::new(request);
        if let Some(parcels) = &mut self.network.parcels {
            parcels.push((request.clone(), reply));
            return request;
        }
        self.network.in_flight += 1;
        let carried = request.clone();
        let journey = async move {
            carry(&carried, fate, reply).await;
            with(|world| world.network.in_flight -= 1);
        };
        self.executor.add(Process::OUTSIDE, Box::pin(journey));
        request
    }
}

async fn carry(request: &Request, fate: Fate, reply: oneshot::Sender<Option<Response>>) {
    if fate == Fate::Vanishes {
        return;
    }
    let (there_ms, back_ms) = with(|world| world.setup.latency.draw(&mut world.rng));
    sleep(there_ms + if let Fate::Late(ms) = fate { ms } else { 0 }).await;
    let mut response = match fate {
        Fate::Rejected(status) => Response::failure(status),
        _ => bucket::serve(request),
    };
    if reply.is_canceled() && request.is_put() && response.status == 200 {
        count(Count::LandedAfterGivingUp);
    }
    match fate {
        Fate::Resent(ms) => {
            sleep(ms).await;
            response = bucket::serve(request);
        }
        Fate::AppliedThen(status) => response = Response::failure(status),
        Fate::EtagStripped => response.headers.retain(|(name, _)| name != "etag"),
        _ => {}
    }
    sleep(back_ms + if let Fate::ReplyLate(ms) = fate { ms } else { 0 }).await;
    _ = reply.send((fate != Fate::ReplyLost).then_some(response));
    if let Fate::Duplicated(ms) = fate {
        sleep(ms).await;
        bucket::serve(request);
    }
}

impl Transport for Process {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, bucket_lease::Result<HttpResponse>> {
        Box::pin(async move {
            let (reply, answer) = oneshot::channel();
            let dialect = with(|world| world.setup.store.dialect);
            let request = with(|world| world.dispatch(dialect.parse(*self, request), reply));
            with(|world| world.setup.observer).sent(&request);
            let Ok(response) = answer.await else { return std::future::pending().await };
            let status = response.as_ref().map_or(0, |response| response.status);
            with(|world| {
                let signature = request.header("authorization").unwrap_or_default().as_bytes();
                world.trace_hash = hash(world.trace_hash ^ world.now << 10 ^ u64::from(status), signature);
                world.note(*self, || format!("#{} answered {status}", request.number));
            });
            let response = response.ok_or_else(|| {
                bucket_lease::Error::new(bucket_lease::ErrorCode::Unavailable, "the connection was cut")
            })?;
            with(|world| world.setup.observer).answered(&request, &response);
            Ok(dialect.render(&request, response))
        })
    }
}
