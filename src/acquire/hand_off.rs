//! Carrying one term from a process to the next.

use super::outcome::AcquireOutcome;
use super::ready::catch_up;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::sync::Signal;
use crate::lease::client::Client;
use crate::lease::handle::{Handle, Phase};
use crate::lease::records::{self, RecordWrite};
use crate::lease::write;
use crate::record::edit::Edit;
use crate::record::read::StoredRecord;
use crate::register::check::ensure_safe;
use crate::register::keys::Kind;
use crate::register::retry::Budget;
use crate::register::swap::{Pacing, Swapped};
use crate::store::StoreError;
use std::sync::Arc;

const VERSION: &str = "bl1";

/// Written as `bl1.<token>.<holder id>.<name in hex>`, which is safe in a URL, a header or a shell.
struct Ticket<'a> {
    token: u64,
    holder_id: &'a str,
    name: String,
}

impl<'a> Ticket<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let [VERSION, token, holder_id, name] = text.trim_ascii().split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let name = String::from_utf8(hex::decode(name).ok()?).ok().filter(|name| !name.is_empty())?;
        Some(Self { token: token.parse().ok()?, holder_id, name })
    }
}

/// The lease that a ticket is for. Empty if it is no ticket.
pub(crate) fn name_in(ticket: &str) -> String {
    Ticket::parse(ticket).map(|ticket| ticket.name).unwrap_or_default()
}

/// Ends the handle, leaves the record as it is, and gives the ticket.
pub(crate) fn hand_off(client: &Client, handle: &Handle) -> Result<String> {
    if handle.phase() != Phase::Open {
        return Err(handle.lost());
    }
    handle.update(|state| state.phase = Phase::HandedOff);
    client.with_line(&handle.id, |line, _| line.memory.own_token = None);
    Ok(format!("{VERSION}.{}.{}.{}", handle.token, handle.holder_id, hex::encode(&handle.id.name)))
}

/// If `stop` is raised meanwhile, the lease is released.
pub(crate) async fn resume(client: &Client, ticket: &str, renew_for_ms: u64, stop: &Signal) -> Result<AcquireOutcome> {
    let ticket = Ticket::parse(ticket)
        .ok_or_else(|| Error::invalid("That is not a ticket. Pass the whole text that `handOff` returned."))?;
    let about = |error: Error| error.about(&ticket.name);
    let handle = redeem(client, &ticket, renew_for_ms).await.map_err(about)?;
    let ready = catch_up(client, &handle).await.map_err(about);
    if ready.is_err() || stop.is_raised() {
        // Work has begun in this term, so giving it back counts as a failure.
        let _ = write::release_after_work(client, &handle, Edit::release(true)).await;
        return ready.map(|()| AcquireOutcome::Stopped);
    }
    let outcome = AcquireOutcome::Won(handle);
    outcome.report(&client.bucket);
    Ok(outcome)
}

async fn redeem(client: &Client, ticket: &Ticket<'_>, renew_for_ms: u64) -> Result<Box<Handle>> {
    let (bucket, Ticket { token, holder_id, name }) = (&client.bucket, ticket);
    let id = &bucket.layout.record(Kind::Lease, name)?;
    let budget = &mut Budget::new(bucket, name);
    let mut read = Arc::new(records::read(budget, id).await?);
    client.with_line(id, |line, now| line.saw(read.clone(), now));
    while let Some(StoredRecord { mut record, version }) = read.stored.clone()
        && let Some(holder) = record.holder.as_mut().filter(|holder| holder.id == *holder_id && record.token == *token)
    {
        ensure_safe(bucket, name).await?;
        // The new id is what makes a ticket work once.
        (holder.id, holder.label) = (bucket.nonce()?, client.label.clone());
        record.write = bucket.nonce()?;
        let sent = bucket.now();
        read = match RecordWrite::new(id, Some(&version), &record, Pacing::since(None))
            .seen_at(read.sent)
            .send(budget)
            .await
        {
            Swapped::Landed { version, .. } => {
                return Ok(Handle::open(id, StoredRecord { record, version }, sent, bucket, renew_for_ms));
            }
            Swapped::MovedOn { .. } if budget.is_spent() => return Err(StoreError::ConditionFailed.into()),
            Swapped::MovedOn { found, .. } => found,
            Swapped::Unsettled(error) => {
                let advice = "The ticket may be spent: if it now gives LOST, acquire the lease after its ttl.";
                return Err(Error::new(error.code(), format!("{} {advice}", error.message())).caused_by(error));
            }
            Swapped::Rejected(error) => return Err(error),
        };
    }
    let message = format!("The ticket for {} was used already, or its term is over. Acquire afresh.", quoted(name));
    Err(Error::new(ErrorCode::Lost, message))
}
