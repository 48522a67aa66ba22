//! When a holder's time is up: for the holder itself, and provably for everyone else.

use super::read::RecordRead;
use crate::base::time::Moment;
use crate::store::Version;
use serde::{Deserialize, Serialize};

/// Clocks may run at rates this far apart.
fn drift(ttl_ms: u64) -> u64 {
    ttl_ms.div_ceil(100)
}

/// Until when a holder may count on a write that it first sent at `sent`.
pub(crate) fn holder_deadline(sent: Moment, ttl_ms: u64) -> Moment {
    sent.plus(ttl_ms - drift(ttl_ms))
}

/// How long one version of a record has been seen unchanged.
///
/// Summed read by read, so that a wall clock that jumps back costs one interval rather than the length of the jump.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Watch {
    version: Version,
    unchanged_ms: u64,
    counted_to: Moment,
}

impl Watch {
    fn continued(earlier: Option<Self>, version: &Version, read: &RecordRead) -> Self {
        match earlier.filter(|watch| watch.version == *version) {
            Some(watch) if read.sent.monotonic <= watch.counted_to.monotonic => watch,
            Some(watch) => Self {
                unchanged_ms: watch.unchanged_ms + watch.counted_to.until(read.sent),
                counted_to: read.sent,
                ..watch
            },
            None => Self { version: version.clone(), unchanged_ms: 0, counted_to: read.arrived },
        }
    }
}

/// How much longer the record would have to stay unchanged before a takeover: 0 if it is free or has expired.
pub(crate) fn time_to_vacancy(read: &RecordRead, watch: &mut Option<Watch>, clock_slack_ms: u64) -> u64 {
    let earlier = watch.take();
    let (Some(version), Some(holder)) = (read.version(), read.record().and_then(|record| record.holder.as_ref()))
    else {
        return 0;
    };
    let ttl_ms = holder.ttl_ms;
    let watch = watch.insert(Watch::continued(earlier, version, read));
    let by_watching = (ttl_ms + drift(ttl_ms)).saturating_sub(watch.unchanged_ms);
    let by_store_clock = read.age_ms.map(|age| (ttl_ms + clock_slack_ms).saturating_sub(age));
    by_watching.min(by_store_clock.unwrap_or(u64::MAX))
}
