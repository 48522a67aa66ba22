// Large bodies on a slow link. Each takes longer than one request may.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { describe, test } from "node:test";
import { Leases, r2, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { failure, never, QUIET, suite } from "../api/scene.mjs";
import { sleep } from "../support/wait.mjs";
import { fakeBinding } from "./binding.mjs";
import { KEYS, listen } from "./serve.mjs";

const TIMEOUT = "2s";
const TICK_MS = 50;
const CHUNK = 16 * 1024;
const BODY = Uint8Array.from({ length: 60 * CHUNK }, (_, at) => at % 251);

/** Gives `step` bytes of the body at each tick, and from `stallAt` on only empty chunks. */
function trickle(t, { step = CHUNK, stallAt = BODY.length }) {
  let at = 0;
  return new ReadableStream({
    async pull(stream) {
      await sleep(TICK_MS);
      if (at >= BODY.length || t.signal.aborted) return stream.close();
      const from = at;
      at = Math.min(at + step, stallAt);
      stream.enqueue(BODY.slice(from, at));
    },
  });
}

async function served(t, pace, headers, settings) {
  const server = createServer((_, response) => {
    const body = Readable.fromWeb(trickle(t, pace));
    body.pipe(response.writeHead(200, { etag: '"1"', ...headers }).on("close", () => body.destroy()));
  });
  return s3({ bucket: "b", credentials: KEYS, endpoint: `http://${await listen(t, server)}`, ...settings });
}

const SIZED = { "content-length": BODY.length };
const STORES = {
  fetch: (t, pace) => served(t, pace, SIZED),
  "fetch, with no length": (t, pace) => served(t, pace),
  nodeHttp: (t, pace) => served(t, pace, SIZED, { transport: nodeHttp() }),
  "an R2 binding": (t, pace) =>
    r2({
      ...fakeBinding(),
      get: async () => ({
        etag: "1",
        size: BODY.length,
        uploaded: new Date(),
        arrayBuffer: never,
        body: trickle(t, pace),
      }),
    }),
};

describe("a download", { concurrency: true }, () => {
  for (const [name, store] of Object.entries(STORES)) {
    const read = async (t, pace) => new Leases({ store: await store(t, pace), timeout: TIMEOUT }).objects.read("big");

    test(`through ${name} finishes while it makes progress`, async (t) => {
      assert.ok(Buffer.from(BODY).equals((await read(t, {})).body));
    });
    test(`through ${name} is given up if it stalls`, (t) => failure("UNAVAILABLE", read(t, { stallAt: 4 * CHUNK })));
    test(`through ${name} is given up if it drips`, (t) => failure("UNAVAILABLE", read(t, { step: 10 })));
  }
});

suite("a commit", (test) => {
  test("gives its uploads time for each other", async ({ client, bucket }) => {
    const size = 128 * 1024;
    let [sharing, uploads] = [0, 0];
    // 4 Mbit/s, shared evenly.
    async function slowFetch(url, init) {
      if (init.body?.length === size && url.includes("/pending/")) {
        uploads++;
        sharing++;
        for (let left = size; left > 0 && !init.signal.aborted; ) {
          const before = performance.now();
          await sleep(TICK_MS);
          left -= (500 * (performance.now() - before)) / sharing;
        }
        sharing--;
      }
      return fetch(url, init);
    }
    // By itself an upload would get 2.3 s of this timeout, and together they take 4.2 s.
    const lease = await client({ timeout: "6s", store: { fetch: slowFetch } }).acquire("n", QUIET);
    await lease.commit(Array.from({ length: 16 }, (_, n) => ({ key: `site/${n}`, body: new Uint8Array(size) })));
    assert.equal((await bucket.keys("site/")).length, 16);
    assert.equal(uploads, 16);
  });
});
