//! One client's callers of one name. They wait in arrival order, and only the one in front writes or polls.
//!
//! A holder that releases while a caller is in front passes the lease on: one write ends its term and begins the next.

use super::client::{AcquireParams, Client, LaneEntry};
use crate::base::error::Result;
use crate::base::line::Member;
use crate::base::sync::{lock, unless};
use crate::base::time::Moment;
use crate::cas::bucket::Queue;
use crate::cas::hints::PendingAcquire;
use crate::model::keys::RecordId;
use crate::model::record::Record;
use std::sync::Arc;

/// A caller that takes longer to collect a lease has vanished, or is not being polled.
const COLLECTION_MS: u64 = 250;

/// The caller that a release is to pass the lease on to.
pub(super) struct Successor<'a> {
    client: &'a Client,
    id: &'a RecordId,
    params: AcquireParams,
    member: Arc<Member<LaneEntry>>,
}

impl<'a> Successor<'a> {
    pub(super) fn find(client: &'a Client, id: &'a RecordId) -> Option<Self> {
        let member = lock(&*client.lanes.find(&id.key)?).front()?.clone();
        let params = member.data().wants.clone()?;
        Some(Self { client, id, params, member })
    }

    /// Adds the successor's term to a record that the holder has just released.
    pub(super) fn begin_term(&self, released: Record, sent: Moment) -> Result<Record> {
        let next = self.client.acquired(self.id, released, &self.params, true)?;
        // Told before it is sent, since the successor may see it land before the holder does.
        self.member.data().passed.push(PendingAcquire {
            write: next.write.clone(),
            sent,
            run_before: next.run.clone(),
        });
        Ok(next)
    }

    /// Waits for the successor to collect the term that the write `write` began. If it does not, takes that back.
    pub(super) async fn uncollected(&self, write: &str) -> Option<PendingAcquire> {
        let bucket = &self.client.bucket;
        let settled = async {
            loop {
                let changed = self.member.wake.listen();
                let waiting =
                    self.client.lanes.find(&self.id.key).is_some_and(|lane| lock(&lane).contains(&self.member));
                if !waiting || !self.member.data().passed.iter().any(|passed| passed.write == write) {
                    return;
                }
                changed.await;
            }
        };
        unless(bucket.host.sleep(COLLECTION_MS), bucket.queued(Queue::Other, settled)).await;
        PendingAcquire::take(&mut self.member.data().passed, write)
    }
}
