//! Points in time on both of a host's clocks, since either can stall and one can jump.

use super::host::Host;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
pub(crate) struct Moment {
    pub(crate) wall: u64,
    pub(crate) monotonic: u64,
}

impl Moment {
    pub(crate) fn now(host: &dyn Host) -> Self {
        Self { wall: host.wall_ms(), monotonic: host.monotonic_ms() }
    }

    pub(crate) fn plus(self, ms: u64) -> Self {
        Self { wall: self.wall.saturating_add(ms), monotonic: self.monotonic.saturating_add(ms) }
    }

    /// The earlier reading of each clock.
    pub(crate) fn or_sooner(self, other: Self) -> Self {
        Self { wall: self.wall.min(other.wall), monotonic: self.monotonic.min(other.monotonic) }
    }

    /// The time until `later` by whichever clock says less. A holder's time is up when either clock says so, and a
    /// watcher has waited only as long as both say.
    pub(crate) fn until(self, later: Self) -> u64 {
        later.wall.saturating_sub(self.wall).min(later.monotonic.saturating_sub(self.monotonic))
    }

    /// The time since `earlier` by whichever clock says more.
    pub(crate) fn since(self, earlier: Self) -> u64 {
        self.wall.saturating_sub(earlier.wall).max(self.monotonic.saturating_sub(earlier.monotonic))
    }
}

pub(crate) fn jitter(host: &dyn Host, ms: u64) -> u64 {
    host.random().map_or(ms, |bits| spread(ms, bits))
}

/// `ms`, give or take half, by some random `bits`.
pub(crate) fn spread(ms: u64, bits: u128) -> u64 {
    ms / 2 + bits as u64 % ms.saturating_add(1)
}
