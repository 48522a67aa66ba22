//! What JavaScript sends. Durations are text, with a unit.

use super::settings::Keys;
use crate::acquire::elect::LeadEnd;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::{Json, null_is_some};
use crate::record::edit::ValueEdit;
use crate::record::format::PendingCommit;
use crate::record::queue::Mode;
use crate::record::status::JobError;
use crate::register::keys::Kind;
use crate::store::{Attributes, ObjectHeaders};
use crate::task::run::{AfterCrash, AfterError};
use js_sys::JSON;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tsify::{Ts, Tsify};

pub(super) fn read<T: Tsify<JsType: Clone> + DeserializeOwned>(message: &Ts<T>) -> Result<T> {
    let text = JSON::stringify(&message.js_value()).ok().and_then(|text| text.as_string());
    serde_json::from_str(&text.unwrap_or_default()).map_err(|error| Error::invalid(error.to_string()))
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum Call {
    /// Checks the client's settings, and gives its timeout.
    Validate,
    /// For `memory().advance` and the command line.
    ParseDuration(String),
    /// For the command line: a variable's name and value.
    RefuseLeftovers(String, String),
    /// For the command line: the service, and the environment.
    AwsEndpoint(String, BTreeMap<String, String>),
    NameInTicket(String),
    Acquire(Box<AcquireCall>),
    Update {
        name: String,
        #[serde(default)]
        wait: Option<String>,
        #[serde(default)]
        keep: Option<String>,
        extend: bool,
    },
    Erase(String, Option<Kind>),
    /// One page: the start of the names, whether it is a dry run, and the cursor from the page before.
    Sweep(String, bool, Option<String>),
    /// Through the lease whose snapshot comes beside the call.
    Lease(LeaseCall),
    /// With a token, on what that run of this `once` key stored beside its record.
    Object(String, Option<u64>, ObjectCall),
    Record(Kind, String, RecordCall),
    Probe(Box<ProbeCall>),
    /// With how many keys to list.
    Conformance(Option<usize>),
}

#[derive(Default, Deserialize, Tsify)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AcquireCall {
    pub(super) names: Vec<String>,
    pub(super) recipe: Recipe,
    pub(super) ttl: Option<String>,
    pub(super) wait: Option<String>,
    pub(super) max_hold: Option<String>,
    pub(super) auto_renew: Option<bool>,
    pub(super) fair: bool,
    #[serde(deserialize_with = "null_is_some")]
    pub(super) info: Option<Json>,
    pub(super) after_crash: Option<AfterCrash>,
    pub(super) after_error: AfterError,
    /// The first, and the most.
    pub(super) cooldown: Option<(String, String)>,
    pub(super) max_attempts: Option<u64>,
}

#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Recipe {
    #[default]
    Plain,
    Once {
        /// A SHA-256 in hex.
        #[serde(default)]
        fingerprint: Option<String>,
        #[serde(default)]
        keep: Option<String>,
        #[serde(default, deserialize_with = "null_is_some")]
        input: Option<Json>,
    },
    Coalesce {
        after: Option<u64>,
    },
    Every {
        period: Period,
        catch_up: u64,
        force: bool,
        #[serde(default)]
        at: Option<u64>,
    },
    Refresh {
        stale: bool,
        stale_if_error: bool,
        #[serde(default)]
        cache: Option<String>,
    },
    /// Every one of the names.
    All,
    Lock {
        mode: Mode,
        steal: bool,
    },
    Campaign {
        resigned: bool,
    },
    Resume {
        ticket: String,
    },
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum Period {
    Interval(String),
    /// With a time zone.
    Cron(String, Option<String>),
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum LeaseCall {
    PollTimeout,
    HandleTimeout,
    /// Fails with the reason why the lease is not held.
    Interruption,
    HowLost,
    Retire,
    /// With a new ttl, if given.
    Renew(Option<String>),
    SetValue(ValueEdit),
    Release {
        value: ValueEdit,
        failed: bool,
    },
    ReleaseUnused,
    ReleaseAfterWork {
        failed: bool,
    },
    HandOff,
    /// With a command's exit code.
    Finish(JobOutcome, Option<u64>),
    /// With whether this attempt is using the name. Gives a value if the step is done already.
    BeginStep(String, bool),
    EndStep(String, JobOutcome),
    SaveProgress(ValueEdit),
    /// After a run of `coalesce` has finished.
    OwesAnother,
    /// After a failed `refresh`.
    StaleValue,
    Resign {
        end: LeadEnd,
        interrupted: bool,
    },
    Stage(ValueEdit),
    Commit {
        pending: Option<PendingCommit>,
        value: ValueEdit,
    },
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum JobOutcome {
    Returned(ValueEdit),
    /// Why the result is not JSON.
    Unstorable(String),
    Threw(JobError),
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum ObjectCall {
    Read,
    /// Creates, or replaces `version`.
    Put {
        version: Option<String>,
        body: KeptBytes,
        headers: Option<Headers>,
    },
    Update(Option<Headers>),
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum RecordCall {
    /// With no `last`, an inspection.
    Observe {
        last: Option<String>,
        interval: Option<String>,
    },
    /// From this cursor. Here and in `Statuses` the name is only the start of names.
    ListKeys(Option<String>),
    Statuses(Vec<String>),
    /// The same two for `unfinished`.
    ListMarkers(Option<String>),
    Owed(Vec<String>),
    /// Of the name, or with true of every name that starts so.
    Participants(bool),
    Revoke {
        token: Option<u64>,
        abandon_commit: bool,
    },
    Forget {
        steps: bool,
    },
}

/// For `doctor`: one try of one request.
#[derive(Default, Deserialize, Tsify)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ProbeCall {
    #[tsify(type = "\"get\" | \"put\" | \"copy\" | \"delete\" | \"list\"")]
    pub(super) action: String,
    pub(super) key: String,
    /// A put's body, or a copy's source.
    pub(super) text: String,
    pub(super) headers: Headers,
    pub(super) if_absent: bool,
    /// Empty for one that no object has.
    pub(super) if_version: Option<String>,
    pub(super) alternate: bool,
    pub(super) query: Option<String>,
}

impl Call {
    /// Whether the caller's data may have been written if the call is cut off.
    pub(super) fn writes_data(&self) -> bool {
        use LeaseCall::{Commit, EndStep, Finish, Release, SaveProgress, SetValue};
        match self {
            Self::Lease(Release { value, .. }) => *value != ValueEdit::Keep,
            Self::Lease(call) => {
                matches!(call, SetValue(_) | Commit { .. } | Finish(..) | EndStep(..) | SaveProgress(_))
            }
            Self::Object(_, _, call) => !matches!(call, ObjectCall::Read),
            Self::Record(_, _, call) => matches!(call, RecordCall::Revoke { .. } | RecordCall::Forget { .. }),
            Self::Update { .. } | Self::Erase(..) => true,
            Self::RefuseLeftovers(..) | Self::AwsEndpoint(..) | Self::Sweep(..) | Self::Conformance(_) => false,
            Self::Validate | Self::ParseDuration(_) | Self::NameInTicket(_) | Self::Acquire(_) | Self::Probe(_) => {
                false
            }
        }
    }
}

/// The answer to an effect. Bytes for the core to parse come beside it.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(super) enum Answer {
    Done,
    /// This many more bytes of the reply have arrived. The real answer is still to come.
    Received(usize),
    Http {
        status: u16,
        headers: Vec<(String, String)>,
    },
    Found(Box<Found>),
    /// With the new version.
    Written(String),
    Deleted,
    /// Keys with their sizes and the times of their last writes, the cursor of any next page, and the store's time.
    Listed(Vec<(String, u64, u64)>, Option<String>, Option<u64>),
    ConditionFailed,
    TooLarge,
    /// The message of a store's exception.
    Threw(String),
    /// Another try would fail too, and a write may have landed.
    Lasting {
        code: ErrorCode,
        message: String,
    },
    Credentials(Keys),
    Fresh(bool),
    Changed(ValueEdit),
    Change(Box<Change>),
    Failed {
        code: ErrorCode,
        message: String,
    },
}

impl Answer {
    /// For any answer but the one that was expected.
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Failed { code, message } => Error::new(code, message),
            _ => Error::unavailable("The core could not read an answer."),
        }
    }
}

/// Bytes that JavaScript keeps, because wasm memory never shrinks.
#[derive(Deserialize, Tsify)]
pub(super) struct KeptBytes {
    pub(super) id: u32,
    pub(super) size: usize,
}

/// What a read found. The body comes beside it.
#[derive(Default, Deserialize, Tsify)]
#[serde(default)]
pub(super) struct Found {
    /// Absent if the object is.
    pub(super) version: Option<String>,
    pub(super) headers: Headers,
    pub(super) modified: Option<u64>,
    /// In place of `modified`, from a store that need not tell the time.
    #[serde(rename = "ageMs")]
    pub(super) age_ms: Option<u64>,
    pub(super) unchanged: bool,
    pub(super) now: Option<u64>,
    /// No write has set the clock that `now` is from.
    pub(super) unproven: bool,
}

/// One change of a commit. With no bytes beside it, a deletion.
#[derive(Default, Deserialize, Tsify)]
#[serde(default)]
pub(super) struct Change {
    pub(super) key: String,
    pub(super) headers: Headers,
    pub(super) last: bool,
    pub(super) retire: bool,
    #[serde(rename = "toFollow")]
    pub(super) to_follow: usize,
}

#[derive(Default, Serialize, Deserialize, Tsify)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Headers {
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_disposition: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    metadata: BTreeMap<String, String>,
    /// These two pass only between the core and a store.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unkeepable: Option<String>,
}

impl From<Headers> for ObjectHeaders {
    fn from(headers: Headers) -> Self {
        let Headers { content_type, cache_control, content_encoding, content_disposition, unkeepable, .. } = headers;
        let attributes = Attributes { values: Vec::from_iter(headers.attributes), unkeepable, ..Attributes::default() };
        let metadata = Vec::from_iter(headers.metadata);
        Self { content_type, cache_control, content_encoding, content_disposition, metadata, attributes }
    }
}

impl From<ObjectHeaders> for Headers {
    fn from(headers: ObjectHeaders) -> Self {
        let ObjectHeaders { content_type, cache_control, content_encoding, content_disposition, .. } = headers;
        let (metadata, unkeepable) = (BTreeMap::from_iter(headers.metadata), None);
        let attributes = BTreeMap::from_iter(headers.attributes.values);
        Self { content_type, cache_control, content_encoding, content_disposition, metadata, attributes, unkeepable }
    }
}
