import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/wait.mjs";
import { startWorker, withoutDroppedWakes } from "../support/workerd.mjs";

test("in workerd, locks outlast requests that vanish, and none runs in another's context", async (t) => {
  const logs = [];
  const worker = await startWorker(new URL("fixtures/worker.mjs", import.meta.url), {
    handleStructuredLogs: ({ message }) => logs.push(message),
  });
  t.after(() => worker.stop());
  const call = (route, input = {}) => worker.json(`/${route}`, input);
  const reach = (what, check) => until(what, async () => check(await call("state")), { interval: 200 });
  const answers = {};
  async function ask(id, options, check) {
    answers[id] = call("request", { id, ...options });
    await reach(id, check);
  }

  await ask("dead holder", {}, ({ granted }) => granted.length === 1);
  await ask("dead reader", { mode: "shared" }, ({ pending }) => pending.length === 1);
  await ask("dead writer", {}, ({ pending }) => pending.length === 2);
  await ask("reader 1", { mode: "shared" }, ({ pending }) => pending.length === 3);
  await ask("reader 2", { mode: "shared" }, ({ pending }) => pending.length === 4);
  await call("stall", { ms: 2_500 });
  await reach("the waiters to outlast the stall", ({ pending }) => pending.length === 4);
  for (const id of ["dead reader", "dead writer", "dead holder"]) {
    await call("tell", { to: "vanished", id });
    assert.equal(await answers[id], "vanished");
  }

  await ask("thief 1", { steal: true }, ({ granted }) => granted.length === 2);
  await ask("thief 2", { steal: true }, ({ granted }) => granted.length === 3);
  // With a ttl of an hour, no renewal has told it.
  assert.equal(await answers["thief 1"], "AbortError, signal AbortError");
  for (const id of ["thief 2", "reader 1", "reader 2"]) {
    await call("tell", { to: "released", id });
  }
  for (const id of ["thief 2", "reader 1", "reader 2"]) assert.equal(await answers[id], "released");

  const { granted } = await reach("the dead to expire", (it) => it.held.length + it.pending.length === 0 && it);
  assert.deepEqual(granted, ["dead holder", "thief 1", "thief 2", "reader 1", "reader 2"]);
  await call("log", "the end");
  await until("workerd's output", () => logs.includes("the end"));
  assert.deepEqual(withoutDroppedWakes(logs), ["the end"]);
});
