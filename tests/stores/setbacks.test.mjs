// Setbacks that must neither repeat work nor cost a lease.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { customStore, Leases } from "bucket-lease";
import { failure, never, QUIET, RECORD, suite, WRITE } from "../api/scene.mjs";
import { until } from "../support/wait.mjs";
import { mapMethods } from "./map-store.mjs";

const at = Date.now();
const TASKS = {
  once: (leases, job) => leases.once("n", { ttl: "5 min" }, job),
  every: (leases, job) => leases.every("n", "1h", { ttl: "5 min", at }, job),
  refresh: (leases, job) => leases.refresh("n", { ttl: "5 min", fresh: () => true }, job),
};
const ACQUISITIONS = {
  acquire: async (leases, wait) => (await leases.acquire("n", { ...QUIET, wait })).setValue(1),
  async once(leases, wait) {
    const { result } = await leases.once("n", { ttl: "10 min", wait, afterCrash: "fail" }, (run) => run.attempt);
    assert.equal(result, 1);
  },
};

/** A store in this process. A server's stall would use up the short timeout that these tests must wait out. */
function nearStore() {
  const [sound, faults, events] = [mapMethods(), {}, []];
  const method =
    (name) =>
    (key, ...rest) =>
      ((RECORD.test(key) && faults[name]) || sound[name])(key, ...rest);
  const store = customStore({ ...sound, get: method("get"), put: method("put"), now: Date.now });
  const leases = new Leases({ store, timeout: "500ms", onEvent: (event) => events.push(event) });
  return { leases, sound, faults, events };
}

/** Hangs every write of a record, until `land` applies the first. */
function hangWrites({ sound, faults }) {
  const writes = [];
  faults.put = (...write) => new Promise(() => writes.push(write));
  return {
    tries: () => new Set(writes.map(([, body]) => `${body}`)).size,
    async land() {
      assert.ok(await sound.put(...writes[0]));
      faults.put = undefined;
    },
  };
}

describe("a setback that outlasts the timeout", { concurrency: true }, () => {
  for (const [name, task] of Object.entries(TASKS)) {
    test(`${name} stores its result after an outage`, async () => {
      const { leases, sound, faults, events } = nearStore();
      const running = task(leases, () => {
        faults.get = faults.put = () => Promise.reject(new Error("down"));
        return 7;
      });
      const gaveUp = () => events.some(({ message }) => /not stored yet/.test(message));
      await Promise.race([running, until("the timeout", gaveUp)]);
      faults.get = faults.put = undefined;
      await running;
      await task(new Leases({ store: customStore({ ...sound, now: Date.now }) }), never);
    });
  }

  for (const [name, acquire] of Object.entries(ACQUISITIONS)) {
    test(`${name} takes up an earlier try of the same call`, async () => {
      const store = nearStore();
      const { tries, land } = hangWrites(store);
      const acquiring = acquire(store.leases, "1 min");
      await until("a second try", () => tries() > 1);
      await land();
      await acquiring;
    });

    test(`${name} is not kept out by a try of the call before`, async () => {
      const store = nearStore();
      const { land } = hangWrites(store);
      await failure("UNAVAILABLE", acquire(store.leases, 0));
      await land();
      await acquire(store.leases, 0);
    });
  }
});

suite("a setback", (test) => {
  test("a release that is refused leaves the holder holding", async ({ leases, proxy, rival, record }) => {
    const lease = await leases.acquire("n", QUIET);
    proxy.rule({ ...WRITE, nth: 1, answer: 403 });
    await failure("DENIED", lease.release());
    assert.ok(lease.held && !lease.signal.aborted);
    await lease.setValue(1);
    assert.equal(await rival.tryAcquire("n"), null);
    assert.equal(await lease.release(), true);
    assert.equal((await record("n")).value, 1);
  });

  test("bare ETags are not used on a store that ignores them", async ({ leases, proxy, usurper }) => {
    proxy.rule({ when: ({ headers }) => /^[^"]/.test(headers["if-match"] ?? ""), stripConditions: true });
    const stale = await leases.acquire("n", QUIET);
    proxy.rule({ ...WRITE, nth: 1, answer: 412 });
    await stale.setValue(1);
    await usurper.acquire("n", QUIET);
    await failure("LOST", stale.setValue(2));
  });
});
