import assert from "node:assert/strict";
import { sleep, until } from "../support/wait.mjs";
import { gate } from "./gate.mjs";
import { failure, never, suite, WRITE } from "./scene.mjs";

const isNew = { fresh: (value) => value === "new", ttl: "10 min" };
const store = (leases, value) => leases.withLease("n", (lease) => lease.setValue(value));

suite("refresh", (test) => {
  test("200 callers, at one write a second, share one run for at most 10 requests each", async (scene, t) => {
    const { client, proxy, rival } = scene;
    await store(rival, "old");
    proxy.limitWrites();
    // The worst case: all read the stale value, and all write in one second, however slow this machine is.
    const stampede = Promise.withResolvers();
    let writes = 0;
    const before = () => {
      if (++writes === 200) stampede.resolve();
      return stampede.promise;
    };
    proxy.rule({ ...WRITE, times: 200, before });
    let runs = 0;
    const job = async () => {
      runs++;
      await sleep(500);
      return "new";
    };
    // A client each, as separate functions would have. R2, which has this limit, gets no store check.
    const call = () => client({ checkStore: false }).refresh("n", { ...isNew, wait: "2 min" }, job);
    const callers = Array.from({ length: 200 }, call);
    assert.deepEqual(await Promise.all(callers), Array(200).fill("new"));
    assert.equal(runs, 1);
    assert.ok(proxy.log.some(({ status }) => status === 429));
    const average = proxy.log.length / 200;
    t.diagnostic(`${average} requests for each caller`);
    assert.ok(average <= 10, `${average} requests for each caller`);
  });

  test("a fresh value costs 1 read, with no store check", async ({ leases, rival, proxy }) => {
    await store(rival, "new");
    assert.equal(await leases.refresh("n", isNew, never), "new");
    assert.deepEqual([proxy.log.length, proxy.log[0].method], [1, "GET"]);
  });

  test("the job gets the old value, and `fresh` never sees a missing one", async ({ leases }) => {
    assert.equal(await leases.refresh("n", { fresh: never }, (old) => old ?? 0), 0);
    assert.equal(await leases.refresh("n", { fresh: (value) => value === 0 }, never), 0);
    assert.equal(await leases.refresh("n", { fresh: async () => false }, (old) => old + 1), 1);
  });

  test("during a run, `stale` gives the old value and a short wait gives BUSY", async ({ leases, rival }) => {
    await store(rival, "old");
    const job = gate();
    const running = leases.refresh("n", { ...isNew, stale: true }, job.run);
    await job.started;
    assert.equal(await rival.refresh("n", { ...isNew, stale: true }, never), "old");
    await failure("BUSY", rival.refresh("n", { ...isNew, wait: 100 }, never));
    job.finish("new");
    assert.equal(await running, "new");
  });

  test("waiters who reject an earlier run's value share one more run", async ({ leases, client, events }) => {
    const job = gate();
    const running = leases.refresh("n", isNew, job.run);
    await job.started;
    const rejecting = { fresh: () => false, wait: "60s" };
    const waiting = [client(), client()].map((caller) => caller.refresh("n", rejecting, (old) => old + 1));
    await until("the others to wait", () => events.filter(({ type }) => type === "busy").length === 2);
    job.finish(1);
    assert.deepEqual(await Promise.all([running, ...waiting]), [1, 2, 2]);
  });

  test("an error from the job or from `fresh` arrives unchanged, and the value stays", async ({ leases }) => {
    await store(leases, "old");
    const thrown = new Error("mine");
    const fail = () => {
      throw thrown;
    };
    await assert.rejects(leases.refresh("n", isNew, fail), (error) => error === thrown);
    await assert.rejects(leases.refresh("n", { fresh: fail }, never), (error) => error === thrown);
    const { state, value } = await leases.inspect("n");
    assert.deepEqual({ state, value }, { state: "free", value: "old" });
  });

  test("a value that cannot be stored is attached to the error, and the old one stays", async ({ leases }) => {
    await store(leases, "old");
    const result = new Date();
    const attempt = leases.refresh("n", isNew, () => result);
    assert.equal((await failure("INVALID", attempt)).result, result);
    assert.equal((await leases.inspect("n")).value, "old");
    await failure("ABANDONED", leases.refresh("n", { ...isNew, afterCrash: "fail" }, never));
  });

  test("a job that returns nothing does not erase the value", async ({ leases }) => {
    const stale = { fresh: () => false };
    await assert.rejects(
      leases.refresh("n", stale, () => {}),
      { code: "INVALID" },
    );
    await leases.refresh("n", stale, () => "kept");
    await failure(
      "INVALID",
      leases.refresh("n", stale, () => {}),
      /returned nothing/,
    );
    assert.equal((await leases.inspect("n")).value, "kept");
  });

  test("a runner that was taken over cannot replace the newer value", async ({ leases, usurper }) => {
    const slow = () => usurper.refresh("n", isNew, () => "new").then(() => "late");
    assert.equal((await failure("LOST", leases.refresh("n", isNew, slow))).result, "late");
    assert.equal((await leases.inspect("n")).value, "new");
  });
});
