//! Steps and progress: what each attempt must find, and what it may store.

use super::record::Record;
use super::{Judge, expect_named, require};
use crate::counts::Count;
use crate::world::{self, Request};
use bucket_lease::{Error, ErrorCode};
use std::collections::BTreeMap;

/// What one unfinished job has stored. Results and progress are numbers of [`Save`]s.
#[derive(Clone, Default)]
pub(super) struct Work {
    fingerprint: Option<u64>,
    steps: BTreeMap<&'static str, usize>,
    progress: Option<usize>,
}

/// One name's unfinished jobs, by period. A record has room for one, but the others' steps were done all the same.
#[derive(Default)]
pub(super) struct Unfinished {
    jobs: BTreeMap<Option<u64>, Work>,
    /// The latest period at each `forget_with_steps`, and its time.
    forgotten: Vec<(Option<u64>, u64)>,
}

/// One result of a step's work, or one value of progress.
pub(super) struct Save {
    key: String,
    token: u64,
    step: Option<&'static str>,
    landed: bool,
    refused: bool,
}

impl Unfinished {
    pub(super) fn latest_period(&self) -> Option<u64> {
        *self.jobs.keys().next_back()?
    }

    pub(super) fn latest_period_since(&self, time: u64) -> Option<u64> {
        let forgotten = self.forgotten.iter().filter(|(_, at)| *at >= time).map(|(period, _)| *period);
        forgotten.fold(self.latest_period(), Option::max)
    }

    /// What an attempt goes on from.
    pub(super) fn work_for(&self, period: Option<u64>, fingerprint: Option<u64>) -> Work {
        let work = self.jobs.get(&period).cloned().unwrap_or_default();
        let owners = work.fingerprint.zip(fingerprint);
        require!(owners.is_none_or(|(theirs, mine)| theirs == mine), "a run began on another fingerprint's steps");
        Work { fingerprint: work.fingerprint.or(fingerprint), ..work }
    }

    pub(super) fn finished(&mut self, period: Option<u64>) {
        self.jobs.retain(|other, _| *other > period);
    }

    pub(super) fn repaired(&mut self) {
        if self.jobs.remove(&None).is_some() {
            world::count(Count::StepsRepaired);
        }
    }

    pub(super) fn forget(&mut self) {
        if let Some((period, _)) = std::mem::take(&mut self.jobs).pop_last() {
            world::count(Count::StepsForgotten);
            self.forgotten.push((period, world::now()));
        }
    }
}

impl Judge {
    /// Whatever a new version adds to the saved work must be its holder's own, and new.
    pub(super) fn judge_saved(&mut self, request: &Request, before: Option<&Record>, next: &Record) {
        let key = &request.key;
        for number in next.saves().filter(|number| before.is_none_or(|it| it.saves().all(|old| old != *number))) {
            let save = &mut self.saves[number];
            let in_term = before.is_some_and(|before| before.token == save.token && before.holder.is_some());
            require!(in_term && next.token == save.token && *key == save.key, "P2: save {number} landed out of term");
            require!(!save.landed && !save.refused, "P3: save {number} landed twice, or after it was refused");
            save.landed = true;
            let (step, token) = (save.step, save.token);
            let term = self.stored_term(key, token);
            match step {
                Some(name) => require!(term.work.steps.insert(name, number).is_none(), "step {name} was stored again"),
                None => term.work.progress = Some(number),
            }
            let (period, work) = (term.period, term.work.clone());
            let unfinished = &mut self.book(key).unfinished;
            if unfinished.latest_period().is_some_and(|latest| Some(latest) < period) {
                world::count(Count::StepsReplaced);
            }
            unfinished.jobs.insert(period, work);
        }
    }

    /// The number to store as the result of `step`, whose work is starting, or else as progress.
    pub(crate) fn new_save(&mut self, key: &str, token: u64, step: Option<&'static str>) -> usize {
        // Within one term, a write whose caller was dropped can have landed unseen.
        let stored = step.and_then(|name| self.term(key, token).work.steps.get(name).copied());
        require!(stored.is_none_or(|it| self.saves[it].token == token), "the work of stored step {step:?} ran again");
        self.saves.push(Save { key: key.to_owned(), token, step, landed: false, refused: false });
        self.saves.len() - 1
    }

    /// `own` is what this call's work returned, if it ran.
    pub(crate) fn step_given(&mut self, key: &str, token: u64, name: &str, given: usize, own: Option<usize>) {
        let stored = self.term(key, token).work.steps.get(name).copied();
        require!(stored == Some(given), "step {name} gave {given}, and its stored result is {stored:?}");
        world::count(match own {
            Some(own) if own == given => Count::StepStored,
            Some(_) => Count::StepOvertaken,
            None => Count::StepReplayed,
        });
    }

    pub(crate) fn progress_given(&mut self, key: &str, token: u64, given: Option<usize>) {
        let stored = self.term(key, token).work.progress;
        require!(given == stored, "a run was given the progress {given:?}, and should have {stored:?}");
        given.inspect(|_| world::count(Count::ProgressResumed));
    }

    pub(crate) fn progress_saved(&mut self, number: usize) {
        require!(self.saves[number].landed, "P3: progress {number} was reported saved, and has not landed");
    }

    pub(crate) fn save_failed(&mut self, number: Option<usize>, error: &Error) {
        expect_named(error, &[ErrorCode::Lost, ErrorCode::Expired, ErrorCode::OutcomeUnknown]);
        let Some(number) = number else { return world::count(Count::StepNotStarted) };
        if error.code() == ErrorCode::OutcomeUnknown {
            return world::count(Count::SaveUnknown);
        }
        world::count(Count::SaveFenced);
        require!(!self.saves[number].landed, "P3: save {number} was reported refused, and has landed");
        self.saves[number].refused = true;
    }
}
