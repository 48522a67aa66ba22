//! The crate's types to and from the JSON that scenarios are written in.

use bucket_lease::{Change, Holder, Lease, LeaseStatus, Object, ObjectHeaders, Run, RunError, TermEnd};
use serde_json::{Map, Value, json};

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

pub(crate) fn lease(lease: &Lease) -> Value {
    json!({
        "name": lease.name(),
        "token": lease.token(),
        "value": lease.value::<Value>().unwrap(),
        "previous": lease.previous().map_or("none", TermEnd::as_str),
        "held": lease.held(),
        "remainingMs": lease.remaining().as_millis(),
    })
}

pub(crate) fn run(run: &Run, old: Option<Value>) -> Value {
    json!({ "token": run.token(), "attempt": run.attempt(), "periodStart": run.period_start_ms(), "old": old })
}

fn holder(holder: &Holder) -> Value {
    json!({ "label": holder.label, "info": holder.info::<Value>().unwrap() })
}

pub(crate) fn status(status: &LeaseStatus) -> Value {
    let history = status.history.iter().map(|term| json!({ "token": term.token, "end": term.end.as_str() }));
    json!({
        "name": status.name,
        "state": format!("{:?}", status.state).to_lowercase(),
        "token": status.token,
        "holder": status.holder.as_ref().map(holder),
        "value": status.value::<Value>().unwrap(),
        "publishing": status.publishing,
        "history": history.collect::<Value>(),
    })
}

pub(crate) fn object(Object { body, version, headers, .. }: Object) -> Value {
    let metadata: Map<_, _> = headers.metadata.into_iter().map(|(name, value)| (name, value.into())).collect();
    json!({
        "body": String::from_utf8_lossy(&body),
        "version": version,
        "headers": {
            "contentType": headers.content_type,
            "cacheControl": headers.cache_control,
            "contentDisposition": headers.content_disposition,
            "metadata": (!metadata.is_empty()).then_some(metadata),
        },
    })
}

pub(crate) fn error(error: RunError<Value, ()>) -> Value {
    let RunError::Lease { error, result } = error else { return json!({ "code": "JOB" }) };
    let (code, message) = (error.code().as_str(), error.message());
    json!({ "code": code, "message": message, "holder": error.holder().map(holder), "result": result })
}

pub(crate) fn headers(given: &Value) -> ObjectHeaders {
    let mut headers = ObjectHeaders::new();
    headers.content_type = given.get("contentType").map(text);
    headers.cache_control = given.get("cacheControl").map(text);
    headers.content_disposition = given.get("contentDisposition").map(text);
    let metadata = given["metadata"].as_object().into_iter().flatten();
    metadata.fold(headers, |headers, (name, value)| headers.metadata(name, text(value)))
}

pub(crate) fn change(scope: &str, given: &Value) -> Change {
    let key = scope.to_owned() + &text(&given["key"]);
    let Some(body) = given.get("body") else {
        return if given["retire"] == true { Change::retire(key) } else { Change::delete(key) };
    };
    let change = Change::put(key, text(body)).headers(headers(given));
    if given["last"] == true { change.last() } else { change }
}
