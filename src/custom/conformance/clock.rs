//! The times that a store reports. An age that is too great would hand a live holder's lease to another.

use super::report::{Checked, Stop, ensure};
use super::rig::{GET, Rig, record};
use crate::base::time::Moment;
use crate::store::{Action, Version};

/// Readings over more than a second catch times that are cut to whole seconds with no slack for it.
const READINGS: u64 = 6;
const INTERVAL_MS: u64 = 230;
/// Both clocks are read in whole milliseconds.
const ROUNDING_MS: u64 = 2;
/// Each is enough to tell milliseconds from seconds.
const LEAST_AGEING_MS: u64 = 100;
const MAX_OFFSET_MS: u64 = 24 * 60 * 60 * 1_000;

pub(super) async fn ages(rig: &Rig) -> Checked {
    let (key, slack_ms) = (rig.key("clock"), rig.bucket().capabilities().clock_slack_ms);
    let sent = rig.bucket().now();
    let first = rig.own.write(&key, None, &record(1)).await?;
    let Some(began) = reading(rig, &key, &first, sent).await? else { return Err(Stop::NotApplicable) };

    // Longer than the slack, so that the first write's time cannot pass for the second's.
    rig.sleep(slack_ms.min(rig.bucket().timeout_ms)).await;
    let mut ended = None;
    for _ in 0..READINGS {
        rig.sleep(INTERVAL_MS).await;
        ended = reading(rig, &key, &first, sent).await?;
    }
    let has_aged = ended.is_none_or(|ended| ended >= began + LEAST_AGEING_MS);
    ensure!(has_aged, "A key's age all but stood still for over a second. It must count milliseconds.");

    let sent = rig.bucket().now();
    let second = rig.own.write(&key, Some(&first), &record(2)).await?;
    reading(rig, &key, &second, sent).await.map(drop)
}

/// Checks the store's time, and the age of a write that was first sent at `sent`. Gives that age.
async fn reading(rig: &Rig, key: &str, version: &Version, sent: Moment) -> Checked<Option<u64>> {
    let (slack_ms, mut age) = (rig.bucket().capabilities().clock_slack_ms, None);
    for get in [GET, Action::GetIfChanged { limit: record(1).len(), version }] {
        let reply = rig.peer.request(key, &get).await?;
        if let Some(now) = reply.now {
            let offset_ms = now.abs_diff(rig.bucket().host.wall_ms());
            ensure!(offset_ms < MAX_OFFSET_MS, "The store's time is {now}, which is not the present in ms since 1970.");
        }
        let Some(age_ms) = reply.age_since(reply.object.as_ref().and_then(|object| object.modified)) else { continue };
        let most_ms = rig.bucket().now().since(sent);
        ensure!(
            age_ms <= most_ms + most_ms / 100 + ROUNDING_MS + slack_ms,
            "A key written at most {most_ms} ms ago was given an age of {age_ms} ms, and the stated slack is {slack_ms} ms."
        );
        age = Some(age_ms);
    }
    Ok(age)
}
