// How Cargo compiles the core for the package. docs/performance.md says what these settings save.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CORE = "--lib --profile wasm --target wasm32-unknown-unknown --no-default-features --features js".split(" ");

/** The standard library is compiled for size too. */
const SMALL_CARGO = ["-Zbuild-std=std,panic_abort", "-Zbuild-std-features=optimize_for_size"];
const SMALL_RUSTC = [
  // A panic is a trap, and nothing could show its message or its place.
  "-Zunstable-options",
  "-Cpanic=immediate-abort",
  "-Zlocation-detail=none",
  // The core never formats with `{:?}`.
  "-Zfmt-debug=none",
  // A value is moved by one instruction, and not word by word.
  "-Cllvm-args=-max-store-memcpy=1 -max-store-memmove=1",
  // Functions keep their own small frames, so that similar ones compile to similar bytes.
  "-Cllvm-args=-inline-max-stacksize=16",
  // These copy instructions onto other paths, for speed.
  "-Cllvm-args=-enable-pre=false -enable-load-pre=false",
];

const rustc = (...args) => spawnSync("rustc", args, { encoding: "utf8" }).stdout?.trim() ?? "";

export const PINNED_RUST = readFileSync(new URL("../../environment.yml", import.meta.url), "utf8").match(
  /- rust=(\S+)/,
)[1];

/** The settings above are unstable, so they are given only to the compiler that the tests run on. */
export const canBuildSmall = () =>
  rustc("--version").startsWith(`rustc ${PINNED_RUST} `) &&
  existsSync(join(rustc("--print", "sysroot"), "lib/rustlib/src/rust/library"));

/** Runs a Cargo command on the core as the package has it. All such commands share their compiled dependencies. */
export function cargoOnCore(args, options) {
  const small = canBuildSmall();
  // Panic locations would otherwise publish the paths of the machine that built the package.
  const paths = { cargo: process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "bucket-lease": process.cwd() };
  const flags = Object.entries(paths).map(([name, path]) => `--remap-path-prefix=${path}=${name}`);
  const env = {
    ...process.env,
    ...(small && { RUSTC_BOOTSTRAP: "1" }),
    CARGO_ENCODED_RUSTFLAGS: [...flags, ...(small ? SMALL_RUSTC : [])].join("\x1f"),
  };
  return spawnSync("cargo", [...args, ...CORE, ...(small ? SMALL_CARGO : []), "--quiet"], { env, ...options });
}
