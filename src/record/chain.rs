//! The ids of an object's recent writes, kept in its metadata so that a writer can tell whether its own landed.

use crate::base::digest::sha256_hex;
use crate::store::Object;

pub(crate) const METADATA: &str = "writes";
const VERSION: &str = "1";
const ID_LENGTH: usize = 12;
const MAX_IDS: usize = 48;
/// Starts the name of a chain that began with a create; the rest is that write's id.
const CREATED: &str = "c";
/// Starts the name of a chain that began on someone else's object; the rest follows from its version, so rivals agree.
const ADOPTED: &str = "a";

/// An unbroken series of this library's writes. StoredRecord as `1.<name>.<length>.<ids, oldest first>`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Chain {
    name: String,
    length: u64,
    ids: String,
}

impl Chain {
    pub(crate) fn of(object: &Object) -> Option<Self> {
        let mut parts = object.headers.own(METADATA)?.split('.');
        let (version, name, length, ids) = (parts.next()?, parts.next()?, parts.next()?, parts.next()?);
        let plain = name.bytes().chain(ids.bytes()).all(|byte| byte.is_ascii_alphanumeric());
        let sized = name.len() == 1 + ID_LENGTH && ids.len() % ID_LENGTH == 0;
        let length = length.parse().ok().filter(|_| version == VERSION && plain && sized)?;
        // After a length of 0, the next write would pass for the create that began the chain.
        if ids.is_empty() || length < (ids.len() / ID_LENGTH) as u64 {
            return None;
        }
        Some(Self { name: name.to_owned(), length, ids: ids.to_owned() })
    }

    /// The chain of a write that replaces `base`, with an id cut from `nonce`.
    pub(crate) fn after(base: Option<&Object>, nonce: &str) -> Self {
        let id = &nonce[nonce.len() - ID_LENGTH..];
        let mut chain = base.and_then(Self::of).unwrap_or_else(|| {
            let name = match base {
                Some(base) => [ADOPTED, &sha256_hex(base.version.as_str())[..ID_LENGTH]].concat(),
                None => [CREATED, id].concat(),
            };
            Self { name, length: 0, ids: String::new() }
        });
        chain.length = chain.length.saturating_add(1);
        chain.ids = [&chain.ids[chain.ids.len().saturating_sub((MAX_IDS - 1) * ID_LENGTH)..], id].concat();
        chain
    }

    pub(crate) fn text(&self) -> String {
        format!("{VERSION}.{}.{}.{}", self.name, self.length, self.ids)
    }

    pub(crate) fn newest(&self) -> &str {
        &self.ids[self.ids.len().saturating_sub(ID_LENGTH)..]
    }

    /// Whether the newest write of `mine` is among the writes that led to this chain; `None` if it cannot tell.
    pub(crate) fn includes(&self, mine: &Self) -> Option<bool> {
        if mine.length == 1 && mine.name.starts_with(CREATED) {
            return self.name.starts_with(CREATED).then_some(self.name == mine.name);
        }
        if self.ids.as_bytes().chunks(ID_LENGTH).any(|id| id == mine.newest().as_bytes()) {
            return Some(true);
        }
        let in_view = self.length.saturating_sub(mine.length) < (self.ids.len() / ID_LENGTH) as u64;
        (self.name == mine.name && in_view).then_some(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ObjectHeaders;

    #[test]
    fn a_chain_has_at_least_one_id_and_no_more_than_its_length() {
        let is_chain = |rest: &str| {
            let headers = ObjectHeaders::new().with_own(METADATA, &["1.c0123456789ab.", rest].concat());
            Chain::of(&Object { headers, ..Object::default() }).is_some()
        };
        assert!(is_chain("1.0123456789ab") && is_chain("60.0123456789ab"));
        assert!(!is_chain("0.0123456789ab") && !is_chain("0.") && !is_chain("1.0123456789abba9876543210"));
    }
}
