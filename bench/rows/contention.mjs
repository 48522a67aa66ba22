// Many clients and one lease: on MinIO in real time, and in the simulator (contention.rs) on virtual time.
import { sleep } from "../../tests/support/wait.mjs";
import { mean, percent, range, runExample, timed, WORK_MS } from "../measure.mjs";
import { newSlowBucket } from "../slow.mjs";
import { FAIR_CROWDS, fairRow } from "./queue.mjs";

const TTL_MS = 2_000;
const TAKEOVER_MARGIN_MS = 1_200;
const CROWDS = [
  { waiters: 2, runs: 20, requests: 5, working: 0.35, throttledRequests: 6 },
  { waiters: 32, runs: 4, requests: 13, working: 0.25, throttledRequests: 19 },
  { waiters: 256, runs: 1, requests: 30, working: 0.42, throttledRequests: 56 },
];

const list = (items, show) => items.map(show).join(", ");
const requestsOf = (results) => `${list(results, ({ requests }) => requests.toPrecision(3))} requests`;

function crowdRow(measure, results) {
  const shares = (items) => `work running ${list(items, ({ working }) => percent(working))}`;
  return {
    measure,
    target: `≤ ${list(CROWDS, ({ requests }) => requests)} requests; ${shares(CROWDS).replace("ing ", "ing ≥ ")}`,
    measured: `${requestsOf(results)}; ${shares(results)}`,
    met: CROWDS.every((target, at) => results[at].requests <= target.requests && results[at].working >= target.working),
  };
}

function takeoverRow(measure, ms) {
  return {
    measure,
    target: `≤ ttl + ${TAKEOVER_MARGIN_MS / 1000} s`,
    measured: `ttl + ${((ms - TTL_MS) / 1000).toFixed(2)} s`,
    met: ms <= TTL_MS + TAKEOVER_MARGIN_MS,
  };
}

export async function simulated() {
  const lines = await runExample("contention");
  const on = (store) =>
    CROWDS.map(({ waiters }) => lines.find((line) => line.store === store && line.waiters === waiters && !line.fair));
  return [
    {
      ...crowdRow("2, 32 and 256 waiters each acquiring once, simulated", on("s3")),
      curves: lines.filter((line) => line.store && !line.fair),
    },
    {
      measure: "2, 32 and 256 waiters at one write a second per key, simulated",
      target: `≤ ${list(CROWDS, ({ throttledRequests }) => throttledRequests)} requests`,
      measured: requestsOf(on("r2")),
      met: on("r2").every(({ requests }, at) => requests <= CROWDS[at].throttledRequests),
    },
    fairRow(
      "32 and 256 fair waiters, simulated",
      FAIR_CROWDS.map(({ waiters }) =>
        lines.find((line) => line.store === "s3" && line.waiters === waiters && line.fair),
      ),
    ),
    takeoverRow("A polling waiter replaces a dead holder (ttl 2 s), simulated", lines.at(-1).takeoverMs),
  ];
}

export async function waiters() {
  const bucket = await newSlowBucket();
  const results = [];
  for (const { waiters, runs } of CROWDS) {
    const shares = [];
    const { requests } = await bucket.counting(async () => {
      for (const run of range(runs)) {
        const clients = range(waiters).map(() => bucket.newClient());
        const turn = (leases) => leases.withLease(`crowd-${waiters}-${run}`, { wait: "10m" }, () => sleep(WORK_MS));
        shares.push((waiters * WORK_MS) / (await timed(() => Promise.all(clients.map(turn)))));
      }
    });
    results.push({ requests: requests / runs / waiters, working: mean(shares) });
  }
  return crowdRow("2, 32 and 256 waiters each acquiring once, on MinIO", results);
}

export async function takeover() {
  const bucket = await newSlowBucket();
  async function replace(run) {
    // Spread over a second, since the store's dates are in whole seconds.
    await sleep(run * 50);
    const name = `dead-${run}`;
    const lease = await bucket.newClient().acquire(name, { ttl: TTL_MS, autoRenew: false });
    const taken = bucket.newClient().withLease(name, { wait: "1m" }, () => performance.now());
    let lastWrite;
    // Long enough for the waiter to have slowed to its longest interval.
    for (const _ of range(6)) {
      await sleep(TTL_MS / 3);
      lastWrite = performance.now();
      await lease.renew();
    }
    return (await taken) - lastWrite;
  }
  const ms = mean(await Promise.all(range(20).map(replace)));
  return takeoverRow("A polling waiter replaces a dead holder (ttl 2 s), on MinIO", ms);
}
