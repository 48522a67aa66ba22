//! Conflict-checked writes to plain objects, with no lease.

use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::host::{BoxFuture, MaybeSend};
use crate::record::chain::{self, Chain};
use crate::register::bucket::Bucket;
use crate::register::check::ensure_safe;
use crate::register::keys::MAX_KEY_BYTES;
use crate::register::metadata::check_names;
use crate::register::retry::Budget;
use crate::register::swap::{Found, Pacing, ReadBack, Swapped, Write, swap};
use crate::store::{Action, Body, MAX_OBJECT_BYTES, Object, ObjectHeaders, StoreError, Version};

/// After a slower `change` the object is looked at again: a chain tells of only the last few writes.
const SLOW_CHANGE_MS: u64 = 100;

/// The caller's function from the old body to the new one, or to `None` to leave it alone.
pub(crate) trait Rewrite: MaybeSend {
    fn apply(&mut self, old: Option<Body>) -> BoxFuture<'_, Result<Option<Body>>>;
}

/// One object.
#[derive(Clone, Copy)]
pub(crate) struct ObjectKey<'a> {
    bucket: &'a Bucket,
    key: &'a str,
}

impl<'a> ObjectKey<'a> {
    pub(crate) fn new(bucket: &'a Bucket, key: &'a str) -> Result<Self> {
        bucket.check_holds_objects()?;
        bucket.layout.check_user_key(key, MAX_KEY_BYTES).map(|()| Self { bucket, key })
    }

    /// For a key that the layout gave.
    #[cfg(feature = "js")]
    pub(crate) fn own(bucket: &'a Bucket, key: &'a str) -> Self {
        Self { bucket, key }
    }

    pub(crate) async fn read(self) -> Result<Option<Object>> {
        let Some(object) = self.download().await? else { return Ok(None) };
        if object.headers.content_encoding.is_some() && self.bucket.capabilities().decodes_bodies {
            return Err(self.encoded());
        }
        Ok(Some(Object { headers: object.headers.into_public(), ..object }))
    }

    pub(crate) async fn create(self, body: &Body, headers: &ObjectHeaders) -> Result<Version> {
        body.check_size(self.key)?;
        headers.validate()?;
        self.put(None, body, Some(headers)).await?.ok_or_else(|| {
            Error::new(ErrorCode::Exists, format!("{} exists already. Use `update` to change it.", quoted(self.key)))
        })
    }

    pub(crate) async fn replace(self, version: &str, body: &Body, headers: Option<&ObjectHeaders>) -> Result<Version> {
        body.check_size(self.key)?;
        headers.map_or(Ok(()), ObjectHeaders::validate_changes)?;
        let conflict = || {
            Error::new(
                ErrorCode::Conflict,
                format!("{} is no longer at that version. Read it again.", quoted(self.key)),
            )
        };
        // The read gives the headers and the chain to carry on, and some stores ignore `If-Match` on a missing key.
        let base = self.head().await?.filter(|object| object.version.as_str() == version).ok_or_else(conflict)?;
        // Nothing tells whether the new body is encoded as the old one was.
        if base.headers.content_encoding.is_some() && headers.is_none_or(|given| given.content_encoding.is_none()) {
            return Err(self.encoded());
        }
        self.put(Some(&base), body, headers).await?.ok_or_else(conflict)
    }

    /// The object's version afterwards; `None` if it is absent and was left so.
    pub(crate) async fn update(
        self,
        rewrite: &mut dyn Rewrite,
        headers: Option<&ObjectHeaders>,
    ) -> Result<Option<Version>> {
        let Self { bucket, key } = self;
        headers.map_or(Ok(()), ObjectHeaders::validate_changes)?;
        let mut retries = Budget::new(bucket, key);
        loop {
            let mut base = self.download().await?;
            if base.as_ref().is_some_and(|object| object.headers.content_encoding.is_some()) {
                return Err(self.encoded());
            }
            let read_at = bucket.now();
            let old = base.as_mut().map(|object| std::mem::take(&mut object.body));
            let Some(body) = rewrite.apply(old).await? else { return Ok(base.map(|object| object.version)) };
            body.check_size(key)?;
            ensure_safe(bucket, key).await?;
            let overtaken = bucket.now().since(read_at) > SLOW_CHANGE_MS
                && version_of(self.head().await?.as_ref()) != version_of(base.as_ref());
            if !overtaken && let Some(version) = self.put(base.as_ref(), &body, headers).await? {
                return Ok(Some(version));
            }
            if !retries.back_off(0).await {
                let message = format!("Others kept changing {} until `timeout`. Nothing was written.", quoted(key));
                return Err(Error::new(ErrorCode::Conflict, message));
            }
        }
    }

    async fn download(self) -> Result<Option<Object>> {
        let get = Action::Get { limit: MAX_OBJECT_BYTES, opaque: true };
        match Budget::new(self.bucket, self.key).for_download().request(self.key, &get).await {
            Err(StoreError::TooLarge) => Err(Error::invalid(format!(
                "{} is over the limit of 64 MiB. Read it with an S3 client.",
                quoted(self.key)
            ))),
            other => Ok(other?.object),
        }
    }

    async fn head(self) -> Result<Option<Object>> {
        Ok(Budget::new(self.bucket, self.key).request(self.key, &Action::Head).await?.object)
    }

    /// Writes over `base`. `None` if another write got there first.
    async fn put(self, base: Option<&Object>, body: &Body, headers: Option<&ObjectHeaders>) -> Result<Option<Version>> {
        let Self { bucket, key } = self;
        if let Some(headers) = headers {
            check_names(bucket, key, headers).await?;
        }
        ensure_safe(bucket, key).await?;
        let mine = ChainedWrite { key, base, chain: Chain::after(base, &bucket.nonce()?) };
        let Some(kept) = self.to_keep(base).await? else { return Ok(None) };
        let headers =
            &kept.changed_by(headers.unwrap_or(&ObjectHeaders::new()))?.with_own(chain::METADATA, &mine.chain.text());
        let write = Write {
            key,
            body,
            headers,
            base: version_of(base),
            base_seen: None,
            pacing: Pacing::since(None),
            resent: None,
        };
        match swap(&mut Budget::new(bucket, key).for_bytes(body.size() as u64), write, &mine).await {
            Swapped::Landed { version, .. } => Ok(Some(version)),
            Swapped::MovedOn { found: Newer::WithoutThisWrite, .. } => Ok(None),
            // That is how a create meets any object written by other means.
            Swapped::MovedOn { only_refused: true, .. } if base.is_none() => Ok(None),
            Swapped::MovedOn { .. } => {
                Err(Error::outcome_unknown("Since then the object was written by other means, or many times."))
            }
            Swapped::Unsettled(error) => Err(error.into_outcome_unknown()),
            Swapped::Rejected(error) => Err(error),
        }
    }

    /// All that a write over `base` carries on. `None` if the object has gone since it was read.
    async fn to_keep(self, base: Option<&Object>) -> Result<Option<ObjectHeaders>> {
        let Self { bucket, key } = self;
        let headers = base.map(|object| object.headers.clone()).unwrap_or_default();
        let mut attributes = headers.attributes.clone();
        if let Some(what) = &attributes.unkeepable {
            let advice = "which a write from here would lose. Write it with the store's own client.";
            return Err(Error::invalid(format!("{} has {what}, {advice}", quoted(key))));
        }
        if attributes.tagged {
            let Some(tags) = Budget::new(bucket, key).request(key, &Action::Tags).await?.object else {
                return Ok(None);
            };
            attributes.values.extend(tags.headers.attributes.values);
        }
        Ok(Some(ObjectHeaders { attributes, ..headers.into_public() }))
    }

    fn encoded(self) -> Error {
        Error::invalid(format!(
            "{} has a Content-Encoding, which fetch decodes on the way in. Store it without one, or `replace` it and \
             give the new body's encoding, which is \"\" for none.",
            quoted(self.key)
        ))
    }
}

/// A write that is recognised by its id in the object's [`Chain`].
struct ChainedWrite<'a> {
    key: &'a str,
    base: Option<&'a Object>,
    chain: Chain,
}

enum Newer {
    WithoutThisWrite,
    /// Its chain does not reach back to this write.
    Unclear,
}

impl ReadBack for ChainedWrite<'_> {
    type Newer = Newer;

    fn read_back<'a>(&'a self, budget: &'a mut Budget<'_>, _: bool) -> BoxFuture<'a, Result<Found<Newer>>> {
        Box::pin(async move {
            let found = budget.request(self.key, &Action::Head).await?.object;
            let chain = found.as_ref().and_then(Chain::of);
            let unchanged = version_of(found.as_ref()) == version_of(self.base);
            Ok(match (chain.as_ref().and_then(|chain| chain.includes(&self.chain)), found) {
                (Some(true), Some(found)) if chain.as_ref() == Some(&self.chain) => Found::ThisWrite(found.version),
                // Overwritten since, so its version is one that nothing matches.
                (Some(true), _) => Found::ThisWrite(format!("superseded-{}", self.chain.newest()).into()),
                (Some(false), _) if !unchanged => Found::Newer(Newer::WithoutThisWrite),
                (None, _) if !unchanged || chain != self.base.and_then(Chain::of) => Found::Newer(Newer::Unclear),
                _ => Found::Unchanged,
            })
        })
    }
}

fn version_of(object: Option<&Object>) -> Option<&Version> {
    object.map(|object| &object.version)
}
