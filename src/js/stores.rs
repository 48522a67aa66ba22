//! Stores, built from the settings that JavaScript keeps.

use super::host::JsHost;
use super::host_store::HostStore;
use super::settings::{Keys, Secret, StoreSettings};
use crate::backends::azure::Azure;
use crate::backends::dynamodb::DynamoDb;
use crate::backends::gcs::Gcs;
use crate::backends::http::token::{TokenProvider, checked_token};
use crate::backends::http::transport::Transport;
use crate::backends::http::variables::Variables;
use crate::backends::memory::MemoryStore;
use crate::backends::r2::rules;
use crate::backends::s3::{Credentials, CredentialsProvider, S3};
use crate::base::error::Result;
use crate::store::{Capabilities, CustomStore, Store};
use std::collections::BTreeMap;

pub(super) fn store(settings: StoreSettings, quirks: Option<String>) -> Result<Store> {
    let store = match settings {
        StoreSettings::Local => HostStore::new(MemoryStore::new().capabilities()).into(),
        StoreSettings::Custom { holds_objects, stale_listings } => {
            let (records_only, conditional_delete) = (!holds_objects, None);
            HostStore::new(Capabilities {
                is_custom: true,
                records_only,
                stale_listings,
                conditional_delete,
                ..Capabilities::remote(false)
            })
            .into()
        }
        StoreSettings::R2 { watch_only } => {
            HostStore { capabilities: rules::capabilities(watch_only), classify: rules::classify }.into()
        }
        StoreSettings::S3 { bucket, region, endpoint, addressing, credentials, write_headers, variables: given } => {
            let mut s3 = S3::new(bucket);
            (s3.region, s3.endpoint, s3.addressing, s3.variables) = (region, endpoint, addressing, variables(given));
            (s3.credentials, s3.write_headers) = (Some(keys(credentials)?), Vec::from_iter(write_headers));
            s3.build_or(transport)?
        }
        StoreSettings::Azure { container, connection_string, endpoint, sas, account_key, token } => {
            let mut azure = Azure::new(container);
            (azure.given.connection_string, azure.given.endpoint) = (connection_string, endpoint);
            (azure.given.sas, azure.given.key, azure.token) = (sas, account_key, token.map(tokens).transpose()?);
            azure.build_or(transport)?
        }
        StoreSettings::Gcs { bucket, endpoint, credentials, token, variables: given } => {
            let mut gcs = Gcs::new(bucket);
            (gcs.endpoint, gcs.variables) = (endpoint, variables(given));
            (gcs.credentials, gcs.token) = (credentials.map(keys).transpose()?, token.map(tokens).transpose()?);
            gcs.build_or(transport)?
        }
        StoreSettings::Dynamodb { table, region, endpoint, credentials, variables: given } => {
            let mut table = DynamoDb::new(table);
            (table.region, table.endpoint, table.variables) = (region, endpoint, variables(given));
            table.credentials = Some(keys(credentials)?);
            table.build_or(transport)?
        }
    };
    if let Some(learned) = quirks.and_then(|text| serde_json::from_str(&text).ok()) {
        store.quirks.learn(|quirks| *quirks = learned);
    }
    Ok(store)
}

pub(super) fn variables(given: BTreeMap<String, String>) -> Variables {
    Box::new(move |name| given.get(name).cloned())
}

fn keys(secret: Secret<Keys>) -> Result<Box<dyn CredentialsProvider>> {
    let Secret::Fixed(keys) = secret else { return Ok(Box::new(JsHost)) };
    let keys = Credentials::from(keys);
    keys.validate()?;
    Ok(Box::new(keys))
}

fn tokens(secret: Secret<String>) -> Result<Box<dyn TokenProvider>> {
    let Secret::Fixed(text) = secret else { return Ok(Box::new(JsHost)) };
    Ok(Box::new(checked_token(&text)?.to_owned()))
}

fn transport() -> Result<Box<dyn Transport>> {
    Ok(Box::new(JsHost))
}
