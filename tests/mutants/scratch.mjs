// A copy of the Rust sources to mutate, with a target directory that lasts from run to run.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { lockBuild, publish } from "../../scripts/build/files.mjs";

const ROOT = resolve(import.meta.dirname, "../..");
const HOME = join(ROOT, "target/mutants");
const TREE = join(HOME, "tree");
const COPIED = [
  "Cargo.toml Cargo.lock scripts/wasm-tools src examples worker/rust/Cargo.toml worker/rust/src",
  "tests/api/chaos/linearizer tests/core tests/stores/conformance tests/fixtures tests/sim",
].flatMap((paths) => paths.split(" "));
const RUN_LIMIT_MS = 600_000;

function filesUnder(root, path) {
  if (!statSync(join(root, path)).isDirectory()) return [path];
  return readdirSync(join(root, path)).flatMap((name) => filesUnder(root, join(path, name)));
}

/** Files that are the same keep their dates, so Cargo rebuilds only what changed. */
export async function copySources() {
  // The lock is relative to the working directory, so from here it keeps out other runs but not the package's build.
  mkdirSync(HOME, { recursive: true });
  process.chdir(HOME);
  await lockBuild();
  const files = new Set(COPIED.flatMap((path) => filesUnder(ROOT, path)));
  for (const file of existsSync(TREE) ? filesUnder(TREE, ".") : []) if (!files.has(file)) rmSync(join(TREE, file));
  for (const file of files) write(file, readFileSync(join(ROOT, file)));
}

export const read = (file) => readFileSync(join(TREE, file), "utf8");
export const write = (file, contents) => publish(join(TREE, file), contents);

export function run(program, args) {
  const env = { ...process.env, CARGO_TARGET_DIR: join(HOME, "target"), CARGO_INCREMENTAL: "1" };
  const result = spawnSync(program, args, {
    cwd: TREE,
    env,
    encoding: "utf8",
    maxBuffer: 1 << 28,
    timeout: RUN_LIMIT_MS,
  });
  if (result.error) throw result.error;
  return result;
}

/** The paths of the core's tests and, if asked for, the simulator. */
export function build({ simulator }) {
  const targets = ["--test", "core", ...(simulator ? ["--bin", "bucket-lease-sim"] : [])];
  const { status, stdout, stderr } = run("cargo", [
    "build",
    "--locked",
    "--workspace",
    "--features=bucket-lease/conformance,bucket-lease/object-store",
    "--message-format=json",
    ...targets,
  ]);
  const messages = stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  if (status !== 0) {
    const errors = messages.filter(({ message }) => message?.level === "error").map(({ message }) => message.rendered);
    throw new Error(`It does not compile:\n${errors.join("") || stderr}`);
  }
  const program = (name) => messages.find(({ executable, target }) => executable && target.name === name)?.executable;
  return { core: program("core"), simulator: program("bucket-lease-sim") };
}
