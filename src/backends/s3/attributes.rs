//! What S3 keeps with an object besides its headers.

use super::address::Address;
use super::vendor::Vendor;
use crate::backends::http::reply;
use crate::backends::http::transport::HttpResponse;
use crate::store::Attributes;

pub(super) const TAGS: &str = "x-amz-tagging";
const ENCRYPTION: &str = "x-amz-server-side-encryption";
const STORAGE_CLASS: &str = "x-amz-storage-class";
/// A put takes each under the name by which a read gives it.
const KEPT: [&str; 7] = [
    "content-language",
    "expires",
    "x-amz-website-redirect-location",
    STORAGE_CLASS,
    ENCRYPTION,
    "x-amz-server-side-encryption-aws-kms-key-id",
    "x-amz-server-side-encryption-bucket-key-enabled",
];

/// Without those that the write headers set, or that the bucket decides.
pub(super) fn of(response: &HttpResponse, address: &Address, write_headers: &[(String, String)]) -> Attributes {
    let is_set = |start: &str| write_headers.iter().any(|(name, _)| name.starts_with(start));
    // AWS: every object has at least this, and naming it would override a default that has since become KMS.
    let is_least = address.vendor == Vendor::Aws && response.header(ENCRYPTION) == Some("AES256");
    let mut values = reply::headers_named(response, &KEPT);
    values.retain(|(name, _)| match name.as_str() {
        name if name.starts_with(ENCRYPTION) => !(is_set(ENCRYPTION) || is_least || address.directory),
        STORAGE_CLASS if address.directory => false,
        name => !is_set(name),
    });
    let unreadable = reply::counts_any(response, "x-amz-missing-meta");
    Attributes {
        values,
        tagged: reply::counts_any(response, "x-amz-tagging-count") && !is_set(TAGS),
        unkeepable: unreadable.then(|| "metadata that HTTP cannot carry".to_owned()),
        ..Attributes::default()
    }
}
