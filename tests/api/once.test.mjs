import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { until } from "../support/wait.mjs";
import { gate } from "./gate.mjs";
import { failure, never, suite, WRITE } from "./scene.mjs";

suite("once", (test) => {
  test("a fingerprint is text or bytes of any size, or JSON in any order", async ({ leases, record }) => {
    const text = "é".repeat(400_000);
    const padded = Buffer.from(` ${text}`);
    const alike = {
      text: [text, padded.subarray(1), new TextEncoder().encode(text).buffer],
      json: [
        { b: [1.0, text], a: null, 10: 1e21, 9: undefined },
        { 10: 1e21, a: null, b: [1, text] },
      ],
    };
    for (const [key, [first, ...others]] of Object.entries(alike)) {
      await leases.once(key, { fingerprint: first }, () => 1);
      for (const fingerprint of others) assert.equal((await leases.once(key, { fingerprint }, never)).result, 1);
      await failure("MISMATCH", leases.once(key, { fingerprint: `${text}.` }, never));
    }
    const sha256 = (data) => createHash("sha256").update(data).digest("hex");
    assert.equal((await record("text", "once")).run.fingerprint, sha256(text));
    assert.equal((await record("json", "once")).run.fingerprint, sha256(`{"10":1e+21,"a":null,"b":[1,"${text}"]}`));
    for (const fingerprint of ["\ud800", ["\ud800"]])
      await failure("INVALID", leases.once("n", { fingerprint }, never));
  });

  test("100 concurrent deliveries run the job once, and all get its result", async ({ client, events, proxy }, t) => {
    const job = gate();
    const deliver = () => client({ checkStore: false }).once("k", { ttl: "10 min", wait: "2 min" }, job.run);
    const deliveries = Array.from({ length: 100 }, deliver);
    await until("the others to wait", () => events.filter(({ type }) => type === "busy").length === 99);
    job.finish({ charged: 5 });
    const outcomes = await Promise.all(deliveries);
    assert.deepEqual([job.runs, outcomes.filter(({ ran }) => ran).length], [1, 1]);
    for (const { result } of outcomes) assert.deepEqual(result, { charged: 5 });
    assert.equal(proxy.requests(WRITE).filter(({ applied }) => applied).length, 2, "waiters do not take the lease");
    t.diagnostic(`${proxy.count({ key: "once/" }) / 100} requests for each delivery`);
  });

  test("a new key costs 2 requests, and a repeat 2", async ({ leases, client, cost }) => {
    assert.equal(await cost(() => leases.once("k", {}, () => 1)), "PUT PUT");
    for (const again of [leases, client()]) assert.equal(await cost(() => again.once("k", {}, never)), "PUT GET");
  });

  test("undefined and falsy results are results", async ({ leases, rival }) => {
    for (const [index, result] of [undefined, null, false, 0, "", []].entries()) {
      assert.deepEqual(await leases.once(`k${index}`, {}, () => result), { ran: true, result });
      assert.deepEqual(await rival.once(`k${index}`, {}, never), { ran: false, result });
    }
  });

  test("another payload is MISMATCH, during the run and after it", async ({ leases, rival, bucket }) => {
    const job = gate();
    const first = leases.once("k", { fingerprint: "pay 5 to Ada" }, job.run);
    await job.started;
    await failure("MISMATCH", rival.once("k", { fingerprint: "pay 6", wait: "1h" }, never), /new key/);
    await failure("BUSY", rival.once("k", { fingerprint: "pay 5 to Ada" }, never));
    await failure("BUSY", rival.forget("k"), /running now/);
    job.finish("paid");
    await first;
    await failure("MISMATCH", rival.once("k", { fingerprint: "pay 6" }, never));
    assert.equal((await rival.once("k", { fingerprint: "pay 5 to Ada" }, never)).result, "paid");
    assert.doesNotMatch(await bucket.text("bucket-lease/once/k.json"), /to Ada/);
  });

  test("a job's own error arrives unchanged, and a waiter then runs the job", async ({ leases, client, events }) => {
    const job = gate();
    const thrown = Object.freeze({ declined: true });
    const first = assert.rejects(leases.once("k", {}, job.run), (error) => error === thrown);
    await job.started;
    const second = client().once("k", { wait: "60s", afterCrash: "fail" }, ({ attempt }) => attempt);
    await until("the second caller to wait", () => events.some(({ type }) => type === "busy"));
    job.finish(Promise.reject(thrown));
    await first;
    assert.deepEqual(await second, { ran: true, result: 2 });
  });

  const UNSTORABLE = {
    "a Date": new Date(),
    "a Response": new Response("ok"),
    "a bigint": { total: 1n },
    "too long": "x".repeat(300_000),
    "too many bytes": "中".repeat(100_000),
  };
  for (const [what, result] of Object.entries(UNSTORABLE)) {
    test(`a result that is ${what} is attached to the error, and the job is done`, async ({ leases, rival }) => {
      const attempt = leases.once("k", {}, () => result);
      assert.equal((await failure("INVALID", attempt, /has run, but its result/)).result, result);
      await failure("INVALID", rival.once("k", {}, never), /has run/);
    });
  }

  test("forget lets a key run again, with a higher token", async ({ leases, rival }) => {
    assert.equal(await rival.forget("k"), false);
    const first = await leases.once("k", { fingerprint: "a" }, ({ token }) => token);
    assert.deepEqual([await rival.forget("k"), await rival.forget("k")], [true, false]);
    const second = await leases.once("k", { fingerprint: "b" }, ({ token, attempt }) => [token, attempt]);
    assert.deepEqual(second, { ran: true, result: [first.result + 1, 1] });
  });

  test("a result counts for as long as `keep`, and no longer", async ({ leases, rival }) => {
    const began = performance.now();
    await leases.once("k", { keep: "2s" }, () => "old");
    assert.deepEqual(await rival.once("k", { keep: "1h" }, never), { ran: false, result: "old" });
    const rerun = async () => (await rival.once("k", { keep: "2s" }, () => "new")).ran;
    await until("the result to lapse", rerun, { interval: 200 });
    assert.ok(performance.now() - began >= 2000);
    assert.equal((await leases.once("k", {}, never)).result, "new");
  });

  test("a runner that was taken over gets LOST, and its result is not stored", async ({ leases, usurper }) => {
    const slow = () => usurper.once("k", {}, () => "quick").then(() => "slow");
    assert.equal((await failure("LOST", leases.once("k", {}, slow))).result, "slow");
    assert.equal((await leases.once("k", {}, never)).result, "quick");
  });

  for (const reply of ["cut", 412]) {
    test(`with every write's reply lost (${reply}), the job runs once and forget works`, async (scene) => {
      const rule = scene.proxy.rule({ ...WRITE, reply });
      const outcome = await scene.leases.once("k", { afterCrash: "fail" }, ({ attempt }) => attempt);
      assert.deepEqual(outcome, { ran: true, result: 1 });
      assert.deepEqual(await scene.rival.once("k", {}, never), { ran: false, result: 1 });
      assert.deepEqual([await scene.leases.forget("k"), rule.hits], [true, 3]);
    });
  }

  test("a result that could not be settled is OUTCOME_UNKNOWN, and attached", async ({ client, proxy }) => {
    const job = () => {
      proxy.outage();
      return "paid";
    };
    // The result is sent again for as long as the lease lasts.
    const attempt = client({ timeout: "6s" }).once("k", { ttl: "8s" }, job);
    assert.equal((await failure("OUTCOME_UNKNOWN", attempt)).result, "paid");
  });

  test("a wait outlasts an outage that hides the create, which is then no crash", async ({ client, proxy }) => {
    proxy.rule({ ...WRITE, nth: 1, reply: "cut" });
    const outage = proxy.rule({ key: WRITE.key, method: "GET", answer: 503 });
    const onEvent = ({ type }) => type === "warning" && outage.remove();
    // With no store check the create comes first, and whatever times out after that is tried again.
    const leases = client({ timeout: "2s", checkStore: false, onEvent });
    const outcome = await leases.once("k", { ttl: "10 min", wait: "10 min", afterCrash: "fail" }, (run) => run.attempt);
    assert.deepEqual(outcome, { ran: true, result: 1 });
  });

  test("a once key, a periodic job and a lease may share a name", async ({ leases }) => {
    const nested = () => leases.once("n", {}, async () => (await leases.every("n", "1h", {}, () => "inner")).result);
    assert.equal((await leases.withLease("n", nested)).result, "inner");
  });
});
