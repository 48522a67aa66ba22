// Responses that an earlier release stored are still replayed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { startMinio } from "../../support/servers.mjs";
import { assertProblem, bytesOf, KIB, never, post } from "./support.mjs";

const STORED = JSON.parse(readFileSync(new URL("../../fixtures/format-1/responses.json", import.meta.url), "utf8"));

test("each stored form of a response is found by its key, and replayed", async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const bucket = await minio.newBucket();
  for (const [key, { body, zeros }] of Object.entries(STORED)) await bucket.put(key, body ?? new Uint8Array(zeros));
  const leases = new Leases({ store: s3(bucket.options) });
  const repeat = (key, init) => idempotent(leases, post(key, init), { scope: "ann", keep: "36500 days" }, never);

  const small = await repeat("small");
  assert.deepEqual(
    [small.status, small.statusText, small.headers.get("location"), await small.text()],
    [201, "Created", "/orders/1", "receipt"],
  );
  assert.deepEqual(await bytesOf(await repeat("large")), Buffer.alloc(128 * KIB + 1));
  assert.match((await assertProblem(repeat("unstored"), 410, "RESPONSE_GONE")).reason, /32 KiB/);
  assert.equal((await repeat("small", { body: "another order" })).status, 422);
});
