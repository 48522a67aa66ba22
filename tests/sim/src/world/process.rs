//! A process: its clocks, and its client.

use super::{EPOCH_MS, WORLD, World, with};
use bucket_lease::{BoxFuture, Host, Leases, LeasesBuilder, Limits};

/// A clock that keeps true time runs at this rate.
pub(super) const TRUE_RATE: u64 = 10_000;

/// One life of one process. A restart is a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Process(pub(super) usize);

pub(super) struct Node {
    pub(super) rate: u64,
    pub(super) wall_offset_ms: i64,
    /// Its monotonic clock may stall. Then its wall clock never goes back, since a holder needs one clock that ticks.
    pub(super) may_stall: bool,
    pub(super) paused_until: u64,
    pub(super) cut_off_until: u64,
    /// The monotonic clock counts from here, which each stall moves on.
    origin: u64,
    stalled_until: u64,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            rate: TRUE_RATE,
            wall_offset_ms: 0,
            may_stall: false,
            paused_until: 0,
            cut_off_until: 0,
            origin: 0,
            stalled_until: 0,
        }
    }
}

impl Node {
    pub(super) fn monotonic(&self, now: u64) -> u64 {
        (now.max(self.stalled_until) - self.origin) * self.rate / TRUE_RATE
    }

    /// The true time at which the monotonic clock will first show `monotonic`.
    pub(super) fn time_of(&self, monotonic: u64) -> u64 {
        self.origin + (monotonic * TRUE_RATE).div_ceil(self.rate)
    }
}

impl World {
    pub(super) fn pause(&mut self, process: Process, ms: u64, stall: bool) {
        let node = &mut self.nodes[process.0];
        node.paused_until = self.now + ms;
        if stall {
            (node.origin, node.stalled_until) = (node.origin + ms, node.paused_until);
        }
        self.note(process, || format!("! paused for {ms} ms{}", if stall { ", monotonic clock stalled" } else { "" }));
    }

    pub(super) fn kill(&mut self, process: Process) {
        self.note(process, || "! killed".to_owned());
        self.executor.remove(|owner| owner == process);
    }

    pub(super) fn kill_all(&mut self) {
        self.note(Process::OUTSIDE, || "! every process killed".to_owned());
        self.executor.remove(|owner| owner != Process::OUTSIDE);
    }

    pub(super) fn shift_wall_clock(&mut self, process: Process, ms: i64) {
        self.note(process, || format!("! wall clock moved by {ms} ms"));
        self.nodes[process.0].wall_offset_ms += ms;
    }
}

impl Process {
    /// Where the main task and the network run. It keeps true time, and no random fault stops it.
    pub const OUTSIDE: Self = Self(0);

    pub fn start() -> Self {
        with(|world| {
            let process = Self(world.nodes.len());
            world.nodes.push(Node { origin: world.now, ..Node::default() });
            world.spoil_clocks(process);
            process
        })
    }

    pub fn current() -> Self {
        with(|world| world.executor.running)
    }

    pub fn label(self) -> String {
        if self == Self::OUTSIDE { "-".to_owned() } else { format!("p{}", self.0) }
    }

    /// A client on this process's clocks, whose requests go to the simulated bucket.
    pub fn client(self) -> LeasesBuilder {
        self.client_with(Limits::new())
    }

    pub fn client_with(self, limits: Limits) -> LeasesBuilder {
        let model = with(|world| world.setup.store.clone());
        let store = super::dialects::open(&model, self).and_then(|store| store.limits(limits));
        Leases::builder(store.expect("the model's endpoint is valid")).host(self).label(self.label())
    }

    /// Holds up the tasks that were [spawned](Self::spawn) in it.
    pub fn pause(self, ms: u64) {
        with(|world| world.pause(self, ms, false));
    }

    /// The same, with both of its clocks standing still, as in a paused VM.
    pub fn suspend(self, ms: u64) {
        with(|world| world.pause(self, ms, true));
        self.shift_wall_clock(-(ms as i64));
    }

    /// Every process so far.
    pub fn all() -> Vec<Self> {
        with(|world| (1..world.nodes.len()).map(Self).collect())
    }

    /// Pauses it, or makes its pause last, until this true time. Its monotonic clock may stall.
    pub fn pause_until(self, until: u64) {
        with(|world| {
            let node = &mut world.nodes[self.0];
            let from = node.paused_until.max(world.now);
            node.paused_until = until.max(from);
            let stall = node.may_stall && world.rng.bool() && (from == world.now || from == node.stalled_until);
            if stall {
                (node.origin, node.stalled_until) = (node.origin + node.paused_until - from, node.paused_until);
            }
            world.note(self, || format!("! paused until {}{}", until / 1000, if stall { ", stalled" } else { "" }));
        });
    }

    pub fn any_is_paused() -> bool {
        with(|world| world.nodes.iter().any(|node| node.paused_until > world.now))
    }

    pub fn kill(self) {
        with(|world| world.kill(self));
    }

    pub fn kill_all() {
        with(World::kill_all);
    }

    pub fn shift_wall_clock(self, ms: i64) {
        with(|world| world.shift_wall_clock(self, ms));
    }

    /// How long `ms` on this process's clocks truly lasts.
    pub fn true_duration(self, ms: u64) -> u64 {
        with(|world| ms * TRUE_RATE / world.nodes[self.0].rate)
    }
}

/// A dropped call reads the clocks as it leaves, even as the world kills its process or ends. Nobody hears that one.
fn read_clock(read: impl FnOnce(&World) -> u64) -> u64 {
    WORLD.with(|world| world.try_borrow().ok()?.as_ref().map(read)).unwrap_or(0)
}

impl Host for Process {
    fn wall_ms(&self) -> u64 {
        read_clock(|world| {
            let node = &world.nodes[self.0];
            (EPOCH_MS + world.now * node.rate / TRUE_RATE).saturating_add_signed(node.wall_offset_ms)
        })
    }

    fn monotonic_ms(&self) -> u64 {
        read_clock(|world| world.nodes[self.0].monotonic(world.now))
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(self.timer(ms))
    }

    fn random(&self) -> Option<u128> {
        Some(with(|world| world.rng.u128(..)))
    }

    fn spawn(&self, heartbeat: BoxFuture<'static, ()>) {
        // A call that goes with its killed process, or with the world, gets no chance to tidy up.
        if WORLD.with(|world| world.try_borrow().is_ok_and(|world| world.is_some())) {
            with(|world| world.executor.add(*self, heartbeat));
        }
    }
}
