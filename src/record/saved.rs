//! What an unfinished job has saved for its next attempt: its steps' results, and its progress.

use crate::base::json::{Json, is_default, null_is_some};
use serde::{Deserialize, Serialize, Serializer};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Saved {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<u64>,
    /// The run's own is cleared when a job throws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
    pub(crate) steps: Steps,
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

/// Every write of a job carries all its steps. They never change, so the copies of a record share them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Steps(Arc<Vec<Arc<StoredStep>>>);

/// A step that is turned into JSON only once.
#[derive(Deserialize)]
#[serde(transparent)]
struct StoredStep {
    step: Step,
    #[serde(skip)]
    json: OnceLock<Json>,
}

impl StoredStep {
    fn json(&self) -> &Json {
        self.json.get_or_init(|| Json::of(&self.step).expect("a step holds only text and JSON"))
    }
}

impl Serialize for StoredStep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

impl Step {
    /// In bytes of JSON.
    pub(crate) fn size(&self) -> usize {
        serde_json::to_string(self).map_or(0, |text| text.len())
    }
}

impl Saved {
    pub(crate) fn step(&self, name: &str) -> Option<&Step> {
        self.steps.0.iter().rev().map(|stored| &stored.step).find(|step| step.name == name)
    }

    pub(crate) fn step_count(&self) -> usize {
        self.steps.0.len()
    }

    pub(crate) fn step_names(&self) -> Vec<String> {
        self.steps.iter().map(|step| step.name.clone()).collect()
    }

    /// Unless a step of that name is there: an earlier write of it may have landed late, and the first result stands.
    pub(crate) fn add_step(&mut self, step: &Step) {
        if self.step(&step.name).is_none() {
            Arc::make_mut(&mut self.steps.0).push(StoredStep { step: step.clone(), json: OnceLock::new() }.into());
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.steps.0.iter().map(|stored| stored.json()).chain(&self.progress).map(|json| json.text().len()).sum()
    }
}
