// What the tarball holds, and how its types look from a project that installed it.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { build } from "esbuild";
import { isRelative, linksIn } from "../../scripts/release/markdown.mjs";
import { CLEAN_ENV } from "../cli/cli.mjs";
import { codeBlocks } from "../project/snippets.mjs";
import { spawnProgram } from "../support/children.mjs";
import { inCheckout, install, packedFiles, run, tarball } from "./project.mjs";

const tool = (name) => inCheckout(`node_modules/.bin/${name}`);

describe("the tarball", { concurrency: 2 }, () => {
  test("holds the built files, their types, the licences and the manual, and nothing else", () => {
    const built = [
      "LICENSES-BUNDLED.txt",
      "bucket_lease.wasm",
      "cli.js",
      "conformance.cjs",
      "conformance.js",
      "http.cjs",
      "http.js",
      "index.cjs",
      "index.js",
      "netlify.cjs",
      "netlify.js",
      "node.cjs",
      "node.js",
      "vercel.cjs",
      "vercel.js",
      "web-locks.cjs",
      "web-locks.js",
      "workerd.js",
      "zarr.js",
    ];
    const isTypesOrManual = (path) => /^(dist\/types\/.*\.d\.c?ts$|docs\/|examples\/recipes\/)/.test(path);
    assert.deepEqual(packedFiles.filter((path) => !isTypesOrManual(path)).sort(), [
      ...["CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "README.md"],
      ...built.map((name) => `dist/${name}`),
      "package.json",
      "pkg/api/leases.ts",
    ]);
    assert.deepEqual(
      packedFiles.filter((path) => path.startsWith("dist/types/cli/")),
      [],
    );
  });

  test("it and the crate each hold every file that the README links to", async () => {
    const links = linksIn(readFileSync(inCheckout("README.md"), "utf8")).filter(({ href }) => isRelative(href));
    const linked = links.map(({ href }) => href.split("#")[0] || "README.md");
    assert.ok(linked.includes("CHANGELOG.md"));
    const listing = ["package", "--list", "--locked", "--allow-dirty", "--package=bucket-lease"];
    const inCrate = (await run("cargo", listing, { cwd: inCheckout("") })).split("\n");
    const missingFrom = (files) => linked.filter((path) => !files.includes(path));
    assert.deepEqual({ tarball: missingFrom(packedFiles), crate: missingFrom(inCrate) }, { tarball: [], crate: [] });
  });

  test("installs no other package, and names no path of the machine that built it", async () => {
    const modules = join(await install(), "node_modules");
    assert.deepEqual(readdirSync(modules).sort(), [".bin", ".package-lock.json", "bucket-lease"]);
    for (const path of packedFiles) {
      const bytes = readFileSync(join(modules, "bucket-lease", path));
      for (const secret of [inCheckout(""), join(homedir(), ".cargo")]) assert.ok(!bytes.includes(secret), path);
    }
  });

  test("each bundle names the packages in it, and their licences are in one file", () => {
    const read = (path) => readFileSync(inCheckout(path), "utf8");
    const licences = read("dist/LICENSES-BUNDLED.txt");
    assert.match(licences, /^commander [\s\S]*Permission is hereby granted/m);
    const seen = new Set();
    for (const path of packedFiles.filter((each) => /\.c?js$/.test(each))) {
      const [code, notice] = read(path).split("/*! This file contains parts of");
      for (const name of code.match(/(?<=^\/\/ .*node_modules\/)(@[^/]+\/)?[^/]+/gm) ?? []) {
        assert.ok(notice.includes(` ${name} (`), `${path} does not name ${name}`);
        assert.match(licences, new RegExp(`^${name} [\\d.]+\\n\\n.`, "m"));
        seen.add(name);
      }
    }
    assert.ok(seen.has("commander") && seen.has("canonicalize"));
  });

  test("no entry that a Worker imports has Node's modules or a vendor's SDK in it", async () => {
    const entries = ["", "/http", "/web-locks", "/zarr", "/conformance"];
    const contents = entries.map((entry, at) => `export * as entry${at} from "bucket-lease${entry}";`).join("\n");
    const { metafile } = await build({
      stdin: { contents, resolveDir: await install() },
      // Neither a module of Node's nor an SDK, which is not installed, could be resolved.
      ...{ bundle: true, platform: "neutral", conditions: ["workerd"], external: ["*.wasm", "zarrita"] },
      ...{ write: false, metafile: true, logLevel: "silent" },
    });
    const imported = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
    assert.deepEqual([...new Set(imported)].sort(), ["./bucket_lease.wasm", "zarrita"]);
  });

  test("the README's race of two terminals on a SQLite file has one winner", async (t) => {
    const { code: line } = codeBlocks().find(
      ({ page, code }) => page === "README.md" && code.includes("npx bucket-lease run"),
    );
    const env = { ...CLEAN_ENV, npm_config_offline: "true", npm_config_update_notifier: "false" };
    const terminal = { args: ["-c", line], cwd: await install(), env };
    const racers = [spawnProgram(t, "sh", terminal), spawnProgram(t, "sh", terminal)];
    const [loser, winner] = (await Promise.all(racers.map(({ exited }) => exited))).sort((a, b) => b.code - a.code);
    assert.deepEqual([winner.code, winner.stdout, loser.code, loser.stdout], [0, "Working\n", 113, ""]);
    assert.match(loser.stderr, /demo.*held/);
  });

  test("publint has nothing to say", async () => {
    const { publint } = await import("publint");
    const { messages } = await publint({ pack: { tarball: new Uint8Array(readFileSync(tarball)).buffer } });
    assert.deepEqual(messages, []);
  });

  test("attw finds no problem", async () => {
    const attw = (...args) => run(tool("attw"), [tarball, "--no-definitely-typed", ...args]);
    await attw("--exclude-entrypoints", "./zarr");
    // It is an ES module only, since zarrita cannot be required.
    await attw("--entrypoints", "./zarr", "--profile", "esm-only");
  });

  test("its types compile in strict projects, with library checks on", async (t) => {
    const project = await install({ borrow: ["@types/node", "@cloudflare/workers-types", "zarrita"] });
    cpSync(join(project, "typed.ts"), join(project, "typed.cts"));
    cpSync(join(project, "typed-node.ts"), join(project, "typed-node.cts"));
    const node = { module: "nodenext", lib: ["es2022"], types: ["node"] };
    const bundler = { module: "preserve", moduleResolution: "bundler", lib: ["es2022", "dom"], types: [] };
    const workers = {
      ...bundler,
      customConditions: ["workerd"],
      lib: ["es2022"],
      types: ["@cloudflare/workers-types"],
    };

    for (const [name, options, files] of [
      ["nodenext, ES module", node, ["typed.ts", "typed-node.ts"]],
      ["node16, CommonJS", { ...node, module: "node16" }, ["typed.cts", "typed-node.cts"]],
      ["nodenext, CommonJS", node, ["typed.cts"]],
      ["bundler, with the DOM", bundler, ["typed.ts"]],
      ["Workers, without the DOM", workers, ["typed.ts", "typed-worker.ts"]],
      ["bucket-lease/zarr", bundler, ["typed-zarr.ts"]],
    ]) {
      await t.test(name, async () => {
        const strict = { strict: true, exactOptionalPropertyTypes: true, skipLibCheck: false };
        const compilerOptions = { ...strict, ...options, target: "es2022", skipDefaultLibCheck: true, noEmit: true };
        writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
        await run(tool("tsc"), [], { cwd: project });
      });
    }
  });
});
