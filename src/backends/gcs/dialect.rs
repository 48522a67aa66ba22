//! The XML API's requests and responses. Its listings and errors are S3's, and its conditions are its own.

use super::signing;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::meaning::{Meaning, s3_meaning};
use crate::backends::http::request::{self, Names};
use crate::backends::http::service::Words;
use crate::backends::http::transport::{HttpRequest, HttpResponse};
use crate::backends::http::{listing, reply};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::store::{Action, Condition, Fault, Object, Quirks, Reply};

pub(super) const WORDS: Words = Words {
    api: "Cloud Storage",
    place: "bucket",
    credentials: "the HMAC key's access id and secret, or that the token is an access token and has not expired",
    settings: "the bucket and the endpoint",
    granting: " The role Storage Object User has all that is needed.",
};

const NAMES: Names = Names {
    api: WORDS.api,
    metadata: "x-goog-meta-",
    stored: "",
    tags: None,
    version: "x-goog-generation",
    exposing: "responseHeader in the bucket's CORS configuration",
};

/// `If-Match` is ignored on a write.
const CONDITION: &str = "x-goog-if-generation-match";
const ABSENT: &str = "0";
const KMS_KEY: &str = "x-goog-encryption-kms-key-name";
/// A put takes each under the name by which a read gives it. Not `Expires`, which Google works out for each reply.
const KEPT: [&str; 4] = ["content-language", "x-goog-storage-class", "x-goog-custom-time", KMS_KEY];

pub(super) struct GcsDialect {
    /// The bucket's, with no final slash.
    pub(super) url: String,
    pub(super) bucket: String,
    pub(super) bearer: bool,
}

impl Dialect for GcsDialect {
    /// No condition asks whether a generation has changed, so every read gets the body.
    fn request(&self, key: &str, action: &Action<'_>, _: &dyn Host, _: &Quirks) -> Result<HttpRequest> {
        let mut request = request::build(&NAMES, &self.url, key, action)?;
        match *action {
            Action::Copy { from, .. } => {
                request.add("x-goog-copy-source", &[self.bucket.as_str(), &request::path(from)?].concat());
            }
            Action::List { cursor } => request.url.extend(["?", &listing::query(key, false, cursor)]),
            _ => {}
        }
        match action.condition() {
            Condition::Always => {}
            Condition::Absent => request.add(CONDITION, ABSENT),
            Condition::Matches { version, .. } => request.add(CONDITION, version.as_str()),
        }
        Ok(request)
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
        if !self.bearer {
            return signing::sign(request, credentials, at_ms);
        }
        request.add("authorization", &["Bearer ", &credentials.secret].concat());
        Ok(())
    }

    fn failure(&self, response: &HttpResponse, action: &Action<'_>) -> Option<ErrorResponse> {
        // No read here has a condition, so a 304 vouches for nothing.
        let action = if let Action::GetIfChanged { .. } = action { &Action::Head } else { action };
        ErrorResponse::of(response, action, |code| match code {
            "InvalidSecurity" | "MalformedSecurityHeader" => Meaning::BadCredentials,
            "RetentionPolicyNotMet" | "ObjectUnderActiveHold" => Meaning::Locked,
            code => s3_meaning(code),
        })
    }

    fn reply(&self, key: &str, action: &Action<'_>, response: &HttpResponse) -> Result<Reply, Fault> {
        let page = |cursor: Option<&str>| listing::page(response.bytes(), key, false, cursor);
        let mut reply = reply::read(&NAMES, action, response, &page)?;
        if let Action::Copy { .. } = action {
            // The document has only an ETag.
            reply.object = reply::version(&NAMES, response).map(|version| Object { version, ..Object::default() });
        }
        if let Some(kept) = reply::attributes_of(&mut reply, action) {
            kept.values = reply::headers_named(response, &KEPT);
            // A put names the key, and not one version of it.
            for (_, key) in kept.values.iter_mut().filter(|(name, _)| name == KMS_KEY) {
                key.truncate(key.find("/cryptoKeyVersions/").unwrap_or(key.len()));
            }
        }
        reply.expiring = response.header("x-goog-expiration").is_some();
        Ok(reply)
    }

    fn permission(&self, action: &Action<'_>) -> &'static str {
        match action {
            Action::Get { .. } | Action::GetIfChanged { .. } | Action::Head | Action::Tags => "storage.objects.get",
            Action::Put { .. } | Action::Copy { .. } => "storage.objects.create and storage.objects.delete",
            Action::Delete { .. } => "storage.objects.delete",
            Action::List { .. } => "storage.objects.list",
        }
    }

    fn was_decoded(&self, response: &HttpResponse) -> bool {
        response.header("x-goog-stored-content-encoding") == Some("gzip")
            && response.header("content-encoding").is_none()
    }
}
