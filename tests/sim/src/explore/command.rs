//! The command line of `./dev explore`.

#![allow(clippy::disallowed_methods, reason = "the time taken is in real time")]

use super::{Bounds, Findings, Mode, SCENARIOS, STORES, Scenario, Schedule, explore, replay};
use std::fmt;
use std::io::Write;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::time::Instant;

const USAGE: &str = "Usage: ./dev explore [SCENARIO...] [--quick] [--threads N]
       ./dev explore [SCENARIO...] [--clients N] [--faults N] [--store NAME] [--rough] [--in-order]
                     [--compare] [--replay SCHEDULE]

With no bounds, it plays the whole plan in docs/simulator.md, which takes minutes. --quick takes seconds.
Any option below replaces the plan, and the bounds that you leave out have their defaults.

  --clients N        2 (the default) or 3
  --faults N         The most faults in a schedule. The default is 2, and each one costs many times more.
  --store NAME       The store's model. The default is aws.
  --rough            Dropped calls and outages are faults too.
  --in-order         Each client hears its answers in the order in which it asked.
  --compare          Also play with no reduction, and require the same outcomes.
  --replay SCHEDULE  Print the trace of one schedule. It needs the bounds that it was found with.";

/// Each line of a plan holds the arguments of some searches.
const PLANS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/plans");

#[derive(Default)]
struct Options {
    scenarios: Vec<&'static Scenario>,
    wants_help: bool,
    is_quick: bool,
    threads: u64,
    /// Those that were asked for in place of the plan's, for each scenario.
    bounds: Option<Bounds>,
    compares: bool,
    replay: Option<Schedule>,
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>, threads: u64) -> Result<Self, String> {
        let mut options = Self { threads, ..Self::default() };
        while let Some(word) = arguments.next() {
            let mut number = |range: RangeInclusive<u32>| {
                let number = arguments.next().and_then(|text| text.parse().ok()).filter(|it| range.contains(it));
                number.ok_or_else(|| format!("{word} needs a whole number from {} to {}.", range.start(), range.end()))
            };
            match word.as_str() {
                "--quick" => options.is_quick = true,
                "--threads" => options.threads = number(1..=256)?.into(),
                "--clients" => options.bounds().clients = number(2..=3)? as usize,
                "--faults" => options.bounds().faults = number(0..=9)?,
                "--rough" => options.bounds().is_rough = true,
                "--in-order" => options.bounds().is_in_order = true,
                "--store" => {
                    let (name, names) = (arguments.next().unwrap_or_default(), STORES.map(|(name, _)| name).join(", "));
                    let store = STORES.into_iter().find(|(known, _)| *known == name);
                    options.bounds().store = store.ok_or_else(|| format!("--store needs one of {names}."))?;
                }
                "--compare" => options.compares = true,
                "--replay" => {
                    let schedule = arguments.next().and_then(|text| text.parse().ok());
                    options.replay =
                        Some(schedule.ok_or("--replay needs a schedule as a failure prints it, like 4:1,9:2.")?);
                }
                "--help" | "-h" => options.wants_help = true,
                _ => {
                    let scenario = SCENARIOS.iter().find(|scenario| scenario.name == word);
                    options
                        .scenarios
                        .push(scenario.ok_or_else(|| format!("There is no scenario or option {word:?}."))?);
                }
            }
        }
        if options.compares || options.replay.is_some() {
            options.bounds();
        }
        match options {
            Self { is_quick: true, bounds: Some(_), .. } => Err("--quick has bounds of its own.".to_owned()),
            Self { replay: Some(_), .. } if options.scenarios.len() != 1 => {
                Err("--replay needs one scenario.".to_owned())
            }
            _ => Ok(options),
        }
    }

    fn bounds(&mut self) -> &mut Bounds {
        self.bounds.get_or_insert(Bounds::of(&SCENARIOS[0], 2, 2))
    }

    /// Each with whether it is compared with the unreduced search.
    fn searches(&self) -> Result<Vec<(Bounds, bool)>, String> {
        let is_chosen = |bounds: &Bounds| self.scenarios.iter().any(|it| it.name == bounds.scenario.name);
        let (mut searches, takes_all) = (Vec::new(), self.scenarios.is_empty());
        if let Some(bounds) = self.bounds {
            searches.extend(SCENARIOS.iter().map(|scenario| (Bounds { scenario, ..bounds }, self.compares)));
        } else {
            let path = format!("{PLANS}/{}.txt", if self.is_quick { "quick" } else { "full" });
            let plan = std::fs::read_to_string(&path).map_err(|error| format!("{path} cannot be read: {error}"))?;
            for line in plan.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let mut options = Self::parse(line.split_whitespace().map(str::to_owned), self.threads)?;
                options.bounds();
                searches.extend(options.searches()?);
            }
        }
        searches.retain(|(bounds, _)| is_chosen(bounds) || takes_all && bounds.fits_store());
        match searches.iter().find(|(bounds, _)| !bounds.fits_store()) {
            Some((it, _)) => {
                Err(format!("The scenario {} needs something that {} lacks.", it.scenario.name, it.store.0))
            }
            None if searches.is_empty() => Err("The plan leaves those scenarios out. Give them bounds.".to_owned()),
            None => Ok(searches),
        }
    }
}

/// As the arguments that ask for them.
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, store, rough) = (self.scenario.name, self.store.0, if self.is_rough { " --rough" } else { "" });
        let in_order = if self.is_in_order { " --in-order" } else { "" };
        f.pad(&format!("{name} --store {store} --clients {} --faults {}{rough}{in_order}", self.clients, self.faults))
    }
}

/// The number of schedules, or what to say of a failure.
fn search(bounds: Bounds, compares: bool, threads: u64) -> Result<u64, String> {
    let began = Instant::now();
    // A search can take minutes, so say which is under way.
    print!("{bounds:<70}");
    let _ = std::io::stdout().flush();
    let Findings { schedules, pruned, outcomes, failure } =
        explore(bounds, if compares { Mode::Recorded } else { Mode::Reduced }, threads);
    if let Some(failure) = failure {
        let (trace, outcome) = replay(bounds, &failure.schedule).unwrap_or((String::new(), Ok(())));
        let why = outcome.err().unwrap_or_else(|| "it passed on replay, so a run is not deterministic".to_owned());
        return Err(format!(
            "\n{trace}\nThe scenario {} FAILED: {why}\nThis is its shortest failing schedule. Faults: {}. Moves: {}.\n\
             Replay it with: ./dev explore {bounds} --replay {}",
            bounds.scenario.name, failure.faults, failure.steps, failure.schedule
        ));
    }
    let mut remark = format!(" {pruned} pruned");
    if compares {
        let all = explore(bounds, Mode::Unreduced, threads);
        if all.failure.is_some() || all.outcomes != outcomes {
            let found = if all.failure.is_some() { "a failure" } else { "other outcomes" };
            return Err(format!("\nThe reduction FAILED: without it, {bounds} has {found}."));
        }
        remark = format!(", with the same {} outcomes as all {} orders", outcomes.len(), all.schedules);
    }
    println!("{:>6.1} s {schedules:>8} schedules{remark}", began.elapsed().as_secs_f64());
    Ok(if compares { 0 } else { schedules })
}

/// What to print, as an error if a schedule failed.
type Verdict = Result<String, String>;

fn replay_one(bounds: Bounds, schedule: &Schedule) -> Result<Verdict, String> {
    let (trace, outcome) = replay(bounds, schedule).ok_or_else(|| {
        format!("{bounds} has no schedule {schedule}. Check both, or search again if the code has changed.")
    })?;
    Ok(match outcome {
        Ok(()) => Ok(format!(
            "{trace}\nThe schedule {schedule} of {bounds} passed.\n\
             That shows no fix, since a change to the code renumbers the schedules. Search again: ./dev explore {bounds}"
        )),
        Err(why) => Err(format!("{trace}\nFAILED: {why}")),
    })
}

fn search_all(searches: Vec<(Bounds, bool)>, threads: u64) -> Verdict {
    let began = Instant::now();
    let schedules = searches.into_iter().map(|(bounds, compares)| search(bounds, compares, threads));
    let schedules = schedules.sum::<Result<u64, _>>()?;
    Ok(format!(
        "\nNo schedule failed: {schedules} in {:.1} s, besides any that were compared.",
        began.elapsed().as_secs_f64()
    ))
}

fn run(options: Options) -> Result<Verdict, String> {
    if options.wants_help {
        let scenarios = SCENARIOS.iter().map(|scenario| format!("  {:<11}{}", scenario.name, scenario.about));
        return Ok(Ok(format!("{USAGE}\n\nScenarios:\n{}", scenarios.collect::<Vec<_>>().join("\n"))));
    }
    let searches = options.searches()?;
    match &options.replay {
        Some(schedule) => replay_one(searches[0].0, schedule),
        None => Ok(search_all(searches, options.threads)),
    }
}

pub fn main(arguments: impl Iterator<Item = String>, threads: u64) -> ExitCode {
    match Options::parse(arguments, threads).and_then(run) {
        Ok(verdict) => {
            println!("{}", verdict.as_ref().unwrap_or_else(|failure| failure));
            ExitCode::from(u8::from(verdict.is_err()))
        }
        Err(problem) => {
            eprintln!("{problem}\n\"./dev explore --help\" lists the options and scenarios.");
            ExitCode::from(2)
        }
    }
}
