// The Lambda@Edge example's zip, run with CloudFront events. Every instance has only the template's permissions.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { openBucket } from "../support/bucket.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { assumeRole, deploy, makeZip, originRequest, rolePolicy } from "./edge.mjs";

const ORDERS = "data/orders.json";
const RECORD = "bucket-lease/leases/page.json";
const TO_ORIGIN = originRequest("/index.html");
/** When the handler sends a request again: at 3/10 of its timeout. */
const ATTEMPT_MS = 1_200;
const minio = await startMinio();
after(() => minio.stop());

// MinIO resets a connection after the store check's refusals, and `bucket.put` could draw that one from the pool.
const operator = ({ bucket }) => new Leases({ store: s3(bucket.options), checkStore: false });
const sell = ({ bucket }, product) => bucket.put(ORDERS, JSON.stringify([{ product, quantity: 2 }]));
const agePage = (site) =>
  operator(site).withLease("page", { wait: "1 min" }, (lease) => lease.setValue({ ...lease.value, builtAt: 0 }));
const leaseExpires = (site) =>
  until("the lease to expire", async () => (await operator(site).inspect("page")).state === "expired", {
    interval: 200,
  });

/** A site whose page, about Tea, is due for a rebuild. */
async function staleSite(t, options) {
  const site = await deploy(t, minio, options);
  const first = site.instance();
  await sell(site, "Tea");
  assert.deepEqual(await first.invoke(), { outcome: "rebuilt", result: TO_ORIGIN });
  await agePage(site);
  site.proxy.clearLog();
  return { site, first };
}

/** One that has started, and sent nothing. The handler waits only 4 s for a held request, which a start can take. */
async function readyInstance(site) {
  const instance = site.instance();
  await instance.invoke({ uri: "/logo.png" });
  return instance;
}

/** Each of `instances` ends with `outcome` after one request, and one more for each timeout that a stall let pass. */
async function assertOneRead({ proxy }, instances, outcome) {
  proxy.clearLog();
  const began = performance.now();
  for (const reply of await Promise.all(instances.map((instance) => instance.invoke()))) {
    assert.deepEqual(reply, { outcome, result: TO_ORIGIN });
  }
  const most = instances.length * Math.ceil((performance.now() - began) / ATTEMPT_MS);
  assert.ok(proxy.count() >= instances.length && proxy.count() <= most, `${proxy.count()} requests`);
}

describe("Lambda@Edge", { concurrency: 3 }, () => {
  test("an instance frozen past the ttl while it renders cannot overwrite the newer page", async (t) => {
    const { site, first } = await staleSite(t, { ttl: "2s" });
    await sell(site, "Stale");
    const frozen = Promise.withResolvers();
    site.proxy.rule({ key: ORDERS, nth: 1, after: () => frozen.resolve(first.pause()) });
    const late = first.invoke();
    await frozen.promise;
    await sell(site, "Newer");
    await leaseExpires(site);
    assert.equal((await site.instance().invoke()).outcome, "rebuilt");
    const newer = await site.page();
    assert.match(newer, /Newer/);

    site.proxy.clearLog();
    first.resume();
    const { outcome, code, result } = await late;
    assert.deepEqual({ outcome, code, result }, { outcome: "failed", code: "LOST", result: TO_ORIGIN });
    assert.equal(site.proxy.count({ method: "PUT", key: (key) => key === site.pageKey }), 0);
    assert.equal(await site.page(), newer);
    assert.equal((await first.invoke()).outcome, "fresh");
  });

  test("frozen while it publishes: the next finishes its commit, and its late write is refused", async (t) => {
    const { site, first } = await staleSite(t, { ttl: "2s" });
    await sell(site, "Committed");
    const publish = site.proxy.rule({ method: "PUT", key: (key) => key === site.pageKey, nth: 1, hold: true });
    const late = first.invoke();
    const lateWrite = await publish.arrived;
    first.pause();
    await leaseExpires(site);
    const second = site.instance();
    assert.equal((await second.invoke()).outcome, "fresh");
    assert.match(await site.page(), /Committed/);

    await sell(site, "Newer");
    await agePage(site);
    assert.equal((await second.invoke()).outcome, "rebuilt");
    await publish.deliver();
    assert.equal(lateWrite.storeStatus, 412);
    first.resume();
    assert.deepEqual((await late).result, TO_ORIGIN);
    assert.match(await site.page(), /Newer/);
  });

  test("one instance rebuilds, and the others serve the old page after one read each", async (t) => {
    const { site, first } = await staleSite(t);
    await sell(site, "<b>Coffee</b>");
    const others = await Promise.all([readyInstance(site), readyInstance(site)]);
    const rendering = site.proxy.rule({ key: ORDERS, hold: true });
    const rebuilding = first.invoke();
    await rendering.arrived;
    await assertOneRead(site, others, "stale");
    assert.match(await site.page(), /Tea/);

    await rendering.deliver();
    assert.equal((await rebuilding).outcome, "rebuilt");
    const page = await site.bucket.fetch(site.pageKey);
    assert.match(await page.text(), /<td>&#60;b&#62;Coffee&#60;\/b&#62;<td>2/);
    assert.equal(page.headers.get("content-type"), "text/html; charset=utf-8");
    assert.equal(page.headers.get("cache-control"), "public, max-age=30");
    assert.deepEqual(await site.bucket.keys("bucket-lease/pending/"), []);

    await assertOneRead(site, [first], "fresh");
    site.proxy.clearLog();
    assert.deepEqual(await first.invoke({ uri: "/logo.png" }), { result: originRequest("/logo.png") });
    assert.equal(site.proxy.count(), 0);
  });

  test("with no page yet, a race builds it once and nobody goes to the bucket before it is there", async (t) => {
    const site = await deploy(t, minio);
    const publish = site.proxy.rule({ method: "PUT", key: (key) => key === site.pageKey, hold: true });
    const [latecomer, ...instances] = await Promise.all(Array.from({ length: 4 }, () => readyInstance(site)));
    const racers = instances.map(async (instance) => {
      const { outcome } = await instance.invoke();
      assert.match(await site.page(), /Best sellers/);
      return outcome;
    });
    await publish.arrived;
    const impatient = await latecomer.invoke({ timeoutMs: 0 });
    assert.deepEqual([impatient.outcome, impatient.result.status], ["missing", "503"]);
    await publish.deliver();
    assert.deepEqual((await Promise.all(racers)).sort(), ["fresh", "fresh", "rebuilt"]);
    assert.equal(site.proxy.count({ key: ORDERS }), 1);
  });

  test("a rebuild that fails or runs out of time is logged, keeps the old page and frees the lease", async (t) => {
    const { site, first } = await staleSite(t);
    await site.bucket.put(ORDERS, '[{ "product": "Coffee" }]');
    const bad = await first.invoke();
    assert.deepEqual([bad.outcome, bad.result], ["failed", TO_ORIGIN]);
    assert.match(bad.message, /"quantity"/);
    await sell(site, "Coffee");
    assert.match((await first.invoke({ timeoutMs: 0 })).message, /timeout/);
    assert.match(await site.page(), /Tea/);
    assert.match((await first.invoke({ event: {} })).thrown, /origin-request/);
    assert.equal((await first.invoke()).outcome, "rebuilt");
  });

  test("the role needs each of its actions, and may not touch anything else", async (t) => {
    const { site, first } = await staleSite(t);
    const policy = rolePolicy(site.bucket.name);
    for (const statement of policy.Statement) {
      for (const action of statement.Action) {
        const lesser = { ...statement, Action: statement.Action.filter((other) => other !== action) };
        const Statement = policy.Statement.map((s) => (s === statement ? lesser : s)).filter((s) => s.Action.length);
        const { code } = await first.invoke({ credentials: await assumeRole(minio, { ...policy, Statement }) });
        assert.equal(code, "DENIED", `without ${action} in ${statement.Sid}`);
        await agePage(site);
      }
    }
    assert.equal((await first.invoke()).outcome, "rebuilt");

    const asRole = openBucket({ ...site.bucket.options, credentials: site.role });
    await assert.rejects(asRole.delete(RECORD), /403/);
    await assert.rejects(asRole.delete(site.pageKey), /403/);
    await assert.rejects(asRole.put(ORDERS, "[]"), /403/);
    await assert.rejects(asRole.put("site/other.html", ""), /403/);
  });

  test("bad settings are refused when the zip is made", async (t) => {
    for (const [args, message] of [
      [["--bucket=pages"], /its region/],
      [["--bucket=pages/site", "--region=us-east-1"], /name alone/],
      [["--bucket=pages", "--region=us-east-1", "--ttl=banana"], /ttl/],
    ]) {
      const { code, stderr } = await makeZip(t, args);
      assert.equal(code, 2);
      assert.match(stderr.split("Usage")[0], message);
    }
  });
});
