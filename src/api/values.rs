//! Callers' types to JSON and back.

use super::exact::Exact;
use crate::base::error::{Error, Result, not_json};
use crate::base::holder::Holder;
use crate::base::json::Json;
use crate::record::status::LeaseStatus;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Json> {
    value.serialize(Exact).and_then(|()| Json::of(value)).map_err(not_json)
}

/// An absent value, which is what JavaScript's `undefined` leaves, reads as null.
pub(super) fn decode<T: DeserializeOwned>(json: Option<&Json>) -> Result<T> {
    // serde's own message would quote the value, which may be a secret.
    serde_json::from_str(json.map_or("null", Json::text)).map_err(|error| {
        Error::invalid(format!(
            "The stored JSON does not fit {} at column {}. Read it as a serde_json::Value to see what it is.",
            std::any::type_name::<T>(),
            error.column()
        ))
    })
}

pub(super) fn decode_present<T: DeserializeOwned>(json: Option<&Json>) -> Result<Option<T>> {
    json.map(|json| decode(Some(json))).transpose()
}

impl LeaseStatus {
    /// The lease's value, or a task's result. `None` if there is none.
    pub fn value<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        decode_present(self.value.as_ref())
    }

    /// What an unfinished `once` job was given as its input, if anything.
    pub fn input<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        decode_present(self.input.as_ref())
    }
}

impl Holder {
    /// What the holder gave as `info`, if anything.
    pub fn info<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        decode_present(self.info.as_ref())
    }
}
