// Bodies do not pile up. Each case runs in a process of its own, which measures what a full collection leaves.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { spawnProgram } from "../../support/children.mjs";
import { startMinio } from "../../support/servers.mjs";

const MiB = 1024 * 1024;
const CHILD = fileURLToPath(new URL("memory-child.mjs", import.meta.url));

async function measure(t, ...input) {
  const args = ["--expose-gc", CHILD, ...input.map((value) => JSON.stringify(value))];
  const report = await spawnProgram(t, process.execPath, { args }).next(Boolean, { timeout: 170_000 });
  assert.deepEqual([report.stage.length, report.publish.length], [10, 10]);
  const peak = Math.max(...report.stage, ...report.publish);
  t.diagnostic(`${input[0]} objects: at most ${(peak / MiB).toFixed(1)} MiB live`);
  return { ...report, peak };
}

describe("a commit's memory", { concurrency: true }, () => {
  test("from 2,000 to 10,000 objects of 8 KiB, it grows by their keys alone", async (t) => {
    const few = await measure(t, 2_000, 8192);
    const many = await measure(t, 10_000, 8192);
    assert.equal(many.publishedBytes, 10_000 * 8192);
    const perObject = (many.peak - few.peak) / 8_000;
    assert.ok(perObject < 512, `${perObject} bytes for each further object`);
  });

  test("10 objects of 32 MiB need no more at the end than at the start", async (t) => {
    const minio = await startMinio();
    t.after(() => minio.stop());
    const bucket = await minio.newBucket();
    const { stage, publish, peak } = await measure(t, 10, 32 * MiB, bucket.options);
    assert.equal((await bucket.keys("out/")).length, 10);
    assert.ok(peak < 6 * 32 * MiB, `${peak / MiB} MiB`);
    for (const samples of [stage, publish]) {
      const growth = Math.min(...samples.slice(-5)) - Math.max(...samples.slice(0, 5));
      assert.ok(growth < 16 * MiB, `${samples.map((bytes) => Math.round(bytes / MiB))}`);
    }
  });
});
