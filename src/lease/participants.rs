//! Who holds a lease, alone or as a reader, and who is in its queue.

use super::inspect::{is_vacant, read_listed};
use crate::base::error::Result;
use crate::base::host::BoxFuture;
use crate::base::pool::read_all;
use crate::record::queue::{Entry, Mode, Participant};
use crate::record::read::RecordRead;
use crate::register::bucket::Bucket;
use crate::register::keys::Kind;
use crate::register::listing::Listing;
use std::collections::{BTreeMap, BTreeSet};

/// A record can claim any number of callers.
const MAX_COUNT: u64 = 100_000;

/// For one name, or with `is_start` for all that start so. Holders come first, and then waiters in their order.
pub(crate) async fn participants(bucket: &Bucket, subject: &str, is_start: bool) -> Result<Vec<Participant>> {
    let (layout, mut keys) = (&bucket.layout, BTreeSet::new());
    let prefixes = if is_start {
        vec![layout.records(Kind::Lease, subject), layout.queues(subject)]
    } else {
        keys.insert(layout.record(Kind::Lease, subject)?.key);
        vec![layout.queue(subject)]
    };
    for prefix in &prefixes {
        let mut listing = Listing::default();
        while !listing.is_done() {
            keys.extend(listing.next_page(bucket, subject, prefix).await?.into_iter().map(|entry| entry.key));
        }
    }
    let reads = keys.iter().map(|key| Box::pin(read(bucket, key)) as BoxFuture<'_, _>);
    let reads: Vec<RecordRead> = read_all(reads.collect()).await?;
    let mut names = BTreeMap::<&str, Name<'_>>::new();
    for (key, read) in keys.iter().zip(&reads) {
        let Some(record) = read.record().filter(|record| record.name.starts_with(subject)) else { continue };
        let name = names.entry(&record.name).or_default();
        let is_live = !is_vacant(bucket, read) && !record.is_held_by("");
        match key.strip_prefix(&layout.queue(&record.name)).map(|file| (file, Entry::of(file))) {
            Some((file, Some(Entry::Place { mode, .. }))) if is_live => name.places.push((file, mode, read)),
            Some((_, Some(Entry::Reader))) if is_live => name.readers.push(read),
            None if !key.starts_with(&layout.queues("")) => {
                (name.is_flagged, name.taker) = (record.readers, is_live.then_some(read))
            }
            _ => {}
        }
    }
    let mut all = Vec::from_iter(names.into_values().flat_map(Name::participants));
    all.sort_by_key(|participant| participant.waiting);
    Ok(all)
}

/// The live records of one name.
#[derive(Default)]
struct Name<'a> {
    is_flagged: bool,
    taker: Option<&'a RecordRead>,
    readers: Vec<&'a RecordRead>,
    places: Vec<(&'a str, Mode, &'a RecordRead)>,
}

impl Name<'_> {
    fn participants(mut self) -> Vec<Participant> {
        // Without the flag, a reader has not been let in.
        self.readers.retain(|_| self.is_flagged);
        let served = self.taker.and_then(|read| read.record()?.served.as_deref());
        self.places.retain(|(file, ..)| Some(*file) != served);
        let readers = self.readers.iter().flat_map(|read| callers(read, Mode::Shared, false));
        let taker = self.taker.into_iter().flat_map(|read| callers(read, Mode::Exclusive, !self.readers.is_empty()));
        readers.chain(taker).chain(self.places.iter().flat_map(|(_, mode, read)| callers(read, *mode, true))).collect()
    }
}

fn callers(read: &RecordRead, mode: Mode, waiting: bool) -> Vec<Participant> {
    let Some((record, holder)) = read.record().zip(read.holder()) else { return Vec::new() };
    let count = record.holder.as_ref().map_or(1, |holder| holder.count.min(MAX_COUNT));
    vec![Participant { name: record.name.clone(), mode, waiting, holder }; count as usize]
}

/// The value is left out, since there may be many.
async fn read(bucket: &Bucket, key: &str) -> Result<RecordRead> {
    let mut read = read_listed(bucket, None, key).await?.unwrap_or_default();
    read.stored.iter_mut().for_each(|stored| (stored.record.value, stored.record.saved) = (None, None));
    Ok(read)
}
