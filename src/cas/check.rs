//! Proof that a store enforces conditions. One that ignores them would give every caller the lease.

use super::bucket::Bucket;
use super::retry::Budget;
use crate::base::error::{Error, ErrorCode, Result};
use crate::store::{Action, Body, Condition, Fault, ObjectHeaders};

const PROBE: &str = "check.json";
const COPY_PROBE: &str = "check-copy.json";
const PROBE_BODY: &[u8] = b"{\"format\":1,\"about\":\"bucket-lease tests conditional writes on this object\"}";

/// Passes at once if the store is known to be safe, or the caller has opted out.
pub(crate) async fn ensure_safe(bucket: &Bucket, subject: &str) -> Result<()> {
    if !bucket.check_store || bucket.capabilities().trusted || bucket.store.quirks.get().passed_check {
        return Ok(());
    }
    if let Some(header) = ignored_condition(Budget::new(bucket, subject), PROBE, None).await? {
        return Err(Error::new(
            ErrorCode::UnsafeStore,
            format!(
                "This store accepted a write that {header} should have stopped, so it would let two callers win. Use \
                 one that enforces conditional writes, such as AWS S3, R2 or MinIO."
            ),
        ));
    }
    bucket.store.quirks.learn(|quirks| quirks.passed_check = true);
    Ok(())
}

/// Whether a copy is known or proved to honour conditions on its destination.
pub(crate) async fn copies_safely(bucket: &Bucket, subject: &str) -> bool {
    if let Some(known) = bucket.capabilities().conditional_copy.or(bucket.store.quirks.get().conditional_copy) {
        return known;
    }
    let source = bucket.layout.probe(PROBE);
    let verdict = match ignored_condition(Budget::new(bucket, subject), COPY_PROBE, Some(&source)).await {
        Err(error) if error.code() == ErrorCode::Unavailable => None,
        probed => Some(matches!(probed, Ok(None))),
    };
    bucket.store.quirks.learn(|quirks| quirks.conditional_copy = verdict);
    verdict == Some(true)
}

/// Writes `file` under conditions that must fail, by copying `source` if given, and names the one that did not.
///
/// One at a time: the wrong `If-Match` proves something only once the object is known to exist.
async fn ignored_condition(mut budget: Budget<'_>, file: &str, source: Option<&str>) -> Result<Option<&'static str>> {
    let bucket = budget.bucket;
    let (key, body) = (bucket.layout.probe(file), Body::from(PROBE_BODY.to_vec()));
    let headers = ObjectHeaders::new().content_type("application/json").cache_control("no-store");
    // A copy is also refused when its source is missing, which proves nothing. Looked at first, because another
    // client may create it at any moment.
    if let Some(source) = source
        && budget.request(source, &Action::Head).await?.object.is_none()
    {
        return Ok(Some("a missing source"));
    }
    let wrong = bucket.store.backend.unused_version();
    let mut condition = Condition::Absent;
    let mut created = false;
    loop {
        let action = match source {
            Some(from) => Action::Copy { from, condition },
            None => Action::Put { body: &body, headers: &headers, condition },
        };
        match (budget.request(&key, &action).await, condition) {
            (Ok(_), Condition::Absent) if !created => created = true,
            (Ok(_), Condition::Absent) => return Ok(Some("If-None-Match")),
            (Ok(_), _) => return Ok(Some("If-Match")),
            (Err(Fault::PreconditionFailed), Condition::Absent) => condition = bucket.unchanged_from(Some(&wrong)),
            (Err(Fault::PreconditionFailed), _) => return Ok(None),
            (Err(fault), _) => return Err(fault.into()),
        }
    }
}
