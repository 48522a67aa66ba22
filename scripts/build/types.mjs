// Writes the declarations into dist/types/, once for ES modules and once for CommonJS. Checking them is lint's job.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join, posix } from "node:path";
import { publish, SCRATCH, typeScriptFiles, unlessCurrent } from "./files.mjs";

const OUTPUT = "dist/types";
const PROJECT = "scripts/build/tsconfig.types.json";
// Lease is AsyncDisposable, whatever libraries the user's own tsconfig names.
const DISPOSABLE = '/// <reference lib="esnext.disposable" />\n';

function emit() {
  const emitted = join(SCRATCH, "types");
  rmSync(emitted, { recursive: true, force: true });
  const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", PROJECT, "--outDir", emitted], {
    encoding: "utf8",
  });
  if (!existsSync(join(emitted, "index.d.ts"))) throw new Error(`tsc wrote no types.\n${tsc.stdout}${tsc.stderr}`);

  const declarations = new Map();
  // Only what the entries' declarations import: the rest is internal.
  const reached = new Set([
    "index.d.ts",
    "entries/node.d.ts",
    "http/index.d.ts",
    "web-locks/index.d.ts",
    "zarr/index.d.ts",
    "conformance.d.ts",
    "platforms/vercel.d.ts",
    "platforms/netlify.d.ts",
  ]);
  for (const path of reached) {
    const text = (path === "index.d.ts" ? DISPOSABLE : "") + readFileSync(join(emitted, path), "utf8");
    for (const [, other] of text.matchAll(/"(\.\.?\/[^"]*)\.js"/g))
      reached.add(posix.join(path, "..", `${other}.d.ts`));
    declarations.set(path, text);
    if (path.startsWith("zarr")) continue; // an ES module only, like zarrita
    declarations.set(path.replace(/ts$/, "cts"), text.replace(/("\.\.?\/[^"]*)\.js"/g, '$1.cjs"'));
  }
  for (const [path, text] of declarations) publish(join(OUTPUT, path), text);
  for (const path of typeScriptFiles(OUTPUT)) if (!declarations.has(path)) rmSync(join(OUTPUT, path));
}

export function buildTypes() {
  const sources = typeScriptFiles("pkg").map((path) => join("pkg", path));
  const inputs = [...sources, PROJECT, "tsconfig.json", "package-lock.json", "scripts/build/types.mjs"];
  unlessCurrent(
    join(OUTPUT, "index.d.ts"),
    inputs.flatMap((path) => [path, readFileSync(path)]),
    emit,
  );
}
