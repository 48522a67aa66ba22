// Commits that meet stale holders, lost replies and policies, on MinIO.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { startProxy } from "../../support/proxy.mjs";
import { startMinio } from "../../support/servers.mjs";
import { until } from "../../support/wait.mjs";
import { delayedPublisher } from "./delayed-publisher.mjs";
import { deletesOnlyUnderPending, writesOnlyUnder } from "./policies.mjs";
import { numbered } from "./rigs.mjs";

const PENDING = "bucket-lease/pending/";
const LONG = { ttl: "10 min" };
const client = (options) => new Leases({ store: s3(options), timeout: "60s" });

describe("commit under faults", { concurrency: 4 }, () => {
  let minio;
  before(async () => {
    minio = await startMinio();
  });
  after(() => minio?.stop());

  async function setUp(t) {
    const bucket = await minio.newBucket();
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    const lease = await client(proxy.options).acquire("job", LONG);
    return { bucket, proxy, lease, other: client(bucket.options) };
  }

  test("a stale holder is refused at the commit point, and clears up", async (t) => {
    const { bucket, lease, other } = await setUp(t);
    await other.revoke("job");
    const error = await lease.commit(numbered("out", 3), { value: 1 }).then(assert.fail, (error) => error);
    assert.deepEqual([error.code, Boolean(error.committed)], ["LOST", false]);
    assert.deepEqual([await bucket.keys("out/"), await bucket.keys(PENDING)], [[], []]);
    assert.equal((await other.inspect("job")).value, undefined);
  });

  test("emptying the array after the call commits all that was in it", async (t) => {
    const { bucket, lease } = await setUp(t);
    const batch = numbered("out", 3);
    const committed = lease.commit(batch);
    batch.length = 0;
    await committed;
    assert.equal((await bucket.keys("out/")).length, 3);
  });

  test("a failed upload ends the commit while its iterable is still waiting", async (t) => {
    const { proxy, lease } = await setUp(t);
    proxy.rule({ method: "PUT", key: PENDING, answer: 403 });
    async function* idle() {
      yield { key: "out/a", body: "a" };
      await new Promise(() => {});
    }
    await assert.rejects(lease.commit(idle()), { code: "DENIED" });
  });

  for (const stale of ["create", "overwrite"]) {
    test(`a stale publisher's delayed ${stale} does not touch a later commit's object`, async (t) =>
      delayedPublisher(t, await minio.newBucket(), stale));
  }

  test("a publisher that wakes after a later commit writes nothing over it", async (t) => {
    const { bucket, proxy, lease, other } = await setUp(t);
    // It goes on to read the later commit's ETag, so only the record can stop it.
    const read = proxy.rule({ method: "GET", key: /^out$/, hold: true });
    const outcome = assert.rejects(lease.commit([{ key: "out", body: "first" }]), { committed: true });
    await read.arrived;
    await other.revoke("job");
    await other.withLease("job", (next) => next.commit([{ key: "out", body: "second" }]));
    await read.deliver();
    await outcome;
    assert.equal(proxy.count({ method: "PUT", key: /^out$/ }), 0);
    assert.equal(await bucket.text("out"), "second");
  });

  test("a last object waits for the slowest plain one, and a deletion for both", async (t) => {
    const { bucket, proxy, lease } = await setUp(t);
    await bucket.put("doomed", "old");
    const slow = proxy.rule({ method: "PUT", key: /^out\/0$/, hold: true });
    const changes = [{ key: "doomed", retire: true }, { key: "index", body: "", last: true }, ...numbered("out", 5)];
    const commit = lease.commit(changes);
    await until("the other plain objects", async () => (await bucket.keys(PENDING)).length === 3 && slow.hits);
    assert.deepEqual([await bucket.text("index"), await bucket.text("doomed")], [null, "old"]);
    await slow.deliver();
    await commit;
    assert.deepEqual([await bucket.text("index"), await bucket.text("doomed")], ["", null]);
  });

  for (const fault of ["cut", 500]) {
    test(`it succeeds when the first reply to each request is ${fault}`, async (t) => {
      const { bucket, proxy, lease } = await setUp(t);
      await bucket.put("out/doomed", "old");
      const seen = new Set();
      proxy.rule({ when: ({ method, url }) => !seen.has(method + url) && seen.add(method + url), reply: fault });
      await lease.commit([...numbered("out", 3), { key: "out/doomed", retire: true }], { value: "new" });
      assert.deepEqual(await bucket.keys("out/"), ["out/0", "out/1", "out/2"]);
      assert.deepEqual([lease.value, await bucket.keys(PENDING)], ["new", []]);
    });
  }

  test("an outside write during publishing is a conflict that goes round again", async (t) => {
    const { bucket, proxy, lease } = await setUp(t);
    proxy.rule({ method: "PUT", key: /^out$/, nth: 1, before: () => bucket.put("out", "outside") });
    await lease.commit([{ key: "out", body: "committed" }]);
    assert.equal(await bucket.text("out"), "committed");
  });

  test("a holder's next commit first publishes the one that it could not", async (t) => {
    const { bucket, proxy, lease, other } = await setUp(t);
    const denial = proxy.rule({ method: "PUT", key: /^out\//, answer: 403 });
    await assert.rejects(lease.commit(numbered("out", 2)), { code: "DENIED", committed: true });
    await lease.setValue("a write in between");
    assert.equal((await other.inspect("job")).publishing, true);
    denial.remove();
    await lease.commit([{ key: "out/1", body: "later" }]);
    assert.deepEqual([await bucket.text("out/0"), await bucket.text("out/1")], ["0", "later"]);
    await lease.release();
    assert.equal((await other.inspect("job")).publishing, false);
  });

  test("commits made at once through one lease all arrive, as does the same content again", async (t) => {
    const { bucket, lease } = await setUp(t);
    await Promise.all(["a", "b", "c"].map((prefix) => lease.commit(numbered(`out/${prefix}`, 4))));
    assert.equal((await bucket.keys("out/")).length, 12);
    for (const body of ["x", "y", "x"]) await lease.commit([{ key: "same", body }]);
    assert.deepEqual([await bucket.text("same"), await bucket.keys(PENDING)], ["x", []]);
  });

  test("transfers run side by side, 16 at most, and progress is reported", async (t) => {
    const { proxy, lease } = await setUp(t);
    const uploads = proxy.rule({ method: "PUT", key: PENDING, hold: true });
    let asked = 0;
    function* changes() {
      for (const change of numbered("out", 20)) yield ++asked && change;
    }
    const progress = [];
    const commit = lease.commit(changes(), { onProgress: ({ phase, done }) => progress.push(`${phase} ${done}`) });
    await until("16 uploads", () => uploads.hits >= 16);
    assert.equal(asked, 16);
    await uploads.deliver();
    await commit;
    const counted = (phase) => Array.from({ length: 20 }, (_, index) => `${phase} ${index + 1}`);
    assert.deepEqual(progress, [...counted("stage"), ...counted("publish")]);
  });

  test("a commit of no changes only sets the value", async (t) => {
    const { proxy, lease, other } = await setUp(t);
    proxy.clearLog();
    await lease.commit([], { value: 7 });
    assert.deepEqual([proxy.count(), (await other.inspect("job")).value], [1, 7]);
  });

  test("where deletes are allowed only under pending/, a deletion is DENIED before the commit point", async () => {
    const bucket = await minio.newBucket();
    const leases = client({ ...bucket.options, credentials: await minio.newUser(deletesOnlyUnderPending(bucket)) });
    await leases.withLease("job", async (lease) => {
      await lease.commit([{ key: "out/old", body: "old" }], { value: "old" });
      const changes = [...numbered("out", 2), { key: "out/old", retire: true }];
      const error = await lease.commit(changes, { value: "new" }).then(assert.fail, (error) => error);
      assert.deepEqual([error.code, Boolean(error.committed)], ["DENIED", false]);
    });
    assert.equal(await leases.withLease("job", (lease) => lease.value), "old");
    assert.deepEqual([await bucket.keys("out/"), await bucket.keys(PENDING)], [["out/old"], []]);
  });

  test("a folder that may not be written is DENIED before the commit point", async () => {
    const bucket = await minio.newBucket();
    const credentials = await minio.newUser(writesOnlyUnder(bucket, ["bucket-lease/", "open/"]));
    await client({ ...bucket.options, credentials }).withLease("job", async (lease) => {
      const changes = [...numbered("open", 1), ...numbered("closed", 1)];
      const error = await lease.commit(changes).then(assert.fail, (error) => error);
      assert.deepEqual([error.code, Boolean(error.committed)], ["DENIED", false]);
    });
    assert.deepEqual([await bucket.keys("open/"), await bucket.keys(PENDING)], [[], []]);
  });

  test("a commit that can never be published blocks the lease until it is abandoned", async () => {
    const bucket = await minio.newBucket();
    const credentials = await minio.newUser(writesOnlyUnder(bucket, ["bucket-lease/", "open/", "closed/but-this"]));
    const leases = client({ ...bucket.options, credentials });
    // Only a folder's first key is tried beforehand.
    const changes = ["closed/but-this", "closed/a"].map((key) => ({ key, body: "x" }));
    const doomed = leases.withLease("job", (lease) => lease.commit(changes, { value: 1 }));
    await assert.rejects(doomed, { code: "DENIED", committed: true });
    await assert.rejects(leases.acquire("job"), { code: "DENIED", message: /abandonCommit/ });
    await leases.revoke("job");
    assert.equal((await leases.inspect("job")).publishing, true);

    assert.equal(await leases.revoke("job", { abandonCommit: true }), true);
    await leases.withLease("job", async (lease) => {
      assert.deepEqual([lease.value, lease.previous], [1, "failed"]);
      await lease.commit([{ key: "open/a", body: "x" }]);
    });
    assert.deepEqual([await bucket.keys("closed/a"), await bucket.keys(PENDING)], [[], []]);
  });

  test("a commit that is abandoned under its publisher does not report success", async (t) => {
    const { bucket, proxy, lease, other } = await setUp(t);
    const listing = proxy.rule({ when: ({ query }) => query.get("prefix") === `${PENDING}job/`, hold: true });
    const outcome = assert.rejects(lease.commit(numbered("out", 2)), { code: "OUTCOME_UNKNOWN", committed: true });
    await listing.arrived;
    await other.revoke("job", { abandonCommit: true });
    await other.withLease("job", (next) => next.commit([{ key: "sweeper", body: "" }]));
    await listing.deliver();
    await outcome;
    assert.deepEqual(await bucket.keys("out/"), []);
  });

  test("every refusal comes before the commit point", async (t) => {
    const { bucket, proxy, lease } = await setUp(t);
    const put = (more) => ({ key: "out/bad", body: "x", ...more });
    const refusals = [
      [put({ key: `out/${"ab/".repeat(320)}c` }), /bytes long/],
      [put({ key: `out/${"é/".repeat(330)}c` }), /bytes long/],
      [put({ key: "out/0" }), /twice/],
      [{ key: "out/0", delete: true }, /twice/],
      [put({ key: "out/0", last: true }), /twice/],
      // MinIO's listings would hide one behind the other, and SeaweedFS cannot store both.
      ...["out", "out/0/child"].map((key) => [put({ key }), /folder/]),
      [put({ key: "bucket-lease/leases/job.json" }), /own prefix/],
      [{ key: "bucket-lease/check.json", delete: true }, /own prefix/],
      ...["out/../x", "./out", "out/."].map((key) => [put({ key }), /segment/]),
      ...["/out", "out/", "out//x"].map((key) => [put({ key }), /slash/]),
      [put({ key: "" }), /empty/],
      [put({ key: "out/a\nb" }), /control/],
      [put({ key: "out/\ud800" }), /./],
      [put({ key: 7 }), /must be a string/],
      [put({ contentType: "text/plain\r\nx-other: 1" }), /content-type/],
      [put({ contentDisposition: "naïve" }), /content-disposition/],
      [put({ metadata: { Upper: "x" } }), /metadata name/],
      [put({ metadata: { "bucket-lease-commit": "x" } }), /metadata name/],
      [put({ metadata: { a: "x".repeat(600), b: "x".repeat(600) } }), /1 KiB/],
      [put({ contentTyp: "text/plain" }), /contentTyp/],
      [put({ body: undefined }), /A body must be/],
      [put({ body: new Uint8Array(64 * 1024 * 1024 + 1) }), /64 MiB/],
      [put({ delete: true }), /both/],
      [put({ retire: true }), /both `retire` and a `body`/],
      [{ key: "k", delete: true, retire: true }, /both `delete` and `retire`/],
      [null, /must be an object/],
    ];
    proxy.clearLog();
    for (const [change, message] of refusals) {
      await assert.rejects(lease.commit([...numbered("out", 1), change], { value: 1 }), { code: "INVALID", message });
    }
    for (const value of [new Date(), "x".repeat(257 * 1024)]) {
      await assert.rejects(lease.commit(numbered("out", 1), { value }), { code: "INVALID" });
    }
    await assert.rejects(lease.commit(put()), { code: "INVALID", message: /iterable/ });
    assert.equal(proxy.count({ key: (key) => key !== "" && !key.startsWith(PENDING), method: "PUT" }), 0);
    assert.deepEqual([await bucket.keys("out/"), await bucket.keys(PENDING)], [[], []]);
    await lease.commit([put()]);
  });

  test("an iterable that throws publishes nothing, and one that is refused is closed", async (t) => {
    const { bucket, lease } = await setUp(t);
    const failure = new Error("the source broke");
    async function* broken() {
      yield* numbered("out", 3);
      throw failure;
    }
    await assert.rejects(lease.commit(broken(), { value: 1 }), (error) => error === failure);
    assert.deepEqual([lease.value, await bucket.keys("out/"), await bucket.keys(PENDING)], [undefined, [], []]);

    const endless = (function* () {
      for (;;) yield { key: "twice", body: "" };
    })();
    await assert.rejects(lease.commit(endless), { code: "INVALID" });
    assert.equal(endless.next().done, true);
  });

  test("a buffer that the iterable fills again for each change is not mixed up", async (t) => {
    const { bucket, lease } = await setUp(t);
    const body = new Uint8Array(1);
    function* changes() {
      for (const letter of "abc") yield { key: letter, body: body.fill(letter.charCodeAt(0)) };
    }
    await lease.commit(changes());
    for (const letter of "abc") assert.equal(await bucket.text(letter), letter);
  });
});
