// The recipes for jobs, from the guides and examples/recipes/, on MinIO. Each test defines what its recipe calls.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { metrics } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { Leases, s3 } from "bucket-lease";
import { Hono } from "hono";
import { validator } from "hono/validator";
import { CLEAN_ENV, CLI, envOf } from "../cli/cli.mjs";
import { spawnNode, spawnProgram } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { codeBlocks, recipeFile, saveBlock } from "./snippets.mjs";

const recipe = (name) => import(recipeFile(name));

const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const client = ({ options } = bucket, settings = {}) => new Leases({ store: s3(options), ...settings });
const leases = client();

/** What each of `count` callers, in three clients, got: its value, or its error's code or message. */
function crowd(count, call) {
  const clients = [client(), client(), client()];
  const calls = Array.from({ length: count }, (_, index) => call(clients[index % 3]));
  return Promise.all(calls.map((each) => each.catch((error) => error.code ?? error.message)));
}

async function proxied(t) {
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  return proxy;
}

test("an order is charged and shipped once, through a kill and a failed email", async (t) => {
  const file = saveBlock("docs/jobs.md", "function fulfilOrder(");
  const order = { id: "1", cents: 450 };
  const args = [JSON.stringify({ recipe: file, store: bucket.options, order })];
  const child = spawnNode(t, new URL("order-caller.mjs", import.meta.url), { args });
  await child.next();
  await child.kill();
  // Instead of waiting out the default ttl.
  await leases.revoke("order/1", { kind: "once" });

  globalThis.charge = () => assert.fail("charged again");
  globalThis.ship = t.mock.fn(async () => ({ tracking: "parcel" }));
  globalThis.sendEmail = t.mock.fn(async () => {});
  sendEmail.mock.mockImplementationOnce(() => Promise.reject(new Error("mail is down")));
  const { fulfilOrder } = await import(file);
  await assert.rejects(fulfilOrder(leases, order), /mail is down/);
  await assert.rejects(fulfilOrder(leases, { ...order, cents: 1 }), { code: "MISMATCH" });

  const result = { receipt: "from the killed process", tracking: "parcel" };
  assert.deepEqual(await fulfilOrder(leases, order), { ran: true, result });
  assert.deepEqual(await fulfilOrder(leases, { cents: 450, id: "1" }), { ran: false, result });
  assert.deepEqual([ship.mock.callCount(), sendEmail.mock.callCount()], [1, 2]);
});

test("an import goes on where each invocation stopped", async () => {
  const { importFile } = await recipe("deadline.ts");
  const imported = [];
  let leftMs;
  globalThis.importBatch = async (cursor) => {
    leftMs -= 50_000;
    return { cursor: imported.push(cursor), done: cursor === 4 };
  };
  for (const complete of [false, false, true, true]) {
    leftMs = 150_000;
    assert.equal(await importFile(client(), "big.csv", { getRemainingTimeInMillis: () => leftMs }), complete);
  }
  assert.deepEqual(imported, [0, 1, 2, 3, 4]);
});

test("a batch's duplicates are handled once, and only its failures come again", async () => {
  const { handleBatch } = await recipe("queue-batch.ts");
  const handled = [];
  globalThis.fulfil = async ({ id }) => {
    if (id === "poison") throw new Error(id);
    handled.push(id);
  };
  const bodies = [...["a", "b", "a", "poison", "a"].map((id) => JSON.stringify({ id })), "not JSON"];
  const batch = bodies.map((body, index) => ({ messageId: `m${index}`, body }));
  const answer = { batchItemFailures: [{ itemIdentifier: "m3" }, { itemIdentifier: "m5" }] };
  assert.deepEqual(await Promise.all([handleBatch(leases, batch), handleBatch(client(), batch)]), [answer, answer]);
  assert.deepEqual(handled.sort(), ["a", "b"]);
});

test("the middleware keeps accounts apart, and a key can be forgotten by the name given", async () => {
  const { idempotency } = await recipe("hono.ts");
  let [orders, requests] = [0, 0];
  const app = new Hono()
    .use((c, next) => {
      c.set("account", c.req.header("x-account"));
      c.header("x-request-id", String(++requests));
      return next();
    })
    .use(idempotency(leases))
    .post("/orders", async (c) => c.text(`${await c.req.text()} ${++orders}`));
  const send = async (account) => {
    const headers = { "x-account": account, "idempotency-key": "k" };
    const response = await app.request("/orders", { method: "POST", headers, body: "tea" });
    assert.equal(response.headers.get("x-request-id"), String(requests));
    return response.text();
  };
  assert.deepEqual([await send("ann"), await send("bob"), await send("ann")], ["tea 1", "tea 2", "tea 1"]);
  const hash = createHash("sha256").update('["ann","k"]').digest("hex");
  await leases.forget(`bucket-lease.http.${hash}`);
  assert.equal(await send("ann"), "tea 3");
});

test("the middleware works behind a validator that has read the body", async () => {
  const { idempotency } = await recipe("hono.ts");
  let orders = 0;
  const signIn = (c, next) => next(c.set("account", "validated"));
  const app = new Hono().use(signIn);
  for (const target of ["json", "form"]) {
    const check = validator(target, (value) => value);
    app.post(`/${target}`, check, idempotency(leases), (c) => c.text(`${c.req.valid(target).sku} ${++orders}`));
  }
  const send = async (target, sku) => {
    const form = new FormData();
    form.set("sku", sku);
    const headers = { "idempotency-key": target, ...(target === "json" && { "content-type": "application/json" }) };
    const body = target === "json" ? JSON.stringify({ sku }) : form;
    const response = await app.request(`/${target}`, { method: "POST", headers, body });
    return response.ok ? response.text() : response.status;
  };
  for (const [index, target] of ["json", "form"].entries()) {
    const answers = [await send(target, "tea"), await send(target, "tea"), await send(target, "jam")];
    assert.deepEqual(answers, [`tea ${index + 1}`, `tea ${index + 1}`, 422]);
  }
});

test("twenty callers of a failing origin make one call, and all get the old page", async (t) => {
  const { homePage } = await import(saveBlock("docs/refresh.md", "function homePage("));
  const old = await leases.update("page/home", () => ({ html: "old", builtAt: 0 }));
  globalThis.render = t.mock.fn(() => Promise.reject(new Error("origin")));
  assert.deepEqual(await crowd(20, homePage), Array(20).fill(old));
  assert.equal(render.mock.callCount(), 1);
});

test("a one-use token is sent once, whether its reply is lost or the bucket goes down", async (t) => {
  const { currentToken, storeToken, rescueToken } = await recipe("one-use-token.ts");
  const expired = (refreshToken) => ({ accessToken: "old", refreshToken, expiresAt: 0 });
  const sent = [];
  await storeToken(leases, expired("first"));
  globalThis.requestToken = async (token) => {
    sent.push(token);
    throw new Error("reply lost");
  };
  assert.deepEqual((await crowd(10, currentToken)).sort(), [...Array(9).fill("ABANDONED"), "reply lost"]);

  await storeToken(leases, expired("second"));
  const proxy = await proxied(t);
  const next = { accessToken: "new", refreshToken: "third", expiresAt: Date.now() + 3_600_000 };
  globalThis.requestToken = async (token) => {
    sent.push(token);
    proxy.outage(true);
    return next;
  };
  const onEvent = ({ type }) => type === "retry" && proxy.outage(false);
  assert.deepEqual(await currentToken(client(proxy, { onEvent })), next);
  assert.deepEqual([await currentToken(leases), sent], [next, ["first", "second"]]);

  await rescueToken(leases, "second", expired("stale"));
  assert.deepEqual(await currentToken(leases), next);
  await rescueToken(leases, "third", { ...next, refreshToken: "fourth" });
  assert.equal((await currentToken(leases)).refreshToken, "fourth");
});

test("calls reach OpenTelemetry's SDK, with all of their requests", async (t) => {
  const reader = new (class extends MetricReader {
    async onForceFlush() {}
    async onShutdown() {}
  })();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  const proxy = await proxied(t);
  const measured = client(proxy, { onEvent: (await recipe("metrics.ts")).metricsListener() });
  for (const key of ["a", "b", "a"]) await measured.once(`measured/${key}`, () => {});

  const [scope] = (await reader.collect()).resourceMetrics.scopeMetrics;
  const points = (name) => scope.metrics.find(({ descriptor }) => descriptor.name === name).dataPoints;
  for (const name of ["lease.call.duration", "lease.call.waited"]) {
    const counts = points(name).map(({ attributes, value }) => `${Object.values(attributes)} ${value.count}`);
    assert.deepEqual(counts, ["once,ok 2", "once,done 1"]);
  }
  assert.equal(
    points("lease.requests").reduce((sum, { value }) => sum + value, 0),
    proxy.log.length,
  );
});

test("the crontab's monitor pages until its backup has run", async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "crontab-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const name of ["backup", "invoices", "page-someone"]) {
    writeFileSync(join(cwd, `${name}.sh`), `#!/bin/sh\necho ${name}\n`, { mode: 0o755 });
  }
  writeFileSync(join(cwd, "bucket-lease"), `#!/bin/sh\nexec "$NODE" "$CLI" "$@"\n`, { mode: 0o755 });
  const { code } = codeBlocks().find(({ page, language }) => page === "docs/schedules.md" && language === "crontab");
  const [backup, invoices, monitor] = code.match(/^[*\d].*/gm).map((line) => line.replace(/^(\S+ +){5}/, ""));

  const env = { ...CLEAN_ENV, ...envOf(bucket), PATH: `${cwd}:${process.env.PATH}`, NODE: process.execPath, CLI };
  const args = ["-c", [monitor, backup, invoices, monitor].join("\n")];
  const { stdout, stderr } = await spawnProgram(t, "sh", { args, cwd, env }).exited;
  // The invoices are new, and so run only in the hour after their time.
  assert.deepEqual([stdout.replace("invoices\n", ""), stderr], ["page-someone\nbackup\n", ""]);
});
