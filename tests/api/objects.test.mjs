// leases.objects on MinIO, behind the fault proxy.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { Leases, memory, s3 } from "bucket-lease";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { startWorker } from "../support/workerd.mjs";
import { storedIn } from "./commit/rigs.mjs";
import { append, race, text } from "./race.mjs";

const PUT = { method: "PUT", key: /^doc$/ };
const objectsIn = (options) => new Leases({ store: s3(options), timeout: "60s" }).objects;

function assertFairRace({ created, replaced, letters }) {
  assert.deepEqual(created.outcomes.toSorted(), [...Array(7).fill("EXISTS"), "won"]);
  assert.equal(created.body, `create ${created.outcomes.indexOf("won")}`);
  assert.deepEqual(replaced.outcomes.toSorted(), [...Array(7).fill("CONFLICT"), "won"]);
  assert.equal(replaced.body, `replace ${replaced.outcomes.indexOf("won")}`);
  assert.equal([...letters].sort().join(""), [..."01234567"].map((digit) => digit.repeat(3)).join(""));
}

describe("objects", { concurrency: 4 }, () => {
  let minio;
  before(async () => {
    minio = await startMinio();
  });
  after(() => minio?.stop());

  async function setUp(t) {
    const bucket = await minio.newBucket();
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    return { bucket, proxy, objects: objectsIn(proxy.options), rival: objectsIn(bucket.options) };
  }

  test("create, read, replace and update, with what each costs", async (t) => {
    const { proxy, objects } = await setUp(t);
    const costing = async (requests, call) => {
      proxy.clearLog();
      const result = await call();
      assert.equal(proxy.count({ key: /^doc$/ }), requests);
      return result;
    };
    assert.equal(await objects.read("doc"), null);
    assert.deepEqual(await objects.update("doc", () => undefined), { version: null });
    const created = await costing(1, () => objects.create("doc", "a"));
    await assert.rejects(objects.create("doc", "a"), { code: "EXISTS", lease: "doc" });
    const read = await costing(1, () => objects.read("doc"));
    assert.deepEqual([text(read.body), read.version], ["a", created.version]);

    const replaced = await costing(2, () => objects.replace("doc", created.version, new Blob(["b"])));
    await assert.rejects(objects.replace("doc", created.version, "c"), { code: "CONFLICT", lease: "doc" });
    assert.deepEqual(await costing(1, () => objects.update("doc", () => undefined)), replaced);
    const { version } = await objects.update("doc", append("c"));
    assert.equal(text((await objects.read("doc")).body), "bc");
    await objects.replace("doc", version, "");
    await objects.update("doc", (body) => `${body.length}`);
    assert.equal(text((await objects.read("doc")).body), "0");
  });

  test("replace does not bring back a deleted object", async (t) => {
    const { bucket, objects } = await setUp(t);
    const { version } = await objects.create("doc", "a");
    await bucket.delete("doc");
    await assert.rejects(objects.replace("doc", version, "b"), { code: "CONFLICT" });
    assert.equal(await bucket.text("doc"), null);
  });

  test("headers are kept unless they are set, an empty one is removed, and none is added", async (t) => {
    const { bucket, objects } = await setUp(t);
    const headers = { contentType: "text/csv", cacheControl: "max-age=5", metadata: { owner: "me" } };
    const { version } = await objects.create("doc", "a", headers);
    await objects.replace("doc", version, "b");
    await objects.update("doc", append("c"));
    assert.deepEqual((await objects.read("doc")).headers, headers);
    await objects.update("doc", append("d"), { cacheControl: "no-cache", metadata: { big: "x".repeat(900) } });
    const merged = { ...headers, cacheControl: "no-cache", metadata: { owner: "me", big: "x".repeat(900) } };
    assert.deepEqual((await objects.read("doc")).headers, merged);
    const more = objects.update("doc", append("!"), { metadata: { more: "x".repeat(200) } });
    await assert.rejects(more, { code: "INVALID", message: /over 1 KiB/ });
    const removals = { cacheControl: "", metadata: { owner: "", big: "" } };
    await objects.update("doc", append("e"), { contentType: "text/plain", ...removals });
    const stored = await storedIn(bucket, "doc");
    assert.deepEqual(stored.headers, { contentType: "text/plain" });
    assert.deepEqual(Object.keys(stored.metadata), ["bucket-lease-writes"]);
  });

  test("tags, the storage class and other programs' headers are kept, unless a write header sets them", async (t) => {
    const { bucket, objects } = await setUp(t);
    const others = {
      "content-language": "nb",
      expires: "Wed, 01 Jan 2031 00:00:00 GMT",
      "x-amz-storage-class": "REDUCED_REDUNDANCY",
    };
    const stored = async () => {
      const { headers } = await bucket.fetch("doc", { method: "HEAD" });
      const tags = await (await bucket.fetch("doc", { query: "tagging" })).text();
      const pairs = [...tags.matchAll(/<Key>(.*?)<\/Key><Value>(.*?)</g)].map(([, ...pair]) => pair);
      return [Object.keys(others).map((name) => headers.get(name)), Object.fromEntries(pairs)];
    };
    await bucket.put("doc", "a", { ...others, "content-type": "a/b", "x-amz-tagging": "team=a%20b%2Bc%3D&empty=" });
    const { version } = await objects.update("doc", append("b"));
    await objects.replace("doc", version, "c", { cacheControl: "no-cache" });
    assert.deepEqual(await stored(), [Object.values(others), { team: "a b+c=", empty: "" }]);
    assert.deepEqual((await objects.read("doc")).headers, { contentType: "a/b", cacheControl: "no-cache" });

    await objectsIn({ ...bucket.options, writeHeaders: { "x-amz-tagging": "by=me" } }).update("doc", append("d"));
    assert.deepEqual(await stored(), [Object.values(others), { by: "me" }]);
  });

  test("eight racers: one create and one replace win, and no update is lost", async () => {
    const bucket = await minio.newBucket();
    assertFairRace(await race(() => objectsIn(bucket.options)));
  });

  test("the same race on the R2 binding, where headers are kept too", async (t) => {
    const worker = await startWorker(new URL("worker.mjs", import.meta.url));
    t.after(() => worker.stop());
    assertFairRace(await worker.json("/"));
    const kept = { contentType: "a/b", contentLanguage: "nb", cacheExpiry: "2031-01-01T00:00:00.000Z" };
    assert.deepEqual(await worker.json("/rewrite", kept), { ...kept, cacheControl: "no-cache" });
  });

  for (const reply of ["cut", 412, 500]) {
    test(`a write that lands but hears ${reply} succeeds once, even if a rival follows it`, async (t) => {
      const { bucket, proxy, objects, rival } = await setUp(t);
      proxy.rule({ ...PUT, reply });
      const { version } = await objects.create("doc", "a");
      await objects.replace("doc", version, "ab");
      await objects.update("doc", append("c"));
      assert.equal(await bucket.text("doc"), "abc");

      proxy.rule({ ...PUT, after: () => rival.update("doc", append("R")) });
      const overtaken = await objects.update("doc", append("d"));
      await assert.rejects(objects.replace("doc", overtaken.version, "lost"), { code: "CONFLICT" });
      assert.equal(await bucket.text("doc"), "abcdR");
    });
  }

  test("a write that never arrived is sent again, or redone after a rival's", async (t) => {
    const { bucket, proxy, objects, rival } = await setUp(t);
    proxy.rule({ ...PUT, nth: 1, answer: 409 });
    await objects.create("doc", "a");
    proxy.rule({ ...PUT, nth: 1, before: () => rival.update("doc", append("R")), answer: "drop" });
    await objects.update("doc", append("b"));
    assert.equal(await bucket.text("doc"), "aRb");
  });

  test("a delayed copy of a write cannot land after its retry", async (t) => {
    const { bucket, proxy, objects } = await setUp(t);
    await objects.create("doc", "a");
    const delayed = proxy.rule({ ...PUT, nth: 1, answer: 500, hold: true });
    await objects.update("doc", append("b"));
    await objects.update("doc", append("c"));
    await delayed.deliver();
    assert.equal(await bucket.text("doc"), "abc");
  });

  test("a rival that makes the very same change is not taken for this writer", async (t) => {
    const { bucket, proxy, objects, rival } = await setUp(t);
    await objects.create("doc", "");
    proxy.rule({ ...PUT, nth: 1, before: () => rival.update("doc", append("+")) });
    await objects.update("doc", append("+"));
    assert.equal(await bucket.text("doc"), "++");
  });

  test("an object written by other means can be raced over, and is never overwritten unseen", async (t) => {
    const { bucket, proxy, objects, rival } = await setUp(t);
    await bucket.put("doc", "outside");
    await assert.rejects(objects.create("doc", "a"), { code: "EXISTS" });
    proxy.rule({ ...PUT, nth: 1, before: () => rival.update("doc", append("R")) });
    await objects.update("doc", append("a"));
    assert.equal(await bucket.text("doc"), "outsideRa");

    const { version } = await objects.read("doc");
    await bucket.put("doc", "again");
    await assert.rejects(objects.replace("doc", version, "b"), { code: "CONFLICT" });
    assert.equal(await bucket.text("doc"), "again");
  });

  for (const when of ["before", "after"]) {
    test(`an outside write just ${when} an unanswered one is OUTCOME_UNKNOWN, and stands`, async (t) => {
      const { bucket, proxy, objects } = await setUp(t);
      await objects.create("doc", "a");
      proxy.rule({ ...PUT, nth: 1, [when]: () => bucket.put("doc", "outside"), reply: "cut" });
      await assert.rejects(objects.update("doc", append("b")), { code: "OUTCOME_UNKNOWN" });
      assert.equal(await bucket.text("doc"), "outside");
    });
  }

  test("a write that has dropped out of the object's recent ids is OUTCOME_UNKNOWN, not repeated", async (t) => {
    const { bucket, proxy, objects, rival } = await setUp(t);
    await objects.create("doc", "");
    async function flood() {
      for (let count = 0; count < 48; count++) await rival.update("doc", append("."));
    }
    proxy.rule({ ...PUT, nth: 1, after: flood, reply: "cut" });
    await assert.rejects(objects.update("doc", append("x")), { code: "OUTCOME_UNKNOWN" });
    assert.equal(await bucket.text("doc"), `x${".".repeat(48)}`);
  });

  test("an outage after the write is OUTCOME_UNKNOWN, and before it UNAVAILABLE", async (t) => {
    const { proxy } = await setUp(t);
    // The write is the first request and the last to get through, so a slow store changes nothing.
    const { objects } = new Leases({ store: s3(proxy.options), timeout: "3s", checkStore: false });
    proxy.rule({ ...PUT, before: () => proxy.outage(), reply: "cut" });
    await assert.rejects(objects.create("doc", "a"), { code: "OUTCOME_UNKNOWN" });
    await assert.rejects(objects.update("doc", append("b")), { code: "UNAVAILABLE" });
  });

  test("an update that loses every round ends in CONFLICT, having written nothing", async () => {
    // In memory, since on a real store one slow request could use up the timeout, and be UNAVAILABLE.
    const store = memory();
    const [objects, rival] = [1, 2].map(() => new Leases({ store, timeout: "500ms" }).objects);
    const outrun = () => rival.update("doc", append(".")).then(() => "mine");
    await assert.rejects(objects.update("doc", outrun), { code: "CONFLICT" });
    assert.match(text((await rival.read("doc")).body), /^\.{2,}$/);
  });

  test("an encoded object is stored byte for byte, and never read or updated decoded", async (t) => {
    const { bucket, objects } = await setUp(t);
    const [first, second] = [gzipSync("first"), gzipSync("second")];
    const { version } = await objects.create("doc", first, { contentEncoding: "gzip" });
    const refused = { code: "INVALID", message: /Content-Encoding/ };
    await assert.rejects(objects.read("doc"), refused);
    await assert.rejects(objects.update("doc", assert.fail), refused);
    await assert.rejects(objects.replace("doc", version, "plain"), refused);
    await assert.rejects(objects.replace("doc", version, "plain", { contentType: "text/plain" }), refused);
    assert.deepEqual((await storedIn(bucket, "doc")).bytes, [...first]);
    const next = await objects.replace("doc", version, second, { contentEncoding: "gzip" });
    assert.deepEqual((await storedIn(bucket, "doc")).bytes, [...second]);
    await objects.replace("doc", next.version, "plain", { contentEncoding: "" });
    assert.equal(text((await objects.read("doc")).body), "plain");
  });

  test("a store that ignores conditions is refused before the object is touched", async (t) => {
    const { bucket, proxy, objects } = await setUp(t);
    const version = (await bucket.put("doc", "a")).replaceAll('"', "");
    proxy.rule({ stripConditions: true });
    await assert.rejects(objects.create("doc", "b"), { code: "UNSAFE_STORE" });
    await assert.rejects(objects.replace("doc", version, "b"), { code: "UNSAFE_STORE" });
    await assert.rejects(objects.update("doc", append("b")), { code: "UNSAFE_STORE" });
    assert.equal(await bucket.text("doc"), "a");
  });

  test("bad input is INVALID, and a change that throws writes nothing", async (t) => {
    const { proxy, objects } = await setUp(t);
    const keys = ["", "/a", "a/", "a//b", "a/../b", ".", "a\0", "\ud800", "x".repeat(1025), "bucket-lease/x", 7];
    const calls = keys.flatMap((key) => [
      () => objects.read(key),
      () => objects.create(key, "x"),
      () => objects.replace(key, "version", "x"),
      () => objects.update(key, () => "x"),
    ]);
    calls.push(
      () => objects.create("doc", { not: "a body" }),
      () => objects.create("doc", "x", { contentType: "a\nb" }),
      () => objects.replace("doc", undefined, "x"),
      () => objects.update("doc", "not a function"),
    );
    for (const call of calls) await assert.rejects(call, { code: "INVALID" }, `${call}`);
    assert.equal(proxy.count(), 0);

    const failure = new Error("no");
    await assert.rejects(
      objects.update("doc", () => Promise.reject(failure)),
      (error) => error === failure,
    );
    await assert.rejects(
      objects.update("doc", () => null),
      { code: "INVALID" },
    );
    assert.equal(proxy.count(PUT), 0);
  });
});
