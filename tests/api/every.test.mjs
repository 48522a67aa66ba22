import assert from "node:assert/strict";
import { gate } from "./gate.mjs";
import { failure, never, suite } from "./scene.mjs";

const at = (time) => ({ at: new Date(`2020-01-01T${time}Z`) });
const start = ({ periodStart }) => periodStart.toISOString().slice(11, 16);
const DONE = { ran: false, reason: "done" };

suite("every", (test) => {
  test("of ticks from many regions one runs in each period, on one record", async ({ client, bucket }) => {
    const regions = Array.from({ length: 8 }, () => client());
    for (const hour of ["09", "10", "11"]) {
      const ticks = regions.map((leases, index) => leases.every("job", "1h", at(`${hour}:0${index}`), start));
      const ran = (await Promise.all(ticks)).filter(({ ran }) => ran);
      assert.deepEqual(ran, [{ ran: true, result: `${hour}:00` }]);
    }
    assert.deepEqual(await bucket.keys("bucket-lease/every/"), ["bucket-lease/every/job.json"]);
  });

  test("a repeated or late tick never reruns a period, and costs 1 read", async ({ leases, cost }) => {
    assert.equal(await cost(() => leases.every("job", "1h", at("10:00"), start)), "GET PUT PUT");
    for (const time of ["10:00", "10:59:57.999", "09:30"]) {
      const tick = async () => assert.deepEqual(await leases.every("job", "1h", at(time), never), DONE);
      assert.equal(await cost(tick), "GET");
    }
    assert.equal(await leases.forget("job", { kind: "every" }), false);
    assert.deepEqual(await leases.every("job", "1h", at("10:30"), never), DONE);
    assert.equal((await leases.every("job", "1h", { at: +at("11:00").at }, start)).result, "11:00");
  });

  test("`at` in seconds is refused, and so is one whose period has not begun", async ({ leases }) => {
    await failure("INVALID", leases.every("job", "1h", { at: Date.now() / 1000 }, never), /milliseconds/);
    await failure("INVALID", leases.every("job", "1h", { at: Date.now() + 7_200_000 }, never), /store's clock/);
    assert.equal((await leases.every("job", "1h", start)).ran, true);
  });

  test("a period that a wrong clock has finished is MISMATCH until forget", async ({ leases, proxy }) => {
    await leases.every("job", "1h", start);
    const rule = proxy.rule({ replyHeaders: { date: at("07:45").at.toUTCString() } });
    await failure("MISMATCH", leases.every("job", "1h", never), /over a day ahead/);
    assert.equal(await leases.forget("job", { kind: "every" }), true);
    rule.remove();
    assert.equal((await leases.every("job", "1h", start)).ran, true);
  });

  test("runs never overlap, even across periods", async ({ leases, rival }) => {
    const job = gate();
    const first = leases.every("job", "1h", at("10:00"), job.run);
    await job.started;
    for (const [time, reason] of Object.entries({ "10:00": "busy", "11:00": "overrun" })) {
      assert.deepEqual(await rival.every("job", "1h", at(time), never), { ran: false, reason });
    }
    job.finish();
    assert.deepEqual(await first, { ran: true, result: undefined });
  });

  test("a period whose job threw is tried again, and attempts count by period", async ({ leases }) => {
    const thrown = new Error("mine");
    const failing = leases.every("job", "1h", at("10:00"), () => Promise.reject(thrown));
    await assert.rejects(failing, (error) => error === thrown);
    const attempt = async (time) => (await leases.every("job", "1h", at(time), (run) => run.attempt)).result;
    assert.deepEqual([await attempt("10:05"), await attempt("11:00")], [2, 1]);
  });

  test("a job that throws BUSY is not taken for a busy tick", async ({ leases }) => {
    const nested = () => leases.withLease("inner", () => leases.acquire("inner"));
    await failure("BUSY", leases.every("job", "1h", {}, nested));
  });

  test("without `at`, the store's clock picks the period", async ({ leases, proxy }) => {
    proxy.rule({ replyHeaders: { date: at("07:45").at.toUTCString() } });
    assert.equal((await leases.every("job", "30 min", {}, start)).result, "07:30");
    assert.deepEqual(await leases.every("job", "30 min", {}, never), DONE);
  });

  test("a result that cannot be stored still finishes the period", async ({ leases }) => {
    const result = new Map();
    const tick = leases.every("job", "1h", at("10:00"), () => result);
    assert.equal((await failure("INVALID", tick)).result, result);
    assert.deepEqual(await leases.every("job", "1h", at("10:00"), never), DONE);
  });
});
