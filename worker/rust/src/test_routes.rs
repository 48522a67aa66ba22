//! Routes for the tests. An ordinary build leaves them out.

use crate::counter::COUNTER;
use crate::http::HttpError;
use crate::leases::Env;
use bucket_lease::AcquireOptions;
use bucket_lease::custom::conformance::{self, Options};
use serde_json::{Value, json};
use std::time::Duration;
use wasm_bindgen_futures::JsFuture;
use web_sys::Request;

pub async fn conformance(env: &Env) -> Result<Value, HttpError> {
    // A few keys: a test of paging sets the size of a page.
    let options = Options::new().peer(env.store()?).listed_keys(25).timeout(Duration::from_secs(60));
    let report = conformance::check(env.store()?, options).await;
    let report = report.map_err(|failures| HttpError::new(500, &failures.to_string()))?;
    let limits = format!("{:?}", bucket_lease::Limits::new());
    Ok(json!({ "passed": report.passed, "notApplicable": report.not_applicable, "limits": limits }))
}

/// Holds the counter's lease until the request's body ends, and then adds 1.
pub async fn hold(request: &Request, env: &Env, renews: bool) -> Result<Value, HttpError> {
    let options = AcquireOptions::new().ttl(Duration::from_secs(if renews { 6 } else { 3 })).auto_renew(renews);
    let lease = env.leases()?.acquire(COUNTER, options).await?;
    let count = lease.value::<u64>()?.unwrap_or(0) + 1;
    let unreadable = |_| HttpError::new(400, "The body could not be read.");
    JsFuture::from(request.text().map_err(unreadable)?).await.map_err(unreadable)?;
    lease.release_with(&count).await?;
    Ok(json!({ "count": count, "token": lease.token() }))
}

/// Gives the object "doc" a new body, and sets no header.
pub async fn rewrite(env: &Env) -> Result<Value, HttpError> {
    let version = env.leases()?.objects().update("doc", |_| async { Ok(Some("new".into())) }, None).await?;
    Ok(json!({ "version": version }))
}
