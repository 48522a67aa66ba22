//! Who is in a queue, and who holds a read-write lock.

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::cas::bucket::Bucket;
use crate::cas::listing::Listing;
use crate::cas::records;
use crate::cas::retry::Budget;
use crate::model::expiry::time_to_vacancy;
use crate::model::queue::{Entry, Mode, Participant};
use crate::model::status::Kind;

/// For one name, or with `None` for every read-write lock. Holders come first, and then waiters in their order.
pub(crate) async fn participants(bucket: &Bucket, kind: Kind, name: Option<&str>) -> Result<Vec<Participant>> {
    let (layout, subject, mut keys) = (&bucket.layout, name.unwrap_or_default(), Vec::new());
    let prefixes = match name {
        Some(name) => {
            keys.push(layout.record(kind, name)?.key);
            vec![layout.queue(kind, name)]
        }
        None => vec![layout.records(kind, ""), layout.queues(kind)],
    };
    for prefix in &prefixes {
        let mut listing = Listing::default();
        while !listing.is_done() {
            let listed = listing.next_page(bucket, subject, prefix).await?.into_iter().map(|entry| entry.key);
            keys.extend(listed.filter(|key| key.ends_with(".json") || Entry::of(file(key)).is_some()));
        }
    }
    keys.sort();
    keys.dedup();
    let reads = keys.iter().map(|key| Box::pin(participant(bucket, subject, key)) as BoxFuture<'_, _>);
    let found: Vec<Option<(Participant, Option<String>)>> = read_all(reads.collect()).await?;
    let (mut holders, mut waiters) = (Vec::new(), Vec::new());
    let found = Vec::from_iter(keys.iter().zip(found).filter_map(|(key, it)| Some((file(key), it?))));
    let is_queued = |place: &String| found.iter().any(|(file, _)| file == place);
    let is_served = |file: &str| found.iter().any(|(_, (it, place))| !it.waiting && place.as_deref() == Some(file));
    for (file, (participant, place)) in &found {
        // A holder whose place is still there: of a lock it is waiting for readers, and of a lease it is about to delete it.
        match (participant.waiting, kind) {
            (true, Kind::Lease) if is_served(file) => {}
            (true, _) => waiters.push(participant.clone()),
            (false, Kind::Lock) if !place.as_ref().is_some_and(is_queued) => holders.push(participant.clone()),
            (false, _) => {}
        }
    }
    holders.append(&mut waiters);
    Ok(holders)
}

fn file(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or_default()
}

/// With the place that a holder came from.
async fn participant(bucket: &Bucket, subject: &str, key: &str) -> Result<Option<(Participant, Option<String>)>> {
    let read = match records::read_key(&mut Budget::new(bucket, subject), key).await.map_err(Error::from) {
        Err(error) if error.code() == ErrorCode::Corrupt => {
            bucket.warn_of("corrupt", key, error.message());
            return Ok(None);
        }
        read => read?.0,
    };
    let is_live = time_to_vacancy(&read, &mut None, bucket.capabilities().clock_slack_ms) > 0;
    let Some((record, holder)) =
        read.record().zip(read.holder()).filter(|(record, _)| is_live && !record.is_held_by(""))
    else {
        return Ok(None);
    };
    let (mode, waiting) = match Entry::of(file(key)).filter(|_| !key.ends_with(".json")) {
        Some(Entry::Place { mode, .. }) => (mode, true),
        Some(Entry::Reader) => (Mode::Shared, false),
        None => (Mode::Exclusive, false),
    };
    let place = record.holder.as_ref().and_then(|holder| holder.place.clone());
    Ok(Some((Participant { name: record.name.clone(), mode, waiting, holder }, place)))
}
