//! What a binding promises and what its exceptions mean, whether Rust or the npm package calls it.

use crate::base::error::{Error, ErrorCode, quoted};
use crate::store::{Capabilities, StoreError};

pub(crate) fn capabilities(watch_only: bool) -> Capabilities {
    Capabilities { has_clock: !watch_only, ..Capabilities::remote(true).one_write_a_second() }
}

/// By the code that ends the exception's message.
pub(crate) fn classify(message: &str) -> StoreError {
    let advised = |code, advice| Error::new(code, format!("R2 answered {}. {advice}", quoted(message)));
    let rejected = |code, advice| StoreError::Rejected(advised(code, advice));
    match message.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).map_or("", |(_, code)| code) {
        "10002" | "10003" => rejected(ErrorCode::Denied, "Check the binding in the Wrangler config."),
        "10006" => {
            rejected(ErrorCode::Misconfigured, "Create the bucket, or correct `bucket_name` in the Wrangler config.")
        }
        "10012" => rejected(ErrorCode::Invalid, "Use less metadata."),
        "10020" => rejected(ErrorCode::Invalid, "Use another key."),
        "10031" => StoreError::ConditionFailed,
        "10042" => rejected(ErrorCode::Denied, "Turn R2 on for this account."),
        "10058" => StoreError::Throttled,
        "10069" => rejected(ErrorCode::Denied, "Keep this key out of the bucket's lock rules."),
        _ if message.contains("Too many subrequests") || message.contains("Too many API requests by single") => {
            let advice = "The Worker has used up its subrequests. Do less in one invocation, or raise the limit.";
            StoreError::Lasting(advised(ErrorCode::Misconfigured, advice))
        }
        _ => StoreError::transient(format!("R2 answered {}.", quoted(message))),
    }
}
