//! What an unfinished job has saved for its next attempt: its steps' results, and its progress.

use crate::base::json::{self, Json, UnknownFields, is_default, keep_unknown_fields, null_is_some};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(remote = "Self", default)]
pub(crate) struct Saved {
    /// The last term that added to it.
    pub(super) token: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<u64>,
    /// The run's own is cleared when a job throws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
    /// Each a [`Step`]. They never change, so they stay text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) steps: Vec<Json>,
    #[serde(deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) progress: Option<Json>,
    #[serde(flatten, skip_deserializing)]
    pub(super) unknown: UnknownFields,
}

keep_unknown_fields!(Saved);

#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) name: String,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Json>,
    /// It ran, and its result could not be stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unstorable: bool,
}

fn parse(json: &Json) -> Option<Step> {
    json::parse(json.text()).ok()
}

impl Saved {
    pub(crate) fn step(&self, name: &str) -> Option<Step> {
        self.steps.iter().filter_map(parse).find(|step| step.name == name)
    }

    /// Unless a step of that name is there: an earlier write of it may have landed late, and the first result stands.
    pub(crate) fn add_step(&mut self, step: &Json) {
        if parse(step).is_some_and(|step| self.step(&step.name).is_none()) {
            self.steps.push(step.clone());
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.steps.iter().chain(&self.progress).map(|json| json.text().len()).sum()
    }
}
