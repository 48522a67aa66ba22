//! For `doctor`: one try of one action, with no retry and no read-back to hide what the store did.

use super::input::ProbeCall;
use super::output::Probed;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::sync::unless;
use crate::cas::bucket::Bucket;
use crate::model::record::MAX_RECORD_BYTES;
use crate::store::{Action, Body, Condition, Fault, ObjectHeaders, Progress, Store};

/// A refused condition is `Conflict`.
pub(super) async fn run(bucket: &Bucket, call: ProbeCall) -> Result<Box<Probed>> {
    let Store { backend, quirks, .. } = &bucket.store;
    let version = call.if_version.map(|text| if text.is_empty() { backend.unused_version() } else { text.into() });
    let condition = match &version {
        Some(version) => Condition::Matches { version, alternate: call.alternate },
        None if call.if_absent => Condition::Absent,
        None => Condition::Always,
    };
    let (body, headers) = (&Body::from(call.text.clone().into_bytes()), &ObjectHeaders::from(call.headers));
    let action = match call.action.as_str() {
        "put" => Action::Put { body, headers, condition },
        "copy" => Action::Copy { from: &call.text, condition },
        "delete" => Action::Delete { condition },
        "list" => Action::List { cursor: None },
        _ => Action::Get { limit: MAX_RECORD_BYTES, opaque: false },
    };
    let progress = Progress::default();
    let tried = backend.call_with_query(&call.key, &action, call.query.as_deref(), &*bucket.host, quirks, &progress);
    let reply = match unless(bucket.host.sleep(bucket.timeout_ms), tried).await {
        Some(Err(fault @ Fault::PreconditionFailed)) => return Err(Error::new(ErrorCode::Conflict, fault.reason())),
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
        expiring: reply.expiring,
        keys: reply.page.entries.iter().map(|entry| entry.key.clone()).collect(),
    }))
}
