// The fair queue and read-write locks on MinIO, with a client for each caller.
import { Leases, s3 } from "../../dist/index.js";
import { lockManager } from "../../dist/web-locks.js";
import { sleep, until } from "../../tests/support/wait.mjs";
import { mean, percent, range, startProcess, timed, WORK_MS } from "../measure.mjs";
import { newSlowBucket } from "../slow.mjs";

export const FAIR_CROWDS = [
  { waiters: 32, runs: 4, requests: 14 },
  { waiters: 256, runs: 1, requests: 20 },
];
const WORKING = 0.35;
const FAIR = { wait: "10m", fair: true };
const KILLED = 20;

export function fairRow(measure, results) {
  const list = (show) => results.map(show).join(", ");
  const passed = results.reduce((sum, { passed = 0 }) => sum + passed, 0);
  const order = "passed" in results[0] ? `; ${passed || "none"} out of order` : "";
  return {
    measure,
    target: `≤ 14, 20 requests; work running ≥ ${percent(WORKING)}; none out of order`,
    measured: `${list(({ requests }) => requests.toPrecision(3))} requests; work running ${list(({ working }) => percent(working))}${order}`,
    met:
      passed === 0 &&
      results.every(({ requests, working }, at) => requests <= FAIR_CROWDS[at].requests && working >= WORKING),
  };
}

/** Each asks `apartMs` after the last. One is out of order if it passes a waiter who had a place before it asked. */
async function crowd(bucket, name, waiters, apartMs) {
  const placed = new Set();
  let passed = 0;
  async function turn(index) {
    await sleep(index * apartMs);
    const onEvent = ({ type }) => type === "queued" && placed.add(index);
    const earlier = [...placed];
    await new Leases({ store: s3(bucket.options), checkStore: false, onEvent }).withLease(name, FAIR, () => {
      placed.delete(index);
      passed += earlier.some((other) => placed.has(other));
      return sleep(WORK_MS);
    });
  }
  const ms = await timed(() => Promise.all(range(waiters).map(turn)));
  return { working: (waiters * WORK_MS) / ms, passed };
}

export async function fair() {
  const bucket = await newSlowBucket();
  const rows = [];
  for (const [how, apartMs] of Object.entries({ "all at once": 0, "20 ms apart": 20 })) {
    const results = [];
    for (const { waiters, runs } of FAIR_CROWDS) {
      const each = [];
      const { requests } = await bucket.counting(async () => {
        for (const run of range(runs))
          each.push(await crowd(bucket, `fair-${waiters}-${apartMs}-${run}`, waiters, apartMs));
      });
      const passed = each.reduce((sum, run) => sum + run.passed, 0);
      results.push({ requests: requests / runs / waiters, working: mean(each.map((run) => run.working)), passed });
    }
    rows.push(fairRow(`32 and 256 fair waiters who ask ${how}, on MinIO`, results));
  }
  return rows;
}

export async function killed() {
  const bucket = await newSlowBucket();
  const leases = bucket.newClient();
  const held = await leases.acquire("killed");
  const child = startProcess("fair-waiters", [JSON.stringify(bucket.options), "killed", `${KILLED}`]);
  await until("the waiters to queue", async () => (await leases.waiters("killed")).length === KILLED, {
    interval: 200,
  });
  await child.kill();
  await held.release();
  const ms = await timed(() => bucket.newClient().withLease("killed", FAIR, () => {}));
  return {
    measure: `A fair waiter behind ${KILLED} killed ones`,
    target: "served within 15 s",
    measured: `served in ${(ms / 1000).toFixed(1)} s`,
    met: ms <= 15_000,
  };
}

export async function locks() {
  const bucket = await newSlowBucket();
  const take = (mode) => lockManager(bucket.newClient()).request("lock", { mode }, () => {});
  for (const _ of range(4)) await Promise.all(range(25).map(() => take("shared")));
  const [shared, exclusive] = [
    await bucket.counting(() => take("shared")),
    await bucket.counting(() => take("exclusive")),
  ];
  return {
    measure: "An uncontended shared lock after 100 readers, and the first exclusive one",
    target: "≤ 6 requests",
    measured: `${shared.requests} and ${exclusive.requests} requests`,
    met: Math.max(shared.requests, exclusive.requests) <= 6,
  };
}

/** Crowds on one client, which share a place or a reader's record. */
export async function together() {
  const bucket = await newSlowBucket();
  const leases = bucket.newClient();
  const cost = async (work) => {
    const before = process.cpuUsage();
    const { requests } = await bucket.counting(work);
    const { user, system } = process.cpuUsage(before);
    return { requests, cpuMs: (user + system) / 1000 };
  };
  const turns = (count) =>
    cost(() => Promise.all(range(count).map(() => leases.withLease(`${count}`, FAIR, () => {}))));
  await turns(100);
  const [few, many] = [await turns(30), await turns(300)];

  const [manager, allHold] = [lockManager(leases), Promise.withResolvers()];
  let holding = 0;
  const read = () =>
    manager.request("read", { mode: "shared" }, () => (++holding < 1000 ? allHold.promise : allHold.resolve()));
  const readers = await cost(() => Promise.all(range(1000).map(read)));
  return [
    {
      measure: "300 fair callers on one client",
      target: "≤ 900 requests; at most 12× the CPU of 30",
      measured: `${many.requests} requests; ${(many.cpuMs / few.cpuMs).toFixed(1)}× the CPU of 30`,
      met: many.requests <= 900 && many.cpuMs <= 12 * few.cpuMs,
    },
    {
      measure: "1,000 readers on one client, who hold together and release",
      target: "≤ 20 requests",
      measured: `${readers.requests} requests; ${(readers.cpuMs / 1000).toFixed(1)} s of CPU`,
      met: readers.requests <= 20,
    },
  ];
}
