// What Wrangler uploads for a Worker that keeps every export of the package, in gzipped bytes. It does not minify.
import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const WORKER = `
import * as everything from ${JSON.stringify(inCheckout("dist/workerd.js"))};
export default { fetch: () => Response.json(Object.keys(everything)) };`;

export async function workerSize() {
  const cwd = await mkdtemp(join(tmpdir(), "bucket-lease-size-"));
  try {
    await writeFile(join(cwd, "worker.mjs"), WORKER);
    const deploy = [
      "deploy",
      "--dry-run",
      "worker.mjs",
      "--name=size",
      "--compatibility-date=2026-01-01",
      "--outdir=out",
    ];
    // Printing the banner would ask the registry for a newer version.
    const env = {
      ...process.env,
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_HIDE_BANNER: "true",
      WRANGLER_LOG_PATH: cwd,
    };
    await promisify(execFile)(inCheckout("node_modules/.bin/wrangler"), deploy, { cwd, env });
    const names = await readdir(join(cwd, "out"));
    const read = (extension) =>
      readFile(
        join(
          cwd,
          "out",
          names.find((name) => name.endsWith(extension)),
        ),
      );
    return { wasm: gzipSync(await read(".wasm")).length, script: gzipSync(await read(".js")).length };
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
