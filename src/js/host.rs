//! The core's traits, implemented by effects.

use super::channel::{perform, perform_with};
use super::input::Answer;
use super::output::{Effect, text};
use crate::backends::http::token::TokenProvider;
use crate::backends::http::transport::{HttpRequest, HttpResponse, Transport};
use crate::backends::s3::{Credentials, CredentialsProvider};
use crate::base::error::Result;
use crate::base::host::{BoxFuture, Host};
use crate::base::json::Json;
use crate::base::sync::next_order;
use crate::commit::stage::{ChangeSource, ObjectChange};
use crate::name::Change;
use crate::objects::Rewrite;
use crate::record::edit::ValueEdit;
use crate::store::Body;
use crate::task::refresh::Freshness;
use futures_util::{FutureExt, TryFutureExt};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn performance_now() -> f64;
}

pub(super) struct JsHost;

/// For the calls with which a Worker warms up. It is given no randomness then, and they reach no real store.
pub(super) struct RehearsalHost;

impl Host for RehearsalHost {
    fn wall_ms(&self) -> u64 {
        JsHost.wall_ms()
    }

    fn monotonic_ms(&self) -> u64 {
        JsHost.monotonic_ms()
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        JsHost.sleep(ms)
    }

    fn random(&self) -> Option<u128> {
        Some(next_order().into())
    }

    fn spawn(&self, _: BoxFuture<'static, ()>) {}
}

#[allow(clippy::disallowed_methods, reason = "this is the Host")]
impl Host for JsHost {
    fn wall_ms(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn monotonic_ms(&self) -> u64 {
        performance_now() as u64
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(perform(Effect::Sleep { ms }).map(drop))
    }

    fn random(&self) -> Option<u128> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).ok().map(|()| u128::from_le_bytes(bytes))
    }

    /// Only the Rust API spawns. In JavaScript a heartbeat is a timer, which can vanish with its request.
    fn spawn(&self, _: BoxFuture<'static, ()>) {}
}

impl Transport for JsHost {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse>> {
        let HttpRequest { method, url, headers, response_limit: limit, body, body_use, progress } = request;
        Box::pin(async move {
            let effect = Effect::Http { method: method.to_owned(), url, headers, limit, body_use };
            match perform_with(effect, Some(&body), Some(progress)).await {
                (Answer::Http { status, headers }, body) => {
                    Ok(HttpResponse { status, headers, body: body.unwrap_or_default() })
                }
                (other, _) => Err(other.into_error()),
            }
        })
    }
}

impl CredentialsProvider for JsHost {
    fn credentials(&self, refresh: bool) -> BoxFuture<'_, Result<Credentials>> {
        Box::pin(perform(Effect::Credentials { refresh }).map(|(answer, _)| match answer {
            Answer::Credentials(keys) => Ok(keys.into()),
            other => Err(other.into_error()),
        }))
    }
}

impl TokenProvider for JsHost {
    fn token(&self, refresh: bool) -> BoxFuture<'_, Result<String>> {
        Box::pin(self.credentials(refresh).map_ok(|answer| answer.token.unwrap_or_default()))
    }
}

// If a caller's function throws, JavaScript keeps the error and rethrows it once the operation has ended.

impl Freshness for JsHost {
    fn is_fresh<'a>(&'a self, value: &'a Json) -> BoxFuture<'a, Result<bool>> {
        Box::pin(perform(Effect::Callback { value: text(Some(value)), body: None }).map(|(answer, _)| match answer {
            Answer::Fresh(fresh) => Ok(fresh),
            other => Err(other.into_error()),
        }))
    }
}

impl Rewrite for JsHost {
    fn apply(&mut self, old: Option<Body>) -> BoxFuture<'_, Result<Option<Body>>> {
        Box::pin(async move {
            match perform(Effect::Callback { value: None, body: old.as_ref().map(Into::into) }).await {
                (Answer::Done, body) => Ok(body),
                (other, _) => Err(other.into_error()),
            }
        })
    }
}

impl ChangeSource for JsHost {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<ObjectChange>>> {
        Box::pin(perform(Effect::Callback { value: None, body: None }).map(|(answer, body)| match answer {
            Answer::Done => Ok(None),
            Answer::Change(change) => Ok(Some(ObjectChange {
                key: change.key,
                body,
                headers: change.headers.into(),
                last: change.last,
                retire: change.retire,
                to_follow: change.to_follow,
            })),
            other => Err(other.into_error()),
        }))
    }
}

/// The `change` of the update with this operation id.
pub(super) struct JsChange(pub(super) u64);

impl Change for JsChange {
    fn apply<'a>(&'a self, old: Option<&'a Json>) -> BoxFuture<'a, Result<Option<Json>>> {
        Box::pin(perform(Effect::Change { operation: self.0, value: text(old) }).map(|(answer, _)| match answer {
            Answer::Changed(ValueEdit::Set(value)) => Ok(Some(value)),
            Answer::Changed(_) => Ok(None),
            other => Err(other.into_error()),
        }))
    }
}
