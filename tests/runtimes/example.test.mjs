// The example Worker, as Wrangler bundles it from its own config, on the R2 binding and on MinIO.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Leases, r2, s3 } from "bucket-lease";
import { saveBlock } from "../project/snippets.mjs";
import { spawnNode } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { startWorker, startWranglerBundle } from "../support/workerd.mjs";

const API_KEY = "test-key";
const scratch = await mkdtemp(join(tmpdir(), "bucket-lease-worker-"));
const bundle = join(scratch, "bundle");
const minio = await startMinio();
after(() => Promise.all([minio.stop(), rm(scratch, { recursive: true })]));

const wrangler = await spawnNode(null, new URL("../../node_modules/wrangler/bin/wrangler.js", import.meta.url), {
  args: ["deploy", "--dry-run", "--outdir", bundle],
  cwd: fileURLToPath(new URL("../../worker", import.meta.url)),
  // Printing the banner would ask the registry for a newer version.
  env: { WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", WRANGLER_LOG_PATH: scratch },
}).exited;
assert.equal(wrangler.code, 0, wrangler.stdout + wrangler.stderr);

const times = (count, action) => Promise.all(Array.from({ length: count }, action));
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

const s3Vars = ({ bucket, endpoint, region, credentials }) => ({
  S3_BUCKET: bucket,
  S3_ENDPOINT: endpoint,
  S3_REGION: region,
  S3_ACCESS_KEY_ID: credentials.accessKeyId,
  S3_SECRET_ACCESS_KEY: credentials.secretAccessKey,
});

async function startExample(vars) {
  const worker = await startWranglerBundle(bundle, { vars: { API_KEY, ...vars } });
  async function call(method, path, { headers, ...init } = {}) {
    const response = await worker.fetch(path, {
      method,
      headers: { authorization: `Bearer ${API_KEY}`, ...headers },
      ...init,
    });
    return { status: response.status, ...(await response.json()) };
  }
  return { ...worker, call };
}

/** Gives out `grants` in order, and then answers 500. */
async function startTokenEndpoint(t, grants) {
  const forms = [];
  const server = createServer(async (request, response) => {
    forms.push(Object.fromEntries(new URLSearchParams(await text(request))));
    const grant = grants.shift();
    response.writeHead(grant ? 200 : 500, { connection: "close" }).end(JSON.stringify(grant));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const OAUTH_URL = `http://127.0.0.1:${server.address().port}/`;
  return { forms, vars: { OAUTH_URL, OAUTH_CLIENT_ID: "id", OAUTH_CLIENT_SECRET: "secret" } };
}

const STORES = {
  async R2(vars) {
    const worker = await startExample(vars);
    const binding = await worker.r2();
    return {
      worker,
      store: r2(binding),
      keys: async (prefix) => (await binding.list({ prefix })).objects.map((object) => object.key),
      text: async (key) => (await binding.get(key)).text(),
    };
  },
  async MinIO(vars) {
    const bucket = await minio.newBucket();
    const worker = await startExample({ ...s3Vars(bucket.options), ...vars });
    return { worker, store: s3(bucket.options), keys: bucket.keys, text: bucket.text };
  },
};

for (const [name, start] of Object.entries(STORES)) {
  describe(`on ${name}`, () => {
    let store;
    let worker;
    before(async () => {
      store = await start();
      worker = store.worker;
    });
    after(() => worker.stop());

    const deliver = (id, body) => worker.call("POST", "/webhook", { headers: { "idempotency-key": id }, body });

    test("racing requests each advance the counter by one", async () => {
      assert.deepEqual(await worker.call("GET", "/counter"), { status: 200, count: 0, state: "free" });
      const counts = await times(30, async () => (await worker.call("POST", "/counter")).count);
      assert.deepEqual(sorted(counts), upTo(30));
      assert.deepEqual(await worker.call("GET", "/counter"), { status: 200, count: 30, state: "free" });
    });

    test("the cron saves each hour once, whether its tick is repeated or late", async () => {
      const tick = async (time) => {
        const { outcome } = await worker.scheduled({ scheduledTime: new Date(`2026-03-01T${time}Z`) });
        assert.equal(outcome, "ok");
      };
      const { count } = await worker.call("GET", "/counter");
      await times(3, () => tick("10:00"));
      await worker.call("POST", "/counter");
      for (const time of ["10:30", "11:00", "10:00", "09:00"]) await tick(time);

      const keys = await store.keys("snapshots/");
      assert.deepEqual(keys, ["snapshots/2026-03-01T10.json", "snapshots/2026-03-01T11.json"]);
      const snapshots = await Promise.all(keys.map(async (key) => JSON.parse(await store.text(key))));
      assert.deepEqual(snapshots, [{ count }, { count: count + 1 }]);
    });

    test("every delivery of an event gets one receipt, and another payload is refused", async () => {
      const replies = await times(10, () => deliver("evt/1", "paid"));
      const { receipt } = replies[0];
      assert.ok(replies.every((reply) => reply.status === 200 && reply.receipt === receipt));
      assert.equal(replies.filter((reply) => !reply.duplicate).length, 1);

      const changed = await deliver("evt/1", "refunded");
      assert.deepEqual([changed.status, changed.code], [422, "MISMATCH"]);
      assert.deepEqual(await store.keys("events/"), [`events/${receipt}`]);
      assert.equal(await store.text(`events/${receipt}`), "paid");
    });

    test("the cron finishes an order that is stuck after its charge", async () => {
      const job = ({ step }) => step("charge", () => "paid").then(() => assert.fail("cut short"));
      const leases = new Leases({ store: store.store });
      await assert.rejects(leases.once("order/1", { input: { id: "1" } }, job), /cut short/);
      assert.equal((await worker.scheduled({ scheduledTime: new Date("2026-03-01T11:00Z") })).outcome, "ok");
      assert.equal(await store.text("receipts/paid"), "1");

      const order = (id) => worker.call("POST", "/order", { headers: { "idempotency-key": id } });
      assert.deepEqual(await order("1"), { status: 200, receipt: "paid" });
      assert.equal(await store.text(`receipts/${(await order("2")).receipt}`), "2");
      assert.deepEqual(await store.keys("bucket-lease/pending/~owed/"), []);
    });

    test("a token is fetched once for all callers, and again when it nears its end", async (t) => {
      const grants = [null, { access_token: "short", expires_in: 30 }, { access_token: "long", expires_in: 3600 }];
      const endpoint = await startTokenEndpoint(t, grants);
      const { worker } = await start(endpoint.vars);
      t.after(() => worker.stop());

      assert.equal((await worker.call("GET", "/token")).status, 502);
      assert.equal((await worker.call("GET", "/token")).accessToken, "short");
      const replies = await times(10, async () => (await worker.call("GET", "/token")).accessToken);
      assert.deepEqual(replies, Array(10).fill("long"));
      const form = { grant_type: "client_credentials", client_id: "id", client_secret: "secret" };
      assert.deepEqual(endpoint.forms, [form, form, form]);
    });
  });
}

test("the manual's Worker gives each request a number of its own", async (t) => {
  const worker = await startWorker(saveBlock("docs/runtimes.md", "export default"));
  t.after(() => worker.stop());
  assert.deepEqual(sorted(await times(30, () => worker.json("/"))), upTo(30));
});

test("concurrent requests share writes", async (t) => {
  const proxy = await startProxy(await minio.newBucket());
  const worker = await startExample(s3Vars(proxy.options));
  t.after(() => Promise.all([worker.stop(), proxy.stop()]));
  const write = { method: "PUT", key: "leases/counter" };
  proxy.rule({ ...write, delay: 500 });
  await times(30, () => worker.call("POST", "/counter"));
  assert.equal((await worker.call("GET", "/counter")).count, 30);
  assert.ok(proxy.count(write) <= 10, `${proxy.count(write)} writes`);
});

describe("guards", () => {
  let proxy;
  let worker;
  before(async () => {
    proxy = await startProxy(await minio.newBucket());
    worker = await startExample(s3Vars(proxy.options));
  });
  after(() => Promise.all([worker.stop(), proxy.stop()]));

  test("a bad request is refused before it reaches the store", async () => {
    const status = async (...request) => (await worker.call(...request)).status;
    const event = (id, body = "x") => ({ headers: { "idempotency-key": id }, body });
    proxy.clearLog();
    assert.equal(await status("POST", "/counter", { headers: { authorization: "Bearer wrong" } }), 401);
    assert.equal(await status("POST", "/stall"), 404);
    assert.equal(await status("POST", "/webhook", { body: "x" }), 400);
    assert.equal(await status("POST", "/webhook", event("x".repeat(600))), 400);
    assert.equal(await status("POST", "/webhook", event("big", "x".repeat(64 * 1024 + 1))), 413);
    assert.equal(await status("GET", "/token"), 501);
    assert.equal(proxy.count(), 0);
  });

  test("with no API key set, the routes are closed", async (t) => {
    const worker = await startExample({ API_KEY: "" });
    t.after(() => worker.stop());
    const { status, message } = await worker.call("POST", "/counter", { headers: { authorization: "Bearer " } });
    assert.equal(status, 503);
    assert.match(message, /wrangler secret put API_KEY/);
  });
});
