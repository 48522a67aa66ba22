//! DynamoDB's JSON answers, failures included.

use crate::backends::http::meaning::Meaning;
use crate::backends::http::transport::HttpResponse;
use crate::store::{Entry, Object, Page};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// A JSON object, read member by member. Derived structs would each add a parser to the wasm.
#[derive(Default)]
pub(super) struct Document<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Document<'a> {
    pub(super) fn of(response: &'a HttpResponse) -> Option<Self> {
        Self::parse(str::from_utf8(response.bytes()).ok()?)
    }

    fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    fn member(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|raw| raw.get()).filter(|text| *text != "null")
    }

    /// Empty unless that member is a string.
    fn text(&self, name: &str) -> String {
        self.member(name).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Of an item. `kind` is `S` for a string or `N` for a number, which comes as text too.
    fn attribute(&self, name: &str, kind: &str) -> String {
        self.member(name).and_then(Self::parse).unwrap_or_default().text(kind)
    }

    /// An error's, without its namespace.
    pub(super) fn code(&self) -> String {
        self.text("__type").rsplit('#').next().unwrap_or_default().to_owned()
    }

    pub(super) fn message(&self) -> String {
        self.text(if self.member("message").is_some() { "message" } else { "Message" })
    }

    pub(super) fn meaning(&self) -> Meaning {
        let message = self.message();
        match self.code().as_str() {
            "ConditionalCheckFailedException" => Meaning::ConditionFailed,
            "ResourceNotFoundException" => Meaning::NoBucket,
            // These all come as 400.
            "ProvisionedThroughputExceededException"
            | "ThrottlingException"
            | "RequestLimitExceeded"
            | "TransactionConflictException"
            | "ReplicatedWriteConflictException" => Meaning::TryAgain,
            "ExpiredTokenException" => Meaning::SessionExpired,
            // "Signature expired" and "Signature not yet current".
            "InvalidSignatureException" if message.starts_with("Signature ") => Meaning::ClockSkewed,
            "InvalidSignatureException" if message.contains("valid region") => Meaning::WrongRegion,
            "InvalidSignatureException" | "UnrecognizedClientException" => Meaning::BadCredentials,
            "AccessDeniedException" => Meaning::NotAllowed,
            "ValidationException" if message.starts_with("Item size") => Meaning::BadObject,
            _ => Meaning::Unknown,
        }
    }

    /// Another program's item has an empty body here, which is no record. So has one with no version to swap on.
    pub(super) fn object(&self) -> Option<Object> {
        let item = Self::parse(self.member("Item")?).unwrap_or_default();
        let version = item.attribute("version", "S");
        let body = if version.is_empty() { String::new() } else { item.attribute("body", "S") };
        Some(Object {
            version: version.into(),
            body: body.into_bytes().into(),
            // A date of 0 would make any lease look long dead.
            modified: item.attribute("written_at", "N").parse().ok().filter(|ms| *ms > 0),
            ..Object::default()
        })
    }

    /// `None` unless it is a query's answer, and all of it is under `prefix`.
    pub(super) fn page(&self, prefix: &str) -> Option<Page> {
        let mut entries = Vec::new();
        for item in serde_json::from_str::<Vec<&RawValue>>(self.member("Items")?).ok()? {
            let item = Document::parse(item.get())?;
            let key = Some(item.attribute("sk", "S")).filter(|key| key.starts_with(prefix))?;
            entries.push(Entry { key, size: item.attribute("body_size", "N").parse().unwrap_or(0) });
        }
        let last = self.member("LastEvaluatedKey").map(|last| Self::parse(last).unwrap_or_default());
        Some(Page { entries, cursor: last.map(|last| last.attribute("sk", "S")) })
    }
}
