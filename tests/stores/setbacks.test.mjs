// Setbacks that must neither repeat work nor cost a lease.
import assert from "node:assert/strict";
import { failure, never, QUIET, suite, WRITE } from "../api/scene.mjs";
import { until } from "../support/wait.mjs";

const SHORT = { timeout: "2s", checkStore: false };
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

/** Hangs every write of a record, and keeps the first to deliver later. */
function hangWrites(proxy) {
  const first = proxy.rule({ ...WRITE, nth: 1, hold: true });
  const all = proxy.rule({ ...WRITE, answer: "hang" });
  return () => first.deliver().then(() => all.remove());
}

suite("a setback", (test) => {
  for (const [name, task] of Object.entries(TASKS)) {
    test(`${name} stores its result after an outage longer than the timeout`, async (scene) => {
      const running = task(scene.client(SHORT), () => {
        scene.proxy.outage(true);
        return 7;
      });
      const gaveUp = () => scene.events.some(({ message }) => /not stored yet/.test(message));
      await Promise.race([running, until("the timeout", gaveUp)]);
      scene.proxy.outage(false);
      await running;
      await task(scene.rival, never);
    });
  }

  for (const [name, acquire] of Object.entries(ACQUISITIONS)) {
    test(`${name} takes up an earlier try of the same call`, async ({ client, proxy }) => {
      const land = hangWrites(proxy);
      const acquiring = acquire(client(SHORT), "1 min");
      await until("a second try", () => new Set(proxy.requests(WRITE).map(({ body }) => `${body}`)).size > 1);
      await land();
      await acquiring;
    });

    test(`${name} is not kept out by a try of the call before`, async ({ client, proxy }) => {
      const [leases, land] = [client(SHORT), hangWrites(proxy)];
      await failure("UNAVAILABLE", acquire(leases, 0));
      await land();
      await acquire(leases, 0);
    });
  }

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
