//! What an unfinished job has saved for its next attempt: its steps' results, and its progress.

use crate::base::json::{Json, is_default, null_is_some};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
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

/// Every write of a job carries all its steps, so their list is built from their JSON, and only when it grows.
pub(crate) type Steps = Frozen<Vec<Frozen<Step>>>;

/// A value that never changes. Its copies share it, and it is turned into JSON only once.
#[derive(Clone, Default)]
pub(crate) struct Frozen<T>(Arc<(T, OnceLock<Json>)>);

impl<T: Serialize> Frozen<T> {
    fn new(value: T) -> Self {
        Self(Arc::new((value, OnceLock::new())))
    }

    fn value(&self) -> &T {
        &self.0.0
    }

    fn json(&self) -> &Json {
        self.0.1.get_or_init(|| Json::of(self.value()).expect("steps hold only text and JSON"))
    }
}

impl<T: Serialize> Serialize for Frozen<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

impl<'de, T: Serialize + Deserialize<'de>> Deserialize<'de> for Frozen<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::new)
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
        self.steps.value().iter().rev().map(Frozen::value).find(|step| step.name == name)
    }

    pub(crate) fn step_count(&self) -> usize {
        self.steps.value().len()
    }

    pub(crate) fn step_names(&self) -> Vec<String> {
        self.steps.value().iter().map(|step| step.value().name.clone()).collect()
    }

    /// Unless a step of that name is there: an earlier write of it may have landed late, and the first result stands.
    pub(crate) fn add_step(&mut self, step: &Step) {
        if self.step(&step.name).is_none() {
            self.steps = Frozen::new([self.steps.value(), &[Frozen::new(step.clone())][..]].concat());
        }
    }

    pub(crate) fn size(&self) -> usize {
        let brackets_and_commas = self.step_count().max(1) + 1;
        self.steps.json().text().len() - brackets_and_commas
            + self.progress.as_ref().map_or(0, |json| json.text().len())
    }
}
