// One of eight writers. It fills its own five rows, in three arrays, as the test tells it to.
import { createInterface } from "node:readline";
import { set, zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";
import { openBucket } from "../../support/bucket.mjs";
import { client } from "./support.mjs";

const [options, rank] = process.argv.slice(2).map((argument) => JSON.parse(argument));
const orders = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const report = (message) => console.log(JSON.stringify(message));

/** Holds every chunk write back until each of the eight processes has read a chunk and is ready to write it. */
function barrier() {
  let passed;
  return () => {
    if (!passed) report({ waiting: true });
    passed ??= orders.next();
    return passed;
  };
}

async function openPlain() {
  const [bucket, wait] = [openBucket(options), barrier()];
  const store = {
    async get(path) {
      const response = await bucket.fetch(`plain${path}`, { method: "GET" });
      const bytes = new Uint8Array(await response.arrayBuffer());
      return response.status === 404 ? undefined : bytes;
    },
    set: (path, bytes) => wait().then(() => bucket.put(`plain${path}`, bytes)),
  };
  return zarr.open.v3(store, { kind: "array" });
}

function openSafe(name) {
  const wait = barrier();
  async function gated(url, init) {
    if (init.method === "PUT" && url.includes(`/${name}/`)) await wait();
    return fetch(url, init);
  }
  return zarr.open(zarrStore(client({ ...options, fetch: gated }), name), { kind: "array" });
}

const [rows, columns] = [5, 10];
const data = Int32Array.from({ length: rows * columns }, (_, index) => 1 + rank * rows * columns + index);
const region = [
  [zarr.slice(rank * rows, (rank + 1) * rows), null],
  { data, shape: [rows, columns], stride: [columns, 1] },
];

await zarr.set(await openPlain(), ...region);
report({ done: "plain" });
for (const name of ["v3", "v2"]) {
  await set(await openSafe(name), ...region);
  report({ done: name });
}
process.exit(0);
