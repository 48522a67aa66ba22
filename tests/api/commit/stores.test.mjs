// What every commit promises, on MinIO, SeaweedFS and the R2 binding.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { startMinio, startSeaweed } from "../../support/servers.mjs";
import { copyFaults } from "./copy-faults.mjs";
import { numbered, r2Rig, s3Rig } from "./rigs.mjs";

// MinIO resets kept-alive connections after some refusals, and a retry would upset the counts of requests.
const UNSHARED = { connection: "close" };
const STORES = [
  // It speaks S3 as SeaweedFS does, and publishes by get and put as the binding does, so the long tests add nothing here.
  { name: "MinIO", start: () => s3Rig(startMinio, UNSHARED), copies: false, brief: true },
  { name: "SeaweedFS", start: () => s3Rig(startSeaweed), copies: true },
  { name: "the R2 binding", start: r2Rig, copies: false },
];

const OLD = { kept: "old", changed: "old", added: null, index: "old", removed: "old" };
const NEW = { kept: "old", changed: "new", added: "new", index: "new", removed: null };
const isFinal = ({ key }) => !key.startsWith("bucket-lease/");
const isWrite = ({ op }) => ["put", "copy", "delete"].includes(op);

describe("commit", { concurrency: true }, () => {
  for (const store of STORES) describe(`on ${store.name}`, { concurrency: 3 }, () => suite(store));
});

function suite({ start, copies, brief }) {
  let rig;
  before(async () => {
    rig = await start();
  });
  after(() => rig?.stop());

  async function succeed(call, input) {
    const outcome = await rig.call(call, input);
    assert.equal(outcome.error, undefined);
    return outcome;
  }

  async function contents(name) {
    const read = async (file) => [file, await rig.text(`${name}/${file}`)];
    return Object.fromEntries(await Promise.all(Object.keys(OLD).map(read)));
  }

  /** Leaves a commit of `changes` accepted, with its holder dead before it has published any. */
  async function dieAfterCommitPoint(name, changes) {
    const { requests } = await succeed("commit", { name: `${name}-trial`, changes: numbered(`${name}-trial`, 1) });
    const allowance = requests.findIndex(({ key }) => key.includes("/leases/")) + changes.length;
    const { error } = await rig.call("commit", { name, changes, value: "new", allowance });
    assert.equal(error?.committed, true);
  }

  // First, so that the rest run beside them.
  if (!brief) {
    test("cut off after each request in turn, it leaves all of the old objects or all of the new", async () => {
      const recoveries = [];
      async function cutAfter(allowance) {
        const name = `cut-${allowance}`;
        const old = Object.entries(OLD).flatMap(([file, body]) => (body ? [{ key: `${name}/${file}`, body }] : []));
        await succeed("commit", { name, changes: old, value: "old" });
        const changes = [
          { key: `${name}/removed`, retire: true },
          { key: `${name}/index`, body: "new", last: true },
          { key: `${name}/changed`, body: "new" },
          { key: `${name}/added`, body: "new" },
        ];
        const died = await rig.call("commit", { name, changes, value: "new", ttl: rig.shortestTtl, allowance });

        const between = await contents(name);
        if (between.index === "new") assert.deepEqual([between.changed, between.added], ["new", "new"], name);
        if (between.removed === null) assert.equal(between.index, "new", name);
        recoveries.push({ name, died, next: rig.call("acquire", { name }) });
        return died.cutOff;
      }
      let allowance = 0;
      async function untilOneFinishes() {
        while (await cutAfter(allowance++));
      }
      await Promise.all(Array.from({ length: 4 }, untilOneFinishes));

      const values = [];
      for (const { name, died, next } of recoveries) {
        const { result, error } = await next;
        assert.equal(error, undefined, name);
        assert.deepEqual(await contents(name), { old: OLD, new: NEW }[result.value], name);
        if (!died.error || died.error.committed) assert.equal(result.value, "new", name);
        else if (died.error.code !== "OUTCOME_UNKNOWN") assert.equal(result.value, "old", name);
        if (result.value === "new") assert.deepEqual(await rig.staged(name), [], name);
        values.push(result.value);
      }
      assert.ok(values.filter((value) => value === "old").length >= 5, `${values}`);
      assert.ok(values.filter((value) => value === "new").length >= 15, `${values}`);
    });

    test("functions that may send 50 requests each finish a big commit between them", async () => {
      const [name, changes] = ["short", numbered("short", 30)];
      await dieAfterCommitPoint(name, changes);
      for (let left = changes.length; ; ) {
        await succeed("revoke", { name });
        const { result, requests } = await rig.call("acquire", { name, allowance: 50 });
        assert.ok(requests.length <= 50);
        if (result) break;
        const before = left;
        left = (await rig.staged(name)).length;
        assert.ok(before - left >= Math.min(8, before) && before > 0, `from ${before} to ${left}`);
      }
      for (const { key, body } of changes) assert.equal(await rig.text(key), body);
    });

    // Listings are paged at 1,000, and "last/" sorts before "put/".
    test("more than 1,000 objects are all published, in order", async () => {
      const changes = [{ key: "many/index", body: "index", last: true }, ...numbered("many", 1010)];
      const { requests } = await succeed("commit", { name: "many", changes });
      assert.equal(requests.findLast((request) => isFinal(request) && isWrite(request)).key, "many/index");
      assert.deepEqual((await rig.keys("many/")).sort(), changes.map(({ key }) => key).sort());
      assert.deepEqual(await rig.staged("many"), []);
    });
  }

  test(`a \`delete\` is ${copies ? "published" : "UNSAFE_STORE, and changes nothing"}`, async () => {
    const name = "unfenced";
    await succeed("commit", { name, changes: [{ key: `${name}/old`, body: "old" }], value: "old" });
    const changes = [...numbered(name, 1), { key: `${name}/old`, delete: true }];
    const { error } = await rig.call("commit", { name, changes, value: "new" });
    assert.deepEqual(
      [error?.code, Boolean(error?.committed), await rig.keys(`${name}/`), await rig.staged(name)],
      copies ? [undefined, false, [`${name}/0`], []] : ["UNSAFE_STORE", false, [`${name}/old`], []],
    );
  });

  test("headers survive, and none is added or left over", async () => {
    const headers = {
      contentType: "text/html; charset=utf-8",
      cacheControl: "public, max-age=31536000, immutable",
      contentDisposition: 'attachment; filename="a  b.html"',
    };
    const metadata = { "source-id": "a=b; c", under_score: "x" };
    const key = "headers/page";
    await succeed("commit", { name: "headers", changes: [{ key, body: "x", ...headers, metadata }] });
    const full = await rig.stored(key);
    assert.deepEqual(full.headers, headers);
    assert.deepEqual(full.metadata, { ...metadata, "bucket-lease-commit": full.metadata["bucket-lease-commit"] });

    const bare = [key, "headers/new"].map((key) => ({ key, body: "y", contentType: "text/plain" }));
    await succeed("commit", { name: "headers", changes: bare });
    for (const { key } of bare) {
      const stored = await rig.stored(key);
      assert.deepEqual(stored.headers, { contentType: "text/plain" });
      assert.deepEqual(Object.keys(stored.metadata), ["bucket-lease-commit"]);
    }
  });

  test("an object with a Content-Encoding arrives byte for byte, in recovery too", async () => {
    const encoded = (name) => [
      { key: `${name}/valid`, body: [...gzipSync("hello ".repeat(100))], contentEncoding: "gzip" },
      { key: `${name}/not-really`, body: [1, 2, 3], contentEncoding: "gzip" },
      { key: `${name}/plain`, body: [...gzipSync("an archive")] },
    ];
    // Twice, so that the second commit has to look at encoded destinations.
    for (const _ of [1, 2]) await succeed("commit", { name: "encoded", changes: encoded("encoded") });
    await dieAfterCommitPoint("recovered", encoded("recovered"));
    await succeed("revoke", { name: "recovered" });
    await succeed("acquire", { name: "recovered" });
    for (const { key, body, contentEncoding } of [...encoded("encoded"), ...encoded("recovered")]) {
      const { bytes, headers, metadata } = await rig.stored(key);
      assert.deepEqual([bytes, headers.contentEncoding], [body, contentEncoding], key);
      assert.deepEqual(Object.keys(metadata), ["bucket-lease-commit"]);
    }
  });

  test("empty bodies and awkward keys arrive", async () => {
    const files = ["é 中文", "a+b", "a%2Fb", "a&b<c>", "q?x=1#y", "report.csv", "put/last/delete", " lead"];
    const changes = files.map((file, index) => ({ key: `awkward/${file}`, body: index ? file : "" }));
    await succeed("commit", { name: "awkward/é", changes });
    for (const { key, body } of changes) assert.equal(await rig.text(key), body, key);
    await succeed("commit", { name: "awkward/é", changes: changes.map(({ key }) => ({ key, retire: true })) });
    assert.deepEqual(await rig.keys("awkward/"), []);
  });

  test(`an object costs ${copies ? "4 requests, by copy" : "5 requests, by get and put"}, and a deletion 5`, async () => {
    const { requests } = await succeed("commit", { name: "cost", changes: numbered("cost", 8) });
    const about = (requests) =>
      requests.filter(({ op, key }) => op !== "probe" && /(^|put\/|delete\/)cost\/\d/.test(key));
    assert.equal(about(requests).length, 8 * (copies ? 4 : 5));
    const writes = requests.filter((request) => isFinal(request) && isWrite(request));
    assert.deepEqual(new Set(writes.map(({ op }) => op)), new Set([copies ? "copy" : "put"]));
    // The commit point, three listings, two reads of the record, and then the release.
    const isProbe = ({ op, key }) => op === "probe" || /\/probe\/|\/check/.test(key);
    assert.equal(requests.filter((request) => !isProbe(request)).length - about(requests).length, 7);
    assert.equal(requests.filter(({ op, key }) => op !== "probe" && key.includes("/probe/")).length, 1);
    // One for the folder, and one that proves such a request harmless.
    assert.equal(requests.filter(({ op }) => op === "probe").length, start === r2Rig ? 0 : 2);

    const deletions = numbered("cost", 8).map(({ key }) => ({ key, retire: true }));
    assert.equal(about((await succeed("commit", { name: "cost", changes: deletions })).requests).length, 8 * 5);
  });

  test("a key that the store hides from listings is refused or published, never dropped", async () => {
    for (const [index, odd] of ["app.versions/1.json", ".uploads/f", "f__XLDIR__", "f\\"].entries()) {
      const [name, key] = [`hidden-${index}`, `hidden-${index}/${odd}`];
      const changes = [
        { key, body: "data" },
        { key: `${name}/latest`, body: "1", last: true },
      ];
      const { error } = await rig.call("commit", { name, changes });
      if (error) assert.deepEqual([error.code, await rig.text(`${name}/latest`)], ["INVALID", null], key);
      else assert.equal(await rig.text(key), "data", key);
    }
  });

  test("a key with a long name can be deleted as well as written", async () => {
    const key = `long/${"é".repeat(122)}`;
    await succeed("commit", { name: "long", changes: [{ key, body: "x" }] });
    await succeed("commit", { name: "long", changes: [{ key, retire: true }] });
    assert.equal(await rig.text(key), null);
  });

  test("a takeover sweeps what dead holders staged, for this lease alone", async () => {
    for (const name of ["sweep", "sweep", "sweep-other"]) {
      await rig.call("commit", { name, changes: numbered("sweep/never", 3), allowance: 3 });
      await succeed("revoke", { name });
    }
    assert.equal((await rig.staged("sweep")).length, 3);
    await succeed("acquire", { name: "sweep" });
    assert.deepEqual(await rig.staged("sweep"), []);
    assert.equal((await rig.staged("sweep-other")).length, 3);
    assert.deepEqual(await rig.keys("sweep/"), []);
  });

  if (copies) copyFaults(() => rig);
}
