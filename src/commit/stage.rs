//! Uploading a commit's objects where no reader looks, and refusing there whatever could not be published.

use super::keys::Keys;
use super::late_deletes::{check_deletes_are_fenced, check_may_delete};
use super::obstacles::{check_folders, check_key};
use super::preflight::check_may_publish;
use super::staged::{ENCODING, STAMP, Step};
use super::sweep::discard;
use super::writable::{Samples, check_may_write};
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSend};
use crate::base::pool::{OnProgress, Pool};
use crate::lease::client::Client;
use crate::lease::handle::Handle;
use crate::record::format::PendingCommit;
use crate::register::bucket::Bucket;
use crate::register::keys::MAX_KEY_BYTES;
use crate::register::metadata::check_names;
use crate::register::retry::Budget;
use crate::store::{Action, Body, Condition, ObjectHeaders};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct ObjectChange {
    pub(crate) key: String,
    /// `None` for a deletion.
    pub(crate) body: Option<Body>,
    pub(crate) headers: ObjectHeaders,
    pub(crate) last: bool,
    /// For a deletion: the key will never be written again, so it does no harm by landing late.
    pub(crate) retire: bool,
    /// How many more changes its source is known to have.
    pub(crate) to_follow: usize,
}

/// The changes of one commit, asked for only as there is room for them.
pub(crate) trait ChangeSource: MaybeSend {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<ObjectChange>>>;
}

/// `None` if there were no changes.
pub(crate) async fn stage(
    client: &Client,
    handle: &Handle,
    source: &mut dyn ChangeSource,
    on_progress: &dyn OnProgress,
) -> Result<Option<PendingCommit>> {
    let bucket = &client.bucket;
    if bucket.retention_ms.is_some() {
        return Err(Error::invalid(
            "Under `retention` a commit could be removed while it is half published. Commit through a client with no \
             `retention`, on another prefix.",
        ));
    }
    let (id, name, token) = (&handle.id, &handle.id.name, handle.token);
    // By nonce and not by content: the same content committed twice must not revive an old directory.
    let mut pending = PendingCommit { directory: format!("{token}-{}", bucket.nonce()?), encoded: false };
    let home = bucket.layout.pending_directory(name, &pending.directory);
    let max_key_bytes = MAX_KEY_BYTES - home.len() - Step::Delete.folder().len();
    let (mut keys, done) = (Keys::default(), AtomicU64::new(0));
    let mut samples = Samples::default();
    let mut pool = Pool::default();

    let feed = async {
        loop {
            pool.room_for(1).await?;
            let Some(mut change) = pool.meanwhile(source.next()).await? else { return Ok(()) };
            bucket.check_holds_objects()?;
            bucket.layout.check_user_key(&change.key, max_key_bytes)?;
            change.headers.validate().map_err(|error| error.about(&change.key))?;
            pool.meanwhile(Box::pin(check_names(bucket, name, &change.headers))).await?;
            let size = change.body.as_ref().map_or(0, Body::size) as u64;
            change.body.as_ref().map_or(Ok(()), |body| body.check_size(&change.key))?;
            keys.add(&change.key, change.to_follow).map_err(|error| error.about(&change.key))?;
            match change.body {
                Some(_) => samples.add(&change.key),
                None if change.retire => {}
                None => pool.meanwhile(Box::pin(check_deletes_are_fenced(bucket, handle, &home, &change.key))).await?,
            }
            change.headers = change.headers.with_own(STAMP, &pending.directory);
            if let Some(encoding) = change.headers.content_encoding.take() {
                (change.headers, pending.encoded) = (change.headers.with_own(ENCODING, &encoding), true);
            }
            let (home, done) = (&home, &done);
            let upload = async move {
                upload(bucket, name, home, change).await?;
                on_progress(done.fetch_add(1, Relaxed) + 1);
                Ok(())
            };
            pool.add(size, Box::pin(upload)).await?;
        }
    };
    let fed = feed.await;
    let mut staged = fed.and(pool.finish().await);
    let any = !keys.is_empty();
    if staged.is_ok() && any {
        staged = check_may_publish(client, id, token, &home, keys).await;
    }
    if staged.is_ok() {
        staged = check_may_write(bucket, name, &home, &samples).await;
    }
    if staged.is_ok() {
        staged = check_folders(bucket, name, &samples.keys()).await;
    }
    match staged {
        Ok(()) => Ok(any.then_some(pending)),
        Err(error) => {
            if done.load(Relaxed) > 0 {
                discard(bucket, name, &pending.directory, &error).await;
            }
            Err(error.about(name))
        }
    }
}

async fn upload(bucket: &Bucket, name: &str, home: &str, change: ObjectChange) -> Result<()> {
    let step = match (&change.body, change.last) {
        (None, _) => Step::Delete,
        (_, true) => Step::Last,
        (_, false) => Step::Put,
    };
    check_key(bucket, name, &change.key, step == Step::Delete).await?;
    if step == Step::Delete {
        check_may_delete(bucket, name, &change.key).await?;
    }
    let body = change.body.unwrap_or_default();
    let put = Action::Put { body: &body, headers: &change.headers, condition: Condition::Always };
    let key = [home, step.folder(), &change.key].concat();
    Budget::new(bucket, name).for_bytes(body.size() as u64).for_commit().request(&key, &put).await?;
    Ok(())
}
