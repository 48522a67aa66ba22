//! Who is asking for leases. Whatever it reads or writes of a record, it tells that name's line.

use super::records::{self, RecordWrite};
use crate::base::duration::TTL;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::MAX_SAFE_INTEGER;
use crate::base::sync::{next_order, unless};
use crate::name::{AcquireParams, Answer, Line, Lines, Member, Now, Step, Want};
use crate::record::calendar::FindZone;
use crate::record::expiry::time_to_vacancy;
use crate::record::format::{HolderEntry, Record, not_a_record};
use crate::record::lifetime::Keep;
use crate::record::read::{RecordRead, StoredRecord};
use crate::register::bucket::Bucket;
use crate::register::check::ensure_safe;
use crate::register::keys::{Kind, RecordId};
use crate::register::retry::Budget;
use crate::register::swap::{Pacing, Swapped};
use crate::store::StoreError;
use futures_util::future::join;
use std::ops::RangeInclusive;
use std::sync::Arc;

const DEFAULT_LABEL: &str = "unnamed";
const MAX_LABEL_BYTES: usize = 256;
/// A third of this is the shortest renewal interval that one write a second allows.
const MIN_THROTTLED_TTL_MS: u64 = 3_000;

pub(crate) struct Client {
    pub(crate) bucket: Bucket,
    pub(crate) label: String,
    pub(crate) find_zone: FindZone,
    lines: Lines,
}

impl Client {
    pub(crate) fn new(bucket: Bucket, label: Option<String>, lines: Lines, find_zone: FindZone) -> Result<Self> {
        let label = label.unwrap_or_else(|| DEFAULT_LABEL.to_owned());
        if label.len() > MAX_LABEL_BYTES {
            return Err(Error::invalid("The label is over 256 bytes. Shorten it, and put details in `info`."));
        }
        Ok(Self { bucket, label, find_zone, lines })
    }

    /// `base` with a new term of this client's.
    pub(crate) fn acquired(&self, id: &RecordId, base: Record, params: &AcquireParams) -> Result<Record> {
        if base.token >= MAX_SAFE_INTEGER {
            return Err(not_a_record(&id.key));
        }
        Ok(Record { retention_ms: self.bucket.retention_ms, ..base }.acquired(HolderEntry {
            id: self.bucket.nonce()?,
            label: self.label.clone(),
            ttl_ms: params.ttl_ms,
            acquired_at: self.bucket.host.wall_ms().min(MAX_SAFE_INTEGER),
            info: params.info.clone(),
            ..HolderEntry::default()
        }))
    }

    /// What a write over `read` starts from: the record as it is by now, or one that has had no term yet.
    pub(crate) fn base(&self, id: &RecordId, read: &RecordRead) -> Record {
        let mut record = read.record_or_new(&id.name, self.bucket.corrected_wall_ms());
        self.drop_ended_value(id, &mut record);
        record
    }

    /// What the store's clock would say now, by the last time that it told this client for the name.
    fn store_time(&self, id: &RecordId) -> Option<RangeInclusive<u64>> {
        self.with_line(id, |line, now| line.memory.clock.map(|clock| clock.reading(now.moment)))
    }

    pub(crate) fn drop_ended_value(&self, id: &RecordId, record: &mut Record) {
        if let Some(time) = record.value_end.and_then(|_| self.store_time(id)) {
            record.drop_ended_value(*time.start(), self.bucket.capabilities().clock_slack_ms);
        }
    }

    /// Gives its end to a lease's value that has just been set or removed.
    pub(crate) fn keep_value(&self, id: &RecordId, record: &mut Record, keep: Option<Keep>) -> Result<()> {
        let retention = self.bucket.retention_ms.filter(|_| id.kind == Kind::Lease).map(Keep::Retention);
        let now = match keep.or(retention).filter(|_| record.value.is_some()).and_then(|_| self.store_time(id)) {
            // A holder may not have read for days, and the record's removal ends its value anyway.
            Some(time) if keep.is_none() => *time.end(),
            // Anything beyond what one request can take is a jump of the wall clock, or a pause after the call began.
            Some(time) => {
                let most_ms = self.bucket.timeout_ms.max(self.bucket.capabilities().clock_slack_ms);
                (*time.end()).min(time.start().saturating_add(most_ms))
            }
            None if keep.is_some() && record.value.is_some() => return Err(no_clock(&self.bucket, "`keep`")),
            None => self.bucket.corrected_wall_ms(),
        };
        record.keep_value(keep.or(retention), now);
        Ok(())
    }

    pub(crate) fn with_line<T>(&self, id: &RecordId, input: impl FnOnce(&mut Line, &Now<'_>) -> T) -> T {
        self.lines.with(&self.bucket, id, input)
    }

    pub(crate) fn join<'a>(&'a self, id: &'a RecordId, want: Want, params: AcquireParams) -> Member<'a> {
        self.lines.join(&self.bucket, id, want, params)
    }

    /// How much longer the record must stay as `read` shows it before a takeover, counting what earlier calls saw.
    pub(crate) fn time_to_vacancy(&self, id: &RecordId, read: &RecordRead) -> u64 {
        self.with_line(id, |line, now| time_to_vacancy(read, &mut line.memory.watch, now.clock_slack_ms))
    }

    /// A read that began after this call, shared with the name's other callers, and whether the lease is vacant.
    pub(crate) async fn look(&self, id: &RecordId) -> Result<(Arc<RecordRead>, bool)> {
        let member = &self.join(id, Want::Look, AcquireParams::default());
        loop {
            match member.next(false) {
                (Step::Judge(read, vacant), _) => return read.denial.clone().map_or(Ok((read, vacant)), Err),
                (Step::Read(earlier), _) => {
                    if let Err(error) = Box::pin(self.read_for(member, earlier, false)).await {
                        member.with(|line, now| line.failed(member.id, error, now))?;
                    }
                }
                (Step::Wait(until_ms), woken) => member.wait(until_ms, woken).await,
                (Step::Answer(Answer::Failed(error)), _) => return Err(error),
                _ => unreachable!("a look is given no other step"),
            }
        }
    }

    /// Reads for a line, with the store check beside it if `checks`. `earlier` may save downloading the body.
    pub(crate) async fn read_for(
        &self,
        member: &Member<'_>,
        earlier: Option<Arc<RecordRead>>,
        checks: bool,
    ) -> Result<()> {
        let (bucket, id, order, sent) = (&self.bucket, member.record, next_order(), self.bucket.now());
        let read = async {
            match records::read_since(&mut Budget::new(bucket, &id.name), id, earlier.as_deref()).await {
                // This may only mean "absent, and you may not list". A create will tell.
                Err(StoreError::Forbidden(denial)) => {
                    Ok(RecordRead { denial: Some(denial), order, sent, arrived: bucket.now(), ..RecordRead::default() })
                }
                read => read.map_err(Error::from),
            }
        };
        let check = async { if checks { ensure_safe(bucket, &id.name).await } else { Ok(()) } };
        let both = async {
            let (read, checked) = join(read, check).await;
            if let Err(error) = &read
                && matches!(error.code(), ErrorCode::Denied | ErrorCode::Corrupt)
            {
                member.with(|line, _| line.read_refused(order, error));
            }
            member.with(|line, now| read.map(|read| line.saw(Arc::new(read), now))).and(checked)
        };
        self.in_time(member, Box::pin(both)).await
    }

    /// In an outage, the time until the caller's deadline, if a request could outlast that.
    pub(crate) fn patience_ms(&self, member: &Member<'_>) -> Option<u64> {
        let is_failing = self.bucket.store.gate.traffic().is_failing;
        member.with(|line, now| line.patience_ms(member.id, now).filter(|_| is_failing || line.outage.is_some()))
    }

    /// In an outage, cuts `request` short at the caller's deadline.
    pub(crate) async fn in_time<T>(&self, member: &Member<'_>, request: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(left_ms) = self.patience_ms(member) else { return request.await };
        let outage = member.with(|line, _| line.outage.clone());
        let late = || Err(outage.unwrap_or_else(|| StoreError::transient("no reply by the call's deadline").into()));
        unless(self.bucket.host.sleep(left_ms), request).await.unwrap_or_else(late)
    }

    /// If this key has throttled the client lately, waits until it can be written again.
    pub(crate) async fn pace(&self, id: &RecordId, pacing: Pacing) {
        if let Some(ms) = pacing.rest_ms(&self.bucket)
            && self.with_line(id, |line, now| line.memory.is_throttled(now.moment))
        {
            self.bucket.host.sleep(ms).await;
        }
    }

    /// Sends a write of a record, and tells its line what became of it.
    pub(crate) async fn swap(&self, budget: &mut Budget<'_>, write: RecordWrite<'_>) -> Swapped<Arc<RecordRead>> {
        // An earlier copy may have landed before any waiting caller began.
        let (id, next, sent, order) =
            (write.id, write.next, self.bucket.now(), if write.resent.is_some() { 0 } else { next_order() });
        let swapped = write.send(budget).await;
        if budget.was_throttled {
            self.with_line(id, |line, now| line.memory.throttled_at = Some(now.moment));
        }
        match &swapped {
            Swapped::Landed { version, .. } => self.with_line(id, |line, now| {
                let stored = Some(StoredRecord { record: next.clone(), version: version.clone() });
                let latest = line.memory.clock.map(|clock| *clock.reading(now.moment).end());
                let modified = latest.or_else(|| Some(self.bucket.corrected_wall_ms()));
                let own =
                    RecordRead { age_ms: Some(0), sent, arrived: now.moment, own_write: true, ..RecordRead::default() };
                line.saw(Arc::new(RecordRead { stored, modified, order, ..own }), now);
            }),
            Swapped::MovedOn { found, .. } => self.with_line(id, |line, now| line.saw(found.clone(), now)),
            Swapped::Unsettled(_) | Swapped::Rejected(_) => {}
        }
        swapped
    }

    /// For a writer that is not the holder. `None` if it landed; otherwise the newer record.
    pub(crate) async fn overwrite(
        &self,
        budget: &mut Budget<'_>,
        id: &RecordId,
        base: &RecordRead,
        next: Record,
    ) -> Result<Option<Arc<RecordRead>>> {
        if budget.is_spent() {
            return Err(StoreError::ConditionFailed.into());
        }
        ensure_safe(&self.bucket, &id.name).await?;
        let next = &Record { write: self.bucket.nonce()?, ..next };
        match self
            .swap(budget, RecordWrite::new(id, base.version(), next, Pacing::since(None)).seen_at(base.sent))
            .await
        {
            Swapped::Landed { .. } => Ok(None),
            Swapped::MovedOn { found, .. } => Ok(Some(found)),
            Swapped::Unsettled(error) => Err(error.into_outcome_unknown()),
            Swapped::Rejected(error) => Err(error),
        }
    }
}

/// For `what`, which goes by the store's clock.
pub(crate) fn no_clock(bucket: &Bucket, what: &str) -> Error {
    let advice = if bucket.capabilities().is_custom {
        "Use another store. If you wrote this one, have it tell the time: in JavaScript, by the method `now`."
    } else {
        "In a browser, expose the headers Date and Last-Modified by CORS. On S3, allow s3:ListBucket. Otherwise use a \
         store that tells the time."
    };
    Error::new(ErrorCode::UnsafeStore, format!("{what} goes by the store's clock, and its reply had no time. {advice}"))
}

pub(crate) fn check_ttl(bucket: &Bucket, ttl_ms: u64) -> Result<()> {
    bucket.check_retained("`ttl`", ttl_ms)?;
    if TTL.check(ttl_ms)? < MIN_THROTTLED_TTL_MS && bucket.capabilities().one_write_a_second {
        return Err(Error::invalid(
            "This store allows one write a second to a key, so a ttl under 3 s could not be renewed. Use 3 s or more.",
        ));
    }
    Ok(())
}
