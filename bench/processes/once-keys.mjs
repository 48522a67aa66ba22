// Starts many `once` keys together on one client, and reports the failures and the size of the wasm's memory.
import { closeSync, openSync } from "node:fs";
import { Leases, s3 } from "../../dist/index.js";

// The package keeps its instance to itself. `s3` makes it, before fetch makes one for its own parser.
let memory;
WebAssembly.Instance = class extends WebAssembly.Instance {
  constructor(...args) {
    super(...args);
    memory ??= this.exports.memory;
  }
};

const [store, keys] = process.argv.slice(2).map((text) => JSON.parse(text));
const leases = new Leases({ store: s3(store) });
// Fails if the client's connections have used up the descriptors.
const job = () => closeSync(openSync("/dev/null"));
const began = performance.now();
const outcomes = await Promise.allSettled(Array.from({ length: keys }, (_, key) => leases.once(`key-${key}`, {}, job)));
const failures = outcomes.filter(({ value }) => !value?.ran).map(({ reason }) => reason?.code ?? "not run");
const wasmBytes = memory.buffer.byteLength;
console.log(JSON.stringify({ ms: performance.now() - began, failures, wasmBytes }));
