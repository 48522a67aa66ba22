//! For the stores other than S3: a server that gives set answers, and clocks that only the test moves.

use bucket_lease::{
    AcquireOptions, BoxFuture, Error, ErrorCode, Host, HttpRequest, HttpResponse, Leases, Store, Transport,
};
use futures_util::FutureExt;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) const DATE: (&str, &str) = ("date", "Fri, 24 May 2013 00:00:00 GMT");
pub(crate) const DATE_MS: u64 = 1_369_353_600_000;
/// Any longer sleep is a request's timeout, which never comes.
const LONGEST_PAUSE_MS: u64 = 100_000;

pub(crate) type Answer = bucket_lease::Result<HttpResponse>;

pub(crate) fn answer(status: u16, headers: &[(&str, &str)], body: &str) -> Answer {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    Ok(HttpResponse::new(status, headers.collect(), body.to_owned()))
}

pub(crate) fn refusal(status: u16, code: &str) -> Answer {
    answer(status, &[DATE], &format!("\u{feff}<Error><Code>{code}</Code><Message>No.</Message></Error>"))
}

#[derive(Default)]
pub(crate) struct State {
    answers: VecDeque<Answer>,
    pub(crate) sent: Vec<HttpRequest>,
    /// Since the start.
    pub(crate) wall_ms: u64,
    pub(crate) monotonic_ms: u64,
    /// How long each answer takes.
    pub(crate) latency_ms: u64,
    draws: u128,
}

#[derive(Clone, Default)]
pub(crate) struct Server(Arc<Mutex<State>>);

impl Server {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        // A failed test still drops calls, which read the clock.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn client(&self, store: Result<Store, Error>) -> Leases {
        let builder = Leases::builder(store.unwrap()).host(self.clone());
        builder.timeout(std::time::Duration::from_secs(600)).build().unwrap()
    }

    /// Fails unless the call takes exactly as many requests as there are answers.
    #[track_caller]
    pub(crate) fn play<T>(&self, answers: &[Answer], call: impl Future<Output = T>) -> T {
        self.state().answers = answers.iter().cloned().collect();
        self.state().sent.clear();
        let outcome = call.now_or_never().expect("the call waits for something");
        assert_eq!(self.state().sent.len(), answers.len(), "requests sent");
        outcome
    }

    /// Of the last call.
    pub(crate) fn sent(&self, index: usize) -> HttpRequest {
        self.state().sent[index].clone()
    }

    pub(crate) fn header(&self, index: usize, name: &str) -> Option<String> {
        self.sent(index).headers.into_iter().find(|(other, _)| other == name).map(|(_, value)| value)
    }
}

impl Transport for Server {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Answer> {
        let state = &mut *self.state();
        state.sent.push(request);
        state.wall_ms += state.latency_ms;
        state.monotonic_ms += state.latency_ms;
        Box::pin(std::future::ready(state.answers.pop_front().expect("one request too many")))
    }
}

impl Host for Server {
    fn wall_ms(&self) -> u64 {
        DATE_MS + self.state().wall_ms
    }

    fn monotonic_ms(&self) -> u64 {
        self.state().monotonic_ms
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        if ms <= LONGEST_PAUSE_MS { Box::pin(async {}) } else { Box::pin(std::future::pending()) }
    }

    fn random(&self) -> Option<u128> {
        let mut state = self.state();
        state.draws += 1;
        Some(state.draws)
    }

    fn spawn(&self, _: BoxFuture<'static, ()>) {}
}

pub(crate) fn unrenewed() -> AcquireOptions {
    AcquireOptions::new().ttl(std::time::Duration::from_secs(3_600)).auto_renew(false)
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T, Error>, code: ErrorCode, words: &str) -> Error {
    let error = outcome.err().expect("the call succeeded");
    assert!(error.code() == code && error.message().contains(words), "{error} is not {code} with {words:?}");
    error
}
