//! Looking at leases without taking them.

use super::client::Client;
use super::records;
use super::status::status;
use crate::base::digest::sha256_hex;
use crate::base::error::{Error, ErrorCode, Result, not_json};
use crate::base::host::BoxFuture;
use crate::base::pool::{MAX_TRANSFERS, read_all};
use crate::name::{AcquireParams, Want};
use crate::record::expiry::time_to_vacancy;
use crate::record::format::not_a_record;
use crate::record::read::RecordRead;
use crate::record::status::LeaseStatus;
use crate::register::bucket::Bucket;
use crate::register::keys::{ATTACHMENT_SUFFIX, Kind, RecordId};
use crate::register::listing::Listing;
use crate::register::retry::Budget;

/// Records can be large, so a listing reads only this many ahead.
const READ_AHEAD: usize = 2 * MAX_TRANSFERS;

/// A status, and a digest of the parts whose change an observer hears of.
pub(crate) struct Observation {
    pub(crate) status: Option<LeaseStatus>,
    pub(crate) digest: String,
}

pub(crate) async fn inspect(client: &Client, id: &RecordId) -> Result<Option<LeaseStatus>> {
    let (read, vacant) = client.look(id).await.map_err(|error| error.about(&id.name))?;
    Ok(status(client, &read, vacant))
}

/// The status now, or with the `last` digest, the next one that differs from it.
pub(crate) async fn observe(
    client: &Client,
    id: &RecordId,
    last: Option<&str>,
    interval_ms: u64,
) -> Result<Observation> {
    // While the line is open, reads leave out a body that has not changed.
    let (bucket, _member) = (&client.bucket, client.join(id, Want::Look, AcquireParams::default()));
    loop {
        if last.is_some() {
            bucket.host.sleep(interval_ms).await;
        }
        match inspect(client, id).await {
            Ok(status) => {
                let digest = status.as_ref().map(digest).unwrap_or_default();
                if last != Some(&digest) {
                    return Ok(Observation { status, digest });
                }
            }
            Err(error) if error.code() == ErrorCode::Unavailable && last.is_some() => {
                bucket.warn_of("outage", &id.name, error.message())
            }
            Err(error) => return Err(error),
        }
    }
}

fn digest(LeaseStatus { state, token, holder, value, .. }: &LeaseStatus) -> String {
    let label = holder.as_ref().map_or("", |holder| &holder.label);
    let value = value.as_ref().map_or("", |value| value.text());
    sha256_hex(format!("{} {token} {} {label}{value}", *state as u8, label.len()))
}

/// The keys of one page of a listing, in batches to be read together, and the cursor of the next page.
pub(crate) type Page = (Vec<Vec<String>>, Option<String>);

/// The markers of one record stay in one batch.
pub(crate) async fn list_keys(bucket: &Bucket, subject: &str, prefix: &str, cursor: Option<&str>) -> Result<Page> {
    // The cursor is the whole listing as text, since JavaScript keeps it between pages.
    let mut listing: Listing = cursor.map(serde_json::from_str).transpose().map_err(not_json)?.unwrap_or_default();
    let entries = listing.next_page(bucket, subject, prefix).await?;
    let keys = Vec::from_iter(entries.into_iter().map(|it| it.key).filter(|key| !key.ends_with(ATTACHMENT_SUFFIX)));
    let cursor = (!listing.is_done()).then(|| serde_json::to_string(&listing)).transpose().map_err(not_json)?;
    let groups = Vec::from_iter(keys.chunk_by(|one, next| bucket.layout.mark_one_record(one, next)));
    Ok((groups.chunks(READ_AHEAD).map(<[_]>::concat).collect(), cursor))
}

/// The statuses of the records at `keys`, in order.
pub(crate) async fn statuses(
    client: &Client,
    kind: Kind,
    starts_with: &str,
    keys: &[String],
) -> Result<Vec<LeaseStatus>> {
    let bucket = &client.bucket;
    let reads = keys.iter().map(|key| Box::pin(read_listed(bucket, Some(kind), key)) as BoxFuture<'_, _>);
    let reads = read_all(reads.collect()).await?.into_iter().flatten();
    let all = reads.filter_map(|read| status(client, &read, is_vacant(bucket, &read)));
    Ok(all.filter(|status| status.name.starts_with(starts_with)).collect())
}

/// By one read, with no watching.
pub(crate) fn is_vacant(bucket: &Bucket, read: &RecordRead) -> bool {
    time_to_vacancy(read, &mut None, bucket.capabilities().clock_slack_ms) == 0
}

/// `None`, with a warning, if the key holds something other than a record, or one of `kind` that belongs elsewhere.
pub(crate) async fn read_listed(bucket: &Bucket, kind: Option<Kind>, key: &str) -> Result<Option<RecordRead>> {
    let belongs_here =
        |name: &str| kind.is_none_or(|kind| bucket.layout.record(kind, name).is_ok_and(|id| id.key == key));
    let problem = match records::read_key(&mut Budget::new(bucket, key), key, None).await.map_err(Error::from) {
        Ok((read, _)) if read.record().is_none_or(|record| belongs_here(&record.name)) => return Ok(Some(read)),
        Ok(_) => not_a_record(key),
        Err(error) if error.code() == ErrorCode::Corrupt => error,
        Err(error) => return Err(error),
    };
    bucket.warn_of("corrupt", key, problem.message());
    Ok(None)
}
