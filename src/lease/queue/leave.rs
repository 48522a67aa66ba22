//! The end of a caller's turn: giving up its place, and handing over what it has won.

use super::place::{REMOVAL_MS, remove};
use super::turn::{RETRY_MS, Turn};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::event::EventKind;
use crate::lease::handle::OldPlace;
use crate::lease::outcome::AcquireOutcome;
use crate::lease::ready::hand_over;
use crate::model::status::Kind;

impl Turn<'_> {
    /// `None` if the caller is to contend again, from the place that it had.
    pub(crate) async fn leave(&mut self, outcome: Result<AcquireOutcome>) -> Result<Option<AcquireOutcome>> {
        let Self { client, params, stop, .. } = *self;
        let (bucket, name) = (&client.bucket, self.folder.name);
        if let Err(error) = &outcome
            && self.waits_out(error)
        {
            bucket.warn_of("outage", name, error.message());
            self.sleep(RETRY_MS).await;
            return Ok(None);
        }
        match (&self.place, &outcome) {
            // Deleted beside the caller's work. Not so for a lock, whose place is how others tell that it is not held yet.
            (Some(place), Ok(AcquireOutcome::Won(handle))) if self.folder.kind == Kind::Lease => {
                handle.update(|state| state.old_place = Some(OldPlace { key: place.id.key.clone(), tried: false }));
            }
            (Some(place), _) => drop(remove(bucket, &place.id, REMOVAL_MS).await),
            (None, _) => {}
        }
        Ok(Some(match outcome.map_err(|error| error.about(name))? {
            AcquireOutcome::Won(handle) => match hand_over(client, std::slice::from_ref(&handle), params, stop).await {
                Ok(true) => {
                    bucket.report(EventKind::Acquired, &handle.id.name, handle.public_token(), None);
                    AcquireOutcome::Won(handle)
                }
                Ok(false) => AcquireOutcome::Stopped,
                // It ran out on the way, which is no reason to end a wait.
                Err(error) if error.code() == ErrorCode::Busy && self.left_ms() > 0 || self.waits_out(&error) => {
                    self.place.iter_mut().for_each(|place| place.renew_at = bucket.now());
                    return Ok(None);
                }
                Err(error) => return Err(error),
            },
            AcquireOutcome::Busy { error, vacant_in_ms } => {
                if !self.has_queued {
                    bucket.report(EventKind::Busy, name, None, Some(error.message()));
                }
                AcquireOutcome::Busy { error, vacant_in_ms }
            }
            other => other,
        }))
    }

    /// A store that has never answered is taken for a wrong setting.
    fn waits_out(&self, error: &Error) -> bool {
        error.code() == ErrorCode::Unavailable && self.pace.has_looked() && self.left_ms() > 0
    }
}
