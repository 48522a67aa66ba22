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

/** The "node" platform annotates the exports, so that ES modules can import them by name. */
const COMMONJS = { format: "cjs", platform: "node" };

/** An entry that is built on the main one, as an ES module and for `require`. */
const inBothFormats = (name, entry, options = {}) => [
  { entry, outfile: `dist/${name}.js`, plugins: [sharedErrorClass], ...options },
  { entry, outfile: `dist/${name}.cjs`, plugins: [sharedErrorClass], ...COMMONJS },
];

const BUNDLES = [
  { entry: "pkg/entries/workerd.ts", outfile: "dist/workerd.js" },
  { entry: "pkg/entries/inline.ts", outfile: "dist/index.js" },
  { entry: "pkg/entries/inline.ts", outfile: "dist/index.cjs", ...COMMONJS },
  ...inBothFormats("node", "pkg/entries/node.ts", { platform: "node" }),
  ...inBothFormats("http", "pkg/http/index.ts"),
  ...inBothFormats("web-locks", "pkg/web-locks/index.ts"),
  ...inBothFormats("conformance", "pkg/conformance.ts"),
  ...inBothFormats("vercel", "pkg/platforms/vercel.ts"),
  ...inBothFormats("netlify", "pkg/platforms/netlify.ts"),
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
    external: ["bucket-lease", "zarrita", "@vercel/blob", "@netlify/blobs"],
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
