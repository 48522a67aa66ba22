import assert from "node:assert/strict";
import { QUIET } from "../../leases/scene.mjs";

const LATER = { list: [1, null, "é"], nested: {} };

export default (test) => {
  test("they survive in a lease, its holder and its history", async ({ first, second, bucket, record }) => {
    await first.leases.withLease("job", () => {});
    const ticket = await (await first.leases.acquire("job", QUIET)).handOff();
    const edited = await record("job");
    for (const level of [edited, edited.holder, edited.history[0]]) level.later = LATER;
    await bucket.put("bucket-lease/leases/job.json", JSON.stringify(edited));

    await (await second.leases.resume(ticket, { autoRenew: false })).setValue(1);
    assert.deepEqual((await record("job")).holder.later, LATER);
    await first.usurper.withLease("job", (lease) => lease.setValue(lease.value + 1));
    const { value, later, history } = await record("job");
    assert.deepEqual([value, later, history[0].later], [2, LATER, LATER]);
  });

  test("they survive in a task's run", async ({ first, second, bucket, record }) => {
    const tick = ({ leases }, hour) => leases.every("job", "1h", { at: hour * 3_600_000 }, () => hour);
    await tick(first, 1);
    const edited = await record("job", "every");
    edited.run.later = LATER;
    await bucket.put("bucket-lease/every/job.json", JSON.stringify(edited));

    await tick(second, 2);
    await tick(first, 3);
    const { run } = await record("job", "every");
    assert.deepEqual([run.finished_period, run.later], [3 * 3_600_000, LATER]);
  });
};
