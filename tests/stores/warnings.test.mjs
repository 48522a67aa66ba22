// Warnings that have no listener.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, memory } from "bucket-lease";

async function warnInTwoWays(onEvent) {
  const leases = new Leases({ store: memory(), onEvent });
  await leases.refresh("rates", { fresh: () => true }, () => 1);
  await leases.refresh("rates", { fresh: () => false, staleIfError: true }, () => assert.fail("down"));
  const stop = new AbortController();
  await leases
    .elect("leader", { signal: stop.signal }, () => {
      stop.abort();
      throw new Error("late");
    })
    .catch(() => {});
}

test("the first of each kind goes to console.warn, unless there is a listener", async (t) => {
  const { mock } = t.mock.method(console, "warn", () => {});
  const heard = [];
  await warnInTwoWays(({ type }) => type === "warning" && heard.push(type));
  assert.deepEqual([heard.length, mock.callCount()], [2, 0]);

  for (let client = 0; client < 2; client++) await warnInTwoWays();
  const printed = mock.calls.map((call) => call.arguments[0]);
  assert.equal(printed.length, 2);
  assert.match(printed[0], /^bucket-lease: rates: Giving the old value/);
  assert.match(printed[1], /^bucket-lease: leader: `lead` threw/);
});
