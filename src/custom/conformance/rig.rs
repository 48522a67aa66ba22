//! What the checks are written in: two connections to the store, and single operations with the core's own retries.

use super::options::Options;
use super::report::{Checked, Stop};
use crate::api::Leases;
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSend};
use crate::base::pool::Pool;
use crate::register::bucket::Bucket;
use crate::register::listing::Listing;
use crate::register::retry::Budget;
use crate::register::swap::{Found, Pacing, ReadBack, Swapped, Write, swap};
use crate::store::{Action, Body, Condition, Entry, GetReply, MAX_OBJECT_BYTES, Object, ObjectHeaders, Store, Version};
use futures_channel::oneshot;

const SUBJECT: &str = "conformance";
const MAX_PREFIX_BYTES: usize = 200;
const MAX_LISTED_KEYS: usize = 100_000;

pub(super) struct Rig {
    pub(super) options: Options,
    root: String,
    pub(super) own: Connection,
    /// As another process has it, if the options give one.
    pub(super) peer: Connection,
}

impl Rig {
    pub(super) fn new(store: Store, options: Options) -> Result<Self> {
        if options.prefix.len() > MAX_PREFIX_BYTES || options.listed_keys > MAX_LISTED_KEYS {
            return Err(Error::invalid("The prefix may have up to 200 bytes, and up to 100,000 keys may be listed."));
        }
        let parent = client(store.clone(), &options, &options.prefix)?;
        let root = parent.bucket().layout.probe(&format!("{}/", parent.bucket().nonce()?));
        let peer = Connection(client(options.peer.as_ref().unwrap_or(&store).clone(), &options, &root)?);
        let own = Connection(client(store, &options, &root)?);
        Ok(Self { options, root, own, peer })
    }

    pub(super) fn bucket(&self) -> &Bucket {
        self.own.bucket()
    }

    pub(super) fn key(&self, path: &str) -> String {
        [&self.root, path].concat()
    }

    /// The two connections by turns.
    pub(super) fn connection(&self, turn: usize) -> &Connection {
        if turn.is_multiple_of(2) { &self.own } else { &self.peer }
    }

    /// A new client, with its records in `folder`.
    pub(super) fn client(&self, store: Store, folder: &str) -> Result<Leases> {
        client(store, &self.options, &self.key(folder))
    }

    pub(super) fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.bucket().host.sleep(ms)
    }

    /// Starts `work` as a task of its own, so that a store whose calls never yield is raced too.
    pub(super) fn spawn<T: MaybeSend + 'static>(
        &self,
        work: impl Future<Output = Checked<T>> + MaybeSend + 'static,
    ) -> BoxFuture<'static, Checked<T>> {
        let (sender, receiver) = oneshot::channel();
        self.bucket().host.spawn(Box::pin(async move { drop(sender.send(work.await)) }));
        let lost = || Stop::Failed("A task panicked, or the host dropped it.".to_owned());
        Box::pin(async move { receiver.await.map_err(|_| lost())? })
    }

    pub(super) async fn clean(&self) -> Checked {
        let keys = self.own.list(&self.root).await?.into_iter().map(|entry| entry.key).collect();
        self.own.for_all(keys, &Action::Delete { condition: Condition::Always }).await
    }
}

fn client(store: Store, options: &Options, prefix: &str) -> Result<Leases> {
    Leases::builder(store).shared_host(options.host.clone()).prefix(prefix).timeout(options.timeout).build()
}

#[derive(Clone)]
pub(super) struct Connection(Leases);

impl Connection {
    pub(super) fn bucket(&self) -> &Bucket {
        self.0.bucket()
    }

    pub(super) fn store(&self) -> Store {
        self.bucket().store.clone()
    }

    pub(super) fn budget(&self) -> Budget<'_> {
        Budget::new(self.bucket(), SUBJECT)
    }

    pub(super) async fn request(&self, key: &str, action: &Action<'_>) -> Checked<GetReply> {
        Ok(self.budget().for_download().request(key, action).await?)
    }

    /// The key's version and body.
    pub(super) async fn read(&self, key: &str) -> Checked<Option<(Version, Vec<u8>)>> {
        Ok(self.request(key, &GET).await?.object.map(|object| (object.version.clone(), body_of(&object).to_vec())))
    }

    /// Whether the key has exactly this body.
    pub(super) async fn holds(&self, key: &str, body: &[u8]) -> Checked<bool> {
        Ok(self.read(key).await?.is_some_and(|(_, found)| found == body))
    }

    /// Replaces `base`, or creates, and gives the new version. `None` means refused. Like the core it reads back, since
    /// a store may resend a write, or refuse one for no lasting reason.
    pub(super) async fn swap(&self, key: &str, base: Option<&Version>, body: &[u8]) -> Checked<Option<Version>> {
        self.swap_with(key, base, body, &record_headers()).await
    }

    pub(super) async fn swap_with(
        &self,
        key: &str,
        base: Option<&Version>,
        body: &[u8],
        headers: &ObjectHeaders,
    ) -> Checked<Option<Version>> {
        let (reader, mut budget) = (SameBody { key, base, body }, self.budget().for_bytes(body.len() as u64));
        let write = Write {
            key,
            body: &body.to_vec().into(),
            headers,
            base,
            base_seen: None,
            pacing: Pacing::since(None),
            resent: None,
        };
        match swap(&mut budget, write, &reader).await {
            Swapped::Landed { version, .. } => Ok(Some(version)),
            Swapped::MovedOn { .. } => Ok(None),
            Swapped::Unsettled(error) | Swapped::Rejected(error) => Err(error.into()),
        }
    }

    /// A swap whose condition holds.
    pub(super) async fn write(&self, key: &str, base: Option<&Version>, body: &[u8]) -> Checked<Version> {
        let problem = match base {
            Some(_) => "A write was refused although it named the key's latest version.",
            None => "A create was refused although no such key had been written.",
        };
        self.swap(key, base, body).await?.ok_or_else(|| Stop::Failed(problem.to_owned()))
    }

    pub(super) async fn delete(&self, key: &str) -> Checked {
        self.request(key, &Action::Delete { condition: Condition::Always }).await.map(drop)
    }

    pub(super) async fn list(&self, prefix: &str) -> Checked<Vec<Entry>> {
        let (mut listing, mut entries) = (Listing::default(), Vec::new());
        while !listing.is_done() {
            entries.extend(listing.next_page(self.bucket(), SUBJECT, prefix).await?);
        }
        Ok(entries)
    }

    pub(super) async fn for_all(&self, keys: Vec<String>, action: &Action<'_>) -> Checked {
        let mut pool = Pool::default();
        for key in keys {
            pool.add(0, Box::pin(async move { Ok(self.budget().request(&key, action).await.map(drop)?) })).await?;
        }
        Ok(pool.finish().await?)
    }
}

pub(super) const GET: Action<'static> = Action::Get { limit: MAX_OBJECT_BYTES, opaque: false };

/// A body that a store of records can hold. Bodies with labels of one length are of one length.
pub(super) fn record(label: impl std::fmt::Display) -> Vec<u8> {
    format!("{{\"label\":\"{label}\"}}").into_bytes()
}

pub(super) fn record_headers() -> ObjectHeaders {
    ObjectHeaders::new().content_type("application/json").cache_control("no-store, no-transform")
}

pub(super) fn body_of(object: &Object) -> &[u8] {
    Body::bytes(&object.body).map_or(&[], |bytes| bytes)
}

/// No check writes one body to a key twice, so a body identifies its write.
struct SameBody<'a> {
    key: &'a str,
    base: Option<&'a Version>,
    body: &'a [u8],
}

impl ReadBack for SameBody<'_> {
    type Newer = ();

    fn read_back<'a>(&'a self, budget: &'a mut Budget<'_>, _: bool) -> BoxFuture<'a, Result<Found<()>>> {
        Box::pin(async move {
            Ok(match budget.request(self.key, &GET).await?.object {
                Some(object) if body_of(&object) == self.body => Found::ThisWrite(object.version),
                found if found.as_ref().map(|object| &object.version) == self.base => Found::Unchanged,
                _ => Found::Newer(()),
            })
        })
    }
}
