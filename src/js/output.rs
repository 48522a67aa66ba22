//! What JavaScript is sent. Callers' JSON goes as text, so that it is parsed only if it is wanted.

use super::input::Headers;
use crate::acquire::elect::AfterTerm;
use crate::backends::http::transport::BodyUse;
use crate::base::error::{Error, ErrorCode};
use crate::base::holder::Holder;
use crate::base::json::Json;
use crate::base::time::Moment;
use crate::cleanup::sweep::Swept;
use crate::lease::handle::{Handle, Phase};
use crate::lease::heartbeat::{Timeout, poll_timeout};
use crate::record::format::PendingCommit;
use crate::record::queue::{Mode, Participant};
use crate::record::status::{LeaseState, LeaseStatus, PastTerm, RunStatus, ScheduleStatus, TermEnd};
use crate::register::bucket::Queue;
use crate::store::Body;
use crate::task::every::Skip;
use serde::Serialize;
use tsify::Tsify;

/// All that one step gives, in order.
#[derive(Default, Serialize, Tsify)]
pub(super) struct Outputs(pub(super) Vec<Output>);

#[derive(Serialize, Tsify)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Output {
    /// The body of an `Http` or a `Put` is attached, as bytes or the id of kept ones.
    Perform {
        id: u32,
        effect: Effect,
    },
    Cancel {
        id: u32,
    },
    /// These kept bytes are no longer needed.
    Free {
        id: u32,
    },
    /// The whole handle is attached as text, to be passed back unread.
    Handle {
        view: HandleView,
    },
    /// The operation is waiting for another.
    Queued {
        queue: Queue,
    },
    /// That operation can go on.
    Wake {
        operation: u64,
    },
    Progress {
        done: u64,
    },
    /// What the operation has cost since its last step.
    Cost {
        requests: u64,
        waited: u64,
    },
    Event {
        #[serde(rename = "type")]
        #[tsify(type = "string")]
        event: &'static str,
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        token: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[tsify(type = "string")]
        topic: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ahead: Option<u64>,
    },
    /// A warning that has no listener.
    Print {
        text: String,
    },
    Done {
        result: CallResult,
    },
    Failed {
        error: CoreError,
    },
}

/// Something for JavaScript to do and answer.
#[derive(Serialize, Tsify)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Effect {
    Sleep {
        ms: u64,
    },
    Http {
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        limit: usize,
        body_use: BodyUse,
    },
    Credentials {
        refresh: bool,
    },
    /// With `keep`, the body stays in JavaScript.
    Get {
        key: String,
        wants_body: bool,
        limit: usize,
        known_version: Option<String>,
        keep: bool,
    },
    Put {
        key: String,
        headers: Headers,
        if_absent: bool,
        if_version: Option<String>,
    },
    Delete {
        key: String,
        if_version: Option<String>,
    },
    List {
        prefix: String,
        cursor: Option<String>,
    },
    Sha256 {
        body: Payload,
    },
    /// Runs the `change` of an update, which may be another operation's.
    Change {
        operation: u64,
        value: Option<String>,
    },
    /// Runs the call's own function: `fresh` on a value, `change` on a body, or the iterator of a commit.
    Callback {
        value: Option<String>,
        body: Option<Payload>,
    },
}

/// The id of kept bytes, or text. The core makes no other bodies than text.
#[derive(Serialize, Tsify)]
#[serde(untagged)]
pub(super) enum Payload {
    Kept(u32),
    Text(String),
}

impl From<&Body> for Payload {
    fn from(body: &Body) -> Self {
        match body {
            Body::Host(kept) => Self::Kept(kept.id()),
            Body::Bytes(bytes) => Self::Text(String::from_utf8_lossy(bytes).into_owned()),
        }
    }
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum CallResult {
    Empty,
    Ms(u64),
    Text(String),
    Endpoint {
        url: Option<String>,
        ignored: bool,
    },
    Changed(bool),
    /// A task's stored value.
    Value(Option<String>),
    Stale(String),
    Skipped(Skip),
    AfterTerm(AfterTerm),
    Staged(Option<PendingCommit>),
    Version(Option<String>),
    Object {
        version: String,
        body: Payload,
        headers: Headers,
    },
    Observed {
        status: Option<CoreStatus>,
        digest: String,
    },
    Keys {
        batches: Vec<Vec<String>>,
        cursor: Option<String>,
    },
    Statuses(Vec<CoreStatus>),
    /// With the cursor of any next page.
    Swept(Swept, Option<String>),
    Participants(Vec<CoreParticipant>),
    Probed(Box<Probed>),
    Checks(Vec<Check>),
}

#[derive(Serialize, Tsify)]
pub(super) struct Check {
    pub(super) check: &'static str,
    #[tsify(type = "\"ok\" | \"fail\" | \"skipped\"")]
    pub(super) status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<String>,
}

#[derive(Serialize, Tsify)]
pub(super) struct Probed {
    /// Empty if there is no object.
    pub(super) version: String,
    pub(super) body: Payload,
    pub(super) headers: Headers,
    pub(super) modified: Option<u64>,
    pub(super) now: Option<u64>,
    pub(super) expires_at: Option<u64>,
    pub(super) keys: Vec<String>,
}

pub(super) fn text(json: Option<&Json>) -> Option<String> {
    json.map(|json| json.text().to_owned())
}

#[derive(Serialize, Tsify)]
pub(super) struct HandleView {
    name: String,
    token: u64,
    phase: Phase,
    previous: Option<TermEnd>,
    deadline: Moment,
    timeout: Timeout,
    value: Option<String>,
    attempt: u64,
    period: Option<u64>,
    progress: Option<String>,
}

impl HandleView {
    pub(super) fn new(handle: &Handle, now: Moment) -> Self {
        handle.with(|state| Self {
            name: handle.id.name.clone(),
            token: handle.token,
            phase: state.phase,
            previous: state.previous,
            deadline: state.deadline,
            timeout: poll_timeout(state, now),
            value: text(state.stored.record.value.as_ref()),
            attempt: state.stored.record.run.attempt,
            period: state.stored.record.run.attempted_period,
            progress: text(state.stored.record.progress()),
        })
    }
}

#[derive(Serialize, Tsify)]
pub(super) struct CoreError {
    code: ErrorCode,
    message: String,
    lease: Option<String>,
    holder: Option<CoreHolder>,
    committed: bool,
    retry_at_ms: Option<u64>,
    cause: Option<Box<CoreError>>,
}

impl From<&Error> for CoreError {
    fn from(error: &Error) -> Self {
        let cause = std::error::Error::source(error).and_then(|source| source.downcast_ref::<Error>());
        Self {
            code: error.code(),
            message: error.message().to_owned(),
            lease: error.lease().map(str::to_owned),
            holder: error.holder().cloned().map(Into::into),
            committed: error.committed(),
            retry_at_ms: error.retry_at_ms(),
            cause: cause.map(|cause| Box::new(cause.into())),
        }
    }
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) struct CoreHolder {
    label: String,
    info: Option<String>,
    acquired_at: u64,
    remaining_ms: Option<u64>,
}

impl From<Holder> for CoreHolder {
    fn from(Holder { label, acquired_at_ms, remaining_ms, info }: Holder) -> Self {
        Self { label, info: text(info.as_ref()), acquired_at: acquired_at_ms, remaining_ms }
    }
}

#[derive(Serialize, Tsify)]
pub(super) struct CoreStatus {
    name: String,
    state: LeaseState,
    token: u64,
    holder: Option<CoreHolder>,
    value: Option<String>,
    value_expires_at_ms: Option<u64>,
    publishing: bool,
    history: Vec<PastTerm>,
    runs: Vec<RunStatus>,
    input: Option<String>,
    steps: Vec<String>,
    abandoned: bool,
    retry_at_ms: Option<u64>,
    schedule: Option<ScheduleStatus>,
}

impl From<LeaseStatus> for CoreStatus {
    fn from(status: LeaseStatus) -> Self {
        Self {
            name: status.name,
            state: status.state,
            token: status.token,
            holder: status.holder.map(Into::into),
            value: text(status.value.as_ref()),
            value_expires_at_ms: status.value_expires_at_ms,
            publishing: status.publishing,
            history: status.history,
            runs: status.runs,
            input: text(status.input.as_ref()),
            steps: status.steps,
            abandoned: status.abandoned,
            retry_at_ms: status.retry_at_ms,
            schedule: status.schedule,
        }
    }
}

#[derive(Serialize, Tsify)]
pub(super) struct CoreParticipant {
    name: String,
    mode: Mode,
    waiting: bool,
    holder: CoreHolder,
}

impl From<Participant> for CoreParticipant {
    fn from(Participant { name, mode, waiting, holder }: Participant) -> Self {
        Self { name, mode, waiting, holder: holder.into() }
    }
}
