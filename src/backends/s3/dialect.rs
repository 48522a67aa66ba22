//! S3's requests and responses.

use super::address::Address;
use super::attributes;
use super::vendor::Vendor;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::meaning::{Meaning, s3_meaning};
use crate::backends::http::request::{self, Names};
use crate::backends::http::service::Words;
use crate::backends::http::transport::{HttpRequest, HttpResponse};
use crate::backends::http::{listing, reply, sigv4};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::store::{Action, Condition, Fault, Quirks, Reply};

pub(super) const WORDS: Words = Words {
    api: "S3",
    place: "bucket",
    credentials: sigv4::CHECK_KEYS,
    settings: "the bucket, region, endpoint and any write headers",
    granting: " `bucket-lease policy` prints a policy.",
};

const NAMES: Names = Names {
    api: WORDS.api,
    metadata: "x-amz-meta-",
    stored: "",
    tags: Some(("Tagging", attributes::TAGS)),
    version: "ETag",
    exposing: "ExposeHeaders in the bucket's CORS rule (`bucket-lease cors` prints one)",
};

pub(super) struct S3Dialect {
    pub(super) address: Address,
    pub(super) write_headers: Vec<(String, String)>,
}

impl Dialect for S3Dialect {
    fn request(&self, key: &str, action: &Action<'_>, _: &dyn Host, _: &Quirks) -> Result<HttpRequest> {
        let address = &self.address;
        let mut request = request::build(&NAMES, &address.url, key, action)?;
        let mut condition_prefix = "";
        match *action {
            Action::Copy { from, .. } => {
                request.add("x-amz-copy-source", &["/", &address.bucket, &request::path(from)?].concat());
                condition_prefix = address.vendor.copy_condition_prefix();
            }
            Action::List { cursor } => {
                request.url.push_str(if address.bucket_in_path { "?" } else { "/?" });
                request.url.push_str(&listing::query(key, address.directory, cursor));
            }
            Action::Tags => request.url.push_str("?tagging="),
            _ => {}
        }
        request::add_etag_condition(&mut request, condition_prefix, action);
        if request.method == "PUT" {
            self.write_headers.iter().for_each(|(name, value)| request.add(name, value));
        }
        Ok(request)
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
        let service = if self.address.directory { "s3express" } else { "s3" };
        sigv4::sign(request, service, &self.address.region, credentials, at_ms)
    }

    fn failure(&self, response: &HttpResponse, action: &Action<'_>) -> Option<ErrorResponse> {
        let mut failure = ErrorResponse::of(response, action, s3_meaning)?;
        if failure.status == 400 && matches!(action, Action::Put { .. }) && failure.message.contains("Content-MD5") {
            // Object Lock: AWS's code for this is the general `InvalidRequest`, so only the message tells.
            failure.meaning = Meaning::WantsChecksum;
        } else if failure.meaning == Meaning::NotImplemented || failure.status == 501 {
            // MinIO answers 501 to encryption that is not set up, and R2 to any x-amz- header that it lacks.
            let may_be_a_header = !self.write_headers.is_empty() || failure.message.contains("x-amz-");
            failure.meaning = if may_be_a_header { Meaning::HeaderNotImplemented } else { Meaning::NotImplemented };
        }
        Some(failure)
    }

    fn reply(&self, key: &str, action: &Action<'_>, response: &HttpResponse) -> Result<Reply, Fault> {
        let page = |cursor: Option<&str>| listing::page(response.bytes(), key, self.address.directory, cursor);
        let mut reply = reply::read(&NAMES, action, response, &page)?;
        if let Some(kept) = reply::attributes_of(&mut reply, action) {
            *kept = attributes::of(response, &self.address, &self.write_headers);
        }
        Ok(reply)
    }

    fn permission(&self, action: &Action<'_>) -> &'static str {
        match action {
            _ if self.address.directory => "s3express:CreateSession",
            _ if self.address.vendor == Vendor::R2 => "the Object Read & Write permission",
            Action::Get { .. } | Action::GetIfChanged { .. } | Action::Head => {
                "s3:GetObject (and s3:ListBucket, to see that a key is absent)"
            }
            Action::Tags => "s3:GetObjectTagging",
            Action::Put { headers, .. } if headers.attributes.tagged => {
                "s3:PutObject, s3:GetObject and s3:PutObjectTagging"
            }
            Action::Put { condition: Condition::Always | Condition::Absent, .. } => "s3:PutObject",
            Action::Put { .. } | Action::Copy { .. } => "s3:PutObject and s3:GetObject",
            Action::Delete { .. } => "s3:DeleteObject",
            Action::List { .. } => "s3:ListBucket",
        }
    }

    /// R2: that drops the header, weakens the ETag and loses the length.
    fn was_decoded(&self, response: &HttpResponse) -> bool {
        let starts = |(name, start)| response.header(name).is_some_and(|value| value.starts_with(start));
        self.address.vendor == Vendor::R2
            && response.header("content-encoding").is_none()
            && [("etag", "W/"), ("transfer-encoding", "chunked")].into_iter().any(starts)
    }
}
