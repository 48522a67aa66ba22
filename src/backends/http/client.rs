//! One try of one request: sign, send, read the answer, and send again only after correcting what the store objected to.

use super::ask::Ask;
use super::credentials::{Credentials, Source};
use super::dialect::Dialect;
use super::meaning::Meaning;
use super::service::Service;
use super::transport::{HttpResponse, Transport, is_header_value};
use super::{reply, request};
use crate::base::error::{Error, quoted};
use crate::base::time::Moment;
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, StoreError, Try};
use crate::store::{CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::mem;

/// Stores allow 15 minutes, and not all of them have a code for refusing more.
const SUSPECT_SKEW_MS: u64 = 10 * 60_000;

pub(crate) struct Client {
    pub(crate) dialect: Box<dyn Dialect>,
    pub(crate) service: Service,
    pub(crate) credentials: Source,
    pub(crate) transport: Box<dyn Transport>,
}

impl CustomStore for Client {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        self.perform(Ask::Get(&request)).await
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        let reply = self.perform(Ask::Put(&request)).await?;
        reply.expires_at.map(|ms| request.this_try.expires_at.set(ms));
        Ok(reply.object.ok_or_else(|| StoreError::transient("the reply had no version"))?.version.into())
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        self.perform(Ask::Delete(&request)).await.map(drop)
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        let ((response, _), api) = (self.exchange(Ask::List(&request)).await?, self.service.words.api);
        let what = || format!("with something other than a whole {api} listing. Check the endpoint.");
        let page = self.dialect.page(request.prefix, response.bytes());
        let now = reply::without_object(&response).now;
        Ok(ListReply { now, ..page.ok_or_else(|| reply::unusable(api, &response, &what()))? })
    }

    async fn copy(&self, request: CopyRequest<'_>) -> Result<(), StoreError> {
        self.perform(Ask::Copy(&request)).await.map(drop)
    }

    async fn tags(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        self.perform(Ask::Tags(&request)).await
    }

    fn capabilities(&self) -> Capabilities {
        self.service.capabilities
    }

    fn unused_version(&self) -> String {
        self.service.unused_version.to_owned()
    }
}

/// What a response that is no failure holds.
#[derive(PartialEq)]
enum Holds {
    Answer,
    /// The same, to a request that accepted the object's encoding.
    EncodedAnswer,
    NoKey,
}

impl Client {
    pub(crate) async fn perform(&self, ask: Ask<'_>) -> Result<GetReply, StoreError> {
        let (response, holds) = self.exchange(ask).await?;
        if holds == Holds::NoKey {
            return Ok(reply::without_object(&response));
        }
        let mut reply = self.dialect.reply(ask, &response)?;
        if let Some(object) = reply.object.as_mut().filter(|_| holds == Holds::EncodedAnswer) {
            // Even under a weak ETag, as when one encoding was turned into another.
            object.headers.content_encoding = response.header("content-encoding").map(str::to_owned);
        }
        Ok(reply)
    }

    /// Each correction is tried once, so this sends only a few requests.
    async fn exchange(&self, ask: Ask<'_>) -> Result<(HttpResponse, Holds), StoreError> {
        let (_, Try { host, quirks, progress, query, .. }) = ask.target();
        let is_put = matches!(ask, Ask::Put(_));
        let is_head = matches!(ask, Ask::Get(get) if !get.wants_body);
        let mut ranged = is_head;
        let mut checksum = is_put && quirks.get().needs_checksum;
        let (mut refresh, mut refreshed, mut corrected_clock) = (false, false, false);
        let (mut archived, mut encoded) = (false, false);
        // Some stores unzip an object for a reader that does not accept gzip, and zip plain ones for a reader that does.
        let may_unzip = is_head || matches!(ask, Ask::Get(get) if get.opaque);
        let began_ms = host.wall_ms();
        loop {
            let mut request = self.dialect.request(ask).map_err(StoreError::Rejected)?;
            request::check_headers(&request).map_err(StoreError::Rejected)?;
            if let Some(query) = query {
                request.url =
                    format!("{}?{query}", request.url.split_once('?').map_or(&*request.url, |(path, _)| path));
            }
            request.progress = progress.clone();
            if ranged && request.method == "GET" {
                request.add("range", "bytes=0-0");
            }
            if archived {
                request.method = "HEAD";
            }
            if encoded {
                request.headers.retain(|(name, _)| name != "accept-encoding");
                request.add("accept-encoding", "gzip, br");
            }
            if checksum {
                let digest = request.body.sha256().await.map_err(StoreError::of)?;
                request.add("x-amz-sdk-checksum-algorithm", "SHA256");
                request.add("x-amz-checksum-sha256", &BASE64_STANDARD.encode(digest));
            }
            let credentials = self.credentials.get(mem::take(&mut refresh)).await;
            let credentials = credentials.map_err(|error| StoreError::of(error.of_provider()))?;
            // A new signature would let a write land long after its sender judged that safe.
            if is_put && host.wall_ms().saturating_sub(began_ms) > SUSPECT_SKEW_MS {
                return Err(StoreError::transient("this process was paused before it could sign a write"));
            }
            // Only where the writer dates its writes.
            let asked_at = quirks.get().clock.asked_at.map(|_| Moment::now(*host));
            let signed_at = host.wall_ms().saturating_add_signed(quirks.get().signing_skew_ms);
            self.dialect.sign(&mut request, &credentials, signed_at).map_err(StoreError::Rejected)?;

            let response = self.transport.send(request).await.map_err(|error| unanswered(error, &credentials))?;
            let Some(failure) = self.dialect.failure(&response, ask) else {
                if may_unzip && !encoded && self.dialect.was_decoded(&response) {
                    (encoded, ranged) = (true, false);
                    continue;
                }
                return Ok((response, if encoded { Holds::EncodedAnswer } else { Holds::Answer }));
            };
            // A 404 without its code may come from any web server. But the answer to a HEAD has no document.
            let is_absent = failure.status == 404 && (failure.meaning == Meaning::NoKey || archived);
            if is_absent && matches!(ask, Ask::Get(_) | Ask::Tags(_) | Ask::Delete(_)) {
                return Ok((response, Holds::NoKey));
            }
            let rejected = matches!(failure.status, 400 | 401 | 403);
            // Nothing tells an expired bearer token from a wrong one.
            let expired = failure.meaning == Meaning::SessionExpired
                || failure.status == 401 && matches!(self.credentials, Source::Token(_));
            let skewed =
                |now: &u64| failure.meaning == Meaning::ClockSkewed || now.abs_diff(signed_at) > SUSPECT_SKEW_MS;
            if let Some(now) = failure.server_time.filter(|now| rejected && !corrected_clock && skewed(now)) {
                quirks.learn(|quirks| quirks.signing_skew_ms = now.wrapping_sub(host.wall_ms()).cast_signed());
                // The write's date may have been as wrong as its signature's.
                if let Some(asked_at) = asked_at {
                    let (arrived, slack_ms) = (Moment::now(*host), self.service.capabilities.clock_slack_ms);
                    quirks.learn(|quirks| quirks.clock.take(asked_at, arrived, Some(now), slack_ms));
                }
                corrected_clock = true;
            } else if rejected
                && failure.meaning != Meaning::ClockSkewed
                && failure.server_time.as_ref().is_some_and(skewed)
            {
                // The correction was out of date, as after a pause. This refusal says nothing of the credentials.
                return Err(StoreError::transient("this machine's clock jumped while a request was signed"));
            } else if rejected && expired && !refreshed {
                (refresh, refreshed) = (true, true);
            } else if is_put && !checksum && failure.status == 400 && failure.meaning == Meaning::WantsChecksum {
                quirks.learn(|quirks| quirks.needs_checksum = true);
                checksum = true;
            } else if failure.meaning == Meaning::Archived && is_head && !archived {
                // Not even its first byte can be read, but its headers can.
                (archived, ranged) = (true, false);
            } else if ranged && failure.status == 416 {
                // An empty object has no first byte.
                ranged = false;
            } else {
                return Err(failure.fault(&self.service, self.dialect.permission(ask), ask, &credentials));
            }
        }
    }
}

/// A transport's own message is kept whole, unless it holds credentials or something that a terminal would act on.
fn unanswered(error: Error, credentials: &Credentials) -> StoreError {
    let why = credentials.hidden_in(error.message());
    let why = if why.len() <= 1024 && is_header_value(&why) { why } else { quoted(&why) };
    StoreError::of(if why == error.message() { error } else { Error::new(error.code(), why) })
}
