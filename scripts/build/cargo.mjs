// How Cargo compiles the core for the package. The profile is in Cargo.toml.
import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";

const CORE = "--lib --profile wasm --target wasm32-unknown-unknown --no-default-features --features js".split(" ");

/** Runs a Cargo command on the core as the package has it. All such commands share their compiled dependencies. */
export function cargoOnCore(args, options) {
  // Panic locations would otherwise publish the paths of the machine that built the package.
  const rust = spawnSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).stdout?.trim();
  const paths = { "bucket-lease": process.cwd(), cargo: process.env.CARGO_HOME ?? join(homedir(), ".cargo"), rust };
  const flags = Object.entries(paths).map(([name, path]) => `--remap-path-prefix=${path}=${name}`);
  const env = { ...process.env, CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") };
  return spawnSync("cargo", [...args, ...CORE, "--quiet"], { env, ...options });
}
