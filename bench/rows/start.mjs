// What it costs to ship the library and to start it.
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { workerSize } from "../../tests/support/size.mjs";
import { bundleWorker } from "../../tests/support/workerd.mjs";
import { interleave, mapValues, median, reportOf, startProcess, times } from "../measure.mjs";
import { lockSettings, newBucket } from "../servers.mjs";

const KB = 1_000;
const REQUIRE = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);';

async function bundle(lock) {
  const outfile = fileURLToPath(new URL(`../../target/bench/${lock}.mjs`, import.meta.url));
  await build({
    entryPoints: [fileURLToPath(new URL(`../locks/${lock}.mjs`, import.meta.url))],
    outfile,
    bundle: true,
    minify: true,
    platform: "node",
    format: "esm",
    // Lets esbuild shake the SDK's tree, as AWS advises for Lambda.
    mainFields: ["module", "main"],
    banner: { js: REQUIRE },
  });
  return pathToFileURL(outfile).href;
}

export async function cold() {
  const locks = ["bucket-lease", "bucket-lease-node", "bare", "aws4fetch", "sdk", "verrou"];
  const bundles = Object.fromEntries(await Promise.all(locks.map(async (lock) => [lock, await bundle(lock)])));
  const bucket = await newBucket();
  async function start(lock) {
    // As on AWS and R2, where the store check does not run.
    const settings = { ...(await lockSettings(bucket)), checkStore: false };
    return reportOf(startProcess("first-lease", [bundles[lock], JSON.stringify(settings)]));
  }
  const ms = mapValues(await interleave(15, locks, start), (starts) => median(starts.map((result) => result.ms)));
  const ratio = ms["bucket-lease-node"] / ms.sdk;
  return {
    measure: "A new process, from import to first lease, bundled, on `node:http`",
    target: "≤ 0.6× the SDK lock",
    measured: `${times(ratio)} the SDK lock`,
    met: ratio <= 0.6,
    comparison: { title: "Import to first lease", ms },
  };
}

export async function worker() {
  const { options } = await newBucket();
  const starts = {};
  for (const name of ["first-lease", "first-plain-lock"]) {
    starts[name] = await bundleWorker(new URL(`../workers/${name}.mjs`, import.meta.url));
  }
  async function start(name) {
    const began = performance.now();
    const running = await starts[name]({ r2Buckets: [] });
    try {
      await running.json("/", options);
      return performance.now() - began;
    } finally {
      await running.stop();
    }
  }
  const ms = mapValues(await interleave(40, Object.keys(starts), start), median);
  return {
    measure: "A new workerd, from launch to first lease",
    measured: `${ms["first-lease"].toFixed(0)} ms, against ${ms["first-plain-lock"].toFixed(0)} ms for the aws4fetch lock`,
  };
}

export async function size() {
  const { wasm, script } = await workerSize();
  const kb = (bytes) => (bytes / KB).toFixed(0);
  return {
    measure: "Wasm and JS in a Worker, gzipped",
    measured: `${kb(wasm + script)} KB: ${kb(wasm)} of wasm, ${kb(script)} of JS`,
  };
}
