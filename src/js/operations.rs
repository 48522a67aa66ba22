//! The exported functions, and the table of operations in progress. Each runs one operation as far as it can go.
#![allow(unreachable_pub, reason = "wasm-bindgen exports only what is public")]

use super::calls;
use super::channel::{deliver, emit, take_outputs};
use super::clients::Session;
use super::input::{Answer, Call, KeptBytes, read};
use super::output::{CallResult, Output, Outputs};
use super::state::ClientState;
use crate::base::error::{ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::base::meter::Meter;
use crate::base::sync::Signal;
use crate::store::Body;
use sha2::{Digest, Sha256};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use tsify::Ts;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};

thread_local! {
    static STEPPING: Cell<u64> = const { Cell::new(0) };
    static OPERATIONS: RefCell<BTreeMap<u64, Box<Operation>>> = RefCell::default();
}

struct Operation {
    session: Rc<Session>,
    call: BoxFuture<'static, Result<CallResult>>,
    stop: Rc<Signal>,
    /// For its first step.
    silent_ms: u64,
    woken: Arc<Woken>,
}

struct Woken {
    operation: u64,
    flag: AtomicBool,
}

impl Wake for Woken {
    /// One request may not run another's operation, so JavaScript is told to step it in its own context.
    fn wake(self: Arc<Self>) {
        if !self.flag.swap(true, Relaxed) && STEPPING.get() != self.operation {
            emit(Output::Wake { operation: self.operation });
        }
    }
}

impl Operation {
    fn new(
        id: u64,
        state: &ClientState,
        call: &Ts<Call>,
        snapshot: JsValue,
        queued_ms: u64,
        silent_ms: u64,
    ) -> Result<Box<Self>> {
        let call = read(call)?;
        let (session, stop) = (Session::open(state)?, Rc::new(Signal::default()));
        let shared = (session.clone(), stop.clone());
        let call =
            Box::pin(async move { calls::run(&shared.0.client, id, call, snapshot, queued_ms, &shared.1).await });
        Ok(Box::new(Self {
            session,
            call,
            stop,
            silent_ms,
            woken: Arc::new(Woken { operation: id, flag: false.into() }),
        }))
    }

    fn poll(&mut self, state: ClientState) -> Poll<Result<CallResult>> {
        let waker = Waker::from(self.woken.clone());
        let meter = Meter::after_silence(std::mem::take(&mut self.silent_ms));
        let outcome = self.session.lend(state, || {
            let mut outcome = Poll::Pending;
            while outcome.is_pending() && self.woken.flag.swap(false, Relaxed) {
                outcome = meter.during(|| self.call.as_mut().poll(&mut Context::from_waker(&waker)));
            }
            outcome
        });
        let (requests, waited) = meter.take();
        if requests + waited > 0 && self.session.client.bucket.listener.is_some() {
            emit(Output::Cost { requests, waited });
        }
        outcome
    }
}

/// Makes a panic's trap say what went wrong, and where. It runs in each new instance.
#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        wasm_bindgen::throw_val(js_sys::WebAssembly::RuntimeError::new(&panic.to_string()).into())
    }));
}

/// Begins an operation. JavaScript chooses its id, so that none is used again after a trap.
///
/// A lease's `snapshot` is no part of `call`, where it would have to be escaped and unescaped. The call has been
/// held back for `queued_ms`, in the last `silent_ms` of which the store answered nothing.
#[wasm_bindgen]
pub fn start(
    id: f64,
    state: ClientState,
    call: Ts<Call>,
    snapshot: JsValue,
    queued_ms: f64,
    silent_ms: f64,
) -> Ts<Outputs> {
    match Operation::new(id as u64, &state, &call, snapshot, queued_ms as u64, silent_ms as u64) {
        Ok(operation) => drop(OPERATIONS.with_borrow_mut(|operations| operations.insert(id as u64, operation))),
        Err(error) => emit(Output::Failed { error: (&error).into() }),
    }
    step(id, state, |_| ())
}

/// Answers an effect, with `bytes` for the core to parse or with bytes that JavaScript has `kept`.
#[wasm_bindgen]
pub fn resume(
    id: f64,
    state: ClientState,
    effect: u32,
    answer: Ts<Answer>,
    bytes: Option<Vec<u8>>,
    kept: Option<Ts<KeptBytes>>,
) -> Ts<Outputs> {
    let body = bytes.map(Body::from).or_else(|| read(&kept?).ok().map(Body::from));
    let unreadable = |_| Answer::Failed { code: ErrorCode::Unavailable, message: "an unreadable answer".to_owned() };
    STEPPING.set(id as u64);
    deliver(effect, read(&answer).unwrap_or_else(unreadable), body);
    step(id, state, |_| ())
}

/// Steps an operation that another has woken.
#[wasm_bindgen]
pub fn wake(id: f64, state: ClientState) -> Ts<Outputs> {
    step(id, state, |_| ())
}

/// Tells an operation to stop waiting.
#[wasm_bindgen]
pub fn stop(id: f64, state: ClientState) -> Ts<Outputs> {
    step(id, state, |operation| operation.stop.raise())
}

/// Frees an operation whose caller has gone.
#[wasm_bindgen]
pub fn abandon(id: f64) -> Ts<Outputs> {
    STEPPING.set(id as u64);
    OPERATIONS.with_borrow_mut(|operations| operations.remove(&(id as u64)));
    take_outputs()
}

/// Whether cutting this call off leaves its outcome unknown.
#[wasm_bindgen(js_name = writesData)]
pub fn writes_data(call: Ts<Call>) -> bool {
    read(&call).is_ok_and(|call| call.writes_data())
}

/// In hex. The bytes are copied in a little at a time, because wasm memory never shrinks.
#[wasm_bindgen]
pub fn sha256(bytes: &js_sys::Uint8Array) -> String {
    const CHUNK: u32 = 64 * 1024;
    let mut hash = Sha256::new();
    for start in (0..bytes.length()).step_by(CHUNK as usize) {
        hash.update(bytes.subarray(start, start.saturating_add(CHUNK)).to_vec());
    }
    hex::encode(hash.finalize())
}

fn step(id: f64, state: ClientState, prepare: fn(&Operation)) -> Ts<Outputs> {
    STEPPING.set(id as u64);
    OPERATIONS.with_borrow_mut(|operations| {
        let Some(operation) = operations.get_mut(&(id as u64)) else { return };
        prepare(operation);
        // Polled in any case, so that every step says what the operation is queued for.
        operation.woken.flag.store(true, Relaxed);
        let Poll::Ready(outcome) = operation.poll(state) else { return };
        emit(outcome.map_or_else(|error| Output::Failed { error: (&error).into() }, |result| Output::Done { result }));
        operations.remove(&(id as u64));
    });
    take_outputs()
}
