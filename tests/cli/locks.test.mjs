// run --fair, --shared and --exclusive, and what status and revoke make of them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { lockManager } from "bucket-lease/web-locks";
import { FOREVER, holder, startScene } from "../api/support.mjs";
import { spawnProgram } from "../support/children.mjs";
import { until } from "../support/wait.mjs";
import { CLEAN_ENV, CLI, cli, doctor, envOf, json, start } from "./cli.mjs";

const { client, leftovers, limited, proxied } = await startScene();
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
    assert.match((await cli(["status", "deploy"], env)).stdout, /^waiting +a +since .*\n +"b\\u001b" +since /m);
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
    const reader = start(t, shell("data", script, "--shared", "--label=reader"), { ...env, LEASE_TOKEN: "1" });
    assert.deepEqual(await reader.next(), []);
    assert.ok(await locks.request("data", { mode: "shared", ifAvailable: true }, Boolean));
    const { state, token, readers } = await json(["status", "data", "--kind=lock"], env);
    assert.deepEqual([state, token, readers.map(({ label }) => label)], ["shared", null, ["reader"]]);
    assert.match(
      (await cli(["status", "--kind=lock", "--starts-with=da"], env)).stdout,
      /WRITER\ndata +shared +1 +0 +-\n$/,
    );
    assert.match((await cli(["status", "data"], env)).stdout, /no lease record .* Did you mean --kind lock\?/);
    const busy = await cli(shell("data", "true", "--exclusive"), env);
    assert.deepEqual([busy.code, /not the plain lease/.test(busy.stderr)], [113, true]);

    const writer = start(t, shell("data", "echo $LEASE_TOKEN", "--exclusive", "--wait=5m", "--label=writer"), env);
    await until("the writer to queue", async () => (await leftovers("data")).length === 2);
    const { stdout } = await cli(["status", "data", "--kind=lock"], env);
    assert.match(
      stdout,
      /apart from the plain lease.*\nstate +shared\n(.*\n)?readers +reader .*\nwaiting +writer +exclusive /,
    );
    await leases.withLease("data", () => {});
    assert.match((await cli(["status", "data"], env)).stderr, /This is the plain lease.* --kind lock/);

    reader.send(1);
    const wrote = await writer.exited;
    const record = await leases.inspect("data", { kind: "lock" });
    assert.deepEqual([wrote.code, wrote.stdout, wrote.stderr], [0, `${record.token}\n`, ""]);
    assert.deepEqual([(await reader.exited).code, await leftovers("data")], [0, []]);
  });

  test("revoke --kind lock ends a writer or all readers, and leaves the lease", async (t) => {
    const lease = await leases.acquire("stuck", FOREVER);
    const revoke = async () => (await cli(["revoke", "stuck", "--kind=lock"], env)).code;
    const writer = holder(locks, "stuck");
    await writer.granted;
    assert.equal(await revoke(), 0);
    await assert.rejects(writer.release(), { name: "AbortError" });

    const reader = start(t, shell("stuck", "echo 1; read x", "--shared", "--ttl=1h"), env);
    await reader.next();
    assert.deepEqual([await revoke(), await revoke()], [0, 1]);
    reader.send(1);
    assert.deepEqual([(await reader.exited).code, await lease.release()], [114, true]);
  });

  test("a lock's record is kept: policy denies deleting it, and doctor fails a rule that expires it", async (t) => {
    const { Statement } = await json(["policy", "--allow-delete=*"], env);
    const denied = Statement.find(({ Effect }) => Effect === "Deny").Resource;
    assert.ok(denied.includes(`arn:aws:s3:::${limited.options.bucket}/bucket-lease/locks/*`));

    const proxy = await proxied(t);
    const rule = "<Status>Enabled</Status><Prefix>bucket-lease/locks/</Prefix><Expiration><Days>1</Days></Expiration>";
    const body = `<LifecycleConfiguration><Rule>${rule}</Rule></LifecycleConfiguration>`;
    proxy.rule({ when: ({ query }) => query.has("lifecycle"), answer: { status: 200, body } });
    assert.deepEqual((await doctor(envOf(proxy))).failed, ["lifecycle"]);
  });

  test("refuses flags that would mislead", async () => {
    for (const [args, message] of [
      [shell("a", "true", "-x"), /no -x.* neither excludes a plain run/],
      [shell("a", "true", "--shared", "--exclusive"), /cannot be used with/],
      [shell("a", "true", "--cron", "0", "6", "*", "*", "*"), /--cron in quotes/],
      [shell("a", "true", "--fair", "--once"), /cannot be used with/],
      [["status", "a", "--kind=lock", "--succeeded-within=1h"], /is for jobs/],
    ]) {
      const { code, stderr } = await cli(args, env);
      assert.equal(code, 112);
      assert.match(stderr, message);
    }
  });
});
