//! The binding, called from Rust.
//!
//! It is called through `worker-sys`, which leaves the version of `worker` to the user.

use super::options::{self, OnlyIf, Options};
use super::{clock, rules};
use crate::base::error::{Error, Result};
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, StoreError};
use crate::store::{Condition, DeleteRequest, GetRequest, ListRequest, PutRequest};
use futures_util::TryStreamExt;
use js_sys::{Promise, Reflect, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use wasm_streams::ReadableStream;
use worker_sys::{R2Bucket, R2Object, R2ObjectBody, R2Objects};

/// A longer body is streamed, so that a slow download is not taken for one that has stalled.
const SHORT_BODY_BYTES: f64 = 64.0 * 1024.0;

/// A bucket bound to a Worker, which needs no keys. It shares leases with the npm package's `r2()`, and with S3 clients.
#[derive(Clone, Debug)]
pub struct R2Binding {
    bucket: R2Bucket,
    watch_only: bool,
}

impl R2Binding {
    /// Takes a `worker::Bucket`, as from `env.bucket("BUCKET")`, or the binding as a `JsValue`. Sends nothing.
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorCode::Invalid) if it is not an R2 binding.
    pub fn new(binding: impl AsRef<JsValue>) -> Result<Self> {
        let has = |method: &str| Reflect::get(binding.as_ref(), &method.into()).is_ok_and(|it| it.is_function());
        if !["head", "get", "put", "list", "delete"].into_iter().all(has) {
            return Err(Error::invalid(
                "R2Binding needs an R2 binding, such as env.bucket(\"BUCKET\"). Check `r2_buckets` in the Wrangler config.",
            ));
        }
        Ok(Self { bucket: binding.as_ref().clone().unchecked_into(), watch_only: false })
    }

    /// Takes a lease over only after seeing it unchanged for a whole ttl. By default its age counts too.
    #[must_use]
    pub fn watch_only(self) -> Self {
        Self { watch_only: true, ..self }
    }

    async fn read(&self, request: GetRequest<'_>) -> Result<GetReply, JsValue> {
        let found = if request.wants_body {
            let only_if = request.known_version.map(OnlyIf::EtagDoesNotMatch);
            settled(self.bucket.get(request.key.into(), Options { only_if, ..Options::default() }.to_js()?)).await?
        } else {
            settled(self.bucket.head(request.key.into())).await?
        };
        // Before the body, or a slow download would make the record look older than it was.
        let dated = clock::reading(&self.bucket);
        let reply =
            if found.is_null() { GetReply::absent() } else { describe(found.unchecked_ref(), &request).await? };
        Ok(dated(reply))
    }

    /// `None` if the condition did not hold.
    async fn write(&self, request: PutRequest<'_>) -> Result<Option<String>, JsValue> {
        let only_if = match request.condition {
            Condition::Always => None,
            Condition::Absent => Some(OnlyIf::EtagDoesNotMatch("*")),
            Condition::Matches(version) => Some(OnlyIf::EtagMatches(version)),
        };
        let options = Options { only_if, ..Options::of_put(&request) }.to_js()?;
        let (body, sent) = (Uint8Array::from(&request.body[..]), js_sys::Date::now());
        let written = settled(self.bucket.put(request.key.into(), body.into(), options)).await?;
        if written.is_null() {
            return Ok(None);
        }
        let object: R2Object = written.unchecked_into();
        clock::set(&self.bucket, sent, object.uploaded()?.get_time());
        object.etag().map(Some)
    }

    async fn page(&self, request: ListRequest<'_>) -> Result<ListReply, JsValue> {
        let options = Options { prefix: Some(request.prefix), cursor: request.cursor, ..Options::default() };
        let page: R2Objects = settled(self.bucket.list(options.to_js()?)).await?.unchecked_into();
        let entry = |object: &R2Object| Ok::<_, JsValue>((object.key()?, object.size()? as u64));
        let reply = ListReply::new(page.objects()?.iter().map(entry).collect::<Result<Vec<_>, _>>()?);
        if !page.truncated()? {
            return Ok(reply);
        }
        Ok(reply.more(page.cursor()?.ok_or("a listing was cut short, with no cursor")?))
    }
}

async fn describe(object: &R2ObjectBody, request: &GetRequest<'_>) -> Result<GetReply, JsValue> {
    let reply = if !request.wants_body {
        GetReply::found(object.etag()?, "")
    } else if !Reflect::has(object, &"arrayBuffer".into())? {
        GetReply::unchanged()
    } else if object.size()? > request.limit as f64 {
        // An unread body keeps one of the Worker's six connections.
        JsFuture::from(object.body()?.cancel()).await?;
        GetReply::too_large()
    } else {
        GetReply::found(object.etag()?, download(object, request).await?)
    };
    Ok(options::with_headers_of(reply, object)?.modified_ms(object.uploaded()?.get_time() as u64))
}

async fn download(object: &R2ObjectBody, request: &GetRequest<'_>) -> Result<Vec<u8>, JsValue> {
    if object.size()? <= SHORT_BODY_BYTES {
        return Ok(Uint8Array::new(&settled(object.array_buffer()).await?).to_vec());
    }
    let (mut body, mut chunks) = (Vec::new(), ReadableStream::from_raw(object.body()?).into_stream());
    while body.len() <= request.limit
        && let Some(chunk) = chunks.try_next().await?
    {
        let chunk = chunk.dyn_into::<Uint8Array>()?.to_vec();
        request.report_received(chunk.len());
        body.extend(chunk);
    }
    Ok(body)
}

async fn settled(call: Result<Promise, JsValue>) -> Result<JsValue, JsValue> {
    JsFuture::from(call?).await
}

impl CustomStore for R2Binding {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        self.read(request).await.map_err(classify)
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        self.write(request).await.map_err(classify)?.ok_or(StoreError::ConditionFailed)
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        settled(self.bucket.delete(request.key.into())).await.map(drop).map_err(classify)
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        self.page(request).await.map_err(classify)
    }

    fn capabilities(&self) -> Capabilities {
        rules::capabilities(self.watch_only)
    }
}

fn classify(thrown: JsValue) -> StoreError {
    let message = thrown.dyn_ref::<js_sys::Error>().map_or(thrown.as_string(), |error| error.message().as_string());
    rules::classify(message.as_deref().unwrap_or("an unknown error"))
}
