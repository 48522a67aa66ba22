// Builds the earlier releases that tests/compat/ runs beside today's package. Each comes from git history, by its own
// build script, and is kept as target/releases/COMMIT/index.mjs. Several of these processes may run at once.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CACHE, entryOf, RELEASES } from "../tests/compat/releases.mjs";
import { lockBuild, publish } from "./build/files.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
// The tests need a release's behaviour, not its size or speed.
const UNOPTIMIZED = {
  CARGO_PROFILE_WASM_OPT_LEVEL: "0",
  CARGO_PROFILE_WASM_LTO: "off",
  CARGO_PROFILE_WASM_CODEGEN_UNITS: "16",
};

function extract(commit, tree) {
  const found = spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: ROOT });
  if (found.error) throw new Error(`git did not start (${found.error.code}).`);
  if (found.status !== 0) {
    throw new Error(
      `this checkout lacks commit ${commit}. In a shallow clone, run "git fetch --unshallow"; in actions/checkout, ` +
        'set "fetch-depth: 0". A copy of the sources without .git needs a clone instead.',
    );
  }
  const archive = join(tree, "sources.tar");
  execFileSync("git", ["archive", "--output", archive, commit], { cwd: ROOT });
  execFileSync("tar", ["-xf", archive], { cwd: tree });
}

/** A PATH on which wasm-opt reports no version, so that the build goes without it. */
function pathWithoutOptimizer(tree) {
  const directory = mkdtempSync(join(tree, "bin-"));
  writeFileSync(join(directory, "wasm-opt"), "#!/bin/sh\n", { mode: 0o755 });
  return directory + delimiter + process.env.PATH;
}

function build(commit) {
  const tree = join(CACHE, "tree");
  rmSync(tree, { recursive: true, force: true });
  mkdirSync(tree);
  try {
    extract(commit, tree);
    symlinkSync(join(ROOT, "node_modules"), join(tree, "node_modules"));
    // Today's Cargo directories cannot be shared. A build's flags contain its own path, so Cargo would compile every
    // dependency again in place, and both builds would write the same bucket_lease.wasm.
    const target = join(tree, "target");
    const directories = { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target };
    const env = { ...process.env, ...UNOPTIMIZED, ...directories, PATH: pathWithoutOptimizer(tree) };
    execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: tree, env, stdio: "pipe" });
    // This entry has the wasm inside it, and imports nothing.
    publish(entryOf(commit), readFileSync(join(tree, "dist/index.js")));
  } finally {
    rmSync(tree, { recursive: true, force: true });
  }
}

// The lock is relative to the working directory, so from here it does not hold up today's build.
mkdirSync(CACHE, { recursive: true });
process.chdir(CACHE);
await lockBuild();
for (const commit of RELEASES) {
  try {
    if (!existsSync(entryOf(commit))) build(commit);
  } catch (error) {
    console.error(`Could not build release ${commit.slice(0, 7)}: ${error.message}`);
    process.exitCode = 1;
  }
}
