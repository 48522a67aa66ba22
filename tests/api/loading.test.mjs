// A file of its own, since the wasm is compiled once for each process.
import { test } from "node:test";
import { Leases, memory } from "bucket-lease";
import { failure } from "./scene.mjs";

test("a runtime that will not compile wasm is MISCONFIGURED, with the fix", async (t) => {
  t.mock.method(WebAssembly, "Module", class extends null {});
  await failure("MISCONFIGURED", () => new Leases({ store: memory() }), /wasm-unsafe-eval/);
});
