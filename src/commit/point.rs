//! The commit point: the one swap that makes a staged directory count.

use super::publish::{publish, publish_earlier};
use super::sweep::discard;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::pool::OnProgress;
use crate::lease::client::Client;
use crate::lease::fenced::{Written, write};
use crate::lease::handle::Handle;
use crate::record::edit::Edit;

/// Writes `edit`, and publishes the directory that it names.
pub(crate) async fn commit(client: &Client, handle: &Handle, edit: Edit, on_progress: &dyn OnProgress) -> Result<()> {
    let name = &handle.id.name;
    if let Err(error) = write_in_order(client, handle, &edit).await {
        if let Some(pending) = edit.pending.as_ref().filter(|_| error.code() != ErrorCode::OutcomeUnknown) {
            discard(&client.bucket, name, &pending.directory, &error).await;
        }
        return Err(error.about(name));
    }
    let Some(pending) = &edit.pending else { return Ok(()) };
    let error = match publish(client, handle, pending, on_progress).await {
        Ok(true) => return Ok(()),
        Ok(false) => Error::new(
            ErrorCode::OutcomeUnknown,
            "The commit was accepted, but the lease passed on while it was being published. A later holder has \
             published the rest, unless an operator abandoned it.",
        ),
        Err(error) => {
            let code = if error.code() == ErrorCode::Unavailable { ErrorCode::OutcomeUnknown } else { error.code() };
            error.wrap(code, "The commit was accepted, and the next holder will publish the rest.")
        }
    };
    Err(error.about(name).after_commit_point())
}

async fn write_in_order(client: &Client, handle: &Handle, edit: &Edit) -> Result<()> {
    while let Written::Behind(earlier) = write(client, handle, edit).await? {
        publish_earlier(client, handle, &earlier).await?;
    }
    Ok(())
}
