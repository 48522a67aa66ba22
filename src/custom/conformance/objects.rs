//! What commits and `objects` need, on a store that holds objects.

use super::lossy::lossy;
use super::protocol::{LONG, manual};
use super::report::{Checked, Stop, ensure};
use super::rig::{GET, Rig, body_of};
use crate::api::{Change, CommitOptions};
use crate::store::{Action, ObjectHeaders};

/// More than a record can be.
const LARGE_BYTES: usize = 1024 * 1024 + 1;

pub(super) async fn round_trip(rig: &Rig) -> Checked {
    holds_objects(rig)?;
    let key = rig.key("object");
    let mut full = ObjectHeaders::new()
        .content_type("application/x-test")
        .cache_control("max-age=60")
        .content_disposition("attachment; filename=\"a b\"")
        .metadata("a-b", "One, two")
        .metadata("a_b", "2")
        .with_own("writes", &"0123456789ab".repeat(50));
    full.metadata.sort();
    // The body is not in that encoding, so a store that decodes without saying so fails too.
    full.content_encoding = (!rig.bucket().capabilities().decodes_bodies).then(|| "br".to_owned());
    let bare = ObjectHeaders::new().content_type("application/x-other");
    let large: Vec<u8> = (0..=u8::MAX).cycle().take(LARGE_BYTES).collect();

    let mut version = None;
    for (body, headers) in [(&large[..], &full), (&[], &bare)] {
        version = rig.own.swap_with(&key, version.as_ref(), body, headers).await?;
        ensure!(version.is_some(), "A write was refused although its condition held.");
        let found = rig.peer.request(&key, &GET).await?.object;
        let same = found.as_ref().is_some_and(|object| body_of(object) == body);
        ensure!(same, "An object of {} bytes did not read back as it was written.", body.len());
        for found in [found, rig.peer.request(&key, &Action::Head).await?.object] {
            let mut found = ObjectHeaders { attributes: Default::default(), ..found.unwrap_or_default().headers };
            found.metadata.sort();
            ensure!(found == *headers, "A read did not give back the last write's headers, but {found:?}.");
        }
    }
    Ok(())
}

/// Under the same faults as `lost replies`. Objects' writes are recognised by their metadata.
pub(super) async fn commits(rig: &Rig) -> Checked {
    holds_objects(rig)?;
    let leases = rig.client(lossy(rig.own.store(), 0), "commits")?;
    let [added, replaced, deleted] = ["added", "replaced", "deleted"].map(|name| rig.key(&format!("data/{name}")));
    for key in [&replaced, &deleted] {
        leases.objects().create(key, "old", ObjectHeaders::new()).await?;
    }
    let lease = leases.acquire("job", manual(LONG)).await?;
    let changes = [Change::put(&added, "new"), Change::put(&replaced, "new").last(), Change::retire(&deleted)];
    lease.commit(changes, CommitOptions::new()).await?;
    lease.release().await?;

    let written = rig.peer.holds(&added, b"new").await? && rig.peer.holds(&replaced, b"new").await?;
    ensure!(written && rig.peer.read(&deleted).await?.is_none(), "A commit was reported done, and was not published.");
    Ok(())
}

fn holds_objects(rig: &Rig) -> Checked {
    if rig.bucket().capabilities().records_only { Err(Stop::NotApplicable) } else { Ok(()) }
}
