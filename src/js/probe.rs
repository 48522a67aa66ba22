//! For `doctor`: one try of one action, with no retry and no read-back to hide what the store did.

use super::input::ProbeCall;
use super::output::Probed;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::sync::unless;
use crate::record::format::MAX_RECORD_BYTES;
use crate::register::bucket::Bucket;
use crate::store::{Action, Body, Condition, GetReply, List, ObjectHeaders, Sendable, StoreError, Try};

/// A refused condition is `Conflict`.
pub(super) async fn run(bucket: &Bucket, call: ProbeCall) -> Result<Box<Probed>> {
    let (store, key) = (&bucket.store, &call.key);
    let condition = match call.if_version.as_deref() {
        Some("") => Condition::Matches(store.unused_version.as_str()),
        Some(version) => Condition::Matches(version),
        None if call.if_absent => Condition::Absent,
        None => Condition::Always,
    };
    let (body, headers) = (&Body::from(call.text.clone().into_bytes()), &ObjectHeaders::from(call.headers));
    let this_try = &Try { query: call.query.as_deref(), ..Try::new(&*bucket.host, &store.quirks, call.alternate) };
    let tried = async {
        let action = match call.action.as_str() {
            "put" => Action::Put { body, headers, condition },
            "copy" => Action::Copy { from: &call.text, condition },
            "delete" => Action::Delete { condition },
            "list" => return Ok((GetReply::absent(), List { cursor: None }.send(store, key, this_try).await?.entries)),
            _ => Action::Get { limit: MAX_RECORD_BYTES, opaque: false },
        };
        Ok((action.send(store, key, this_try).await?, Vec::new()))
    };
    let (reply, entries) = match unless(bucket.host.sleep(bucket.timeout_ms), tried).await {
        Some(Err(fault @ StoreError::ConditionFailed)) => return Err(Error::new(ErrorCode::Conflict, fault.reason())),
        Some(other) => other?,
        None => return Err(Error::unavailable("timed out")),
    };
    let object = reply.object.unwrap_or_default();
    Ok(Box::new(Probed {
        version: object.version.into(),
        body: (&object.body).into(),
        headers: ObjectHeaders { attributes: Default::default(), ..object.headers }.into(),
        modified: object.modified,
        now: reply.now,
        expires_at: reply.expires_at,
        keys: entries.into_iter().map(|entry| entry.key).collect(),
    }))
}
