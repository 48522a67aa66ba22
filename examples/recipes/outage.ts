// A test of your own code against an outage that hides whether a write applied. Run it with `node outage.ts`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, memory } from "bucket-lease";

test("a charge whose record is in doubt is not made again", async () => {
  const store = memory();
  // Short times, since the client keeps trying for that long.
  const leases = new Leases({ store, timeout: "100ms" });
  let charges = 0;
  const pay = () =>
    leases.once("order-1", { ttl: "1s" }, () => {
      store.outageAfterNextWrite();
      return ++charges;
    });

  await assert.rejects(pay(), { code: "OUTCOME_UNKNOWN", result: 1 });
  store.setOutage(false);
  assert.deepEqual(await pay(), { ran: false, result: 1 });
});
