import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, memory } from "bucket-lease";
import { withWriter } from "bucket-lease/zarr";
import { slice } from "zarrita";
import { cells, client, line } from "./support.mjs";

const NAME = "zarr:line";
const LONG = { ttl: "10 min" };
const CHUNK_WRITES = { method: "PUT", key: /^line\/c\// };

export function writerCases(setUpLine) {
  for (const where of ["beside the array", "in another store"]) {
    async function setUp(t) {
      const shared = await setUpLine(t);
      const elsewhere = where === "in another store" ? new Leases({ store: memory(), label: "rival" }) : undefined;
      const options = { ...LONG, leases: elsewhere };
      async function depose(work) {
        assert.equal(await (elsewhere ?? shared.rivalLeases).revoke(NAME), true);
        await withWriter(shared.rival, options, work);
      }
      return { ...shared, options, depose };
    }

    test(`with the lease ${where}, a second writer is told who has the array open`, async (t) => {
      const { bucket, array, rival, options } = await setUp(t);
      const result = await withWriter(rival, { ...options, info: { job: 7 } }, async (writer) => {
        const error = await withWriter(array, options, assert.fail).catch((error) => error);
        assert.deepEqual([error.code, error.holder.label, error.holder.info], ["BUSY", "rival", { job: 7 }]);
        assert.match(error.message, /"line" is open for writing by "rival"/);
        await Promise.all([0, 1, 2].map((index) => writer.set([index], index + 1)));
        return "done";
      });
      await withWriter(array, options, (writer) => void writer.set([slice(3, 9)], 4));
      assert.deepEqual([result, await cells(rival)], ["done", "123444444000"]);
      assert.equal((await bucket.keys("bucket-lease/leases/")).length, options.leases ? 0 : 1);
    });

    test(`with the lease ${where}, a deposed writer writes nothing`, async (t) => {
      const { proxy, array, rival, options, depose } = await setUp(t);
      const stale = withWriter(array, options, async (writer) => {
        // Deposed in the middle of the call, once its first read is on its way.
        proxy.rule({ key: "line/c/", nth: 1, before: () => depose((next) => next.set([0], 2)) });
        await writer.set([slice(1, 12)], 1, { concurrency: 1 });
      });
      await assert.rejects(stale, { code: "LOST" });
      assert.deepEqual([proxy.count(CHUNK_WRITES), await cells(rival)], [0, "200000000000"]);
    });

    test(`with the lease ${where}, a delayed write does not land on the next writer's chunk`, async (t) => {
      const { proxy, array, rival, options, depose } = await setUp(t);
      const delayed = proxy.rule({ ...CHUNK_WRITES, nth: 1, hold: true });
      const stale = assert.rejects(
        withWriter(array, options, (writer) => writer.set([slice(0, 2)], 1)),
        options.leases ? { code: "LOST" } : { code: "OUTCOME_UNKNOWN", committed: true },
      );
      await delayed.arrived;
      await depose((next) => next.set([0], 2));
      await delayed.deliver();
      await stale;
      // A commit that was accepted is finished by the next writer.
      assert.equal(await cells(rival), options.leases ? "200000000000" : "210000000000");
    });
  }

  test("after a set that is committed but unpublished, the writer refuses to build on old chunks", async (t) => {
    const { proxy, array } = await setUpLine(t);
    await withWriter(array, LONG, async (writer) => {
      const denial = proxy.rule({ ...CHUNK_WRITES, answer: 403 });
      await assert.rejects(writer.set([0], 1), { code: "DENIED", committed: true });
      denial.remove();
      await assert.rejects(writer.set([1], 2), { code: "CONFLICT", message: /withWriter/ });
    });
    await withWriter(array, (writer) => writer.set([1], 2));
    assert.equal(await cells(array), "120000000000");
  });

  test("a lease elsewhere guards an array in a store that ignores conditions", async (t) => {
    const { proxy, rivalLeases } = await setUpLine(t);
    proxy.rule({ stripConditions: true });
    const array = await line(client(proxy.options, { checkStore: false }));
    const options = { ...LONG, leases: rivalLeases, name: "shared", wait: "60s" };
    const write = (index) => withWriter(array, options, (writer) => writer.set([index], index + 1));
    await Promise.all([0, 1, 2, 3].map(write));
    assert.equal(await cells(array), "123400000000");
  });
}
