import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { spawnNode, spawnProgram } from "../../support/children.mjs";
import { startMinio } from "../../support/servers.mjs";
import { until } from "../../support/wait.mjs";

async function buildExample(t) {
  // The flags and the compiler of the lint step, whose build this then reuses.
  const env = { RUSTC_WORKSPACE_WRAPPER: "clippy-driver", CLIPPY_ARGS: "-Dwarnings" };
  const flags = `--locked --workspace --exclude bucket-lease-wasm-tools --features ${process.env.NATIVE_FEATURES ?? "reqwest"}`;
  const args = `build ${flags} --example counter --message-format json`.split(" ");
  const cargo = spawnProgram(t, "cargo", { args, env: process.env.NATIVE_FEATURES ? env : {} });
  const { code, stderr } = await cargo.exited;
  assert.equal(code, 0, stderr);
  return cargo.messages.find((message) => message.executable).executable;
}

test("8 processes, Rust and Node, each add 1 to one value 25 times", async (t) => {
  const program = await buildExample(t);
  const minio = await startMinio();
  t.after(() => minio.stop());
  const bucket = await minio.newBucket();
  const options = { args: [bucket.endpoint, bucket.name, "25"], env: { ...bucket.env, AWS_SESSION_TOKEN: undefined } };

  // Held until all are running, so that they really contend.
  const gate = await new Leases({ store: s3(bucket.options) }).acquire("counter");
  const children = Array.from({ length: 8 }, (_, n) =>
    n % 2 ? spawnProgram(t, program, options) : spawnNode(t, new URL("counter.mjs", import.meta.url), options),
  );
  await until("every process to find the lease busy", () =>
    children.every(({ output, process }) => output.stderr.includes("held by") || process.exitCode !== null),
  );
  await gate.release();
  for (const { code, stderr } of await Promise.all(children.map((child) => child.exited)))
    assert.equal(code, 0, stderr);

  const reports = children.flatMap((child) => child.messages).sort((one, other) => one.count - other.count);
  const expected = Array.from({ length: 200 }, (_, n) => ({ count: n + 1, token: gate.token + n + 1 }));
  assert.deepEqual(reports, expected);
  const record = await bucket.json("bucket-lease/leases/counter.json");
  assert.deepEqual([record.value, record.holder], [200, null]);
});
