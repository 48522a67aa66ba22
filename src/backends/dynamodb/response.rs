//! DynamoDB's JSON answers, failures included.

use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::meaning::Meaning;
use crate::backends::http::transport::HttpResponse;
use crate::store::{Entry, ListReply, Object};
use serde_json::Value;

/// `None` unless `body` is a JSON object, and not an error's.
pub(super) fn success(body: &[u8]) -> Option<Value> {
    serde_json::from_slice(body).ok().filter(|document: &Value| document.is_object() && document["__type"].is_null())
}

pub(super) fn failure(response: &HttpResponse) -> ErrorResponse {
    let document = serde_json::from_slice(response.bytes()).unwrap_or(Value::Null);
    let code = document["__type"].as_str().and_then(|name| name.rsplit('#').next()).unwrap_or("");
    let message = document["message"].as_str().or(document["Message"].as_str()).unwrap_or("");
    let meaning = match code {
        "ConditionalCheckFailedException" => Meaning::ConditionFailed,
        "ResourceNotFoundException" => Meaning::NoBucket,
        // These all come as 400.
        "ProvisionedThroughputExceededException" | "ThrottlingException" | "RequestLimitExceeded" => {
            Meaning::OverCapacity
        }
        "TransactionConflictException" | "ReplicatedWriteConflictException" => Meaning::TryAgain,
        "ExpiredTokenException" => Meaning::SessionExpired,
        // "Signature expired" and "Signature not yet current".
        "InvalidSignatureException" if message.starts_with("Signature ") => Meaning::ClockSkewed,
        "InvalidSignatureException" if message.contains("valid region") => Meaning::WrongRegion,
        "InvalidSignatureException" | "UnrecognizedClientException" => Meaning::BadCredentials,
        "AccessDeniedException" => Meaning::NotAllowed,
        "ValidationException" if message.starts_with("Item size") => Meaning::BadObject,
        _ => Meaning::Unknown,
    };
    ErrorResponse::new(response, meaning, code.to_owned(), message.to_owned())
}

/// Another program's item has an empty body here, which is no record. So has one with no version to swap on.
pub(super) fn object(document: &Value) -> Option<Object> {
    let item = document.get("Item").filter(|item| !item.is_null())?;
    let version = item["version"]["S"].as_str().filter(|version| !version.is_empty());
    Some(Object {
        version: version.unwrap_or("none").to_owned().into(),
        body: Vec::from(version.and(item["body"]["S"].as_str()).unwrap_or("")).into(),
        modified: number(&item["written_at"]),
        ..Object::default()
    })
}

/// `None` unless it is a query's answer, and all of it is under `prefix`.
pub(super) fn page(document: &Value, prefix: &str) -> Option<ListReply> {
    let key = |item: &Value| item["sk"]["S"].as_str().filter(|key| key.starts_with(prefix)).map(str::to_owned);
    let entry = |item| {
        Some(Entry {
            key: key(item)?,
            size: number(&item["body_size"]).unwrap_or(0),
            modified: number(&item["written_at"]),
        })
    };
    let last = &document["LastEvaluatedKey"];
    let cursor = if last.is_null() { None } else { Some(key(last)?) };
    Some(ListReply::page(document["Items"].as_array()?.iter().map(entry).collect::<Option<_>>()?, cursor))
}

fn number(attribute: &Value) -> Option<u64> {
    attribute["N"].as_str()?.parse().ok()
}
