//! A store in this process, for tests and demos.

use crate::base::digest::sha256;
use crate::base::sync::lock;
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, Object, StoreError, Try};
use crate::store::{Condition, DeleteRequest, GetRequest, ListRequest, PutRequest};
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard};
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

    fn reach(&self) -> Result<MutexGuard<'_, Contents>, StoreError> {
        let contents = lock(&self.0);
        if contents.outage { Err(StoreError::transient("the memory store is in an outage")) } else { Ok(contents) }
    }
}

impl Contents {
    fn now(&self, this_try: &Try<'_>) -> u64 {
        this_try.host.wall_ms().saturating_add(self.ahead_ms)
    }

    /// `None` deletes.
    fn write(&mut self, key: &str, condition: Condition<'_>, object: Option<Object>) -> Result<(), StoreError> {
        match (condition, self.objects.get(key), object) {
            (_, None, None) => return Ok(()),
            (Condition::Absent, Some(_), _) => return Err(StoreError::ConditionFailed),
            (Condition::Matches(wanted), current, _) if current.is_none_or(|it| it.version.as_str() != wanted) => {
                return Err(StoreError::ConditionFailed);
            }
            (_, _, Some(object)) => self.objects.insert(key.to_owned(), object),
            (_, _, None) => self.objects.remove(key),
        };
        if std::mem::take(&mut self.lose_reply) {
            self.outage = std::mem::take(&mut self.outage_follows);
            return Err(StoreError::transient("the memory store lost the reply"));
        }
        Ok(())
    }
}

impl CustomStore for MemoryStore {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        let contents = self.reach()?;
        Ok(GetReply::of(contents.objects.get(request.key).cloned()).now_ms(contents.now(request.this_try)))
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        // From the content, as in S3.
        let version = hex::encode(&sha256(&request.body)[..16]);
        let mut contents = self.reach()?;
        let (headers, modified) = (request.headers.clone(), Some(contents.now(request.this_try)));
        let object = Object { version: version.clone().into(), body: request.payload(), headers, modified };
        contents.write(request.key, request.condition, Some(object)).map(|()| version)
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        self.reach()?.write(request.key, request.version.map_or(Condition::Always, Condition::Matches), None)
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        let (contents, start) =
            (self.reach()?, request.cursor.map_or(Bound::Included(request.prefix), Bound::Excluded));
        let following = contents.objects.range::<str, _>((start, Bound::Unbounded));
        let matching = following.take_while(|(key, _)| key.starts_with(request.prefix)).take(PAGE_SIZE);
        let entry = |(key, it): (&String, &Object)| (key.clone(), it.body.size() as u64, it.modified.unwrap_or(0));
        let page = ListReply::dated(contents.now(request.this_try), matching.map(entry));
        Ok(ListReply { cursor: page.entries.get(PAGE_SIZE - 1).map(|entry| entry.key.clone()), ..page })
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { trusted: true, ..Capabilities::new().objects().conditional_deletes().clock(Duration::ZERO) }
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
