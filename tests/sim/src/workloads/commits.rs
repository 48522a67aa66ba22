//! Small commits that keep meeting on the same few keys.

use super::holder::{Holder, maybe_cancelled};
use crate::counts::Count;
use crate::judge::{FINAL_PREFIX, OP_METADATA, Planned, Step, Told, judge, require};
use crate::world::{self, one_in, pick, random};
use bucket_lease::{Change, CommitOptions, ErrorCode, ObjectHeaders};

const KEYS: u64 = 3;

/// Bodies often repeat, so that ETags do.
pub(super) fn draw_changes() -> Vec<Planned> {
    let (first, repeats) = (random(0..=KEYS - 1), one_in(2));
    let change = |offset| Planned {
        key: format!("{FINAL_PREFIX}{}", (first + offset) % KEYS),
        step: pick(&[Step::Put, Step::Put, Step::Last, Step::Delete]),
        retire: one_in(2),
        body: if repeats { pick(&["x", "x", "y", ""]).to_owned() } else { random(0..=u64::MAX).to_string() },
        encoding: one_in(12).then_some("gzip"),
    };
    let mut changes: Vec<_> = (0..pick(&[1, 1, 2, 2, KEYS])).map(change).collect();
    if one_in(40) {
        changes.push(change(0));
    }
    changes
}

pub(crate) fn requested(op: usize, planned: &Planned) -> Change {
    let headers = ObjectHeaders::new().metadata(OP_METADATA, op.to_string());
    let put = || {
        let headers = planned.encoding.into_iter().fold(headers.clone(), ObjectHeaders::content_encoding);
        Change::put(&planned.key, planned.body.clone()).headers(headers)
    };
    match planned.step {
        Step::Put => put(),
        Step::Last => put().last(),
        Step::Delete if planned.retire => Change::retire(&planned.key).headers(headers),
        Step::Delete => Change::delete(&planned.key).headers(headers),
    }
}

impl Holder<'_> {
    /// True if it was reported done.
    pub(super) async fn commit(&self, planned: Vec<Planned>) -> bool {
        let (value, has_value) = (self.new_value(), one_in(2));
        let options = if has_value { CommitOptions::new().value(&value) } else { CommitOptions::new() };
        let changes: Vec<_> = planned.iter().map(|change| requested(value.op, change)).collect();
        let key_twice = planned[1..].iter().any(|change| change.key == planned[0].key);
        judge(|judge| judge.plan_commit(value.op, planned, has_value));

        let Some(result) = maybe_cancelled(self.lease.commit(changes, options)).await else { return false };
        let error = result.as_ref().err();
        self.check_lost(error);
        if key_twice {
            require!(error.is_some(), "a commit that names a key twice was accepted");
            if error.is_some_and(|error| error.code() == ErrorCode::Invalid) {
                world::count(Count::KeyTwice);
            }
            judge(|judge| judge.told(value.op, Told::Refused));
        } else {
            judge(|judge| judge.commit_ended(value.op, error));
        }
        result.is_ok()
    }
}
