//! Any request of a store, as one type for dialects to match on.

use crate::store::{Condition, CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest, Try};

#[derive(Clone, Copy)]
pub(crate) enum Ask<'a> {
    Get(&'a GetRequest<'a>),
    Tags(&'a GetRequest<'a>),
    Put(&'a PutRequest<'a>),
    Copy(&'a CopyRequest<'a>),
    Delete(&'a DeleteRequest<'a>),
    List(&'a ListRequest<'a>),
}

impl<'a> Ask<'a> {
    /// With the key, or a listing's prefix.
    pub(crate) fn target(self) -> (&'a str, &'a Try<'a>) {
        match self {
            Self::Get(get) | Self::Tags(get) => (get.key, get.this_try),
            Self::Put(put) => (put.key, put.this_try),
            Self::Copy(copy) => (copy.key, copy.this_try),
            Self::Delete(delete) => (delete.key, delete.this_try),
            Self::List(list) => (list.prefix, list.this_try),
        }
    }

    /// `None` for a read.
    pub(crate) fn condition(self) -> Option<Condition<'a>> {
        match self {
            Self::Put(PutRequest { condition, .. }) | Self::Copy(CopyRequest { condition, .. }) => Some(*condition),
            Self::Delete(delete) => Some(delete.version.map_or(Condition::Always, Condition::Matches)),
            _ => None,
        }
    }
}
