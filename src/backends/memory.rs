//! A store in this process, for tests and demos.

use crate::base::host::{BoxFuture, Host};
use crate::base::sync::lock;
use crate::store::{
    Action, Backend, Capabilities, Condition, Entry, Fault, Object, Page, Progress, Quirks, Reply, Store, Version,
};
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const PAGE_SIZE: usize = 1_000;

/// A bucket in this process only, for tests and demos. Clones share their contents.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    objects: BTreeMap<String, Object>,
    ahead_ms: u64,
    outage: bool,
    lose_reply: bool,
    outage_follows: bool,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves the store's clock on, so that leases expire. Their holders find out at their next write.
    pub fn advance(&self, by: Duration) {
        let mut contents = lock(&self.0);
        contents.ahead_ms = contents.ahead_ms.saturating_add(by.as_millis().try_into().unwrap_or(u64::MAX));
    }

    /// Begins or ends an outage, during which every request fails and changes nothing.
    pub fn set_outage(&self, outage: bool) {
        lock(&self.0).outage = outage;
    }

    /// The next write that applies gets no reply. A client finds out by reading, so its caller should notice nothing.
    pub fn lose_next_reply(&self) {
        lock(&self.0).lose_reply = true;
    }

    /// Loses the next write's reply, and begins an outage. Its caller cannot find out that it applied.
    pub fn outage_after_next_write(&self) {
        let mut contents = lock(&self.0);
        (contents.lose_reply, contents.outage_follows) = (true, true);
    }

    async fn apply(&self, key: &str, action: &Action<'_>, host: &dyn Host) -> Result<Reply, Fault> {
        // From the content, as in S3.
        let version = match action {
            Action::Put { body, .. } => hex::encode(&body.sha256().await.map_err(Fault::Fatal)?[..16]).into(),
            _ => Version::default(),
        };
        let mut contents = lock(&self.0);
        if contents.outage {
            return Err(Fault::transient("the memory store is in an outage"));
        }
        let now = host.wall_ms().saturating_add(contents.ahead_ms);
        let objects = &mut contents.objects;
        let mut reply = Reply { now: Some(now), ..Reply::default() };
        let (condition, written) = match *action {
            Action::Get { limit, .. } | Action::GetIfChanged { limit, .. }
                if objects.get(key).is_some_and(|object| object.body.size() > limit) =>
            {
                return Err(Fault::TooLarge);
            }
            Action::Get { .. } | Action::GetIfChanged { .. } | Action::Head | Action::Tags => {
                return Ok(Reply { object: objects.get(key).cloned(), ..reply });
            }
            Action::List { cursor } => return Ok(Reply { page: list(objects, key, cursor), ..reply }),
            Action::Delete { .. } if !objects.contains_key(key) => return Ok(reply),
            Action::Delete { condition } => (condition, None),
            Action::Copy { from, condition } => {
                (condition, Some(objects.get(from).ok_or(Fault::PreconditionFailed)?.clone()))
            }
            Action::Put { body, headers, condition } => {
                (condition, Some(Object { version, body: body.clone(), headers: headers.clone(), modified: None }))
            }
        };
        match (condition, objects.get(key)) {
            (Condition::Always, _) | (Condition::Absent, None) => {}
            (Condition::Matches { version, .. }, Some(current)) if current.version == *version => {}
            _ => return Err(Fault::PreconditionFailed),
        }
        reply.object = written.map(|object| Object { modified: Some(now), ..object });
        match &reply.object {
            Some(object) => objects.insert(key.to_owned(), object.clone()),
            None => objects.remove(key),
        };
        if std::mem::take(&mut contents.lose_reply) {
            contents.outage = std::mem::take(&mut contents.outage_follows);
            return Err(Fault::transient("the memory store lost the reply"));
        }
        Ok(reply)
    }
}

fn list(objects: &BTreeMap<String, Object>, prefix: &str, cursor: Option<&str>) -> Page {
    let start = cursor.map_or(Bound::Included(prefix), Bound::Excluded);
    let matching = objects.range::<str, _>((start, Bound::Unbounded)).take_while(|(key, _)| key.starts_with(prefix));
    let entry = |(key, object): (&String, &Object)| Entry { key: key.clone(), size: object.body.size() as u64 };
    let entries: Vec<_> = matching.take(PAGE_SIZE).map(entry).collect();
    Page { cursor: entries.get(PAGE_SIZE - 1).map(|entry| entry.key.clone()), entries }
}

impl Backend for MemoryStore {
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        host: &'a dyn Host,
        _: &'a Quirks,
        _: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(self.apply(key, action, host))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            trusted: true,
            conditional_copy: Some(true),
            conditional_delete: Some(true),
            ..Capabilities::default()
        }
    }
}

impl From<MemoryStore> for Store {
    fn from(memory: MemoryStore) -> Self {
        Self::new(memory)
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
