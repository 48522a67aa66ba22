// run --fair, --shared and --exclusive, and what status and revoke make of them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { lockManager } from "bucket-lease/web-locks";
import { FOREVER, holder, startScene } from "../api/support.mjs";
import { spawnProgram } from "../support/children.mjs";
import { until } from "../support/wait.mjs";
import { CLEAN_ENV, CLI, cli, envOf, json, start } from "./cli.mjs";

const { client, leftovers, limited } = await startScene();
const env = envOf(limited);
const leases = client({ label: "test" });
const locks = lockManager(leases, { ttl: "1h" });

const shell = (name, script, ...flags) => ["run", name, ...flags, "--", "sh", "-c", script];
const says = (child, stream, text) => until(text, () => child.output[stream].includes(text));

describe("queues and locks", { concurrency: 3 }, () => {
  test("--fair tells its place, shows in status, and leaves the queue at a signal", async (t) => {
    const first = await leases.acquire("deploy", FOREVER);
    const waiters = [];
    for (const label of ["a", "b\x1b"]) {
      waiters.push(start(t, shell("deploy", "true", "--fair", "--wait=forever", "--json", `--label=${label}`), env));
      await says(waiters.at(-1), "stderr", `"event":"queued","name":"deploy","ahead":${waiters.length - 1}`);
    }
    const line = 'exec "$NODE" "$CLI" run deploy --fair --wait forever -- echo ran';
    const args = process.platform === "linux" ? ["-qec", line, "/dev/null"] : ["-q", "/dev/null", "sh", "-c", line];
    const terminal = spawnProgram(t, "script", {
      args,
      env: { ...CLEAN_ENV, ...env, SHELL: "/bin/sh", NODE: process.execPath, CLI },
    });
    await says(terminal, "stdout", "Waiting for the lease deploy: 2 ahead in the queue.");
    assert.match(
      (await cli(["status", "deploy"], env)).stdout,
      /^waiting +a +exclusive +since .*\n +"b\\u001b" +exclusive +since /m,
    );
    assert.equal((await json(["status", "deploy"], env)).waiters.length, 3);

    await waiters[1].kill("SIGINT");
    assert.deepEqual([(await waiters[1].exited).signal, (await leftovers("deploy")).length], ["SIGINT", 2]);
    await waiters[0].kill("SIGTERM");
    assert.deepEqual([(await waiters[0].exited).code, (await leftovers("deploy")).length], [143, 1]);
    await first.release();
    assert.match((await terminal.exited).stdout, /^ran/m);
    assert.deepEqual(await leftovers("deploy"), []);
  });

  test("readers share, a writer waits for them quietly, and status shows both", async (t) => {
    const script = 'echo "[$LEASE_TOKEN]"; read x';
    const reader = start(t, shell("data", script, "-sw", "300", "--label=reader"), { ...env, LEASE_TOKEN: "1" });
    assert.deepEqual(await reader.next(), []);
    for (const [flags, code] of [
      [["--shared"], 0],
      [[], 113],
      [["--exclusive"], 113],
      [["-xnE7"], 7],
    ]) {
      assert.equal((await cli(shell("data", "true", ...flags), env)).code, code);
    }
    const { state, readers } = await json(["status", "data"], env);
    assert.deepEqual([state, readers.map(({ label }) => label)], ["shared", ["reader"]]);
    assert.match((await cli(["status", "--starts-with=da"], env)).stdout, /HOLDER\ndata +shared +\d+ +- +1 reading\n$/);

    const writer = start(t, shell("data", "echo $LEASE_TOKEN", "-x", "--wait=5m", "--label=writer"), env);
    await until("the writer to wait", async () => (await leases.waiters("data")).length === 1);
    const { stdout } = await cli(["status", "data"], env);
    assert.match(stdout, /\nstate +shared\ntoken .*\nreaders +reader .*\nwaiting +writer +exclusive /);
    const [lock] = await json(["status", "--kind=lock", "--starts-with=da"], env);
    assert.deepEqual(Object.keys(lock), ["name", "kind", "state", "token", "writer", "readers", "waiters", "history"]);
    assert.deepEqual(
      [lock.state, lock.writer, lock.readers, lock.waiters[0].label],
      ["shared", null, readers, "writer"],
    );

    reader.send(1);
    const wrote = await writer.exited;
    assert.deepEqual([wrote.code, wrote.stdout, wrote.stderr], [0, `${(await leases.inspect("data")).token}\n`, ""]);
    assert.deepEqual([(await reader.exited).code, await leftovers("data")], [0, []]);
  });

  test("a held lease keeps out -s and -x, and is the lock's writer", async () => {
    const lease = await leases.acquire("held", FOREVER);
    for (const flag of ["-sn", "-xn"]) assert.equal((await cli(shell("held", "true", flag), env)).code, 113);
    const { state, token, writer } = await json(["status", "held", "--kind=lock"], env);
    assert.deepEqual([state, token, writer.label], ["exclusive", lease.token, "test"]);
    await lease.release();
  });

  test("revoke ends a writer or all readers", async (t) => {
    const revoke = async (...flags) => (await cli(["revoke", "stuck", ...flags], env)).code;
    const writer = holder(locks, "stuck");
    await writer.granted;
    assert.equal(await revoke("--kind=lock"), 0);
    await assert.rejects(writer.release(), { name: "AbortError" });

    const reader = start(t, shell("stuck", "echo 1; read x", "--shared", "--ttl=1h"), env);
    await reader.next();
    assert.deepEqual([await revoke(), await revoke()], [0, 1]);
    assert.equal((await json(["status", "stuck"], env)).state, "free");
    reader.send(1);
    assert.equal((await reader.exited).code, 114);
  });

  test("refuses flags that would mislead", async () => {
    for (const [args, message] of [
      [shell("a", "true", "-s", "--once"), /cannot be used with/],
      [shell("a", "true", "-sx"), /cannot be used with/],
      [shell("a", "true", "--cron", "0", "6", "*", "*", "*"), /--cron in quotes/],
      [shell("a", "true", "--fair", "--once"), /cannot be used with/],
    ]) {
      const { code, stderr } = await cli(args, env);
      assert.equal(code, 112);
      assert.match(stderr, message);
    }
  });
});
