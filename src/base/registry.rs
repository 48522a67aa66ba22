//! State that the callers of one key share, for as long as any of them is at work.

use super::sync::lock;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

/// Each value with the number of its users.
#[derive(Default)]
pub(crate) struct Registry<T>(Mutex<BTreeMap<String, (usize, Arc<T>)>>);

pub(crate) struct Registered<'a, T> {
    registry: &'a Registry<T>,
    key: String,
    value: Arc<T>,
}

impl<T: Default> Registry<T> {
    pub(crate) fn open(&self, key: &str) -> Registered<'_, T> {
        let mut values = lock(&self.0);
        let (users, value) = values.entry(key.to_owned()).or_default();
        *users += 1;
        Registered { registry: self, key: key.to_owned(), value: value.clone() }
    }

    /// `None` if nobody has it open.
    pub(crate) fn find(&self, key: &str) -> Option<Arc<T>> {
        lock(&self.0).get(key).map(|(_, value)| value.clone())
    }
}

impl<T> Deref for Registered<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Registered<'_, T> {
    fn drop(&mut self) {
        let mut values = lock(&self.registry.0);
        match values.get_mut(&self.key) {
            Some((users @ 2.., _)) => *users -= 1,
            _ => drop(values.remove(&self.key)),
        }
    }
}
