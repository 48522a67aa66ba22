//! One caller at a time: reads, conditions and versions.

use super::report::{Checked, Stop, ensure};
use super::rig::{Connection, Rig, body_of, record, record_headers};
use crate::base::error::Error;
use crate::record::format::{MAX_RECORD_BYTES, MAX_VALUE_BYTES};
use crate::store::{Action, Body, Condition, StoreError, Version};
use futures_util::FutureExt;

pub(super) async fn access(rig: &Rig) -> Checked {
    let key = rig.key("access");
    for connection in [&rig.own, &rig.peer] {
        connection.read(&key).await?;
    }
    let put = Action::Put { body: &record("").into(), headers: &record_headers(), condition: Condition::Absent };
    // A refusal is an answer too. Whether it is the right one is for a later check.
    let create = async || match rig.own.budget().request(&key, &put).await {
        Ok(_) | Err(StoreError::ConditionFailed) => Ok(()),
        Err(fault) => Err(Error::from(fault)),
    };
    create().await?;
    create().await.map_err(|error| {
        let rule = "A write whose condition fails must give ConditionFailed, or in JavaScript null.";
        Stop::Failed(format!("{rule} A second create of one key failed with {error}"))
    })
}

/// Each write shows at once, to every kind of read. The reads before it would have filled any cache.
pub(super) async fn reads(rig: &Rig) -> Checked {
    let key = rig.key("reads");
    for reader in [&rig.own, &rig.peer] {
        let absent = reader.read(&key).await?.is_none() && reader.request(&key, &Action::Head).await?.object.is_none();
        ensure!(absent, "A key that was never written did not read as absent.");
    }
    let mut earlier = None;
    let largest = record("x".repeat(MAX_VALUE_BYTES));
    for (turn, body) in [record(1), record("é\\u0000 ☃"), largest, record(2)].iter().enumerate() {
        let version = rig.connection(turn).write(&key, earlier.as_ref(), body).await?;
        for reader in [&rig.own, &rig.peer] {
            shows(reader, &key, earlier.as_ref(), &version, body).await?;
        }
        earlier = Some(version);
    }
    Ok(())
}

async fn shows(reader: &Connection, key: &str, earlier: Option<&Version>, version: &Version, body: &[u8]) -> Checked {
    let found = reader.request(key, &Action::Get { limit: body.len(), opaque: false }).await?.object;
    let same = found.as_ref().is_some_and(|object| body_of(object) == body);
    ensure!(same, "A read just after a write of {} bytes did not give those bytes.", body.len());
    for found in [found, reader.request(key, &Action::Head).await?.object] {
        let same = found.is_some_and(|object| object.version == *version);
        ensure!(same, "A read did not give the version that the last write had returned.");
    }
    for known in earlier.into_iter().chain([version]) {
        let reply = reader.request(key, &Action::GetIfChanged { limit: MAX_RECORD_BYTES, version: known }).await?;
        ensure!(!reply.unchanged || known == version, "A key that had changed was reported as unchanged.");
        let current = reply.unchanged || reply.object.is_some_and(|object| body_of(&object) == body);
        ensure!(current, "A read with a known version gave neither `unchanged` nor the latest body.");
    }
    Ok(())
}

pub(super) async fn create(rig: &Rig) -> Checked {
    let key = rig.key("create");
    rig.own.write(&key, None, &record(1)).await?;
    let second = rig.peer.swap(&key, None, &record(2)).await?;
    ensure!(second.is_none(), "A create was applied to a key that existed.");
    ensure!(rig.own.holds(&key, &record(1)).await?, "A refused create changed the key.");
    Ok(())
}

pub(super) async fn replace(rig: &Rig) -> Checked {
    let key = rig.key("replace");
    let first = rig.own.write(&key, None, &record(1)).await?;
    let second = rig.peer.write(&key, Some(&first), &record(2)).await?;
    let unused = rig.bucket().store.unused_version.clone();
    for (which, wrong) in [("an earlier", first), ("the unused", unused)] {
        let written = rig.own.swap(&key, Some(&wrong), &record(3)).await?;
        ensure!(written.is_none(), "A write was applied although it named {which} version.");
        ensure!(rig.own.holds(&key, &record(2)).await?, "A refused write changed the key.");
    }
    rig.own.write(&key, Some(&second), &record(4)).await.map(drop)
}

/// Bodies of one length in quick succession catch a version made of size or time, and the delete catches a counter.
pub(super) async fn versions(rig: &Rig) -> Checked {
    let (key, mut seen) = (rig.key("versions"), Vec::new());
    for life in ["", " The key had been deleted in between."] {
        let mut latest = None;
        for _ in 0..3 {
            let version = rig.connection(seen.len()).write(&key, latest.as_ref(), &record(seen.len())).await?;
            ensure!(!seen.contains(&version), "Two bodies of one key had the same version.{life}");
            seen.push(version.clone());
            latest = Some(version);
        }
        rig.own.delete(&key).await?;
    }
    Ok(())
}

/// A timeout drops a write part of the way through. It may land or not, but must leave the key whole and usable.
pub(super) async fn dropped(rig: &Rig) -> Checked {
    let (key, connection) = (rig.key("dropped"), &rig.own);
    let first = connection.write(&key, None, &record(1)).await?;
    let (body, condition) = (Body::from(record(2)), connection.bucket().unchanged_from(Some(&first)));
    let put = Action::Put { body: &body, headers: &record_headers(), condition };
    let _ = connection.budget().attempt(&key, &put).now_or_never();

    let whole = connection.read(&key).await?.is_some_and(|(_, body)| [record(1), record(2)].contains(&body));
    ensure!(whole, "A write that was dropped left the key with neither its old body nor its new one.");
    // Exactly one of the two writes on that version lands.
    let winner = if connection.swap(&key, Some(&first), &record(3)).await?.is_some() { 3 } else { 2 };
    ensure!(connection.holds(&key, &record(winner)).await?, "A write that was dropped undid or blocked the next.");
    Ok(())
}
