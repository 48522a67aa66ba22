//! The write that begins a term, and collecting that term once it has landed.

use super::call::{Call, Request, Stepped};
use super::outcome::AcquireOutcome;
use super::ready::{catch_up, hand_over, renew_if_run_out};
use crate::base::error::{Error, Result};
use crate::base::sync::unless;
use crate::lease::handle::{Handle, Phase};
use crate::lease::records::RecordWrite;
use crate::lease::{fenced, markers, write};
use crate::name::{Order, Pending, Term, Want};
use crate::record::edit::Edit;
use crate::record::format::Record;
use crate::record::read::RecordRead;
use crate::record::run::RunState;
use crate::record::status::TermEnd;
use crate::register::check::ensure_safe;
use crate::register::retry::{Budget, LATE_MS};
use crate::register::swap::{Pacing, Swapped};
use std::sync::Arc;

impl Call<'_> {
    /// Waits until a write can be sent at once. `None` if the caller was stopped meanwhile.
    pub(super) async fn prepare_write(&self) -> Result<Option<(Budget<'_>, Pacing)>> {
        let (bucket, stop, mut budget) = (&self.request.client.bucket, self.request.stop, self.budget());
        let pacing = Pacing::since(self.member.with(|line, _| line.memory.wrote_at));
        let prepare = async {
            self.request.client.pace(self.member.record, pacing).await;
            ensure_safe(bucket, &self.member.record.name).await?;
            budget.reserve().await.map_err(Error::from)
        };
        let prepared = unless(stop.raised(), prepare).await.filter(|_| !stop.is_raised());
        Ok(prepared.transpose()?.map(|()| (budget, pacing)))
    }

    /// The line gives the caller its term whenever a reply or a later read shows that this has landed.
    pub(super) async fn take(&self, read: Arc<RecordRead>, run: Option<Box<RunState>>) -> Stepped {
        let (Request { client, params, .. }, member) = (self.request, &self.member);
        let (bucket, id, steals) = (&client.bucket, member.record, params.order == Order::Steal);
        let mut base = client.base(id, &read);
        // Taking it only to give it back could turn a reader away.
        if base.readers
            && !steals
            && member.left_ms() == 0
            && let Some(busy) = self.find_readers().await?
        {
            return Ok(Some(AcquireOutcome::Busy(busy)));
        }
        let Some((mut budget, pacing)) = self.prepare_write().await? else { return Ok(None) };
        // Its token would be from before a pause, and below any that a record has had and lost meanwhile.
        if read.version().is_none() && bucket.now().since(read.sent) > LATE_MS {
            drop(budget);
            return client.look(id).await.map(|_| None);
        } else if steals {
            base.end_term(TermEnd::Revoked);
        }
        let mut next = Record { write: bucket.nonce()?, ..client.acquired(id, base, params)? };
        let marker = run.as_ref().and_then(|run| run.marker);
        let marker = marker.filter(|_| marker != next.run.marker || bucket.retention_ms.is_some());
        if let Some(marker) = marker {
            markers::store(&mut budget, id, marker).await?;
        }
        member.with(|line, now| line.begin(member.id, &mut next, now));
        if let Some(run) = run {
            next.begin_run(*run);
        }
        match client.swap(&mut budget, RecordWrite::new(id, read.version(), &next, pacing).seen_at(read.sent)).await {
            // The line has been told, and its next step is to collect.
            Swapped::Landed { .. } => {}
            Swapped::MovedOn { found, .. } => {
                member.with(|line, now| line.lost_race(member.id, now));
                if let Some(marker) = marker {
                    markers::remove_if_spent(bucket, id, marker, &found).await;
                }
            }
            Swapped::Unsettled(error) => {
                member.with(|line, _| line.reached());
                return Err(error);
            }
            Swapped::Rejected(error) => return Err(error),
        }
        Ok(None)
    }

    /// Waits for readers and finishes an earlier commit. A caller that took the lease only for that then gives it back.
    pub(super) async fn collect(&self, term: Term) -> Stepped {
        let (Request { client, params, stop, .. }, member) = (self.request, &self.member);
        let handle = Handle::open(member.record, term.stored, term.sent, &client.bucket, params.renew_for_ms);
        let prepare = async {
            match Box::pin(self.outwait_readers(&handle)).await? {
                None if !stop.is_raised() => catch_up(client, &handle).await.map(|()| None),
                busy => Ok(busy),
            }
        };
        let prepared = match self.keeping_place(prepare).await {
            // The last write of its place may have been slow.
            Ok(None) if !stop.is_raised() => renew_if_run_out(client, &handle).await.map(|()| None),
            prepared => prepared,
        };
        let keeps = matches!(self.want, Want::Hold | Want::Task { .. });
        let is_overdue = term.overdue_token.is_some();
        if keeps && !is_overdue && matches!(prepared, Ok(None)) && !stop.is_raised() {
            hand_over(client, &handle, params);
            return Ok(Some(AcquireOutcome::Won(handle)));
        }
        if handle.phase() == Phase::Lost {
            return Ok(None);
        }
        let unused = handle.unused(term.run_before.clone());
        let edit = if prepared.is_ok() { unused } else { Edit { run: unused.run, ..Edit::release(true) } };
        member.with(|line, _| line.memory.contended &= keeps);
        if is_overdue {
            // It is not passed on, since the next token must come from a read.
            let _ = fenced::write(client, &handle, &edit).await;
        } else {
            let _ = client.in_time(member, Box::pin(write::release_after_work(client, &handle, edit))).await;
        }
        if !matches!(handle.phase(), Phase::Released | Phase::Lost) {
            // Whoever of this client finds it still there gives it back, instead of waiting out the ttl.
            let (write, token) = (handle.with(|state| state.stored.record.write.clone()), handle.token);
            let pending = Pending { write, token, sent: term.sent, run_before: term.run_before, caller: None };
            member.with(|line, _| line.memory.expect(pending));
        }
        prepared.map(|busy| busy.map(AcquireOutcome::Busy))
    }

    /// Stores a task's state over the vacant record that `read` shows, without running it.
    pub(super) async fn note(&self, read: &RecordRead, run: RunState) -> Result<()> {
        let (client, id) = (self.request.client, self.member.record);
        let mut next = Record { run, ..client.base(id, read) };
        next.end_term(TermEnd::Expired);
        let noted = client.overwrite(&mut self.budget(), id, read, next).await;
        noted.map(drop).map_err(|error| error.into_outage("The job's state could not be stored."))
    }
}
