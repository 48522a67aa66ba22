//! From a connection string, URL, SAS or key as people paste them to an account's URL and a way to sign for it.
//!
//! No message repeats a setting: most of them hold a secret.

use crate::backends::http::credentials::Credentials;
use crate::backends::http::endpoint::{Endpoint, made_of};
use crate::backends::http::request::encoded;
use crate::base::error::{Error, Result};
use base64::prelude::{BASE64_STANDARD, Engine};

const MAX_SETTING_BYTES: usize = 8 * 1024;
/// The public cloud, China, the US government, and accounts in DNS zones.
const DOMAINS: [&str; 4] =
    [".core.windows.net", ".core.chinacloudapi.cn", ".core.usgovcloudapi.net", ".storage.azure.net"];
/// What `UseDevelopmentStorage=true` stands for. Microsoft publishes this key, and only emulators take it.
const DEVELOPMENT: &str = "BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;\
    AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

#[derive(Default)]
pub(crate) struct Given {
    pub(crate) connection_string: Option<String>,
    pub(crate) endpoint: Option<String>,
    pub(crate) sas: Option<String>,
    pub(crate) key: Option<String>,
    /// Only a connection string has it.
    name: Option<String>,
}

/// How requests prove who is calling.
pub(super) enum Scheme {
    SharedKey {
        account: String,
        key: Vec<u8>,
    },
    /// The query, encoded.
    Sas(String),
    Bearer,
}

pub(super) struct Account {
    /// With no final slash.
    pub(super) url: String,
    /// It is Azure's own.
    pub(super) trusted: bool,
    pub(super) scheme: Scheme,
    /// What no message may show.
    pub(super) secret: Credentials,
}

impl Account {
    pub(super) fn new(mut given: Given, container: &str, has_token: bool) -> Result<Self> {
        let settings = [&given.connection_string, &given.endpoint, &given.sas, &given.key];
        if settings.iter().any(|setting| setting.as_ref().is_some_and(|text| text.len() > MAX_SETTING_BYTES)) {
            return Err(Error::invalid("The connection string, endpoint, SAS or key is over 8 KiB. Copy it again."));
        }
        let wrong_mix = || {
            Error::invalid(
                "Give a connection string alone, or an endpoint with one of a SAS, an account key and a token.",
            )
        };
        if let Some(text) = given.connection_string.take() {
            if given.endpoint.is_some() || given.sas.is_some() || given.key.is_some() || has_token {
                return Err(wrong_mix());
            }
            given = from_connection_string(&text)?;
        }
        // A SAS URL is both settings in one, and is pasted as either.
        let (mut url, mut sas) = (given.endpoint.as_deref(), given.sas.as_deref());
        if let Some((start, query)) = sas.and_then(|text| text.split_once('?')) {
            (url, sas) = (url.or(Some(start).filter(|start| start.contains('.'))), Some(query));
        }
        if let Some((start, query)) = url.and_then(|text| text.split_once('?')) {
            (url, sas) = (Some(start), sas.or(Some(query)));
        }
        let (endpoint, name, trusted) = locate(url.ok_or_else(wrong_mix)?, container)?;
        let (scheme, secret) = match (sas, given.key.as_deref(), has_token) {
            (Some(sas), None, false) => from_sas(sas)?,
            (None, Some(key), false) => from_key(key.trim_ascii(), given.name.unwrap_or(name))?,
            (None, None, true) => (Scheme::Bearer, Credentials::secret_alone("")),
            _ => return Err(wrong_mix()),
        };
        Ok(Self { url: endpoint.url(), trusted, scheme, secret })
    }
}

fn from_connection_string(text: &str) -> Result<Given> {
    // Quotes come along from a shell's or an .env file's line.
    let text = text.trim_ascii().trim_matches(['"', '\'']);
    let setting = |wanted: &str| {
        let mut pairs = text.split(';').filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(name, _)| name.trim_ascii().eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim_ascii().to_owned())
    };
    if setting("UseDevelopmentStorage").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return from_connection_string(DEVELOPMENT);
    }
    let (name, key) = (setting("AccountName"), setting("AccountKey"));
    let endpoint = setting("BlobEndpoint").or_else(|| {
        let (scheme, domain) = (setting("DefaultEndpointsProtocol"), setting("EndpointSuffix"));
        let domain = domain.as_deref().unwrap_or("core.windows.net");
        Some([scheme.as_deref().unwrap_or("https"), "://", name.as_deref()?, ".blob.", domain].concat())
    });
    let sas = setting("SharedAccessSignature").filter(|_| key.is_none());
    if endpoint.is_none() || key.is_none() && sas.is_none() {
        return Err(Error::invalid(
            "The connection string needs AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature. Copy \
             all of it, and in a shell put it in quotes.",
        ));
    }
    Ok(Given { connection_string: None, endpoint, sas, key, name })
}

/// The account's endpoint, its name as far as that shows it, and whether it is Azure's own.
fn locate(url: &str, container: &str) -> Result<(Endpoint, String, bool)> {
    if url.contains(';') && url.contains('=') {
        return Err(Error::invalid("The endpoint is a connection string. Give it as that, with no endpoint."));
    }
    let mut endpoint = Endpoint::parse(url)?;
    let trusted = DOMAINS.iter().any(|domain| endpoint.host.ends_with(domain));
    let in_host = endpoint.host.contains(".blob.");
    // An emulator has the account in its path, and the container may share that name.
    let emulator = endpoint.is_ip_address() || !endpoint.host.contains('.');
    let segments = |endpoint: &Endpoint| endpoint.path.split('/').count() - 1;
    if !emulator || segments(&endpoint) > 1 {
        endpoint.drop_last_segment(container);
    }
    let name = if in_host { endpoint.host.split('.').next() } else { endpoint.path.get(1..) }.unwrap_or_default();
    let problem = if trusted && !in_host {
        "The endpoint must be the account's for blobs, as in https://account.blob.core.windows.net."
    } else if name.ends_with("-secondary") {
        "The endpoint is the account's read-only replica, which lags. Remove -secondary from it."
    } else if segments(&endpoint) > usize::from(!in_host) {
        "The endpoint has a path that is not the container's name. Remove it, and put a folder in the prefix."
    } else {
        let name = name.to_owned();
        return Ok((endpoint, name, trusted));
    };
    Err(Error::invalid(problem))
}

fn from_key(text: &str, account: String) -> Result<(Scheme, Credentials)> {
    let Some(key) = BASE64_STANDARD.decode(text).ok().filter(|key| !key.is_empty()) else {
        return Err(Error::invalid("The account key is not base64. Copy all of it, with the == at its end."));
    };
    if !made_of(&account, b"") {
        return Err(Error::invalid(
            "An account key signs with the account's name, which this endpoint does not show. Give a connection string \
             with AccountName and BlobEndpoint.",
        ));
    }
    Ok((Scheme::SharedKey { account, key }, Credentials::secret_alone(text)))
}

/// Encodes it afresh, since some tools show it decoded.
fn from_sas(text: &str) -> Result<(Scheme, Credentials)> {
    if text.contains("&amp;") {
        return Err(Error::invalid("The SAS was copied from XML or HTML. Replace each &amp; in it with &."));
    }
    let (mut query, mut signature) = (String::new(), String::new());
    for (name, value) in form_urlencoded::parse(text.trim_ascii().trim_matches(['"', '\'']).as_bytes()) {
        let mut value = value.into_owned();
        if name == "sig" {
            // Base64 has no spaces: each was a plus sign.
            value = value.replace(' ', "+");
            signature.clone_from(&value);
        }
        query.extend([if query.is_empty() { "" } else { "&" }, &encoded(&name), "=", &encoded(&value)]);
    }
    if BASE64_STANDARD.decode(&signature).ok().is_none_or(|bytes| bytes.is_empty()) {
        return Err(Error::invalid(
            "The SAS has no whole sig= in it. Copy all of it, and in a shell put it in quotes.",
        ));
    }
    Ok((Scheme::Sas(query), Credentials::secret_alone(&signature).session_token(encoded(&signature))))
}
