import assert from "node:assert/strict";
import { Leases, r2, s3 } from "bucket-lease";
import { fakeBinding } from "../../stores/binding.mjs";
import { until } from "../../support/wait.mjs";
import { failure, QUIET, suite } from "../scene.mjs";
import { dam, range, slowBinding } from "./support.mjs";

const OBJECTS = { key: /^out\// };

/** A client that notes the most requests, and bytes of their bodies, that it has had in flight. */
function metered(client, limits) {
  const [now, peak] = range(2).map(() => ({ requests: 0, bytes: 0 }));
  function add(sign, bytes) {
    now.requests += sign;
    now.bytes += sign * bytes;
    for (const what of ["requests", "bytes"]) peak[what] = Math.max(peak[what], now[what]);
  }
  function send(url, init) {
    const bytes = init.body?.length ?? 0;
    add(1, bytes);
    return fetch(url, init).finally(() => add(-1, bytes));
  }
  return { peak, leases: client({ checkStore: false, store: { limits, fetch: send } }) };
}

const createAll = (leases, count, size) =>
  Promise.all(range(count).map((index) => leases.objects.create(`out/${index}`, new Uint8Array(size))));

suite("limits", (test) => {
  test("`requests` caps them, with an eighth kept for holders", async ({ client }) => {
    const { leases, peak } = metered(client, { requests: 8 });
    await Promise.all(range(40).map((index) => leases.objects.read(`out/${index}`)));
    assert.equal(peak.requests, 7);
  });

  test("`bytes` caps bodies", async ({ client }) => {
    const { leases, peak } = metered(client, { bytes: 35_000 });
    await createAll(leases, 12, 10_000);
    assert.equal(peak.bytes, 30_000);
  });

  test("a body larger than `bytes` is sent alone", async ({ client }) => {
    const { leases, peak } = metered(client, { bytes: 1_000 });
    await createAll(leases, 4, 10_000);
    assert.equal(peak.bytes, 10_000);
  });

  test("a renewal and a release use the kept room while all else is stuck", async ({ client, proxy }) => {
    const leases = client({ store: { limits: { requests: 4 } } });
    const lease = await leases.acquire("n", QUIET);
    const stuck = dam(proxy, OBJECTS);
    const reads = Promise.all(range(40).map((index) => leases.objects.read(`out/${index}`)));
    await until("the reads to fill their room", () => stuck.hits === 3);
    await lease.renew();
    assert.equal(await lease.release(), true);
    assert.equal(stuck.hits, 3);
    stuck.open();
    await reads;
  });

  test("with no room to keep, a renewal goes first, then a release, then earlier calls", async ({ client, proxy }) => {
    const leases = client({ store: { limits: { requests: 1 } } });
    const [ending, lasting] = [await leases.acquire("ending", QUIET), await leases.acquire("lasting", QUIET)];
    proxy.clearLog();
    const stuck = dam(proxy, OBJECTS);
    const reads = range(3).map((index) => leases.objects.read(`out/${index}`));
    await stuck.arrived;
    const writes = [ending.release(), lasting.renew()];
    stuck.open();
    await Promise.all([...reads, ...writes]);
    assert.deepEqual(
      proxy.log.map(({ key }) => key.split("/").at(-1)),
      ["0", "lasting.json", "ending.json", "1", "2"],
    );
  });

  test("queueing for longer than `timeout` is not UNAVAILABLE", async () => {
    // No real store, whose slowness on a loaded machine would rightly be UNAVAILABLE.
    const leases = new Leases({ store: r2(slowBinding(100), { limits: { requests: 1 } }), timeout: "1s" });
    const found = await Promise.all(range(25).map((index) => leases.objects.read(`out/${index}`)));
    assert.deepEqual(found, Array(25).fill(null));
  });

  test("bad limits are INVALID", async ({ proxy }) => {
    const numbers = [0, -1, 1.5, Infinity, NaN, "8", null];
    const bad = ["requests", "bytes", "uploads"].flatMap((name) => numbers.map((number) => ({ [name]: number })));
    for (const limits of [...bad, { request: 8 }, 8]) {
      await failure("INVALID", () => s3({ ...proxy.options, limits }), /limits/);
      await failure("INVALID", () => r2(fakeBinding(), { limits }), /limits/);
    }
  });
});
