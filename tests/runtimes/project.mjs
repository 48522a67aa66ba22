// Packs dist/ as it stands, and installs the tarball into empty projects outside the checkout.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { TARBALL } from "../../scripts/release/tarball.mjs";
import { spawnProgram } from "../support/children.mjs";

export const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const NODES = { 20: inCheckout(".tools/node20/bin/node"), 24: process.execPath };

const scratch = mkdtempSync(join(tmpdir(), "bucket-lease-installs-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const emptyFolder = () => mkdtempSync(join(scratch, "project-"));

/** Runs a program to its end, and gives its stdout. It must succeed. */
export async function run(program, args, { cwd, env } = {}) {
  const { code, stdout, stderr } = await spawnProgram(null, program, { args, cwd, env }).exited;
  assert.equal(code, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/** A PATH with this Node and nothing else, so that anything that reached for Rust or a build would fail. */
export function onlyNode(node) {
  const bin = emptyFolder();
  symlinkSync(node, join(bin, "node"));
  return { PATH: bin };
}

/** The npm that came with `node`, offline and with an empty cache. */
function npm(node, args, cwd) {
  const quiet = ["--offline", `--cache=${emptyFolder()}`, "--no-audit", "--no-fund", "--no-update-notifier"];
  return run(node, [join(dirname(node), "npm"), ...args, ...quiet], { cwd, env: onlyNode(node) });
}

async function pack() {
  await npm(process.execPath, ["pack", "--ignore-scripts", `--pack-destination=${scratch}`], inCheckout(""));
  return join(scratch, TARBALL);
}

/** A release gives the very file that it will publish. */
export const tarball = process.env.TEST_TARBALL ?? (await pack());
export const packedFiles = (await run("tar", ["-tzf", tarball])).match(/(?<=^package\/).+/gm);

async function installWith(node) {
  const project = emptyFolder();
  writeFileSync(join(project, "package.json"), JSON.stringify({ name: "consumer", private: true, type: "module" }));
  await npm(node, ["install", tarball], project);
  return project;
}

/** npm is slow to start, so each Node installs once and the projects are copies of that. */
const installed = {};

/** A project with the package and the files of consumer/. `borrow` names packages to link from the checkout. */
export async function install({ node = process.execPath, borrow = [] } = {}) {
  installed[node] ??= installWith(node);
  const project = emptyFolder();
  cpSync(await installed[node], project, { recursive: true, verbatimSymlinks: true });
  cpSync(new URL("consumer", import.meta.url), project, { recursive: true });
  for (const name of borrow) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(inCheckout(`node_modules/${name}`), link);
  }
  return project;
}
