//! One process and its client, and the calls that it has open.

use super::stage::ROUND_MS;
use crate::judge::require;
use crate::world::{self, Process, manual};
use bucket_lease::{Leases, Limits};
use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture, select};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(super) const TIMEOUT_MS: u64 = 3_000;
/// For the timer that has yet to ring, and for the last requests, which get a tenth of a timeout each.
const GRACE_MS: u64 = 2 * ROUND_MS;

#[derive(Clone)]
pub(super) struct Client {
    pub(super) process: Process,
    pub(super) leases: Leases,
    state: Rc<RefCell<State>>,
}

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    /// The keys against whose writes a call is waiting to begin.
    beginning: Option<(&'static str, oneshot::Sender<()>)>,
    /// Each closure that is given to the client holds a clone.
    lent: Arc<()>,
    is_excused: bool,
    is_dead: bool,
}

struct Call {
    what: &'static str,
    deadline: u64,
    /// Taken if it is dropped, and cancelled once it ends.
    stop: Option<oneshot::Sender<()>>,
}

impl Call {
    fn is_open(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| !stop.is_canceled())
    }
}

impl Client {
    pub(super) fn start(limits: Limits) -> Self {
        let process = Process::start();
        let client = process.client_with(limits).timeout(Duration::from_millis(TIMEOUT_MS)).check_store(false);
        let leases = client.on_event(|_| ()).build().expect("the settings are valid");
        Self { process, leases, state: Rc::default() }
    }

    /// Starts a caller in this process.
    pub(super) fn spawn<T: 'static>(&self, program: impl AsyncFnOnce(Self) -> T + 'static) {
        drop(self.run(program));
    }

    /// The same, for a caller that is waited for before or after the part that is explored.
    pub(super) fn run<T: 'static>(&self, program: impl AsyncFnOnce(Self) -> T + 'static) -> LocalBoxFuture<'static, T> {
        let client = self.clone();
        let output = self.process.spawn(async move { program(client).await }.boxed_local());
        output.map(|output| output.expect("no fault strikes now")).boxed_local()
    }

    /// Makes a call that must end within `wait_ms` and one timeout. `None` if it was dropped.
    pub(super) fn call<'a, T: 'a>(
        &'a self,
        what: &'static str,
        wait_ms: u64,
        work: impl Future<Output = T> + 'a,
    ) -> LocalBoxFuture<'a, Option<T>> {
        world::note(|| what.to_owned());
        let ((stop, stopped), deadline) = (oneshot::channel(), world::now() + wait_ms + TIMEOUT_MS);
        self.state.borrow_mut().calls.push(Call { what, deadline, stop: Some(stop) });
        let ended = select(work.boxed_local(), stopped);
        ended.map(|ended| if let Either::Left((output, _)) = ended { Some(output) } else { None }).boxed_local()
    }

    /// Goes on before or after each write under `prefix`, for a call that is judged by what came before it began.
    pub(super) async fn at_any_moment(&self, prefix: &'static str) {
        let (go, moment) = oneshot::channel();
        self.state.borrow_mut().beginning = Some((prefix, go));
        _ = moment.await;
    }

    pub(super) fn beginning(&self) -> Option<&'static str> {
        self.state.borrow().beginning.as_ref().map(|(prefix, _)| *prefix)
    }

    pub(super) fn let_begin(&self) {
        self.state.borrow_mut().beginning = None;
    }

    pub(super) fn open_calls(&self) -> Vec<usize> {
        self.state
            .borrow()
            .calls
            .iter()
            .enumerate()
            .filter(|(_, call)| call.is_open())
            .map(|(index, _)| index)
            .collect()
    }

    pub(super) fn drop_call(&self, index: usize) {
        let call = &mut self.state.borrow_mut().calls[index];
        manual::note(self.process, || format!("! its {} is dropped", call.what));
        call.stop = None;
    }

    /// A pause does not count against a deadline.
    pub(super) fn excuse_pause(&self, ms: u64) {
        self.state.borrow_mut().calls.iter_mut().for_each(|call| call.deadline += ms);
    }

    /// Nor does the wait for a round, once a call is spending its timeout.
    pub(super) fn excuse_late_timer(&self, ms: u64) {
        let calls = &mut self.state.borrow_mut().calls;
        calls.iter_mut().filter(|call| call.deadline < world::now() + TIMEOUT_MS).for_each(|call| call.deadline += ms);
    }

    /// For when nothing can happen before `next`.
    pub(super) fn require_on_time(&self, next: u64) {
        for Call { what, deadline, .. } in self.state.borrow().calls.iter().filter(|call| call.is_open()) {
            let who = self.process.label();
            require!(next <= deadline + GRACE_MS, "deadline: {who}'s {what} was due at {deadline} ms, and goes on");
        }
    }

    /// For a closure to hold, which shows whether the client has let go of it.
    pub(super) fn lend(&self) -> Arc<()> {
        self.state.borrow().lent.clone()
    }

    pub(super) fn keeps_a_closure(&self) -> bool {
        Arc::strong_count(&self.state.borrow().lent) > 1
    }

    pub(super) fn kill(&self) {
        self.process.kill();
        let mut state = self.state.borrow_mut();
        (state.is_dead, state.beginning) = (true, None);
    }

    pub(super) fn is_dead(&self) -> bool {
        self.state.borrow().is_dead
    }

    /// It has met a fault that may keep it from deleting what it should.
    pub(super) fn may_leave_objects(&self) {
        self.state.borrow_mut().is_excused = true;
    }

    pub(super) fn is_excused(&self) -> bool {
        self.state.borrow().is_excused
    }
}
