// Sweeps a bucket on the stand-in for Google, with the memory in use after every tenth page. Needs --expose-gc.
import { gcs, Leases } from "../../dist/index.js";
import { nodeHttp } from "../../dist/node.js";

const leases = new Leases({ store: gcs({ ...JSON.parse(process.argv[2]), transport: nodeHttp() }), timeout: "60s" });
const samples = new Map();

function sample({ seen }) {
  if (seen === 0 || seen % 10_000 !== 0) return;
  globalThis.gc();
  // `external` includes the wasm's memory.
  const { heapUsed, external } = process.memoryUsage();
  samples.set(seen, heapUsed + external);
}

const swept = await leases.sweep({ [Symbol.for("bucket-lease.onProgress")]: sample });
console.log(JSON.stringify({ ...swept, bytes: [...samples.values()] }));
