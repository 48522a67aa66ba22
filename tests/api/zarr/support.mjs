import assert from "node:assert/strict";
import { Leases, s3 } from "bucket-lease";
import { zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";
import { spawnProgram } from "../../support/children.mjs";
import { startProxy } from "../../support/proxy.mjs";

export const client = (options, more) => new Leases({ store: s3(options), timeout: "60s", ...more });
export const cells = async (array) => [...(await zarr.get(array)).data].join("");

/** Creates, or opens, twelve cells of 0 in three chunks, at the keys line/c/0 to line/c/2. */
export const line = (leases) =>
  zarr.create(zarr.root(zarrStore(leases, "line")), { shape: [12], chunkShape: [4], dtype: "int32" });

/** One array, opened both through a fault proxy and, as `rival`, directly. */
export async function sharedLine(t, server) {
  const bucket = await server.newBucket();
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  const rivalLeases = client(bucket.options, { label: "rival" });
  const [array, rival] = [await line(client(proxy.options)), await line(rivalLeases)];
  proxy.clearLog();
  return { bucket, proxy, array, rival, rivalLeases };
}

/** Runs `script` with zarr and numpy imported and DIRECTORY set, and returns the JSON that it prints. */
export async function python(t, directory, script) {
  const args = ["-c", `import json, sys, numpy, zarr\nDIRECTORY = sys.argv[1]\n${script}`, directory];
  const { code, stdout, stderr } = await spawnProgram(t, "python", { args }).exited;
  assert.equal(code, 0, stderr);
  return stdout && JSON.parse(stdout);
}
