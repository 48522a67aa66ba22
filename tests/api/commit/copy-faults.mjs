// Faults in the store's own copy. Part of stores.test.mjs, whose SeaweedFS it shares.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { startProxy } from "../../support/proxy.mjs";
import { delayedPublisher } from "./delayed-publisher.mjs";

export function copyFaults(getRig) {
  async function setUp(t, name, timeout = "60s") {
    const proxy = await startProxy(getRig().bucket);
    t.after(() => proxy.stop());
    const lease = await new Leases({ store: s3(proxy.options), timeout }).acquire(name, { ttl: "10 min" });
    const copy = { key: `${name}/object`, when: ({ headers }) => "x-amz-copy-source" in headers };
    return { proxy, copy, commit: () => lease.commit([{ key: copy.key, body: "new" }]) };
  }

  const failures = {
    InternalError: { status: 200, code: "InternalError" },
    PreconditionFailed: { status: 200, code: "PreconditionFailed" },
    "no result at all": { status: 200, body: " " },
  };
  for (const [index, [what, answer]] of Object.entries(failures).entries()) {
    test(`a copy that answers 200 with ${what} is done again`, async (t) => {
      const { proxy, copy, commit } = await setUp(t, `inside-${index}`);
      const rule = proxy.rule({ ...copy, times: 2, answer });
      await commit();
      assert.equal(rule.hits, 2);
      assert.equal(await getRig().text(copy.key), "new");
    });
  }

  test("a copy that is denied inside a 200, and then a put, keeps its staged object for the next holder", async (t) => {
    const [rig, name] = [getRig(), "inside-denied"];
    const { proxy, copy, commit } = await setUp(t, name);
    proxy.rule({ ...copy, answer: { status: 200, code: "AccessDenied" } });
    proxy.rule({ method: "PUT", when: (request) => !copy.when(request) && request.key === copy.key, answer: 403 });
    await assert.rejects(commit(), { code: "DENIED", committed: true });
    assert.equal((await rig.staged(name)).length, 1);
    await rig.call("revoke", { name });
    await rig.call("acquire", { name });
    assert.equal(await rig.text(copy.key), "new");
  });

  test("a copy whose reply is lost counts as published", async (t) => {
    const { proxy, copy, commit } = await setUp(t, "copy-cut");
    proxy.rule({ ...copy, nth: 1, reply: "cut" });
    await commit();
    assert.equal(proxy.requests(copy).filter(({ applied }) => applied).length, 1);
    assert.equal(await getRig().text(copy.key), "new");
  });

  for (const stale of ["create", "overwrite", "delete"]) {
    test(`a stale publisher's delayed ${stale} does not touch a later commit's object`, (t) =>
      delayedPublisher(t, getRig().bucket, stale));
  }
}
