// The Rust Worker in workerd, beside the JavaScript one: on the R2 binding, and on MinIO through reqwest.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { startMinio } from "../support/servers.mjs";
import { sleep, until } from "../support/wait.mjs";
import { startBoth } from "./fixtures/side-by-side.mjs";

const BUILD = fileURLToPath(new URL("../../worker/rust/build.mjs", import.meta.url));
// A whole test run builds it once, with its lints.
if (!process.env.RUST_WORKER_BUILT) {
  execFileSync(process.execPath, [BUILD, "--features=test-routes"], { stdio: ["ignore", "ignore", "inherit"] });
}

const RECORD = "bucket-lease/leases/counter.json";
/** The ttl of /hold and /stall, and the slack that a takeover adds to it. */
const EXPIRY_MS = 3_000 + 1_500;
const minio = await startMinio();
after(() => minio.stop());

const STORES = {
  async "the R2 binding"() {
    const both = await startBoth();
    return { ...both, record: async () => (await both.r2.get(RECORD))?.json() };
  },
  async MinIO() {
    const bucket = await minio.newBucket();
    const { endpoint, region, credentials } = bucket.options;
    const both = await startBoth({
      S3_BUCKET: bucket.options.bucket,
      S3_ENDPOINT: endpoint,
      S3_REGION: region,
      S3_ACCESS_KEY_ID: credentials.accessKeyId,
      S3_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    });
    return { ...both, record: () => bucket.json(RECORD) };
  },
};

const binding = (faults) => ({ headers: { "x-binding": JSON.stringify(faults) } });

/** Has the Rust Worker take the lease. It adds 1 when `finish` is called. */
async function hold({ rust, record }, path, init) {
  const { readable, writable } = new TransformStream();
  const body = writable.getWriter();
  void body.write(new Uint8Array(1));
  const reply = rust("POST", path, { ...init, body: readable, duplex: "half" });
  await until(
    "the Rust Worker to hold the lease",
    async () => (await record())?.holder?.label === "example-rust-worker",
  );
  return { record: await record(), finish: () => body.close().then(() => reply) };
}

describe("the Rust Worker", { concurrency: true }, () => {
  for (const [name, start] of Object.entries(STORES)) {
    describe(`on ${name}`, { concurrency: true }, () => {
      let workers;
      before(async () => {
        workers = await start();
      });
      after(() => workers?.stop());

      test("the store passes the conformance function", async () => {
        const report = await workers.rust("POST", "/conformance", binding({}));
        assert.equal(report.status, 200, report.message);
        assert.deepEqual(report.notApplicable, []);
        assert.match(report.limits, /uploads: 4 /);
      });

      describe("beside the JavaScript one", { concurrency: false }, () => {
        const count = async () => (await workers.rust("GET", "/counter")).count;

        test("concurrent requests to both each get a number of their own", async () => {
          const { js, rust } = workers;
          const replies = await Promise.all([js, rust, js, rust, js, rust].map((call) => call("POST", "/counter")));
          assert.deepEqual(replies.map((reply) => reply.count ?? reply).sort(), [1, 2, 3, 4, 5, 6]);
          assert.deepEqual([await count(), (await js("GET", "/counter")).count], [6, 6]);
        });

        test("its heartbeat keeps the other out for longer than the ttl", async () => {
          const [base, held] = [await count(), await hold(workers, "/hold")];
          // Its ttl is twice the usual, so that a stall does not end it.
          await sleep(2 * EXPIRY_MS);
          const waiting = workers.js("POST", "/counter");
          assert.equal((await workers.js("GET", "/counter")).state, "held");
          assert.deepEqual(await held.finish(), { status: 200, count: base + 1, token: held.record.token });
          assert.equal((await waiting).count, base + 2);
        });

        test("when it stalls the other takes over, and its late write is refused", async () => {
          const [base, stalled] = [await count(), await hold(workers, "/stall")];
          assert.equal((await workers.js("POST", "/counter")).count, base + 1);
          const { status, code } = await stalled.finish();
          assert.deepEqual([status, code, await count()], [409, "LOST", base + 1]);
        });

        if (name === "MinIO") return;

        test("an update keeps an object's language and expiry", async () => {
          const httpMetadata = { contentType: "a/b", contentLanguage: "nb", cacheExpiry: new Date("2031-01-01") };
          await workers.r2.put("doc", "old", { httpMetadata });
          assert.equal((await workers.rust("POST", "/rewrite")).status, 200);
          const object = await workers.r2.get("doc");
          assert.deepEqual([await object.text(), object.httpMetadata], ["new", httpMetadata]);
        });

        test("a write that lands and then throws counts once", async () => {
          const base = await count();
          for (const [index, message] of ["put: Internal error. (10001)", "put: Reduce your rate. (10058)"].entries()) {
            const faults = binding({ throws: { method: "put", message, times: 2, landed: index === 0 } });
            assert.equal((await workers.rust("POST", "/counter", faults)).count, base + index + 1);
          }
        });

        test("a clock that is out of step is not used for a takeover", async () => {
          // By these dates any lease is long dead.
          const lagging = binding({ uploadedLagMs: 3_600_000 });
          const held = await hold(workers, "/hold", lagging);
          assert.equal((await workers.rust("POST", "/hold", lagging)).code, "BUSY");
          // Another binding, which has written nothing.
          assert.equal((await workers.rust("POST", "/hold", binding({ uploadedLagMs: 3_600_001 }))).code, "BUSY");
          assert.equal((await held.finish()).status, 200);
        });

        test("a new request takes a dead holder's lease on its first try", async () => {
          const stalled = await hold(workers, "/stall");
          await sleep(EXPIRY_MS + 100);
          assert.equal((await workers.rust("POST", "/hold")).token, stalled.record.token + 1);
          assert.equal((await stalled.finish()).code, "LOST");
        });

        test("errors name their cause and fix", async () => {
          const throwing = (message) => binding({ throws: { method: "get", message } });
          for (const [init, code, words] of [
            [binding({ missing: true }), "INVALID", /r2_buckets/],
            [throwing("get: The specified bucket does not exist. (10006)"), "MISCONFIGURED", /bucket_name/],
            [throwing("get: Access denied. (10003)"), "DENIED", /Wrangler config/],
            [throwing("Too many subrequests."), "MISCONFIGURED", /used up its subrequests/],
            [{ headers: { authorization: "Bearer wrong" } }, undefined, /Authorization: Bearer/],
          ]) {
            const reply = await workers.rust("POST", "/counter", init);
            assert.equal(reply.code, code);
            assert.match(reply.message, words);
          }
        });

        test("a record that is too large is refused unread", async () => {
          await workers.r2.put(RECORD, JSON.stringify(await workers.record()).padEnd(2 ** 20 + 1));
          assert.equal((await workers.rust("GET", "/counter")).code, "CORRUPT");
        });
      });
    });
  }
});
