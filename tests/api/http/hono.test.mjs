// Under Hono in workerd, on MinIO and on an R2 binding.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { startProxy } from "../../support/proxy.mjs";
import { startMinio } from "../../support/servers.mjs";
import { until } from "../../support/wait.mjs";
import { startWorker } from "../../support/workerd.mjs";
import { assertProblem, bytesOf, KIB, MIB } from "./support.mjs";

const minio = await startMinio();
const proxy = await startProxy(await minio.newBucket());
const worker = await startWorker(new URL("hono-worker.mjs", import.meta.url), { vars: { S3: proxy.options } });
after(() => Promise.all([worker.stop(), proxy.stop(), minio.stop()]));

/** Each call of the result sends the request again, under one new key. */
function request(path, body = "{}") {
  const headers = { "idempotency-key": `"${randomUUID()}"`, "accept-encoding": "gzip, br" };
  return (changed = body) => worker.fetch(path, { method: "POST", headers, body: changed });
}

async function runsDuring(action) {
  const before = await worker.json("/runs");
  await action();
  // The second look counts too.
  return (await worker.json("/runs")) - before - 1;
}

for (const store of ["s3", "r2"]) {
  test(`on ${store}, twenty requests at once make one order, and only the first gets cookies`, async () => {
    const send = request(`/orders?store=${store}`, '{"sku":"tea"}');
    const runs = await runsDuring(async () => {
      const responses = await Promise.all(Array.from({ length: 20 }, () => send()));
      const [first, ...rest] = responses.filter(
        ({ status, headers }) => status !== 409 && !headers.has("idempotent-replayed"),
      );
      assert.deepEqual([first.status, first.headers.getSetCookie(), rest], [201, ["a=1", "b=2"], []]);
      const [order, again] = [await first.json(), await send()];
      assert.equal(order.sku, "tea");
      assert.deepEqual([again.status, again.headers.getSetCookie(), await again.json()], [201, [], order]);
      await assertProblem(send("{}"), 422, "KEY_REUSED");
    });
    assert.equal(runs, 1);
  });

  test(`on ${store}, a body too big for a record is replayed`, async () => {
    const body = randomBytes(300 * KIB);
    const send = request(`/echo?store=${store}`, body);
    const runs = await runsDuring(async () => {
      for (const _ of ["first", "again"]) assert.ok(body.equals(await bytesOf(await send())));
    });
    assert.equal(runs, 1);
  });
}

test("a missing key is 400, a 204 and a form are replayed, and a route that throws runs again", async () => {
  await assertProblem(worker.fetch("/orders", { method: "POST" }), 400, "KEY_MISSING");
  const form = new FormData();
  form.set("file", new Blob(["contents"]), "a.txt");
  for (const [send, status, text, expected] of [
    [request("/empty"), 204, "", 1],
    [request("/upload", form), 200, "contents", 1],
    [request("/throw"), 500, "failed", 2],
  ]) {
    const runs = await runsDuring(async () => {
      for (const response of [await send(), await send()]) {
        assert.deepEqual([response.status, await response.text()], [status, text]);
      }
    });
    assert.equal(runs, expected);
  }
});

test("a body is compressed once, whether by the handler or by the runtime", async () => {
  const text = "tea ".repeat(100);
  for (const [query, body] of [
    ["encoding=gzip&encodeBody=manual", gzipSync(text)],
    ["encoding=gzip", text],
    ["encoding=br", text],
  ]) {
    const send = request(`/echo?${query}`, body);
    for (const turn of ["first", "again"]) assert.equal(await (await send()).text(), text, `${query}, ${turn}`);
  }
  const send = request("/echo?encoding=br&encodeBody=manual", brotliCompressSync(text));
  assert.equal(await (await send()).text(), text);
  await assertProblem(send(), 410, "RESPONSE_GONE");
});

test("a body over the limit reaches its first caller whole", async () => {
  const send = request(`/zeros?size=${17 * MIB}`);
  assert.equal((await bytesOf(await send())).length, 17 * MIB);
  await assertProblem(send(), 410, "RESPONSE_GONE");
});

test("with waitUntil the answer comes before its write, which outlives the request", async () => {
  const write = proxy.rule({ method: "PUT", when: ({ body }) => body.includes("base64"), nth: 1, hold: true });
  const send = request("/orders?early=1");
  const order = await (await send()).json();
  await write.arrived;
  await write.deliver();
  const again = await until("the replay", async () => {
    const response = await send();
    return response.status !== 409 && response;
  });
  assert.deepEqual(await again.json(), order);
});
