// One wasm instance serves every request in an isolate, and workerd ends requests without telling it.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { startWorker } from "../support/workerd.mjs";

/** What each request of the fixture holds at least. Memory grows by pages, so a leak shows only against this. */
const BALLAST_BYTES = 16_000;

const minio = await startMinio();
after(() => minio.stop());

async function start(t, S3) {
  const entry = new URL("fixtures/lifecycle-worker.mjs", import.meta.url);
  const worker = await startWorker(entry, { vars: S3 ? { S3 } : {} });
  t.after(() => worker.stop());
  return (route, input = {}) => worker.json(`/${route}`, input);
}

async function repeat(count, atOnce, action) {
  let next = 0;
  const lane = async () => {
    while (next < count) await action(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
}

test("after 1,000 requests that end with a lease held, the next works and memory has not grown with them", async (t) => {
  const call = await start(t, (await minio.newBucket()).options);
  const leaveHeld = async (name) => assert.deepEqual(await call("leaveHeld", { name }), { held: true });

  // More at once than later, so that the high-water mark is set here.
  await repeat(300, 32, (index) => leaveHeld(`early-${index}`));
  const early = await call("stats");
  await repeat(700, 4, (index) => leaveHeld(`late-${index}`));

  assert.deepEqual(await call("add", { name: "next" }), { count: 1 });
  assert.deepEqual(await call("add", { name: "late-0" }), { error: "BUSY" });
  const { bytes, ...counts } = await call("stats");
  assert.deepEqual(counts, { instances: 1, traps: 0, abandoned: 0 });
  // The client remembers a few hundred bytes of each name, up to its limit.
  assert.ok(bytes - early.bytes < (700 * BALLAST_BYTES) / 10, `from ${early.bytes} to ${bytes} bytes`);
});

test("operations whose requests ended are swept, and their memory is used again", async (t) => {
  const WAVE = 40;
  const proxy = await startProxy(await minio.newBucket());
  t.after(() => proxy.stop());
  proxy.rule({ key: "leases/cut-off", answer: "hang" });
  const call = await start(t, proxy.options);
  assert.deepEqual(await call("add", { name: "next" }), { count: 1 });
  const before = await call("stats");

  const sizes = [];
  for (let wave = 1; wave <= 4; wave++) {
    await repeat(WAVE, 4, (index) => call("leaveMidOperation", { name: `cut-off-${index}` }));
    // Time alone frees none: other operations must see their own timers fire. Fewer than 16 may be left.
    await until("the wave to be freed", async () => {
      await call("skipAhead", { ms: 60_000 });
      await call("inspect", { name: "next" });
      return (await call("stats")).abandoned > wave * WAVE - 16;
    });
    const { bytes } = await call("stats");
    sizes.push(bytes);
  }
  assert.ok(sizes[0] > before.bytes, "a wave must be big enough to show in the memory");
  assert.ok(sizes[3] - sizes[0] < WAVE * BALLAST_BYTES, `${sizes} bytes`);
  assert.deepEqual(await call("add", { name: "next" }), { count: 2 });
  assert.equal((await call("stats")).instances, 1);
});

test("after each of many traps the next request works, in a memory of the same size", async (t) => {
  const call = await start(t);
  const sizes = new Set();
  for (let round = 1; round <= 20; round++) {
    assert.deepEqual(await call("trapInRead", { name: "counter" }), { error: "UNAVAILABLE" });
    assert.deepEqual(await call("add", { name: "counter" }), { count: round });
    const { traps, instances, bytes } = await call("stats");
    assert.deepEqual([traps, instances], [round, round + 1]);
    sizes.add(bytes);
  }
  assert.equal(sizes.size, 1);
  assert.match(await call("whyItTrapped", { name: "counter" }), /^panicked at \S+\.rs:.*already borrowed/s);
});

test("a trap in a write is OUTCOME_UNKNOWN, and the lease is still given back", async (t) => {
  const call = await start(t);
  assert.deepEqual(await call("trapInWrite", { name: "counter" }), { error: "OUTCOME_UNKNOWN" });
  assert.equal((await call("stats")).traps, 1);
  assert.deepEqual(await call("add", { name: "counter" }), { count: 1 });
});

test("another request's write that is in flight during a trap is OUTCOME_UNKNOWN, and is not lost", async (t) => {
  const proxy = await startProxy(await minio.newBucket());
  t.after(() => proxy.stop());
  const call = await start(t, proxy.options);
  const valueWrite = proxy.rule({ method: "PUT", key: "leases/counter", nth: 2, hold: true });
  const bystander = call("add", { name: "counter" });
  await valueWrite.arrived;
  assert.deepEqual(await call("trapInRead", { name: "other" }), { error: "UNAVAILABLE" });
  await valueWrite.deliver();

  assert.deepEqual(await bystander, { error: "OUTCOME_UNKNOWN" });
  assert.deepEqual(await call("add", { name: "counter" }), { count: 2 });
});
