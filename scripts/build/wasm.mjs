// Compiles the Rust core to dist/bucket_lease.wasm, and generates its JavaScript glue and types.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { canBuildSmall, cargoOnCore, PINNED_RUST } from "./cargo.mjs";
import { publish, SCRATCH, unlessCurrent } from "./files.mjs";

const OUTPUT = "dist/bucket_lease.wasm";
/** What pkg/ imports as "#core". tsconfig.json names this directory too. */
export const GLUE = join(SCRATCH, "glue");
const RECIPE = [
  "scripts/build/wasm.mjs",
  "scripts/wasm-tools/src/bin/bindgen.rs",
  "scripts/wasm-tools/src/bin/rank-functions.rs",
];
// What rustc emits by default.
const FEATURES = "bulk-memory multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext";
// After these passes the module compresses worse.
const SKIPPED = ["inlining-optimizing", "local-cse", "merge-similar-functions"];
// The lowest addresses are the far end of the stack.
const OPTIMIZE = [
  "--flatten",
  "--rereloop",
  "-Oz",
  "-Oz",
  "--low-memory-unused",
  ...SKIPPED.map((pass) => `--skip-pass=${pass}`),
];

const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", "ignore", "inherit"] });
const tool = (name, ...args) =>
  run("cargo", "run", "--quiet", "--package", "bucket-lease-wasm-tools", "--bin", name, "--", ...args);
const wasmOpt = (...args) => run("wasm-opt", ...FEATURES.split(" ").map((feature) => `--enable-${feature}`), ...args);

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

/** Returns the path of the result. */
function optimize(bound) {
  const optimized = join(SCRATCH, "optimized.wasm");
  wasmOpt(...OPTIMIZE, bound, "-o", optimized);
  tool("rank-functions", optimized, optimized);
  wasmOpt("--reorder-functions-by-name", optimized, "-o", optimized);
  return optimized;
}

const noteLarger = (reason) => console.error(`Note: ${reason}, so the wasm is larger than it need be.`);

/** Returns the module's bytes. */
export function buildWasm() {
  const compiled = compile();
  const optimizer = spawnSync("wasm-opt", ["--version"], { encoding: "utf8" }).stdout ?? "";
  unlessCurrent(OUTPUT, [optimizer, ...[compiled, ...RECIPE].map((path) => readFileSync(path))], () => {
    if (!canBuildSmall()) noteLarger(`the compiler is not Rust ${PINNED_RUST} with its rust-src`);
    if (!optimizer) noteLarger("wasm-opt (from binaryen) is not installed");
    tool("bindgen", compiled, GLUE);
    const bound = join(GLUE, "core_bg.wasm");
    publish(OUTPUT, readFileSync(optimizer ? optimize(bound) : bound));
  });
  return readFileSync(OUTPUT);
}
