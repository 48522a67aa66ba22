//! How long a request takes.

use fastrand::Rng;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;

/// The 99th percentile of a normal distribution, in standard deviations.
const Z_99: f64 = 2.326;

#[derive(Clone)]
pub enum Latency {
    /// Each way, in ms.
    Even(RangeInclusive<u64>),
    /// There and back. The store acts halfway.
    Lognormal { median_ms: f64, p99_ms: f64 },
}

impl Latency {
    // Chris Douglas's measurements of conditional writes: github.com/cdouglas/endive
    pub const S3: Self = Self::Lognormal { median_ms: 23.0, p99_ms: 78.0 };
    pub const AZURE: Self = Self::Lognormal { median_ms: 75.0, p99_ms: 4_300.0 };
    pub const GOOGLE: Self = Self::Lognormal { median_ms: 170.0, p99_ms: 6_500.0 };

    /// The way there and the way back, in ms.
    pub(super) fn draw(&self, rng: &mut Rng) -> (u64, u64) {
        match self {
            Self::Even(range) => (rng.u64(range.clone()), rng.u64(range.clone())),
            Self::Lognormal { median_ms, p99_ms } => {
                // The Box-Muller transform.
                let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
                let ms = (median_ms * (p99_ms / median_ms).powf(normal / Z_99)).round() as u64;
                (ms / 2, ms - ms / 2)
            }
        }
    }
}
