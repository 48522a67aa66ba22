//! The builder.

use super::account::{Account, Given};
use super::dialect::{AzureDialect, WORDS};
use crate::backends::http::client::Client;
use crate::backends::http::credentials::Source;
use crate::backends::http::endpoint::{bare_name, made_of};
use crate::backends::http::service::Service;
use crate::backends::http::token::TokenProvider;
use crate::backends::http::transport::Transport;
use crate::base::error::{Error, Result};
use crate::store::{Capabilities, Store};
use std::fmt;

/// The settings for a container on Azure Blob Storage. It needs the `azure` feature.
///
/// Give a connection string; or an endpoint with one of a SAS, an account key and a token.
///
/// ```no_run
/// use bucket_lease::Azure;
///
/// # fn main() -> bucket_lease::Result<()> {
/// let by_string = Azure::new("leases").connection_string("AccountName=…;AccountKey=…").build()?;
/// let by_sas = Azure::new("leases").endpoint("https://account.blob.core.windows.net").sas("sv=…&sig=…").build()?;
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Azure {
    container: String,
    pub(crate) given: Given,
    pub(crate) token: Option<Box<dyn TokenProvider>>,
    transport: Option<Box<dyn Transport>>,
}

impl Azure {
    /// Starts from the container's name.
    pub fn new(container: impl Into<String>) -> Self {
        Self { container: container.into(), given: Given::default(), token: None, transport: None }
    }

    /// As the portal shows it, with an account key or a SAS in it.
    pub fn connection_string(mut self, connection_string: impl Into<String>) -> Self {
        self.given.connection_string = Some(connection_string.into());
        self
    }

    /// The account's URL, such as `https://account.blob.core.windows.net`, or a SAS URL of the account or container.
    pub fn endpoint(mut self, endpoint: impl Into<String>) -> Self {
        self.given.endpoint = Some(endpoint.into());
        self
    }

    /// A shared access signature, alone or in its URL, that allows reading, writing, deleting and listing.
    pub fn sas(mut self, sas: impl Into<String>) -> Self {
        self.given.sas = Some(sas.into());
        self
    }

    /// One of the account's access keys, in base64.
    pub fn account_key(mut self, account_key: impl Into<String>) -> Self {
        self.given.key = Some(account_key.into());
        self
    }

    /// Microsoft Entra access tokens, for the scope `https://storage.azure.com/.default`.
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
        let container = container_name(&self.container)?;
        let Account { url, trusted, scheme, secret } = Account::new(self.given, container, self.token.is_some())?;
        Ok(Store::from(Client {
            dialect: Box::new(AzureDialect { url: [&url, "/", container].concat(), scheme }),
            service: Service {
                words: &WORDS,
                name: container.to_owned(),
                region: String::new(),
                if_missing: ". Create it, or check its name and the endpoint.".to_owned(),
                capabilities: Capabilities {
                    decodes_bodies: cfg!(target_family = "wasm"),
                    // One kind of copy may finish later, and the others need a SAS or a token for their source.
                    conditional_copy: Some(false),
                    conditional_delete: trusted.then_some(true),
                    has_obstacles: true,
                    ..Capabilities::remote(trusted)
                },
                // An ETag is a time, and this one is long past.
                unused_version: "0x800000000000000",
            },
            credentials: self.token.map_or(Source::Fixed(secret), Source::Token),
            transport: self.transport.map_or_else(default_transport, Ok)?,
        }))
    }
}

impl fmt::Debug for Azure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Azure").finish_non_exhaustive()
    }
}

fn container_name(text: &str) -> Result<&str> {
    let name = bare_name("The container", text, "az://")?;
    if (3..=63).contains(&name.len()) && made_of(name, b"-") && !name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return Ok(name);
    }
    Err(Error::invalid(
        "The container must be a name alone: 3 to 63 lower-case letters, digits and hyphens. A URL goes in the \
         endpoint, and a folder in the prefix.",
    ))
}
