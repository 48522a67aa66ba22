//! One page of `ListObjectsV2`.

use super::dates::iso_date;
use super::request::encoded;
use super::xml;
use crate::store::{Entry, ListReply};
use percent_encoding::percent_decode_str;

/// The prefix to ask for. A directory bucket takes only whole folders, so its page is filtered afterwards.
fn asked_prefix(prefix: &str, directory: bool) -> &str {
    if directory { prefix.rfind('/').and_then(|slash| prefix.get(..=slash)).unwrap_or_default() } else { prefix }
}

/// Sorted by name, as signatures want it.
pub(crate) fn query(prefix: &str, directory: bool, cursor: Option<&str>) -> String {
    let cursor = cursor.map(|cursor| ["continuation-token=", &encoded(cursor), "&"].concat()).unwrap_or_default();
    [&cursor, "encoding-type=url&list-type=2&prefix=", &encoded(asked_prefix(prefix, directory))].concat()
}

pub(crate) fn page(body: &[u8], prefix: &str, directory: bool) -> Option<ListReply> {
    let result = xml::parse(body, "ListBucketResult")?;
    let is_encoded = result.children("EncodingType").next().is_some() && result.text("EncodingType")? == "url";
    let mut entries = Vec::new();
    for contents in result.children("Contents") {
        let (mut key, size) = (contents.text("Key")?.to_owned(), contents.text("Size")?.trim_ascii().parse().ok()?);
        if is_encoded {
            key = percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into_owned();
        }
        if key.starts_with(prefix) {
            entries.push(Entry { key, size, modified: contents.text("LastModified").and_then(iso_date) });
        } else if !key.starts_with(asked_prefix(prefix, directory)) {
            return None;
        }
    }
    let cursor = match result.text("IsTruncated")? {
        "false" => None,
        "true" => Some(result.text("NextContinuationToken").filter(|cursor| !cursor.is_empty())?.to_owned()),
        _ => return None,
    };
    Some(ListReply::page(entries, cursor))
}
