// once, every and refresh inside workerd, on MinIO. Each caller is a request of its own.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { bundleWorker } from "../support/workerd.mjs";

const startWorker = await bundleWorker(new URL("fixtures/tasks-worker.mjs", import.meta.url));
const minio = await startMinio();
after(() => minio.stop());

const times = (count, action) => Promise.all(Array.from({ length: count }, action));

/** A Worker whose jobs are listed in `runs` and end with the result of `job`. Its store check is already done. */
async function setUp(t, job, bucket) {
  const proxy = await startProxy(bucket ?? (await minio.newBucket()));
  const runs = [];
  const worker = await startWorker({
    r2Buckets: [],
    vars: { S3: proxy.options },
    serviceBindings: {
      async JOB(request) {
        runs.push(await request.json());
        return Response.json(await job(proxy, runs));
      },
    },
  });
  let stopping;
  const stop = () => (stopping ??= worker.stop());
  t.after(() => Promise.all([stop(), proxy.stop()]));
  await worker.json("/add", { name: "warm-up" });
  proxy.clearLog();
  return { call: worker.json, stop, proxy, runs };
}

test("100 concurrent deliveries of one key run the job once, and all get its result", async (t) => {
  const { call, runs } = await setUp(t, async () => {
    await until("the other deliveries", async () => (await call("/deliveries", {})) === 100);
    return "receipt";
  });
  const replies = await times(100, () => call("/once", { key: "event", options: { wait: "60s" } }));
  assert.deepEqual(runs, [{ attempt: 1 }]);
  assert.deepEqual(
    replies.map((reply) => reply.result),
    Array(100).fill("receipt"),
  );
  assert.equal(replies.filter((reply) => reply.ran).length, 1);
});

test("none of 1,000 calls in one request is taken for vanished", async (t) => {
  const { call } = await setUp(t);
  assert.deepEqual(await call("/crowd", { count: 1_000 }), [...Array(1_000).keys()]);
});

test("a new key costs 2 requests, a repeat at most 2, and another payload is MISMATCH", async (t) => {
  const { call, proxy, runs } = await setUp(t, () => 0);
  const deliver = (fingerprint) => call("/once", { key: "event", options: { fingerprint } });
  assert.deepEqual(await deliver("a"), { ran: true, result: 0 });
  assert.equal(proxy.count(), 2);
  proxy.clearLog();
  assert.deepEqual(await deliver("a"), { ran: false, result: 0 });
  assert.ok(proxy.count() <= 2, `${proxy.count()} requests`);
  assert.deepEqual(await deliver("b"), { error: "MISMATCH" });
  assert.equal(runs.length, 1);
});

test("when workerd is killed mid-job, the job is rerun after the ttl, or ABANDONED if so asked", async (t) => {
  const bucket = await minio.newBucket();
  const rerun = { key: "rerun", options: { ttl: "2s", wait: "60s" } };
  const never = { key: "never", options: { ...rerun.options, afterCrash: "fail" } };

  const doomed = await setUp(t, () => new Promise(() => {}), bucket);
  const cutOff = [rerun, never].map((delivery) => assert.rejects(doomed.call("/once", delivery)));
  await until("both jobs to start", () => doomed.runs.length === 2);
  await doomed.stop(); // Miniflare sends SIGKILL
  await Promise.all(cutOff);

  const { call, runs } = await setUp(t, () => "done", bucket);
  assert.deepEqual(await call("/once", rerun), { ran: true, result: "done" });
  assert.deepEqual(await call("/once", never), { error: "ABANDONED" });
  assert.deepEqual(runs, [{ attempt: 2 }]);
});

test("concurrent, repeated and late ticks run each period once", async (t) => {
  const { call, runs } = await setUp(t, () => null);
  const tick = (time) => call("/every", { name: "report", at: Date.parse(`2026-03-01T${time}Z`) });
  const replies = await times(30, () => tick("10:05"));
  assert.equal(replies.filter((reply) => reply.ran).length, 1);
  assert.equal(replies.filter((reply) => ["done", "busy"].includes(reply.reason)).length, 29);
  assert.equal((await tick("11:00")).ran, true);
  for (const time of ["11:59", "10:00", "09:00"]) assert.deepEqual(await tick(time), { ran: false, reason: "done" });
  assert.deepEqual(runs, [{ periodStart: "2026-03-01T10:00:00.000Z" }, { periodStart: "2026-03-01T11:00:00.000Z" }]);
});

test("at one write a second, one run serves 200 refresh callers at 10 requests each or fewer", async (t) => {
  const { call, proxy, runs } = await setUp(t, () => ({ version: 1 }));
  proxy.limitWrites();
  const refresh = () => call("/refresh", { name: "token", version: 1 });
  assert.deepEqual(await times(200, refresh), Array(200).fill({ version: 1 }));
  assert.equal(runs.length, 1);
  t.diagnostic(`${proxy.count() / 200} requests for each caller`);
  assert.ok(proxy.count() <= 2000, `${proxy.count()} requests`);

  proxy.clearLog();
  await refresh();
  assert.deepEqual(
    proxy.log.map((request) => request.method),
    ["GET"],
  );
});

test("with stale, other callers get the old value while one refreshes", async (t) => {
  const finish = Promise.withResolvers();
  const { call, runs } = await setUp(t, (_proxy, runs) => (runs.length === 1 ? { version: 1 } : finish.promise));
  await call("/refresh", { name: "page", version: 1 });
  const refreshing = call("/refresh", { name: "page", version: 2 });
  await until("the refresh to start", () => runs.length === 2);
  assert.deepEqual(await call("/refresh", { name: "page", version: 2, stale: true }), { version: 1 });
  finish.resolve({ version: 2 });
  assert.deepEqual(await refreshing, { version: 2 });
});

test("concurrent requests that share a client exclude one another", async (t) => {
  const { call } = await setUp(t);
  const replies = await times(40, async (_, index) => ({ index, ...(await call("/add", { name: `n${index % 4}` })) }));
  for (const name of [0, 1, 2, 3]) {
    const turns = replies.filter(({ index }) => index % 4 === name).sort((a, b) => a.token - b.token);
    assert.deepEqual(
      turns.map((turn) => turn.count),
      [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
    );
  }
});

test("under waitUntil, a lease is renewed and released after the response", async (t) => {
  const finish = Promise.withResolvers();
  const { call, proxy } = await setUp(t, () => finish.promise);
  // A stall of two thirds of the ttl would end the heartbeat.
  const { token } = await call("/background", { name: "export", ttl: "5s" });
  proxy.clearLog();
  await until("two renewals", () => proxy.count({ method: "PUT", when: (request) => request.applied }) >= 2);
  finish.resolve("exported");
  const status = await until("the release", async () => {
    const status = await call("/inspect", { name: "export" });
    return status.state === "free" && status;
  });
  assert.deepEqual([status.token, status.value, status.history.at(-1).end], [token, "exported", "released"]);
});
