import assert from "node:assert/strict";
import { QUIET, WRITE } from "../../leases/scene.mjs";

const ends = ({ history }) => history.map(({ label, end }) => `${label} ${end}`);

export default (test) => {
  test("a held lease is busy, and its release passes the value on", async ({ first, second }) => {
    const value = { text: 'é"\n🔒', numbers: [0, -1.5, 1e21, Number.MAX_SAFE_INTEGER], nothing: null };
    const held = await first.leases.acquire("job", { ...QUIET, info: { port: 8080 } });
    const busy = await second.leases.acquire("job").then(assert.fail, (error) => error);
    assert.deepEqual([busy.code, busy.holder.label, busy.holder.info], ["BUSY", "first", { port: 8080 }]);
    await held.release({ value, failed: true });
    const next = await second.leases.acquire("job", QUIET);
    assert.deepEqual([next.token, next.previous, next.value], [held.token + 1, "failed", value]);
  });

  test("a null value stays apart from an absent one", async ({ first, second }) => {
    for (const value of [null, undefined]) {
      await first.leases.withLease("job", (lease) => lease.setValue(value));
      assert.equal(await second.leases.withLease("job", (lease) => lease.value), value);
    }
  });

  test("escaped and shortened names are the same leases", async ({ first, second }) => {
    const names = [".a/b c~%+é🔒", "x".repeat(200), "x".repeat(201), "é".repeat(256)];
    for (const name of names) {
      await first.leases.acquire(name, QUIET);
      assert.equal(await second.leases.tryAcquire(name, QUIET), null);
    }
    const listed = await Array.fromAsync(await second.leases.list());
    assert.deepEqual(listed.map(({ name }) => name).sort(), names.sort());
  });

  test("contenders never lose an increment", async ({ first, second, record }) => {
    const tokens = [];
    async function increment(leases) {
      for (let round = 0; round < 3; round++) {
        await leases.withLease("counter", { ...QUIET, wait: Infinity }, async (lease) => {
          tokens.push(lease.token);
          await lease.setValue((lease.value ?? 0) + 1);
        });
      }
    }
    await Promise.all([first, second, first, second].map(({ client }) => increment(client())));
    assert.equal((await record("counter")).value, 12);
    assert.deepEqual(
      tokens.map((token) => token - tokens[0]),
      [...Array(12).keys()],
    );
  });

  test("a takeover fences the holder's write", async ({ first, second, record }) => {
    const stale = await first.leases.acquire("job", QUIET);
    await stale.setValue("in time");
    const next = await second.usurper.acquire("job", QUIET);
    assert.deepEqual([next.token, next.previous, next.value], [stale.token + 1, "expired", "in time"]);
    await assert.rejects(stale.setValue("late"), { code: "LOST" });
    assert.equal((await record("job")).value, "in time");
    assert.deepEqual(ends(await first.leases.inspect("job")), ["first expired"]);
  });

  test("a revocation fences the holder's write", async ({ first, second }) => {
    const stale = await first.leases.acquire("job", QUIET);
    assert.equal(await second.leases.revoke("job", { token: stale.token }), true);
    await assert.rejects(stale.setValue("late"), { code: "LOST" });
    const next = await first.leases.acquire("job", QUIET);
    assert.deepEqual([next.previous, next.value], ["revoked", undefined]);
  });

  test("a hand-off ticket works once", async ({ first, second }) => {
    const lease = await first.leases.acquire("job/é", QUIET);
    await lease.setValue("half");
    const ticket = await lease.handOff();
    const resumed = await second.leases.resume(ticket, { autoRenew: false });
    assert.deepEqual([resumed.name, resumed.token, resumed.value], ["job/é", lease.token, "half"]);
    await assert.rejects(first.leases.resume(ticket), { code: "LOST" });
    await resumed.release({ value: "whole" });
    const { state, value } = await first.leases.inspect("job/é");
    assert.deepEqual([state, value], ["free", "whole"]);
  });

  test("a write that landed unanswered succeeds after a takeover", async ({ first, second, record }) => {
    const lease = await first.leases.acquire("job", QUIET);
    const after = () => second.usurper.withLease("job", (next) => next.setValue([next.value, "second"]));
    first.proxy.rule({ ...WRITE, nth: 1, after, reply: "cut" });
    await lease.setValue("first");
    assert.deepEqual((await record("job")).value, ["first", "second"]);
  });

  test("a write that never landed is LOST after a takeover", async ({ first, second, record }) => {
    const lease = await first.leases.acquire("job", QUIET);
    first.proxy.rule({ ...WRITE, nth: 1, before: () => second.usurper.acquire("job", QUIET), answer: "drop" });
    await assert.rejects(lease.setValue("first"), { code: "LOST" });
    assert.equal((await record("job")).value, undefined);
  });

  test("an unanswered release is settled after the next term", async ({ first, second, record }) => {
    const lease = await first.leases.acquire("job", QUIET);
    const after = () => second.leases.withLease("job", (next) => next.setValue(next.value + 1));
    first.proxy.rule({ ...WRITE, nth: 1, after, reply: "cut" });
    assert.equal(await lease.release({ value: 1 }), true);
    const stored = await record("job");
    assert.deepEqual([stored.value, ends(stored)], [2, ["first released", "second released"]]);
  });
};
