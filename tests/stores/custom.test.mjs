// customStore, and the conformance suite as JavaScript gets it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import { customStore, LeaseError, Leases, r2 } from "bucket-lease";
import { conformance } from "bucket-lease/conformance";
import { lockManager } from "bucket-lease/web-locks";
import { saveBlock } from "../project/snippets.mjs";
import { mapMethods, withStatus } from "./map-store.mjs";

const QUICK = { listedKeys: 20, timeout: "60s" };
const HOURS_MS = 3 * 3_600_000;
const increment = (count = 0) => count + 1;
const clientOf = (methods, settings) => new Leases({ store: customStore(methods), ...settings });
const mustNotRun = () => assert.fail("The job ran.");

describe("conformance", { concurrency: true }, () => {
  test("passes the manual's store, which is under 30 lines", async () => {
    const block = saveBlock("docs/custom-stores.md", "sqlStore");
    const code = readFileSync(block, "utf8");
    assert.ok(code.trimEnd().split("\n").length < 30);
    const db = new DatabaseSync(":memory:");
    db.exec(code.match(/CREATE TABLE.*/)[0]);
    const store = (await import(block)).sqlStore(async (sql, ...values) => db.prepare(sql).all(...values));

    const report = await conformance(store, QUICK);
    assert.deepEqual(
      [report.ok, withStatus(report, "skipped")],
      [true, ["objects", "commits"]],
      JSON.stringify(report),
    );
    assert.deepEqual(db.prepare("SELECT key FROM leases").all(), []);
  });

  test("passes a store of objects in every check", async () => {
    const report = await conformance(customStore({ ...mapMethods(), holdsObjects: true, now: Date.now }), QUICK);
    assert.deepEqual(
      report.checks.filter(({ status }) => status !== "ok"),
      [],
    );
    assert.ok(withStatus(report, "ok").includes("lost replies"));
  });

  test("fails a store that checks and writes in two steps, and ages that are too high", async () => {
    const sound = mapMethods();
    const flawed = {
      ...sound,
      get: async (key) =>
        sound.get(key).then((row) => (row && key.endsWith("/clock") ? { ...row, ageMs: HOURS_MS } : row)),
      async put(key, body, options) {
        if (((await sound.get(key))?.version ?? null) !== options.ifVersion) return null;
        return sound.put(key, body, { ...options, ifVersion: sound.rows.get(key)?.version ?? null });
      },
    };
    const report = await conformance(customStore(flawed), QUICK);
    const saw = (name) => report.checks.find(({ check }) => check === name).message;
    assert.equal(report.ok, false);
    for (const race of ["racing creates", "racing replacements"])
      assert.match(saw(race), /Check and write in one step/);
    assert.match(saw("clock"), /was given an age of/);
  });

  test("fails ages that count seconds", async () => {
    const sound = mapMethods();
    const get = async (key) => sound.get(key).then((row) => row && { ...row, ageMs: row.ageMs / 1000 });
    assert.deepEqual(withStatus(await conformance(customStore({ ...sound, get }), QUICK), "fail"), ["clock"]);
  });

  test("refuses bad settings, and stops at a store that cannot be reached", async () => {
    for (const [store, settings] of [[mapMethods()], [customStore(mapMethods()), { listedKeys: -1 }]]) {
      await assert.rejects(conformance(store, settings), { code: "INVALID" });
    }
    const report = await conformance(customStore({ ...mapMethods(), get: async () => {} }));
    assert.deepEqual([report.ok, withStatus(report, "fail")], [false, ["access"]]);
  });
});

describe("the store check", () => {
  test("refuses a custom store that ignores conditions, whatever checkStore says", async () => {
    for (const checkStore of [undefined, true, false]) {
      const leases = clientOf({ ...mapMethods(), put: async () => crypto.randomUUID() }, { checkStore });
      await assert.rejects(leases.once("payment", mustNotRun), { code: "UNSAFE_STORE" });
    }
  });

  test("is made on a binding if checkStore is true", async () => {
    const [nothing, put] = [async () => null, async () => ({ etag: crypto.randomUUID(), uploaded: new Date() })];
    const store = r2({ head: nothing, get: nothing, list: nothing, delete: nothing, put });
    await assert.rejects(new Leases({ store, checkStore: true }).once("payment", mustNotRun), { code: "UNSAFE_STORE" });
  });
});

describe("a custom store", { concurrency: true }, () => {
  test("needs its four methods, which may be a class's and need not be async", async () => {
    for (const methods of [undefined, {}, { ...mapMethods(), list: 1 }, { ...mapMethods(), holdsObjects: "yes" }]) {
      assert.throws(() => customStore(methods), { code: "INVALID" });
    }
    class Methods {
      #inner = mapMethods();
      get(key) {
        return this.#inner.rows.get(key) ?? null;
      }
      put(...parameters) {
        return this.#inner.put(...parameters);
      }
      delete() {}
      async list(prefix) {
        return [...this.#inner.rows.keys()].filter((key) => key.startsWith(prefix));
      }
    }
    const leases = clientOf(new Methods());
    await leases.update("count", increment);
    assert.deepEqual(
      (await Array.fromAsync(leases.list())).map(({ value }) => value),
      [1],
    );
  });

  test("serves queues and locks, unless its listings can be stale", async () => {
    const locks = lockManager(clientOf(mapMethods()));
    const rival = () => locks.request("db", { ifAvailable: true }, (lock) => lock);
    assert.equal(await locks.request("db", { mode: "shared" }, rival), null);
    const stale = clientOf({ ...mapMethods(), staleListings: true });
    await assert.rejects(stale.withLease("db", { fair: true }, mustNotRun), { code: "UNSAFE_STORE" });
    await assert.rejects(stale.objects.create("a", "1"), { code: "INVALID" });
  });

  test("lets a new client replace a dead holder by its age", async () => {
    const methods = mapMethods();
    await clientOf(methods).acquire("job", { ttl: "1h", autoRenew: false });
    assert.equal(await clientOf(methods).tryAcquire("job"), null);
    for (const row of methods.rows.values()) row.written -= HOURS_MS;
    assert.equal(await clientOf(methods).withLease("job", ({ previous }) => previous), "expired");
  });

  test("needs the time for keep, and a delete that honours its version for a sweep", async () => {
    const methods = mapMethods();
    await assert.rejects(clientOf(methods).update("code", { keep: "1m" }, increment), {
      code: "UNSAFE_STORE",
      message: /`now`/,
    });
    let aheadMs = 0;
    const timed = { ...methods, now: async () => Date.now() + aheadMs };
    await clientOf(timed).update("code", { keep: "1m" }, increment);
    aheadMs = HOURS_MS;
    for (const row of methods.rows.values()) row.written -= HOURS_MS;
    const careless = { ...timed, delete: async (key) => void methods.rows.delete(key) };
    await assert.rejects(clientOf(careless).sweep(), { code: "UNSAFE_STORE" });
    assert.equal((await clientOf(timed).sweep()).deleted, 1);
  });

  const hang = () => new Promise(() => {});
  const failures = {
    throws: () => {
      throw new Error("reset");
    },
    "rejects with nothing": () => Promise.reject(),
    "rejects with an object that has no text": () => Promise.reject(Object.create(null)),
    "gives nothing": () => undefined,
    hangs: hang,
  };
  for (const [what, fail] of Object.entries(failures)) {
    for (const lands of [true, false]) {
      test(`counts once when a put that ${lands ? "landed" : "was lost"} ${what}`, async () => {
        const sound = mapMethods();
        let signal;
        async function put(key, body, options) {
          if (signal || !key.includes("count")) return sound.put(key, body, options);
          signal = options.signal;
          if (lands) await sound.put(key, body, options);
          return fail();
        }
        assert.equal(await clientOf({ ...sound, put }).update("count", increment), 1);
        assert.equal((await clientOf(sound).inspect("count")).value, 1);
        assert.equal(signal.aborted, fail === hang);
      });
    }
  }

  const body = new Uint8Array();
  const gives = (method, value) => ({ [method]: async () => value });
  const calls = {
    get: (leases) => leases.inspect("job"),
    now: (leases) => leases.inspect("job"),
    put: (leases) => leases.once("job", mustNotRun),
    list: (leases) => Array.fromAsync(leases.list()),
  };
  function* endless() {
    for (;;) yield "bucket-lease/leases/job.json";
  }
  for (const [flaw, code, message] of [
    [gives("get", undefined), "MISCONFIGURED", /gave undefined as its result/],
    [gives("get", { body: "secret", version: "1" }), "MISCONFIGURED", /^(?!.*secret).*Give a Uint8Array/],
    [gives("get", { body, version: 1 }), "MISCONFIGURED", /`version`/],
    [gives("get", { body, version: "" }), "MISCONFIGURED", /`version`/],
    ...[Date.now(), Number.NaN, "5"].map((ageMs) => [
      gives("get", { body, version: "1", ageMs }),
      "MISCONFIGURED",
      /`ageMs`/,
    ]),
    [{ ...gives("get", { body, version: "1" }), holdsObjects: true }, "MISCONFIGURED", /`headers`/],
    [gives("get", { body: new Uint8Array(2 ** 21), version: "1" }), "CORRUPT", /job/],
    [gives("now", Date.now() / 1000), "MISCONFIGURED", /milliseconds/],
    ...[undefined, true, false, 1].map((value) => [gives("put", value), "MISCONFIGURED", /the new version/]),
    [gives("list", [1]), "MISCONFIGURED", /a key/],
    [gives("list", ["elsewhere"]), "MISCONFIGURED", /does not start with/],
    [{ ...gives("list", ["a"]), holdsObjects: true }, "MISCONFIGURED", /a size/],
    [{ list: endless }, "INVALID", /100,000 keys/],
    [{ get: () => Promise.reject(new LeaseError("DENIED", "No such user.")) }, "DENIED", /No such user/],
  ]) {
    const [method] = Object.keys(flaw);
    test(`is ${code} for a wrong ${method}: ${message.source}`, () =>
      assert.rejects(calls[method](clientOf({ ...mapMethods(), ...flaw }, { timeout: "60s" })), { code, message }));
  }

  test("is UNAVAILABLE when a method always hangs or throws, and no URL is shown", async () => {
    const throws = () => Promise.reject(new Error("no route to postgres://ann:hunter2@db/x"));
    for (const [method, call] of Object.entries(calls)) {
      await assert.rejects(call(clientOf({ ...mapMethods(), [method]: hang }, { timeout: "200ms" })), {
        code: "UNAVAILABLE",
      });
      const events = [];
      const leases = clientOf(
        { ...mapMethods(), [method]: throws },
        { timeout: "200ms", onEvent: (event) => events.push(event) },
      );
      await assert.rejects(call(leases), { code: "UNAVAILABLE", message: /no route to \[URL\]/ });
      assert.doesNotMatch(JSON.stringify(events), /hunter2/);
    }
  });

  test("is given up once a write leaves the version as it was", async () => {
    const sound = mapMethods();
    async function put(key, body, options) {
      return (await sound.put(key, body, options)) && Object.assign(sound.rows.get(key), { version: "1" }).version;
    }
    const leases = clientOf({ ...sound, put });
    await leases.update("count", increment);
    await assert.rejects(leases.update("count", increment), { message: /gave the version that it replaced/ });
    await assert.rejects(leases.once("payment", mustNotRun), { code: "UNSAFE_STORE" });
  });
});
