// Taking, using and giving back a lease, and what that costs.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { LeaseError, Leases, memory, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { spawnNode } from "../support/children.mjs";
import { until } from "../support/wait.mjs";
import { failure, never, QUIET, READ, RECORD, suite } from "./scene.mjs";

const NAMES = [
  "é",
  "e\u0301",
  "中文",
  "😀",
  "a b",
  "a+b",
  "a/b",
  "a_b",
  "A_b",
  "a%2Fb",
  "a~2Fb",
  ".",
  "..",
  "report.csv",
];
const AWKWARD_NAMES = ["a?b#c", "a\\b", "\0\n", "<a&b>", "__proto__", `${"x".repeat(511)}1`, `${"x".repeat(511)}2`];

suite("holding a lease", (test) => {
  test("a cold cycle is 3 requests, and a repeated one 2", async ({ leases, cost }) => {
    const cycle = () => leases.withLease("n", QUIET, () => {});
    assert.deepEqual([await cost(cycle), await cost(cycle), await cost(cycle)], ["GET PUT PUT", "PUT PUT", "PUT PUT"]);
  });

  test("clients that take turns each have their own hints", async ({ leases, client, cost }) => {
    const cycle = (on, name) => cost(() => on.withLease(name, QUIET, () => {}));
    await cycle(leases, "a");
    const other = client({ checkStore: false });
    assert.equal(await cycle(other, "a"), "GET PUT PUT");
    await cycle(leases, "b");
    assert.deepEqual([await cycle(other, "a"), await cycle(leases, "b")], ["PUT PUT", "PUT PUT"]);
  });

  test("a busy try is 1 read, and each write through a lease 1 write", async ({ leases, client, cost }) => {
    const lease = await leases.acquire("n", QUIET);
    assert.equal(await cost(async () => assert.equal(await client().tryAcquire("n"), null)), "GET");
    assert.equal(await cost(() => leases.inspect("n")), "GET");
    assert.equal(await cost(() => lease.renew()), "PUT");
    assert.equal(await cost(() => lease.setValue(1)), "PUT");
    assert.equal(await cost(() => lease.release({ value: 2 })), "PUT");
    assert.equal(await cost(async () => assert.equal(await lease.release(), true)), "");
  });

  test("the store check is 3 requests for a new prefix, then 2 for each client", async ({ leases, client, proxy }) => {
    const checks = () => proxy.count({ key: (key) => !RECORD.test(key) });
    await leases.withLease("a", () => {});
    await leases.withLease("b", () => {});
    assert.equal(checks(), 3);
    await client().withLease("a", () => {});
    assert.equal(checks(), 5);
    await client({ checkStore: false }).withLease("a", () => {});
    assert.equal(checks(), 5);
  });

  for (const [name, transport] of Object.entries({ fetch: undefined, nodeHttp: nodeHttp() })) {
    test(`polls of an unchanged record get 304 through ${name}, and the change is still seen`, async ({
      proxy,
      rival,
    }) => {
      const held = await rival.acquire("n", QUIET);
      await held.setValue("x".repeat(100_000));
      const leases = new Leases({ store: s3({ ...proxy.options, transport }), timeout: "60s" });
      const seen = leases.withLease("n", { wait: "60s" }, ({ value }) => value);
      await until("three reads", () => proxy.requests(READ)[2]?.status);
      const statuses = proxy.requests(READ).map(({ status }) => status);
      await held.release({ value: "changed" });
      assert.equal(await seen, "changed");
      assert.deepEqual(statuses.slice(0, 3), [200, 304, 304]);
    });
  }

  test("a remembered record that has changed since is not trusted", async ({ leases, rival }) => {
    await leases.withLease("n", (lease) => lease.setValue("mine"));
    const theirs = await rival.acquire("n", QUIET);
    assert.equal(await leases.tryAcquire("n"), null);
    await theirs.release({ value: "theirs" });
    assert.equal((await leases.acquire("n", QUIET)).value, "theirs");
  });

  test("of callers that share a label or a client, one holds", async ({ leases, client }) => {
    for (const [name, next] of Object.entries({ label: client, client: () => leases })) {
      // The second round starts from a released record, which the winner remembers.
      for (let round = 0; round < 2; round++) {
        const tries = await Promise.all(Array.from({ length: 8 }, () => next().tryAcquire(name, QUIET)));
        assert.equal(tries.filter(Boolean).length, 1);
        await tries.find(Boolean).release();
      }
    }
  });

  test("a lease is not re-entrant, and BUSY names its holder", async ({ leases }) => {
    await leases.withLease("n", { ...QUIET, info: { job: 7 } }, async () => {
      const { lease, holder } = await failure("BUSY", leases.withLease("n", never), /"first"/);
      assert.deepEqual([lease, holder.label, holder.info], ["n", "first", { job: 7 }]);
      assert.ok(holder.acquiredAt instanceof Date && holder.remainingMs > 0 && holder.remainingMs <= 600_000);
    });
  });

  test("each name is its own lease", async ({ leases, rival, bucket }) => {
    const names = [...NAMES, ...AWKWARD_NAMES];
    for (const name of names) await (await leases.acquire(name, QUIET)).setValue(name);
    for (const name of names) assert.equal((await rival.inspect(name)).value, name);
    assert.equal((await bucket.keys("bucket-lease/leases/")).length, names.length);
    assert.deepEqual((await Array.fromAsync(leases.list(), ({ name }) => name)).sort(), names.sort());
  });

  test("a value passes from holder to holder unchanged", async ({ leases, rival }) => {
    const odd = JSON.parse('{"__proto__":1,"text":"\\ud800 \\u0000 中","numbers":[1e300,0.1,9007199254740991]}');
    for (const value of [0, "", false, null, [], odd, "x".repeat(256 * 1024 - 2), undefined]) {
      await leases.withLease("n", (lease) => lease.setValue(value));
      assert.deepEqual(await rival.withLease("n", (lease) => lease.value), value);
    }
  });

  test("after setValue, `value` is what was stored, whatever was done to the old object", async ({ leases }) => {
    const lease = await leases.acquire("n", QUIET);
    await lease.setValue({ n: 1 });
    lease.value.n = 2;
    await lease.setValue({ n: 1 });
    assert.deepEqual(lease.value, { n: 1 });
  });

  test("a signal or a job in the place of options is refused", async ({ leases }) => {
    await failure("INVALID", leases.acquire("n", AbortSignal.abort()), /AbortSignal/);
    await failure(
      "INVALID",
      leases.refresh("n", () => 1),
      /Pass \{\}/,
    );
  });

  test("work that throws: its own error, and the next holder hears of it", async ({ leases, rival }) => {
    const thrown = new RangeError("mine");
    await assert.rejects(
      leases.withLease("n", () => Promise.reject(thrown)),
      (error) => error === thrown,
    );
    assert.equal((await rival.acquire("n", QUIET)).previous, "failed");
  });

  test("work that outlived its lease: LOST, with its result", async ({ leases, usurper }) => {
    const work = () => usurper.acquire("n", QUIET).then(() => "computed");
    assert.equal((await failure("LOST", leases.withLease("n", QUIET, work))).result, "computed");
  });

  test("`await using` releases, also after a throw, and hides no error", async ({ leases, usurper, record }) => {
    async function use(work) {
      await using lease = await leases.acquire("n", QUIET);
      await work(lease);
    }
    await use((lease) => lease.setValue(1));
    assert.equal((await record("n")).holder, null);
    await assert.rejects(use(never), /must not run/);
    assert.equal((await record("n")).holder, null);
    const writeLate = (lease) => usurper.acquire("n", QUIET).then(() => lease.setValue(2));
    await failure("LOST", use(writeLate));
  });

  test("events tell the story, and a listener that throws changes nothing", async ({ client, rival }, t) => {
    const complaints = t.mock.method(console, "error", () => {});
    const seen = [];
    const leases = client({
      onEvent({ type, operation, name }) {
        seen.push(`${type === "call" ? operation : type} ${name}`);
        throw new Error("a faulty listener");
      },
    });
    await leases.withLease("n", QUIET, (lease) => lease.renew());
    await rival.acquire("n", QUIET);
    assert.equal(await leases.tryAcquire("n"), null);
    assert.deepEqual(seen, [
      "acquired n",
      "renewed n",
      "renew n",
      "released n",
      "withLease n",
      "busy n",
      "tryAcquire n",
    ]);
    assert.equal(complaints.mock.callCount(), 7);
  });

  test("errors and stores cross between the ESM and CommonJS copies", async () => {
    const common = createRequire(import.meta.url)("bucket-lease");
    assert.notEqual(common.LeaseError, LeaseError);
    const store = memory();
    await new Leases({ store }).acquire("n", QUIET);
    await failure("BUSY", new common.Leases({ store }).acquire("n"));
    assert.ok(new LeaseError("LOST", "") instanceof common.LeaseError);
    assert.ok(!(Object.assign(new Error(), { code: "LOST" }) instanceof LeaseError));
  });

  const ENDINGS = {
    release: ["a process exits by itself after a release", "10 min"],
    leave: ["a process exits by itself with a lease still held", "10 min"],
    cancelled: ["a process exits by itself after an aborted wait", "10 min"],
    scoped: ["a process stays alive while guarded work waits on its lease", "3s"],
  };
  for (const [ending, [title, ttl]] of Object.entries(ENDINGS)) {
    test(title, async ({ proxy }, t) => {
      const args = [JSON.stringify(proxy.options), ending, ttl];
      const child = spawnNode(t, new URL("fixtures/holder.mjs", import.meta.url), { args });
      const { code, stderr } = await child.exited;
      assert.deepEqual([code, stderr, child.messages.length], [0, "", 1]);
    });
  }
});
