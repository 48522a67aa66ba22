//! An example Worker in Rust. It counts under the same lease as the JavaScript one, so both can share a bucket.
#![cfg(target_family = "wasm")]

mod counter;
mod http;
mod leases;
#[cfg(feature = "test-routes")]
mod test_routes;

use http::{HttpError, authorize, json_response};
use leases::Env;
use serde_json::Value;
use wasm_bindgen::prelude::*;
use web_sys::{Request, Response};

/// Called by `index.mjs` for each request.
#[wasm_bindgen]
pub async fn respond(request: Request, path: String, env: JsValue) -> Result<Response, JsValue> {
    match route(&request, &path, &Env(env)).await {
        Ok(body) => json_response(200, &body),
        Err(error) => json_response(error.status, &error.body),
    }
}

async fn route(request: &Request, path: &str, env: &Env) -> Result<Value, HttpError> {
    authorize(request, env)?;
    match (request.method().as_str(), path) {
        ("GET", "/counter") => Ok(counter::read(&env.leases()?).await?),
        ("POST", "/counter") => Ok(counter::advance(&env.leases()?).await?),
        #[cfg(feature = "test-routes")]
        ("POST", "/conformance") => test_routes::conformance(env).await,
        #[cfg(feature = "test-routes")]
        ("POST", "/hold" | "/stall") => test_routes::hold(request, env, path == "/hold").await,
        #[cfg(feature = "test-routes")]
        ("POST", "/rewrite") => test_routes::rewrite(env).await,
        _ => Err(HttpError::new(404, "The routes are GET /counter, POST /counter.")),
    }
}
