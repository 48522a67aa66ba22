// run as a cron wrapper, and what status and forget make of its records.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { cli, envOf, json, start } from "./cli.mjs";

const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const env = envOf(bucket);
const leases = new Leases({ store: s3(bucket.options), timeout: "60s" });

// Periods so long that none will end during a test.
const PERIOD_MS = 366 * 86_400_000;
const EVERY = "--every=366d";
const periodsAgo = (count) => (Math.floor(Date.now() / PERIOD_MS) - count) * PERIOD_MS;
const iso = (ms) => new Date(ms).toISOString().replace(".000", "");

const shell = (name, script, ...flags) => ["run", name, ...flags, "--", "sh", "-c", script];
const brief = ({ code, stdout, stderr }) => [code, stdout, stderr];
const run = async (...args) => brief(await cli(shell(...args), env));
const runsOf = async (name, kind) =>
  (await leases.inspect(name, { kind })).runs.map(({ outcome, exitCode }) => `${outcome} ${exitCode}`);

async function proxied(t) {
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  return proxy;
}

describe("jobs", { concurrency: 3 }, () => {
  test("a run that was told to stop is not done, though it exits with 0", async (t) => {
    const script = "trap 'exit 0' TERM; echo 1; while :; do sleep 0.1; done";
    for (const [kind, exitCode, ...flags] of [
      ["every", 143, EVERY],
      ["once", 143, "--once"],
      ["lease", 0],
    ]) {
      const child = start(t, shell("stopped", script, ...flags), env);
      await child.next();
      await child.kill("SIGTERM");
      assert.equal((await child.exited).code, exitCode);
      assert.deepEqual(await run("stopped", "echo $LEASE_PREVIOUS", ...flags), [0, "failed\n", ""], kind);
    }
  });

  test("--every runs a period until it succeeds, and status shows each run", async () => {
    const script = (code) => `echo $LEASE_ATTEMPT $LEASE_PERIOD_START; exit ${code}`;
    const period = iso(periodsAgo(0));
    assert.deepEqual(await run("report", script(7), EVERY), [7, `1 ${period}\n`, ""]);
    const failing = await cli(["status", "report", "--succeeded-within=25h"], env);
    assert.deepEqual(brief(failing), [
      1,
      "report has never succeeded. Its last run failed with the exit code 7.\n",
      "",
    ]);
    assert.deepEqual(await run("report", script(0), EVERY), [0, `2 ${period}\n`, ""]);
    assert.deepEqual(await run("report", script(0), EVERY), [0, "", ""]);

    const { code, stdout } = await cli(["status", "report"], env);
    const times = "( +[\\d-]+T[\\d:]+Z){2}";
    assert.equal(code, 0);
    assert.match(stdout, new RegExp(`kind +every[^]*finished +2${times} +0 +${period} +\\S+\n +failed +1${times} +7 `));
    assert.match((await cli(["status", "--kind=every", "--starts-with=rep"], env)).stdout, /LAST RUN\n.* finished 2/);
  });

  test("--cron keeps to its zone, and --json tells only of the run", async () => {
    const flags = ["--cron", "0 0 1 1 *", "--time-zone", "Asia/Tokyo", "--json"];
    await leases.every("yearly", { cron: flags[1], timeZone: flags[3] }, { at: periodsAgo(3) }, () => {});
    const events = (stderr) =>
      stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).event);
    const [code, stdout, stderr] = await run("yearly", "echo $LEASE_PERIOD_START", ...flags);
    assert.match(stdout, /^\d{4}-12-31T15:00:00Z\n$/);
    assert.deepEqual([code, events(stderr)], [0, ["acquired", "ended"]]);
    assert.deepEqual(events((await run("yearly", "echo again", ...flags))[2]), ["done"]);
  });

  test("a new schedule waits for its time, and the one that it replaced is 112 until forget", async () => {
    const nightly = ["--cron", `0 ${(new Date().getUTCHours() + 12) % 24} * * *`];
    assert.deepEqual(await run("nightly", "echo ran", ...nightly, "--time-zone=Europe/Oslo"), [0, "", ""]);
    assert.equal(JSON.parse((await run("nightly", "echo ran", ...nightly, "--json"))[2]).event, "early");
    const [code, stdout, stderr] = await run("nightly", "echo ran", ...nightly, "--time-zone=Europe/Oslo");
    assert.deepEqual([code, stdout], [112, ""]);
    assert.match(stderr, /MISMATCH: .*Europe\/Oslo.* in UTC .* bucket-lease forget nightly --kind every\n$/);
    assert.equal((await cli(["forget", "nightly", "--kind=every"], env)).code, 0);
    assert.deepEqual(await run("nightly", "echo ran", ...nightly, "--time-zone=Europe/Oslo"), [0, "", ""]);
  });

  test("an earlier period's run is 121 with a message, whatever -E says", async () => {
    await leases.every("hung", PERIOD_MS, { at: periodsAgo(1) }, async () => {
      const [code, stdout, stderr] = await run("hung", "echo ran", EVERY, "-E0");
      assert.deepEqual([code, stdout], [121, ""]);
      assert.match(stderr, /earlier period's run of hung is still going.* revoke hung --kind every/);
    });
  });

  test("--catch-up goes in order, and a signal leaves the present period undone and starts no other", async (t) => {
    await leases.every("behind", PERIOD_MS, { at: periodsAgo(5) }, () => {});
    const script = `trap 'exit 0' TERM; echo "\\"$LEASE_PERIOD_START\\""; sleep 170 & wait`;
    const child = start(t, shell("behind", script, EVERY, "--catch-up=2"), env);
    assert.equal(await child.next(), iso(periodsAgo(2)));
    await child.kill("SIGTERM");
    assert.deepEqual([(await child.exited).code, child.messages.length], [143, 1]);
    const rest = `${iso(periodsAgo(2))}\n${iso(periodsAgo(1))}\n${iso(periodsAgo(0))}\n`;
    assert.deepEqual(await run("behind", "echo $LEASE_PERIOD_START", EVERY, "--catch-up=2"), [0, rest, ""]);
  });

  test("a busy period is a quiet 0, and --wait takes over from a run that fails", async (t) => {
    const holder = start(t, shell("shared", "echo 1; read x; exit 3", EVERY), env);
    await holder.next();
    assert.deepEqual(await run("shared", "echo ran", EVERY), [0, "", ""]);
    assert.deepEqual(await run("shared", "echo ran", EVERY, "-E9"), [9, "", ""]);
    assert.equal((await run("shared", "echo ran", EVERY, "--wait=100ms"))[0], 113);
    const proxy = await proxied(t);
    const standby = start(t, shell("shared", "echo $LEASE_ATTEMPT", EVERY, "--wait=forever"), envOf(proxy));
    await until("a look", () => proxy.log.some(({ key, status }) => key.includes("shared") && status === 200));
    holder.send(1);
    assert.deepEqual(brief(await standby.exited), [0, "2\n", ""]);
  });

  test("--once is 113 while someone else runs it, and 0 once that has succeeded", async (t) => {
    const holder = start(t, shell("migrate", "echo 1; read x", "--once"), env);
    await holder.next();
    assert.deepEqual((await run("migrate", "echo ran", "--once")).slice(0, 2), [113, ""]);
    const waiter = run("migrate", "echo ran", "--once", "--wait=forever");
    holder.send(1);
    assert.deepEqual(await waiter, [0, "", ""]);
    assert.equal((await json(["status", "migrate"], env)).runs[0].exitCode, 0);
  });

  test("after a kill, --after-crash fail is 120, and the default runs it again", async (t) => {
    const child = start(t, shell("killed", "echo 1; read x", "--once", "--ttl=4s", "--grace=100ms"), env);
    await child.next();
    await child.kill();
    const [code, , stderr] = await run("killed", "echo ran", "--once", "--after-crash=fail", "--wait=forever");
    assert.equal(code, 120);
    assert.match(stderr, /ABANDONED: .* bucket-lease forget killed --kind once\n$/);
    assert.deepEqual(await run("killed", "echo $LEASE_ATTEMPT", "--once", "--wait=forever"), [0, "2\n", ""]);
    assert.deepEqual(await runsOf("killed", "once"), ["crashed undefined", "finished 0"]);
  });

  test("--after-error fail stops later runs until forget", async () => {
    assert.equal((await cli(["run", "strict", EVERY, "--after-error=fail", "--", "no-such-program"], env)).code, 127);
    assert.equal((await run("strict", "echo ran", EVERY))[0], 120);
    await leases.forget("strict", { kind: "every" });
    assert.deepEqual(await run("strict", "echo ran", EVERY), [0, "ran\n", ""]);
  });

  test("a command that is stopped has failed, though it exits with 0", async () => {
    const flags = ["--once", "--ttl=3s", "--max-hold=1s"];
    assert.equal((await run("capped", "trap 'exit 0' TERM; sleep 170 & wait", ...flags))[0], 114);
    assert.match((await runsOf("capped", "once")).join(), /^failed/);
  });

  test("a success that cannot be recorded is not reported as one", async (t) => {
    const child = start(t, shell("revoked", "echo 1; read x", "--once", "--ttl=1h"), env);
    await child.next();
    await leases.revoke("revoked", { kind: "once" });
    child.send(1);
    const { code, stderr } = await child.exited;
    assert.equal(code, 114);
    assert.match(stderr, /ended with 0, but .* revoked/);
  });

  test("--succeeded-within looks at the last success, of the one job with that name", async () => {
    await leases.withLease("watched", () => {});
    await leases.every("watched", "1h", () => {});
    const check = (...flags) => cli(["status", "watched", "--succeeded-within", ...flags], env);
    const { code, stdout } = await check("1h", "--json");
    assert.deepEqual([code, JSON.parse(stdout).ok, JSON.parse(stdout).kind], [0, true, "every"]);
    const late = await check("1ms");
    assert.deepEqual([late.code, /too long ago/.test(late.stdout)], [1, true]);
    await leases.once("watched", () => {});
    assert.match((await check("1h")).stderr, /INVALID: .* --kind once or --kind every/);
    assert.equal((await check("1h", "--kind=once")).code, 0);
  });

  test("status shows a lease before a job of its name, and says so", async () => {
    await leases.withLease("both", () => {});
    await run("both", "true", "--once");
    const { code, stdout, stderr } = await cli(["status", "both"], env);
    assert.deepEqual([code, stdout.includes("runs"), stderr.includes("add --kind once")], [0, false, true]);
  });

  test("forget --steps makes a job start over", async () => {
    let charges = 0;
    const order = async ({ step }) => {
      await step("charge", () => ++charges);
      throw new Error("no stock");
    };
    await assert.rejects(leases.once("order", order), /no stock/);
    assert.equal((await cli(["forget", "order", "--steps"], env)).code, 0);
    await assert.rejects(leases.once("order", order), /no stock/);
    assert.equal(charges, 2);
  });

  for (const [flags, message] of [
    [["--every=1month"], /--cron '0 0 1 \* \*'/],
    [["--every=0"], /--every must be from 1 s to 366 days/],
    [["--once", EVERY], /'--once' cannot be used with option '--every/],
    [["--cron=@daily", EVERY], /'--cron <TEXT>' cannot be used with/],
    [["--time-zone=UTC", EVERY], /--time-zone needs --cron/],
    [["--once", "--catch-up=1"], /--catch-up needs --every or --cron/],
    [["--after-crash=fail"], /--after-crash needs --once/],
    [["--cron=0 25 * * *"], /"25" as its hour/],
    [["--cron=@daily", "--time-zone=New York"], /"New York" is unknown/],
  ]) {
    test(`${flags.join(" ")} is refused`, async () => {
      const [code, stdout, stderr] = await run("refused", "echo ran", ...flags);
      assert.deepEqual([code, stdout], [112, ""]);
      assert.match(stderr, message);
    });
  }
});
