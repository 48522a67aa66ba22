// `fair` and `withLeases`.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../support/wait.mjs";
import { FOREVER, startScene } from "./support.mjs";

const { client, leftovers, proxied, spawn } = await startScene();
const leases = client();
const FAIR = { ...FOREVER, fair: true };
const labelsIn = async (name) => (await leases.waiters(name)).map(({ label }) => label);

/** Starts `call` on a client of its own, and resolves once that has a place. */
async function queued(label, call) {
  const placed = Promise.withResolvers();
  const done = call(client({ label, onEvent: ({ type, ahead }) => type === "queued" && placed.resolve(ahead) }));
  return { done, ahead: await Promise.race([placed.promise, done]) };
}

describe("fair", { concurrency: true }, () => {
  test("clients are served in the order asked, and one that aborts leaves", async () => {
    const first = await leases.acquire("order", FOREVER);
    const [served, waiters, controller] = [[], [], new AbortController()];
    for (const label of ["a", "b", "gives up", "c", "d"]) {
      const options = { ...FAIR, info: label, signal: label === "gives up" ? controller.signal : undefined };
      waiters.push(await queued(label, (own) => own.withLease("order", options, () => served.push(label))));
    }
    assert.deepEqual(
      waiters.map(({ ahead }) => ahead),
      [0, 1, 2, 3, 4],
    );
    const [{ since, ...front }] = await leases.waiters("order");
    assert.deepEqual([front, since instanceof Date], [{ label: "a", info: "a" }, true]);
    await assert.rejects(client().acquire("order", { fair: true }), { code: "BUSY", message: /5 waiting ahead/ });

    controller.abort(new RangeError());
    await assert.rejects(waiters.splice(2, 1)[0].done, RangeError);
    await until("its place to go", async () => (await leftovers("order")).length === 4);
    assert.deepEqual(await labelsIn("order"), ["a", "b", "c", "d"]);
    await first.release();
    await Promise.all(waiters.map(({ done }) => done));
    assert.deepEqual([served, await leftovers("order")], [["a", "b", "c", "d"], []]);
  });

  test("one client's callers are served in the order of the calls", async () => {
    const [served, calls] = [[], [...Array(8).keys()]];
    await Promise.all(calls.map((id) => leases.withLease("calls", FAIR, () => served.push(id))));
    assert.deepEqual([served, await leftovers("calls")], [calls, []]);
  });

  test("processes keep their order past one that was killed", async (t) => {
    const first = await leases.acquire("killed", FOREVER);
    const children = [];
    for (const label of ["dead", "a", "b"]) {
      children.push(spawn(t, "waiter.mjs", { name: "killed", label }));
      await children.at(-1).next();
    }
    await children.shift().kill();
    await first.setValue(["first"]);
    await first.release();
    for (const { exited } of children) assert.equal((await exited).code, 0);
    assert.deepEqual([(await leases.inspect("killed")).value, await leftovers("killed")], [["first", "a", "b"], []]);
  });

  test("a caller without it passes the queue", async (t) => {
    const first = await leases.acquire("passed", FOREVER);
    const child = spawn(t, "waiter.mjs", { name: "passed", label: "waiter" });
    await child.next();
    child.pause();
    await first.release();
    await client().withLease("passed", (lease) => lease.setValue(["plain"]));
    child.resume();
    await child.exited;
    assert.deepEqual((await leases.inspect("passed")).value, ["plain", "waiter"]);
  });

  test("acquireAny callers of one set of names share a queue", async () => {
    const held = [await leases.acquire("slot-1", FOREVER), await leases.acquire("slot-2", FOREVER)];
    const a = await queued("a", (own) => own.acquireAny(["slot-1", "slot-2"], FAIR));
    const b = await queued("b", (own) => own.acquireAny(["slot-2", "slot-1"], FAIR));
    assert.deepEqual([a.ahead, b.ahead], [0, 1]);
    await held[1].release();
    assert.equal((await a.done).name, "slot-2");
    await held[0].release();
    assert.equal((await b.done).name, "slot-1");
    for (const { done } of [a, b]) await (await done).release();
    assert.deepEqual(await leftovers("slot-1~0Aslot-2"), []);
  });

  test("an uncontended cycle costs one request more than a plain one", async (t) => {
    const proxy = await proxied(t);
    const own = client({ checkStore: false }, proxy);
    await own.withLease("cost-plain", FOREVER, () => {});
    await own.withLease("cost-fair", FAIR, () => {});
    assert.deepEqual([proxy.count({ key: "cost-plain" }), proxy.count()], [3, 7]);
  });

  test("with the queue's folder denied a call is DENIED, and the next is fair again", async (t) => {
    const proxy = await proxied(t);
    const [own, rule] = [client({}, proxy), proxy.rule({ key: "~queue/", answer: 403 })];
    const first = await leases.acquire("denied", FOREVER);
    await assert.rejects(own.acquire("denied", FAIR), { code: "DENIED" });
    rule.remove();
    const call = own.withLease("denied", FAIR, () => "served");
    await until("its place", async () => (await leases.waiters("denied")).length === 1);
    await first.release();
    assert.equal(await call, "served");
  });
});

describe("withLeases", { concurrency: true }, () => {
  for (const fair of [false, true]) {
    test(`opposite orders do not deadlock or lose a write, with fair ${fair}`, async () => {
      const [a, b, c] = ["a", "b", "c"].map((name) => `${name}-${fair}`);
      async function countThrice(names) {
        const own = client();
        for (let round = 0; round < 3; round++) {
          await own.withLeases(names, { ...FOREVER, fair }, async (held) => {
            assert.deepEqual(
              held.map(({ name }) => name),
              names,
            );
            for (const lease of held) await lease.setValue((lease.value ?? 0) + 1);
          });
        }
      }
      await Promise.all(
        [
          [a, b],
          [b, a],
          [c, b, a],
        ].map(countThrice),
      );
      const records = await Promise.all([a, b, c].map((name) => leases.inspect(name)));
      assert.deepEqual(
        records.map(({ state, value }) => `${state} ${value}`),
        ["free 9", "free 9", "free 3"],
      );
    });
  }

  test("keeps none if one is busy, or if its wait is aborted", async () => {
    await client({ label: "other" }).acquire("some-2", FOREVER);
    const busy = await leases.withLeases(["some-2", "some-1"], assert.fail).catch((error) => error);
    assert.deepEqual([busy.code, busy.lease, busy.holder.label], ["BUSY", "some-2", "other"]);
    const stateIs = async (state) => (await leases.inspect("some-1")).state === state;
    assert.ok(await stateIs("free"));

    const controller = new AbortController();
    const call = leases.withLeases(["some-2", "some-1"], { ...FOREVER, signal: controller.signal }, assert.fail);
    await until("the first to be held", () => stateIs("held"));
    controller.abort();
    await assert.rejects(call, { name: "AbortError" });
    await until("the first to be given back", () => stateIs("free"));
  });

  test("fails every term if the work throws, and is LOST if any one was", async () => {
    const names = ["end-1", "end-2"];
    const ends = () => Promise.all(names.map(async (name) => (await leases.inspect(name)).history.at(-1).end));
    await assert.rejects(
      leases.withLeases(names, () => Promise.reject(new RangeError())),
      RangeError,
    );
    assert.deepEqual(await ends(), ["failed", "failed"]);
    await assert.rejects(
      leases.withLeases(names, () => client().revoke("end-1")),
      { code: "LOST", result: true },
    );
    assert.deepEqual(await ends(), ["revoked", "released"]);
  });

  test("refuses no names, too many, a repeat, and what is no array", async () => {
    for (const names of [[], Array.from({ length: 101 }, (_, at) => `${at}`), ["x", "x"], "xy", ["x", ""]]) {
      await assert.rejects(leases.withLeases(names, assert.fail), { code: "INVALID" });
    }
    assert.equal(await leases.inspect("x"), null);
  });
});
