//! The builder, and the checks that need no request.

use super::clock::Dated;
use super::dialect::{DynamoDialect, WORDS};
use crate::backends::http::aws;
use crate::backends::http::client::Client;
use crate::backends::http::credentials::{self, CredentialsProvider, Source};
use crate::backends::http::endpoint::{Endpoint, bare_name, made_of};
use crate::backends::http::service::Service;
use crate::backends::http::transport::Transport;
use crate::backends::http::variables::{self, Variables};
use crate::base::error::{Error, Result};
use crate::store::{Capabilities, Store};
use std::fmt;

/// The settings for a DynamoDB table whose keys are the strings `pk` (partition) and `sk` (sort). It needs the
/// `dynamodb` feature.
///
/// A table holds leases, tasks and updates. Objects, and commits of them, are [`Invalid`](crate::ErrorCode::Invalid).
///
/// ```no_run
/// # fn main() -> bucket_lease::Result<()> {
/// let store = bucket_lease::DynamoDb::new("leases").region("eu-west-1").build()?;
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct DynamoDb {
    table: String,
    pub(crate) region: Option<String>,
    pub(crate) endpoint: Option<String>,
    pub(crate) credentials: Option<Box<dyn CredentialsProvider>>,
    transport: Option<Box<dyn Transport>>,
    pub(crate) variables: Variables,
}

impl DynamoDb {
    /// Starts from the table's name.
    pub fn new(table: impl Into<String>) -> Self {
        Self {
            table: table.into(),
            region: None,
            endpoint: None,
            credentials: None,
            transport: None,
            variables: variables::of_process(),
        }
    }

    /// The table's region, required without an endpoint. `AWS_REGION` is never read: a table of the same name in
    /// another region, or a global table's replica there, excludes nobody.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.region = Some(region.into());
        self
    }

    /// A FIPS or VPC endpoint, or an emulator's.
    ///
    /// The default is `AWS_ENDPOINT_URL_DYNAMODB`, then `AWS_ENDPOINT_URL`, unless `AWS_IGNORE_CONFIGURED_ENDPOINT_URLS`
    /// is `true`.
    pub fn endpoint(mut self, endpoint: impl Into<String>) -> Self {
        self.endpoint = Some(endpoint.into());
        self
    }

    /// The default is `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`, read for each request.
    /// There is no default on wasm.
    pub fn credentials(mut self, credentials: impl CredentialsProvider + 'static) -> Self {
        self.credentials = Some(Box::new(credentials));
        self
    }

    /// What sends the requests. The `reqwest` feature brings a default.
    pub fn transport(mut self, transport: impl Transport + 'static) -> Self {
        self.transport = Some(Box::new(transport));
        self
    }

    pub(crate) fn build_or(mut self, default_transport: fn() -> Result<Box<dyn Transport>>) -> Result<Store> {
        if self.endpoint.is_none() {
            self.endpoint = variables::aws_endpoint("DYNAMODB", &self.variables)?;
        }
        let table = table_name(&self.table)?;
        let region = self.region.as_deref().map(aws::checked_region).transpose()?.map(str::to_ascii_lowercase);
        let endpoint = match (&self.endpoint, region.as_deref()) {
            (Some(text), _) => Endpoint::parse(text)?,
            (None, Some(region)) if aws::is_region(region) => {
                Endpoint::https(["dynamodb.", region, aws::domain(region)].concat())
            }
            _ => return Err(Error::invalid("Give the table's AWS region, such as eu-west-1, or an endpoint.")),
        };
        let own_region = region_in(&endpoint.host);
        let region = region.unwrap_or_else(|| own_region.unwrap_or("us-east-1").to_owned());
        Ok(Store::from(Dated(Client {
            service: Service {
                words: &WORDS,
                name: table.to_owned(),
                region: region.clone(),
                if_missing: format!(" in {region}. Create it, or check its name, the region and the endpoint."),
                capabilities: Capabilities {
                    records_only: true,
                    // An item holds 400 KiB. The rest is for `info`, the history and the logs, so that a takeover fits.
                    max_data_bytes: Some(352 * 1024),
                    ..Capabilities::remote(own_region.is_some()).conditional_deletes()
                },
                unused_version: "0",
            },
            dialect: Box::new(DynamoDialect { url: endpoint.url() + "/", table: table.to_owned(), region }),
            credentials: Source::Keys(self.credentials.map_or_else(credentials::default_provider, Ok)?),
            transport: self.transport.map_or_else(default_transport, Ok)?,
        })))
    }
}

impl fmt::Debug for DynamoDb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamoDb").field("table", &self.table).field("region", &self.region).finish_non_exhaustive()
    }
}

fn table_name(text: &str) -> Result<&str> {
    let name = bare_name("The table", text, "dynamodb://")?;
    if (3..=255).contains(&name.len()) && made_of(name, b"-._") {
        return Ok(name);
    }
    Err(Error::invalid("The table must be a name alone, not an ARN or a URL: 3 to 255 letters, digits, dots, - and _."))
}

/// If `host` is DynamoDB's own. AWS's domain also names customers' machines, which may run anything.
fn region_in(host: &str) -> Option<&str> {
    let name = aws::under_domain(host).or(host.strip_suffix(".api.aws"))?;
    let mut labels = name.split('.').skip_while(|label| !matches!(*label, "dynamodb" | "dynamodb-fips" | "ddb"));
    labels.nth(1).filter(|label| aws::is_region(label))
}
