//! Proof that a store enforces conditions. One that ignores them would give every caller the lease.

use super::bucket::{Bucket, Queue};
use super::retry::{Budget, LATE_MS};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::flight::Role;
use crate::base::sync::unless;
use crate::store::{Action, Body, Condition, ObjectHeaders, StoreError, Version};

const PROBE: &str = "check.json";
const COPY_PROBE: &str = "check-copy.json";
const ROUNDS: usize = 3;
const PROBE_BODY: &[u8] = b"{\"format\":1,\"about\":\"bucket-lease tests conditional writes on this object\"}";

/// Passes at once if the caller has opted out, or has no wish and the store is known to be safe.
pub(crate) async fn ensure_safe(bucket: &Bucket, subject: &str) -> Result<()> {
    if !bucket.check_store.unwrap_or(!bucket.capabilities().trusted) || bucket.store.quirks.get().passed_check {
        return Ok(());
    }
    Box::pin(check_or_follow(bucket, subject)).await
}

/// Concurrent callers share one check, for as long as one request may take.
async fn check_or_follow(bucket: &Bucket, subject: &str) -> Result<()> {
    let mut budget = Budget::new(bucket, subject);
    let patience_ms = budget.attempt_ms();
    let role = unless(bucket.host.sleep(patience_ms), bucket.queued(Queue::Request, bucket.store.check.join())).await;
    match role {
        _ if bucket.store.quirks.get().passed_check => Ok(()),
        Some(Role::Lead(leader)) => {
            let checked = check(budget).await;
            leader.finish(checked.is_ok());
            checked
        }
        _ => {
            budget.charge(if role.is_none() { patience_ms } else { 0 });
            check(budget).await
        }
    }
}

async fn check(mut budget: Budget<'_>) -> Result<()> {
    let bucket = budget.bucket;
    let mut version = probe_version(&mut budget).await?;
    // The first round may create the probe.
    for _ in 0..ROUNDS {
        if let Some(header) = ignored_condition(&mut budget, PROBE, None).await? {
            return Err(unsafe_store(bucket, &format!("accepted a write that {header} should have stopped")));
        }
        // A `put` that ignores the version it is given, and compares one of its own, refuses whenever a rival writes.
        if std::mem::replace(&mut version, probe_version(&mut budget).await?) == version {
            bucket.store.quirks.learn(|quirks| quirks.passed_check = true);
            return Ok(());
        }
    }
    Err(unsafe_store(bucket, "keeps changing a key to which every write should be refused"))
}

/// Only of a custom store.
async fn probe_version(budget: &mut Budget<'_>) -> Result<Option<Version>> {
    if !budget.bucket.capabilities().is_custom {
        return Ok(None);
    }
    Ok(budget.request(&budget.bucket.layout.probe(PROBE), &Action::Head).await?.object.map(|object| object.version))
}

fn unsafe_store(bucket: &Bucket, what: &str) -> Error {
    let advice = if bucket.capabilities().is_custom {
        "Its `put` must write only if the key is at the version that it is given, or is absent if it is given none."
    } else {
        "Use one that enforces conditional writes, such as AWS S3, R2 or MinIO."
    };
    Error::new(ErrorCode::UnsafeStore, format!("This store {what}, so it would let two callers win. {advice}"))
}

/// Whether the store refuses a wrong version in the alternate form. One that ignored it would never refuse again.
pub(crate) async fn enforces_alternate_form(bucket: &Bucket, subject: &str) -> bool {
    if let Some(known) = bucket.store.quirks.get().alternate_form_enforced {
        return known;
    }
    let mut budget = Budget::new(bucket, subject);
    budget.alternate_form = true;
    let verdict = verdict(ignored_condition(&mut budget, PROBE, None).await);
    bucket.store.quirks.learn(|quirks| quirks.alternate_form_enforced = verdict);
    verdict == Some(true)
}

/// `None` if the probe should be tried again later.
fn verdict(probed: Result<Option<&str>>) -> Option<bool> {
    match probed {
        Err(error) if error.code() == ErrorCode::Unavailable => None,
        probed => Some(matches!(probed, Ok(None))),
    }
}

/// Whether a copy is known or proved to honour conditions on its destination.
pub(crate) async fn copies_safely(bucket: &Bucket, subject: &str) -> bool {
    if let Some(known) = bucket.capabilities().conditional_copy.or(bucket.store.quirks.get().conditional_copy) {
        return known;
    }
    let source = bucket.layout.probe(PROBE);
    let verdict = verdict(ignored_condition(&mut Budget::new(bucket, subject), COPY_PROBE, Some(&source)).await);
    bucket.store.quirks.learn(|quirks| quirks.conditional_copy = verdict);
    verdict == Some(true)
}

/// Writes `file` under conditions that must fail, by copying `source` if given, and names the one that did not.
///
/// One at a time: the wrong `If-Match` proves something only once the object is known to exist.
async fn ignored_condition(budget: &mut Budget<'_>, file: &str, source: Option<&str>) -> Result<Option<&'static str>> {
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
    let mut condition = Condition::Absent;
    let mut written_at = None;
    loop {
        let action = match source {
            Some(from) => Action::Copy { from, condition },
            None => Action::Put { body: &body, headers: &headers, condition },
        };
        let sent = bucket.now();
        match (budget.request(&key, &action).await, condition) {
            // Unless it was written just now, a lifecycle rule may have removed it.
            (Ok(_), _) if written_at.is_none_or(|at| bucket.now().since(at) > LATE_MS) => written_at = Some(sent),
            (Ok(_), Condition::Absent) => return Ok(Some("If-None-Match")),
            (Ok(_), _) => return Ok(Some("If-Match")),
            (Err(StoreError::ConditionFailed), Condition::Absent) => {
                condition = Condition::Matches(bucket.store.unused_version.as_str())
            }
            (Err(StoreError::ConditionFailed), _) => return Ok(None),
            (Err(fault), _) => return Err(fault.into()),
        }
    }
}
