//! What `object_store` cannot do on Google: get past the cache of public objects, and read one that is zipped.

use crate::backends::http::google::as_written;
use crate::base::error::{Error, quoted};
use crate::store::{GetReply, GetRequest, PutRequest, StoreError, Try};

const CACHED: &str = "has a Cache-Control that lets Google serve an old copy, and object_store cannot get past that cache. \
                      Use the feature `gcs`.";

/// Only Google's version ids are numbers.
pub(super) fn recognise(this_try: &Try<'_>, version_id: Option<&str>) {
    if version_id.is_some_and(|id| id.parse::<u64>().is_ok()) {
        this_try.quirks.learn(|quirks| quirks.gives_generations = true);
    }
}

/// Refuses to stage what a publisher could not read once it is in place.
pub(super) fn check_put(request: &PutRequest<'_>) -> Result<(), StoreError> {
    if request.headers.own("encoding").is_some_and(|encoding| encoding.eq_ignore_ascii_case("gzip")) {
        let message = "object_store cannot read Google's objects that have the Content-Encoding gzip, so it cannot commit \
                       one. Use the feature `gcs`.";
        return Err(StoreError::Rejected(Error::invalid(message)));
    }
    Ok(())
}

/// Refuses a body that may be stale, and marks such a key so that no new commit is published on it.
pub(super) fn checked(request: &GetRequest<'_>, mut reply: GetReply) -> Result<GetReply, StoreError> {
    let Some(object) = &mut reply.object else { return Ok(reply) };
    let forbids = |word: &str| matches!(word.trim(), "private" | "no-store" | "no-cache" | "max-age=0");
    let served = object.headers.cache_control.as_deref().map(str::to_ascii_lowercase);
    // A staged object is written once, under the directory that it is stamped with.
    let is_staged = object.headers.own("commit").is_some_and(|directory| request.key.contains(directory));
    if !is_staged && served.is_some_and(|value| !value.split(',').any(forbids)) {
        if request.opaque {
            return Err(StoreError::Rejected(Error::invalid(format!("The key {} {CACHED}", quoted(request.key)))));
        }
        object.headers.attributes.obstacles.to_write = Some(CACHED);
    }
    object.headers = as_written(std::mem::take(&mut object.headers));
    Ok(reply)
}
