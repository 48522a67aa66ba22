//! The machine's own clocks, timers and randomness.

use super::platform;
use crate::base::host::{BoxFuture, Host};
use std::sync::LazyLock;
use web_time::{Instant, SystemTime};

/// The system's clocks and randomness, with timers and heartbeats on tokio, or on JavaScript's event loop on wasm.
///
/// Natively it must be used inside a tokio runtime that has timers enabled, as `#[tokio::main]` gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemHost;

#[allow(clippy::disallowed_methods, reason = "this is the Host")]
impl Host for SystemHost {
    fn wall_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
    }

    fn monotonic_ms(&self) -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_millis() as u64
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(platform::sleep(ms))
    }

    fn random(&self) -> Option<u128> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).ok()?;
        Some(u128::from_le_bytes(bytes))
    }

    fn spawn(&self, heartbeat: BoxFuture<'static, ()>) {
        platform::spawn(heartbeat);
    }
}
