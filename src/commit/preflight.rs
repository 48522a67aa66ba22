//! Finding out before the commit point what would block the lease, or be lost, after it.

use super::keys::Keys;
use super::staged::Step;
use super::sweep::remove;
use crate::base::error::{Error, Result, quoted};
use crate::lease::client::Client;
use crate::lease::records;
use crate::register::bucket::Bucket;
use crate::register::keys::RecordId;
use crate::register::listing::Listing;
use crate::register::retry::Budget;

/// Publishing lists the staged objects, and deletes them.
pub(super) async fn check_may_publish(
    client: &Client,
    id: &RecordId,
    token: u64,
    home: &str,
    keys: Keys,
) -> Result<()> {
    let (bucket, allowed) = (&client.bucket, client.with_line(id, |line, _| line.memory.may_stage));
    if !allowed || !bucket.capabilities().trusted {
        check_all_listed(bucket, id, token, home, keys).await?;
    }
    if !allowed {
        remove(bucket, &id.name, &[home, "probe/absent"].concat()).await?;
        client.with_line(id, |line, _| line.memory.may_stage = true);
    }
    Ok(())
}

/// Some stores keep names for themselves and leave them out of listings. Such an object would never be published.
async fn check_all_listed(bucket: &Bucket, id: &RecordId, token: u64, home: &str, mut keys: Keys) -> Result<()> {
    let name = &id.name;
    let mut listing = Listing::default();
    while !listing.is_done() {
        for entry in listing.next_page(bucket, name, home).await? {
            if let Some((_, key)) = entry.key.strip_prefix(home).and_then(|rest| rest.split_once('/')) {
                keys.mark_listed(key);
            }
        }
    }
    let Some(key) = keys.first_unlisted() else { return Ok(()) };
    // A later holder may have swept the directory, and then the commit point will say so.
    if has_passed_on(bucket, id, token).await? {
        return Ok(());
    }
    for step in Step::IN_ORDER {
        let _ = remove(bucket, name, &[home, step.folder(), key].concat()).await;
    }
    let problem = "out of its listings, so a commit could not publish it. Use another name.";
    Err(Error::invalid(format!("This store leaves the key {} {problem}", quoted(key))).about(key))
}

/// Whether the term is over, so that the holder of `token` can commit nothing.
pub(super) async fn has_passed_on(bucket: &Bucket, id: &RecordId, token: u64) -> Result<bool> {
    let read = records::read(&mut Budget::new(bucket, &id.name), id).await?;
    Ok(read.record().is_none_or(|record| record.token != token || record.holder.is_none()))
}
