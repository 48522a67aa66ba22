import assert from "node:assert/strict";
import { NO_VALUE } from "bucket-lease";
import { until } from "../../support/wait.mjs";
import { failure, never, QUIET, READ, suite, WRITE } from "../scene.mjs";
import { ascending, dam, plusOne, range } from "./support.mjs";

suite("update", (test) => {
  test("is a whole term in one write, and with a warm client the only request", async ({ leases, cost }) => {
    const token = await leases.withLease("n", (lease) => lease.token);
    assert.equal(await cost(() => leases.update("n", plusOne)), "PUT");
    const { state, value, history } = await leases.inspect("n");
    assert.deepEqual(
      [state, value, history.at(-1)],
      ["free", 1, { token: token + 1, label: "first", end: "released" }],
    );
  });

  test("1,000 callers share a few writes, and are answered in arrival order", async ({ leases, proxy, record }) => {
    const counts = await Promise.all(range(1000).map(() => leases.update("n", plusOne)));
    assert.deepEqual(counts, range(1000).map(plusOne));
    assert.equal((await record("n")).value, 1000);
    assert.ok(proxy.count(WRITE) <= 5, `${proxy.count(WRITE)} writes`);
  });

  test("callers of four clients get distinct answers", async ({ client, record }) => {
    const clients = range(4).map(() => client());
    const counts = await Promise.all(range(200).map((index) => clients[index % 4].update("n", plusOne)));
    assert.deepEqual(ascending(counts), range(200).map(plusOne));
    assert.equal((await record("n")).value, 200);
  });

  test("a change that throws, is async or gives no JSON fails only its own caller", async ({ leases, record }) => {
    const own = new Error("sold out");
    const spoil = (value) => {
      value.count = 99;
      throw own;
    };
    const add = ({ count } = {}) => ({ count: plusOne(count) });
    const changes = [add, spoil, async () => never(), () => new Date(), () => undefined, add];
    const outcomes = await Promise.all(changes.map((change) => leases.update("n", change).catch((error) => error)));
    assert.equal(outcomes[1], own);
    assert.match(outcomes[2].message, /must not be async/);
    assert.deepEqual(
      outcomes.map(({ count, code }) => count ?? code),
      [1, undefined, "INVALID", "INVALID", "INVALID", 2],
    );
    assert.deepEqual((await record("n")).value, { count: 2 });
  });

  test("undefined is INVALID with no value too, and NO_VALUE removes it or leaves it absent", async ({ leases }) => {
    await assert.rejects(
      leases.update("n", () => {}),
      { code: "INVALID", message: /NO_VALUE/ },
    );
    assert.deepEqual([await leases.update("n", () => NO_VALUE), await leases.inspect("n")], [undefined, null]);
    await leases.update("n", () => 1);
    const outcomes = await Promise.all([leases.update("n", () => NO_VALUE), leases.update("n", (n = 7) => n)]);
    assert.deepEqual(outcomes, [undefined, 7]);
    await leases.update("n", () => NO_VALUE);
    assert.equal((await leases.inspect("n")).value, undefined);
  });

  test("a change that throws or changes nothing is not answered from an old value", async ({ leases, rival }) => {
    await leases.update("n", () => 0);
    await rival.update("n", () => 1);
    assert.equal(await leases.update("n", (stock) => (stock > 0 ? stock - 1 : never())), 0);
    await rival.update("n", () => 5);
    assert.equal(await leases.update("n", (stock) => stock), 5);
  });

  test("waits for a holder, and starts from the value that it leaves", async ({ leases, rival, events }) => {
    const held = await rival.acquire("n", QUIET);
    const counts = Promise.all(range(3).map(() => leases.update("n", { wait: "60s" }, plusOne)));
    await until("the holder to be seen", () => events.some(({ type }) => type === "busy"));
    await held.release({ value: 10 });
    assert.deepEqual(await counts, [11, 12, 13]);
  });

  test("each caller is BUSY after its own wait", async ({ leases, rival, proxy }) => {
    const held = await rival.acquire("n", QUIET);
    const patient = leases.update("n", { wait: "60s" }, plusOne);
    for (const wait of [0, "50ms"]) {
      assert.equal((await failure("BUSY", leases.update("n", { wait }, never))).holder.label, "rival");
    }
    assert.equal(proxy.count(WRITE), 0);
    await held.release();
    assert.equal(await patient, 1);
  });

  test("takes over an expired lease, and fences its holder", async ({ leases, usurper }) => {
    const stale = await leases.acquire("n", QUIET);
    assert.equal(await usurper.update("n", plusOne), 1);
    await failure("LOST", stale.setValue(99));
  });

  test("an abort withdraws a waiting leader or follower, and nobody else", async ({ leases, rival, proxy }) => {
    const held = await rival.acquire("n", QUIET);
    const controller = new AbortController();
    const reason = new Error("gone");
    const add = (id, signal) => leases.update("n", { wait: "60s", signal }, (ids = []) => [...ids, id]);
    const calls = [add(0, controller.signal), add(1), add(2, controller.signal), add(3)];
    await until("a read", () => proxy.count(READ));
    controller.abort(reason);
    const aborted = [calls[0], calls[2], add(4, controller.signal)];
    await Promise.all(aborted.map((call) => assert.rejects(call, (error) => error === reason)));
    await held.release();
    assert.deepEqual(await Promise.all([calls[1], calls[3]]), [[1], [1, 3]]);
  });

  test("an abort during the write does not hide that the change was made", async ({ leases, proxy }) => {
    const controller = new AbortController();
    const write = dam(proxy, WRITE);
    const counts = Promise.all(range(2).map(() => leases.update("n", { signal: controller.signal }, plusOne)));
    assert.equal(JSON.parse((await write.arrived).body).value, 2);
    controller.abort();
    write.open();
    assert.deepEqual(await counts, [1, 2]);
  });

  for (const landed of [true, false]) {
    test(`a lost ${landed ? "reply" : "request"} behind 200 rival writes counts once`, async (scene) => {
      const { client, proxy, rival, record } = scene;
      const rivals = async () => {
        for (const _ of range(200)) await rival.update("n", plusOne);
      };
      const fault = landed ? { after: rivals, reply: "cut" } : { before: rivals, answer: "drop" };
      proxy.rule({ ...WRITE, nth: 1, ...fault });
      const leases = client({ timeout: "5 min" });
      const counts = await Promise.all(range(3).map(() => leases.update("n", plusOne)));
      assert.deepEqual(counts, landed ? [1, 2, 3] : [201, 202, 203]);
      assert.equal((await record("n")).value, 203);
    });
  }

  test("bad arguments are INVALID, and send nothing", async ({ leases, proxy }) => {
    const calls = [
      ["n"],
      ["n", 1],
      ["n", {}],
      ["", never],
      [1, never],
      ["n", { ttl: "1s" }, never],
      ["n", { wait: -1 }, never],
      ["n", { wait: "soon" }, never],
      ["n", { signal: {} }, never],
    ];
    for (const call of calls) await failure("INVALID", leases.update(...call));
    assert.equal(proxy.log.length, 0);
  });

  test("a number that JavaScript rounded is not written back", async ({ leases, rival, bucket }) => {
    const key = "bucket-lease/leases/n.json";
    await rival.update("n", () => ({ id: "ID" }));
    await bucket.put(key, (await bucket.text(key)).replace('"ID"', "9007199254740993"));
    const copy = leases.update("n", (value) => ({ ...value, seen: true }));
    await failure("INVALID", copy, /rounded/);
    assert.match(await bucket.text(key), /"value":\{"id":9007199254740993\}/);
    assert.deepEqual(await leases.update("n", () => ({ id: 1 })), { id: 1 });
  });
});
