//! What `object_store`'s errors mean. It retries by itself, so few of them prove that nothing was written.

use crate::base::error::{Error, ErrorCode, quoted};
use crate::store::{Condition, StoreError};
use object_store::Error as Cause;

/// A missing bucket is `NotFound` too.
pub(super) fn is_absent_key(error: &Cause) -> bool {
    matches!(error, Cause::NotFound { .. }) && !is_missing_bucket(&innermost(error))
}

pub(super) fn classify_put(error: &Cause, condition: Condition<'_>) -> StoreError {
    match (error, condition) {
        // `AlreadyExists` is any 409, which on an unconditional write means "try again".
        (Cause::AlreadyExists { .. }, Condition::Always) => StoreError::transient(summary(error)),
        (Cause::AlreadyExists { .. } | Cause::Precondition { .. }, _) => StoreError::ConditionFailed,
        (_, Condition::Matches(_)) if is_absent_key(error) => StoreError::ConditionFailed,
        (Cause::NotImplemented { .. } | Cause::NotSupported { .. }, _) => StoreError::Rejected(Error::new(
            ErrorCode::UnsafeStore,
            format!(
                "This ObjectStore lacks conditional puts or attributes. Use one that has `PutMode::Create` and \
                 `PutMode::Update`, such as AmazonS3. If it lacks only attributes, call `records_only`. {}",
                summary(error)
            ),
        )),
        _ => classify(error),
    }
}

pub(super) fn classify(error: &Cause) -> StoreError {
    let lasting = |code, advice| StoreError::Lasting(Error::new(code, format!("{} {advice}", summary(error))));
    let text = innermost(error);
    match error {
        _ if matches!(error, Cause::PermissionDenied { .. } | Cause::Unauthenticated { .. }) || is_denial(&text) => {
            lasting(ErrorCode::Denied, "Check the credentials, and that they may read, write, list and delete.")
        }
        _ if matches!(error, Cause::NotFound { .. }) || is_missing_bucket(&text) => {
            lasting(ErrorCode::Misconfigured, "Check the bucket's name and the endpoint.")
        }
        Cause::InvalidPath { .. } => lasting(ErrorCode::Invalid, "Use another key."),
        Cause::NotImplemented { .. } | Cause::NotSupported { .. } => {
            lasting(ErrorCode::Misconfigured, "Use a store that can read, write, list and delete.")
        }
        // The status and the code of a reply are given only as text. Every copy of such a write is refused alike.
        _ if code(&text) == Some("InvalidMetadata") => StoreError::Rejected(Error::invalid(
            "This store refuses the library's metadata names, as Azure does. For objects there, use the feature `azure`.",
        )),
        _ if text == "Content-Length Header missing from response" || text == "ETag Header missing from response" => {
            lasting(
                ErrorCode::Invalid,
                "Google answers so for an object with the Content-Encoding gzip. For those, use the feature `gcs`.",
            )
        }
        _ if text.contains("429 Too Many Requests") => StoreError::Throttled,
        _ => StoreError::transient(summary(error)),
    }
}

/// A denied listing is a generic error, and so is a denied key in S3's or Azure's batch of deletes.
fn is_denial(text: &str) -> bool {
    let status = text.strip_prefix("Server returned non-2xx status code: ").and_then(|rest| rest.get(..3));
    let in_batch = text.strip_suffix(')').and_then(|rest| rest.rsplit_once("(code: ")).map(|(_, code)| code);
    matches!(status.or(in_batch), Some("401" | "403" | "AccessDenied"))
}

fn is_missing_bucket(text: &str) -> bool {
    matches!(code(text), Some("NoSuchBucket" | "ContainerNotFound"))
}

/// The outer errors quote the URL.
fn innermost(error: &Cause) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// The code of an XML error document that is quoted somewhere in `text`.
fn code(text: &str) -> Option<&str> {
    Some(text.split_once("<Code>")?.1.split_once('<')?.0)
}

/// Stops before any reply's body, which can echo a session token, and any query, which can be a signature. For the same
/// reason the error is not kept as a source.
fn summary(error: &Cause) -> String {
    let text = innermost(error);
    let start = text.split(['<', '{', '?', '\n']).next().unwrap_or_default();
    format!("The ObjectStore said {}.", quoted([start, code(&text).unwrap_or_default()].concat().trim()))
}
