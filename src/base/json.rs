//! JSON kept as text, so that users' values and unknown fields pass through unchanged, at any depth and precision.

use serde::de::value::MapDeserializer;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The largest integer that JavaScript holds exactly.
pub(crate) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// One well-formed JSON value. Cheap to clone.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Json(Arc<RawValue>);

impl Json {
    pub(crate) fn of(value: &(impl Serialize + ?Sized)) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(|raw| Self(raw.into()))
    }

    pub(crate) fn text(&self) -> &str {
        self.0.get()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

// Values are often secrets, such as OAuth tokens.
impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes of JSON>", self.text().len())
    }
}

/// For `deserialize_with`: a null is a value, and only a missing field is `None`.
pub(crate) fn null_is_some<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

/// For `deserialize_with`.
pub(crate) fn null_is_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) type UnknownFields = BTreeMap<String, Json>;

/// An object's members. Deserializing a struct from it removes the fields that the struct declares.
///
/// `#[serde(flatten)]` cannot collect the others: it parses them, which rounds numbers and limits depth.
pub(crate) struct Members<'de>(pub(crate) BTreeMap<String, &'de RawValue>);

impl Members<'_> {
    pub(crate) fn into_unknown(self) -> UnknownFields {
        let mut unknown = UnknownFields::new();
        unknown.extend(self.0.into_iter().map(|(name, raw)| (name, Json(raw.to_owned().into()))));
        unknown
    }
}

impl<'de> Deserializer<'de> for &mut Members<'de> {
    type Error = serde_json::Error;

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &[&str], visitor: V) -> serde_json::Result<V::Value> {
        visitor.visit_map(MapDeserializer::new(fields.iter().filter_map(|name| Some((*name, self.0.remove(*name)?)))))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> serde_json::Result<V::Value> {
        Err(de::Error::custom("expected a struct"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Completes the derives of a struct that has `#[serde(remote = "Self")]` and a field `unknown: UnknownFields`.
macro_rules! keep_unknown_fields {
    ($($name:ident),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut members = $crate::base::json::Members(serde::Deserialize::deserialize(deserializer)?);
                let known = Self::deserialize(&mut members).map_err(serde::de::Error::custom)?;
                Ok(Self { unknown: members.into_unknown(), ..known })
            }
        }
    )*};
}
pub(crate) use keep_unknown_fields;
