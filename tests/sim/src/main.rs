//! Runs a range of seeds, and reports the first that fails or what was reached. With `explore`, explores instead.

#![allow(clippy::disallowed_methods, reason = "progress and rates are in real time")]

use bucket_lease_sim::counts::{ALL, Counts};
use bucket_lease_sim::{explore, run_seed};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const USAGE: &str = "Usage: ./dev sim [--from SEED] [--seeds N] [--threads N] [--trace]";
/// Enough to reach the rarest count many times over.
const SEEDS_THAT_REACH_ALL: u64 = 10_000;
const MAX_THREADS: u64 = 256;
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

struct Options {
    from: u64,
    seeds: u64,
    threads: u64,
    trace: bool,
}

fn cores() -> u64 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64).min(MAX_THREADS)
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Self, String> {
        let mut options = Self { from: 0, seeds: SEEDS_THAT_REACH_ALL, threads: cores(), trace: false };
        while let Some(flag) = arguments.next() {
            let (setting, range) = match flag.as_str() {
                "--from" => (&mut options.from, 0..=u64::MAX / 4),
                "--seeds" => (&mut options.seeds, 1..=u64::MAX / 4),
                "--threads" => (&mut options.threads, 1..=MAX_THREADS),
                "--trace" => {
                    options.trace = true;
                    continue;
                }
                _ => return Err(format!("There is no option {flag:?}.")),
            };
            let number = arguments.next().and_then(|text| text.replace(['_', ','], "").parse().ok());
            *setting = number
                .filter(|number| range.contains(number))
                .ok_or_else(|| format!("{flag} needs a whole number from {} to {}.", range.start(), range.end()))?;
        }
        Ok(options)
    }
}

#[derive(Default)]
struct Tally {
    passed: u64,
    requests: u64,
    counts: Counts,
    /// A sum, so that it does not depend on the order of the seeds.
    trace_hash: u64,
    failed: Option<u64>,
    shown_at: Duration,
}

/// Seeds are handed out in order and each is finished, so the lowest failure is the same for any number of threads.
fn run(options: &Options, began: Instant) -> Tally {
    let (next, tally) = (AtomicU64::new(options.from), Mutex::new(Tally::default()));
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Relaxed)).filter(|seed| seed - options.from < options.seeds) {
            let report = run_seed(seed, options.trace);
            let mut tally = tally.lock().unwrap();
            if report.outcome.is_err() {
                tally.failed = Some(tally.failed.unwrap_or(seed).min(seed));
            }
            if tally.failed.is_some() {
                return;
            }
            print!("{}", report.trace);
            tally.passed += 1;
            tally.requests += report.requests;
            tally.counts.add(&report.counts);
            tally.trace_hash = tally.trace_hash.wrapping_add(report.trace_hash);
            if began.elapsed() > tally.shown_at + PROGRESS_EVERY {
                tally.shown_at = began.elapsed();
                let rate = tally.passed as f64 / tally.shown_at.as_secs_f64();
                eprintln!("{} of {} seeds, {rate:.0} a second", tally.passed, options.seeds);
            }
        }
    };
    std::thread::scope(|scope| (0..options.threads).for_each(|_| drop(scope.spawn(work))));
    tally.into_inner().unwrap()
}

fn print_counts(counts: &Counts) {
    for group in ALL.chunk_by(|one, other| one.1 == other.1) {
        println!("\n{}", group[0].1);
        group.iter().for_each(|(count, _, text)| println!("{:>12}  {text}", counts.get(*count)));
    }
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1).peekable();
    if arguments.next_if_eq("explore").is_some() {
        return explore::command::main(arguments, cores());
    }
    let options = match Options::parse(arguments) {
        Ok(options) => options,
        Err(problem) => {
            eprintln!("{problem}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    let began = Instant::now();
    let Tally { passed, requests, counts, trace_hash, failed, .. } = run(&options, began);
    if let Some(seed) = failed {
        let report = run_seed(seed, true);
        let why = report.outcome.err().unwrap_or_else(|| "it passed on replay, so a run is not deterministic".into());
        println!("{}\nSeed {seed} FAILED: {why}\nReplay it with: ./dev sim --from {seed} --seeds 1", report.trace);
        return ExitCode::FAILURE;
    }
    if !options.trace {
        print_counts(&counts);
    }
    let seconds = began.elapsed().as_secs_f64();
    println!(
        "\n{passed} seeds from {} passed: {requests} requests, {seconds:.1} s, {:.0} seeds a second, hash {trace_hash:016x}",
        options.from,
        passed as f64 / seconds
    );
    let missed: Vec<_> = ALL.iter().filter(|(count, ..)| counts.get(*count) == 0).map(|(.., text)| text).collect();
    if passed >= SEEDS_THAT_REACH_ALL && !missed.is_empty() {
        println!("FAILED: these were never reached: {missed:?}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
