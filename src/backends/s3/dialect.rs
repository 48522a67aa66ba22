//! S3's requests and responses.

use super::address::Address;
use super::attributes;
use super::vendor::Vendor;
use crate::backends::http::ask::Ask;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::meaning::{Meaning, s3_meaning};
use crate::backends::http::request::{self, Names};
use crate::backends::http::service::Words;
use crate::backends::http::transport::{HttpRequest, HttpResponse};
use crate::backends::http::{listing, reply, sigv4};
use crate::base::error::Result;
use crate::store::{Condition, GetReply, ListReply, StoreError};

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
    fn request(&self, ask: Ask<'_>) -> Result<HttpRequest> {
        let address = &self.address;
        let mut request = request::build(&NAMES, &address.url, ask)?;
        let mut condition_prefix = "";
        match ask {
            Ask::Copy(copy) => {
                request.add("x-amz-copy-source", &["/", &address.bucket, &request::path(copy.from)?].concat());
                condition_prefix = address.vendor.copy_condition_prefix();
            }
            Ask::List(list) => {
                request.url.push_str(if address.bucket_in_path { "?" } else { "/?" });
                request.url.push_str(&listing::query(list.prefix, address.directory, list.cursor));
            }
            Ask::Tags(_) => request.url.push_str("?tagging="),
            _ => {}
        }
        request::add_etag_condition(&mut request, condition_prefix, ask);
        if request.method == "PUT" {
            self.write_headers.iter().for_each(|(name, value)| request.add(name, value));
        }
        Ok(request)
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
        let service = if self.address.directory { "s3express" } else { "s3" };
        sigv4::sign(request, service, &self.address.region, credentials, at_ms)
    }

    fn failure(&self, response: &HttpResponse, ask: Ask<'_>) -> Option<ErrorResponse> {
        let mut failure = ErrorResponse::of(response, ask, s3_meaning)?;
        if failure.status == 400 && matches!(ask, Ask::Put(_)) && failure.message.contains("Content-MD5") {
            // Object Lock: AWS's code for this is the general `InvalidRequest`, so only the message tells.
            failure.meaning = Meaning::WantsChecksum;
        } else if failure.meaning == Meaning::NotImplemented || failure.status == 501 {
            // MinIO answers 501 to encryption that is not set up, and R2 to any x-amz- header that it lacks.
            let may_be_a_header = !self.write_headers.is_empty() || failure.message.contains("x-amz-");
            failure.meaning = if may_be_a_header { Meaning::HeaderNotImplemented } else { Meaning::NotImplemented };
        }
        Some(failure)
    }

    fn reply(&self, ask: Ask<'_>, response: &HttpResponse) -> Result<GetReply, StoreError> {
        reply::read(&NAMES, ask, response, || attributes::of(response, &self.address, &self.write_headers))
    }

    fn page(&self, prefix: &str, body: &[u8]) -> Option<ListReply> {
        listing::page(body, prefix, self.address.directory)
    }

    fn permission(&self, ask: Ask<'_>) -> &'static str {
        match ask {
            _ if self.address.directory => "s3express:CreateSession",
            _ if self.address.vendor == Vendor::R2 => "the Object Read & Write permission",
            Ask::Get(_) => "s3:GetObject (and s3:ListBucket, to see that a key is absent)",
            Ask::Tags(_) => "s3:GetObjectTagging",
            Ask::Put(put) if put.headers.attributes.tagged => "s3:PutObject, s3:GetObject and s3:PutObjectTagging",
            Ask::Put(put) if !matches!(put.condition, Condition::Matches(_)) => "s3:PutObject",
            Ask::Put(_) | Ask::Copy(_) => "s3:PutObject and s3:GetObject",
            Ask::Delete(_) => "s3:DeleteObject",
            Ask::List(_) => "s3:ListBucket",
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
