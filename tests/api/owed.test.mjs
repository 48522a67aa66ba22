// `coalesce`, `unfinished`, caps, cooldowns, `force` and what a status explains, on MinIO and on memory().
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Leases, memory } from "bucket-lease";
import { gate } from "./gate.mjs";
import { failure, never } from "./scene.mjs";
import { startScene } from "./support.mjs";

const scene = await startScene();
const down = () => Promise.reject(Object.assign(new TypeError("down"), { code: "ECONNRESET" }));
const throws = (call) => assert.rejects(call, { message: "down" });
const owed = (leases, startsWith) => Array.fromAsync(leases.unfinished({ startsWith }));

const store = memory();
const CLIENTS = { MinIO: scene.client, memory: (settings) => new Leases({ store, ...settings }) };

for (const [where, client] of Object.entries(CLIENTS)) {
  describe(`on ${where}`, () => {
    const [leases, other] = [client({ label: "first" }), client({ label: "other" })];

    test("ten calls during a run cause one more", async () => {
      const job = gate();
      const runner = leases.coalesce("site", { ttl: "10 min" }, job.run);
      await job.started;
      const calls = Array.from({ length: 10 }, (_, index) => [leases, other][index % 2].coalesce("site", never));
      assert.deepEqual(await Promise.all(calls), Array(10).fill({ runs: 0 }));
      assert.deepEqual(await owed(other, "site"), []);
      // It is not stored, so it need not be JSON.
      job.finish(new Date());
      assert.deepEqual([await runner, job.runs, await owed(other, "site")], [{ runs: 2 }, 2, []]);
    });

    test("a coalesced run that throws stays owed", async () => {
      await throws(leases.coalesce("index", down));
      const [{ name, runs }] = await owed(other, "index");
      assert.deepEqual([name, runs[0].outcome], ["index", "failed"]);
      assert.deepEqual([await other.coalesce(name, () => {}), await owed(other, "index")], [{ runs: 1 }, []]);
    });

    test("a job that failed is found with its input, steps, label and error, until it finishes", async () => {
      const input = { id: "é 1", lines: [1, null] };
      const job = ({ step }) => step("charge", () => 1).then(down);
      await throws(leases.once("order/é 1", { input }, job));
      await throws(leases.once("order/no input", down));
      const [found, ...others] = await owed(other, "order/");
      assert.deepEqual([found.name, found.input, found.steps, others], ["order/é 1", input, ["charge"], []]);
      const error = { name: "TypeError", code: "ECONNRESET", message: "down" };
      assert.deepEqual([found.abandoned, found.runs[0].label, found.runs[0].error], [false, "first", error]);

      assert.equal((await other.once(found.name, ({ step }) => step("charge", never))).result, 1);
      const finished = await other.inspect(found.name, { kind: "once" });
      assert.deepEqual([finished.input, finished.steps, await owed(other, "order/")], [undefined, undefined, []]);
    });

    test("null is an input, and erase removes it with the label and the error", async () => {
      await throws(leases.once("private", { input: null }, down));
      assert.equal((await owed(other, "private"))[0].input, null);
      await other.erase("private");
      const { input, runs } = await other.inspect("private", { kind: "once" });
      assert.deepEqual([input, runs[0].label, runs[0].error], [undefined, "", undefined]);
      assert.deepEqual(await owed(other, "private"), []);
    });

    test("every task has a cap and a cooldown, which forget lifts", async () => {
      const tasks = [
        ["once", (name, options, job) => leases.once(name, options, job)],
        ["every", (name, options, job) => leases.every(name, "1 day", { at: 0, ...options }, job)],
        ["lease", (name, options, job) => leases.refresh(name, { fresh: () => false, ...options }, job)],
        ["lease", (name, options, job) => leases.coalesce(name, options, job)],
      ];
      for (const [index, [kind, call]] of tasks.entries()) {
        const name = `capped/${index}`;
        await throws(call(name, { maxAttempts: 2 }, down));
        await throws(call(name, { maxAttempts: 2 }, down));
        await failure("ABANDONED", call(name, {}, never), /maxAttempts/);
        assert.equal((await other.inspect(name, { kind })).abandoned, true);
        await other.forget(name, { kind });

        await throws(call(name, { cooldown: { first: "1h", max: "1 day" } }, down));
        const { retryAt } = await failure("FAILED", call(name, {}, never));
        const status = await other.inspect(name, { kind });
        const hours = (date) => Math.round((date - status.runs.at(-1).endedAt) / 3_600_000);
        assert.deepEqual([hours(retryAt), hours(status.retryAt), status.abandoned], [1, 1, false]);
      }
    });

    test("force runs a finished period again, and the status has the schedule", async () => {
      const schedule = { cron: "0 6 * * *", timeZone: "Europe/Oslo" };
      const tick = (at, force) => leases.every("report", schedule, { at, force }, (run) => run.periodStart.getTime());
      const at = Date.parse("2020-01-10T05:00Z");
      assert.deepEqual(await tick(at, true), { ran: true, result: at });
      assert.deepEqual(await tick(at, true), { ran: true, result: at });
      assert.deepEqual(await tick(at, false), { ran: false, reason: "done" });

      const { next, text, timeZone } = (await other.inspect("report", { kind: "every" })).schedule;
      const local = next.toLocaleTimeString("en-GB", { timeZone });
      assert.deepEqual([text, timeZone, local], [schedule.cron, schedule.timeZone, "06:00:00"]);
    });
  });
}

test("a job whose ticks have stopped is overdue", async () => {
  const store = memory();
  const leases = new Leases({ store });
  const overdue = async () => (await leases.inspect("job", { kind: "every" })).schedule.overdue;
  const start = Date.now();
  // Far from the end of its period, whatever the time is.
  store.advance(86_400_000 - (start % 86_400_000) + 60_000);
  await leases.every("job", "1 day", () => {});
  assert.equal(await overdue(), false);
  store.advance("1 day");
  assert.equal(await overdue(), true);
});

test("whatever is thrown reaches the caller, and is stored as short text", async () => {
  const leases = new Leases({ store: memory() });
  const cases = [
    ["text", { name: "string", message: "text" }],
    [undefined, { name: "undefined", message: "undefined" }],
    [{ code: 503 }, { name: "Object", code: "503", message: "" }],
    [new Error("😀".repeat(100_000)), { name: "Error", message: "😀".repeat(200) }],
    [new Error("\ud800"), { name: "Error", message: "?" }],
    [new Proxy({}, { get: never }), { name: "object", message: "" }],
  ];
  for (const [thrown, stored] of cases) {
    const [caught] = await leases.once("job", () => Promise.reject(thrown)).catch((error) => [error]);
    assert.ok(caught === thrown);
    assert.deepEqual((await leases.inspect("job", { kind: "once" })).runs.at(-1).error, stored);
  }
});

test("bad options are refused by name", async () => {
  const leases = new Leases({ store: memory() });
  const cases = [
    ...[0, 1.5, -1, "3", null].map((maxAttempts) => [{ maxAttempts }, /maxAttempts/]),
    ...[{ first: "1s" }, { first: "2s", max: "1s" }, { first: 0, max: 1 }, { first: 1, max: "31 days" }].map(
      (cooldown) => [{ cooldown }, /cooldown/],
    ),
    ...[new Date(), "x".repeat(16 * 1024)].map((input) => [{ input }, /input/]),
  ];
  for (const [options, message] of cases) await failure("INVALID", leases.once("job", options, never), message);
  await failure("INVALID", leases.coalesce("job", { wait: "1s" }, never), /wait/);
  await failure("INVALID", leases.every("job", "1h", { force: true, catchUp: 1 }, never), /catchUp/);
  await failure("INVALID", leases.every("job", "1h", { force: "yes" }, never), /force/);
  await failure("INVALID", () => Array.fromAsync(leases.unfinished({ kind: "once" })), /kind/);
});
