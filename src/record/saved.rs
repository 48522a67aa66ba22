//! What an unfinished job has saved for its next attempt: its steps' results, and its progress.

use crate::base::json::{Json, is_default, null_is_some};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Saved {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<u64>,
    /// The run's own is cleared when a job throws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
    pub(crate) steps: Vec<Step>,
    #[serde(deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) progress: Option<Json>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) name: String,
    #[serde(default, deserialize_with = "null_is_some", skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Json>,
    /// It ran, and its result could not be stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unstorable: bool,
}

impl Step {
    /// In bytes of JSON.
    pub(crate) fn size(&self) -> usize {
        serde_json::to_string(self).map_or(0, |text| text.len())
    }
}

impl Saved {
    pub(crate) fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    pub(crate) fn step_names(&self) -> Vec<String> {
        self.steps.iter().map(|step| step.name.clone()).collect()
    }

    /// Unless a step of that name is there: an earlier write of it may have landed late, and the first result stands.
    pub(crate) fn add_step(&mut self, step: &Step) {
        if self.step(&step.name).is_none() {
            self.steps.push(step.clone());
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.steps.iter().map(Step::size).sum::<usize>() + self.progress.as_ref().map_or(0, |json| json.text().len())
    }
}
