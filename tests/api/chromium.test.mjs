// The same programs on Chromium's navigator.locks and on ours. LOCK_SEEDS=500 runs more of them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, describe, test } from "node:test";
import { Leases, memory, s3 } from "bucket-lease";
import { lockManager } from "bucket-lease/web-locks";
import { openPage, startBrowser } from "../support/browser.mjs";
import { startMinio } from "../support/servers.mjs";
import { oddCalls } from "./calls.mjs";
import { CLIENTS, randomProgram, runProgram } from "./programs.mjs";

const SEEDS = Number(process.env.LOCK_SEEDS ?? 16);
const STEPS = 24;

const minio = await startMinio();
after(() => minio.stop());
// A program that has failed leaves waiters polling, which would hang the run.
after(() => void setTimeout(() => process.exit(1), 30_000).unref());
const programs = Array.from({ length: SEEDS }, (_, seed) => randomProgram(seed, STEPS));
const chromium = await inChromium();

async function inChromium() {
  // Web Locks need a secure context, which loopback is.
  const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const browser = await startBrowser();
  try {
    const { page } = await openPage(browser, `http://127.0.0.1:${server.address().port}/`);
    const runs = [];
    for (const steps of programs) {
      runs.push(await page.evaluate(`(${runProgram})(${JSON.stringify(steps)}, [navigator.locks])`));
    }
    return { runs, oddCalls: await page.evaluate(`(${oddCalls})(navigator.locks)`) };
  } finally {
    await browser.close();
    server.close();
  }
}

// No lock runs out, however slow the machine.
const managerOf = (leases) => lockManager(leases, { ttl: "1h" });
const clientOf = (store) => new Leases({ store, timeout: "60s" });

async function compareOneClient(seed, store) {
  const [expected, leases] = [chromium.runs[seed], clientOf(store)];
  const managers = Array.from({ length: seed % 2 ? CLIENTS : 1 }, () => managerOf(leases));
  assert.deepEqual(await runProgram(programs[seed], managers, { expected }), expected);
}

/**
 * Readers of different clients start in any order, and a holder may hear of a steal only as it releases. Others learn how
 * many readers share a record only as it is renewed.
 */
async function compareClients(seed, store) {
  const expected = structuredClone(chromium.runs[seed]);
  for (const { state } of expected.trace) state.held = [...new Set(state.held)];
  const managers = Array.from({ length: CLIENTS }, () => managerOf(clientOf(store)));
  // A client shows its own requests before they have their places, which is too soon for the next step.
  const outsider = managerOf(clientOf(store));
  const isRepeat = (lock, at, all) => lock.mode === "shared" && all.slice(0, at).some(({ name }) => name === lock.name);
  const query = () => outsider.query().then((all) => ({ ...all, held: all.held.filter((...it) => !isRepeat(...it)) }));
  const actual = await runProgram(programs[seed], managers, { expected, hearsOfSteals: false, observer: { query } });
  const promised = ({ trace }) =>
    trace.map(({ step, calls, state }) => ({ step, state, calls: calls.toSorted((a, b) => a.client - b.client) }));
  assert.deepEqual(promised(actual), promised(expected));
  assert.deepEqual(actual.outcomes, expected.outcomes);
}

test("the programs meet every kind of ending, and queues of both modes", () => {
  const endings = new Set(chromium.runs.flatMap(({ outcomes }) => outcomes.map((text) => text.split(" ")[0])));
  assert.deepEqual([...endings].sort(), [
    "AbortError",
    "NotSupportedError",
    "RangeError",
    "TypeError",
    "result",
    "unavailable",
  ]);
  const steps = chromium.runs.flatMap(({ trace }) => trace);
  assert.ok(steps.some(({ step, state }) => step.requests?.[0].steal && state.pending.length > 1));
  assert.ok(steps.some(({ step, calls }) => !step.requests && calls.length > 2));
  assert.ok(steps.some(({ step, state }) => "abort" in step && state.pending.length > 1));
});

test("odd calls end as in Chromium", async () => {
  assert.deepEqual(await oddCalls(managerOf(clientOf(memory()))), chromium.oddCalls);
});

describe("random programs end as in Chromium", { concurrency: 16 }, () => {
  for (const seed of programs.keys()) {
    test(`seed ${seed}, one client`, () => compareOneClient(seed, memory()));
    test(`seed ${seed}, several clients`, () => compareClients(seed, memory()));
    if (seed % 8 > 0) continue;
    const onMinio = async () => s3((await minio.newBucket()).options);
    test(`seed ${seed}, one client, MinIO`, async () => compareOneClient(seed, await onMinio()));
    test(`seed ${seed}, several clients, MinIO`, async () => compareClients(seed, await onMinio()));
  }
});
