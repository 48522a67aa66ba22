// What follows a job that throws: afterError, cooldown and staleIfError.
import assert from "node:assert/strict";
import { test as plainTest } from "node:test";
import { Leases, memory } from "bucket-lease";
import { until } from "../support/wait.mjs";
import { aborted, failure, never, suite } from "./scene.mjs";

const fresh = (value) => value === "new";

function failingOrigin() {
  const origin = async () => {
    origin.calls++;
    throw new Error("origin");
  };
  origin.calls = 0;
  return origin;
}

/** What each caller got: its value, or its error's code or message. */
const outcomes = (calls) => Promise.all(calls.map((call) => call.catch((error) => error.code ?? error.message)));
const times = (count, make) => Array.from({ length: count }, make);

suite("a job that fails", (test) => {
  test("ten callers spend a one-use token once, and it can be repaired by hand", async ({ client, leases }) => {
    const origin = failingOrigin();
    const refresh = (caller, job) => caller.refresh("token", { fresh, afterError: "fail", wait: "1 min" }, job);
    const got = await outcomes(times(10, () => refresh(client(), origin)));
    assert.deepEqual([origin.calls, got.sort()], [1, [...times(9, () => "ABANDONED"), "origin"]]);

    await leases.update("token", () => "repaired");
    await failure("ABANDONED", refresh(leases, never));
    await leases.forget("token", { kind: "lease" });
    assert.equal(await refresh(leases, (old) => `after ${old}`), "after repaired");
  });

  test("afterError stops later periods too", async ({ leases }) => {
    await assert.rejects(leases.every("job", "1h", { at: 0, afterError: "fail" }, failingOrigin()), /origin/);
    await failure("ABANDONED", leases.every("job", "1h", never), /kind "every"/);
    await failure("INVALID", leases.every("job", "1h", { afterError: "retry" }, never), /"rerun" or "fail"/);
  });

  test("with a cooldown twenty callers make one call, until forget", async ({ client, leases }) => {
    const origin = failingOrigin();
    const options = { fresh, cooldown: "10 min", wait: "1 min" };
    const got = await outcomes(
      times(20, (_, index) => (index % 2 ? leases : client()).refresh("page", options, origin)),
    );
    assert.deepEqual([origin.calls, got.sort()], [1, [...times(19, () => "FAILED"), "origin"]]);
    assert.equal(await leases.forget("page", { kind: "lease" }), true);
    assert.equal(await leases.refresh("page", options, () => "new"), "new");
  });

  test("a cooldown ends", async ({ leases }) => {
    const began = Date.now();
    await assert.rejects(leases.refresh("page", { fresh, cooldown: "1s" }, failingOrigin()), /origin/);
    const succeeds = async () => (await outcomes([leases.refresh("page", { fresh }, () => "new")]))[0] === "new";
    await until("the cooldown to end", succeeds, { interval: 100 });
    assert.ok(Date.now() - began >= 1000);
  });

  const staleAnswers = (events) => [
    events.filter(({ outcome }) => outcome === "stale").length,
    events.filter(({ message }) => message?.startsWith("Giving the old value")).length,
  ];

  test("staleIfError gives the old value, and warns", async ({ leases, events }) => {
    const origin = failingOrigin();
    const options = { fresh, staleIfError: true, cooldown: "10 min", ttl: "10 min", wait: "10 min" };
    await leases.update("page", () => "old");
    assert.deepEqual(
      await outcomes(times(20, () => leases.refresh("page", options, origin))),
      times(20, () => "old"),
    );
    assert.deepEqual([origin.calls, staleAnswers(events)], [1, [20, 20]]);
  });

  test("in an outage, staleIfError gives the value that the client last saw", async ({
    client,
    rival,
    proxy,
    events,
  }) => {
    const [leases, options] = [client({ timeout: "2s" }), { fresh, staleIfError: true }];
    await rival.update("page", () => "old");
    // The timeout is short for the outage's sake, so a slow machine may need several tries.
    const read = () => leases.refresh("page", { ...options, fresh: () => true }, never).catch(() => false);
    await until("the value to be read", read);
    proxy.outage(true);
    assert.equal(await leases.refresh("page", options, never), "old");
    assert.deepEqual(staleAnswers(events), [1, 1]);
    await failure("UNAVAILABLE", leases.refresh("unseen", options, never));
  });

  test("staleIfError hides no missing value, lost result or abandoned job", async ({ leases }) => {
    const options = { fresh, staleIfError: true };
    await assert.rejects(leases.refresh("page", options, failingOrigin()), /origin/);
    await leases.update("page", () => "old");
    await failure(
      "INVALID",
      leases.refresh("page", options, () => new Map()),
    );
    await failure("ABANDONED", leases.refresh("page", { ...options, afterError: "fail" }, never));
  });
});

// In memory, where no stall can use up the short timeout before the outage has begun.
plainTest("a job that is stopped by a bucket outage is not run again under afterError", async () => {
  const store = memory();
  const options = { fresh, afterError: "fail", ttl: "1s" };
  const stopped = new Leases({ store, timeout: "200ms" }).refresh("token", options, async (_, { signal }) => {
    store.setOutage(true);
    throw await aborted(signal);
  });
  await failure("EXPIRED", stopped);
  store.setOutage(false);
  store.advance("1 min");
  const next = new Leases({ store });
  await failure("ABANDONED", next.refresh("token", { fresh }, never));
  await failure("ABANDONED", next.refresh("token", { fresh, afterCrash: "rerun" }, never));
});
