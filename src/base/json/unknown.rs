//! The fields that a later release added to a stored struct, which this one writes back as it found them.
//!
//! `#[serde(flatten)]` cannot collect them: it parses them, which rounds numbers and limits depth.

use super::read::{Members, access, members};
use super::text::Json;
use serde::de::{self, Visitor};
use serde::{Deserializer, Serialize, Serializer};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct UnknownFields(Vec<(String, Json)>);

impl Serialize for UnknownFields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, json)| (name, json)))
    }
}

/// An object, which learns the known fields from the struct that is deserialized from it.
pub(crate) struct Object<'de> {
    members: Members<'de>,
    known: &'static [&'static str],
}

impl<'de> Object<'de> {
    pub(crate) fn new(text: &'de [u8]) -> serde_json::Result<Self> {
        Ok(Self { members: members(str::from_utf8(text).unwrap_or_default())?, known: &[] })
    }

    pub(crate) fn unknown(&self) -> UnknownFields {
        let unknown = self.members.iter().filter(|(name, _)| !self.known.contains(&name.as_str()));
        UnknownFields(unknown.map(|(name, &json)| (name.clone(), Json(json.to_owned().into()))).collect())
    }
}

impl<'de> Deserializer<'de> for &mut Object<'de> {
    type Error = serde_json::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        self.known = fields;
        visitor.visit_map(access(&self.members))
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
/// Only [`parse`](super::parse) can read it.
macro_rules! keep_unknown_fields {
    ($($name:ident),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::Error;
                let text = serde::Deserialize::deserialize(deserializer)?;
                let mut object = $crate::base::json::unknown::Object::new(text).map_err(Error::custom)?;
                let mut known = Self::deserialize(&mut object).map_err(Error::custom)?;
                known.unknown = object.unknown();
                Ok(known)
            }
        }
    )*};
}
pub(crate) use keep_unknown_fields;
