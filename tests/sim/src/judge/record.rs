//! The parts of a record that the judge reads.

use crate::world::EPOCH_MS;
use bucket_lease::Kind;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// What every workload stores in a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Value {
    /// Names the one write that carries it.
    pub(crate) op: usize,
    /// One more than in the value that its writer saw.
    pub(crate) generation: u64,
}

#[derive(Deserialize)]
pub(super) struct Record {
    pub(super) token: u64,
    pub(super) write: String,
    pub(super) holder: Option<Holder>,
    pub(super) value: Option<Value>,
    pub(super) value_end: Option<ValueEnd>,
    pub(super) history: Vec<Past>,
    pub(super) pending: Option<String>,
    pub(super) served: Option<String>,
    #[serde(default)]
    pub(super) readers: bool,
    #[serde(default)]
    pub(super) run: Run,
    #[serde(default)]
    saved: Saved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(super) struct ValueEnd {
    pub(super) at: u64,
    #[serde(default)]
    pub(super) implied: bool,
}

#[derive(Default, Deserialize)]
pub(super) struct Run {
    fingerprint: Option<IgnoredAny>,
    pub(super) attempted_period: Option<u64>,
}

#[derive(Default, Deserialize)]
struct Saved {
    #[serde(default)]
    steps: Vec<Step>,
    progress: Option<usize>,
    fingerprint: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Step {
    result: usize,
}

#[derive(Debug, Deserialize)]
pub(super) struct Holder {
    pub(super) id: String,
    pub(super) ttl_ms: u64,
    /// The number of its party, if that goes by a queue.
    pub(super) info: Option<u64>,
    /// How many callers a place or a reader's record stands for.
    #[serde(default)]
    pub(super) count: u64,
}

#[derive(Deserialize)]
pub(super) struct Past {
    pub(super) token: u64,
    pub(super) end: End,
    pub(super) last_write: String,
    label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum End {
    Released,
    Failed,
    Expired,
    Revoked,
}

impl End {
    pub(super) fn by_holder(self) -> bool {
        matches!(self, Self::Released | Self::Failed)
    }
}

impl Record {
    pub(super) fn holder_id(&self) -> Option<&str> {
        self.holder.as_ref().map(|holder| holder.id.as_str())
    }

    /// The numbers of its steps' results and its progress.
    pub(super) fn saves(&self) -> impl Iterator<Item = usize> {
        self.saved.steps.iter().map(|step| step.result).chain(self.saved.progress)
    }

    pub(super) fn has_users_data(&self) -> bool {
        let has_fingerprint = self.run.fingerprint.or(self.saved.fingerprint).is_some();
        let has_label = self.holder.is_some() || self.history.iter().any(|past| !past.label.is_empty());
        self.value.is_some() || self.saves().next().is_some() || self.pending.is_some() || has_fingerprint || has_label
    }

    pub(super) fn end_of(&self, token: u64) -> Option<End> {
        self.history.iter().find(|past| past.token == token).map(|past| past.end)
    }

    /// This very write released the term before its own.
    pub(super) fn was_passed_on(&self) -> bool {
        let released =
            |past: &Past| past.token + 1 == self.token && past.end.by_holder() && past.last_write == self.write;
        self.holder.is_some() && self.history.last().is_some_and(released)
    }

    pub(super) fn summary(&self) -> String {
        let holder = self.holder.as_ref().map_or("free".to_owned(), |it| format!("{:.6} for {} ms", it.id, it.ttl_ms));
        let value = self.value.map_or(String::new(), |value| format!(", value of op {}", value.op));
        let pending = self.pending.as_ref().map_or(String::new(), |directory| format!(", pending {directory:.20}"));
        let saves: String = self.saves().map(|number| format!(", save {number}")).collect();
        let readers = if self.readers { ", readers" } else { "" };
        let end = self.value_end.map_or(String::new(), |end| format!(" until {}", end.at.saturating_sub(EPOCH_MS)));
        format!("token {}, {holder}{value}{end}{pending}{saves}{readers}", self.token)
    }
}

pub(crate) fn record_key(kind: Kind, name: &str) -> String {
    let directory = match kind {
        Kind::Once => "once",
        Kind::Every => "every",
        _ => "leases",
    };
    format!("bucket-lease/{directory}/{name}.json")
}

pub(super) fn is_record(key: &str) -> bool {
    let in_directory = |key: &str| ["leases/", "once/", "every/"].iter().any(|start| key.starts_with(start));
    key.strip_prefix("bucket-lease/").is_some_and(in_directory)
}
