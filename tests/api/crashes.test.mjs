// A process is killed in the middle of its job.
import assert from "node:assert/strict";
import { spawnNode } from "../support/children.mjs";
import { until } from "../support/wait.mjs";
import { failure, never, suite } from "./scene.mjs";

/** Each runs the task as fixtures/runner.mjs does, and gives its result. */
const TASKS = {
  once: { kind: "once", run: async (leases, options, job) => (await leases.once("n", options, job)).result },
  every: {
    kind: "every",
    run: async (leases, options, job) => (await leases.every("n", "1h", { ...options, at: 0 }, job)).result,
  },
  refresh: {
    kind: "lease",
    run: (leases, options, job) => leases.refresh("n", { ...options, fresh: () => true }, (_, run) => job(run)),
  },
};

suite("killed mid-job", (test) => {
  for (const [task, { kind, run }] of Object.entries(TASKS)) {
    async function crash({ proxy, rival }, t) {
      const args = [JSON.stringify(proxy.options), task];
      const child = spawnNode(t, new URL("fixtures/runner.mjs", import.meta.url), { args });
      await child.next();
      await child.kill();
      const expired = async () => (await rival.inspect("n", { kind })).state === "expired";
      await until("the ttl to pass", expired, { interval: 200 });
    }

    test(`${task} runs again after the ttl, as attempt 2`, async (scene, t) => {
      await crash(scene, t);
      assert.equal(await run(scene.rival, {}, ({ attempt }) => attempt), 2);
    });

    test(`${task} is ABANDONED when asked never to rerun, until forget`, async (scene, t) => {
      await crash(scene, t);
      const { rival } = scene;
      const strict = { afterCrash: "fail" };
      await failure("ABANDONED", run(rival, strict, never), /forget/);
      await rival.revoke("n", { kind });
      await failure("ABANDONED", run(rival, strict, never));
      assert.equal(await rival.forget("n", { kind }), true);
      assert.equal(await run(rival, strict, () => "again"), "again");
    });
  }
});
