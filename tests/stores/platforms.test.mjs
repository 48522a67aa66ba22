// Vercel Blob and Netlify Blobs, through the vendors' own SDKs.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, test } from "node:test";
import { BlobsServer } from "@netlify/blobs/server";
import { Leases } from "bucket-lease";
import { conformance } from "bucket-lease/conformance";
import { netlifyBlobs } from "bucket-lease/netlify";
import { vercelBlob } from "bucket-lease/vercel";
import { TOKEN, vercelStandIn } from "../support/vercel-blob.mjs";
import { withStatus } from "./map-store.mjs";
import { serve } from "./support.mjs";

const QUICK = { listedKeys: 20, timeout: "60s" };
const increment = (count = 0) => count + 1;
const clientOf = (store, settings) => new Leases({ store, timeout: "60s", ...settings });
const failures = ({ checks }) => checks.filter(({ status }) => status === "fail");

// Vercel's SDK has its hosts built in. Every connection of this process goes to a loopback port instead.
const undici = createRequire(import.meta.resolve("@vercel/blob"))("undici");
let vercelPort;
const toLoopback = ({ protocol, port }, done) => {
  const socket = connect(protocol === "https:" ? vercelPort : port, "127.0.0.1", () => done(null, socket.setNoDelay()));
  socket.once("error", done);
};

function useLoopback(t) {
  const agent = new undici.Agent({ connect: toLoopback });
  undici.setGlobalDispatcher(agent);
  t.after(() => agent.destroy());
}

async function startVercel(t, { access, around = (answer) => answer } = {}) {
  const { blobs, answer } = vercelStandIn(access);
  vercelPort = (await serve(t, around(answer))).server.address().port;
  useLoopback(t);
  return blobs;
}

describe("Vercel Blob", () => {
  const store = (token = TOKEN) => vercelBlob({ token });

  test("conforms, past the cache and with no weak ETag", async (t) => {
    const blobs = await startVercel(t);
    const report = await conformance(store(), QUICK);
    assert.deepEqual([failures(report), withStatus(report, "skipped"), blobs.size], [[], ["objects", "commits"], 0]);
  });

  test("counts once when the SDK resends a write whose reply was lost", async (t) => {
    let puts = 0;
    const around = (answer) => (response, request) => {
      const isLost = request.method === "PUT" && request.url.includes("count") && puts++ === 0;
      answer(isLost ? { writeHead: () => response.writeHead(502) } : response, request);
    };
    await startVercel(t, { around });
    assert.equal(await clientOf(store()).update("count", increment), 1);
    assert.deepEqual([puts, (await clientOf(store()).inspect("count")).value], [2, 1]);
  });

  test("refuses a public store before it holds a record", async (t) => {
    const blobs = await startVercel(t, { access: "public" });
    await assert.rejects(clientOf(store()).update("secret", increment), { code: "UNSAFE_STORE", message: /is public/ });
    assert.deepEqual([...blobs.keys()], ["bucket-lease/check.json"]);
  });

  test("names a wrong token or prefix, and refuses what rests on listings", async (t) => {
    await startVercel(t);
    await assert.rejects(clientOf(store("vercel_blob_rw_store_wrong")).inspect("a"), { code: "DENIED" });
    assert.throws(() => store(`"${TOKEN}"`), { code: "INVALID", message: /^(?!.*secret).*no quotes/ });
    await assert.rejects(clientOf(store(), { prefix: "a?b/" }).inspect("a"), { code: "INVALID", message: /prefix/ });
    await assert.rejects(clientOf(store(`${TOKEN}\n`)).acquire("a", { fair: true }), { code: "UNSAFE_STORE" });
  });
});

/** Netlify's own server. `around` takes the function that handles a request, and gives another. */
async function startNetlify(t, around = (handle) => handle) {
  const directory = mkdtempSync(join(tmpdir(), "bucket-lease-netlify-"));
  t.after(() => rmSync(directory, { recursive: true }));
  // Its own `start` would listen on every address.
  const server = new BlobsServer({ directory, token: "token" });
  const handle = around((request) => server.handleRequest(request));
  const { endpoint, requests } = await serve(t, async (response, request) => {
    const [{ method, url, headers }, bytes] = [request, await buffer(request)];
    const reply = await handle(new Request(endpoint + url, { method, headers, body: method === "PUT" ? bytes : null }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.bytes());
  });
  server.address = endpoint;
  useLoopback(t);
  const cached = await serve(t, (response) => response.writeHead(500).end());
  t.after(() => assert.deepEqual(cached.requests, []));
  const context = { siteID: "site", token: "token", edgeURL: cached.endpoint, uncachedEdgeURL: endpoint };
  const setContext = (changes) => (globalThis.netlifyBlobsContext = btoa(JSON.stringify({ ...context, ...changes })));
  setContext();
  return { requests, setContext };
}

describe("Netlify Blobs", () => {
  test("on the local server fails the races of the conformance suite", async (t) => {
    await startNetlify(t);
    const failed = withStatus(await conformance(netlifyBlobs(), QUICK), "fail");
    assert.ok(failed.includes("racing creates") && failed.includes("racing replacements"), `${failed}`);
  });

  test("conforms once that server takes one request at a time", async (t) => {
    let last = Promise.resolve();
    await startNetlify(t, (handle) => (request) => (last = last.then(() => handle(request))));
    assert.deepEqual(failures(await conformance(netlifyBlobs({ name: "jobs" }), QUICK)), []);
  });

  test("takes no write that failed for done, and settles it with no retry of the SDK's", async (t) => {
    const statuses = [503, 429, 400];
    const isWrite = ({ method, url }) => method === "PUT" && url.includes("count");
    const failing = (handle) => (request) =>
      isWrite(request) && statuses.length ? new Response(null, { status: statuses.shift() }) : handle(request);
    const { requests } = await startNetlify(t, failing);
    assert.equal(await clientOf(netlifyBlobs()).update("count", increment), 1);
    const methods = requests.filter(({ url }) => url.includes("count")).map(({ method }) => method);
    assert.match(methods.join(" "), /^(GET )?(PUT GET ){3}PUT$/);
    assert.equal((await clientOf(netlifyBlobs()).inspect("count")).value, 1);
  });

  test("names a wrong token, a place with only cached reads, and one that is not Netlify", async (t) => {
    const { setContext } = await startNetlify(t);
    for (const [changes, code, message] of [
      [{ token: "wrong" }, "DENIED", /403/],
      [{ uncachedEdgeURL: undefined }, "MISCONFIGURED", /only cached reads/],
      [{ siteID: undefined }, "MISCONFIGURED", /give `siteID` and `token`/],
    ]) {
      setContext(changes);
      await assert.rejects(clientOf(netlifyBlobs()).update("count", increment), { code, message });
    }
    for (const settings of [{ name: "a/b" }, { name: "a?b" }, { token: "alone" }, { consistency: "eventual" }]) {
      assert.throws(() => netlifyBlobs(settings), { code: "INVALID" });
    }
    process.env.NETLIFY_DEV = "true";
    t.after(() => delete process.env.NETLIFY_DEV);
    assert.throws(() => netlifyBlobs(), { code: "UNSAFE_STORE" });
  });
});
