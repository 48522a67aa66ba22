// Eight processes write disjoint rows that share chunks. Python's zarr is the judge.
import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";
import { spawnNode } from "../../support/children.mjs";
import { startMinio } from "../../support/servers.mjs";
import { client, python } from "./support.mjs";

// A v2 array as Python makes them: compressed, and here in Fortran order with a fill value.
const CREATE_V2 = `zarr.create_array(DIRECTORY + "/v2", shape=(40, 10), chunks=(16, 4), dtype="<i4", fill_value=-1,
    order="F", zarr_format=2, compressors={"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1})`;
const READ = `print(json.dumps({name: zarr.open_array(DIRECTORY + "/" + name, mode="r")[:].ravel().tolist()
    for name in ["plain", "v3", "v2"]}))`;

test("eight processes, unaligned regions: plain zarrita loses cells, and this set loses none", async (t) => {
  const directory = await mkdtemp(join(tmpdir(), "bucket-lease-zarr-"));
  t.after(() => rm(directory, { recursive: true, force: true }));
  const starting = startMinio();
  t.after(async () => (await starting).stop());
  const [minio] = await Promise.all([starting, python(t, join(directory, "in"), CREATE_V2)]);
  const bucket = await minio.newBucket();
  await minio.mc("mirror", join(directory, "in"), `local/${bucket.name}`);
  const root = zarr.root(zarrStore(client(bucket.options)));
  // Six processes lie within one of the three chunks, and read it empty. One of them at most survives in each.
  await zarr.create(root.resolve("plain"), { shape: [40, 10], chunkShape: [16, 10], dtype: "int32" });
  await zarr.create(root.resolve("v3"), { shape: [40, 10], chunkShape: [16, 10], dtype: "int32" });

  const script = new URL("writer-process.mjs", import.meta.url);
  const writers = Array.from({ length: 8 }, (_, rank) =>
    spawnNode(t, script, { args: [JSON.stringify(bucket.options), `${rank}`] }),
  );
  for (const name of ["plain", "v3", "v2"]) {
    await Promise.all(writers.map((writer) => writer.next(({ waiting }) => waiting)));
    for (const writer of writers) writer.send("go");
    await Promise.all(writers.map((writer) => writer.next(({ done }) => done === name)));
  }

  await minio.mc("mirror", `local/${bucket.name}`, join(directory, "out"));
  const { plain, v3, v2 } = await python(t, join(directory, "out"), READ);
  const expected = Array.from({ length: 400 }, (_, index) => index + 1);
  const lost = plain.filter((cell, index) => cell !== expected[index]);
  t.diagnostic(`plain zarrita lost ${lost.length} of 400 cells`);
  assert.ok(lost.length >= 150 && lost.every((cell) => cell === 0), `${plain}`);
  assert.deepEqual({ v3, v2 }, { v3: expected, v2: expected });
});
