//! One try of one action: sign, send, read the answer, and send again only after correcting what the store objected to.

use super::address::Address;
use super::credentials::{Credentials, CredentialsProvider};
use super::error_response::ErrorResponse;
use super::vendor::Meaning;
use super::{reply, request, signing};
use crate::backends::http::transport::{Transport, is_header_value};
use crate::base::error::{Error, quoted};
use crate::base::host::{BoxFuture, Host};
use crate::store::{Action, Backend, Capabilities, Fault, Quirks, Reply};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::mem;

/// Stores allow 15 minutes, and not all of them have a code for refusing more.
const SUSPECT_SKEW_MS: u64 = 10 * 60_000;

pub(super) struct Client {
    pub(super) address: Address,
    pub(super) write_headers: Vec<(String, String)>,
    pub(super) credentials: Box<dyn CredentialsProvider>,
    pub(super) transport: Box<dyn Transport>,
}

impl Backend for Client {
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        host: &'a dyn Host,
        quirks: &'a Quirks,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(self.perform(key, action, host, quirks))
    }

    fn capabilities(&self) -> Capabilities {
        self.address.vendor.capabilities()
    }
}

impl Client {
    /// Each correction is tried once, so this sends at most four requests.
    async fn perform(&self, key: &str, action: &Action<'_>, host: &dyn Host, quirks: &Quirks) -> Result<Reply, Fault> {
        let is_put = matches!(action, Action::Put { .. });
        let mut ranged = matches!(action, Action::Head);
        let mut checksum = is_put && quirks.get().needs_checksum;
        let (mut refresh, mut refreshed, mut corrected_clock) = (false, false, false);
        loop {
            let mut request = request::build(&self.address, &self.write_headers, key, action).map_err(Fault::Fatal)?;
            if ranged {
                request.add("range", "bytes=0-0");
            }
            if checksum {
                let digest = request.body.sha256().await.map_err(Fault::of)?;
                request.add("x-amz-sdk-checksum-algorithm", "SHA256");
                request.add("x-amz-checksum-sha256", &BASE64_STANDARD.encode(digest));
            }
            let credentials = self.credentials.credentials(mem::take(&mut refresh)).await.map_err(Fault::of)?;
            credentials.validate().map_err(Fault::Fatal)?;
            let signed_at = host.wall_ms().saturating_add_signed(quirks.get().signing_skew_ms);
            signing::sign(&mut request, &self.address, &credentials, signed_at).map_err(Fault::Fatal)?;

            let response = self.transport.try_send(request).await.map_err(|error| unanswered(error, &credentials))?;
            let Some(failure) = ErrorResponse::of(&response, action) else {
                return reply::read(&self.address, key, action, &response);
            };
            if failure.key_is_absent()
                && matches!(
                    action,
                    Action::Get { .. } | Action::GetIfChanged { .. } | Action::Head | Action::Delete { .. }
                )
            {
                return Ok(reply::without_object(&response));
            }
            let rejected = matches!(failure.status, 400 | 401 | 403);
            let skewed =
                |now: &u64| failure.meaning == Meaning::ClockSkewed || now.abs_diff(signed_at) > SUSPECT_SKEW_MS;
            if let Some(now) = failure.server_time.filter(|now| rejected && !corrected_clock && skewed(now)) {
                quirks.learn(|quirks| quirks.signing_skew_ms = now.wrapping_sub(host.wall_ms()).cast_signed());
                corrected_clock = true;
            } else if rejected && failure.meaning == Meaning::SessionExpired && !refreshed {
                (refresh, refreshed) = (true, true);
            } else if is_put && !checksum && failure.wants_checksum() {
                quirks.learn(|quirks| quirks.needs_checksum = true);
                checksum = true;
            } else if ranged && failure.status == 416 {
                // An empty object has no first byte.
                ranged = false;
            } else {
                return Err(failure.fault(&self.address, !self.write_headers.is_empty(), key, action, &credentials));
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
