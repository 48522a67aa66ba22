//! Saving a job's steps and progress, by fenced writes to its own record.

use super::run::retry_while_held;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::json::Json;
use crate::base::sync::Signal;
use crate::lease::client::Client;
use crate::lease::fenced::write;
use crate::lease::handle::Handle;
use crate::record::edit::{Edit, SavedEdit, ValueEdit};
use crate::record::format::check_room;
use crate::record::saved::{Saved, Step};
use crate::register::bucket::Bucket;

const MAX_STEPS: usize = 1_000;
const MAX_NAME_BYTES: usize = 512;
const MAX_SAVED_BYTES: usize = 256 * 1024;

fn saved(handle: &Handle) -> Saved {
    handle.with(|state| state.stored.record.saved_for_attempt().cloned().unwrap_or_default())
}

fn check_size(bucket: &Bucket, handle: &Handle, saved: &Saved, more: usize) -> Result<()> {
    let limit = bucket.capabilities().max_data_bytes;
    match saved.size() + more {
        size @ ..=MAX_SAVED_BYTES => handle.with(|state| check_room(state.stored.record.value.as_ref(), size, limit)),
        size => Err(Error::invalid(format!(
            "The job's steps and progress would be {size} bytes of JSON, and the limit is 256 KiB. Put the data in an \
             object and keep its key here."
        ))),
    }
}

fn unstorable(name: &str) -> String {
    format!("The step {} has run, but its result could not be stored.", quoted(name))
}

/// The step's stored result, or `None` if its work is to be done now. `in_use` means that this attempt has a step of
/// that name which is under way or has succeeded.
pub(crate) fn begin(bucket: &Bucket, handle: &Handle, name: &str, in_use: bool) -> Result<Option<Option<Json>>> {
    let saved = saved(handle);
    let problem = match saved.step(name) {
        _ if in_use => format!(
            "The step {} is used twice in this attempt, and would get the first one's result. Give each step its own \
             name: in a loop, add the item's id.",
            quoted(name)
        ),
        Some(Step { unstorable: false, result, .. }) => return Ok(Some(result.clone())),
        Some(_) => unstorable(name) + " Have it return JSON. To run the job from its start, `forget` its steps.",
        None if name.is_empty() || name.len() > MAX_NAME_BYTES => "A step's name must be 1 to 512 bytes.".to_owned(),
        None if saved.step_count() >= MAX_STEPS => {
            "A job can have 1,000 steps. For more, keep its place with `saveProgress`.".to_owned()
        }
        // Its result could be refused, and whoever has taken over may be doing the same work.
        None if handle.with(|state| state.remaining_ms(bucket.now())) == 0 => return Err(handle.interruption()),
        None => {
            return check_size(bucket, handle, &saved, name.len())
                .map(|()| None)
                .map_err(|error| error.about(&handle.id.name));
        }
    };
    Err(Error::invalid(problem).about(&handle.id.name))
}

/// Stores what the step's work returned, or that this is not JSON. Gives the result that stands.
pub(crate) async fn end(
    client: &Client,
    handle: &Handle,
    name: &str,
    returned: Result<Option<Json>>,
    stop: &Signal,
) -> Result<Option<Json>> {
    let entry = |result, unstorable| Step { name: name.to_owned(), result, unstorable };
    let step = returned
        .map(|result| entry(result, false))
        .and_then(|step| check_size(&client.bucket, handle, &saved(handle), step.size()).map(|()| step));
    // Marked as done even so, or every attempt would do the work again.
    save(client, handle, SavedEdit::Step(step.clone().unwrap_or_else(|_| entry(None, true))), stop).await?;
    step.map_err(|error| error.wrap(ErrorCode::Invalid, &unstorable(name)).about(&handle.id.name))?;
    Ok(begin(&client.bucket, handle, name, false)?.flatten())
}

pub(crate) async fn save_progress(client: &Client, handle: &Handle, progress: ValueEdit, stop: &Signal) -> Result<()> {
    if let ValueEdit::Set(progress) = &progress {
        let mut saved = saved(handle);
        saved.progress = Some(progress.clone());
        check_size(&client.bucket, handle, &saved, 0).map_err(|error| error.about(&handle.id.name))?;
    }
    save(client, handle, SavedEdit::Progress(progress), stop).await
}

async fn save(client: &Client, handle: &Handle, saved: SavedEdit, stop: &Signal) -> Result<()> {
    let edit = &Edit { saved, ..Edit::default() };
    retry_while_held(&client.bucket, handle, stop, || write(client, handle, edit)).await.map(drop)
}
