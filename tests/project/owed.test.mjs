// The recipes of docs/jobs.md that finish owed work. TEST_ORDERS sets how many orders meet the killed processes.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Leases, memory, s3 } from "bucket-lease";
import { gate } from "../api/gate.mjs";
import { spawnNode } from "../support/children.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { saveBlock } from "./snippets.mjs";

const PAGE = "docs/jobs.md";
const ORDERS = Number(process.env.TEST_ORDERS ?? 50);
const BATCH = 25;
const recipe = saveBlock(PAGE, "function finishOrders(");

test("the recipe for stuck orders is under 10 lines, backs off, and gives up", async (t) => {
  assert.ok(readFileSync(recipe, "utf8").trimEnd().split("\n").length < 10);
  const { placeOrder, finishOrders } = await import(recipe);
  const store = memory();
  const leases = new Leases({ store });
  const logged = t.mock.method(console, "error", () => {});
  const tries = { broken: [], flaky: [] };
  let minute = 0;
  globalThis.processOrder = ({ id }) => {
    if (tries[id].push(minute) < 3 || id === "broken") throw new Error("down");
  };
  for (const id of Object.keys(tries)) await assert.rejects(placeOrder(leases, { id }), /down/);
  for (minute = 1; minute < 200; minute++) {
    // A little over, since a cooldown allows for the store's whole seconds.
    store.advance(minute === 1 ? "65s" : "60s");
    await finishOrders(leases);
  }
  assert.deepEqual(tries.flaky.length, 3);
  const waits = tries.broken.slice(1).map((at, index) => at - tries.broken[index]);
  const expected = [1, 2, 4, 8, 16, 32, 60];
  assert.ok(waits.length === 7 && waits.every((wait, index) => [0, 1].includes(wait - expected[index])), `${waits}`);
  assert.equal(logged.mock.callCount(), 8, "only attempts that threw are logged");
  const [{ name, abandoned }, ...others] = await Array.fromAsync(leases.unfinished());
  assert.deepEqual([name, abandoned, others], ["order/broken", true, []]);
});

test("the site is built once more for a burst of webhooks, and by the tick after a failure", async () => {
  const { rebuild, rebuildIfOwed } = await import(saveBlock(PAGE, "function rebuild("));
  const leases = new Leases({ store: memory() });
  const build = gate();
  globalThis.buildSite = build.run;
  const first = rebuild(leases);
  await build.started;
  await Promise.all(Array.from({ length: 10 }, () => rebuild(leases)));
  globalThis.buildSite = () => Promise.reject(new Error("down"));
  build.finish();
  await assert.rejects(first, /down/);

  globalThis.buildSite = build.run;
  for (let tick = 0; tick < 2; tick++) await rebuildIfOwed(leases);
  assert.equal(build.runs, 2);
});

test(`${ORDERS} orders finish by the recipe alone while runners are killed, and no stored step runs again`, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const bucket = await minio.newBucket();
  const log = fileURLToPath(new URL("steps.log", recipe));
  let kills = 0;
  function start(ids, life) {
    const args = [JSON.stringify({ recipe, store: bucket.options, log, ids, life })];
    return spawnNode(t, new URL("order-runner.mjs", import.meta.url), { args });
  }
  async function killed(child) {
    const { signal, stderr } = await child.exited;
    assert.equal(signal, "SIGKILL", stderr);
    kills++;
  }

  const ids = Array.from({ length: ORDERS }, (_, index) => String(index));
  for (let from = 0; from < ORDERS; from += BATCH) {
    const batch = ids.slice(from, from + BATCH);
    await killed(start(batch, randomInt(1, 2 * batch.length)));
  }
  const markers = () => bucket.keys("bucket-lease/pending/~owed/");
  const stuck = (await markers()).length;
  assert.ok(stuck > 0);

  const done = until("every order to finish", async () => (await markers()).length === 0, {
    timeout: 120_000 + ORDERS * 500,
    interval: 500,
  });
  async function tickUntilDone() {
    for (;;) {
      // Over three steps, so that no order is in the way of every kill and meets the cap.
      const child = start([], randomInt(4, 40));
      if (await Promise.race([done, child.exited.then(() => false)])) return child.kill();
      await killed(child);
    }
  }
  await Promise.all([tickUntilDone(), tickUntilDone()]);

  const ran = readFileSync(log, "utf8").trimEnd().split("\n").map(JSON.parse);
  const byStep = Object.groupBy(ran, ([id, name]) => `order/${id} ${name}`);
  const orders = await Array.fromAsync(new Leases({ store: s3(bucket.options) }).list({ kind: "once" }));
  assert.equal(orders.length, ORDERS);
  for (const { name, value, runs } of orders) {
    assert.equal(runs.at(-1).outcome, "finished", name);
    for (const [index, step] of ["charge", "ship", "email"].entries()) {
      // A step's result is the token of the attempt that stored it. No later attempt may have run it.
      const tokens = byStep[`${name} ${step}`].map((event) => event.at(-1));
      assert.deepEqual([tokens.filter((token) => token >= value[index]), name, step], [[value[index]], name, step]);
    }
  }
  t.diagnostic(`${kills} kills, ${stuck} stuck orders, ${ran.length - 3 * ORDERS} steps that ran and were not stored`);
});
