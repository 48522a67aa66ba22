//! What each client heard and what each key went through, without the order between clients or between keys.
//!
//! The reduction is right if it loses no such outcome. To be a test of that, this knows nothing of which moves commute.

use super::moves::Act;
use crate::world::{self, Request, Response, manual};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Outcome {
    is_kept: bool,
    clients: BTreeMap<usize, DefaultHasher>,
    keys: BTreeMap<String, DefaultHasher>,
}

impl Outcome {
    pub(super) fn new(is_kept: bool) -> Self {
        Self { is_kept, ..Self::default() }
    }

    pub(super) fn turned(&mut self, client: usize, act: Act, item: usize) {
        if self.is_kept {
            (world::now(), act as u8, item).hash(self.clients.entry(client).or_default());
        }
    }

    /// A record goes by its write id, since the judge's numbers in it follow the order between clients.
    pub(super) fn heard(&mut self, client: usize, request: &Request, response: &Response) {
        if self.is_kept {
            let record = serde_json::from_slice::<serde_json::Value>(&response.body).unwrap_or_default();
            let answer = (response.status, record["write"].as_str(), response.listed().collect::<Vec<_>>());
            (request.method, &request.key, answer).hash(self.clients.entry(client).or_default());
        }
    }

    pub(super) fn land(&mut self, client: usize, item: usize, request: &Request) -> Response {
        let before = world::object(&request.key);
        let response = manual::serve(request);
        if self.is_kept && before.as_ref().map(Rc::as_ptr) != world::object(&request.key).as_ref().map(Rc::as_ptr) {
            (world::now(), client, item).hash(self.keys.entry(request.key.clone()).or_default());
        }
        response
    }

    pub(super) fn digest(&self) -> u64 {
        let mut digest = DefaultHasher::new();
        self.clients.values().chain(self.keys.values()).for_each(|part| part.finish().hash(&mut digest));
        digest.finish()
    }
}
