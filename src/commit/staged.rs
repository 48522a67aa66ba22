//! The layout of a pending directory, and finding what is left in one.

use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::register::bucket::Bucket;
use crate::register::keys::MAX_KEY_BYTES;
use crate::register::listing::Listing;
use crate::store::{Entry, MAX_OBJECT_BYTES};

/// Metadata on a staged or published object: the directory that it came from.
pub(super) const STAMP: &str = "commit";
/// Metadata on a staged object: its `Content-Encoding`, kept out of the header so that `fetch` does not decode it.
pub(super) const ENCODING: &str = "encoding";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Put,
    Last,
    Delete,
}

impl Step {
    pub(super) const IN_ORDER: [Self; 3] = [Self::Put, Self::Last, Self::Delete];

    pub(super) fn folder(self) -> &'static str {
        match self {
            Self::Put => "put/",
            Self::Last => "last/",
            Self::Delete => "delete/",
        }
    }
}

pub(super) struct Staged {
    pub(super) step: Step,
    pub(super) key: String,
    pub(super) destination: String,
    pub(super) size: u64,
}

/// The next objects to publish, in order, and whether the lease has other pending directories, or folders to delete.
pub(super) struct Remaining {
    pub(super) staged: Vec<Staged>,
    pub(super) others: bool,
}

pub(super) async fn list_remaining(bucket: &Bucket, name: &str, directory: &str) -> Result<Remaining> {
    let home = bucket.layout.pending_directory(name, directory);
    // One listing is usually all there is.
    let (mut entries, listing) = first_page(bucket, name, &bucket.layout.pending(name)).await?;
    let more = !listing.is_done();
    let others = more || !listing.folders.is_empty() || entries.iter().any(|entry| !entry.key.starts_with(&home));
    if more {
        for step in Step::IN_ORDER {
            entries = first_page(bucket, name, &[&home, step.folder()].concat()).await?.0;
            if !entries.is_empty() {
                break;
            }
        }
    }
    let mut staged = Vec::new();
    for step in Step::IN_ORDER {
        let folder = [&home, step.folder()].concat();
        for Entry { key, size, .. } in &entries {
            let Some(destination) = key.strip_prefix(&folder) else { continue };
            if bucket.layout.check_user_key(destination, MAX_KEY_BYTES).is_err() {
                let message = format!("{} was not staged by this library. Delete it.", quoted(key));
                return Err(Error::new(ErrorCode::Corrupt, message));
            }
            let size = (*size).min(MAX_OBJECT_BYTES as u64);
            staged.push(Staged { step, key: key.clone(), destination: destination.to_owned(), size });
        }
    }
    Ok(Remaining { staged, others })
}

/// Skips empty pages, and the folders that stores built on a file system list.
async fn first_page(bucket: &Bucket, name: &str, prefix: &str) -> Result<(Vec<Entry>, Listing)> {
    let mut listing = Listing::default();
    loop {
        let mut entries = listing.next_page(bucket, name, prefix).await?;
        entries.retain(|entry| !entry.key.ends_with('/'));
        if !entries.is_empty() || listing.is_done() {
            return Ok((entries, listing));
        }
    }
}
