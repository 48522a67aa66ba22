//! Reading a store's XML.

use quick_xml::Reader;
use quick_xml::events::Event;
use serde::de::DeserializeOwned;

/// `None` unless `body` is one whole document with the element `root`.
///
/// The deserializer alone would accept any root, and whatever follows it.
pub(crate) fn parse<T: DeserializeOwned>(body: &[u8], root: &str) -> Option<T> {
    let text = str::from_utf8(body).ok()?;
    let mut reader = Reader::from_str(text);
    let start = loop {
        match reader.read_event().ok()? {
            Event::Start(start) => break start,
            Event::Decl(_) | Event::Comment(_) | Event::Text(_) => {}
            _ => return None,
        }
    };
    reader.read_to_end(start.name()).ok()?;
    let whole = start.local_name().as_ref() == root && reader.get_ref().trim_ascii().is_empty();
    whole.then(|| quick_xml::de::from_str(text).ok())?
}
