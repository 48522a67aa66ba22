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

  test("an uncontended exclusive lock takes 3 requests cold, and 2 repeated", async (t) => {
    const proxy = await proxied(t);
    const [locks, costs] = [manager(client({ checkStore: false }, proxy)), []];
    const began = performance.now();
    for (const _ of ["cold", "repeated"]) {
      // A client that has kept a name busy for a second lists its queue, to give way.
      const mayList = performance.now() - began > 900;
      await locks.request("cost", () => {});
      const requests = proxy.log.splice(0);
      costs.push(requests.length - Number(mayList && requests[0].query.has("list-type")));
    }
    assert.deepEqual([costs, await leftovers("cost")], [[3, 2], []]);
  });

  test("1,000 readers that ask together hold together, in their order and within 20 requests", async (t) => {
    const proxy = await proxied(t);
    const [locks, order, all] = [manager(client({ checkStore: false }, proxy)), [], Promise.withResolvers()];
    const ids = Array.from({ length: 1000 }, (_, id) => id);
    const read = (id) => (order.push(id) === ids.length ? all.resolve() : all.promise);
    await Promise.all(ids.map((id) => locks.request("many", SHARED, () => read(id))));
    assert.deepEqual([order, await leftovers("many")], [ids, []]);
    assert.ok(proxy.log.length <= 20, `${proxy.log.length} requests`);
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
    await until("the writer to take the record", async () => (await client().inspect("thief")).holder);
    const thief = holder(locks, "thief", { steal: true });
    const { token } = await thief.granted;
    await assert.rejects(reader.request, { name: "AbortError" });
    await thief.release();
    assert.ok((await writer.granted).token > token);
    assert.equal(await writer.release(), "result");
  });

  test("a lock and the lease of its name exclude each other", async () => {
    const leases = client();
    for (const locks of [manager(leases), manager()]) {
      for (const mode of ["exclusive", "shared"]) {
        const tryLock = () => locks.request("db", { mode, ifAvailable: true }, Boolean);
        assert.equal(await leases.withLease("db", tryLock), false);
        await locks.request("db", { mode }, () =>
          assert.rejects(leases.withLease("db", assert.fail), { code: "BUSY" }),
        );
      }
    }
  });

  test("a reader excludes update and refresh, which go on once it has left", async () => {
    const leases = client();
    const reader = holder(manager(leases), "read", SHARED);
    await reader.granted;
    for (const each of [leases, client()]) {
      await assert.rejects(each.update("read", { wait: 0 }, assert.fail), { code: "BUSY" });
      await assert.rejects(each.refresh("read", { fresh: () => false, wait: 0 }, assert.fail), { code: "BUSY" });
    }
    const updated = leases.update("read", { wait: "1 min" }, () => 1);
    await reader.release();
    await updated;
    assert.equal((await leases.inspect("read")).value, 1);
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

  test("shows a request in query() at once, and only once", async () => {
    const store = memory();
    const [locks, other] = [1, 2].map(() => manager(new Leases({ store })));
    const modes = async () => Object.values(await locks.query()).map((all) => all.map(({ mode }) => mode));
    const first = holder(locks, "a");
    assert.deepEqual((await modes()).flat(), ["exclusive"]);
    await first.granted;
    const readers = [holder(locks, "a", SHARED), holder(locks, "a", SHARED)];
    assert.deepEqual(await modes(), [["exclusive"], ["shared", "shared"]]);
    await pendingReaches("a", 2, other);
    const writer = holder(other, "a");
    await pendingReaches("a", 3, locks);
    const last = holder(locks, "a", SHARED);
    assert.deepEqual(await modes(), [["exclusive"], ["shared", "shared", "exclusive", "shared"]]);

    await first.release();
    await Promise.all(readers.map(({ granted }) => granted));
    await readers[0].release();
    assert.deepEqual(await modes(), [["shared"], ["exclusive", "shared"]]);
    await Promise.all([readers[1], writer, last].map((each) => each.release()));
    assert.deepEqual(await modes(), [[], []]);
  });

  test("does not find in its way a lock that is being released", async (t) => {
    const proxy = await proxied(t);
    const locks = manager(client({}, proxy));
    const first = holder(locks, "leaving");
    await first.granted;
    const release = proxy.rule({ method: "PUT", key: "leases/leaving", nth: 1, delay: 300 });
    const released = first.release();
    await release.arrived;
    const order = [];
    const ask = (id, options) => locks.request("leaving", options, (lock) => order.push(lock && id));
    await Promise.all([ask("first", { ifAvailable: true }), ask("second", {})]);
    assert.deepEqual([await released, order], ["result", ["first", "second"]]);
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
