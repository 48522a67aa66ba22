import assert from "node:assert/strict";
import { aborted, never, READ } from "../../leases/scene.mjs";
import { gate } from "../../tasks/gate.mjs";

const HOUR = 3_600_000;
const LONG = { ttl: "10 min" };

/** Starts a task whose job stands still, which to others is a crash once its lease looks expired. */
async function stall(start) {
  const job = gate();
  const outcome = start(job.run);
  await Promise.race([job.started, outcome.then(never)]);
  return (result) => {
    job.finish(result);
    return outcome;
  };
}

/** Resolves once `version` has been answered on a read of a record. */
const hasRead = ({ proxy }) => new Promise((after) => proxy.rule({ ...READ, nth: 1, after }));

/** `elected` gives the first term's lease, which is held until its signal aborts. */
function campaign(t, leases) {
  const controller = new AbortController();
  const { promise, resolve } = Promise.withResolvers();
  const done = leases.elect("leader", { ...LONG, signal: controller.signal }, (lease) => {
    resolve(lease);
    return aborted(lease.signal);
  });
  t.after(() => controller.abort());
  function stop() {
    controller.abort();
    return done;
  }
  return { elected: Promise.race([promise, done.then(never)]), stop };
}

export default (test) => {
  test("once replays a stored result, and checks its fingerprint", async ({ first, second }) => {
    await first.leases.once("key", { fingerprint: "é" }, () => ({ charged: 5 }));
    const replayed = await second.leases.once("key", { fingerprint: "é", keep: "1 day" }, never);
    assert.deepEqual(replayed, { ran: false, result: { charged: 5 } });
    await assert.rejects(second.leases.once("key", { fingerprint: "e" }, never), { code: "MISMATCH" });
    assert.equal(await second.leases.forget("key"), true);
    assert.deepEqual(await first.leases.once("key", {}, () => 2), { ran: true, result: 2 });
  });

  test("once runs for one of many callers", async ({ first, second }) => {
    let runs = 0;
    const call = ({ client }) => client().once("key", { ...LONG, wait: Infinity }, () => ++runs);
    const outcomes = await Promise.all([first, second, first, second].map(call));
    assert.deepEqual(outcomes.map(({ ran, result }) => `${ran} ${result}`).sort(), [
      "false 1",
      "false 1",
      "false 1",
      "true 1",
    ]);
  });

  test("once reruns a crashed run, and fences its result", async ({ first, second }) => {
    const wake = await stall((job) => first.leases.once("key", LONG, job));
    await assert.rejects(second.leases.once("key", {}, never), { code: "BUSY" });
    assert.deepEqual(await second.usurper.once("key", {}, ({ attempt }) => attempt), { ran: true, result: 2 });
    await assert.rejects(wake("late"), { code: "LOST", result: "late" });
    assert.deepEqual(await first.leases.once("key", {}, never), { ran: false, result: 2 });
  });

  test("once leaves a crashed run ABANDONED until it is forgotten", async ({ first, second }) => {
    const strict = { ...LONG, afterCrash: "fail" };
    const wake = await stall((job) => first.leases.once("key", strict, job));
    await assert.rejects(second.usurper.once("key", strict, never), { code: "ABANDONED" });
    assert.equal(await second.usurper.forget("key"), true);
    await assert.rejects(wake("late"), { code: "LOST" });
    assert.deepEqual(await first.leases.once("key", strict, () => "again"), { ran: true, result: "again" });
  });

  test("once does not take a job that threw for a crash", async ({ first, second }) => {
    await assert.rejects(
      first.leases.once("key", {}, () => Promise.reject(new Error("mine"))),
      /mine/,
    );
    const retried = await second.leases.once("key", { afterCrash: "fail" }, ({ attempt }) => attempt);
    assert.deepEqual(retried, { ran: true, result: 2 });
  });

  test("once does not rerun a job whose result could not be stored", async ({ first, second }) => {
    await assert.rejects(
      first.leases.once("key", {}, () => new Map()),
      { code: "INVALID" },
    );
    await assert.rejects(second.leases.once("key", {}, never), { code: "INVALID" });
  });

  test("every runs each period once", async ({ first, second }) => {
    const tick = ({ leases }, hours) =>
      leases.every("job", "1h", { at: hours * HOUR }, (run) => +run.periodStart / HOUR);
    assert.deepEqual(await tick(first, 5.1), { ran: true, result: 5 });
    assert.deepEqual(await tick(second, 5.9), { ran: false, reason: "done" });
    assert.deepEqual(await tick(second, 6), { ran: true, result: 6 });
    assert.deepEqual(await tick(first, 6.5), { ran: false, reason: "done" });
  });

  test("every finishes a crashed period", async ({ first, second }) => {
    const tick = (leases, job, options) => leases.every("job", "1h", { ...LONG, at: HOUR, ...options }, job);
    const wake = await stall((job) => tick(first.leases, job));
    assert.deepEqual(await tick(second.leases, never), { ran: false, reason: "busy" });
    await assert.rejects(tick(second.usurper, never, { afterCrash: "fail" }), { code: "ABANDONED" });
    assert.deepEqual(await tick(second.usurper, ({ attempt }) => attempt), { ran: true, result: 2 });
    await assert.rejects(wake(), { code: "LOST" });
    assert.deepEqual(await tick(first.leases, never), { ran: false, reason: "done" });
  });

  test("refresh shares a fresh value, a stale one, and one that it waited for", async ({ first, second }) => {
    const outdated = { ...LONG, fresh: () => false, wait: Infinity };
    await first.leases.refresh("token", outdated, () => "old");
    assert.equal(await second.leases.refresh("token", { fresh: (value) => value === "old" }, never), "old");
    const finish = await stall((job) => first.leases.refresh("token", outdated, job));
    assert.equal(await second.leases.refresh("token", { ...outdated, stale: true }, never), "old");
    const waiting = hasRead(second);
    const waited = second.leases.refresh("token", outdated, never);
    await waiting;
    assert.deepEqual(await Promise.all([finish("new"), waited]), ["new", "new"]);
  });

  test("refresh redoes a crashed run from the old value", async ({ first, second }) => {
    const options = { ...LONG, fresh: (value) => value !== "old" };
    await first.leases.refresh("token", options, () => "old");
    const wake = await stall((job) => first.leases.refresh("token", options, job));
    await assert.rejects(second.usurper.refresh("token", { ...options, afterCrash: "fail" }, never), {
      code: "ABANDONED",
    });
    assert.deepEqual(await second.usurper.refresh("token", options, (old, { attempt }) => [old, attempt]), ["old", 2]);
    await assert.rejects(wake("late"), { code: "LOST" });
    assert.deepEqual(await first.leases.refresh("token", options, never), ["old", 2]);
  });

  test("elect follows a leader until it resigns", async ({ first, second }, t) => {
    const leader = campaign(t, first.leases);
    const old = await leader.elected;
    const following = hasRead(second);
    const follower = campaign(t, second.leases);
    await following;
    await old.setValue("handed over");
    await leader.stop();
    const next = await follower.elected;
    assert.deepEqual([next.token, next.previous, next.value], [old.token + 1, "released", "handed over"]);
    await follower.stop();
  });

  test("elect deposes a silent leader, which campaigns again", async ({ first, second }, t) => {
    const controller = new AbortController();
    t.after(() => controller.abort());
    const terms = [];
    await first.leases.elect("leader", { ...LONG, signal: controller.signal }, async (lease) => {
      if (terms.push([lease.previous, lease.value]) === 2) return controller.abort();
      const rival = campaign(t, second.usurper);
      await (await rival.elected).setValue("second");
      terms[0].push(await lease.setValue("late").catch(({ code }) => code));
      await rival.stop();
    });
    assert.deepEqual(terms, [
      ["none", undefined, "LOST"],
      ["released", "second"],
    ]);
  });
};
