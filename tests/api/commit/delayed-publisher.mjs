import assert from "node:assert/strict";
import { Leases, s3 } from "bucket-lease";
import { startProxy } from "../../support/proxy.mjs";

/** Holds back a publisher's write to a final key until another holder has finished that commit and made its own. */
export async function delayedPublisher(t, bucket, stale) {
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  const [name, key] = [`delayed-${stale}`, `delayed/${stale}`];
  if (stale !== "create") await bucket.put(key, "original");
  const [slow, other] = [proxy, bucket].map(({ options }) => new Leases({ store: s3(options), timeout: "60s" }));

  const held = proxy.rule({ key: (other) => other === key, when: ({ method }) => method !== "GET", hold: true });
  const first = await slow.acquire(name, { ttl: "10 min" });
  const change = stale === "delete" ? { key, delete: true } : { key, body: "first" };
  const outcome = assert.rejects(first.commit([change]), { code: "OUTCOME_UNKNOWN", committed: true });
  const request = await held.arrived;

  await other.revoke(name);
  await other.withLease(name, async (second) => {
    assert.equal(await bucket.text(key), change.body ?? null);
    await second.commit([{ key, body: "second" }]);
  });
  await held.deliver();
  await outcome;
  assert.equal(request.applied, false);
  assert.equal(await bucket.text(key), "second");
}
