//! Google serves an object that has no `Cache-Control` with one of its own, and nothing in the reply tells which it is.
//! So a write that gives none says so in the metadata. Another program's object is taken as it is served.

use crate::store::ObjectHeaders;

const UNSET: &str = "unset";
/// For an object that anyone may read, and for any other.
const DEFAULTS: [&str; 2] = ["public, max-age=3600", "private, max-age=0"];

/// The headers to store.
pub(crate) fn to_store(headers: &ObjectHeaders) -> ObjectHeaders {
    if headers.cache_control.is_some() { headers.clone() } else { headers.clone().with_own(UNSET, "cache-control") }
}

/// The headers that were written, from those that were served.
pub(crate) fn as_written(mut headers: ObjectHeaders) -> ObjectHeaders {
    let unset = headers.own(UNSET).is_some();
    // Someone may have set another since, without writing the object.
    headers.cache_control.take_if(|value| unset && DEFAULTS.contains(&value.as_str()));
    headers.without_own(UNSET)
}
