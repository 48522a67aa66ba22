//! The core's side of a store: what it wants done, kept as a value so that it can be tried again, and the checks that
//! every store's replies pass on the way in.

use super::body::Body;
use super::error::StoreError;
use super::headers::ObjectHeaders;
use super::replies::{GetReply, ListReply, Version};
use super::requests::{Condition, CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest, Try};
use super::shared::Store;
use crate::base::error::{Error, ErrorCode, quoted};
use crate::base::host::{BoxFuture, MaybeSync};
use futures_util::TryFutureExt;

type Sent<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// On one key. A put's reply has the new version, and a copy's or a delete's has no object.
pub(crate) enum Action<'a> {
    /// Reads an object of up to `limit` bytes. An `opaque` body is not parsed, so it may stay with the host.
    Get {
        limit: usize,
        opaque: bool,
    },
    /// Like a `Get` that is parsed, but leaves out the body if the object is still at `version`.
    GetIfChanged {
        limit: usize,
        version: &'a Version,
    },
    /// Reads all but the body.
    Head,
    Tags,
    Put {
        body: &'a Body,
        headers: &'a ObjectHeaders,
        condition: Condition<'a>,
    },
    Copy {
        from: &'a str,
        condition: Condition<'a>,
    },
    Delete {
        condition: Condition<'a>,
    },
}

/// Lists keys that start with the key, in no promised order. A page may be empty and not the last.
pub(crate) struct List<'a> {
    pub(crate) cursor: Option<&'a str>,
}

/// Asks whether the key has snapshots.
pub(crate) struct HasSnapshots;

pub(crate) trait Sendable: MaybeSync {
    type Reply;

    fn send<'a>(&'a self, store: &'a Store, key: &'a str, this_try: &'a Try<'a>) -> Sent<'a, Self::Reply>;
}

impl Store {
    async fn act(&self, key: &str, action: &Action<'_>, this_try: &Try<'_>) -> Result<GetReply, StoreError> {
        let backend = &self.backend;
        let whole = |limit| GetRequest { wants_body: true, limit, ..this_try.head(key) };
        match *action {
            Action::Get { limit, opaque } => return self.get(GetRequest { opaque, ..whole(limit) }).await,
            Action::GetIfChanged { limit, version } => {
                return self.get(GetRequest { known_version: Some(version.as_str()), ..whole(limit) }).await;
            }
            Action::Head => return self.get(this_try.head(key)).await,
            Action::Tags => return backend.tags(this_try.head(key)).await,
            Action::Put { body, headers, condition } => {
                let (body, kept) = body.bytes().map_or((Default::default(), Some(body)), |bytes| (bytes.clone(), None));
                let attributes = &headers.attributes.values;
                let request = PutRequest { key, body, headers, attributes, condition, kept, this_try };
                let version = backend.put(request).await.map_err(StoreError::of_write)?;
                if version.is_empty() {
                    return Err(broken("put", "an empty version"));
                }
                return Ok(GetReply { expires_at: this_try.expires_at.get().copied(), ..GetReply::found(version, "") });
            }
            Action::Copy { from, condition } => backend.copy(CopyRequest { from, key, condition, this_try }).await?,
            // Where that holds, there is nothing to delete.
            Action::Delete { condition: Condition::Absent } => {}
            Action::Delete { condition } => {
                let may_honour = self.capabilities.conditional_delete != Some(false);
                let version = if let Condition::Matches(version) = condition { Some(version) } else { None };
                backend.delete(DeleteRequest { key, version: version.filter(|_| may_honour), this_try }).await?;
            }
        }
        Ok(GetReply::absent())
    }

    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        let GetRequest { wants_body, limit, known_version, .. } = request;
        let mut reply = self.backend.get(request).await?;
        if reply.too_large || reply.object.as_ref().is_some_and(|object| object.body.size() > limit) {
            return Err(if wants_body { StoreError::TooLarge } else { broken("get", "`too_large` for no body") });
        }
        let has_clock = self.capabilities.has_clock;
        // A store that has no time for a key may give the epoch, which would make any lease look long dead.
        let time = |ms: Option<u64>| ms.filter(|ms| *ms > 0 && has_clock);
        (reply.now, reply.unproven) = (time(reply.now), reply.unproven && has_clock);
        let Some(object) = &mut reply.object else { return Ok(reply) };
        object.modified = time(object.modified);
        if reply.unchanged {
            let version =
                known_version.ok_or_else(|| broken("get", "`unchanged` when it was given no known version"))?;
            object.version = version.to_owned().into();
        }
        if object.version.as_str().is_empty() { Err(broken("get", "an empty version")) } else { Ok(reply) }
    }
}

impl Sendable for Action<'_> {
    type Reply = GetReply;

    fn send<'a>(&'a self, store: &'a Store, key: &'a str, this_try: &'a Try<'a>) -> Sent<'a, GetReply> {
        Box::pin(store.act(key, self, this_try).map_err(StoreError::without_verdict))
    }
}

impl Sendable for List<'_> {
    type Reply = ListReply;

    fn send<'a>(&'a self, store: &'a Store, prefix: &'a str, this_try: &'a Try<'a>) -> Sent<'a, ListReply> {
        Box::pin(async move {
            let request = ListRequest { prefix, cursor: self.cursor, snapshots: false, this_try };
            let page = store.backend.list(request).await.map_err(StoreError::without_verdict)?;
            // The core deletes some of what it lists.
            if let Some(stray) = page.entries.iter().find(|entry| !entry.key.starts_with(prefix)) {
                let what = format!("{}, which does not start with {}", quoted(&stray.key), quoted(prefix));
                return Err(broken("list", &what));
            }
            let repeats = self.cursor.is_some() && page.cursor.as_deref() == self.cursor;
            if repeats { Err(StoreError::transient("the listing repeats the same page")) } else { Ok(page) }
        })
    }
}

impl Sendable for HasSnapshots {
    type Reply = bool;

    fn send<'a>(&'a self, store: &'a Store, key: &'a str, this_try: &'a Try<'a>) -> Sent<'a, bool> {
        let page = store.backend.list(ListRequest { prefix: key, cursor: None, snapshots: true, this_try });
        Box::pin(page.map_ok(move |page| page.entries.iter().filter(|entry| entry.key == key).count() > 1))
    }
}

fn broken(method: &str, what: &str) -> StoreError {
    let message = format!("The store's `{method}` gave {what}. Correct that method.");
    StoreError::Lasting(Error::new(ErrorCode::Misconfigured, message))
}
