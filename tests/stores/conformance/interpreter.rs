//! Runs a scenario's steps and judges their outcomes.

use crate::losses::LosingTransport;
use bucket_lease::{BoxFuture, Lease, Leases, Store};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A result or an error, in the JSON that patterns are written for.
pub(crate) type Outcome = Result<Value, Value>;

pub(crate) struct Scenario {
    store: Store,
    /// The store's, if the scenario loses replies.
    wire: Option<LosingTransport>,
    pub(crate) scope: String,
    clients: Mutex<BTreeMap<String, Leases>>,
    pub(crate) handles: Mutex<BTreeMap<String, Lease>>,
    pub(crate) kept: Mutex<Value>,
}

impl Scenario {
    pub(crate) fn new(store: Store, wire: Option<LosingTransport>, scope: String) -> Arc<Self> {
        Arc::new(Self {
            store,
            wire,
            scope,
            clients: Mutex::default(),
            handles: Mutex::default(),
            kept: Mutex::default(),
        })
    }

    pub(crate) fn client(&self, label: &str) -> Leases {
        let builder = Leases::builder(self.store.clone()).prefix(format!("{}library", self.scope)).label(label);
        let build = || builder.timeout(Duration::from_secs(60)).build().unwrap();
        self.clients.lock().unwrap().entry(label.to_owned()).or_insert_with(build).clone()
    }

    pub(crate) fn play(self: Arc<Self>, steps: Value) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            for written in steps.as_array().into_iter().flatten() {
                let step = self.resolve(written);
                let losing = step["losing"].as_u64().map(|nth| (nth, self.wire.as_ref().unwrap()));
                losing.inspect(|(nth, wire)| wire.lose(*nth, self.clone().play(step["meanwhile"].clone())));
                let mut outcome = self.clone().call(step.clone()).await;
                assert!(!losing.is_some_and(|(_, wire)| wire.has_yet_to_lose()), "{written} lost no reply");
                let mut tries = 0;
                while step["until"] == true && !fits(&step, &outcome) && tries < 200 {
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    (outcome, tries) = (self.clone().call(step.clone()).await, tries + 1);
                }
                assert!(fits(&step, &outcome), "{written} gave {:.600}", json!(outcome).to_string());
                if let Some(name) = step["as"].as_str() {
                    self.kept.lock().unwrap()[name] = outcome.unwrap();
                }
            }
        })
    }

    pub(crate) async fn race(self: &Arc<Self>, race: &Value) {
        let start = |n| {
            let mut step = race["step"].clone();
            step["by"] = json!(format!("racer-{n}"));
            tokio::spawn(self.clone().call(step))
        };
        let callers: Vec<_> = (0..race["callers"].as_u64().unwrap()).map(start).collect();
        let outcomes = futures_util::future::try_join_all(callers).await.unwrap();
        for count in race["counts"].as_array().unwrap() {
            let times = outcomes.iter().filter(|outcome| fits(count, outcome)).count();
            assert!(count["times"] == times, "{race} gave {}", json!(outcomes));
        }
    }

    fn resolve(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if text.starts_with('$') => {
                let found = self.kept.lock().unwrap().pointer(&text.replace(['$', '.'], "/")).cloned();
                found.unwrap_or_else(|| panic!("{text} is not set"))
            }
            Value::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, part)| {
                    (key.clone(), if key == "steps" || key == "meanwhile" { part.clone() } else { self.resolve(part) })
                })
                .collect(),
            other => other.clone(),
        }
    }
}

pub(crate) fn matches(pattern: &Value, value: &Value) -> bool {
    match (pattern, value) {
        (Value::Array(parts), Value::Array(items)) => {
            parts.len() == items.len() && parts.iter().zip(items).all(|(part, item)| matches(part, item))
        }
        (Value::Object(bounds), Value::Number(number)) if !bounds.is_empty() => bounds.iter().all(|(key, n)| {
            if key == ">" { number.as_f64() > n.as_f64() } else { key == "<" && number.as_f64() < n.as_f64() }
        }),
        (Value::Object(parts), Value::Object(_)) => parts.iter().all(|(key, part)| matches(part, &value[key])),
        _ => pattern == value,
    }
}

fn fits(step: &Value, outcome: &Outcome) -> bool {
    match (step.get("fails"), outcome) {
        (Some(code @ Value::String(_)), Err(error)) => error["code"] == *code,
        (Some(pattern), Err(error)) => matches(pattern, error),
        (None, Ok(value)) => step.get("gives").is_none_or(|pattern| matches(pattern, value)),
        _ => false,
    }
}
