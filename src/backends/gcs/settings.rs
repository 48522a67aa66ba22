//! The builder, and the checks that need no request.

use super::dialect::{GcsDialect, WORDS};
use crate::backends::http::client::Client;
use crate::backends::http::credentials::{CredentialsProvider, Source};
use crate::backends::http::endpoint::{Endpoint, bare_name, made_of};
use crate::backends::http::service::Service;
use crate::backends::http::token::TokenProvider;
use crate::backends::http::transport::Transport;
use crate::backends::http::variables::{self, Variables};
use crate::base::error::{Error, Result};
use crate::store::{Capabilities, Store};
use std::fmt;

const HOST: &str = "storage.googleapis.com";

/// The settings for a bucket on Google Cloud Storage. It needs the `gcs` feature.
///
/// ```no_run
/// use bucket_lease::{Credentials, Gcs};
///
/// # fn main() -> bucket_lease::Result<()> {
/// let store = Gcs::new("my-bucket").credentials(Credentials::new("HMAC access id", "HMAC secret")).build()?;
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Gcs {
    bucket: String,
    pub(crate) endpoint: Option<String>,
    pub(crate) credentials: Option<Box<dyn CredentialsProvider>>,
    pub(crate) token: Option<Box<dyn TokenProvider>>,
    transport: Option<Box<dyn Transport>>,
    pub(crate) variables: Variables,
}

impl Gcs {
    /// Starts from the bucket's name. Add either [`credentials`](Self::credentials) or a [`token`](Self::token).
    pub fn new(bucket: impl Into<String>) -> Self {
        Self {
            bucket: bucket.into(),
            endpoint: None,
            credentials: None,
            token: None,
            transport: None,
            variables: variables::of_process(),
        }
    }

    /// A regional or private endpoint, instead of `https://storage.googleapis.com`.
    ///
    /// The default is `STORAGE_EMULATOR_HOST` if that is set, and then no credentials are needed.
    pub fn endpoint(mut self, endpoint: impl Into<String>) -> Self {
        self.endpoint = Some(endpoint.into());
        self
    }

    /// An HMAC key.
    pub fn credentials(mut self, credentials: impl CredentialsProvider + 'static) -> Self {
        self.credentials = Some(Box::new(credentials));
        self
    }

    /// OAuth access tokens, with the scope `devstorage.read_write` or a wider one.
    pub fn token(mut self, token: impl TokenProvider + 'static) -> Self {
        self.token = Some(Box::new(token));
        self
    }

    /// What sends the requests. The `reqwest` feature brings a default.
    pub fn transport(mut self, transport: impl Transport + 'static) -> Self {
        self.transport = Some(Box::new(transport));
        self
    }

    pub(crate) fn build_or(self, default_transport: fn() -> Result<Box<dyn Transport>>) -> Result<Store> {
        let bucket = bucket_name(&self.bucket)?;
        let emulator = if self.endpoint.is_none() { variables::google_emulator(&self.variables)? } else { None };
        let endpoint = endpoint(self.endpoint.as_deref().or(emulator.as_deref()).unwrap_or(HOST), bucket)?;
        // Regional endpoints are `storage.<region>.rep`, and private ones `storage-<name>.p`.
        let trusted = endpoint.host.starts_with("storage") && endpoint.host.ends_with(".googleapis.com");
        let (credentials, bearer) = match (self.credentials, self.token) {
            (Some(keys), None) => (Source::Keys(keys), false),
            (None, Some(token)) => (Source::Token(token), true),
            (None, None) if emulator.is_some() => (Source::Token(Box::new("no-token".to_owned())), true),
            _ => {
                return Err(Error::invalid(
                    "Give either credentials, which are an HMAC key, or a token, and not both.",
                ));
            }
        };
        let url = [&endpoint.url(), "/", bucket].concat();
        Ok(Store::from(Client {
            dialect: Box::new(GcsDialect { url, bucket: bucket.to_owned(), bearer }),
            service: Service {
                words: &WORDS,
                name: bucket.to_owned(),
                region: String::new(),
                if_missing: ". Create it, or check its name and the endpoint.".to_owned(),
                capabilities: Capabilities {
                    decodes_bodies: cfg!(target_family = "wasm"),
                    one_write_a_second: true,
                    conditional_copy: trusted.then_some(true),
                    conditional_delete: trusted.then_some(true),
                    ..Capabilities::remote(trusted)
                },
                // 0 would mean absent.
                unused_version: "1",
            },
            credentials,
            transport: self.transport.map_or_else(default_transport, Ok)?,
        }))
    }
}

impl fmt::Debug for Gcs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gcs").field("bucket", &self.bucket).finish_non_exhaustive()
    }
}

fn bucket_name(text: &str) -> Result<&str> {
    let name = bare_name("The bucket", text, "gs://")?;
    if name.len() > 222 || !made_of(name, b"-._") || name.split('.').any(str::is_empty) {
        return Err(Error::invalid(
            "The bucket must be a name alone: up to 222 letters, digits, dots, - and _. A URL goes in the endpoint, \
             and a folder in the prefix.",
        ));
    }
    Ok(name)
}

/// Without the bucket's name, which would otherwise become part of every key.
fn endpoint(text: &str, bucket: &str) -> Result<Endpoint> {
    let mut endpoint = Endpoint::parse(text)?;
    endpoint.drop_last_segment(bucket);
    if endpoint.host == [bucket, ".", HOST].concat() {
        endpoint.host = HOST.to_owned();
    }
    // The second is the console's, and a browser's way to download.
    let unusable = endpoint.host.ends_with(".storage.googleapis.com") || endpoint.host.ends_with(".cloud.google.com");
    if unusable || !endpoint.path.is_empty() {
        return Err(Error::invalid(
            "The endpoint must be the XML API's, with no path and no other bucket in it. Leave it out for \
             https://storage.googleapis.com.",
        ));
    }
    Ok(endpoint)
}
