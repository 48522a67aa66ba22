//! The S3 store against a scripted transport and a fixed clock.

mod aws_credentials;
mod cures;
mod encodings;
mod listings;
mod properties;
mod replies;
mod requests;
mod settings;
mod signatures;
mod variables;

use super::{Credentials, S3};
use crate::backends::http::transport::{BodyUse, HttpRequest, HttpResponse, Transport};
use crate::base::error::{Error, ErrorCode};
use crate::base::host::{BoxFuture, Host};
use crate::store::{Action, Body, Condition, GetReply, List, ObjectHeaders, Sendable, Store, StoreError, Try};
use futures_util::FutureExt;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const DATE: &str = "Fri, 24 May 2013 00:00:00 GMT";
const DATE_MS: u64 = 1_369_353_600_000;
const KEY_ID: &str = "TESTKEYID0001";
const SECRET: &str = "test/secret+1";
const TOKEN: &str = "test/session+token/that+is/long+like/a+real/one==";

const GET: Action<'static> = Action::Get { limit: 100, opaque: false };
const LIST: List<'static> = List { cursor: None };

fn matches() -> Condition<'static> {
    Condition::Matches("e1")
}

fn copy() -> Action<'static> {
    Action::Copy { from: "from", condition: matches() }
}

fn delete() -> Action<'static> {
    Action::Delete { condition: matches() }
}

fn put(condition: Condition<'static>) -> Action<'static> {
    static BODY: Body = Body::Bytes(bytes::Bytes::from_static(b"abc"));
    static HEADERS: std::sync::LazyLock<ObjectHeaders> = std::sync::LazyLock::new(ObjectHeaders::new);
    Action::Put { body: &BODY, headers: &HEADERS, condition }
}

fn every_action() -> [Action<'static>; 5] {
    [GET, Action::Head, put(matches()), copy(), delete()]
}

type Answer = Result<HttpResponse, Error>;

fn answer(status: u16, headers: &[(&str, &str)], body: &str) -> Answer {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    Ok(HttpResponse::new(status, headers.collect(), body.to_owned()))
}

fn ok() -> Answer {
    answer(200, &[("ETag", "\"e2\"")], "")
}

fn error_document(code: &str, rest: &str) -> String {
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Error><Code>{code}</Code>{rest}</Error>")
}

fn refusal(status: u16, code: &str) -> Answer {
    answer(status, &[("Date", DATE)], &error_document(code, "<Message>No.</Message>"))
}

fn aws() -> S3 {
    S3::new("data").region("eu-west-1")
}

fn r2() -> S3 {
    S3::new("data").endpoint("https://0123456789abcdef0123456789abcdef.r2.cloudflarestorage.com")
}

fn directory() -> S3 {
    S3::new("data--use1-az4--x-s3").region("us-east-1")
}

fn credentials() -> Credentials {
    Credentials::new(KEY_ID, SECRET).session_token(TOKEN)
}

#[derive(Clone, Default)]
struct Script {
    answers: Arc<Mutex<VecDeque<Answer>>>,
    sent: Arc<Mutex<Vec<HttpRequest>>>,
}

impl Transport for Script {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Answer> {
        self.sent.lock().unwrap().push(request);
        Box::pin(std::future::ready(self.answers.lock().unwrap().pop_front().expect("one request too many")))
    }
}

/// A wall clock. The store has no business with the rest of a host.
struct Clock(u64);

impl Host for Clock {
    fn wall_ms(&self) -> u64 {
        self.0
    }

    fn monotonic_ms(&self) -> u64 {
        panic!("the store measured time")
    }

    fn sleep(&self, _: u64) -> BoxFuture<'static, ()> {
        panic!("the store slept")
    }

    fn random(&self) -> Option<u128> {
        panic!("the store drew a number")
    }

    fn spawn(&self, _: BoxFuture<'static, ()>) {
        panic!("the store spawned a task")
    }
}

struct Rig {
    store: Store,
    script: Script,
    clock: Clock,
}

impl Rig {
    fn new(settings: S3) -> Self {
        Self::keeping_credentials(settings.credentials(credentials()))
    }

    fn keeping_credentials(settings: S3) -> Self {
        let script = Script::default();
        Self { store: settings.transport(script.clone()).build().unwrap(), script, clock: Clock(DATE_MS) }
    }

    /// Fails unless the call takes exactly as many requests as there are answers.
    fn call<A: Sendable>(&self, key: &str, action: &A, answers: &[Answer]) -> Result<A::Reply, StoreError> {
        *self.script.answers.lock().unwrap() = answers.iter().cloned().collect();
        self.script.sent.lock().unwrap().clear();
        let this_try = Try::new(&self.clock, &self.store.quirks, self.store.quirks.get().alternate_form);
        let outcome = action.send(&self.store, key, &this_try).now_or_never().unwrap();
        assert_eq!(self.script.sent.lock().unwrap().len(), answers.len(), "requests sent");
        outcome
    }

    /// Of the last call.
    fn sent(&self, index: usize) -> HttpRequest {
        self.script.sent.lock().unwrap()[index].clone()
    }

    fn request(&self, key: &str, action: &impl Sendable) -> HttpRequest {
        assert_eq!(kind(&self.call(key, action, &[Err(Error::unavailable("down"))])), "transient");
        self.sent(0)
    }
}

fn on_aws(action: &Action<'_>, answer: Answer) -> Result<GetReply, StoreError> {
    Rig::new(aws()).call("key", action, &[answer])
}

fn header<'a>(request: &'a HttpRequest, name: &str) -> Option<&'a str> {
    request.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
}

fn signed_headers(request: &HttpRequest) -> &str {
    header(request, "authorization").unwrap().split("SignedHeaders=").nth(1).unwrap().split(',').next().unwrap()
}

fn kind<T>(outcome: &Result<T, StoreError>) -> &'static str {
    match outcome {
        Ok(_) => "ok",
        Err(StoreError::ConditionFailed) => "refused",
        Err(StoreError::Throttled) => "throttled",
        Err(StoreError::Transient(_)) => "transient",
        Err(StoreError::Lasting(_)) => "lasting",
        Err(StoreError::TooLarge) => "too large",
        Err(StoreError::Forbidden(error)) if error.code() == ErrorCode::Denied => "forbidden",
        Err(StoreError::Forbidden(error)) => panic!("forbidden, but {error}"),
        Err(StoreError::Rejected(error)) => error.code().as_str(),
    }
}

fn message<T>(outcome: &Result<T, StoreError>) -> &str {
    match outcome {
        Err(
            StoreError::Transient(error)
            | StoreError::Lasting(error)
            | StoreError::Forbidden(error)
            | StoreError::Rejected(error),
        ) => error.message(),
        _ => "",
    }
}

#[track_caller]
fn assert_fault<T>(outcome: &Result<T, StoreError>, expected: &str, words: &str) {
    assert_eq!(kind(outcome), expected, "{}", message(outcome));
    assert!(message(outcome).contains(words), "{words:?} is not in {:?}", message(outcome));
}

#[track_caller]
fn invalid(settings: S3) -> Error {
    let error = settings.credentials(credentials()).transport(Script::default()).build().unwrap_err();
    assert_eq!(error.code(), ErrorCode::Invalid);
    error
}
