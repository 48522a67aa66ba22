// Compiles the Rust core to dist/bucket_lease.wasm, and generates its JavaScript glue and types.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cargoOnCore } from "./cargo.mjs";
import { publish, SCRATCH, unlessCurrent } from "./files.mjs";

const OUTPUT = "dist/bucket_lease.wasm";
/** What pkg/ imports as "#core". tsconfig.json names this directory too. */
export const GLUE = join(SCRATCH, "glue");
const RECIPE = ["scripts/build/wasm.mjs", "scripts/wasm-tools/src/bin/bindgen.rs"];

function compile() {
  const cargo = cargoOnCore(["rustc", "--crate-type=cdylib", "--message-format=json-render-diagnostics"], {
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  if (cargo.error) throw new Error(`cargo did not start (${cargo.error.code}). "./dev build" sets up the tools.`);
  if (cargo.status !== 0) throw new Error("cargo could not compile the core.");
  const messages = cargo.stdout.trim().split("\n");
  return messages.flatMap((line) => JSON.parse(line).filenames ?? []).findLast((path) => path.endsWith(".wasm"));
}

/** Returns the module's bytes. */
export function buildWasm() {
  const compiled = compile();
  const inputs = [compiled, ...RECIPE].map((path) => readFileSync(path));
  unlessCurrent(OUTPUT, inputs, () => {
    const bindgen = ["run", "--quiet", "--package=bucket-lease-wasm-tools", "--", compiled, GLUE];
    execFileSync("cargo", bindgen, { stdio: ["ignore", "ignore", "inherit"] });
    publish(OUTPUT, readFileSync(join(GLUE, "core_bg.wasm")));
  });
  return readFileSync(OUTPUT);
}
