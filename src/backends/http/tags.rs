//! An object's tags, which S3 and Azure give as a document and take as a header.

use super::request::encoded;
use super::xml;

/// The header's value. `None` unless `body` is a whole document with the element `root`.
pub(super) fn as_header(body: &[u8], root: &str) -> Option<String> {
    let document = xml::parse(body, root)?;
    let pair = |tag: &xml::Element| Some([encoded(tag.text("Key")?), encoded(tag.text("Value")?)].join("="));
    let pairs: Option<Vec<_>> = document.child("TagSet")?.children("Tag").map(pair).collect();
    Some(pairs?.join("&"))
}
