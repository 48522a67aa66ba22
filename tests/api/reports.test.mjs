// Seeing what happened: `runs`, the event that each call ends with, and the memory store's faults.
import assert from "node:assert/strict";
import { test as plainTest } from "node:test";
import { Leases, memory } from "bucket-lease";
import { sleep, until } from "../support/wait.mjs";
import { gate } from "./gate.mjs";
import { failure, QUIET, suite } from "./scene.mjs";

const fail = () => Promise.reject(new Error("mine"));
const ignore = () => {};
const callsIn = (events) => events.filter(({ type }) => type === "call");

suite("reports", (test) => {
  test("inspect tells running, crashed, failed and finished runs apart", async ({ leases, usurper }) => {
    const runs = async (caller) => (await caller.inspect("job", { kind: "every" })).runs;
    const [job, began, at] = [gate(), new Date(), { at: 3_600_000 }];
    const stalled = leases.every("job", "1h", at, job.run);
    await job.started;
    assert.deepEqual([(await runs(leases))[0].outcome, (await runs(usurper))[0].outcome], ["running", "crashed"]);
    await usurper.every("job", "1h", at, fail).catch(ignore);
    await usurper.every("job", "1h", at, ignore);
    job.finish();
    await failure("LOST", stalled);

    const all = await runs(leases);
    const summary = all.map(({ outcome, attempt, endedAt }) => `${outcome} ${attempt} ${endedAt instanceof Date}`);
    assert.deepEqual(summary, ["crashed 1 false", "failed 2 true", "finished 3 true"]);
    assert.ok(all.every(({ startedAt, endedAt = startedAt }) => began <= startedAt && startedAt <= endedAt));
    assert.ok(all.every(({ periodStart }) => +periodStart === at.at));
    await leases.withLease("plain", ignore);
    assert.deepEqual((await leases.inspect("plain")).runs, []);
  });

  test("the last finished run outlasts any number of failures", async ({ leases }) => {
    await leases.every("job", "1h", { at: 0 }, ignore);
    for (let count = 0; count < 13; count++) await leases.every("job", "1h", { at: 3_600_000 }, fail).catch(ignore);
    const { runs } = await leases.inspect("job", { kind: "every" });
    assert.deepEqual([runs.length, runs[0].outcome, runs[1].attempt, runs[10].attempt], [11, "finished", 4, 13]);
  });

  test("every call ends with one event, and their requests add up", async ({ leases, rival, events, proxy }) => {
    await rival.acquire("busy", QUIET);
    await leases.withLease("a", (lease) => lease.setValue(1));
    await leases.withLease("a", fail).catch(ignore);
    await leases.tryAcquire("busy");
    await leases.acquire("busy", { wait: "1 min", signal: AbortSignal.abort() }).catch(ignore);
    const lease = await leases.resume(await (await leases.acquireAny(["b"], QUIET)).handOff());
    await lease.renew();
    await lease.commit([{ key: "out", body: "1" }]);
    await lease.release();
    for (const _ of [1, 2]) await leases.once("c", (run) => run.step("step", ignore));
    for (const _ of [1, 2]) await leases.every("d", "1h", { at: 0 }, ignore);
    for (const _ of [1, 2]) await leases.refresh("e", { fresh: () => true }, () => 1);
    await leases.update("f", () => 1);
    await leases.objects.create("out", "2").catch(ignore);
    await leases.inspect(7).catch(ignore);
    for await (const _ of leases.list({ startsWith: "a" }));
    for await (const _ of leases.observe("a")) break;
    await leases.revoke("busy");
    await leases.forget("c");

    const calls = callsIn(events);
    const expected = `setValue a ok, withLease a ok, withLease a threw, tryAcquire busy BUSY, acquire busy aborted,
      acquireAny b ok, handOff b ok, resume b ok, renew b ok, commit b ok, release b ok, once c ok, once c done,
      every d ok, every d done, refresh e ok, refresh e done, update f ok, objects.create out EXISTS, inspect  INVALID,
      list a ok, observe a ok, revoke busy ok, forget c ok`;
    assert.deepEqual(
      calls.map(({ operation, name, outcome }) => `${operation} ${name} ${outcome}`),
      expected.split(/,\s+/),
    );
    assert.equal(
      calls.reduce((sum, { requests }) => sum + requests, 0),
      proxy.log.length,
    );
  });

  test("waiting is told apart from working", async ({ leases, rival, events, proxy }) => {
    const held = await rival.acquire("job", QUIET);
    const call = leases.withLease("job", { wait: "1 min" }, () => sleep(200));
    await until("some polls", () => proxy.count({ method: "GET" }) >= 4);
    await held.release();
    await call;
    const [{ waitedMs, durationMs }] = callsIn(events);
    assert.ok(waitedMs >= 150 && durationMs >= waitedMs + 190, `${waitedMs} of ${durationMs} ms`);
  });
});

plainTest("memory() can lose a reply and go down", async () => {
  const [store, events] = [memory(), []];
  const leases = new Leases({ store, timeout: "200ms", onEvent: (event) => events.push(event.type) });
  const add = () => leases.update("count", (count = 0) => count + 1);
  store.loseNextReply();
  assert.deepEqual([await add(), events], [1, ["retry", "call"]]);
  store.outageAfterNextWrite();
  await failure("OUTCOME_UNKNOWN", add());
  await failure("UNAVAILABLE", leases.inspect("count"), /outage/);
  store.setOutage(false);
  assert.equal(await add(), 3);
  await failure("INVALID", () => store.setOutage(), /boolean/);
});
