//! What the core needs from its surroundings: clocks, timers, randomness and somewhere to run a heartbeat.

use std::pin::Pin;

/// A boxed future that is `Send` everywhere but on wasm.
#[cfg(not(target_family = "wasm"))]
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
/// A boxed future that is `Send` everywhere but on wasm.
#[cfg(target_family = "wasm")]
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// `Send`, except on wasm, where JavaScript's values cannot be.
#[cfg(not(target_family = "wasm"))]
pub trait MaybeSend: Send {}
#[cfg(not(target_family = "wasm"))]
impl<T: Send + ?Sized> MaybeSend for T {}
/// `Send`, except on wasm, where JavaScript's values cannot be.
#[cfg(target_family = "wasm")]
pub trait MaybeSend {}
#[cfg(target_family = "wasm")]
impl<T: ?Sized> MaybeSend for T {}

/// `Sync`, except on wasm, where JavaScript's values cannot be.
#[cfg(not(target_family = "wasm"))]
pub trait MaybeSync: Sync {}
#[cfg(not(target_family = "wasm"))]
impl<T: Sync + ?Sized> MaybeSync for T {}
/// `Sync`, except on wasm, where JavaScript's values cannot be.
#[cfg(target_family = "wasm")]
pub trait MaybeSync {}
#[cfg(target_family = "wasm")]
impl<T: ?Sized> MaybeSync for T {}

/// The core's only source of time, randomness and background work.
///
/// The `reqwest` feature brings one. Write your own for another executor, or for tests on virtual time.
pub trait Host: MaybeSend + MaybeSync {
    /// Milliseconds since the Unix epoch. It may be wrong, and may jump.
    fn wall_ms(&self) -> u64;

    /// Milliseconds since any fixed moment. It never goes back, but may stall while the process is frozen.
    fn monotonic_ms(&self) -> u64;

    /// Completes after about `ms` milliseconds. Dropping the future cancels the timer.
    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()>;

    /// 128 fresh random bits, or `None` if there are none to be had.
    ///
    /// Draw them from the system each time: a restored snapshot would repeat a seeded generator's output.
    fn random(&self) -> Option<u128>;

    /// Runs a lease's heartbeat, or its release on drop, in the background. It ends by itself with the lease.
    fn spawn(&self, heartbeat: BoxFuture<'static, ()>);
}
