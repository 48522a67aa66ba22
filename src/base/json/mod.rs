//! JSON, for users' values and for the library's own types.

mod read;
mod text;
pub(crate) mod unknown;

pub(crate) use read::parse;
pub(crate) use text::{Json, MAX_SAFE_INTEGER, is_default, null_is_default, null_is_some};
pub(crate) use unknown::{UnknownFields, keep_unknown_fields};
