// Calendars, early ticks and catching up. tests/core/schedules.rs runs the same table in Rust.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test as plainTest } from "node:test";
import { Leases, memory } from "bucket-lease";
import { failure, never, suite } from "./scene.mjs";

const table = JSON.parse(readFileSync(new URL("../fixtures/schedules.json", import.meta.url)));
const HOUR = 3_600_000;
const startOf = ({ periodStart }) => periodStart.getTime();

/** Its clock is past every time in the table. */
function inMemory() {
  const store = memory();
  store.advance("3650 days");
  return new Leases({ store });
}

describe("the table of times", () => {
  for (const { name, ticks, ...schedule } of table.runs) {
    plainTest(name, async () => {
      const leases = inMemory();
      for (const [at, runs] of ticks) {
        const { result = null } = await leases.every("job", schedule, { at: new Date(at) }, startOf);
        assert.equal(result, runs && Date.parse(runs), at);
      }
    });
  }

  plainTest("bad schedules are INVALID, naming the part", async () => {
    const leases = inMemory();
    for (const { message, ...schedule } of table.invalid) {
      const error = await failure("INVALID", leases.every("job", schedule, never));
      assert.ok(error.message.includes(message), error.message);
    }
    await failure("INVALID", leases.every("job", "1 month", never), /schedule: monthly is \{ cron: "0 0 1 \* \*" \}/);
    await failure("INVALID", leases.every("job", { cron: "@daily", timezone: "UTC" }, never), /takes cron, timeZone/);
    for (const catchUp of [-1, 1.5, true, 1001]) {
      await failure("INVALID", leases.every("job", "1h", { catchUp }, never), /catchUp/);
    }
  });

  plainTest("catching up across a change of clocks runs each day once", async () => {
    const [leases, schedule] = [inMemory(), { cron: "30 2 * * *", timeZone: "America/New_York" }];
    const starts = [];
    for (const day of ["06", "09"]) {
      const options = { at: new Date(`2026-03-${day}T08:00Z`), catchUp: 10 };
      await leases.every("job", schedule, options, (run) => void starts.push(run.periodStart.toJSON().slice(8, 16)));
    }
    assert.deepEqual(starts, ["06T07:30", "07T07:30", "08T07:00", "09T06:30"]);
  });
});

suite("ticks", (test) => {
  test("one that is a moment early runs the coming period", async ({ leases }) => {
    const starts = [];
    for (const at of [10 * HOUR + 3, 11 * HOUR - 3, 12 * HOUR + 2]) {
      starts.push((await leases.every("job", "1h", { at }, startOf)).result / HOUR);
    }
    assert.deepEqual(starts, [10, 11, 12]);
  });

  test("its job does not start before the period does", async ({ leases }) => {
    const start = Math.ceil((Date.now() + 500) / 1000) * 1000;
    const cron = `${new Date(start).getUTCSeconds()} * * * * *`;
    const { result } = await leases.every("job", { cron }, { at: Date.now() }, (run) => [
      startOf(run),
      Date.now() >= start,
    ]);
    assert.deepEqual(result, [start, true]);
  });

  test("a store whose clock is a moment behind skips no period", async ({ leases, proxy, events }) => {
    for (const hour of [10, 11]) {
      const rule = proxy.rule({ replyHeaders: { date: new Date(hour * HOUR - 300).toUTCString() } });
      assert.equal((await leases.every("job", "1h", startOf)).result, hour * HOUR);
      assert.ok(events.at(-1).waitedMs >= 1000);
      rule.remove();
    }
  });

  test("many callers catching up finish each period once, in order", async ({ client, leases }) => {
    const hours = [];
    const job = (run) => hours.push(startOf(run) / HOUR);
    const tick = (caller, hour) => caller.every("job", "1h", { at: hour * HOUR, catchUp: 5 }, job);
    await tick(leases, 10);
    await Promise.all([client(), client(), client()].map((caller) => tick(caller, 14)));
    assert.deepEqual(hours, [10, 11, 12, 13, 14]);
    assert.deepEqual(await tick(leases, 16), { ran: true, result: 7 });
  });

  test("a period that fails holds up the later ones, and is tried first next time", async ({ leases }) => {
    const attempts = [];
    const job = (run) => {
      attempts.push(`${startOf(run) / HOUR}#${run.attempt}`);
      if (startOf(run) === 11 * HOUR && run.attempt === 1) throw new Error("mine");
    };
    const tick = (hour) => leases.every("job", "1h", { at: hour * HOUR, catchUp: 5 }, job);
    await tick(10);
    await assert.rejects(tick(12), /mine/);
    await tick(13);
    assert.deepEqual(attempts, ["10#1", "11#1", "11#2", "12#1", "13#1"]);
  });
});
