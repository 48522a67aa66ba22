//! Stores, built from the settings that JavaScript keeps.

use super::host::JsHost;
use super::host_store::HostStore;
use super::input::{HttpSettings, Keys, StoreSettings};
use crate::backends::azure::Azure;
use crate::backends::dynamodb::DynamoDb;
use crate::backends::gcs::Gcs;
use crate::backends::http::token::{TokenProvider, checked_token};
use crate::backends::http::transport::Transport;
use crate::backends::http::variables::Variables;
use crate::backends::s3::{Credentials, CredentialsProvider, S3};
use crate::base::error::Result;
use crate::store::Store;
use std::collections::BTreeMap;

pub(super) fn store(settings: StoreSettings, quirks: Option<String>) -> Result<Store> {
    let store = match settings {
        StoreSettings::Memory => Store::new(HostStore { is_r2: false }),
        StoreSettings::R2 => Store::new(HostStore { is_r2: true }),
        StoreSettings::S3(settings) => s3(*settings)?,
        StoreSettings::Azure(settings) => azure(*settings)?,
        StoreSettings::Gcs(settings) => gcs(*settings)?,
        StoreSettings::Dynamodb(settings) => dynamodb(*settings)?,
    };
    if let Some(learned) = quirks.and_then(|text| serde_json::from_str(&text).ok()) {
        store.quirks.learn(|quirks| *quirks = learned);
    }
    Ok(store)
}

fn s3(given: HttpSettings) -> Result<Store> {
    let keys = keys(given.credentials, true)?;
    let mut s3 = S3::new(given.bucket);
    s3.variables = variables(given.variables);
    (s3.region, s3.endpoint, s3.addressing, s3.credentials) = (given.region, given.endpoint, given.addressing, keys);
    s3.write_headers.extend(given.write_headers);
    s3.build_or(transport)
}

fn azure(given: HttpSettings) -> Result<Store> {
    let token = token(given.token.as_deref(), given.asks_for_token)?;
    let mut azure = Azure::new(given.bucket);
    (azure.given.connection_string, azure.given.endpoint) = (given.connection_string, given.endpoint);
    (azure.given.sas, azure.given.key, azure.token) = (given.sas, given.account_key, token);
    azure.build_or(transport)
}

fn gcs(given: HttpSettings) -> Result<Store> {
    let keys = keys(given.credentials, given.asks_for_credentials)?;
    let token = token(given.token.as_deref(), given.asks_for_token)?;
    let mut gcs = Gcs::new(given.bucket);
    gcs.variables = variables(given.variables);
    (gcs.endpoint, gcs.credentials, gcs.token) = (given.endpoint, keys, token);
    gcs.build_or(transport)
}

fn dynamodb(given: HttpSettings) -> Result<Store> {
    let keys = keys(given.credentials, true)?;
    let mut table = DynamoDb::new(given.bucket);
    table.variables = variables(given.variables);
    (table.region, table.endpoint, table.credentials) = (given.region, given.endpoint, keys);
    table.build_or(transport)
}

pub(super) fn variables(given: BTreeMap<String, String>) -> Variables {
    Box::new(move |name| given.get(name).cloned())
}

/// The fixed ones, or else with `ask` whatever JavaScript gives for each request.
fn keys(fixed: Option<Keys>, ask: bool) -> Result<Option<Box<dyn CredentialsProvider>>> {
    let Some(keys) = fixed.map(Credentials::from) else { return Ok(ask.then(|| Box::new(JsHost) as _)) };
    keys.validate()?;
    Ok(Some(Box::new(keys)))
}

fn token(fixed: Option<&str>, ask: bool) -> Result<Option<Box<dyn TokenProvider>>> {
    let Some(text) = fixed else { return Ok(ask.then(|| Box::new(JsHost) as _)) };
    Ok(Some(Box::new(checked_token(text)?.to_owned())))
}

fn transport() -> Result<Box<dyn Transport>> {
    Ok(Box::new(JsHost))
}
