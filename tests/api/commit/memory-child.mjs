// Commits COUNT objects of SIZE bytes from an async iterable, and prints the memory that is live along the way.
//
//   node --expose-gc memory-child.mjs COUNT SIZE [S3_OPTIONS_JSON]
import { Leases, r2, s3 } from "bucket-lease";

const [count, size, options] = process.argv.slice(2).map((argument) => JSON.parse(argument));
let publishedBytes = 0;

/** Holds a staged object as a name in a set and a published one not at all, so that it adds little to the count. */
function forgetfulBinding() {
  const records = new Map();
  const staged = new Set();
  const describe = (body, etag) => ({
    etag,
    size: body.length,
    uploaded: new Date(),
    arrayBuffer: async () => body.slice().buffer,
  });
  const get = async (key) => (staged.has(key) ? describe(new Uint8Array(size), "staged") : (records.get(key) ?? null));
  return {
    get,
    head: get,
    delete: async (key) => void staged.delete(key),
    async put(key, body) {
      const object = describe(body, crypto.randomUUID());
      if (key.includes("/pending/")) staged.add(key);
      else if (key.startsWith("bucket-lease/")) records.set(key, object);
      else publishedBytes += body.length;
      return object;
    },
    async list({ prefix, cursor = 0 }) {
      const keys = [...staged].filter((key) => key.startsWith(prefix)).slice(Number(cursor));
      return {
        objects: keys.slice(0, 1000).map((key) => ({ key, size })),
        truncated: keys.length > 1000,
        cursor: `${Number(cursor) + 1000}`,
      };
    },
  };
}

/** `external` covers buffers and wasm memory. */
function live() {
  // Buffers that one collection finds dead are only counted as freed by the next.
  gc();
  gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

async function* changes() {
  for (let index = 0; index < count; index++) yield { key: `out/${index}`, body: new Uint8Array(size) };
}

const leases = new Leases({ store: options ? s3(options) : r2(forgetfulBinding()), timeout: "2 min" });
const lease = await leases.acquire("job", { ttl: "10 min" });
const start = live();
const samples = { stage: [], publish: [] };
await lease.commit(changes(), {
  onProgress({ phase, done }) {
    if (done % (count / 10) === 0) samples[phase].push(live() - start);
  },
});
console.log(JSON.stringify({ ...samples, publishedBytes }));
