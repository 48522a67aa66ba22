// On virtual time: a call has one deadline wherever it waits, and a blocked process drops none.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { Leases, r2 } from "bucket-lease";
import { mockClocks, range, slowBinding } from "./support.mjs";

const failure = (code, promise) => assert.rejects(promise, { code });

for (const names of [1, 2_000]) {
  test(`on a store that hangs, each of 2,000 calls fails by its own deadline (${names} names)`, async (t) => {
    mockClocks(t);
    const hangs = () => new Promise(() => {});
    const leases = new Leases({ store: r2({ head: hangs, get: hangs, put: hangs, list: hangs, delete: hangs }) });
    const took = [];
    async function call(index) {
      const began = Date.now();
      await failure("UNAVAILABLE", leases.acquire(`n${index % names}`));
      took.push(Date.now() - began);
    }
    for (let tick = 0; tick < 200; tick++) {
      if (tick < 40) for (const index of range(50)) call(tick * 50 + index);
      t.mock.timers.tick(100);
      await setImmediate();
    }
    assert.equal(took.length, 2_000);
    assert.ok(
      Math.min(...took) >= 9_000 && Math.max(...took) <= 12_000,
      `${Math.min(...took)} to ${Math.max(...took)} ms`,
    );
  });
}

test("15 s of synchronous work drops none of the calls that it starts", async (t) => {
  const [leases, now] = [new Leases({ store: r2(slowBinding(5)) }), performance.now.bind(performance)];
  let blockedMs = 0;
  t.mock.method(performance, "now", () => now() + blockedMs);
  const calls = range(41).map((index) => {
    blockedMs += 375;
    return leases.update(`n${index}`, () => index);
  });
  assert.deepEqual(await Promise.all(calls), range(41));
});

test("a request that timed out while the process was blocked does not make a slow store count as down", async (t) => {
  mockClocks(t);
  const binding = slowBinding(1_200);
  // The first was not really sent until it was too late.
  t.mock.method(binding, "get").mock.mockImplementationOnce(() => new Promise(() => {}));
  const leases = new Leases({ store: r2(binding) });
  const calls = range(3).map(() => leases.update("n", (count = 0) => count + 1).catch(({ code }) => code));
  await setImmediate();
  t.mock.timers.setTime(15_000);
  let counts;
  void Promise.all(calls).then((all) => (counts = all));
  while (!counts) {
    t.mock.timers.tick(50);
    await setImmediate();
  }
  assert.deepEqual(counts, [1, 2, 3]);
});
