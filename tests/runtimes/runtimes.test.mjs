// The packed tarball takes a lease on MinIO in each runtime and through each bundler, with no configuration.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { openPage, startBrowser } from "../support/browser.mjs";
import { startMinio } from "../support/servers.mjs";
import { startWranglerBundle } from "../support/workerd.mjs";
import { emptyFolder, inCheckout, install, NODES, onlyNode, run } from "./project.mjs";

// As on Lambda. With it on, an ES module would pass for CommonJS.
const NO_REQUIRE_ESM = "--no-experimental-require-module";
const minio = await startMinio();
after(() => minio.stop());

/** `exercise` runs consumer/exercise.mjs somewhere on the bucket that it is given, and returns what that saw. */
async function takesLease(exercise) {
  const bucket = await minio.newBucket();
  const { token, ...seen } = await exercise(bucket);
  assert.deepEqual(seen, { rival: "BUSY", stale: "LOST", step: 1 });
  const record = await bucket.json("bucket-lease/leases/job.json");
  assert.deepEqual([record.token, record.value, record.holder], [token, "second", null]);
  assert.equal(await bucket.text("made.txt"), "héllo");
}

/** The credentials go by the AWS_* variables. */
const script =
  (cwd, program, args, env = {}) =>
  async (bucket) => {
    const STORE = JSON.stringify({ ...bucket.options, credentials: undefined });
    return JSON.parse(await run(program, args, { cwd, env: { ...bucket.env, AWS_SESSION_TOKEN: "", STORE, ...env } }));
  };

describe("the installed package", { concurrency: 2 }, () => {
  for (const [major, node] of Object.entries(NODES)) {
    test(`Node ${major}`, async (t) => {
      assert.match(await run(node, ["--version"]), new RegExp(`^v${major}\\.`));
      const project = await install({ node });
      await t.test("ES module", () => takesLease(script(project, node, ["main.mjs"])));
      await t.test("CommonJS", () => takesLease(script(project, node, [NO_REQUIRE_ESM, "main.cjs"])));
      await t.test("bucket-lease/node, ES module", () => takesLease(script(project, node, ["node.mjs"])));
      await t.test("bucket-lease/node, CommonJS", () =>
        takesLease(script(project, node, [NO_REQUIRE_ESM, "node.cjs"])),
      );

      // The other suites run the rest of the package on this Node.
      if (node === process.execPath) return;

      await t.test("bucket-lease/http, required and imported", async () => {
        const seen = await script(project, node, [NO_REQUIRE_ESM, "http.cjs"])(await minio.newBucket());
        assert.deepEqual(seen, ["201 order", "201 order", "422 KEY_REUSED"]);
      });

      await t.test("bucket-lease/web-locks, required and imported", async () => {
        const seen = await script(project, node, [NO_REQUIRE_ESM, "web-locks.cjs"])(await minio.newBucket());
        assert.deepEqual(seen, [true, false]);
      });

      await t.test("the command, with neither optional peer", async () => {
        const bucket = await minio.newBucket();
        const where = ["--bucket", bucket.name, "--endpoint", bucket.endpoint];
        const child = ["node", "-p", "process.env.LEASE_TOKEN"];
        const token = await run("node_modules/.bin/bucket-lease", ["run", "job", ...where, "--", ...child], {
          cwd: project,
          env: { ...onlyNode(node), ...bucket.env, AWS_SESSION_TOKEN: "", AWS_PROFILE: undefined },
        });
        assert.equal(Number(token), (await bucket.json("bucket-lease/leases/job.json")).token);
      });

      await t.test("sqlite(), which it has no module for", async () => {
        const code = 'try { require("bucket-lease/node").sqlite("a.db") } catch (error) { error.message }';
        assert.match(await run(node, ["-p", code], { cwd: project }), /no node:sqlite. Use Node 22.13/);
      });

      await t.test("bucket-lease/zarr", async () => {
        const bucket = await minio.newBucket();
        const withZarrita = await install({ node, borrow: ["zarrita"] });
        assert.deepEqual(await script(withZarrita, node, ["zarr.mjs"])(bucket), [1, 1, 2, 2]);
        assert.deepEqual(await bucket.keys("cells.zarr/"), ["cells.zarr/c/0", "cells.zarr/zarr.json"]);
      });
    });
  }

  test("esbuild, one minified file run from an empty folder", async (t) => {
    const project = await install();
    for (const [format, file] of Object.entries({ esm: "main.mjs", cjs: "main.cjs" })) {
      await t.test(format, async () => {
        const folder = emptyFolder();
        const paths = { entryPoints: [join(project, file)], outfile: join(folder, file) };
        const { warnings } = await esbuild.build({ ...paths, bundle: true, minify: true, platform: "node", format });
        assert.deepEqual(warnings, []);
        assert.deepEqual(readdirSync(folder), [file]);
        await takesLease(script(folder, process.execPath, [NO_REQUIRE_ESM, file]));
      });
    }
  });

  test("Deno, allowed only the store's address and the environment", async () => {
    const args = ["run", "--cached-only", `--allow-net=${new URL(minio.endpoint).host}`, "--allow-env", "main.mjs"];
    await takesLease(script(await install(), "deno", args, { DENO_DIR: emptyFolder(), DENO_NO_UPDATE_CHECK: "1" }));
  });

  test("Bun", async () => {
    const env = { DO_NOT_TRACK: "1", BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" };
    await takesLease(script(await install(), "bun", ["--no-install", "main.mjs"], env));
  });

  test("Wrangler's bundle, in workerd with no Node compatibility", async (t) => {
    const [project, bundle] = [await install(), emptyFolder()];
    const settings = ["worker.mjs", "--name=consumer", "--compatibility-date=2026-01-01", `--outdir=${bundle}`];
    await run(inCheckout("node_modules/.bin/wrangler"), ["deploy", "--dry-run", ...settings], {
      cwd: project,
      // Printing the banner would ask the registry for a newer version.
      env: { WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", WRANGLER_LOG_PATH: emptyFolder() },
    });
    const worker = await startWranglerBundle(bundle);
    t.after(() => worker.stop());
    await takesLease((bucket) => worker.json("/", bucket.options));
  });

  test("stock Vite, in Chromium", async (t) => {
    const browser = await startBrowser();
    t.after(() => browser.close());
    const loopback = { host: "127.0.0.1", port: 0 };
    const config = { root: await install(), logLevel: "warn", server: loopback, preview: loopback };

    async function visit(t, server) {
      t.after(() => server.close());
      const { page, errors } = await openPage(browser, server.resolvedUrls.local[0]);
      await takesLease((bucket) => page.evaluate((options) => window.run(options), bucket.options));
      assert.deepEqual(errors, []);
      await page.close();
    }

    await t.test("build", async (t) => {
      await vite.build(config);
      await visit(t, await vite.preview(config));
    });
    await t.test("dev", async (t) => visit(t, await (await vite.createServer(config)).listen()));
  });
});
