import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { spawnNode } from "../support/children.mjs";
import { failure, never, READ, suite, WRITE } from "./scene.mjs";

const MINE = new Error("mine");
const thenFail = (work) => async (run) => {
  await work(run);
  throw MINE;
};
const failed = (promise) => assert.rejects(promise, (error) => error === MINE);

suite("steps", (test) => {
  test("processes that are killed between steps each go on from the last", async ({ proxy, record }, t) => {
    const script = new URL("fixtures/stepper.mjs", import.meta.url);
    // Each takes over at once. With a short ttl instead, a slow write would leave no time for the next step.
    proxy.rule({ ...READ, replyHeaders: { "last-modified": new Date(Date.now() - 86_400_000).toUTCString() } });
    let last;
    for (const first of ["charge", "ship", "email"]) {
      const child = spawnNode(t, script, { args: [JSON.stringify(proxy.options)] });
      assert.deepEqual(await child.next(), { before: first });
      child.send("go");
      last = await child.next();
      await child.kill();
    }
    assert.deepEqual(last.result, ["charge in attempt 1", "ship in attempt 2", "email in attempt 3"]);
    assert.equal((await record("order", "once")).saved, undefined);
  });

  test("a step costs one write, and null and undefined stay apart", async ({ leases, rival, cost }) => {
    const job = thenFail((run) => Promise.all([run.step("null", () => null), run.step("nothing", () => {})]));
    assert.equal(await cost(() => failed(leases.once("key", job))), "PUT PUT PUT PUT");
    await rival.once("key", async ({ step }) => {
      assert.deepEqual([await step("null", never), await step("nothing", never)], [null, undefined]);
    });
  });

  test("a name used twice in one attempt is INVALID, unless its first use threw", async ({ leases }) => {
    const twice = (call) => failure("INVALID", call, /used twice/);
    await leases.once("key", async ({ step }) => {
      await failed(step("a", () => Promise.reject(MINE)));
      const first = step("a", async () => 1);
      await twice(step("a", never));
      assert.equal(await first, 1);
      await twice(step("a", never));
      await twice(step("b", () => step("b", never)));
    });
  });

  test("a job that throws keeps its key until its other steps are stored", async ({ leases, rival }) => {
    const slow = () => assert.rejects(rival.once("key", never), { code: "BUSY" }).then(() => sleep(50, "shipped"));
    const job = ({ step }) => Promise.all([step("ship", slow), step("email", () => Promise.reject(MINE))]);
    await failed(leases.once("key", job));
    assert.equal((await rival.once("key", ({ step }) => step("ship", never))).result, "shipped");
  });

  test("a step whose reply is lost is stored once", async ({ leases, proxy, record }) => {
    proxy.rule({ ...WRITE, nth: 2, reply: "cut" });
    await failed(
      leases.once(
        "key",
        thenFail((run) => run.step("charge", () => 1)),
      ),
    );
    assert.deepEqual((await record("key", "once")).saved.steps, [{ name: "charge", result: 1 }]);
  });

  test("a runner that has been replaced stores nothing, and keeps its result", async ({ leases, usurper }) => {
    const stalled = leases.once("key", (run) =>
      run.step("charge", async () => {
        await failed(
          usurper.once(
            "key",
            thenFail((run) => run.step("charge", () => "second")),
          ),
        );
        return "first";
      }),
    );
    assert.equal((await failure("LOST", stalled)).result, "first");
    assert.equal((await leases.once("key", (run) => run.step("charge", never))).result, "second");
  });

  test("progress belongs to one period, or to one refresh", async ({ leases }) => {
    const save = thenFail(async (run) => {
      await run.saveProgress({ rows: (run.progress?.rows ?? 0) + 1 });
    });
    const rows = (run) => run.progress?.rows ?? 0;
    for (const _ of [1, 2]) await failed(leases.every("job", "1h", { at: 0 }, save));
    assert.equal((await leases.every("job", "1h", { at: 0 }, rows)).result, 2);
    await failed(leases.every("job", "1h", { at: 3_600_000 }, save));
    assert.equal((await leases.every("job", "1h", { at: 7_200_000 }, rows)).result, 0);

    const refresh = (job) => leases.refresh("value", { fresh: () => false }, (_, run) => job(run));
    await failed(refresh(save));
    assert.deepEqual([await refresh(rows), await refresh(rows)], [1, 0]);
    await failed(refresh(save));
    await leases.update("value", () => "repaired");
    assert.equal(await refresh(rows), 0);
  });

  test("forget lets an abandoned job go on from its steps, or with `steps` start over", async ({ leases }) => {
    const attempt = (amount) =>
      leases.once("key", { afterError: "fail" }, async (run) => {
        throw await run.step("charge", () => amount);
      });
    const charged = (amount) => attempt(amount).catch((thrown) => thrown);
    assert.equal(await charged(1), 1);
    await failure("ABANDONED", attempt(2), /failed/);
    assert.deepEqual([await leases.forget("key"), await leases.forget("key"), await charged(2)], [true, false, 1]);
    assert.deepEqual([await leases.forget("key", { steps: true }), await charged(3)], [true, 3]);
  });

  test("a step whose result cannot be stored is not done again", async ({ leases }) => {
    for (const [key, result] of Object.entries({ map: new Map(), long: "é".repeat(140_000) })) {
      const attempt = (work) => leases.once(key, (run) => run.step("charge", work));
      const first = attempt(() => result);
      assert.equal((await failure("INVALID", first, /"charge" has run/)).result, result);
      await failure("INVALID", attempt(never), /forget/);
    }
  });

  test("limits are named before any work is done", async ({ leases }) => {
    let finished;
    await leases.once("key", async (run) => {
      finished = run;
      await failure("INVALID", run.step("", never), /1 to 512 bytes/);
      await failure("INVALID", run.step("a"), /work/);
      await run.step("big", () => "x".repeat(200_000));
      await failure("INVALID", run.saveProgress("x".repeat(100_000)), /limit is 256 KiB/);
      await failure("INVALID", run.saveProgress(new Date()), /not JSON/);
    });
    await failure("LOST", finished.step("late", never));
    await failure("LOST", finished.saveProgress(1));
  });

  test("a job has at most 1,000 steps", async ({ leases, bucket, record }) => {
    await failed(
      leases.once(
        "key",
        thenFail((run) => run.saveProgress(1)),
      ),
    );
    const stored = await record("key", "once");
    stored.saved.steps = Array.from({ length: 1000 }, (_, index) => ({ name: `${index}` }));
    await bucket.put("bucket-lease/once/key.json", JSON.stringify(stored));
    await failure(
      "INVALID",
      leases.once("key", (run) => run.step("more", never)),
      /1,000 steps/,
    );
  });
});
