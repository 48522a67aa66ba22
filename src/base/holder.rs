//! The holder that a status or a `Busy` error names.

use super::json::Json;

/// Who holds a lease.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Holder {
    /// The label that the holder's client was built with.
    pub label: String,
    /// Milliseconds since the epoch, by the holder's clock.
    pub acquired_at_ms: u64,
    /// What is left of the ttl, to about a second. `None` if the store reports no time.
    pub remaining_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) info: Option<Json>,
}
