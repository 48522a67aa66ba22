// The fixture is a record as the library wrote it: three updates by two clients, then a term that was passed on.
import assert from "node:assert/strict";
import objects from "../../fixtures/format-1/updates.json" with { type: "json" };
import { QUIET } from "../../leases/scene.mjs";

const [[KEY, { body, headers }]] = Object.entries(objects);
const SAMPLE = JSON.parse(body);

export default (test) => {
  test("a record with `updates` and `holder.repeat` opens", async ({ first, second, bucket, record }) => {
    assert.deepEqual([SAMPLE.updates.recent.length, SAMPLE.holder.repeat], [2, true]);
    await bucket.put(KEY, body, headers);
    const { state, token, value, holder, history } = await first.leases.inspect("counter");
    assert.deepEqual([state, token, value, holder.label], ["held", 1_800_000_000_004, 3, "b"]);
    assert.deepEqual(
      history.map(({ label, end }) => `${label} ${end}`),
      ["a released", "b released", "a released", "b released"],
    );

    await second.usurper.acquire("counter", QUIET);
    const next = await record("counter");
    assert.deepEqual([next.token, next.updates, next.holder.repeat], [token + 1, SAMPLE.updates, undefined]);
  });
};
