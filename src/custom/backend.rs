//! A [`CustomStore`] as the core's own kind of store. Its replies are checked on the way in.

use super::capabilities::Capabilities;
use super::error::StoreError;
use super::replies::{ListReply, Outcome};
use super::requests::{Condition, DeleteRequest, GetRequest, ListRequest, PutRequest};
use super::store::CustomStore;
use crate::base::error::{Error, ErrorCode, quoted};
use crate::base::host::{BoxFuture, Host};
use crate::store::{self, Action, Backend, Body, Entry, Fault, Object, Page, Progress, Quirks, Reply, Store, Version};

impl<S: CustomStore> From<S> for Store {
    fn from(store: S) -> Self {
        Self::new(CustomBackend { stated: store.capabilities(), store })
    }
}

struct CustomBackend<S> {
    store: S,
    stated: Capabilities,
}

impl<S: CustomStore> Backend for CustomBackend<S> {
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        _: &'a dyn Host,
        _: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        let head = GetRequest { key, wants_body: false, limit: usize::MAX, known_version: None, progress };
        match *action {
            Action::Head | Action::Tags => Box::pin(self.get(head)),
            Action::Get { limit, .. } => Box::pin(self.get(GetRequest { wants_body: true, limit, ..head })),
            Action::GetIfChanged { limit, version } => {
                let known_version = Some(version.as_str());
                Box::pin(self.get(GetRequest { wants_body: true, limit, known_version, ..head }))
            }
            Action::Put { body, headers, condition } => {
                let body = body.bytes().cloned().unwrap_or_default();
                let attributes = &headers.attributes.values;
                Box::pin(self.put(PutRequest { key, body, headers, attributes, condition: public(condition) }))
            }
            Action::Delete { condition } => Box::pin(self.delete(key, public(condition))),
            Action::List { cursor } => Box::pin(self.list(key, cursor)),
            Action::Copy { .. } => Box::pin(async { Err(Fault::Fatal(Error::invalid("This store cannot copy."))) }),
        }
    }

    fn capabilities(&self) -> store::Capabilities {
        self.stated.for_core()
    }

    fn unused_version(&self) -> Version {
        self.store.unused_version().into()
    }
}

impl<S: CustomStore> CustomBackend<S> {
    async fn get(&self, request: GetRequest<'_>) -> Result<Reply, Fault> {
        let GetRequest { wants_body, limit, known_version, .. } = request;
        let reply = self.store.get(request).await.map_err(StoreError::into_fault)?;
        // A store that has no time for a key may give the epoch, which would make any lease look long dead.
        let time = |ms: Option<u64>| ms.filter(|ms| *ms > 0 && self.stated.clock_slack_ms.is_some());
        let (now, modified, unproven) =
            (time(reply.now_ms), time(reply.modified_ms), reply.unproven && self.stated.clock_slack_ms.is_some());
        let (version, body, unchanged) = match (reply.outcome, known_version) {
            (Outcome::Absent, _) => return Ok(Reply { now, unproven, ..Reply::default() }),
            (Outcome::Found { body, .. }, _) if body.len() > limit => return Err(Fault::TooLarge),
            (Outcome::Found { version, body }, _) if wants_body => (version, Body::Bytes(body), false),
            (Outcome::Found { version, .. }, _) => (version, Body::default(), false),
            (Outcome::Unchanged, Some(version)) => (version.to_owned(), Body::default(), true),
            (Outcome::Unchanged, None) => return Err(broken("get", "`unchanged` when it was given no known version")),
            (Outcome::TooLarge, _) if wants_body => return Err(Fault::TooLarge),
            (Outcome::TooLarge, _) => return Err(broken("get", "`too_large` when no body was wanted")),
        };
        let headers = store::ObjectHeaders { attributes: reply.attributes, ..reply.headers };
        let object = Object { version: checked("get", version)?, body, headers, modified };
        Ok(Reply { object: Some(object), unchanged, now, unproven, ..Reply::default() })
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<Reply, Fault> {
        let version = checked("put", self.store.put(request).await.map_err(StoreError::into_fault)?)?;
        Ok(Reply { object: Some(Object { version, ..Object::default() }), ..Reply::default() })
    }

    async fn delete(&self, key: &str, condition: Condition<'_>) -> Result<Reply, Fault> {
        let version = match condition {
            Condition::Matches(version) if self.stated.conditional_deletes => Some(version),
            _ => None,
        };
        self.store.delete(DeleteRequest { key, version }).await.map_err(StoreError::into_fault)?;
        Ok(Reply::default())
    }

    async fn list(&self, prefix: &str, cursor: Option<&str>) -> Result<Reply, Fault> {
        let ListReply { entries, cursor } =
            self.store.list(ListRequest { prefix, cursor }).await.map_err(StoreError::into_fault)?;
        // The core deletes some of what it lists.
        if let Some((key, _)) = entries.iter().find(|(key, _)| !key.starts_with(prefix)) {
            return Err(broken("list", &format!("{}, which does not start with {}", quoted(key), quoted(prefix))));
        }
        let entries = entries.into_iter().map(|(key, size)| Entry { key, size }).collect();
        Ok(Reply { page: Page { entries, cursor }, ..Reply::default() })
    }
}

fn public(condition: store::Condition<'_>) -> Condition<'_> {
    match condition {
        store::Condition::Always => Condition::Always,
        store::Condition::Absent => Condition::Absent,
        store::Condition::Matches { version, .. } => Condition::Matches(version.as_str()),
    }
}

fn checked(method: &str, version: String) -> Result<Version, Fault> {
    if version.is_empty() { Err(broken(method, "an empty version")) } else { Ok(version.into()) }
}

fn broken(method: &str, what: &str) -> Fault {
    let message = format!("The store's `{method}` gave {what}. Correct its implementation of `CustomStore`.");
    Fault::Lasting(Error::new(ErrorCode::Misconfigured, message))
}
