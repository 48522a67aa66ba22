//! Who is asking for leases, and how they want them.

use super::queue::Arrivals;
use crate::base::duration::{FOREVER, TTL};
use crate::base::error::{Error, Result};
use crate::base::json::{Json, MAX_SAFE_INTEGER};
use crate::base::line::Lines;
use crate::cas::bucket::Bucket;
use crate::cas::hints::PendingAcquire;
use crate::model::keys::RecordId;
use crate::model::record::{HolderEntry, Record, not_a_record};

const DEFAULT_LABEL: &str = "unnamed";
const MAX_LABEL_BYTES: usize = 256;
const DEFAULT_TTL_MS: u64 = 30_000;
/// A third of this is the shortest renewal interval that one write a second allows.
const MIN_THROTTLED_TTL_MS: u64 = 3_000;

pub(crate) struct Client {
    pub(crate) bucket: Bucket,
    pub(crate) label: String,
    pub(super) lanes: Lines<LaneEntry>,
    pub(super) arrivals: Arrivals,
}

/// A caller that is waiting for a lease, as a holder of the same client sees it.
#[derive(Default)]
pub(super) struct LaneEntry {
    /// `None` if it must acquire for itself.
    pub(super) wants: Option<AcquireParams>,
    /// The writes that would pass the lease on to it.
    pub(super) passed: Vec<PendingAcquire>,
}

impl Client {
    pub(crate) fn new(bucket: Bucket, label: Option<String>) -> Result<Self> {
        let label = label.unwrap_or_else(|| DEFAULT_LABEL.to_owned());
        if label.len() > MAX_LABEL_BYTES {
            return Err(Error::invalid("The label is over 256 bytes. Shorten it, and put details in `info`."));
        }
        Ok(Self { bucket, label, lanes: Lines::default(), arrivals: Arrivals::default() })
    }

    /// `base` with a new term of this client's. The caller sets the id of the write.
    pub(crate) fn acquired(&self, id: &RecordId, base: Record, params: &AcquireParams, repeat: bool) -> Result<Record> {
        if base.token >= MAX_SAFE_INTEGER {
            return Err(not_a_record(&id.key));
        }
        Ok(base.acquired(HolderEntry {
            id: self.bucket.nonce()?,
            label: self.label.clone(),
            ttl_ms: params.ttl_ms,
            acquired_at: self.bucket.host.wall_ms().min(MAX_SAFE_INTEGER),
            info: params.info.clone(),
            repeat,
            place: params.place.clone(),
            ..HolderEntry::default()
        }))
    }
}

#[derive(Clone)]
pub(crate) struct AcquireParams {
    pub(crate) ttl_ms: u64,
    pub(crate) wait_ms: u64,
    /// How long the heartbeat runs: 0 for none.
    pub(crate) renew_for_ms: u64,
    pub(crate) info: Option<Json>,
    /// The caller goes by the name's queue, which gives way and reports events on its behalf.
    pub(crate) fair: bool,
    /// Its place there.
    pub(crate) place: Option<String>,
    /// It revokes any holder.
    pub(crate) steal: bool,
}

impl Default for AcquireParams {
    fn default() -> Self {
        Self {
            ttl_ms: DEFAULT_TTL_MS,
            wait_ms: 0,
            renew_for_ms: FOREVER,
            info: None,
            fair: false,
            place: None,
            steal: false,
        }
    }
}

pub(crate) fn check_ttl(bucket: &Bucket, ttl_ms: u64) -> Result<()> {
    if TTL.check(ttl_ms)? < MIN_THROTTLED_TTL_MS && bucket.capabilities().one_write_a_second {
        return Err(Error::invalid(
            "This store allows one write a second to a key, so a ttl under 3 s could not be renewed. Use 3 s or more.",
        ));
    }
    Ok(())
}
