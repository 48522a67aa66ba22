// Thousands of calls at once. In a file of their own, since they share the process's one wasm memory.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, r2, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { startMinio } from "../../support/servers.mjs";
import { never, QUIET } from "../scene.mjs";
import { mockClocks, range, slowBinding } from "./support.mjs";

const memories = [];
WebAssembly.Instance = class extends WebAssembly.Instance {
  constructor(...parameters) {
    super(...parameters);
    // Node's fetch has wasm of its own.
    if (this.exports.abandon) memories.push(this.exports.memory);
  }
};

function assertLittleMemory(t) {
  assert.equal(memories.length, 1, "a trap would have started a new memory");
  const bytes = memories[0].buffer.byteLength;
  t.diagnostic(`${bytes} bytes of wasm memory`);
  assert.ok(bytes < 16 * 1024 * 1024, `${bytes} bytes`);
}

/** Time passes as this thread computes, and waits are skipped. Hogging it costs a lease, and a stall does not. */
function runOnOwnTime(t) {
  mockClocks(t);
  let before = process.threadCpuUsage();
  let next = setImmediate(function tick() {
    const { user, system } = process.threadCpuUsage(before);
    before = process.threadCpuUsage();
    next = setImmediate(tick);
    t.mock.timers.tick(Math.max(5, Math.round((user + system) / 1000)));
  });
  t.after(() => clearImmediate(next));
}

async function runEachOnce(store, count) {
  const leases = new Leases({ store, timeout: "60s" });
  const run = (index) => leases.once(`key-${index}`, { ttl: "10 min" }, () => index);
  const outcomes = await Promise.all(range(count).map(run));
  assert.equal(outcomes.filter(({ ran, result }, index) => ran && result === index).length, count);
}

test("5,000 waiters on one name do not cost an unrelated short lease", async (t) => {
  runOnOwnTime(t);
  const binding = slowBinding(20);
  let renewals = 0;
  const onEvent = ({ type }) => type === "renewed" && renewals++;
  const leases = new Leases({ store: r2(binding), timeout: "60s", onEvent });
  await leases.acquire("hot", QUIET);
  const short = await leases.acquire("short", { ttl: "3s" });
  const controllers = range(5000).map(() => new AbortController());
  function abortAll() {
    for (const controller of controllers) controller.abort();
  }
  // After a failure they would keep the process alive for all of their wait.
  t.after(abortAll);
  const waiters = controllers.map(({ signal }) =>
    leases.withLease("hot", { wait: "10 min", signal }, never).catch(({ name }) => name),
  );

  while (!short.signal.aborted && renewals < 3) await new Promise((resolve) => setTimeout(resolve, 25));
  assert.deepEqual([short.signal.aborted, await short.release()], [false, true]);
  assert.ok(binding.requests < 50, `${binding.requests} requests`);
  abortAll();
  assert.deepEqual(new Set(await Promise.all(waiters)), new Set(["AbortError"]));
  assertLittleMemory(t);
});

test("more `once` keys than the core takes at a time all succeed on a real store", async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  await runEachOnce(s3({ ...(await minio.newBucket()).options, transport: nodeHttp() }), 600);
});

// MinIO would take too long over these.
test("4,000 `once` keys at once all succeed, in under 16 MiB of wasm memory", async (t) => {
  await runEachOnce(r2(slowBinding(1)), 4000);
  assertLittleMemory(t);
});
