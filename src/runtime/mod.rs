//! A transport and a host for Rust programs: tokio natively, the JavaScript event loop on wasm.

#[cfg(any(test, target_family = "wasm"))]
mod cache_mode;
mod errors;
mod host;
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
#[cfg_attr(target_family = "wasm", path = "web.rs")]
mod platform;
#[cfg(all(test, not(target_family = "wasm")))]
mod tests;
mod transport;

pub use host::SystemHost;
pub use transport::ReqwestTransport;
