//! How a task steers an acquisition.

use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSend};
use crate::base::json::Json;
use crate::lease::client::Client;
use crate::record::read::RecordRead;
use crate::record::run::RunState;
use crate::register::bucket::Bucket;
use crate::register::keys::{Kind, RecordId};

/// Decides whether a caller needs the lease at all.
pub(crate) trait Policy: MaybeSend {
    fn kind(&self) -> Kind;

    /// Refuses settings that do not suit the client.
    fn check(&self, bucket: &Bucket) -> Result<()>;

    /// The record is usually absent, so the first try creates it without a read.
    fn expects_no_record(&self) -> bool {
        false
    }

    /// A result that needs no request at all.
    fn cached<'a>(&'a mut self, _: &'a Client, _: &'a RecordId) -> BoxFuture<'a, Result<Option<Json>>> {
        Box::pin(std::future::ready(Ok(None)))
    }

    /// Judges the very read that the acquisition would be conditional on.
    fn decide<'a>(
        &'a mut self,
        client: &'a Client,
        id: &'a RecordId,
        read: &'a RecordRead,
        vacant: bool,
    ) -> BoxFuture<'a, Result<Decision>>;

    /// A result to give in place of `error`.
    fn recover(&mut self, _: &Client, _: &RecordId, _: &Error) -> Option<Json> {
        None
    }
}

pub(crate) enum Decision {
    /// There is nothing to do, and this is the result.
    Done(Option<Json>),
    /// Take the lease when it is vacant, write this as the task's state, and log the attempt.
    Acquire(Box<RunState>),
    /// Store this as the task's state without running it, and decide again. The lease must be vacant.
    Note(Box<RunState>),
    /// Read again in this many milliseconds, whatever the caller's `wait`.
    Later(u64),
}
