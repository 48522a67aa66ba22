// What the transport sends, and what it makes of each kind of reply.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import * as zlib from "node:zlib";
import { clientOf, ETAG, sendOnce, serve } from "./support.mjs";

const TEXT = "some text ".repeat(20);

/** Writes until the client hangs up. */
function flood(response) {
  const more = () => response.write(Buffer.alloc(65_536), (error) => error || setImmediate(more));
  more();
}

test("a write has a Content-Length, even if it is empty", async (t) => {
  const { endpoint, requests } = await serve(t, (response) => response.writeHead(200, ETAG).end());
  for (const body of ["héllo", ""]) await clientOf(endpoint).objects.create("doc", body);
  const framing = requests.map(({ headers }) => [headers["content-length"], headers["transfer-encoding"]]);
  assert.deepEqual(framing, [
    ["6", undefined],
    ["0", undefined],
  ]);
});

test("a redirect is not followed", async (t) => {
  const { endpoint, requests } = await serve(t, (response) => response.writeHead(307, { location: "/other" }).end());
  await assert.rejects(clientOf(endpoint).inspect("job"), { code: "MISCONFIGURED" });
  assert.equal(requests.length, 1);
});

test("a 304 is passed on, whatever body its headers describe", async (t) => {
  const headers = { ...ETAG, "content-length": 50, "content-encoding": "gzip" };
  const { endpoint } = await serve(t, (response) => response.writeHead(304, headers).end());
  const { answer, bytes, keep } = await sendOnce(endpoint, { bodyUse: "passedOn" });
  assert.deepEqual([answer.http.status, bytes.length, keep], [304, 0, false]);
});

test("reading stops soon after the limit, and a body that is not wanted is not read", async (t) => {
  const { endpoint, sockets } = await serve(t, flood);
  const { bytes } = await sendOnce(endpoint);
  assert.ok(bytes.length > 1_000 && bytes.length < 100_000, `${bytes.length} bytes`);
  assert.equal((await sendOnce(endpoint, { bodyUse: "ignored" })).bytes, undefined);
  await Promise.all(sockets.map((socket) => socket.destroyed || new Promise((done) => socket.on("close", done))));
});

test("the limit holds for a body that expands", async (t) => {
  const packed = zlib.gzipSync(Buffer.alloc(1_000_000));
  const { endpoint } = await serve(t, (response) =>
    response.writeHead(200, { "content-encoding": "gzip" }).end(packed),
  );
  const { bytes } = await sendOnce(endpoint, { limit: 2_000 });
  assert.ok(bytes.length > 2_000 && bytes.length < 100_000, `${bytes.length} bytes`);
});

test("a body that is cut short is a failure", async (t) => {
  const { endpoint } = await serve(t, (response) => {
    response.writeHead(200, { "content-length": 10 }).write("half", () => response.destroy());
  });
  assert.equal((await sendOnce(endpoint)).answer.failed.code, "UNAVAILABLE");
});

test("a refusal that comes before the upload has ended stops it", async (t) => {
  const { endpoint, server } = await serve(t, (response, request) => {
    request.socket.pause();
    request.socket.write("HTTP/1.1 412 Precondition Failed\r\ncontent-length: 0\r\n\r\n");
    server.emit("refused", request, response);
  });
  const refused = once(server, "refused");
  const { answer } = await sendOnce(endpoint, { method: "PUT", body: new Uint8Array(48_000_000) });
  assert.equal(answer.http.status, 412);
  const [request] = await refused;
  await assert.rejects(once(request.resume(), "end"), { code: "ECONNRESET" });
});

const BODIES = [
  ["gzip", zlib.gzipSync(TEXT), TEXT],
  ["X-GZip", zlib.gzipSync(TEXT).subarray(0, -8), TEXT],
  ["deflate", zlib.deflateSync(TEXT), TEXT],
  ["deflate", zlib.deflateRawSync(TEXT), TEXT],
  ["br", zlib.brotliCompressSync(TEXT), TEXT],
  ["zstd", zlib.zstdCompressSync(TEXT), TEXT],
  ["gzip, br", zlib.brotliCompressSync(zlib.gzipSync(TEXT)), TEXT],
  ["gzip", "", ""],
  ["unknown, gzip", TEXT, TEXT],
  ["gzip", TEXT, "UNAVAILABLE"],
];
for (const [encoding, body, expected] of BODIES) {
  test(`${body.length} bytes that a proxy calls ${encoding} read as on fetch`, async (t) => {
    const headers = { etag: 'W/"v1"', "content-encoding": encoding, "x-amz-meta-twice": ["a", "b"] };
    const { endpoint } = await serve(t, (response) => response.writeHead(200, headers).end(body));
    const timeout = expected === "UNAVAILABLE" ? "300ms" : undefined;
    const read = (transport) =>
      clientOf(endpoint, { transport, timeout })
        .objects.read("doc")
        .catch(({ code }) => ({ code }));
    const [ours, onFetch] = await Promise.all([read(undefined), read(null)]);
    assert.deepEqual(ours, onFetch);
    assert.equal(ours.code ?? Buffer.from(ours.body).toString(), expected);
  });
}
