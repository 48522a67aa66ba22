//! Pages of keys with a given start, from a stream of a whole folder's keys in no promised order.

use super::errors;
use super::keys::path;
use crate::base::error::{Error, quoted};
use crate::store::{ListReply, ListRequest, StoreError};
use futures_util::TryStreamExt;
use object_store::ObjectStore;
use object_store::path::Path;

const PAGE_KEYS: usize = 1_000;
const MAX_UNORDERED_KEYS: usize = 100_000;

/// A store that gives a whole page in order is taken to be sorted, and the next page starts after this one's last key.
/// Any other cannot be resumed, so it is read to the end.
pub(super) async fn page(store: &dyn ObjectStore, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
    let ListRequest { prefix, cursor, .. } = request;
    let (folder, start) = prefix.rsplit_once('/').unwrap_or(("", prefix));
    // The offset itself is left out, so it has to sort before the prefix.
    let skip_to = start.char_indices().next_back().filter(|(last, _)| *last > 0);
    let skip_to = skip_to.map(|(last, _)| &prefix[..prefix.len() - start.len() + last]);
    let mut objects = match cursor.or(skip_to).and_then(|offset| Path::parse(offset).ok()) {
        Some(offset) => store.list_with_offset(Some(&path(folder)?), &offset),
        None => store.list(Some(&path(folder)?)),
    };

    let (mut entries, mut last, mut seen, mut sorted) = (Vec::new(), String::new(), 0, true);
    while let Some(object) = objects.try_next().await.map_err(|error| errors::classify(&error))? {
        let key = String::from(object.location);
        if key.starts_with(prefix) {
            entries.push((key.clone(), object.size));
        }
        (sorted, seen) = (sorted && key > last, seen + 1);
        last = key;
        if sorted && seen == PAGE_KEYS {
            let is_past = last.as_str() > prefix && !last.starts_with(prefix);
            return Ok(if is_past { ListReply::new(entries) } else { ListReply::new(entries).more(last) });
        }
        if seen > MAX_UNORDERED_KEYS {
            return Err(StoreError::Rejected(Error::invalid(format!(
                "This ObjectStore lists in no order, and {} has over 100,000 keys. Spread them over more prefixes.",
                quoted(folder)
            ))));
        }
    }
    Ok(ListReply::new(entries))
}
