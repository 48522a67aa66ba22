//! A job's steps and progress.

use super::holder::maybe_cancelled;
use crate::counts::Count;
use crate::judge::{judge, require};
use crate::world::{self, one_in, pick, random, sleep};
use bucket_lease::{Error, ErrorCode, Run};
use futures_util::FutureExt;
use futures_util::future::join;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

const NAMES: [&str; 3] = ["charge", "ship", "email"];
/// For work that fails. The core never gives this code to a task.
const WORK_FAILED: ErrorCode = ErrorCode::Conflict;

pub(super) struct Steps<'a> {
    key: &'a str,
    run: &'a Run,
    /// The steps whose results this run has been given.
    done: RefCell<Vec<&'static str>>,
    /// Alive while a step of that name is under way.
    under_way: RefCell<BTreeMap<&'static str, Weak<()>>>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(key: &'a str, run: &'a Run) -> Self {
        let progress = run.progress().expect("progress is a number");
        judge(|judge| judge.progress_given(key, run.token(), progress));
        Self { key, run, done: RefCell::default(), under_way: RefCell::default() }
    }

    /// False if something failed.
    pub(super) async fn take_some(&self) -> bool {
        for name in &NAMES[..pick(&[0, 1, 1, 2, 3])] {
            let succeeded = match random(0..=7) {
                0 | 1 => maybe_cancelled(self.save_progress()).await.unwrap_or(true),
                2 => join(self.step(name), self.step(pick(&NAMES))).await == (true, true),
                // As a timeout around a step would, with another try after it.
                _ => match maybe_cancelled(self.step(name)).await {
                    Some(succeeded) => succeeded,
                    None => self.step(name).await,
                },
            };
            if !succeeded && !one_in(4) {
                return false;
            }
        }
        true
    }

    async fn step(&self, name: &'static str) -> bool {
        let (key, token, own) = (self.key, self.run.token(), Cell::new(None));
        let work = async || {
            require!(!self.done.borrow().contains(&name), "the work of step {name} ran after its result was given");
            require!(self.run.interrupted().now_or_never().is_none(), "step {name} started with no time left");
            let number = judge(|judge| judge.new_save(key, token, Some(name)));
            world::note(|| format!("step {name} works, for save {number}"));
            sleep(random(0..=pick(&[0, 5, 300]))).await;
            own.set(Some(number));
            if one_in(10) { Err(Error::new(WORK_FAILED, "the work failed")) } else { Ok(number) }
        };
        let is_under_way = self.under_way.borrow().get(name).is_some_and(|step| step.strong_count() > 0);
        if is_under_way || self.done.borrow().contains(&name) {
            world::count(Count::StepTwice);
            let code = self.run.step(name, work).await.map_err(|error| error.code());
            require!(code == Err(ErrorCode::Invalid), "step {name} was used twice, and gave {code:?}");
            return true;
        }
        let this = Rc::new(());
        self.under_way.borrow_mut().insert(name, Rc::downgrade(&this));
        match self.run.step(name, work).await {
            Ok(given) => {
                self.done.borrow_mut().push(name);
                judge(|judge| judge.step_given(key, token, name, given, own.get()));
                return true;
            }
            Err(error) if error.code() == WORK_FAILED => {}
            Err(error) => judge(|judge| judge.save_failed(own.get(), &error)),
        }
        false
    }

    async fn save_progress(&self) -> bool {
        let number = judge(|judge| judge.new_save(self.key, self.run.token(), None));
        world::note(|| format!("progress, as save {number}"));
        let saved = self.run.save_progress(&number).await;
        judge(|judge| match &saved {
            Ok(()) => judge.progress_saved(number),
            Err(error) => judge.save_failed(Some(number), error),
        });
        saved.is_ok()
    }
}
