// What the rows share.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { spawnNode } from "../tests/support/children.mjs";

export const LATENCY_MS = 20;
/** How long a contended lease is held. */
export const WORK_MS = 50;
/** As many as a commit keeps in flight. */
export const CONCURRENCY = 16;

// The SDK is given its keys and region, and must not look for others.
const SEALED = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_DEFAULTS_MODE: "legacy",
};

export const range = (length) => Array.from({ length }, (_, index) => index);
export const mean = (samples) => samples.reduce((sum, sample) => sum + sample, 0) / samples.length;
export const times = (ratio) => `${ratio.toFixed(2)}×`;
export const percent = (share) => `${Math.round(share * 100)}%`;

export function failuresOf(codes) {
  return codes.length === 0 ? "none failed" : `${codes.length} failed (${[...new Set(codes)].join(", ")})`;
}

export function median(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function inParallel(items, work) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(range(CONCURRENCY).map(worker));
}

/** Gives every contender one turn a round, starting with a different one each time, and their results by name. */
export async function interleave(rounds, names, turn) {
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (const round of range(rounds)) {
    for (const place of range(names.length)) {
      const name = names[(round + place) % names.length];
      results[name].push(await turn(name, round));
    }
  }
  return results;
}

export function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
}

/** Starts a script of processes/. */
export function startProcess(script, args, env = {}) {
  return spawnNode(null, new URL(`processes/${script}.mjs`, import.meta.url), { args, env: { ...SEALED, ...env } });
}

/** The first report of a process, which is then ended. */
export function reportOf(child) {
  return child.next(undefined, { timeout: 600_000 }).finally(() => child.kill());
}

/** Cycles of each lock in turn, after one round to warm up: `ms` and `cpuMs` for one cycle. */
export async function compareCycles(locks, settings, { warmUp, rounds, cycles }) {
  const children = new Map(locks.map((lock) => [lock, startProcess("cycles", [lock, JSON.stringify(settings)])]));
  const turnOf = (count) => (lock) => {
    children.get(lock).send({ cycles: count });
    return children.get(lock).next(undefined, { timeout: 600_000 });
  };
  try {
    await interleave(1, locks, turnOf(warmUp));
    return mapValues(await interleave(rounds, locks, turnOf(cycles)), (turns) => ({
      ms: median(turns.map(({ ms }) => ms)),
      // Not the median, which would leave out the rounds that collect garbage.
      cpuMs: mean(turns.map(({ cpuMs }) => cpuMs)),
    }));
  } finally {
    await Promise.all([...children.values()].map((child) => child.kill()));
  }
}

/** Runs one of the benchmarks in Rust, and gives the objects that it prints. */
export async function runExample(name) {
  const cargo = "run --locked --quiet --profile sim --package bucket-lease-sim --example".split(" ");
  const { stdout } = await promisify(execFile)("cargo", [...cargo, name]);
  return stdout.trim().split("\n").map(JSON.parse);
}
