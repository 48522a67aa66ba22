//! One try of one action: sign, send, read the answer, and send again only after correcting what the store objected to.

use super::credentials::{Credentials, Source};
use super::dialect::Dialect;
use super::meaning::Meaning;
use super::service::Service;
use super::transport::{Transport, is_header_value};
use super::{reply, request};
use crate::base::error::{Error, quoted};
use crate::base::host::{BoxFuture, Host};
use crate::store::{Action, Backend, Capabilities, Fault, Progress, Quirks, Reply, Version};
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

impl Backend for Client {
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        host: &'a dyn Host,
        quirks: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        self.call_with_query(key, action, None, host, quirks, progress)
    }

    fn call_with_query<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        query: Option<&'a str>,
        host: &'a dyn Host,
        quirks: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(self.perform(key, action, query, host, quirks, progress))
    }

    fn capabilities(&self) -> Capabilities {
        self.service.capabilities
    }

    fn unused_version(&self) -> Version {
        self.service.unused_version.to_owned().into()
    }
}

impl Client {
    /// Each correction is tried once, so this sends only a few requests.
    async fn perform(
        &self,
        key: &str,
        action: &Action<'_>,
        query: Option<&str>,
        host: &dyn Host,
        quirks: &Quirks,
        progress: &Progress,
    ) -> Result<Reply, Fault> {
        let is_put = matches!(action, Action::Put { .. });
        let mut ranged = matches!(action, Action::Head);
        let mut checksum = is_put && quirks.get().needs_checksum;
        let (mut refresh, mut refreshed, mut corrected_clock) = (false, false, false);
        let (mut archived, mut encoded) = (false, false);
        // Some stores unzip an object for a reader that does not accept gzip, and zip plain ones for a reader that does.
        let may_unzip = matches!(action, Action::Head | Action::Get { opaque: true, .. });
        loop {
            let mut request = self.dialect.request(key, action, host, quirks).map_err(Fault::Fatal)?;
            request::check_headers(&request).map_err(Fault::Fatal)?;
            if let Some(query) = query {
                request.url = [request.url.split('?').next().unwrap_or_default(), "?", query].concat();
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
                let digest = request.body.sha256().await.map_err(Fault::of)?;
                request.add("x-amz-sdk-checksum-algorithm", "SHA256");
                request.add("x-amz-checksum-sha256", &BASE64_STANDARD.encode(digest));
            }
            let credentials = self.credentials.get(mem::take(&mut refresh)).await;
            let credentials = credentials.map_err(|error| Fault::of(error.of_provider()))?;
            let signed_at = host.wall_ms().saturating_add_signed(quirks.get().signing_skew_ms);
            self.dialect.sign(&mut request, &credentials, signed_at).map_err(Fault::Fatal)?;

            let response = self.transport.try_send(request).await.map_err(|error| unanswered(error, &credentials))?;
            let Some(failure) = self.dialect.failure(&response, action) else {
                if may_unzip && !encoded && self.dialect.was_decoded(&response) {
                    (encoded, ranged) = (true, false);
                    continue;
                }
                let mut reply = self.dialect.reply(key, action, &response)?;
                if let Some(object) = reply.object.as_mut().filter(|_| encoded) {
                    // Even under a weak ETag, as when one encoding was turned into another.
                    object.headers.content_encoding = response.header("content-encoding").map(str::to_owned);
                }
                return Ok(reply);
            };
            // The answer to a HEAD has no document.
            if archived && failure.status == 404 {
                return Ok(reply::without_object(&response));
            }
            if failure.key_is_absent()
                && !matches!(action, Action::Put { .. } | Action::Copy { .. } | Action::List { .. })
            {
                return Ok(reply::without_object(&response));
            }
            let rejected = matches!(failure.status, 400 | 401 | 403);
            // Nothing tells an expired bearer token from a wrong one.
            let expired = failure.meaning == Meaning::SessionExpired
                || failure.status == 401 && matches!(self.credentials, Source::Token(_));
            let skewed =
                |now: &u64| failure.meaning == Meaning::ClockSkewed || now.abs_diff(signed_at) > SUSPECT_SKEW_MS;
            if let Some(now) = failure.server_time.filter(|now| rejected && !corrected_clock && skewed(now)) {
                quirks.learn(|quirks| quirks.signing_skew_ms = now.wrapping_sub(host.wall_ms()).cast_signed());
                corrected_clock = true;
            } else if rejected && expired && !refreshed {
                (refresh, refreshed) = (true, true);
            } else if is_put && !checksum && failure.status == 400 && failure.meaning == Meaning::WantsChecksum {
                quirks.learn(|quirks| quirks.needs_checksum = true);
                checksum = true;
            } else if failure.meaning == Meaning::Archived && matches!(action, Action::Head) && !archived {
                // Not even its first byte can be read, but its headers can.
                (archived, ranged) = (true, false);
            } else if ranged && failure.status == 416 {
                // An empty object has no first byte.
                ranged = false;
            } else {
                return Err(failure.fault(&self.service, self.dialect.permission(action), key, action, &credentials));
            }
        }
    }
}

/// A transport's own message is kept whole, unless it holds credentials or something that a terminal would act on.
fn unanswered(error: Error, credentials: &Credentials) -> Fault {
    let why = credentials.hidden_in(error.message());
    let why = if why.len() <= 1024 && is_header_value(&why) { why } else { quoted(&why) };
    Fault::of(if why == error.message() { error } else { Error::new(error.code(), why) })
}
