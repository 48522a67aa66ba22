//! The plain JavaScript objects that a binding takes and gives.

use crate::store::{GetReply, ObjectHeaders, PutRequest};
use js_sys::{Date, Reflect};
use serde::{Deserialize, Serialize};
use serde_wasm_bindgen::{Serializer, from_value};
use std::collections::BTreeMap;
use wasm_bindgen::{JsCast, JsValue};
use worker_sys::R2Object;

const LANGUAGE: &str = "contentLanguage";
const EXPIRY: &str = "cacheExpiry";
const CLASS: &str = "storageClass";

/// Of `get`, `put` and `list`. Each ignores what is undefined.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Options<'a> {
    pub(super) only_if: Option<OnlyIf<'a>>,
    pub(super) http_metadata: Option<HttpMetadata>,
    pub(super) custom_metadata: Option<BTreeMap<String, String>>,
    pub(super) storage_class: Option<String>,
    pub(super) prefix: Option<&'a str>,
    pub(super) cursor: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum OnlyIf<'a> {
    EtagMatches(&'a str),
    EtagDoesNotMatch(&'a str),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HttpMetadata {
    content_type: Option<String>,
    cache_control: Option<String>,
    content_encoding: Option<String>,
    content_disposition: Option<String>,
    content_language: Option<String>,
    /// A `Date`, or undefined.
    #[serde(default, with = "serde_wasm_bindgen::preserve")]
    cache_expiry: JsValue,
}

impl Options<'_> {
    pub(super) fn of_put(request: &PutRequest<'_>) -> Self {
        let ObjectHeaders { content_type, cache_control, content_encoding, content_disposition, metadata, .. } =
            request.headers.clone();
        let kept = |name: &str| Some(request.attributes.iter().find(|(other, _)| other == name)?.1.clone());
        let http_metadata = HttpMetadata {
            content_type,
            cache_control,
            content_encoding,
            content_disposition,
            content_language: kept(LANGUAGE),
            cache_expiry: kept(EXPIRY).map(|time| Date::new(&time.into()).into()).unwrap_or_default(),
        };
        Self {
            http_metadata: Some(http_metadata),
            custom_metadata: Some(metadata.into_iter().collect()),
            storage_class: kept(CLASS),
            ..Self::default()
        }
    }

    pub(super) fn to_js(&self) -> Result<JsValue, JsValue> {
        Ok(self.serialize(&Serializer::new().serialize_maps_as_objects(true))?)
    }
}

pub(super) fn with_headers_of(reply: GetReply, object: &R2Object) -> Result<GetReply, JsValue> {
    let HttpMetadata {
        content_type,
        cache_control,
        content_encoding,
        content_disposition,
        content_language,
        cache_expiry,
    } = from_value::<Option<_>>(object.http_metadata()?.into())?.unwrap_or_default();
    let metadata: BTreeMap<_, _> = from_value::<Option<_>>(object.custom_metadata()?.into())?.unwrap_or_default();
    let (metadata, attributes) = (metadata.into_iter().collect(), Default::default());
    let mut reply = reply.headers(ObjectHeaders {
        content_type,
        cache_control,
        content_encoding,
        content_disposition,
        metadata,
        attributes,
    });
    let text = |name: &str| Reflect::get(object, &name.into()).ok()?.as_string().filter(|text| !text.is_empty());
    let expiry = cache_expiry.dyn_ref::<Date>().and_then(|date| date.to_json().as_string());
    for (name, value) in [(LANGUAGE, content_language), (EXPIRY, expiry), (CLASS, text(CLASS))] {
        reply = value.into_iter().fold(reply, |reply, value| reply.attribute(name, value));
    }
    Ok(if text("ssecKeyMd5").is_some() { reply.unkeepable("an encryption key of its own") } else { reply })
}
