// Requests that share a client in a global must survive each other's ends, and none may run in another's context.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import workerd from "workerd";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { bundleWorker, withoutDroppedWakes } from "../support/workerd.mjs";

const startWorker = await bundleWorker(new URL("fixtures/vanishing-worker.mjs", import.meta.url));
const minio = await startMinio();
after(() => minio.stop());

async function start(t, compatibilityDate, store) {
  // MinIO resets kept-alive connections after refusals, which the proxy hides.
  const proxy = store === "s3" ? await startProxy(await minio.newBucket()) : undefined;
  t.after(() => proxy?.stop());
  const logs = [];
  const worker = await startWorker({
    compatibilityDate,
    compatibilityFlags: ["nodejs_als"],
    ...(proxy && { vars: { S3: proxy.options }, r2Buckets: [] }),
    handleStructuredLogs: ({ message }) => logs.push(message),
  });
  t.after(() => worker.stop());
  const call = (route, input = {}) => worker.json(`/${route}`, input);
  return {
    call,
    /** Sends a request for each of `points`. The first `ordered` arrive in order, and all before this returns. */
    async crowd(route, points, ordered) {
      const answers = [];
      for (const [id, vanish] of points.entries()) {
        answers.push(call(route, { id, vanish }));
        if (id < ordered || id === points.length - 1) {
          await until(`request ${id} to arrive`, async () => (await call("state")).arrived > id);
        }
      }
      return answers;
    },
    async assertQuiet() {
      // Shows that the output is being heard, and that all of it has come.
      await call("log", "the end");
      await until("workerd's output", () => logs.includes("the end"));
      assert.deepEqual(withoutDroppedWakes(logs), ["the end"]);
    },
  };
}

/** Each survivor's count is its own place in the final list, in which nobody is twice. */
function assertCounted(points, answers, ids) {
  const expected = points.map((vanish, id) => (vanish ? "vanished" : ids.indexOf(id) + 1));
  assert.deepEqual(
    answers.map(({ vanished, count, error }) => (vanished ? "vanished" : (error ?? count))),
    expected,
  );
  assert.equal(new Set(ids).size, ids.length);
}

describe("requests that vanish", { concurrency: 4 }, () => {
  for (const date of ["2024-09-01", workerd.compatibilityDate]) {
    for (const store of ["r2", "s3"]) {
      test(`a fifth of 150 updates, three leaders first (${store}, ${date})`, async (t) => {
        const { call, crowd, assertQuiet } = await start(t, date, store);
        const leaders = ["before GET", "before PUT", "after PUT"];
        const follower = (id) => (id % 5 === 4 && id > 15 ? ["at once", "once applied"][id % 2] : undefined);
        const points = Array.from({ length: 150 }, (_, id) => leaders[id] ?? follower(id));
        assert.equal(points.filter(Boolean).length, 30);

        const pending = await crowd("update", points, leaders.length + 1);
        await call("set", { open: true });
        const answers = await Promise.all(pending);

        const { value } = await call("inspect");
        assertCounted(points, answers, value);
        const { writes } = await call("state");
        assert.ok(writes <= 10, `${writes} writes`);
        assert.deepEqual(await call("update", { id: 150 }), { count: value.length + 1 });
        await assertQuiet();
      });

      test(`a fifth of 50 waiters for a lease, the next in line too (${store}, ${date})`, async (t) => {
        const { call, crowd, assertQuiet } = await start(t, date, store);
        const point = (id) => (id % 5 === 1 ? ["at once", "when told"][id % 2] : undefined);
        const points = Array.from({ length: 50 }, (_, id) => point(id));

        const pending = await crowd("withLease", points, 2);
        // The holder releases before anyone can have noticed, and so passes the lease to a waiter that has gone.
        await call("set", { told: true });
        await Promise.all(pending.filter((_, id) => points[id]));
        await call("set", { open: true });
        const answers = await Promise.all(pending);

        const { value, state } = await call("inspect");
        assertCounted(points, answers, value);
        assert.deepEqual([value.length, state, (await call("state")).overlaps], [40, "free", 0]);
        const tokens = value.map((id) => answers[id].token);
        assert.ok(tokens.every((token, index) => index === 0 || token > tokens[index - 1]));
        await assertQuiet();
      });
    }
  }
});
