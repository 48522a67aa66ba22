//! One page of List Blobs.

use crate::backends::http::request::encoded;
use crate::backends::http::xml;
use crate::store::{Entry, ListReply};

/// Sorted by name, as a signature wants it.
pub(super) fn query(prefix: &str, cursor: Option<&str>) -> String {
    let marker = cursor.map(|cursor| ["&marker=", &encoded(cursor)].concat()).unwrap_or_default();
    ["comp=list", &marker, "&maxresults=1000&prefix=", &encoded(prefix), "&restype=container"].concat()
}

pub(super) fn page(body: &[u8], prefix: &str) -> Option<ListReply> {
    let results = xml::parse(body, "EnumerationResults")?;
    let mut entries = Vec::new();
    for blob in results.child("Blobs")?.children("Blob") {
        let properties = blob.child("Properties")?;
        // An account with a hierarchical namespace lists each folder like an empty blob.
        if properties.text("ResourceType") != Some("directory") {
            let key = blob.text("Name").filter(|name| name.starts_with(prefix))?.to_owned();
            entries.push(Entry { key, size: properties.text("Content-Length")?.trim_ascii().parse().ok()? });
        }
    }
    // Empty on the last page.
    let cursor = Some(results.text("NextMarker")?).filter(|marker| !marker.is_empty());
    Some(ListReply { entries, cursor: cursor.map(str::to_owned) })
}
