//! One way through a scenario's choices. The core's futures cannot be copied, so each way is played from the start.

use super::moves::Move;
use std::fmt;
use std::str::FromStr;

/// The steps at which a schedule takes another move than the first on offer, and which.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Schedule(Vec<(u32, u8)>);

/// A schedule as far as some step. The lesser of two has fewer faults, or else fewer steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prefix {
    pub faults: u32,
    pub steps: u32,
    pub schedule: Schedule,
}

impl Prefix {
    fn take(&mut self, index: usize, chosen: Move) {
        if index > 0 {
            self.schedule.0.push((self.steps, index.try_into().expect("few moves are on offer")));
        }
        self.steps += 1;
        self.faults += u32::from(chosen.is_fault());
    }
}

#[derive(Default)]
pub(super) struct Path {
    given: Prefix,
    /// It leaves out orders that another path stands for.
    prunes: bool,
    pub(super) taken: Prefix,
    /// A sleep set: moves that another path takes earlier, with nothing in between that could tell the difference.
    asleep: Vec<Move>,
    /// The ways that it has passed by since the end of `given`.
    pub(super) branches: Vec<Prefix>,
}

impl Path {
    pub(super) fn new(given: Prefix, prunes: bool) -> Self {
        Self { given, prunes, ..Self::default() }
    }

    /// `None` if other paths cover all that could follow.
    pub(super) fn choose(&mut self, moves: &[Move], commute: impl Fn(Move, Move) -> bool) -> Option<Move> {
        let step = self.taken.steps;
        let index = if step < self.given.steps {
            let given = self.given.schedule.0.iter().find(|(at, _)| *at == step);
            given.map_or(0, |(_, index)| usize::from(*index))
        } else {
            let mut awake = moves.iter().enumerate().filter(|(_, it)| !self.asleep.contains(it));
            let (first, _) = awake.next()?;
            for (index, other) in awake {
                let mut branch = self.taken.clone();
                branch.take(index, *other);
                self.branches.push(branch);
            }
            first
        };
        let chosen = *moves.get(index)?;
        if self.prunes {
            self.asleep.extend(&moves[..index]);
            self.asleep.retain(|other| commute(chosen, *other));
        }
        self.taken.take(index, chosen);
        Some(chosen)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let choices: Vec<_> = self.0.iter().map(|(step, index)| format!("{step}:{index}")).collect();
        f.write_str(&if choices.is_empty() { "0:0".to_owned() } else { choices.join(",") })
    }
}

impl FromStr for Schedule {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let choice =
            |text: &str| text.split_once(':').and_then(|(step, index)| step.parse().ok().zip(index.parse().ok()));
        let choices = text.trim().split(',').map(choice).collect::<Option<Vec<_>>>().ok_or(())?;
        Ok(Self(choices.into_iter().filter(|(_, index)| *index > 0).collect()))
    }
}
