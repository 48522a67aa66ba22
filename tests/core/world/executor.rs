//! One thread's tasks and virtual time. Time moves only when every task is waiting, so requests take none.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

/// A whole second in January 2027.
pub(crate) const START_MS: u64 = 1_800_000_000_000;
/// Turns an endless loop into a failure.
const MAX_ROUNDS: usize = 200_000;

thread_local! {
    static ELAPSED_MS: Cell<u64> = const { Cell::new(0) };
    static NEXT_TIMER: Cell<Option<u64>> = const { Cell::new(None) };
    static SPAWNED: RefCell<Vec<Pin<Box<dyn Future<Output = ()>>>>> = RefCell::default();
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// Runs a test, and whatever it spawns until it ends.
pub(crate) fn run(test: impl Future<Output = ()>) {
    ELAPSED_MS.set(0);
    SPAWNED.take();
    let woken = Arc::new(Woken(AtomicBool::new(false)));
    let waker = Waker::from(woken.clone());
    let (mut test, mut tasks, cx) = (pin!(test), Vec::new(), &mut Context::from_waker(&waker));
    for _ in 0..MAX_ROUNDS {
        NEXT_TIMER.set(None);
        if test.as_mut().poll(cx).is_ready() {
            return;
        }
        tasks.extend(SPAWNED.take());
        tasks.retain_mut(|task| task.as_mut().poll(cx).is_pending());
        if !woken.0.swap(false, Relaxed) && SPAWNED.with_borrow(Vec::is_empty) {
            ELAPSED_MS.set(NEXT_TIMER.get().expect("every task is waiting, and none for a timer"));
        }
    }
    panic!("the test never ends");
}

/// The true time since the test began.
pub(crate) fn elapsed_ms() -> u64 {
    ELAPSED_MS.get()
}

pub(crate) fn sleep(ms: u64) -> impl Future<Output = ()> + Send {
    let due = elapsed_ms().saturating_add(ms);
    poll_fn(move |_| {
        if elapsed_ms() >= due {
            return Poll::Ready(());
        }
        NEXT_TIMER.set(Some(NEXT_TIMER.get().map_or(due, |next| next.min(due))));
        Poll::Pending
    })
}

/// Waits for `check` to give something. Every task is polled in every round, so no waker is kept.
pub(crate) fn until<T>(mut check: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    poll_fn(move |cx| {
        let Some(found) = check() else { return Poll::Pending };
        // What follows may be what another task is waiting for.
        cx.waker().wake_by_ref();
        Poll::Ready(found)
    })
}

/// Starts `work` beside the test. It goes on whether or not its result is awaited.
pub(crate) fn spawn<T: 'static, Work: Future<Output = T> + 'static>(
    work: Work,
) -> impl Future<Output = T> + use<T, Work> {
    let slot = Rc::new(Cell::new(None));
    let result = slot.clone();
    let task = async move {
        slot.set(Some(work.await));
        nudge();
    };
    SPAWNED.with_borrow_mut(|spawned| spawned.push(Box::pin(task)));
    until(move || result.take())
}

/// Starts them all. `join_all` would poll a large crowd only when woken, which these timers do not do.
pub(crate) async fn each<T: 'static>(works: impl Iterator<Item: Future<Output = T> + 'static>) -> Vec<T> {
    let mut results = Vec::new();
    for result in Vec::from_iter(works.map(spawn)) {
        results.push(result.await);
    }
    results
}

/// Has every task polled again before time moves.
pub(crate) fn nudge() {
    SPAWNED.with_borrow_mut(|spawned| spawned.push(Box::pin(async {})));
}
