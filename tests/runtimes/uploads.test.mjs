// Workers run six connections at a time. Local workerd does not enforce that, so the Worker counts its own.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startMinio } from "../support/servers.mjs";
import { startWorker } from "../support/workerd.mjs";

const minio = await startMinio();
after(() => minio.stop());

for (const store of ["r2", "s3"]) {
  test(`a commit keeps 4 uploads in flight, and a renewal passes them (${store})`, async (t) => {
    const vars = store === "s3" ? { S3: (await minio.newBucket()).options } : {};
    const worker = await startWorker(new URL("fixtures/uploads-worker.mjs", import.meta.url), { vars });
    t.after(() => worker.stop());
    assert.deepEqual(await worker.json("/commit", { count: 24 }), { duringRenewal: 4, peak: 4, last: "23" });
  });
}
