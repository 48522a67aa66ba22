import assert from "node:assert/strict";
import { test } from "node:test";
import { workerSize } from "../support/size.mjs";

const MAX_GZIPPED_BYTES = 350_000;

test("a Worker with the whole package is at most 350 KB gzipped", async (t) => {
  const { wasm, script } = await workerSize();
  t.diagnostic(`${wasm} bytes of wasm and ${script} of script, gzipped`);
  assert.ok(
    wasm + script <= MAX_GZIPPED_BYTES,
    `${wasm + script} gzipped bytes, over the bound of ${MAX_GZIPPED_BYTES}`,
  );
});
