//! Telling keys apart, deleting them and listing them.

use super::report::{Checked, ensure};
use super::rig::{Rig, record};
use crate::base::error::quoted;
use crate::store::{Action, Body, Condition, ObjectHeaders, StoreError};
use std::collections::BTreeMap;

/// Pairs that a careless store takes for one key.
const RECORD_NAMES: [&str; 6] = ["job", "Job", "a.b", "a_b", "a~2Fb", "a/b"];
const OBJECT_NAMES: [&str; 9] = ["a b", "a+b", "a%20b", "a%2Fb", "a?b", "a#b", "a&b=<c>'", "caf\u{e9}", "cafe\u{301}"];
const STALE_LISTING_POLLS: u64 = 20;

pub(super) async fn distinct(rig: &Rig) -> Checked {
    let long = ["1", "2"].map(|end| "n".repeat(200) + end);
    let mut names: Vec<_> = RECORD_NAMES.into_iter().chain(long.iter().map(String::as_str)).collect();
    if !rig.bucket().capabilities().records_only {
        names.extend(OBJECT_NAMES);
    }
    let (folder, mut expected) = (rig.key("keys/"), BTreeMap::new());
    for (index, name) in names.iter().enumerate() {
        let (key, body) = ([&folder, *name].concat(), record(index));
        let own = rig.own.swap(&key, None, &body).await?.is_some() && rig.peer.holds(&key, &body).await?;
        ensure!(own, "The key {} was taken for another.", quoted(name));
        expected.insert(key, body.len() as u64);
    }
    lists(rig, &folder, &expected).await
}

pub(super) async fn deletes(rig: &Rig) -> Checked {
    let (key, longer) = (rig.key("deletes/a"), rig.key("deletes/ab"));
    rig.own.delete(&key).await?;
    let first = rig.own.write(&key, None, &record(1)).await?;
    rig.own.write(&longer, None, &record(1)).await?;
    let mut condition = Condition::Always;
    let second = rig.own.write(&key, Some(&first), &record(2)).await?;
    if rig.bucket().capabilities().conditional_delete == Some(true) {
        let stale = Action::Delete { condition: rig.bucket().unchanged_from(Some(&first)) };
        let refused = matches!(rig.own.budget().request(&key, &stale).await, Err(StoreError::ConditionFailed));
        let kept = rig.own.holds(&key, &record(2)).await?;
        ensure!(refused && kept, "The store states conditional deletes, and did not refuse one on an earlier version.");
        condition = rig.bucket().unchanged_from(Some(&second));
    }
    ensure!(rig.peer.holds(&key, &record(2)).await?, "A read just after a write did not give its bytes.");
    rig.own.request(&key, &Action::Delete { condition }).await?;
    ensure!(rig.peer.read(&key).await?.is_none(), "A key could still be read after its delete.");
    ensure!(rig.peer.holds(&longer, &record(1)).await?, "A delete removed another key that starts the same way.");
    Ok(())
}

pub(super) async fn listings(rig: &Rig) -> Checked {
    let mut all = BTreeMap::new();
    lists(rig, &rig.key("list/"), &all).await?;
    for path in ["list/a_", "list/a_b", "list/a_c/d/e", "list/axb", "list/A_b", "list/b", "lists"] {
        rig.own.write(&rig.key(path), None, &record(path)).await?;
        all.insert(rig.key(path), record(path).len() as u64);
    }
    // In SQL's LIKE an underscore matches anything, and case may not count.
    for prefix in ["list/", "list/a_", "list/a_c/", "list/a", "list/c"].map(|path| rig.key(path)) {
        let mut expected = all.clone();
        expected.retain(|key, _| key.starts_with(&prefix));
        lists(rig, &prefix, &expected).await?;
    }
    rig.own.delete(&rig.key("list/b")).await?;
    lists(rig, &rig.key("list/b"), &BTreeMap::new()).await?;

    // Empty and unconditional, as waiters' markers are.
    let many: BTreeMap<_, _> = (0..rig.options.listed_keys).map(|n| (rig.key(&format!("many/{n}")), 0)).collect();
    let put = Action::Put { body: &Body::default(), headers: &ObjectHeaders::new(), condition: Condition::Always };
    rig.own.for_all(many.keys().cloned().collect(), &put).await?;
    lists(rig, &rig.key("many/"), &many).await
}

/// A store that does not state consistent listings has until the timeout to catch up.
async fn lists(rig: &Rig, prefix: &str, expected: &BTreeMap<String, u64>) -> Checked {
    let mut polls = if rig.bucket().capabilities().stale_listings { STALE_LISTING_POLLS } else { 0 };
    loop {
        match lists_now(rig, prefix, expected).await {
            Err(_) if polls > 0 => polls -= 1,
            outcome => return outcome,
        }
        rig.sleep(rig.bucket().timeout_ms / STALE_LISTING_POLLS).await;
    }
}

async fn lists_now(rig: &Rig, prefix: &str, expected: &BTreeMap<String, u64>) -> Checked {
    // Only commits read sizes.
    let (mut missing, sizes_matter) = (expected.clone(), !rig.bucket().capabilities().records_only);
    for entry in rig.peer.list(prefix).await? {
        let (size, key) = (missing.remove(&entry.key), quoted(&entry.key));
        ensure!(size.is_some(), "A listing gave {key} twice, or although there is no such key.");
        ensure!(!sizes_matter || size == Some(entry.size), "A listing gave the wrong size for {key}.");
    }
    let example = quoted(missing.keys().next().map_or("", String::as_str));
    ensure!(missing.is_empty(), "A listing left out {} of {} keys, such as {example}.", missing.len(), expected.len());
    Ok(())
}
