//! All of a commit or none of it reaches the final keys, in order, and never over a later commit's work.

use super::{Intent, Judge, Told, require};
use crate::counts::Count;
use crate::world::{self, Change, Condition, Guard, Object, Request};
use bucket_lease::{Error, ErrorCode};
use std::collections::BTreeMap;

/// The user metadata by which a staged object names its commit.
pub(crate) const OP_METADATA: &str = "op";
const OP_HEADER: &str = "x-amz-meta-op";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Put,
    Last,
    Delete,
}

#[derive(Clone, Debug)]
pub(crate) struct Planned {
    pub(crate) key: String,
    pub(crate) step: Step,
    /// A deletion that is asked for as a retirement.
    pub(crate) retire: bool,
    pub(crate) body: String,
    pub(crate) encoding: Option<&'static str>,
}

/// One change of a commit that has passed its commit point.
struct Progress {
    op: usize,
    change: Planned,
    done: bool,
    /// Each state that the key was in while the commit was pending.
    states: Vec<Condition>,
}

/// Only one lease commits in a run.
#[derive(Default)]
pub(super) struct Commits {
    directories: BTreeMap<String, usize>,
    pending: Option<usize>,
    abandoned: Vec<usize>,
    progress: Vec<Progress>,
}

fn op_of(object: &Object) -> Option<usize> {
    object.header(OP_HEADER)?.parse().ok()
}

impl Progress {
    fn saw(&mut self, object: Option<&Object>) {
        self.states.push(object.map_or(Condition::Absent, |object| Condition::Matches(object.etag.clone())));
        self.done |= self.change.step == Step::Delete && object.is_none();
    }
}

impl Commits {
    pub(super) fn staged(&mut self, change: &Change) {
        let directory = change.request.key.strip_prefix("bucket-lease/pending/").and_then(|it| it.split('/').nth(1));
        if let Some((directory, op)) = directory.zip(change.after.as_deref().and_then(op_of)) {
            let owner = *self.directories.entry(directory.to_owned()).or_insert(op);
            require!(owner == op, "commits {owner} and {op} share a directory");
        }
    }

    fn unfinished(&self, op: usize, before: Option<Step>) -> Option<&Planned> {
        let due = |it: &&Progress| it.op == op && !it.done && before.is_none_or(|step| it.change.step < step);
        self.progress.iter().find(due).map(|it| &it.change)
    }
}

impl Judge {
    pub(crate) fn plan_commit(&mut self, op: usize, changes: Vec<Planned>, has_value: bool) {
        world::note(|| format!("commit {op}: {changes:?}"));
        (self.writes[op].changes, self.writes[op].has_value) = (changes, has_value);
    }

    /// Gives the commit that has just passed its commit point, if any.
    pub(super) fn pending_changed(&mut self, request: &Request, old: Option<&str>, new: Option<&str>) -> Option<usize> {
        if let Intent::Revoke { abandon_commit: true } = self.intent(request.call) {
            world::count(Count::CommitAbandoned);
            self.commits.abandoned.extend(self.commits.pending);
        } else if let Some(old) = old {
            self.require_finished(old, "`pending` moved on");
        }
        self.commits.pending = new.and_then(|new| self.commits.directories.get(new).copied());
        require!(self.commits.pending.is_some() == new.is_some(), "{new:?} was committed with nothing staged");
        let op = self.commits.pending?;
        require!(!self.has_unfenced_delete(op), "commit {op} was accepted with a delete that could land late");
        for change in &self.writes[op].changes {
            let mut progress = Progress { op, change: change.clone(), done: false, states: Vec::new() };
            progress.saw(world::object(&change.key).as_deref());
            self.commits.progress.push(progress);
        }
        Some(op)
    }

    fn has_unfenced_delete(&self, op: usize) -> bool {
        !self.deletes_are_fenced && self.writes[op].changes.iter().any(|it| it.step == Step::Delete && !it.retire)
    }

    pub(super) fn require_finished(&self, directory: &str, event: &str) {
        let op = self.commits.directories[directory];
        let left = self.commits.unfinished(op, None).filter(|_| !self.commits.abandoned.contains(&op));
        require!(left.is_none(), "{event} before commit {op} had published {left:?}");
    }

    pub(crate) fn commit_ended(&mut self, op: usize, error: Option<&Error>) {
        if error.is_some_and(|error| error.code() == ErrorCode::UnsafeStore) && self.has_unfenced_delete(op) {
            world::count(Count::DeleteRefused);
            return self.told(op, Told::Refused);
        }
        let told = Told::of(error);
        if error.is_some_and(Error::committed) {
            world::count(Count::CommitCutShort);
            return self.told(op, Told::Done);
        }
        self.told(op, told);
        if told == Told::Done {
            world::count(Count::CommitDone);
            let left = self.commits.unfinished(op, None);
            require!(left.is_none(), "commit {op} was reported done before it had published {left:?}");
        }
    }

    pub(super) fn final_key_changed(&mut self, change: &Change) {
        let (request, after) = (change.request, change.after.as_deref());
        let key = &request.key;
        // The probe for the right to delete names a key that never exists.
        if change.before.is_none() && after.is_none() && key.contains('.') {
            return;
        }
        require!(change.guard != Guard::None, "{key} was changed under no condition that the store honours");
        let commits = &self.commits;
        let explains = |it: &Progress| {
            it.change.key == *key
                && match after {
                    None => it.change.step == Step::Delete,
                    Some(object) => {
                        op_of(object) == Some(it.op)
                            && it.change.step != Step::Delete
                            && object.body == it.change.body
                            && object.header("content-encoding") == it.change.encoding
                    }
                }
        };
        let in_turn = commits.progress.iter().position(|it| {
            explains(it) && commits.pending == Some(it.op) && commits.unfinished(it.op, Some(it.change.step)).is_none()
        });
        if let Some(index) = in_turn {
            let Progress { op, done, .. } = &mut self.commits.progress[index];
            *done = true;
            let write = &self.writes[*op];
            if self.books[&write.key].terms[&write.token].process != request.sender {
                world::count(Count::CommitRecovered);
            }
            world::count(match after {
                None => Count::PublishedDeletion,
                Some(_) if request.copy_from.is_some() => Count::PublishedByCopy,
                Some(_) => Count::PublishedByPut,
            });
        } else {
            // The stated limit: a request made while its commit was pending can land later, if the key is back in that
            // state or the store ignores the condition. Of deletions, only a retirement may then remove an object.
            let unfenced = after.is_none() && change.before.is_some() && change.guard == Guard::Ignored;
            let late = |it: &Progress| commits.pending != Some(it.op) && it.states.contains(&request.condition);
            let excused = commits.progress.iter().any(|it| explains(it) && late(it) && (!unfenced || it.change.retire));
            require!(excused, "{key} got a change that is uncommitted, altered, out of order or stale");
            world::count(Count::LatePublication);
        }
        let Commits { pending, progress, .. } = &mut self.commits;
        progress.iter_mut().filter(|it| *pending == Some(it.op) && it.change.key == *key).for_each(|it| it.saw(after));
    }
}
