//! A store's XML, as a tree of what quick-xml reads.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

const MAX_DEPTH: usize = 16;
/// A page of 1,000 keys has up to some 30,000.
const MAX_ELEMENTS: usize = 100_000;

#[derive(Default)]
pub(crate) struct Element {
    name: String,
    text: String,
    /// It has a reference that XML does not define. That matters only if its text is asked for.
    unreadable: bool,
    children: Vec<Element>,
}

/// `None` unless `body` is one whole document with the element `root`.
pub(crate) fn parse(body: &[u8], root: &str) -> Option<Element> {
    let mut reader = Reader::from_str(str::from_utf8(body).ok()?);
    reader.config_mut().expand_empty_elements = true;
    let (mut current, mut parents, mut count) = (Element::default(), Vec::new(), 0);
    loop {
        match reader.read_event().ok()? {
            Event::Start(start) if parents.len() < MAX_DEPTH && count < MAX_ELEMENTS => {
                parents.push(current);
                current = Element { name: start.local_name().as_ref().to_owned(), ..Element::default() };
                count += 1;
            }
            Event::End(_) if parents.len() == 1 => {
                return (current.name == root && reader.get_ref().trim_ascii().is_empty()).then_some(current);
            }
            Event::End(_) => {
                let child = std::mem::replace(&mut current, parents.pop()?);
                current.children.push(child);
            }
            Event::Text(text) => current.text.push_str(&text),
            Event::CData(text) => current.text.push_str(&text),
            Event::GeneralRef(name) => match unescape(&["&", &name, ";"].concat()) {
                Ok(text) => current.text.push_str(&text),
                Err(_) => current.unreadable = true,
            },
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) => {}
            _ => return None,
        }
    }
}

impl Element {
    pub(crate) fn children(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// `None` unless there is exactly one.
    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        let mut found = self.children(name);
        found.next().filter(|_| found.next().is_none())
    }

    /// `None` unless there is exactly one such child, and it holds only text.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.child(name).filter(|child| child.children.is_empty() && !child.unreadable).map(|child| child.text.as_str())
    }
}
