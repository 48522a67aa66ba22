//! The XML API's requests and responses. Its listings and errors are S3's, and its conditions are its own.

use super::signing;
use crate::backends::http::ask::Ask;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dates::http_date;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::meaning::{Meaning, s3_meaning};
use crate::backends::http::request::{self, Names};
use crate::backends::http::service::Words;
use crate::backends::http::transport::{HttpRequest, HttpResponse};
use crate::backends::http::{google, listing, reply};
use crate::base::error::{Error, Result};
use crate::store::{Attributes, Condition, GetReply, ListReply, PutRequest, StoreError};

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
    fn request(&self, ask: Ask<'_>) -> Result<HttpRequest> {
        let mut request = match ask {
            Ask::Put(put) => {
                let put = PutRequest { headers: &google::to_store(put.headers), ..put.clone() };
                request::build(&NAMES, &self.url, Ask::Put(&put))?
            }
            _ => request::build(&NAMES, &self.url, ask)?,
        };
        match ask {
            // A public object is served from a cache, whatever the request's headers say. No cache has seen this URL.
            Ask::Get(get) => {
                let bits = get.this_try.host.random();
                let bits = bits.ok_or_else(|| Error::unavailable("The system's source of random numbers failed."))?;
                request.url.push_str(&format!("?fresh={bits:032x}"));
            }
            Ask::Copy(copy) => request.add("x-goog-copy-source", &(self.bucket.clone() + &request::path(copy.from)?)),
            Ask::List(list) => request.url.extend(["?", &listing::query(list.prefix, false, list.cursor)]),
            _ => {}
        }
        match ask.condition() {
            None | Some(Condition::Always) => {}
            Some(Condition::Absent) => request.add(CONDITION, ABSENT),
            Some(Condition::Matches(version)) => request.add(CONDITION, version),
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

    fn failure(&self, response: &HttpResponse, ask: Ask<'_>) -> Option<ErrorResponse> {
        // No read here has a condition, so a 304 vouches for nothing.
        if response.status == 304 {
            return Some(ErrorResponse::new(response, Meaning::Unknown, String::new(), String::new()));
        }
        ErrorResponse::of(response, ask, |code| match code {
            "InvalidSecurity" | "MalformedSecurityHeader" => Meaning::BadCredentials,
            "RetentionPolicyNotMet" | "ObjectUnderActiveHold" => Meaning::Locked,
            code => s3_meaning(code),
        })
    }

    fn reply(&self, ask: Ask<'_>, response: &HttpResponse) -> Result<GetReply, StoreError> {
        let mut reply = reply::read(&NAMES, ask, response, || {
            let mut values = reply::headers_named(response, &KEPT);
            // A put names the key, and not one version of it.
            for (_, key) in values.iter_mut().filter(|(name, _)| name == KMS_KEY) {
                key.truncate(key.find("/cryptoKeyVersions/").unwrap_or(key.len()));
            }
            Attributes { values, ..Attributes::default() }
        })?;
        if let Some(object) = &mut reply.object {
            object.headers = google::as_written(std::mem::take(&mut object.headers));
        }
        reply.expires_at = response.header("x-goog-expiration").map(|date| http_date(date).unwrap_or(0));
        Ok(reply)
    }

    fn page(&self, prefix: &str, body: &[u8]) -> Option<ListReply> {
        listing::page(body, prefix, false)
    }

    fn permission(&self, ask: Ask<'_>) -> &'static str {
        match ask {
            Ask::Get(_) | Ask::Tags(_) => "storage.objects.get",
            Ask::Put(_) | Ask::Copy(_) => "storage.objects.create and storage.objects.delete",
            Ask::Delete(_) => "storage.objects.delete",
            Ask::List(_) => "storage.objects.list",
        }
    }

    fn was_decoded(&self, response: &HttpResponse) -> bool {
        response.header("x-goog-stored-content-encoding") == Some("gzip")
            && response.header("content-encoding").is_none()
    }
}
