// Connections: kept, closed, cancelled, refused and proxied.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { test } from "node:test";
import { inspect } from "node:util";
import { LeaseError, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { spawnNode } from "../support/children.mjs";
import { certificate, clientOf, ETAG, sendOnce, serve, storeOptions } from "./support.mjs";

const found = (response) => response.writeHead(200, ETAG).end("text");
const readInChild = (t, endpoint, env) =>
  spawnNode(t, new URL("reader.mjs", import.meta.url), { args: [JSON.stringify(storeOptions(endpoint))], env });

test("bad settings are INVALID, with the fix", () => {
  const where = { bucket: "bucket", region: "us-east-1" };
  for (const [call, message] of [
    [() => s3({ ...where, fetch, transport: nodeHttp() }), /only one/],
    [() => s3({ ...where, transport: nodeHttp }), /calling nodeHttp\(\)/],
    [() => s3({ ...where, transport: null }), /calling nodeHttp\(\)/],
    [() => nodeHttp({ agent: { keepAlive: true } }), /new Agent/],
    [() => nodeHttp({ keepAlive: true }), /It takes agent/],
    [() => nodeHttp(new http.Agent()), /It takes agent/],
  ]) {
    assert.throws(call, (error) => error instanceof LeaseError && error.code === "INVALID" && message.test(error));
  }
});

test("every kind of short reply leaves the connection open for the next request", async (t) => {
  const { endpoint, sockets } = await serve(t, (response, { url }) => {
    response.statusCode = Number(url.slice(1));
    response.end(url === "/200" ? "" : "x");
  });
  for (const status of [200, 204, 206, 304, 404, 200]) await sendOnce(`${endpoint}/${status}`, { bodyUse: "ignored" });
  assert.equal(sockets.length, 1);
});

test("a request is sent again if a kept connection turns out closed, but not if a new one does", async (t) => {
  let drops = 0;
  const { endpoint, requests } = await serve(t, (response) => (drops-- > 0 ? response.destroy() : found(response)));
  const put = async () => (await sendOnce(endpoint, { method: "PUT", body: new Uint8Array(3) })).answer;
  await put();
  drops = 1;
  assert.equal((await put()).http.status, 200);
  assert.equal(requests.length, 3);
  drops = 9;
  assert.equal((await put()).failed.code, "UNAVAILABLE");
  assert.equal(requests.length, 5);
});

test("cancelling closes the connection, and sends nothing more", async (t) => {
  const { endpoint, server, requests } = await serve(t, (response, { url }) => {
    if (url === "/") found(response);
    if (url === "/in-body") response.write("start");
  });
  for (const path of ["/before-reply", "/in-body"]) {
    await sendOnce(endpoint);
    let cancel;
    const reply = sendOnce(endpoint + path, { onCancel: (given) => (cancel = given) });
    const [, response] = await once(server, "request");
    // Time for the start of a body to arrive.
    await sendOnce(endpoint);
    cancel();
    await once(response, "close");
    assert.equal((await reply).answer.failed.code, "UNAVAILABLE");
  }
  await sendOnce(`${endpoint}/at-once`, { onCancel: (cancel) => cancel() });
  assert.deepEqual(
    requests.map(({ url }) => url).filter((url) => url !== "/"),
    ["/before-reply", "/in-body"],
  );
});

test("an idle connection does not keep the process alive", async (t) => {
  const child = readInChild(t, (await serve(t, found)).endpoint);
  assert.deepEqual(await child.next(), { text: "text", sockets: 0 });
  assert.equal((await child.exited).code, 0);
});

test("https works, and a mistake in its setup is MISCONFIGURED with nothing sent", async (t) => {
  const [right, wrong] = [certificate(t, "IP:127.0.0.1"), certificate(t, "DNS:other.test")];
  const [secure, misnamed, plain] = [await serve(t, found, right), await serve(t, found, wrong), await serve(t, found)];
  const trusting = ({ cert }) => new https.Agent({ ca: cert });
  for (const [endpoint, agent, message] of [
    [secure.endpoint, undefined, /not trusted.*NODE_EXTRA_CA_CERTS/],
    [misnamed.endpoint, trusting(wrong), /another host name/],
    [plain.endpoint.replace("http", "https"), undefined, /does not speak TLS.*http:\/\//],
    [secure.endpoint, new http.Agent(), /other protocol/],
  ]) {
    await assert.rejects(clientOf(endpoint, { agent }).objects.create("doc", "x"), { code: "MISCONFIGURED", message });
  }
  assert.deepEqual([secure.requests, misnamed.requests, plain.requests], [[], [], []]);
  assert.equal((await clientOf(secure.endpoint, { agent: trusting(right) }).objects.read("doc")).version, "v1");
});

test("a refused connection is UNAVAILABLE, and says so", async (t) => {
  const { endpoint, server } = await serve(t, found);
  await once(server.close(), "close");
  const { code, message } = (await sendOnce(endpoint)).answer.failed;
  assert.equal(code, "UNAVAILABLE");
  assert.match(message, /ECONNREFUSED/);
});

test("NODE_USE_ENV_PROXY sends requests through the proxy", async (t) => {
  const [store, proxy] = [await serve(t, found), await serve(t, found)];
  await readInChild(t, store.endpoint, {
    NODE_USE_ENV_PROXY: "1",
    http_proxy: proxy.endpoint,
    no_proxy: "",
    NO_PROXY: "",
  }).exited;
  assert.deepEqual([store.requests, proxy.requests.map(({ url }) => url)], [[], [`${store.endpoint}/bucket/doc`]]);
});

test("a proxy's password stays out of errors", async (t) => {
  const [store, proxy] = [await serve(t, found), await serve(t, found)];
  proxy.server.on("connect", (_, socket) => socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n"));
  const agent = new https.Agent({ proxyEnv: { HTTPS_PROXY: proxy.endpoint.replace("//", "//user:hunter2@") } });
  const reply = inspect((await sendOnce(store.endpoint.replace("http", "https"), { agent })).answer);
  assert.match(reply, /407/);
  assert.doesNotMatch(reply, /hunter2/);
});
