//! The builder, and the checks that need no request.

use super::address::{Address, Addressing};
use super::dialect::{S3Dialect, WORDS};
use crate::backends::http::client::Client;
use crate::backends::http::credentials::{self, CredentialsProvider, Source};
use crate::backends::http::service::Service;
use crate::backends::http::transport::{Transport, is_header_value};
use crate::backends::http::variables::{self, Variables};
use crate::base::error::{Error, Result, quoted};
use crate::store::Store;
use std::fmt;

const MAX_WRITE_HEADERS: usize = 16;
const MAX_WRITE_HEADER_BYTES: usize = 2048;

/// What follows `x-amz-` in the headers that would change a write's condition, signature, body or metadata.
const RESERVED_HEADERS: [&str; 14] = [
    "checksum-",
    "content-sha256",
    "copy-source",
    "date",
    "decoded-content-length",
    "if-",
    "meta",
    "region-set",
    "s3session-token",
    "sdk-checksum-",
    "security-token",
    // A customer's key would be needed on every read too.
    "server-side-encryption-customer-",
    "trailer",
    "write-offset-",
];

/// The settings for a bucket on AWS S3, or on any store that speaks its API.
///
/// ```no_run
/// use bucket_lease::{Credentials, S3};
///
/// # fn main() -> bucket_lease::Result<()> {
/// let aws = S3::new("my-bucket").region("eu-west-1").build()?;
/// let minio = S3::new("my-bucket")
///     .endpoint("http://127.0.0.1:9000")
///     .credentials(Credentials::new("key id", "secret key"))
///     .build()?;
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct S3 {
    bucket: String,
    pub(crate) region: Option<String>,
    pub(crate) endpoint: Option<String>,
    pub(crate) addressing: Option<Addressing>,
    pub(crate) credentials: Option<Box<dyn CredentialsProvider>>,
    pub(crate) write_headers: Vec<(String, String)>,
    transport: Option<Box<dyn Transport>>,
    pub(crate) variables: Variables,
}

impl S3 {
    /// Starts from the bucket's name.
    pub fn new(bucket: impl Into<String>) -> Self {
        Self {
            bucket: bucket.into(),
            region: None,
            endpoint: None,
            addressing: None,
            credentials: None,
            write_headers: Vec::new(),
            transport: None,
            variables: variables::of_process(),
        }
    }

    /// The bucket's region, required without an endpoint. `AWS_REGION` is never read: it says where the code runs.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.region = Some(region.into());
        self
    }

    /// The address of a store other than AWS, such as `https://<account>.r2.cloudflarestorage.com`. It may have a path.
    ///
    /// The default is `AWS_ENDPOINT_URL_S3`, then `AWS_ENDPOINT_URL`, unless `AWS_IGNORE_CONFIGURED_ENDPOINT_URLS`
    /// is `true`.
    pub fn endpoint(mut self, endpoint: impl Into<String>) -> Self {
        self.endpoint = Some(endpoint.into());
        self
    }

    /// Where the bucket's name goes in a URL. The default is the path with an endpoint, and the host name without.
    pub fn addressing(mut self, addressing: Addressing) -> Self {
        self.addressing = Some(addressing);
        self
    }

    /// The default is `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`, read for each request.
    /// There is no default on wasm.
    pub fn credentials(mut self, credentials: impl CredentialsProvider + 'static) -> Self {
        self.credentials = Some(Box::new(credentials));
        self
    }

    /// Signs and sends a header with every put and copy, such as `x-amz-server-side-encryption`. Up to 16.
    pub fn write_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.write_headers.push((name.into(), value.into()));
        self
    }

    /// What sends the requests. The `reqwest` feature brings a default.
    pub fn transport(mut self, transport: impl Transport + 'static) -> Self {
        self.transport = Some(Box::new(transport));
        self
    }

    pub(crate) fn build_or(mut self, default_transport: fn() -> Result<Box<dyn Transport>>) -> Result<Store> {
        if self.endpoint.is_none() {
            self.endpoint = variables::aws_endpoint("S3", &self.variables)?;
        }
        let address = Address::new(&self.bucket, self.region.as_deref(), self.endpoint.as_deref(), self.addressing)?;
        let if_missing = match address.has_path {
            true => {
                " at this endpoint, which has a path. Most stores take that for a bucket's name: remove the path, or \
                 create the bucket."
            }
            false => ". Create it, or check its name and the endpoint.",
        };
        Ok(Store::from(Client {
            service: Service {
                words: &WORDS,
                name: address.bucket.clone(),
                region: address.region.clone(),
                if_missing: if_missing.to_owned(),
                capabilities: address.vendor.capabilities(),
                unused_version: "00000000000000000000000000000000",
            },
            dialect: Box::new(S3Dialect { address, write_headers: checked_write_headers(&self.write_headers)? }),
            credentials: Source::Keys(self.credentials.map_or_else(credentials::default_provider, Ok)?),
            transport: self.transport.map_or_else(default_transport, Ok)?,
        }))
    }
}

impl fmt::Debug for S3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("S3").field("bucket", &self.bucket).field("region", &self.region).finish_non_exhaustive()
    }
}

fn checked_write_headers(given: &[(String, String)]) -> Result<Vec<(String, String)>> {
    if given.len() > MAX_WRITE_HEADERS {
        return Err(Error::invalid("There are more than 16 write headers."));
    }
    let mut headers: Vec<(String, String)> = Vec::new();
    for (name, value) in given {
        let (name, value) = (name.trim_ascii().to_ascii_lowercase(), value.trim_ascii());
        let plain = name.len() <= 128 && http::HeaderName::try_from(&name).is_ok();
        let reserved = name.starts_with("x-goog-if-")
            || name.strip_prefix("x-amz-").is_some_and(|rest| RESERVED_HEADERS.iter().any(|own| rest.starts_with(own)));
        let problem = if !plain || !name.starts_with("x-") {
            "must be an x- header, such as x-amz-server-side-encryption"
        } else if reserved {
            "would change how objects are signed, checked or read. Remove it"
        } else if headers.iter().any(|(other, _)| *other == name) {
            "is given twice"
        } else if value.is_empty() || value.len() > MAX_WRITE_HEADER_BYTES || !is_header_value(value) {
            "needs a value of 1 to 2,048 printable ASCII characters"
        } else {
            headers.push((name, value.to_owned()));
            continue;
        };
        // A whole pasted line would carry its value after the colon.
        let name = name.split(':').next().unwrap_or_default();
        return Err(Error::invalid(format!("The write header {} {problem}.", quoted(name))));
    }
    Ok(headers)
}
