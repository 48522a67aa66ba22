//! The event that each call ends with, and with the feature `tracing` its span.

use super::run_error::RunError;
use crate::base::error::{Error, Result};
use crate::base::event::{CallSummary, Event, EventKind};
use crate::base::meter::Meter;
use crate::register::bucket::Bucket;
use futures_core::Stream;
use futures_util::stream;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

pub(super) trait Failure {
    fn outcome(&self) -> &'static str;
}

impl Failure for Error {
    fn outcome(&self) -> &'static str {
        self.code().as_str()
    }
}

impl<R, E> Failure for RunError<R, E> {
    fn outcome(&self) -> &'static str {
        self.lease_error().map_or("threw", Failure::outcome)
    }
}

/// A call in progress. It reports when it is dropped, so that one which is cancelled or panics does too.
pub(super) struct Report<'a> {
    bucket: &'a Bucket,
    operation: &'static str,
    name: &'a str,
    outcome: &'static str,
    began_ms: u64,
    meter: Meter,
    #[cfg(feature = "tracing")]
    span: tracing::Span,
}

impl<'a> Report<'a> {
    pub(super) fn new(bucket: &'a Bucket, operation: &'static str, name: &'a str) -> Self {
        Self {
            bucket,
            operation,
            name,
            outcome: "aborted",
            began_ms: bucket.host.monotonic_ms(),
            meter: Meter::default(),
            #[cfg(feature = "tracing")]
            span: tracing::info_span!(target: "bucket_lease", "bucket_lease", operation, name),
        }
    }

    fn during<T>(&self, poll: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tracing")]
        let _entered = self.span.enter();
        self.meter.during(poll)
    }

    pub(super) fn of<T, E: Failure>(
        self,
        call: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        self.with_outcome(call, |_| "ok")
    }

    /// For a call that can succeed in several ways.
    pub(super) fn with_outcome<T, E: Failure>(
        self,
        call: impl Future<Output = Result<T, E>>,
        outcome: fn(&T) -> &'static str,
    ) -> impl Future<Output = Result<T, E>> {
        // Boxed, or each layer around it would hold a copy, and nested calls would overflow a debug build's stack.
        let mut call = Box::pin(call);
        async move {
            let result = poll_fn(|cx| self.during(|| call.as_mut().poll(cx))).await;
            self.end(result.as_ref().map_or_else(Failure::outcome, outcome));
            result
        }
    }

    fn end(mut self, outcome: &'static str) {
        self.outcome = outcome;
        drop(self);
    }

    /// To stop reading a stream is no failure.
    pub(super) fn of_stream<T>(
        mut self,
        items: impl Stream<Item = Result<T>> + 'a,
    ) -> impl Stream<Item = Result<T>> + 'a {
        self.outcome = "ok";
        let (mut report, mut items) = (Some(self), Box::pin(items));
        stream::poll_fn(move |cx| {
            let Some(open) = &mut report else { return Poll::Ready(None) };
            let next = open.during(|| items.as_mut().poll_next(cx));
            match &next {
                Poll::Ready(Some(Err(error))) => open.outcome = error.outcome(),
                Poll::Ready(None) => report = None,
                _ => {}
            }
            next
        })
    }
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        let (requests, waited_ms) = self.meter.take();
        let call = Some(CallSummary {
            operation: self.operation,
            outcome: if std::thread::panicking() { "threw" } else { self.outcome },
            duration: Duration::from_millis(self.bucket.host.monotonic_ms().saturating_sub(self.began_ms)),
            waited: Duration::from_millis(waited_ms),
            requests,
        });
        self.during(|| self.bucket.emit(&Event { call, ..Event::new(EventKind::Call, self.name) }));
    }
}
