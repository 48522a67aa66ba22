//! Keys as `object_store`'s paths.

use crate::base::error::{Error, quoted};
use crate::store::StoreError;
use object_store::path::Path;

/// `Path::from` would escape some characters, and other clients would then look for the key elsewhere.
pub(super) fn path(key: &str) -> Result<Path, StoreError> {
    Path::parse(key).map_err(|_| {
        let problem = "has an empty or dot segment, or a control character. Use another.";
        StoreError::Rejected(Error::invalid(format!("The key {} {problem}", quoted(key))))
    })
}
