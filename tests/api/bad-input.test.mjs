// What is refused before any request.
import assert from "node:assert/strict";
import { Leases, memory, r2, s3 } from "bucket-lease";
import { failure, never, QUIET, suite } from "./scene.mjs";

const cycle = {};
cycle.self = cycle;
const NOT_JSON = [new Date(), new Map(), new Response(), new Uint8Array(1), 1n, Number.NaN, Infinity, never, Symbol()];
const NESTED = [{ when: new Date() }, [undefined], cycle];
const TOO_BIG = ["x".repeat(256 * 1024 - 1), "中".repeat(100_000), Array(200_000).fill(10)];

suite("bad input", (test) => {
  /** `define` gives calls, each with what its message must say. */
  function refused(title, define) {
    test(title, async (scene) => {
      const calls = await define(scene);
      scene.proxy.clearLog();
      assert.ok(calls.length > 0);
      for (const [call, message] of calls) await failure("INVALID", call, message);
      assert.equal(scene.proxy.log.length, 0);
    });
  }

  refused("durations", async ({ leases, client }) => {
    const lease = await leases.acquire("held", QUIET);
    const uses = [
      ["ttl", (ttl) => leases.acquire("n", { ttl })],
      ["ttl", (ttl) => leases.once("n", { ttl }, never)],
      ["ttl", (ttl) => leases.elect("n", { ttl, signal: new AbortController().signal }, never)],
      ["ttl", (ttl) => lease.renew({ ttl })],
      ["maxHold", (maxHold) => leases.tryAcquire("n", { maxHold })],
      ["keep", (keep) => leases.once("n", { keep }, never)],
      ["period", (period) => leases.every("n", period, {}, never)],
      ["timeout", (timeout) => client({ timeout })],
    ];
    return [
      ...uses.flatMap(([name, use]) => [
        [() => use(0), new RegExp(`^${name} must be .*1`)],
        [() => use(30), /for seconds, write "30s"/],
        ...[-1, Number.NaN, "banana", "30", "", "-1s", null].map((bad) => [() => use(bad), /with a unit: "500ms"/]),
        // An object in the place of a period is a schedule.
        [() => use({}), name === "period" ? /^`cron` must be a string/ : /with a unit: "500ms"/],
      ]),
      ...["31 days", Infinity].map((ttl) => [() => leases.acquire("n", { ttl }), /to 30 days/]),
      ...[-1, Number.NaN, "banana"].map((wait) => [() => leases.acquire("n", { wait }), /^wait must/]),
      [() => Array.fromAsync(leases.observe("n", { interval: 0 })), /^interval must/],
      [() => memory().advance("soon"), /^advance must/],
    ];
  });

  refused("names", ({ leases }) => {
    const uses = [
      (name) => leases.acquire(name),
      (name) => leases.acquireAny(["good", name]),
      (name) => leases.inspect(name),
      (name) => leases.revoke(name),
      (name) => leases.forget(name),
      (name) => leases.once(name, {}, never),
      (name) => leases.every(name, "1h", {}, never),
      (name) => leases.refresh(name, { fresh: never }, never),
    ];
    return uses.flatMap((use) => [
      ...["", "x".repeat(513), "中".repeat(171)].map((name) => [() => use(name), /1 to 512 bytes/]),
      [() => use("x".repeat(10_000_000)), /too long/],
      [() => use("half a pair \ud83d"), /Unicode|surrogate/],
      ...[undefined, null, 7, ["n"]].map((name) => [() => use(name), /must be a string/]),
    ]);
  });

  refused("values", async ({ leases }) => {
    const lease = await leases.acquire("held", QUIET);
    const uses = [(value) => lease.setValue(value), (value) => lease.release({ value })];
    return [
      ...[...uses, (info) => leases.acquire("n", { info })].flatMap((use) =>
        [...NOT_JSON, ...NESTED].map((value) => [() => use(value), /is not JSON/]),
      ),
      ...uses.flatMap((use) => TOO_BIG.map((value) => [() => use(value), /256 KiB/])),
      ...["x".repeat(16 * 1024), "x".repeat(300_000)].flatMap((text) => [
        [() => leases.acquire("n", { info: text }), /16 KiB/],
        [() => leases.once("n", { input: text }, assert.fail), /16 KiB/],
      ]),
    ];
  });

  refused("options", ({ leases }) => [
    [() => leases.acquire("n", { tll: "5s" }), /no option "tll"/],
    [() => leases.acquire("n", "5s"), /must be an object/],
    [() => leases.acquire("n", { autoRenew: "no" }), /autoRenew/],
    [() => leases.acquire("n", { signal: new AbortController() }), /controller\.signal/],
    [() => leases.withLease("n", {}), /work/],
    [() => leases.acquireAny([]), /1 to 1000/],
    [() => leases.acquireAny("n"), /array/],
    [() => leases.once("n", { afterCrash: "retry" }, never), /"rerun" or "fail"/],
    [() => leases.once("n", { fingerprint: new Map() }, never), /fingerprint/],
    [() => leases.every("n", "1h", { at: new Date("never") }, never), /`at`/],
    [() => leases.refresh("n", {}, never), /fresh/],
    [() => leases.elect("n", {}, never), /signal/],
    [() => leases.inspect("n", { kind: "job" }), /kind/],
    [() => leases.revoke("n", { token: "1" }), /token/],
    [() => leases.every("n", [], {}, never), /^A schedule must be an object, not an array/],
    [() => leases.acquire("n", { ttl: Infinity }), /30 days, but is far longer/],
    [() => leases.resume("nonsense"), /not a ticket/],
  ]);

  refused("settings", ({ client, proxy }) => {
    const store = (changes) => () => s3({ ...proxy.options, ...changes });
    return [
      [() => new Leases(), /store/],
      [() => new Leases({ store: proxy.options }), /s3\(\), .* r2\(\), .* or customStore\(\)/],
      [() => r2(undefined), /binding/],
      ...["", "/", "/a", "a//b", "a/../b"].map((prefix) => [() => client({ prefix }), /prefix/]),
      [() => client({ label: "x".repeat(257) }), /256 bytes/],
      [store({ bucket: undefined }), /bucket/],
      [store({ bucket: "s3://bucket/folder" }), /folder in the prefix/],
      [store({ endpoint: undefined, region: undefined }), /region/],
      [store({ endpoint: proxy.endpoint.replace("http://", "") }), /http:\/\/ or https:\/\//],
      [store({ endpoint: "s3://bucket" }), /http or https URL/],
      [store({ addressing: "virtual" }), /path addressing/],
      [store({ credentials: { accessKeyId: "id" } }), /secretAccessKey/],
      [store({ credentials: "text" }), /^`credentials` must be/],
      [store({ limits: 5 }), /^`limits` must be an object/],
      [store({ writeHeaders: { a: 1 } }), /^`writeHeaders\["a"\]` must be a string/],
      [store({ writeHeaders: { "if-match": "*" } }), /x- header/],
      [store({ writeHeaders: { "x-amz-acl": "a\r\nb: c" } }), /printable/],
    ];
  });

  test("durations are read as people write them", async ({ leases, record }) => {
    const lease = await leases.acquire("n", QUIET);
    const durations = { "30s": 30e3, "1.5 min": 90e3, "2h": 7200e3, "7 days": 604_800e3, "20500ms": 20_500 };
    for (const [ttl, ms] of [...Object.entries(durations), [45_000, 45_000]]) {
      await lease.renew({ ttl });
      assert.equal((await record("n")).holder.ttl_ms, ms);
    }
  });

  test("a refused value leaves the lease held and usable", async ({ leases }) => {
    const lease = await leases.acquire("n", QUIET);
    await failure("INVALID", lease.release({ value: TOO_BIG[1] }));
    assert.equal(lease.held, true);
    assert.equal(await lease.release({ value: 1 }), true);
  });
});
