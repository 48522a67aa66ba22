// Hosts that throw, and Workers at their limits.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Leases, memory } from "bucket-lease";
import { failure, never } from "../api/scene.mjs";
import { ETAG, serve, storeOptions } from "../stores/support.mjs";
import { bundleWorker, latestWorkerd } from "../support/workerd.mjs";
import { KINDS, tryFaults } from "./fixtures/host-faults.mjs";

const bundle = await bundleWorker(new URL("fixtures/hosts-worker.mjs", import.meta.url));
const start = (options) => bundle({ compatibilityFlags: ["nodejs_als"], r2Buckets: [], ...options });
const worker = await start();
after(() => worker.stop());
const call = (route, input = {}) => worker.json(`/${route}`, input);

test("a Worker starts the wasm, and runs it, before its first request", async () => {
  const { instances, traps, finished } = await call("stats");
  assert.deepEqual([instances, traps], [1, 0]);
  assert.ok(finished.done > 10 && finished.failed === 0, JSON.stringify(finished));
});

describe("a host's exception gives a named error, and leaves the client usable", () => {
  for (const kind of KINDS) {
    test(kind, async () => {
      // Only Workers have turns to tell apart.
      if (kind !== "queueMicrotask") assert.ok((await tryFaults(kind)) > 0);
      const faults = await call("faults", { kind });
      assert.ok(faults > 0, JSON.stringify(faults));
    });
  }
});

const refuse = () => assert.fail("the host's own");

test("a lease whose heartbeat cannot start is given back, and its job is left for the next caller", async (t) => {
  const leases = new Leases({ store: memory() });
  t.mock.method(globalThis, "AbortController").mock.mockImplementationOnce(refuse);
  await failure("UNAVAILABLE", leases.once("key", never), /runtime refused/);
  assert.deepEqual(await leases.once("key", () => 1), { ran: true, result: 1 });
});

test("a holder whose heartbeat stops is told", async (t) => {
  const leases = new Leases({ store: memory() });
  const { mock } = t.mock.method(globalThis, "setTimeout");
  const reason = await leases.withLease("name", { ttl: "10 min" }, ({ signal }) => {
    // Rung from here, since a ttl that is short enough to wait for could run out first.
    const [heartbeat] = mock.calls.at(-1).arguments;
    mock.mockImplementationOnce(refuse);
    heartbeat();
    return signal.reason;
  });
  assert.deepEqual([reason.code, reason.cause.message], ["UNAVAILABLE", "the host's own"]);
});

test("a request can run more jobs at once than it may have timers", async () => {
  assert.equal(await call("burst", { count: 12_000 }), 12_000);
});

test("a request that has used up its timers gets UNAVAILABLE until it frees one", async () => {
  assert.deepEqual(await call("outOfTimers"), [["UNAVAILABLE", "QuotaExceededError"], 2]);
});

test("a waiter is woken by no timer, and in its own request", async () => {
  assert.deepEqual(await Promise.all([call("relay"), call("relay")]), ["own", "own"]);
});

test("calls that share a timer keep their own async contexts", async () => {
  assert.deepEqual(await call("contexts"), { a: "a", b: "b" });
});

test("a reply that arrived while the Worker stood still is not timed out", async (t) => {
  const BYTES = 20_000;
  const { endpoint, requests } = await serve(t, async (response) => {
    // As after long computation: the reply is there, and every timer is overdue.
    latestWorkerd.kill("SIGSTOP");
    response.writeHead(200, ETAG).end("x".repeat(BYTES));
    await sleep(2_300);
    latestWorkerd.kill("SIGCONT");
  });
  const own = await start({ vars: { S3: storeOptions(endpoint) } });
  t.after(() => own.stop());
  assert.deepEqual([await own.json("/read", {}), requests.length], [{ bytes: BYTES, retries: [] }, 1]);
});
