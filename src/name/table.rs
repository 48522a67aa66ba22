//! One client's lines, and a caller's membership of one. This is where a line meets the clock, and wakes its callers.

use super::caller::{AcquireParams, Step, Want};
use super::memory::Memories;
use super::state::{Line, Now};
use crate::base::sync::{lock, next_order, unless};
use crate::register::bucket::{Bucket, Queue};
use crate::register::keys::{Kind, RecordId};
use event_listener::{Event, EventListener};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// Not every host's timers reach further.
const LONGEST_SLEEP_MS: u64 = 3_600_000;

#[derive(Default)]
pub(crate) struct Lines {
    /// Those that have callers, by key.
    open: Mutex<BTreeMap<String, Box<Open>>>,
    memories: Arc<Mutex<Memories>>,
    client: u64,
}

struct Open {
    line: Line,
    wakers: BTreeMap<u64, Arc<Event>>,
}

impl Lines {
    /// For a client whose memories outlast it, among those of others.
    #[cfg(feature = "js")]
    pub(crate) fn sharing(memories: Arc<Mutex<Memories>>, client: u64) -> Self {
        Self { open: Mutex::default(), memories, client }
    }

    /// Gives the line of `id` an input, and wakes the callers that it names.
    pub(crate) fn with<T>(&self, bucket: &Bucket, id: &RecordId, input: impl FnOnce(&mut Line, &Now<'_>) -> T) -> T {
        self.with_open(bucket, id, |open, now| input(&mut open.line, now))
    }

    fn with_open<T>(&self, bucket: &Bucket, id: &RecordId, input: impl FnOnce(&mut Open, &Now<'_>) -> T) -> T {
        let (mut lines, key) = (lock(&self.open), || (self.client, id.key.clone()));
        let open = match lines.get_mut(&id.key) {
            Some(open) => open,
            None => {
                let line = Line::new(lock(&self.memories).take(&key()));
                lines.entry(id.key.clone()).or_insert(Box::new(Open { line, wakers: BTreeMap::new() }))
            }
        };
        let moment = bucket.now();
        let now = Now {
            ms: moment.monotonic.max(open.line.memory.rang_at_ms),
            moment,
            order: next_order(),
            timeout_ms: bucket.timeout_ms,
            clock_slack_ms: bucket.capabilities().clock_slack_ms,
            throttled: bucket.capabilities().one_write_a_second || open.line.memory.is_throttled(moment),
            // With no source of randomness, every write fails for want of an id.
            random: &|| bucket.host.random().unwrap_or(0),
        };
        let output = input(open, &now);
        let woken: Vec<_> = open.line.woken.drain(..).filter_map(|id| open.wakers.get(&id).cloned()).collect();
        if open.wakers.is_empty()
            && let Some(memory) =
                lines.remove(&id.key).and_then(|open| open.line.memory.at_rest(id.kind == Kind::Lease))
        {
            lock(&self.memories).keep(key(), memory);
        }
        drop(lines);
        woken.iter().for_each(|waker| _ = waker.notify(usize::MAX));
        output
    }

    pub(crate) fn join<'a>(
        &'a self,
        bucket: &'a Bucket,
        record: &'a RecordId,
        want: Want,
        params: AcquireParams,
    ) -> Member<'a> {
        let waker = Arc::new(Event::new());
        let id = self.with_open(bucket, record, |open, now| {
            let id = open.line.arrive(want, params, now);
            open.wakers.insert(id, waker.clone());
            id
        });
        Member { lines: self, bucket, record, id, waker }
    }
}

/// A caller in a line. Dropping it leaves, and whatever it had under way falls to another.
pub(crate) struct Member<'a> {
    lines: &'a Lines,
    bucket: &'a Bucket,
    pub(crate) record: &'a RecordId,
    pub(crate) id: u64,
    waker: Arc<Event>,
}

impl Member<'_> {
    pub(crate) fn with<T>(&self, input: impl FnOnce(&mut Line, &Now<'_>) -> T) -> T {
        self.lines.with(self.bucket, self.record, input)
    }

    /// What to do, and what ends it early if it is a wait.
    pub(crate) fn next(&self, stopped: bool) -> (Step, EventListener) {
        let woken = self.listen();
        (self.with(|line, now| line.next(self.id, stopped, now)), woken)
    }

    pub(crate) fn listen(&self) -> EventListener {
        self.waker.listen()
    }

    /// The line's time, which a stalled clock cannot hold back.
    pub(crate) fn now_ms(&self) -> u64 {
        self.with(|_, now| now.ms)
    }

    /// What is left of its wait.
    pub(crate) fn left_ms(&self) -> u64 {
        self.with(|line, now| line.caller(self.id).until_ms().saturating_sub(now.ms))
    }

    pub(crate) async fn wait(&self, until_ms: u64, woken: EventListener) {
        let (woken, now_ms) = (self.bucket.queued(Queue::Line, woken), self.now_ms());
        let until_ms = until_ms.min(now_ms + LONGEST_SLEEP_MS);
        if unless(woken, self.bucket.host.sleep(until_ms.saturating_sub(now_ms))).await.is_some() {
            self.with(|line, _| line.memory.rang_at_ms = line.memory.rang_at_ms.max(until_ms));
        }
    }

    /// Gives the last part of the key of its place, if that is now to be deleted.
    pub(crate) fn leave(&self) -> Option<String> {
        self.lines.with_open(self.bucket, self.record, |open, now| {
            open.wakers.remove(&self.id);
            open.line.leave(self.id, now)
        })
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}
