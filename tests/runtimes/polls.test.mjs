import assert from "node:assert/strict";
import { test } from "node:test";
import { startWorker } from "../support/workerd.mjs";

test("polls of an unchanged record get no body from the binding, and the change is still seen", async (t) => {
  const worker = await startWorker(new URL("fixtures/polls-worker.mjs", import.meta.url));
  t.after(() => worker.stop());
  assert.deepEqual(await worker.json("/poll", {}), { bodies: [true, false, false], seen: "changed" });
});
