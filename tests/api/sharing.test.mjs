// Slots, hand-off, and what an operator can do.
import assert from "node:assert/strict";
import { Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { failure, QUIET, READ, suite, WRITE } from "./scene.mjs";

const SLOTS = ["a", "b", "c"];
const names = (statuses) => Array.fromAsync(statuses, ({ name }) => name);

suite("slots, hand-off and operators", (test) => {
  test("acquireAny admits as many callers as there are names", async ({ client }) => {
    const tries = await Promise.allSettled(Array.from({ length: 8 }, () => client().acquireAny(SLOTS, QUIET)));
    const outcomes = tries.map(({ value, reason }) => value?.name ?? reason.code).sort();
    assert.deepEqual(outcomes, [...Array(5).fill("BUSY"), ...SLOTS]);
  });

  test("acquireAny serves every waiter, with one holder to a slot", async ({ client }) => {
    const inUse = new Set();
    async function work() {
      const slot = await client().acquireAny(SLOTS, { ...QUIET, wait: "60s" });
      assert.ok(!inUse.has(slot.name));
      inUse.add(slot.name);
      await slot.setValue((slot.value ?? 0) + 1);
      inUse.delete(slot.name);
      await slot.release();
    }
    await Promise.all(Array.from({ length: 12 }, work));
    const counts = await Array.fromAsync(client().list(), ({ value }) => value);
    assert.equal(
      counts.reduce((sum, count) => sum + count),
      12,
    );
  });

  test("a lease passes between invocations with its token, and is never free", async ({ leases, client, rival }) => {
    let [token, ticket] = await leases.withLease("n", QUIET, async (lease) => [lease.token, await lease.handOff()]);
    for (let step = 1; step <= 3; step++) {
      assert.equal(await rival.tryAcquire("n"), null);
      const lease = await client({ label: `step ${step}` }).resume(ticket);
      assert.deepEqual([lease.token, lease.value ?? 0, lease.held], [token, step - 1, true]);
      // Not awaited: the hand-off must wait its turn.
      const write = lease.setValue(step);
      ticket = await lease.handOff();
      await write;
      assert.equal(lease.held, false);
      await failure("LOST", lease.setValue(0), /handed off/);
      assert.equal(await lease.release(), false);
    }
    assert.equal((await rival.inspect("n")).holder.label, "step 3");
  });

  test("a ticket works once, even when it is delivered twice at once", async ({ leases, client }) => {
    const ticket = await (await leases.acquire("中/文", QUIET)).handOff();
    assert.equal(encodeURIComponent(ticket), ticket);
    const tries = await Promise.allSettled(Array.from({ length: 4 }, () => client().resume(ticket)));
    assert.deepEqual(tries.map(({ reason }) => reason?.code ?? "won").sort(), ["LOST", "LOST", "LOST", "won"]);
    await failure("LOST", leases.resume(ticket), /used already/);
  });

  test("a ticket is worthless after a takeover", async ({ leases, usurper }) => {
    const ticket = await (await leases.acquire("n", QUIET)).handOff();
    await usurper.withLease("n", () => {});
    await failure("LOST", leases.resume(ticket));
  });

  test("resume survives a lost reply", async ({ leases, rival, proxy }) => {
    const ticket = await (await rival.acquire("n", QUIET)).handOff();
    proxy.rule({ ...WRITE, reply: "cut" });
    assert.equal(await (await leases.resume(ticket)).release(), true);
  });

  test("revoke frees a lease, keeps its value and fences its holder", async ({ leases, rival }) => {
    assert.equal(await rival.revoke("n"), false);
    const lease = await leases.acquire("n", QUIET);
    await lease.setValue("kept");
    assert.equal(await rival.revoke("n", { token: lease.token - 1 }), false);
    assert.deepEqual([await rival.revoke("n", { token: lease.token }), await rival.revoke("n")], [true, false]);
    await failure("LOST", lease.setValue("late"), /revoked/);
    const { token, previous, value } = await rival.acquire("n", QUIET);
    assert.deepEqual([token, previous, value], [lease.token + 1, "revoked", "kept"]);
  });

  test("a revoke whose reply is lost does not revoke the next holder", async ({ leases, rival, proxy }) => {
    await rival.acquire("n", QUIET);
    proxy.rule({ ...WRITE, nth: 1, reply: "cut", after: () => rival.acquire("n", QUIET) });
    assert.equal(await leases.revoke("n"), true);
    assert.equal((await rival.inspect("n")).state, "held");
  });

  test("a revoke that races a renewal still revokes", async ({ leases, rival, proxy }) => {
    const lease = await rival.acquire("n", QUIET);
    proxy.rule({ ...WRITE, nth: 1, before: () => lease.renew() });
    assert.equal(await leases.revoke("n"), true);
    await failure("LOST", lease.renew());
  });

  test("list picks by kind and start, and warns of a foreign object", async ({ leases, bucket, events }) => {
    for (const name of ["job/1", "job/2", "jobs"]) await leases.withLease(name, () => {});
    await leases.once("job/3", {}, () => {});
    await bucket.put("bucket-lease/leases/notes.txt", "hello");
    assert.deepEqual(await names(leases.list({ startsWith: "job/" })), ["job/1", "job/2"]);
    assert.deepEqual(await names(leases.list({ kind: "once" })), ["job/3"]);
    assert.deepEqual(await names(leases.list({ kind: "every" })), []);
    assert.equal((await names(leases.list())).length, 3);
    const [warning, call] = events.slice(-2);
    assert.deepEqual([call.operation, call.outcome], ["list", "ok"]);
    assert.match(warning.message, /notes\.txt/);
  });

  test("list goes past 1,000 records, and reads only as far as it is asked", async (scene) => {
    const { leases, bucket, proxy, record } = scene;
    await leases.withLease("n1000", () => {});
    const model = await record("n1000");
    const all = Array.from({ length: 1005 }, (_, index) => `n${1000 + index}`);
    // Far cheaper than `bucket.put`. Under another prefix, the records are plain objects to it.
    const store = s3({ ...bucket.options, transport: nodeHttp(), limits: { requests: 8 } });
    const { objects } = new Leases({ store, prefix: "other", timeout: "60s", checkStore: false });
    const copy = (name) => objects.create(`bucket-lease/leases/${name}.json`, JSON.stringify({ ...model, name }));
    await Promise.all(all.slice(1).map(copy));

    for await (const _ of leases.list()) break;
    assert.ok(proxy.count(READ) < 100);
    proxy.clearLog();
    assert.deepEqual(await names(leases.list()), all);
    assert.deepEqual([proxy.count(READ), proxy.log.length], [1005, 1007]);
  });
});
