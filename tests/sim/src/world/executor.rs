//! Runs tasks in a seeded order, and moves time on when none can run.

use super::{Process, World, fail, with};
use futures_channel::oneshot;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

type Work = Pin<Box<dyn Future<Output = ()>>>;
type ReadyList = Arc<Mutex<Vec<u64>>>;

pub(super) struct Task {
    process: Process,
    call: u64,
    waker: Waker,
    /// Absent while it is being polled.
    work: Option<Work>,
}

enum Alarm {
    Timer { process: Process, due_monotonic: u64, ring: oneshot::Sender<()> },
    Resume(Waker),
}

#[derive(Default)]
pub(super) struct Executor {
    tasks: BTreeMap<u64, Task>,
    ready: ReadyList,
    alarms: BTreeMap<(u64, u64), Alarm>,
    last_id: u64,
    pub(super) running: Process,
    pub(super) running_call: u64,
    /// Woken when no task can run, in place of moving time on.
    pub(super) when_settled: Option<oneshot::Sender<()>>,
}

struct TaskWaker(u64, ReadyList);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let mut ready = self.1.lock().unwrap();
        if !ready.contains(&self.0) {
            ready.push(self.0);
        }
    }
}

impl Executor {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn add(&mut self, process: Process, work: Work) {
        let id = self.next_id();
        let waker = Waker::from(Arc::new(TaskWaker(id, self.ready.clone())));
        waker.wake_by_ref();
        self.tasks.insert(id, Task { process, call: id, waker, work: Some(work) });
    }

    pub(super) fn remove(&mut self, doomed: impl Fn(Process) -> bool) {
        self.tasks.retain(|_, task| !doomed(task.process));
    }

    pub(super) fn processes_are_idle(&self) -> bool {
        self.tasks.values().all(|task| task.process == Process::OUTSIDE)
    }

    /// The time and the id of the first timer that the process still waits for.
    pub(super) fn first_timer(&mut self, of: Process) -> Option<(u64, u64)> {
        self.alarms.retain(|_, alarm| !matches!(alarm, Alarm::Timer { ring, .. } if ring.is_canceled()));
        let is_its = |alarm: &Alarm| matches!(alarm, Alarm::Timer { process, .. } if *process == of);
        self.alarms.iter().find(|(_, alarm)| is_its(alarm)).map(|(key, _)| *key)
    }

    pub(super) fn ring(&mut self, timer: (u64, u64)) {
        if let Some(Alarm::Timer { ring, .. }) = self.alarms.remove(&timer) {
            _ = ring.send(());
        }
    }

    fn set_alarm(&mut self, at: u64, alarm: Alarm) {
        let id = self.next_id();
        self.alarms.insert((at, id), alarm);
    }
}

impl World {
    fn set_timer(&mut self, process: Process, due_monotonic: u64, ring: oneshot::Sender<()>) {
        let at = self.nodes[process.0].time_of(due_monotonic).max(self.now);
        self.executor.set_alarm(at, Alarm::Timer { process, due_monotonic, ring });
    }

    /// Rings the next alarm. False if there is none.
    fn advance(&mut self) -> bool {
        let Some(((at, _), alarm)) = self.executor.alarms.pop_first() else { return false };
        // It is overdue if time has been moved by hand.
        self.now = self.now.max(at);
        match alarm {
            Alarm::Resume(waker) => waker.wake(),
            // The clock has stalled since the timer was set.
            Alarm::Timer { process, due_monotonic, ring } if self.nodes[process.0].monotonic(at) < due_monotonic => {
                self.set_timer(process, due_monotonic, ring);
            }
            Alarm::Timer { ring, .. } => _ = ring.send(()),
        }
        true
    }

    /// Takes out a task that may run now, after giving fate a chance to stop its process.
    fn next_task(&mut self) -> Option<(u64, Work, Waker)> {
        loop {
            let id = {
                let mut ready = self.executor.ready.lock().unwrap();
                let waiting = ready.len() as u64;
                (waiting > 0).then(|| ready.swap_remove(self.rng.u64(0..waiting) as usize))
            };
            let Some(id) = id else {
                if self.executor.when_settled.take().is_some_and(|settled| settled.send(()).is_ok()) || self.advance() {
                    continue;
                }
                return None;
            };
            let Some(process) = self.executor.tasks.get(&id).map(|task| task.process) else { continue };
            if process != Process::OUTSIDE && self.nodes[process.0].paused_until <= self.now {
                self.disturb(process);
            }
            let Some(task) = self.executor.tasks.get_mut(&id) else { continue };
            let (waker, paused_until) = (task.waker.clone(), self.nodes[process.0].paused_until);
            if paused_until > self.now {
                self.executor.set_alarm(paused_until, Alarm::Resume(waker));
            } else if let Some(work) = task.work.take() {
                (self.executor.running, self.executor.running_call) = (process, task.call);
                return Some((id, work, waker));
            }
        }
    }
}

pub(super) fn block_on<T: 'static>(main: impl Future<Output = T> + 'static) -> Option<T> {
    let mut output = Process::OUTSIDE.launch(main);
    let (observer, max_steps) = with(|world| (world.setup.observer, world.setup.max_steps));
    for _ in 0..max_steps {
        let Some((id, mut work, waker)) = with(World::next_task) else {
            fail("deadlock: every task waits, and no timer is set".to_owned());
            return None;
        };
        let finished = work.as_mut().poll(&mut Context::from_waker(&waker)).is_ready();
        with(|World { executor, .. }| match executor.tasks.get_mut(&id) {
            Some(task) if !finished => (task.work, task.call) = (Some(work), executor.running_call),
            _ => drop(executor.tasks.remove(&id)),
        });
        observer.stepped();
        match output.try_recv() {
            Ok(None) if with(|world| world.failure.is_none()) => {}
            ended => return ended.ok().flatten(),
        }
    }
    fail(format!("spinning: not finished after {max_steps} steps"));
    None
}

impl Process {
    fn launch<T: 'static>(self, work: impl Future<Output = T> + 'static) -> oneshot::Receiver<T> {
        let (finish, output) = oneshot::channel();
        with(|world| world.executor.add(self, Box::pin(async { _ = finish.send(work.await) })));
        output
    }

    /// Starts `work` in this process. The result is `None` if the process is killed first, and need not be awaited.
    pub fn spawn<T: 'static, Work: Future<Output = T> + 'static>(
        self,
        work: Work,
    ) -> impl Future<Output = Option<T>> + use<T, Work> {
        let output = self.launch(work);
        async { output.await.ok() }
    }

    /// Waits `ms` by this process's monotonic clock.
    pub(super) fn timer(self, ms: u64) -> impl Future<Output = ()> + Send {
        let (ring, rung) = oneshot::channel();
        with(|world| world.set_timer(self, world.nodes[self.0].monotonic(world.now) + ms, ring));
        async { _ = rung.await }
    }
}

/// Starts `work` in the current process.
pub fn spawn(work: impl Future<Output = ()> + 'static) {
    with(|world| world.executor.add(world.executor.running, Box::pin(work)));
}

/// Waits by the current process's clock.
pub fn sleep(ms: u64) -> impl Future<Output = ()> + Send {
    Process::current().timer(ms)
}

/// A new number, which the current task's requests carry from now on as [`Request::call`](super::Request::call).
pub fn begin_call() -> u64 {
    with(|World { executor, .. }| {
        executor.running_call = executor.next_id();
        executor.running_call
    })
}
