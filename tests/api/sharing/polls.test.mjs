// A waiter downloads a record's value once, however often it polls.
import assert from "node:assert/strict";
import { Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { until } from "../../support/wait.mjs";
import { QUIET, READ, suite } from "../scene.mjs";

suite("polls of an unchanged record", (test) => {
  for (const [name, transport] of Object.entries({ fetch: undefined, nodeHttp: nodeHttp() })) {
    test(`get 304 through ${name}, and the change is still seen`, async ({ proxy, rival }) => {
      const held = await rival.acquire("n", QUIET);
      await held.setValue("x".repeat(100_000));
      const leases = new Leases({ store: s3({ ...proxy.options, transport }), timeout: "60s" });
      const seen = leases.withLease("n", { wait: "60s" }, ({ value }) => value);
      await until("three reads", () => proxy.requests(READ)[2]?.status);
      const statuses = proxy.requests(READ).map(({ status }) => status);
      await held.release({ value: "changed" });
      assert.equal(await seen, "changed");
      assert.deepEqual(statuses.slice(0, 3), [200, 304, 304]);
    });
  }
});
