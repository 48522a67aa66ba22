//! One process: a client with its own clocks, and a link to the bucket that a test can cut or hold up.

use super::bucket::{BUCKET, Bucket, ENDPOINT, Request, refusal};
use super::executor::{START_MS, elapsed_ms, nudge, sleep, spawn, until};
use bucket_lease::{BoxFuture, Credentials, EventKind, Host, HttpRequest, HttpResponse, Leases, LeasesBuilder};
use bucket_lease::{Limits, S3, Transport};
use sha2::{Digest, Sha256};
use std::sync::{Arc, Mutex, MutexGuard};

type Slot<T> = Arc<Mutex<Option<T>>>;

/// Some kinds of request, such as `"PUT COPY"`, to the keys that start with a prefix.
pub(crate) type Filter = (&'static str, &'static str);

fn selects((kinds, prefix): Filter, request: &Request) -> bool {
    kinds.contains(request.kind) && request.key.starts_with(prefix)
}

#[derive(Default)]
pub(crate) struct Machine {
    pub(crate) wall_error_ms: i64,
    /// How much faster than true time both clocks run, in parts per thousand.
    pub(crate) drift: i64,
    pub(crate) monotonic_stalled: bool,
    pub(crate) sent: Vec<Request>,
    /// Without the one that ends each call.
    pub(crate) events: Vec<EventKind>,
    failures: Vec<(Filter, u16)>,
    traps: Vec<(Filter, Slot<Caught>)>,
}

#[derive(Clone)]
pub(crate) struct Link {
    bucket: Bucket,
    machine: Arc<Mutex<Machine>>,
}

impl Link {
    fn ticked_ms(&self) -> u64 {
        let elapsed = elapsed_ms() as i64;
        (elapsed + elapsed * self.machine.lock().unwrap().drift / 1000) as u64
    }
}

impl Host for Link {
    fn wall_ms(&self) -> u64 {
        let ticked_ms = self.ticked_ms();
        (START_MS + ticked_ms).saturating_add_signed(self.machine.lock().unwrap().wall_error_ms)
    }

    fn monotonic_ms(&self) -> u64 {
        let ticked_ms = self.ticked_ms();
        if self.machine.lock().unwrap().monotonic_stalled { 0 } else { ticked_ms }
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(sleep(ms))
    }

    fn random(&self) -> Option<u128> {
        let mut contents = self.bucket.contents();
        contents.draws += 1;
        Some(u128::from_be_bytes(Sha256::digest(contents.draws.to_be_bytes())[..16].try_into().unwrap()))
    }

    fn spawn(&self, heartbeat: BoxFuture<'static, ()>) {
        drop(spawn(heartbeat));
    }
}

impl Transport for Link {
    fn send(&self, http: HttpRequest) -> BoxFuture<'_, bucket_lease::Result<HttpResponse>> {
        let (request, reply) = (Request::of(&http), Slot::default());
        let mut machine = self.machine.lock().unwrap();
        machine.sent.push(request.clone());
        let failure = machine.failures.iter().find(|(filter, _)| selects(*filter, &request)).map(|(_, status)| *status);
        let trap = machine.traps.iter().position(|(filter, _)| selects(*filter, &request));
        let caught = Caught { request, bucket: self.bucket.clone(), reply: reply.clone() };
        match (trap, failure) {
            (Some(index), _) => {
                *machine.traps.remove(index).1.lock().unwrap() = Some(caught);
                nudge();
            }
            (None, Some(status)) => caught.answer(status),
            (None, None) => caught.pass(),
        }
        Box::pin(until(move || reply.lock().unwrap().take().map(Ok)))
    }
}

/// A request on its way. It can reach the bucket at any later time, whatever its sender was told.
pub(crate) struct Caught {
    pub(crate) request: Request,
    bucket: Bucket,
    reply: Slot<HttpResponse>,
}

impl Caught {
    /// Lets it reach the bucket, and keeps the response.
    pub(crate) fn land(&self) -> HttpResponse {
        self.bucket.contents().serve(&self.request)
    }

    pub(crate) fn deliver(&self, response: HttpResponse) {
        *self.reply.lock().unwrap() = Some(response);
        nudge();
    }

    /// Gives its sender an error.
    pub(crate) fn answer(&self, status: u16) {
        self.deliver(refusal(status));
    }

    pub(crate) fn pass(&self) {
        self.deliver(self.land());
    }
}

#[derive(Clone)]
pub(crate) struct Node {
    leases: Leases,
    link: Link,
}

impl Bucket {
    pub(crate) fn host(&self) -> Link {
        Link { bucket: self.clone(), machine: Arc::default() }
    }

    pub(crate) fn node(&self, label: &str) -> Node {
        self.node_with(|builder| builder.label(label))
    }

    pub(crate) fn node_with(&self, configure: impl FnOnce(LeasesBuilder) -> LeasesBuilder) -> Node {
        self.build_node(Limits::new(), configure)
    }

    pub(crate) fn node_limited(&self, limits: Limits) -> Node {
        self.build_node(limits, |builder| builder)
    }

    fn build_node(&self, limits: Limits, configure: impl FnOnce(LeasesBuilder) -> LeasesBuilder) -> Node {
        let link = self.host();
        let store = S3::new(BUCKET).endpoint(ENDPOINT).credentials(Credentials::new("id", "secret"));
        let machine = link.machine.clone();
        let builder = Leases::builder(store.transport(link.clone()).build().unwrap().limits(limits).unwrap())
            .host(link.clone())
            .on_event(move |event| machine.lock().unwrap().events.extend(event.call.is_none().then_some(event.kind)));
        Node { leases: configure(builder).build().unwrap(), link }
    }
}

impl Node {
    pub(crate) fn machine(&self) -> MutexGuard<'_, Machine> {
        self.link.machine.lock().unwrap()
    }

    /// How many such requests it has sent.
    pub(crate) fn count(&self, filter: Filter) -> usize {
        self.machine().sent.iter().filter(|request| selects(filter, request)).count()
    }

    /// Holds up the next such request, from now on, and gives it to the test.
    pub(crate) fn catch(&self, filter: Filter) -> impl Future<Output = Caught> + use<> {
        let slot = Slot::default();
        self.machine().traps.push((filter, slot.clone()));
        until(move || slot.lock().unwrap().take())
    }

    /// Answers all such requests with an error, until `heal`.
    pub(crate) fn fail(&self, filter: Filter, status: u16) {
        self.machine().failures.push((filter, status));
    }

    pub(crate) fn heal(&self) {
        self.machine().failures.clear();
    }

    /// Starts `work` and runs it up to its first such request. Gives that, and the work's result to wait for.
    pub(crate) async fn stop_at<T: 'static>(
        &self,
        filter: Filter,
        work: impl Future<Output = T> + 'static,
    ) -> (Caught, super::Later<T>) {
        let (caught, result) = (self.catch(filter), spawn(work));
        (caught.await, Box::pin(result))
    }

    /// Has `work` give up on a write that is still on its way. Gives that write, and the work's result.
    pub(crate) async fn strand<T: 'static>(
        &self,
        filter: Filter,
        work: impl Future<Output = T> + 'static,
    ) -> (Caught, T) {
        let (write, result) = self.stop_at(filter, work).await;
        self.fail(super::EVERYTHING, 503);
        write.answer(503);
        let result = result.await;
        self.heal();
        (write, result)
    }
}

impl std::ops::Deref for Node {
    type Target = Leases;

    fn deref(&self) -> &Leases {
        &self.leases
    }
}
