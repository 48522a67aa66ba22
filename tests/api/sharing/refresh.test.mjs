// What callers of one client share in `refresh`: the store check, reads, the run and the cache.
import assert from "node:assert/strict";
import { sleep } from "../../support/wait.mjs";
import { never, suite } from "../scene.mjs";
import { range } from "./support.mjs";

const ANY = { fresh: () => true, ttl: "10 min" };
const CACHED = { ...ANY, cache: "10 min" };

suite("refresh, shared", (test) => {
  test("300 cold callers make at most 12 requests, and then none while the cache holds", async ({ leases, proxy }) => {
    let runs = 0;
    const options = { ...CACHED, wait: "10 min" };
    const stampede = () => Promise.all(range(300).map(() => leases.refresh("n", options, () => ++runs)));
    assert.deepEqual(await stampede(), Array(300).fill(1));
    assert.ok(proxy.log.length <= 12, `${proxy.log.length} requests`);
    proxy.clearLog();
    assert.deepEqual(await stampede(), Array(300).fill(1));
    assert.equal(proxy.log.length, 0);
  });

  test("the cache never serves a value that is no longer fresh", async ({ leases, rival }) => {
    const atLeast = (least) => ({ ...CACHED, fresh: (version) => version >= least });
    assert.equal(await leases.refresh("n", atLeast(1), () => 1), 1);
    await rival.update("n", () => 2);
    assert.equal(await leases.refresh("n", atLeast(1), never), 1);
    assert.equal(await leases.refresh("n", atLeast(2), never), 2);
    assert.equal(await leases.refresh("n", atLeast(3), () => 3), 3);
    assert.equal(await leases.refresh("n", atLeast(1), never), 3);
  });

  test("a call with no cache, or one that has run out, reads the store", async ({ leases, rival }) => {
    await leases.refresh("n", CACHED, () => 1);
    await rival.update("n", () => 2);
    assert.equal(await leases.refresh("n", ANY, never), 2);
    await rival.update("n", () => 3);
    await sleep(20);
    assert.equal(await leases.refresh("n", { ...ANY, cache: "10ms" }, never), 3);
  });

  test("the cache follows the client's own writes", async ({ leases }) => {
    await leases.refresh("n", CACHED, () => 1);
    await leases.update("n", () => 2);
    assert.equal(await leases.refresh("n", CACHED, never), 2);
    await leases.withLease("n", (lease) => lease.setValue(3));
    assert.equal(await leases.refresh("n", CACHED, never), 3);
  });

  test("a caller does not share a read that began before its call", async ({ leases, rival, proxy }) => {
    await rival.update("n", () => "old");
    const [read, written] = [Promise.withResolvers(), Promise.withResolvers()];
    const after = () => {
      read.resolve();
      return written.promise;
    };
    proxy.rule({ method: "GET", nth: 1, after });
    const early = leases.refresh("n", ANY, never);
    await read.promise;
    await rival.update("n", () => "new");
    const late = leases.refresh("n", ANY, never);
    written.resolve();
    assert.deepEqual(await Promise.all([early, late]), ["old", "new"]);
  });
});
