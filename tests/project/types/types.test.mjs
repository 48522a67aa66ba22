// The .ts files here are compiled against the built package's types, and never run. An unused @ts-expect-error fails.
import assert from "node:assert/strict";
import { test } from "node:test";
import { typeErrors } from "./tsc.mjs";

test("what must compile does, and what must not does not", async (t) => {
  assert.deepEqual(await typeErrors(t, import.meta.dirname), []);
});

test("the same holds with exactOptionalPropertyTypes", async (t) => {
  assert.deepEqual(await typeErrors(t, import.meta.dirname, "--exactOptionalPropertyTypes"), []);
});
