// What a browser's locks never meet: a network, expiry and other processes.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { describe, test } from "node:test";
import { LeaseError, Leases, memory } from "bucket-lease";
import { lockManager } from "bucket-lease/web-locks";
import { until } from "../support/wait.mjs";
import { seeded } from "./chaos/random.mjs";
import { holder, startScene } from "./support.mjs";

const { client, leftovers, proxied, spawn } = await startScene();
const SHARED = { mode: "shared" };
const manager = (leases = client(), ttl = "1h") => lockManager(leases, { ttl });
const inMemory = () => manager(new Leases({ store: memory() }));
const observer = manager();

const pendingReaches = (name, count, locks = observer) =>
  until(
    `${count} to wait for ${name}`,
    async () => (await locks.query()).pending.filter((lock) => lock.name === name).length === count,
    { interval: 200 },
  );

describe("on MinIO", { concurrency: 4 }, () => {
  for (const mode of ["shared", "exclusive"]) {
    test(`${mode}: a holder that is cut off is told before a writer starts`, async (t) => {
      const [name, proxy] = [`cut-${mode}`, await proxied(t)];
      const cutOff = holder(manager(client({ timeout: "5s" }, proxy), "5s"), name, { mode });
      const lock = await cutOff.granted;
      let told;
      lock.signal.addEventListener("abort", () => (told = lock.signal.reason));
      proxy.outage("drop");
      assert.equal(await manager().request(name, () => told?.code), "EXPIRED");
      await assert.rejects(cutOff.request, (error) => error === told);
      proxy.outage(false);
      await cutOff.release().catch(() => {});
      await until("nothing to be left", async () => (await leftovers(name)).length === 0);
    });
  }

  test("readers and writers in processes never overlap, through faults", async (t) => {
    const [proxy, random] = [await proxied(t), seeded("locks")];
    const faults = [{ answer: "drop" }, { answer: 503 }, { reply: "cut" }, { reply: 500 }, { delay: 100 }];
    // Each comes round in turn, so a slow run meets them all too.
    const turnOf = (request) => (proxy.log.indexOf(request) / 7) % faults.length;
    const rules = faults.map((fault, at) => proxy.rule({ ...fault, when: (request) => turnOf(request) === at }));
    const modes = () => ["shared", ...Array.from({ length: 5 }, () => random.pick(["shared", "exclusive"]))];
    const children = [1, 2, 3].map(() => spawn(t, "locker.mjs", { name: "faults", modes: modes() }, proxy));
    for (const { exited } of children) assert.deepEqual((await exited).stderr, "");

    const holds = children.flatMap(({ messages }) => messages).sort((one, other) => one.from - other.from);
    const writes = holds.filter(({ mode }) => mode === "exclusive");
    assert.ok(holds.length === 18 && writes.length > 3 && rules.every(({ hits }) => hits > 0));
    for (const [at, write] of writes.entries()) {
      assert.deepEqual(
        holds.filter(({ from, to }) => from < write.to && write.from < to),
        [write],
      );
      assert.ok(at === 0 || write.token > writes[at - 1].token);
    }
    assert.deepEqual(await leftovers("faults"), []);
  });

  test("an uncontended lock costs 5 requests, however many readers came before", async (t) => {
    const proxy = await proxied(t);
    const costs = [];
    for (const mode of ["shared", "shared", "shared", "exclusive", "shared"]) {
      await manager(client({ checkStore: false }, proxy)).request("cost", { mode }, () => {});
      costs.push(proxy.log.splice(0).length);
    }
    assert.deepEqual([costs, await leftovers("cost")], [[5, 5, 5, 5, 5], []]);
  });

  test("a holder elsewhere hears of a steal as it renews, or else as it releases", async () => {
    for (const options of [SHARED, {}]) {
      const renewing = holder(manager(client(), "9s"), "steal", options);
      const { signal } = await renewing.granted;
      const idle = holder(manager(), "steal", { steal: true });
      const { token } = await idle.granted;
      await assert.rejects(renewing.request, (error) => error === signal.reason && error.name === "AbortError");
      assert.equal(await manager().request("steal", { steal: true }, (lock) => lock.token), token + 1);
      const { name, cause } = await idle.release().catch((error) => error);
      assert.deepEqual([name, cause.code], ["AbortError", "LOST"]);
    }
  });

  test("a writer that was waiting for readers does not start beside a thief", async () => {
    const locks = manager();
    const reader = holder(locks, "thief", SHARED);
    await reader.granted;
    const writer = holder(manager(), "thief");
    await until("the writer to take the record", () => client().inspect("thief", { kind: "lock" }));
    const thief = holder(locks, "thief", { steal: true });
    const { token } = await thief.granted;
    await assert.rejects(reader.request, { name: "AbortError" });
    await thief.release();
    assert.ok((await writer.granted).token > token);
    assert.equal(await writer.release(), "result");
  });

  test("a lock and the plain lease of its name do not exclude each other", async () => {
    const leases = client();
    assert.ok(await leases.withLease("apart", () => manager().request("apart", { ifAvailable: true }, Boolean)));
  });
});

describe("a manager", () => {
  test("lets readers join at once when the writer ahead of them aborts, as the standard says", async () => {
    const [locks, controller] = [inMemory(), new AbortController()];
    const first = holder(locks, "a", SHARED);
    const writer = holder(locks, "a", { signal: controller.signal });
    const second = holder(locks, "a", SHARED);
    await pendingReaches("a", 2, locks);
    controller.abort();
    await assert.rejects(writer.request, { name: "AbortError" });
    assert.ok(await locks.request("a", { ...SHARED, ifAvailable: true }, Boolean));
    await second.granted;
    await Promise.all([first.release(), second.release()]);
  });

  test("calls back readers in their order, though the store answers the first one last", async (t) => {
    const proxy = await proxied(t);
    const [locks, order, writer] = [manager(client({}, proxy)), [], holder(manager(), "readers")];
    await writer.granted;
    const readers = [0, 1, 2].map((id) => locks.request("readers", SHARED, () => order.push(id)));
    await pendingReaches("readers", 3);
    const [firstPlace] = (await leftovers("readers")).sort();
    const removal = proxy.rule({ method: "DELETE", key: firstPlace, hold: true });
    await writer.release();
    await until("the others to win", () => proxy.requests({ method: "DELETE" }).filter((it) => it.applied).length >= 5);
    await removal.deliver();
    await Promise.all(readers);
    assert.deepEqual(order, [0, 1, 2]);
  });

  test("does not find in its way a lock that is being released", async (t) => {
    const proxy = await proxied(t);
    const locks = manager(client({}, proxy));
    const first = holder(locks, "leaving");
    await first.granted;
    const release = proxy.rule({ method: "PUT", key: "locks/leaving", nth: 1, delay: 300 });
    const released = first.release();
    await release.arrived;
    assert.ok(await locks.request("leaving", { ifAvailable: true }, Boolean));
    assert.equal(await released, "result");
  });

  test("is EXPIRED after a pause that no timer saw", async () => {
    const request = manager(new Leases({ store: memory() }), "1s").request("a", () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1050);
    });
    await assert.rejects(request, { code: "EXPIRED" });
  });

  test("passes on a callback's BUSY or LOST, and a store's failure", async () => {
    for (const error of [new LeaseError("BUSY", ""), new LeaseError("LOST", "")]) {
      const request = inMemory().request("a", { ifAvailable: true }, (lock) => lock && Promise.reject(error));
      await assert.rejects(request, (thrown) => thrown === error);
    }
    const store = memory();
    store.setOutage(true);
    const request = manager(new Leases({ store, timeout: 100 })).request("a", { ifAvailable: true }, assert.fail);
    await assert.rejects(request, { code: "UNAVAILABLE" });
  });

  test("gives each manager an id, and each callback its caller's context", async () => {
    const [leases, context] = [new Leases({ store: memory() }), new AsyncLocalStorage()];
    const [one, other] = [manager(leases), manager(leases)];
    const first = holder(one, "a");
    const later = [one, other].map((locks, id) =>
      context.run(id, () => locks.request("a", SHARED, () => context.getStore())),
    );
    await pendingReaches("a", 2, one);
    const { held, pending } = await other.query();
    const { clientId } = held[0];
    assert.deepEqual(
      [held, pending[0]],
      [[{ name: "a", mode: "exclusive", clientId }], { name: "a", ...SHARED, clientId }],
    );
    assert.notEqual(pending[1].clientId, clientId);
    await first.release();
    assert.deepEqual(await Promise.all(later), [0, 1]);
  });

  test("refuses names that cannot be keys, and bad settings", async () => {
    for (const name of ["", "é".repeat(257), "\ud800"]) {
      await assert.rejects(inMemory().request(name, assert.fail), { name: "NotSupportedError" });
    }
    assert.equal(await inMemory().request("é".repeat(256), ({ name }) => name.length), 256);
    assert.throws(() => lockManager(memory()), { code: "INVALID" });
    assert.throws(() => lockManager(client(), { tll: "1s" }), { code: "INVALID" });
    await assert.rejects(manager(client(), "5ms").request("a", assert.fail), { code: "INVALID", message: /ttl/ });
  });
});
