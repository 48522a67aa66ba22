// An R2 binding whose clock, limits or listings are not what they should be.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, r2 } from "bucket-lease";
import { fakeBinding } from "./binding.mjs";

const HOUR = 3_600_000;
const HELD = { ttl: "10 min", autoRenew: false };
const client = (binding, settings, onEvent) => new Leases({ store: r2(binding, settings), onEvent });

test("a clock that is seen to be fast takes no lease, until it is seen to be right", async () => {
  const binding = Object.assign(fakeBinding(), { behindMs: HOUR });
  await client(binding).acquire("job", HELD);
  assert.equal(await client(binding).tryAcquire("job", HELD), null);

  binding.behindMs = 0;
  await client(binding).acquire("other", HELD);
  assert.equal((await client(binding).inspect("job")).state, "expired");
});

test("a new isolate on a fast clock takes no live lease, and takes a dead one on its first try", async () => {
  const binding = Object.assign(fakeBinding(), { behindMs: HOUR });
  await client(binding).acquire("job", HELD);
  assert.equal(await client({ ...binding }).tryAcquire("job", HELD), null);
  assert.equal((await client({ ...binding }).inspect("job")).state, "held");

  binding.behindMs = HOUR - 603_000;
  assert.equal(await client({ ...binding }, { expiry: "watch" }).tryAcquire("job", HELD), null);
  assert.equal((await client({ ...binding }).acquire("job", HELD)).previous, "expired");
  assert.deepEqual([...binding.objects.keys()], ["bucket-lease/leases/job.json"]);
  assert.throws(() => r2(binding, { expiry: "never" }), { code: "INVALID" });
});

test("a new isolate on a fast clock runs the store's period", async () => {
  const YEAR = 366 * 24 * HOUR;
  const leases = client(Object.assign(fakeBinding(), { behindMs: YEAR }));
  let start;
  await leases.every("job", YEAR, {}, ({ periodStart }) => {
    start = periodStart;
  });
  assert.equal(Number(start), (Math.floor(Date.now() / YEAR) - 1) * YEAR);
});

test("a probe is written only when something hangs on the clock, and once", async () => {
  const binding = fakeBinding();
  await client(binding).acquire("job", HELD);
  for (const key of ["a", "b"]) await client(binding).once(key, {}, () => 1);
  const probes = [];
  const put = (key, ...rest) => {
    if (key.includes("~clock")) probes.push(key);
    return binding.put(key, ...rest);
  };
  const isolate = { ...binding, put };
  const leases = client(isolate);
  assert.equal(await leases.tryAcquire("job", HELD), null);
  assert.equal(probes.length, 0);
  await Promise.all(["a", "b"].map((key) => leases.once(key, {}, assert.fail)));
  await client(isolate).once("a", {}, assert.fail);
  assert.equal(probes.length, 1);
});

test("a write that meets the limit on requests is not retried, and not reported as refused", async () => {
  const binding = fakeBinding();
  const lease = await client(binding).acquire("job", HELD);
  let calls = 0;
  binding.put = binding.get = async () => {
    calls++;
    throw new Error("Too many API requests by single worker invocation.");
  };
  await assert.rejects(lease.setValue(1), { code: "OUTCOME_UNKNOWN", message: /used up its subrequests/ });
  assert.equal(calls, 2);
});

test("empty pages whose cursors alternate end in an error", async () => {
  let pages = 0;
  const list = async () => ({ objects: [], truncated: pages < 100, cursor: `${pages++ % 2}` });
  const listing = client({ ...fakeBinding(), list }).list();
  await assert.rejects(listing.next(), { code: "UNAVAILABLE", message: /does not end/ });
});

test("an array of 100,001 changes is INVALID before any request", async () => {
  const binding = fakeBinding();
  const lease = await client(binding).acquire("job", HELD);
  const changes = Array.from({ length: 100_001 }, (_, index) => ({ key: `${index}`, body: "" }));
  binding.put = () => Promise.reject(new Error("put: Refused. (10003)"));
  await assert.rejects(lease.commit(changes), { code: "INVALID", message: /100,000/ });
  await assert.rejects(lease.commit(changes.slice(1)), { code: "DENIED" });
});

test("an update keeps an object's storage class, and refuses one that has a key of its own", async () => {
  const binding = fakeBinding();
  const { objects } = client(binding);
  await binding.put("cold", new Uint8Array(1), { storageClass: "InfrequentAccess" });
  await objects.update("cold", () => "new");
  assert.equal(binding.objects.get("cold").storageClass, "InfrequentAccess");
  await binding.put("secret", new Uint8Array(1), { ssecKeyMd5: "0f" });
  const replaced = objects.replace("secret", binding.objects.get("secret").etag, "plain");
  await assert.rejects(replaced, { code: "INVALID", message: /encryption key of its own/ });
});
