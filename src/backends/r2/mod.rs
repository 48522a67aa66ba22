//! A Worker's R2 binding.

#[cfg(feature = "r2-binding")]
mod binding;
#[cfg(feature = "r2-binding")]
mod clock;
#[cfg(feature = "r2-binding")]
mod options;
pub(crate) mod rules;

#[cfg(feature = "r2-binding")]
pub use binding::R2Binding;
