//! Reading the library's own types from JSON.
//!
//! serde_json does the parsing: it splits an object or array into the texts of its parts, and reads strings. Given a
//! derived type directly, it would compile a copy of its parser into each, and also take an array for a struct.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Error, Result};
use std::collections::BTreeMap;

/// Of a name that is there twice the last counts, as in JavaScript.
pub(super) type Members<'de> = BTreeMap<String, &'de RawValue>;

/// `T` is a struct or an enum.
pub(crate) fn parse<'de, T: Deserialize<'de>>(text: &'de str) -> Result<T> {
    T::deserialize(Part(text))
}

pub(super) fn members(object: &str) -> Result<Members<'_>> {
    serde_json::from_str(object)
}

/// A variant is its name, or an object with its name as the only member.
fn variant(text: &str) -> Result<Members<'_>> {
    if !text.starts_with('"') {
        return members(text);
    }
    let mut unit = Members::new();
    unit.insert(serde_json::from_str(text)?, RawValue::NULL);
    Ok(unit)
}

pub(super) fn access<'de>(members: &Members<'de>) -> impl MapAccess<'de, Error = Error> {
    MapDeserializer::new(members.iter().map(|(name, json)| (name.as_str(), Part(json.get()))))
}

/// A value that has not been read yet.
struct Part<'de>(&'de str);

impl<'de> IntoDeserializer<'de, Error> for Part<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! leaves {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            serde_json::Deserializer::from_str(self.0).$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Part<'de> {
    type Error = Error;

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(access(&members(self.0)?))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(MapAccessDeserializer::new(access(&variant(self.0)?)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items: Vec<&RawValue> = serde_json::from_str(self.0)?;
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| Part(item.get()))))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.0 == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// `RawValue` asks for its text in this way.
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        serde_json::Deserializer::from_str(self.0).deserialize_newtype_struct(name, visitor)
    }

    /// Bytes are the value's own text, for a type that reads it itself.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    /// Integers are the only other leaves that the library's types have.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0.parse() {
            Ok(number) => visitor.visit_u64(number),
            Err(_) => visitor.visit_i64(self.0.parse().map_err(|_| de::Error::custom("expected an integer"))?),
        }
    }

    leaves! { deserialize_bool deserialize_string deserialize_unit }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str byte_buf unit_struct tuple_struct identifier
    }
}
