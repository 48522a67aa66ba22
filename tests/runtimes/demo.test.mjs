import assert from "node:assert/strict";
import { test } from "node:test";
import { spawnNode } from "../support/children.mjs";

test("the demo shows a takeover and a refused stale write, then exits", async (t) => {
  const { code, stdout, stderr } = await spawnNode(t, new URL("../../worker/demo/run.mjs", import.meta.url)).exited;
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /A's term expired[\s\S]*Refused with LOST[\s\S]*the counter is 53\./);
});
