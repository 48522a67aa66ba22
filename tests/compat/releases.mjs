// The earlier releases that today's package must work beside, and where their builds are kept.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** Full commit ids. Every case runs against each. */
export const RELEASES = ["68e3c15ad6d31eb1d09fb563844b3c5a1c7c04a2"];

export const CACHE = fileURLToPath(new URL("../../target/releases", import.meta.url));
const BUILDER = fileURLToPath(new URL("../../scripts/build-releases.mjs", import.meta.url));

export const entryOf = (commit) => join(CACHE, commit, "index.mjs");

/** Imports a release's package, building it first if need be. */
export function importRelease(commit) {
  if (!existsSync(entryOf(commit))) execFileSync(process.execPath, [BUILDER], { stdio: "pipe" });
  return import(pathToFileURL(entryOf(commit)));
}
