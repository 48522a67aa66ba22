// Writes that never reach the store, reach it late, or cannot be settled.
import assert from "node:assert/strict";
import { until } from "../support/wait.mjs";
import { failure, QUIET, READ, suite, WRITE } from "./scene.mjs";

suite("a lost request", (test) => {
  for (const answer of ["drop", 409, 412, 429, 499, 500, 503]) {
    test(`${answer} for each write's first try: the same bytes are sent again`, async ({ leases, proxy, record }) => {
      const tried = new Set();
      const isNew = ({ body }) => !tried.has(`${body}`) && tried.add(`${body}`);
      const rule = proxy.rule({ ...WRITE, when: isNew, answer });
      const lease = await leases.acquire("n", QUIET);
      await lease.setValue(1);
      assert.equal(await lease.release(), true);
      assert.deepEqual([rule.hits, proxy.count(WRITE), (await record("n")).value], [3, 6, 1]);
    });

    test(`${answer} for a value, then a takeover: LOST, and a late copy is refused`, async (scene) => {
      const lease = await scene.leases.acquire("n", QUIET);
      const before = () => scene.usurper.acquire("n", QUIET);
      const rule = scene.proxy.rule({ ...WRITE, nth: 1, before, answer, hold: true });
      await failure("LOST", lease.setValue(1), /usurper/);
      await rule.deliver();
      assert.equal((await rule.arrived).storeStatus, 412);
      assert.equal((await scene.record("n")).value, undefined);
    });
  }

  test("409s on a create while the key is absent are never busy", async ({ leases, proxy, events }) => {
    const rule = proxy.rule({ ...WRITE, times: 4, answer: 409 });
    assert.equal((await leases.tryAcquire("n", QUIET)).previous, "none");
    assert.equal(rule.hits, 4);
    assert.deepEqual([...new Set(events.map(({ type }) => type))], ["retry", "acquired", "call"]);
  });

  test("409s that never end are UNAVAILABLE, not busy", async ({ client, proxy }) => {
    proxy.rule({ ...WRITE, answer: 409 });
    await failure("UNAVAILABLE", client({ timeout: "1s", checkStore: false }).tryAcquire("n", QUIET));
  });

  test("a refused create whose record then reads as missing is tried again", async ({ leases, proxy, cost }) => {
    proxy.rule({ ...WRITE, nth: 1, answer: 412 });
    assert.equal(await cost(async () => assert.ok(await leases.tryAcquire("n", QUIET))), "GET PUT GET PUT");
  });

  for (const answer of [404, 412]) {
    test(`${answer} because the record was deleted after the read: created anew`, async (scene) => {
      await scene.rival.withLease("n", () => {});
      scene.proxy.rule({ ...WRITE, nth: 1, answer, before: ({ key }) => scene.bucket.delete(key) });
      assert.equal((await scene.leases.tryAcquire("n", QUIET)).previous, "none");
      const conditions = scene.proxy.requests(WRITE).map(({ headers }) => headers["if-none-match"]);
      assert.deepEqual(conditions, [undefined, "*"]);
    });
  }

  test("a late copy of an old value cannot overwrite a newer one", async ({ leases, proxy, record }) => {
    const lease = await leases.acquire("n", QUIET);
    const rule = proxy.rule({ ...WRITE, nth: 1, answer: "drop", hold: true });
    await lease.setValue(1);
    await lease.setValue(2);
    await rule.deliver();
    assert.equal((await record("n")).value, 2);
  });

  test("an unsettled value is OUTCOME_UNKNOWN, and a later release keeps it", async ({ client, proxy, record }) => {
    const lease = await client({ timeout: "6s" }).acquire("n", QUIET);
    // This write still goes through, and however long it takes, no read-back does.
    proxy.rule({ ...WRITE, nth: 1, reply: "cut", before: () => proxy.outage() });
    await failure("OUTCOME_UNKNOWN", lease.setValue(1), /read before you repeat/);
    proxy.outage(false);
    assert.equal(await lease.release(), true);
    const { value, holder } = await record("n");
    assert.deepEqual({ value, holder }, { value: 1, holder: null });
  });

  test("an unsettled renewal or release is UNAVAILABLE", async ({ client, proxy }) => {
    const leases = client({ timeout: "6s" });
    const [one, other] = await Promise.all([leases.acquire("a", QUIET), leases.acquire("b", QUIET)]);
    proxy.outage();
    await Promise.all([failure("UNAVAILABLE", one.renew()), failure("UNAVAILABLE", other.release())]);
    assert.deepEqual([one.held, other.held], [true, false]);
    proxy.outage(false);
    assert.equal(await other.release(), true);
  });

  test("a release that cannot reach the store does not fail the work", async ({ client, proxy, events }) => {
    const work = () => {
      proxy.outage();
      return "done";
    };
    assert.equal(await client({ timeout: "6s" }).withLease("n", QUIET, work), "done");
    assert.match(events.findLast(({ type }) => type === "warning").message, /release failed/);
  });

  test("a write whose term has left the history is OUTCOME_UNKNOWN", async ({ leases, proxy, rival }) => {
    const lease = await leases.acquire("n", QUIET);
    const after = async () => {
      for (let term = 0; term < 17; term++) await rival.withLease("n", () => {});
    };
    proxy.rule({ ...WRITE, nth: 1, reply: "cut", after });
    await failure("OUTCOME_UNKNOWN", lease.release({ value: 1 }));
  });

  test("a read cut halfway is tried again", async ({ leases, proxy, rival }) => {
    await rival.withLease("n", (lease) => lease.setValue("whole"));
    const rule = proxy.rule({ ...READ, times: 2, reply: "cut-body" });
    assert.equal((await leases.acquire("n", QUIET)).value, "whole");
    assert.equal(rule.hits, 2);
  });

  test("a release waits for a renewal on its way, and stays released", async ({ leases, proxy, record }) => {
    const lease = await leases.acquire("n", QUIET);
    const rule = proxy.rule({ ...WRITE, nth: 1, hold: true });
    const renewal = lease.renew();
    await rule.arrived;
    const release = lease.release();
    await rule.deliver();
    await renewal;
    assert.equal(await release, true);
    assert.deepEqual([lease.held, (await record("n")).holder], [false, null]);
  });

  test("a heartbeat that lands after the release does not revive the lease", async ({ leases, proxy, record }) => {
    const rule = proxy.rule({ ...WRITE, nth: 2, hold: true });
    const lease = await leases.acquire("n", { ttl: "6s" });
    await until("a heartbeat", () => rule.hits);
    assert.equal(await lease.release(), true);
    await rule.deliver();
    assert.equal((await rule.arrived).storeStatus, 412);
    assert.deepEqual([lease.held, (await record("n")).holder], [false, null]);
  });
});
