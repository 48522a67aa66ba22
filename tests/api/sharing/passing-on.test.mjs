// One client's callers of a lease wait in line, and each passes it to the next.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { Leases, r2 } from "bucket-lease";
import { fakeBinding } from "../../stores/binding.mjs";
import { until } from "../../support/wait.mjs";
import { gate } from "../gate.mjs";
import { failure, never, QUIET, suite, WRITE } from "../scene.mjs";
import { dam, range } from "./support.mjs";

const WAITING = { ...QUIET, wait: "2 min" };

suite("passing a lease on", (test) => {
  test("100 callers are served in arrival order, for one write each", async ({ leases, proxy }) => {
    const served = [];
    const take = (index) => leases.withLease("n", WAITING, ({ token }) => served.push([index, token]));
    await Promise.all(range(100).map(take));
    assert.deepEqual(
      served,
      range(100).map((index) => [index, served[0][1] + index]),
    );
    assert.equal(proxy.count(WRITE), 101);
    assert.equal((await leases.inspect("n")).state, "free");
  });

  test("the next caller gets its own info, the last one's value, and how that ended", async ({ leases, rival }) => {
    const failing = leases.withLease("n", { ...WAITING, info: "a" }, async (lease) => {
      await lease.setValue("half");
      throw new Error("failed");
    });
    const next = leases.withLease("n", { ...WAITING, info: "b" }, async ({ value, previous }) => {
      return [value, previous, (await rival.inspect("n")).holder.info];
    });
    await assert.rejects(failing, /failed/);
    assert.deepEqual(await next, ["half", "failed", "b"]);
  });

  test("waiters that abort or give up are skipped, and cost no term", async ({ leases }) => {
    const held = await leases.acquire("n", QUIET);
    const controller = new AbortController();
    const quits = (index) => index % 2 === 0;
    // More than the core takes at a time, so that some are still outside it.
    const calls = range(50).map((index) =>
      quits(index)
        ? assert.rejects(leases.withLease("n", { ...WAITING, signal: controller.signal }, never), {
            name: "AbortError",
          })
        : leases.withLease("n", WAITING, ({ token }) => token - held.token),
    );
    await failure("BUSY", leases.withLease("n", { wait: "20ms" }, never));
    controller.abort();
    await held.release();
    assert.deepEqual(
      (await Promise.all(calls)).filter((_, index) => !quits(index)),
      range(25).map((index) => index + 1),
    );
  });

  test("a waiter that aborts while the lease is being passed to it leaves it free", async (scene) => {
    const { leases, proxy, rival, events } = scene;
    const held = await leases.acquire("n", QUIET);
    const controller = new AbortController();
    const waiter = leases.withLease("n", { ...WAITING, signal: controller.signal }, never);
    await until("the waiter to wait", () => events.some(({ type }) => type === "busy"));
    const write = dam(proxy, WRITE);
    const released = held.release();
    assert.equal(JSON.parse((await write.arrived).body).token, held.token + 1);
    controller.abort();
    await assert.rejects(waiter, { name: "AbortError" });
    write.open();
    assert.equal(await released, true);
    await until("the lease to be free", async () => (await rival.inspect("n")).state === "free");
  });

  test("each caller's work runs in its own async context", async ({ leases }) => {
    const context = new AsyncLocalStorage();
    const take = (index) => context.run(index, () => leases.withLease("n", WAITING, () => context.getStore()));
    assert.deepEqual(await Promise.all(range(50).map(take)), range(50));
  });

  test("a client that keeps a name busy gives way to a waiter in another", async ({ leases, rival, bucket }) => {
    const first = gate();
    let served = false;
    // Two callers, so that the lease is never free by chance.
    const loop = async () => {
      while (!served) await leases.withLease("n", WAITING, () => first.run());
    };
    const loops = Promise.all([loop(), loop()]);
    await first.started;
    first.finish();
    try {
      assert.equal(await rival.withLease("n", { ...QUIET, wait: "60s" }, ({ previous }) => previous), "released");
    } finally {
      served = true;
      await loops;
    }
    assert.deepEqual(await bucket.keys("bucket-lease/pending/"), []);
  });
});

test("whichever request an abort of acquireAny meets, no name is left taken", async () => {
  for (const fair of [false, true]) {
    for (let abortAt = 1, wasAborted = true; wasAborted; abortAt++) {
      const [inner, controller] = [fakeBinding(), new AbortController()];
      let requests = 0;
      const counted =
        (method) =>
        async (...parameters) => {
          if (++requests === abortAt) controller.abort();
          return inner[method](...parameters);
        };
      const binding = Object.fromEntries(["head", "get", "put", "list", "delete"].map((it) => [it, counted(it)]));
      const other = new Leases({ store: r2(inner) });
      const held = [await other.acquire("a"), await other.acquire("b")];
      const release = () => Promise.all(held.map((lease) => lease.release()));
      const leases = new Leases({ store: r2(binding), onEvent: ({ type }) => type === "busy" && release() });

      const options = { wait: "1 min", ttl: "1h", fair, signal: controller.signal };
      await leases.acquireAny(["a", "b"], options).then(
        (lease) => {
          wasAborted = false;
          return lease.release();
        },
        (error) => assert.equal(error, controller.signal.reason),
      );
      await release();
      for (const name of ["a", "b"])
        await until(`${name} to be free`, async () => (await other.inspect(name)).state === "free");
    }
  }
});
