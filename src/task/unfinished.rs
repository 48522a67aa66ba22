//! `unfinished`: the work that is owed and that nobody is doing, found by its markers.

use crate::base::error::Result;
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::lease::client::Client;
use crate::lease::inspect::{Page, is_vacant, list_keys, read_listed};
use crate::lease::markers;
use crate::lease::status::status;
use crate::record::format::Record;
use crate::record::read::{RecordRead, StoredRecord};
use crate::record::status::LeaseStatus;
use crate::register::keys::Kind;
use crate::register::retry::Budget;
use crate::register::swap::LATE_MS;
use crate::store::Action;

/// A name of 512 bytes, each escaped in JSON.
const MAX_MARKER_BYTES: usize = 4 * 1024;

/// One page of markers' keys, in batches for [`owed`].
pub(crate) async fn list_markers(client: &Client, starts_with: &str, cursor: Option<&str>) -> Result<Page> {
    markers::check_store(&client.bucket)?;
    list_keys(&client.bucket, starts_with, &client.bucket.layout.markers(starts_with), cursor).await
}

/// The jobs that the markers at `keys` stand for. Markers that are spent are deleted on the way.
pub(crate) async fn owed(client: &Client, starts_with: &str, keys: &[String]) -> Result<Vec<LeaseStatus>> {
    let groups = keys.chunk_by(|one, next| client.bucket.layout.mark_one_record(one, next));
    let jobs: Vec<Option<LeaseStatus>> =
        read_all(groups.map(|keys| Box::pin(job_of(client, keys)) as BoxFuture<'_, _>).collect()).await?;
    Ok(jobs.into_iter().flatten().filter(|status| status.name.starts_with(starts_with)).collect())
}

/// `keys` are markers of one record.
async fn job_of(client: &Client, keys: &[String]) -> Result<Option<LeaseStatus>> {
    let bucket = &client.bucket;
    let Some((kind, record_key, _)) = bucket.layout.parse_marker(&keys[0]) else { return Ok(None) };
    let Some(read) = read_listed(bucket, Some(kind), &record_key).await? else { return Ok(None) };
    let Some(record) = read.record() else { return never_begun(client, kind, keys).await };
    let mut is_owed = false;
    for (key, (.., marker)) in keys.iter().filter_map(|key| Some((key, bucket.layout.parse_marker(key)?))) {
        if markers::is_spent(kind, marker, record) {
            markers::remove(bucket, &record.name, key.clone()).await;
        } else {
            is_owed |= kind == Kind::Lease || record.run.marker.as_deref() == Some(marker);
        }
    }
    Ok(if is_owed && is_vacant(bucket, &read) { status(client, &read, true) } else { None })
}

/// The caller that stored these markers has died, or is about to write the record.
async fn never_begun(client: &Client, kind: Kind, keys: &[String]) -> Result<Option<LeaseStatus>> {
    let bucket = &client.bucket;
    for key in keys {
        let get = Action::Get { limit: MAX_MARKER_BYTES, opaque: false };
        let reply = Budget::new(bucket, key).request(key, &get).await?;
        let Some(marker) = reply.object else { continue };
        let name = marker.body.bytes().and_then(|body| serde_json::from_slice(body).ok());
        if let (Kind::Lease, Some(name)) = (kind, name) {
            let stored = Some(StoredRecord { record: Record { name, ..Record::default() }, version: marker.version });
            return Ok(status(client, &RecordRead { stored, ..RecordRead::default() }, true));
        }
        // A first term that lands this late is never handed out. The record is read again, as it may have come since.
        let age_ms = reply.now.zip(marker.modified).filter(|_| !reply.unproven).map(|(now, ms)| now.saturating_sub(ms));
        if let Some((_, record_key, _)) = bucket.layout.parse_marker(key).filter(|_| age_ms > Some(2 * LATE_MS))
            && read_listed(bucket, Some(kind), &record_key).await?.is_some_and(|read| read.record().is_none())
        {
            markers::remove(bucket, key, key.clone()).await;
        }
    }
    Ok(None)
}
