//! One page of List Blobs.

use crate::backends::http::dates::http_date;
use crate::backends::http::request::encoded;
use crate::backends::http::xml;
use crate::store::{Entry, ListReply, ListRequest};

/// Sorted by name, as a signature wants it.
pub(super) fn query(list: &ListRequest<'_>) -> String {
    let include = if list.snapshots { "&include=snapshots" } else { "" };
    let marker = list.cursor.map(|cursor| ["&marker=", &encoded(cursor)].concat()).unwrap_or_default();
    ["comp=list", include, &marker, "&maxresults=1000&prefix=", &encoded(list.prefix), "&restype=container"].concat()
}

pub(super) fn page(body: &[u8], prefix: &str) -> Option<ListReply> {
    let results = xml::parse(body, "EnumerationResults")?;
    let (mut entries, mut folders) = (Vec::new(), Vec::new());
    for blob in results.child("Blobs")?.children("Blob") {
        let properties = blob.child("Properties")?;
        let key = blob.text("Name").filter(|name| name.starts_with(prefix)).map(str::to_owned);
        // An account with a hierarchical namespace lists each folder like an empty blob.
        if properties.text("ResourceType") == Some("directory") {
            folders.extend(key);
        } else {
            let size = properties.text("Content-Length")?.trim_ascii().parse().ok()?;
            entries.push(Entry { key: key?, size, modified: properties.text("Last-Modified").and_then(http_date) });
        }
    }
    // Empty on the last page.
    let cursor = Some(results.text("NextMarker")?).filter(|marker| !marker.is_empty());
    Some(ListReply { entries, cursor: cursor.map(str::to_owned), folders, now: None })
}
