// Runs a Worker in real workerd, bundled against the built package's workerd entry.
//
//   const worker = await startWorker(new URL("my-worker.mjs", import.meta.url), { vars: { S3: bucket.options } });
//   t.after(() => worker.stop());
//   await worker.fetch("/path", init);          // a Response, over real HTTP
//   await worker.json("/path", body);           // POSTs `body` if given; throws unless the reply is 2xx
//   await worker.scheduled({ scheduledTime });  // fires the cron handler; { outcome }
//   await worker.r2();                          // the R2 binding, which the Worker sees as env.BUCKET
//
// `vars` are JSON values on `env`. Other options go to Miniflare, in the shape of its version 4.
import { subscribe } from "node:diagnostics_channel";
import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { tieToThisProcess } from "./children.mjs";

const DIST = fileURLToPath(new URL("../../dist", import.meta.url));

/** The process of the Worker that was started last. */
export let latestWorkerd;

// Miniflare does not hand out its process, and cannot stop it if this one is killed.
subscribe("child_process", ({ process: child }) => {
  child.once("spawn", () => {
    if (basename(child.spawnfile) !== "workerd") return;
    latestWorkerd = child;
    tieToThisProcess(child);
  });
});

/** Leaves out workerd's warning, with its stack, that it has dropped a wake-up for a request that has ended. */
export const withoutDroppedWakes = (logs) =>
  logs.filter((line) => !/the creating request has already been completed or canceled|^ {4}at /.test(line));

export const startWorker = async (entry, options) => (await bundleWorker(entry))(options);

/** Gives a function that starts the Worker. */
export async function bundleWorker(entry) {
  const { outputFiles } = await build({
    entryPoints: [entry instanceof URL ? fileURLToPath(entry) : entry],
    bundle: true,
    format: "esm",
    target: "es2022",
    conditions: ["workerd", "worker", "browser"],
    external: ["./bucket_lease.wasm", "cloudflare:*", "node:*"],
    write: false,
  });
  const wasm = { name: "bucket_lease.wasm", bytes: await readFile(join(DIST, "bucket_lease.wasm")) };
  return (options) => startModules(outputFiles[0].text, wasm, options);
}

/** Runs what "wrangler deploy --dry-run --outdir DIRECTORY" wrote. */
export async function startWranglerBundle(directory, options) {
  const names = await readdir(directory);
  const [script, name] = [".js", ".wasm"].map((extension) => names.find((name) => name.endsWith(extension)));
  const wasm = { name, bytes: await readFile(join(directory, name)) };
  return startModules(await readFile(join(directory, script), "utf8"), wasm, options);
}

async function startModules(script, wasm, { vars = {}, ...options } = {}) {
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      modulesRoot: DIST,
      modules: [
        { type: "ESModule", path: join(DIST, "worker.js"), contents: script },
        { type: "CompiledWasm", path: join(DIST, wasm.name), contents: wasm.bytes },
      ],
      compatibilityDate: "2026-01-01",
      r2Buckets: ["BUCKET"],
      bindings: vars,
      cf: false,
      host: "127.0.0.1",
      port: 0,
      ...options,
    }),
  );
  const url = await miniflare.ready.catch(async (error) => {
    await miniflare.dispose().catch(() => {});
    throw error;
  });

  // workerd closes idle connections, which would race with their reuse.
  const send = (path, init) =>
    fetch(new URL(path, url), { ...init, headers: { connection: "close", ...init?.headers } });
  return {
    url,
    miniflare,
    fetch: send,
    async json(path, body) {
      const response = await send(path, body === undefined ? {} : { method: "POST", body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
      return response.json();
    },
    scheduled: async (event) => (await miniflare.getWorker()).scheduled(event),
    r2: () => miniflare.getR2Bucket("BUCKET"),
    stop: () => miniflare.dispose(),
  };
}
