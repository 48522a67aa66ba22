//! `unfinished`: the work that is owed and that nobody is doing, found by its markers.

use crate::base::error::Result;
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::lease::client::Client;
use crate::lease::inspect::{Page, list_keys, read_listed};
use crate::lease::markers;
use crate::lease::status::status;
use crate::record::format::Record;
use crate::record::read::{RecordRead, StoredRecord};
use crate::record::status::LeaseStatus;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::Budget;
use crate::store::{Action, Version};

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
    let Some((kind, record_key, first)) = bucket.layout.parse_marker(&keys[0]) else { return Ok(None) };
    let Some(read) = read_listed(bucket, Some(kind), &record_key).await? else { return Ok(None) };
    let Some(record) = read.record() else { return never_begun(client, kind, &keys[0], first, &read).await };
    let (id, mut is_owed) = (bucket.layout.record(kind, &record.name)?, false);
    for (.., marker) in keys.iter().filter_map(|key| bucket.layout.parse_marker(key)) {
        if markers::is_spent(kind, marker, record) {
            markers::remove_if_spent(bucket, &id, marker, &read).await;
        } else if kind == Kind::Lease || record.run.marker == Some(marker) {
            is_owed = true;
        } else if record.holder.is_none() && record.token == marker {
            call_off(client, &id, &read, marker).await;
        }
    }
    Ok(if is_owed && client.time_to_vacancy(&id, &read) == 0 { status(client, &read, true) } else { None })
}

/// The caller that stored the marker at `key` has died, or is about to write the record, which is `absent`.
async fn never_begun(
    client: &Client,
    kind: Kind,
    key: &str,
    marker: u64,
    absent: &RecordRead,
) -> Result<Option<LeaseStatus>> {
    let (bucket, budget) = (&client.bucket, &mut Budget::new(&client.bucket, key));
    let object = budget.request(key, &Action::Get { limit: MAX_MARKER_BYTES, opaque: false }).await?.object;
    let name = object.and_then(|object| serde_json::from_slice::<String>(object.body.bytes()?).ok());
    let Some(id) = name.and_then(|name| bucket.layout.record(kind, &name).ok()) else { return Ok(None) };
    if kind == Kind::Once {
        call_off(client, &id, absent, marker).await;
        return Ok(None);
    }
    let stored = Some(StoredRecord { record: client.base(&id, absent), version: Version::default() });
    Ok(status(client, &RecordRead { stored, ..RecordRead::default() }, true))
}

/// For the marker of a `once` job that has stored no input, and so is not owed. A higher token makes the marker spent,
/// and has its caller start again if that is alive.
async fn call_off(client: &Client, id: &RecordId, read: &RecordRead, marker: u64) {
    let (bucket, base) = (&client.bucket, client.base(id, read));
    let next = Record { token: base.token + 1, ..base };
    if markers::is_spent(id.kind, marker, &next)
        && let Ok(None) = client.overwrite(&mut Budget::new(bucket, &id.name), id, read, next).await
    {
        markers::remove(bucket, id, marker, read.sent).await;
    }
}
