//! What the targets share: the real client, on virtual time, over a bucket that is a function.

use bucket_lease::{
    AcquireOptions, BoxFuture, Credentials, Host, HttpRequest, HttpResponse, Lease, Leases, Result, S3, Transport,
};
use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub const BUCKET_URL: &str = "https://data.s3.us-east-1.amazonaws.com/";
const SECRETS: [&str; 3] = ["FUZZKEYID", "fuzz-secret", "fuzz-token"];
/// More than any input can call for, so reaching it means that the client is looping.
const MAX_REQUESTS: usize = 2_000;
const START_MS: u64 = 1_369_353_600_000;

/// Jumps to the next timer whenever nothing else can happen.
#[derive(Default)]
struct Clock {
    now: AtomicU64,
    next_timer: AtomicU64,
    draws: AtomicU64,
}

struct VirtualHost(Arc<Clock>);

impl Host for VirtualHost {
    fn wall_ms(&self) -> u64 {
        START_MS + self.monotonic_ms()
    }

    fn monotonic_ms(&self) -> u64 {
        self.0.now.load(Relaxed)
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        let (clock, due) = (self.0.clone(), self.monotonic_ms().saturating_add(ms));
        Box::pin(poll_fn(move |_| {
            if clock.now.load(Relaxed) >= due {
                return Poll::Ready(());
            }
            clock.next_timer.fetch_min(due, Relaxed);
            Poll::Pending
        }))
    }

    fn random(&self) -> Option<u128> {
        Some(u128::from(self.0.draws.fetch_add(1, Relaxed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
    }

    /// No target holds a lease long enough to need a heartbeat.
    fn spawn(&self, _: BoxFuture<'static, ()>) {}
}

struct Bucket<F> {
    answer: F,
    sent: Arc<Mutex<Vec<HttpRequest>>>,
}

impl<F: Fn(&HttpRequest, &[HttpRequest]) -> HttpResponse + Send + Sync> Transport for Bucket<F> {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, bucket_lease::Result<HttpResponse>> {
        assert!(request.url.starts_with(BUCKET_URL), "a request left the bucket: {}", request.url);
        assert!(!request.headers.iter().any(|(_, value)| value.contains(char::is_control)), "{:?}", request.headers);
        let mut sent = self.sent.lock().unwrap();
        assert!(sent.len() < MAX_REQUESTS, "the client is looping");
        let response = (self.answer)(&request, &sent);
        sent.push(request);
        Box::pin(ready(Ok(response)))
    }
}

pub struct Rig {
    pub leases: Leases,
    clock: Arc<Clock>,
    sent: Arc<Mutex<Vec<HttpRequest>>>,
}

impl Rig {
    /// `answer` is given each request, and those that came before it.
    pub fn new(answer: impl Fn(&HttpRequest, &[HttpRequest]) -> HttpResponse + Send + Sync + 'static) -> Self {
        let (clock, sent) = (Arc::<Clock>::default(), Arc::<Mutex<_>>::default());
        let store = S3::new("data")
            .region("us-east-1")
            .credentials(Credentials::new(SECRETS[0], SECRETS[1]).session_token(SECRETS[2]))
            .transport(Bucket { answer, sent: Arc::clone(&sent) });
        let leases = Leases::builder(store.build().unwrap())
            .prefix("p")
            .timeout(Duration::from_millis(100))
            .host(VirtualHost(clock.clone()))
            .on_event(|event| assert_printable(event.message.unwrap_or_default()));
        Self { leases: leases.build().unwrap(), clock, sent }
    }

    /// Runs an operation to its end. Its error, if any, must be safe to print.
    pub fn run<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let mut operation = pin!(operation);
        let mut idle_polls = 0;
        loop {
            self.clock.next_timer.store(u64::MAX, Relaxed);
            if let Poll::Ready(outcome) = operation.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return outcome.inspect_err(|error| assert_printable(error.message()));
            }
            // There is no waker, so a part that another has just unblocked needs a second poll before time moves.
            idle_polls += 1;
            if idle_polls % 2 == 0 {
                let due = self.clock.next_timer.load(Relaxed);
                assert!(due < 86_400_000, "the operation hangs");
                self.clock.now.store(due, Relaxed);
            }
        }
    }

    /// One try at the lease `a`.
    pub fn try_acquire(&self) -> Result<Option<Lease>> {
        self.run(self.leases.try_acquire("a", AcquireOptions::new()))
    }

    pub fn sent(&self, method: &str) -> Vec<HttpRequest> {
        self.sent.lock().unwrap().iter().filter(|request| request.method == method).cloned().collect()
    }
}

fn assert_printable(message: &str) {
    assert!(message.len() < 8192 && !message.contains(char::is_control), "{message:?}");
}

pub fn assert_no_secret<T>(outcome: &Result<T>) {
    if let Err(error) = outcome {
        assert!(!SECRETS.iter().any(|secret| error.message().contains(secret)), "{error}");
    }
}

pub fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_ascii())
}

pub fn response(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> HttpResponse {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    HttpResponse::new(status, headers.collect(), body.as_ref().to_vec())
}

/// An object that was written a year ago, or the answer to a put.
pub fn found(body: impl AsRef<[u8]>) -> HttpResponse {
    let dates = [("date", "Fri, 24 May 2013 00:00:00 GMT"), ("last-modified", "Thu, 24 May 2012 00:00:00 GMT")];
    response(200, &[("etag", "\"e1\""), dates[0], dates[1]], body)
}

pub fn absent() -> HttpResponse {
    response(404, &[], "<Error><Code>NoSuchKey</Code></Error>")
}

pub fn is_listing(request: &HttpRequest) -> bool {
    request.url.contains('?')
}

/// A last page, of one key or none.
pub fn listing(key: Option<&str>) -> HttpResponse {
    let entry = key.map(|key| format!("<Contents><Key>{key}</Key><Size>1</Size></Contents>")).unwrap_or_default();
    response(200, &[], format!("<ListBucketResult><IsTruncated>false</IsTruncated>{entry}</ListBucketResult>"))
}

/// The lease `a`, held for 30 s under token 7 by the holder `h1`.
pub const HELD: &str = r#"{"format":1,"name":"a","token":7,"write":"w1",
    "holder":{"id":"h1","label":"","ttl_ms":30000,"acquired_at":1}}"#;
