// Bundles pkg/ into the package's entry files.
import { resolve } from "node:path";
import { build } from "esbuild";
import { publish } from "./files.mjs";
import { bundledPackages, licenceNotice, publishLicences } from "./licences.mjs";
import { GLUE } from "./wasm.mjs";

/** So that the other entries throw the very class that the main entry exports. */
const sharedErrorClass = {
  name: "shared error class",
  setup: (esbuild) =>
    esbuild.onResolve({ filter: /\/lease-error\.js$/ }, () => ({ path: "bucket-lease", external: true })),
};

const BUNDLES = [
  { entry: "pkg/entries/workerd.ts", outfile: "dist/workerd.js" },
  { entry: "pkg/entries/inline.ts", outfile: "dist/index.js" },
  // The "node" platform annotates the exports, so that ES modules can import them by name.
  { entry: "pkg/entries/inline.ts", outfile: "dist/index.cjs", format: "cjs", platform: "node" },
  { entry: "pkg/entries/node.ts", outfile: "dist/node.js", platform: "node", plugins: [sharedErrorClass] },
  {
    entry: "pkg/entries/node.ts",
    outfile: "dist/node.cjs",
    format: "cjs",
    platform: "node",
    plugins: [sharedErrorClass],
  },
  { entry: "pkg/http/index.ts", outfile: "dist/http.js", plugins: [sharedErrorClass] },
  {
    entry: "pkg/http/index.ts",
    outfile: "dist/http.cjs",
    format: "cjs",
    platform: "node",
    plugins: [sharedErrorClass],
  },
  { entry: "pkg/web-locks/index.ts", outfile: "dist/web-locks.js", plugins: [sharedErrorClass] },
  {
    entry: "pkg/web-locks/index.ts",
    outfile: "dist/web-locks.cjs",
    format: "cjs",
    platform: "node",
    plugins: [sharedErrorClass],
  },
  { entry: "pkg/zarr/index.ts", outfile: "dist/zarr.js", plugins: [sharedErrorClass] },
  {
    entry: "pkg/cli/main.ts",
    outfile: "dist/cli.js",
    platform: "node",
    executable: true,
    // commander is CommonJS, and an ES module has no `require` of its own.
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  },
];

const wasmImports = (wasm) => ({
  name: "wasm",
  setup(esbuild) {
    esbuild.onResolve({ filter: /\/bucket_lease\.wasm$/ }, () => ({ path: "./bucket_lease.wasm", external: true }));
    esbuild.onResolve({ filter: /\/bucket_lease\.wasm\.base64$/ }, () => ({ path: "base64", namespace: "wasm" }));
    esbuild.onLoad({ filter: /^base64$/, namespace: "wasm" }, () => ({ contents: wasm, loader: "base64" }));
  },
});

/** Returns the packages that have code in it. */
async function bundle({ entry, executable, plugins = [], ...options }, wasm) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    // The package has no dependencies, so its libraries go inside.
    external: ["bucket-lease", "zarrita"],
    alias: { "#core": resolve(GLUE, "core.js") },
    format: "esm",
    platform: "neutral",
    target: "es2022",
    plugins: [wasmImports(wasm), ...plugins],
    write: false,
    metafile: true,
    ...options,
  });
  const packages = bundledPackages(metafile);
  const text = outputFiles[0].text + licenceNotice(packages);
  if (executable) publish(options.outfile, text.replace(/^(#!.*\n)?/, "#!/usr/bin/env node\n"), 0o755);
  else publish(options.outfile, text);
  return packages;
}

export async function buildBundles(wasm) {
  const packages = [];
  for (const options of BUNDLES) packages.push(...(await bundle(options, wasm)));
  publishLicences(packages);
}
