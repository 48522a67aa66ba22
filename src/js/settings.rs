//! The settings of a client and its store, as JavaScript keeps them.

use crate::backends::s3::{Addressing, Credentials};
use crate::store::Limits;
use serde::Deserialize;
use std::collections::BTreeMap;
use tsify::Tsify;

#[derive(Default, Deserialize, Tsify)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Keys {
    access_key_id: String,
    secret_access_key: String,
    /// Also a bearer token, when that is what was asked for.
    session_token: String,
}

impl From<Keys> for Credentials {
    fn from(keys: Keys) -> Self {
        Self::new(keys.access_key_id, keys.secret_access_key).session_token(keys.session_token)
    }
}

#[derive(Default, Deserialize, Tsify)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClientSettings {
    pub(super) store: StoreSettings,
    pub(super) limits: Limits,
    pub(super) prefix: Option<String>,
    pub(super) label: Option<String>,
    pub(super) timeout: Option<String>,
    pub(super) retention: Option<String>,
    pub(super) check_store: Option<bool>,
    pub(super) listening: bool,
    pub(super) rehearsal: bool,
}

/// `variables` are the environment's, about endpoints.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum StoreSettings {
    /// Memory or SQLite.
    #[default]
    Local,
    Custom {
        holds_objects: bool,
        stale_listings: bool,
    },
    R2 {
        watch_only: bool,
    },
    S3 {
        bucket: String,
        #[tsify(optional)]
        region: Option<String>,
        #[tsify(optional)]
        endpoint: Option<String>,
        #[tsify(optional)]
        addressing: Option<Addressing>,
        credentials: Secret<Keys>,
        #[serde(default)]
        write_headers: BTreeMap<String, String>,
        variables: BTreeMap<String, String>,
    },
    Azure {
        container: String,
        #[tsify(optional)]
        connection_string: Option<String>,
        #[tsify(optional)]
        endpoint: Option<String>,
        #[tsify(optional)]
        sas: Option<String>,
        #[tsify(optional)]
        account_key: Option<String>,
        token: Option<Secret<String>>,
    },
    Gcs {
        bucket: String,
        #[tsify(optional)]
        endpoint: Option<String>,
        credentials: Option<Secret<Keys>>,
        token: Option<Secret<String>>,
        variables: BTreeMap<String, String>,
    },
    Dynamodb {
        table: String,
        #[tsify(optional)]
        region: Option<String>,
        #[tsify(optional)]
        endpoint: Option<String>,
        credentials: Secret<Keys>,
        variables: BTreeMap<String, String>,
    },
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum Secret<T> {
    Fixed(T),
    /// JavaScript gives it for each request.
    Ask,
}
