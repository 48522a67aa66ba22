// Values that end, `take`, `erase`, `sweep` and `retention`.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { azure, dynamodb, Leases, memory, s3 } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { startAzurite } from "../support/azurite.mjs";
import { startDynalite } from "../support/dynalite.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { startWorker } from "../support/workerd.mjs";

const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const [minio, dynalite] = await Promise.all([startMinio(), startDynalite()]);
after(() => Promise.all([minio.stop(), dynalite.stop()]));

const client = (store, settings) => new Leases({ store, timeout: "60s", ...settings });
const namesOf = async (leases, kind) => (await Array.fromAsync(leases.list({ kind }))).map(({ name }) => name);

/** A `fetch` through which the store's clock is `aheadMs` ahead, so that what it holds is that much older. */
const later =
  (aheadMs, requests = []) =>
  async (url, init) => {
    requests.push(init.method);
    const response = await fetch(url, init);
    const headers = new Headers(response.headers);
    headers.set("date", new Date(Date.parse(headers.get("date")) + aheadMs).toUTCString());
    return new Response(response.body, { status: response.status, headers });
  };

describe("lifetimes", { concurrency: true }, () => {
  test("on MinIO a value ends for every reader, and the next write drops its bytes", async () => {
    const bucket = await minio.newBucket();
    const [leases, nextHour] = [client(s3(bucket.options)), client(s3({ ...bucket.options, fetch: later(HOUR_MS) }))];
    await leases.update("code", { keep: "30 min" }, () => "a secret");
    const { valueExpiresAt } = await leases.inspect("code");
    assert.ok(Math.abs(valueExpiresAt - Date.now() - HOUR_MS / 2) < 120_000);
    await leases.withLease("code", (lease) => lease.setValue("another secret"));
    assert.deepEqual((await leases.inspect("code")).valueExpiresAt, valueExpiresAt);

    const ended = await nextHour.inspect("code");
    assert.deepEqual([ended.value, ended.valueExpiresAt], [undefined, undefined]);
    assert.equal(await nextHour.withLease("code", (lease) => lease.value), undefined);
    assert.doesNotMatch(await bucket.text("bucket-lease/leases/code.json"), /secret/);
  });

  test("the same value with a `keep` gets the new end, at no extra request", async (t) => {
    // Without a proxy, a connection that MinIO resets after another test's refusal would cost a retry.
    const proxy = await startProxy(await minio.newBucket());
    t.after(() => proxy.stop());
    const leases = client(s3(proxy.options), { checkStore: false });
    await leases.update("session", { keep: "1h" }, () => "ann");
    assert.deepEqual(
      proxy.log.map(({ method }) => method),
      ["GET", "PUT"],
    );
    await leases.update("session", { keep: "1d" }, () => "ann");
    assert.ok((await leases.inspect("session")).valueExpiresAt - Date.now() > 23 * HOUR_MS);
  });

  test("after `erase` no object under the prefix holds what the user stored", async () => {
    const bucket = await minio.newBucket();
    const TEXT = "ann@example.com";
    const leases = client(s3(bucket.options), { label: TEXT });
    const holding = async () => {
      const keys = await bucket.keys("bucket-lease/");
      const texts = await Promise.all(keys.map(bucket.text));
      return keys.filter((_, at) => texts[at].includes(TEXT));
    };
    const unfinished = async (run) => {
      await run.step(TEXT, () => TEXT);
      await run.saveProgress(TEXT);
      throw new Error("unfinished");
    };
    await leases.update("ann", () => TEXT);
    await leases.once("ann", { fingerprint: TEXT }, () => TEXT);
    await leases.every("ann", "366 days", {}, () => TEXT);
    await assert.rejects(leases.once("halfway", {}, unfinished), /unfinished/);
    const request = () => new Request("http://localhost/", { method: "POST", headers: { "idempotency-key": "k" } });
    const respond = () => idempotent(leases, request(), { scope: "ann" }, () => new Response(TEXT.repeat(20_000)));
    await (await respond()).text();
    const response = (await namesOf(leases, "once")).find((name) => name.startsWith("bucket-lease.http."));
    const { token } = await leases.acquire("ann", { info: TEXT, autoRenew: false });
    await bucket.put(`bucket-lease/pending/ann/${token}-${"0".repeat(16)}/put/never-committed`, TEXT);

    await assert.rejects(leases.erase("ann"), { code: "BUSY" });
    assert.equal((await holding()).length, 7);
    await client(s3(bucket.options)).revoke("ann");
    await bucket.put(`bucket-lease/pending/ann/${token}-${"1".repeat(16)}/put/staged-late`, TEXT);
    for (const name of ["ann", "halfway", response]) assert.equal(await leases.erase(name), true);
    assert.deepEqual(await holding(), []);
    assert.deepEqual([await leases.erase("ann"), await leases.erase("nobody")], [false, false]);

    assert.deepEqual(await leases.once("ann", {}, assert.fail), { ran: false, result: undefined });
    assert.equal((await leases.every("ann", "366 days", {}, assert.fail)).reason, "done");
    await assert.rejects(leases.once("halfway", {}, assert.fail), { code: "ABANDONED" });
    assert.equal((await respond()).status, 410);
    assert.ok((await leases.withLease("ann", (lease) => lease.token)) > token);
  });

  test("MinIO ignores conditions on deletes, so a sweep is refused", async () => {
    const bucket = await minio.newBucket();
    await client(s3(bucket.options)).withLease("idle", () => {});
    const keys = await bucket.keys();
    const sweep = client(s3({ ...bucket.options, fetch: later(2 * HOUR_MS) })).sweep();
    await assert.rejects(sweep, { code: "UNSAFE_STORE", message: /`retention`.*bucket-lease lifecycle/ });
    assert.deepEqual(await bucket.keys(), keys);
  });

  test("on Azurite a sweep reads no young record, and deletes only old ones that hold nothing", async (t) => {
    const azurite = await startAzurite();
    t.after(() => azurite.stop());
    const open = (fetch) => client(azure({ ...azurite.options, fetch }));
    const leases = open();
    await leases.withLease("idle", () => {});
    await leases.update("ended", { keep: "1 min" }, () => 1);
    await leases.update("lasting", () => 1);
    await leases.update("live", { keep: "1 day" }, () => 1);
    await leases.acquire("held", { ttl: "1 day", autoRenew: false });
    await leases.once("over", { keep: "1 min" }, () => 1);
    await leases.once("paid", {}, () => 1);
    await leases.every("tick", "1 min", {}, () => 1);

    const requests = [];
    assert.deepEqual(await open(later(0, requests)).sweep({ dryRun: true }), { seen: 8, deleted: 0 });
    assert.equal(requests.length, 4, "a listing of each folder");
    const sweeper = open(later(2 * HOUR_MS));
    assert.deepEqual(await sweeper.sweep({ dryRun: true }), { seen: 8, deleted: 3 });
    assert.deepEqual(await sweeper.sweep({ startsWith: "i" }), { seen: 1, deleted: 1 });
    assert.deepEqual(await sweeper.sweep(), { seen: 7, deleted: 2 });
    const left = await Promise.all(["lease", "once", "every"].map((kind) => namesOf(leases, kind)));
    assert.deepEqual(left, [["held", "lasting", "live"], ["paid"], ["tick"]]);
  });

  test("on DynamoDB a record that is written between a sweep's read and its delete stays", async () => {
    const leases = client(dynamodb(dynalite.options), { prefix: "raced" });
    await leases.withLease("idle", () => {});
    async function racing(url, init) {
      if (init.headers["x-amz-target"].endsWith("DeleteItem")) await leases.update("idle", () => "new");
      return later(2 * HOUR_MS)(url, init);
    }
    const sweeper = client(dynamodb({ ...dynalite.options, fetch: racing }), { prefix: "raced" });
    assert.deepEqual(await sweeper.sweep(), { seen: 1, deleted: 0 });
    assert.equal((await leases.inspect("idle")).value, "new");
  });

  test("a sweep goes through every page, can be aborted, and leaves tokens rising", async () => {
    const store = memory();
    const leases = client(store);
    await Promise.all(Array.from({ length: 1_010 }, (_, at) => leases.update(`${at}`, { keep: "1s" }, () => at)));
    const { token } = await leases.inspect("0");
    store.advance("2h");
    await assert.rejects(leases.sweep({ signal: AbortSignal.abort(new URIError()) }), URIError);
    assert.deepEqual(await leases.sweep(), { seen: 1_010, deleted: 1_010 });
    assert.ok((await leases.withLease("0", (lease) => lease.token)) > token);
  });

  test("DynamoDB items have a time to live under a `retention`, and only then", async () => {
    async function item(prefix, retention) {
      await client(dynamodb(dynalite.options), { prefix, retention }).update("n", () => 1);
      const Key = { pk: { S: prefix }, sk: { S: `${prefix}/leases/n.json` } };
      return (await dynalite.send("GetItem", { TableName: "leases", Key })).Item;
    }
    const { expires_at, written_at } = await item("temporary", "7 days");
    assert.equal(Number(expires_at.N), Math.ceil((Number(written_at.N) + 7 * DAY_MS) / 1000));
    assert.equal((await item("lasting")).expires_at, undefined);
  });

  test("a lifecycle rule raises a warning unless it is as long as the `retention`", async () => {
    const bucket = await minio.newBucket();
    await minio.mc("ilm", "rule", "add", "--expire-days=7", `local/${bucket.name}`);
    async function warnings(retention, call) {
      const heard = [];
      const onEvent = ({ type, message }) => type === "warning" && heard.push(message);
      await client(s3(bucket.options), { retention, onEvent })[call](crypto.randomUUID(), {}, () => 1);
      return heard.join("\n");
    }
    for (const call of ["update", "once"]) {
      assert.equal(await warnings("7 days", call), "");
      assert.match(await warnings("9 days", call), /^A lifecycle rule.*no shorter than this client's `retention`\.$/);
    }
    assert.match(await warnings(undefined, "update"), /covers once\/ alone/);
    assert.equal(await warnings(undefined, "once"), "");
  });

  test("a store that tells no time refuses `keep`", async (t) => {
    const bucket = await minio.newBucket();
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    proxy.rule({ replyHeaders: { date: null } });
    const write = client(s3(proxy.options)).update("code", { keep: "1h" }, () => 1);
    await assert.rejects(write, { code: "UNSAFE_STORE", message: /`keep` goes by the store's clock/ });
    assert.deepEqual(await bucket.keys("bucket-lease/leases/"), []);
  });

  test("what a `retention` could cut short is refused, and so are bad options", async () => {
    const leases = client(memory(), { retention: "1 day" });
    for (const [call, message] of [
      [() => client(memory(), { retention: "23h" }), /from 1 day/],
      [() => leases.update("n", { keep: "2 days" }, () => 1), /`keep` is longer/],
      [() => leases.once("n", { keep: "2 days" }, () => 1), /`keep` is longer/],
      [() => leases.acquire("n", { ttl: "2 days" }), /`ttl` is longer/],
      [() => leases.every("n", "2 days", {}, () => 1), /longer than this client's `retention`/],
      [() => leases.withLease("n", (lease) => lease.commit([{ key: "a", body: "" }])), /half published/],
      [() => leases.update("n", { extend: false }, () => 1), /needs a `keep`/],
      [() => leases.update("n", { keep: 600 }, () => 1), /1 s or more/],
      [() => leases.take("n", { keep: "1h" }), /no option "keep"/],
      [() => leases.erase("n", { kind: "all" }), /kind/],
      [() => leases.sweep({ dryrun: true }), /no option "dryrun"/],
    ]) {
      await assert.rejects(async () => call(), { code: "INVALID", message });
    }
  });

  test("on an R2 binding values end and can be taken, and a sweep is refused", async (t) => {
    const worker = await startWorker(new URL("fixtures/lifetimes-worker.mjs", import.meta.url));
    t.after(() => worker.stop());
    const call = async (call, ...args) => (await worker.json("/", { call, args })).result;
    const began = Date.now();
    await call("update", "short", { keep: "1s" });
    await call("update", "long", { keep: "1h" });
    const taken = await Promise.all([call("take", "long"), call("take", "long")]);
    assert.deepEqual(taken.sort(), ["value", undefined]);
    assert.equal(await call("sweep"), "UNSAFE_STORE");
    await until("the value to end", async () => !(await call("inspect", "short")).value, { interval: 200 });
    assert.ok(Date.now() - began >= 1000);
  });
});
