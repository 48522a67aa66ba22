// What is stored and replayed, and what happens when that fails, on MinIO.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { brotliCompressSync } from "node:zlib";
import { LeaseError, Leases, memory, s3 } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { startProxy } from "../../support/proxy.mjs";
import { startMinio } from "../../support/servers.mjs";
import { until } from "../../support/wait.mjs";
import { assertProblem, bytesOf, KIB, MIB, never, post } from "./support.mjs";

const STORED = JSON.parse(readFileSync(new URL("../../fixtures/format-1/responses.json", import.meta.url), "utf8"));

const minio = await startMinio();
after(() => minio.stop());

const sender = (leases) => (key, handler, options) =>
  idempotent(leases, post(key), { scope: "ann", ...options }, handler);

/** `send` goes through the proxy. `repeat` is another client, which goes around it and must not run the handler. */
async function setUp(t) {
  const bucket = await minio.newBucket();
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  const other = sender(new Leases({ store: s3(bucket.options) }));
  const send = sender(new Leases({ store: s3(proxy.options) }));
  return { bucket, proxy, send, other, repeat: (key) => other(key, never) };
}

function inMemory() {
  const store = memory();
  return { store, send: sender(new Leases({ store, timeout: "200ms" })) };
}

async function assertGone(answer, reason) {
  const problem = await assertProblem(answer, 410, "RESPONSE_GONE");
  assert.match(problem.reason, reason);
  assert.equal(problem.originalStatus, 200);
}

test("status, headers and bytes are replayed, and a cookie is neither replayed nor stored", async (t) => {
  const { bucket, send, repeat } = await setUp(t);
  const body = randomBytes(1000);
  const headers = { location: "/orders/é", "set-cookie": "session=hunter2", "content-type": "image/png" };
  const original = new Response(body, { status: 402, statusText: "Pay Up", headers });
  const first = await send("k", () => original);
  assert.equal(first, original);
  assert.deepEqual([await bytesOf(first), first.headers.getSetCookie()], [body, ["session=hunter2"]]);

  const again = await repeat("k");
  assert.deepEqual([again.status, again.statusText, await bytesOf(again)], [402, "Pay Up", body]);
  const replayed = { location: "/orders/é", "content-type": "image/png", "idempotent-replayed": "true" };
  assert.deepEqual(Object.fromEntries(again.headers), replayed);
  const [record] = await bucket.keys("bucket-lease/once/");
  assert.doesNotMatch(await bucket.text(record), /hunter2/);
});

test("responses with no body are replayed", async (t) => {
  const { send, repeat } = await setUp(t);
  for (const status of [200, 204, 205, 304]) {
    await send(`${status}`, () => new Response(null, { status }));
    const again = await repeat(`${status}`);
    assert.deepEqual([again.status, await again.text()], [status, ""]);
  }
  await send("redirect", () => Response.redirect("http://shop.test/done", 303));
  assert.equal((await repeat("redirect")).headers.get("location"), "http://shop.test/done");
});

test("outside Workers, a compressed body is replayed as it is", async () => {
  const [{ send }, body] = [inMemory(), brotliCompressSync(randomBytes(100))];
  await send("k", () => new Response(body, { headers: { "content-encoding": "br" } }));
  const again = await send("k", never);
  assert.deepEqual([again.headers.get("content-encoding"), await bytesOf(again)], ["br", body]);
});

test("while one request is handled, its repeats are 409 and another under its key is 422", async (t) => {
  const { bucket, send, repeat } = await setUp(t);
  const first = await send("k", async () => {
    const busy = await repeat("k");
    assert.equal(busy.headers.get("retry-after"), "1");
    await assertProblem(busy, 409, "IN_PROGRESS");
    await assertProblem(send("k", never), 409, "IN_PROGRESS");
    const leases = new Leases({ store: s3(bucket.options) });
    await assertProblem(idempotent(leases, post("k", { body: "other" }), { scope: "ann" }, never), 422, "KEY_REUSED");
    return new Response("done");
  });
  assert.equal(await first.text(), "done");
});

test("a 5xx or a throw is stored nowhere, and reaches its caller unchanged", async (t) => {
  const { bucket, send, other } = await setUp(t);
  const failure = new Response("hunter2".repeat(30_000), { status: 502 });
  assert.equal(await send("k", () => failure), failure);
  // As from a lease that the handler wanted: it is not this key that is busy.
  const error = new LeaseError("BUSY", "hunter2");
  await assert.rejects(
    send("k", () => Promise.reject(error)),
    (thrown) => thrown === error,
  );
  const keys = await bucket.keys("bucket-lease/once/");
  assert.equal(keys.length, 1);
  assert.doesNotMatch(await bucket.text(keys[0]), /hunter2|base64/);
  assert.equal(await (await other("k", () => new Response("third"))).text(), "third");
});

test("up to 128 KiB fits a record beside the largest headers, and up to 16 MiB an object", async (t) => {
  const { bucket, send, repeat } = await setUp(t);
  const headers = { "x-big": "h".repeat(31 * KIB) };
  for (const [objects, size] of [128 * KIB, 128 * KIB + 1, 16 * MIB].entries()) {
    const body = randomBytes(size);
    assert.ok(body.equals(await bytesOf(await send(`${size}`, () => new Response(body, { headers })))));
    assert.ok(body.equals(await bytesOf(await repeat(`${size}`))));
    assert.equal((await bucket.keys("bucket-lease/once/")).filter((key) => key.endsWith(".body")).length, objects);
  }
});

test("a response that cannot be kept reaches its first caller, and its repeats are 410", async (t) => {
  const { bucket, proxy, send, repeat } = await setUp(t);
  const big = randomBytes(16 * MIB + 1);
  assert.ok(big.equals(await bytesOf(await send("big", () => new Response(big)))));
  await assertGone(repeat("big"), /over 16 MiB/);

  await send("headers", () => new Response("", { headers: { "x-big": "h".repeat(32 * KIB) } }));
  await assertGone(repeat("headers"), /over 32 KiB/);

  const broken = new ReadableStream({ pull: (controller) => controller.error(new Error("origin")) });
  await assert.rejects((await send("broken", () => new Response(broken))).text(), /origin/);
  await assertGone(repeat("broken"), /could not be read/);

  const body = big.subarray(0, 200 * KIB);
  await send("deleted", () => new Response(body));
  await bucket.delete((await bucket.keys("bucket-lease/once/")).find((key) => key.endsWith(".body")));
  await assertGone(repeat("deleted"), /deleted/);

  proxy.rule({ method: "PUT", key: /\.body$/, answer: 403 });
  assert.ok(body.equals(await bytesOf(await send("refused", () => new Response(body)))));
  await assertGone(repeat("refused"), /could not be stored/);
});

test("with waitUntil a stream flows before it is stored, and is then replayed whole", async (t) => {
  const { send, repeat } = await setUp(t);
  const { readable, writable } = new TextEncoderStream();
  const [writer, background] = [writable.getWriter(), []];
  const first = await send("k", () => new Response(readable), { waitUntil: (work) => background.push(work) });
  writer.write("one ");
  assert.equal(`${Buffer.from((await first.body.getReader().read()).value)}`, "one ");
  await assertProblem(repeat("k"), 409, "IN_PROGRESS");
  writer.write("two");
  writer.close();
  await Promise.all(background);
  assert.equal(await (await repeat("k")).text(), "one two");
});

test("a stream that does not end is given up after a minute, and goes on for its first caller", async (t) => {
  const { send } = inMemory();
  const { readable, writable } = new TextEncoderStream();
  const background = [];
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const first = await send("k", () => new Response(readable), { waitUntil: (work) => background.push(work) });
  t.mock.timers.tick(60_000);
  t.mock.timers.reset();
  await Promise.all(background);
  await assertGone(send("k", never), /60 seconds/);
  writable.getWriter().write("late");
  assert.equal(`${Buffer.from((await first.body.getReader().read()).value)}`, "late");
});

test("a store that is down is 503, and one that refuses the keys is thrown", async (t) => {
  const { store, send } = inMemory();
  store.setOutage(true);
  await assertProblem(send("k", never), 503, "UNAVAILABLE");
  const denied = await setUp(t);
  denied.proxy.outage(403);
  await assert.rejects(denied.send("k", never), { code: "DENIED" });
});

test("a response that could not be recorded is still given, and afterCrash decides about its repeat", async () => {
  const { store, send } = inMemory();
  const handler = () => {
    store.setOutage(true);
    return new Response("first");
  };
  assert.equal(await (await send("k", handler, { ttl: "1s" })).text(), "first");
  store.setOutage(false);
  store.advance("1 min");
  await assertProblem(send("k", never, { afterCrash: "fail" }), 410, "ABANDONED");
  assert.equal(await (await send("k", () => new Response("second"))).text(), "second");
});

test("a stalled handler does not replace its successor's response", async () => {
  const { store, send } = inMemory();
  const [stale, current] = ["s", "c"].map((letter) => letter.repeat(200 * KIB));
  const first = await send("k", async () => {
    store.advance("1 min");
    await until("a takeover", async () => (await send("k", () => new Response(current))).ok);
    return new Response(stale);
  });
  assert.ok((await first.text()) === stale && (await (await send("k", never)).text()) === current);
});

test("after `keep` a key is new", async () => {
  const { store, send } = inMemory();
  await send("k", () => new Response("first"));
  store.advance("2h");
  assert.equal(await (await send("k", never, { keep: "1 day" })).text(), "first");
  assert.equal(await (await send("k", () => new Response("second"), { keep: "1h" })).text(), "second");
});

test("each form of a response that an earlier release stored is found by its key, and replayed", async () => {
  const bucket = await minio.newBucket();
  for (const [key, { body, zeros }] of Object.entries(STORED)) await bucket.put(key, body ?? new Uint8Array(zeros));
  const leases = new Leases({ store: s3(bucket.options) });
  const repeat = (key, init) => idempotent(leases, post(key, init), { scope: "ann", keep: "36500 days" }, never);

  const small = await repeat("small");
  assert.deepEqual(
    [small.status, small.statusText, small.headers.get("location"), await small.text()],
    [201, "Created", "/orders/1", "receipt"],
  );
  assert.deepEqual(await bytesOf(await repeat("large")), Buffer.alloc(128 * KIB + 1));
  assert.match((await assertProblem(repeat("unstored"), 410, "RESPONSE_GONE")).reason, /32 KiB/);
  assert.equal((await repeat("small", { body: "another order" })).status, 422);
});
