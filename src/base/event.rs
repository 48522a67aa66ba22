//! What a client reports as it works.

use super::host::{MaybeSend, MaybeSync};

/// What an [`Event`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum EventKind {
    /// A lease was acquired or resumed.
    Acquired,
    /// A call found the lease held. Reported once a call.
    Busy,
    /// A write extended the lease.
    Renewed,
    /// The lease was given back.
    Released,
    /// The lease turned out to be someone else's.
    Lost,
    /// A request failed and will be tried again, or settled by a read.
    Retry,
    /// Something needs an operator's attention, though no call failed.
    Warning,
}

impl EventKind {
    /// The kind in lower case, such as `acquired`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Something that happened, for logs and metrics. It never holds a value or a credential.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What happened.
    pub kind: EventKind,
    /// The lease's name, or the key.
    pub name: &'a str,
    /// The term that it concerns, if any.
    pub token: Option<u64>,
    /// The reason, with `Busy`, `Lost`, `Retry` and `Warning`.
    pub message: Option<&'a str>,
}

pub(crate) trait Listener: Fn(&Event<'_>) + MaybeSend + MaybeSync {}
impl<T: Fn(&Event<'_>) + MaybeSend + MaybeSync> Listener for T {}
