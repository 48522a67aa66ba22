import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, describe, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { spawnProgram } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { CLEAN_ENV, CLI, cli, envOf, start } from "./cli.mjs";

const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const env = envOf(bucket);
const leases = new Leases({ store: s3(bucket.options), label: "test", timeout: "60s" });

const shell = (name, script, ...flags) => ["run", name, ...flags, "--", "sh", "-c", script];
const lastEnd = async (name) => (await leases.inspect(name)).history.at(-1)?.end;
const lives = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout);
// All three ignore SIGTERM. The last has left the session, and its parent has gone.
const STUBBORN = `trap '' TERM; sleep 170 & echo "[$$, $!, $(setsid sleep 170 >/dev/null 2>&1 & echo $!)]"; wait`;

async function proxied(t) {
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  return proxy;
}

describe("run", { concurrency: 3 }, () => {
  test("passes on the token, standard input and the exit code", async (t) => {
    const child = start(t, shell("plain", 'read x; echo "$x $LEASE_NAME $LEASE_TOKEN $LEASE_PREVIOUS"; exit 7'), env);
    child.send(1);
    const { code, stdout, stderr } = await child.exited;
    assert.deepEqual([code, stdout, stderr], [7, `1 plain ${(await leases.inspect("plain")).token} none\n`, ""]);
    assert.equal(await lastEnd("plain"), "failed");
    assert.equal((await cli(shell("plain", "kill -9 $$"), env)).code, 137);
    assert.equal((await cli(["run", "plain", "--", "no-such-program"], env)).code, 127);
    const script = join(mkdtempSync(join(tmpdir(), "crlf-")), "job.sh");
    writeFileSync(script, "#!/bin/sh\r\necho ran\r\n", { mode: 0o755 });
    assert.match((await cli(["run", "plain", "--", script], env)).stderr, /save it with LF line endings/);
    rmSync(dirname(script), { recursive: true });
    const quotedKey = { ...env, AWS_SECRET_ACCESS_KEY: `"${env.AWS_SECRET_ACCESS_KEY}"` };
    assert.match(
      (await cli(["run", "plain", "--", "true"], quotedKey)).stderr,
      /AWS_SECRET_ACCESS_KEY begins with a quote/,
    );
    assert.equal((await cli(["run", "plain", "--", "/"], env)).code, 126);
    assert.equal((await leases.inspect("plain")).state, "free");
  });

  test("does not start while the lease is busy, and can wait for it", async (t) => {
    const lease = await leases.acquire("busy", { ttl: "5m" });
    const refused = await cli(shell("busy", "echo ran"), env);
    assert.deepEqual([refused.code, refused.stdout], [113, ""]);
    assert.match(refused.stderr, /held by "test".* --wait/);
    const quiet = await cli(shell("busy", "echo ran", "--busy-exit-code=0"), env);
    assert.deepEqual([quiet.code, quiet.stdout, quiet.stderr], [0, "", ""]);

    const proxy = await proxied(t);
    const wait = () => start(t, shell("busy", "echo $LEASE_TOKEN", "--wait=forever"), envOf(proxy));
    const impatient = wait();
    await until("a poll", () => proxy.count({ key: "busy" }) > 1);
    await impatient.kill("SIGTERM");
    assert.equal((await impatient.exited).code, 143);
    const patient = wait();
    await lease.release();
    assert.equal(await patient.next(), lease.token + 1);
    assert.equal((await patient.exited).code, 0);
  });

  // For a signal just after the lease is won, a moment too short for a test to hit.
  test("can give back a term without hiding that the one before failed", async () => {
    for (const failed of [true, false]) {
      await (await leases.acquire("unused")).release({ failed });
      await (await leases.acquire("unused"))[Symbol.for("bucket-lease.releaseUnused")]();
      assert.equal(await lastEnd("unused"), failed ? "failed" : "released");
    }
  });

  test("takes flock's -n, -w and -E", async () => {
    const lease = await leases.acquire("flock", { ttl: "5m" });
    assert.equal((await cli(shell("flock", "true", "-nE", "3"), env)).code, 3);
    const began = performance.now();
    assert.equal((await cli(shell("flock", "true", "-w", "2.5"), env)).code, 113);
    assert.ok(performance.now() - began >= 2000);
    await lease.release();
    assert.equal((await cli(shell("flock", "exit 4", "-w5"), env)).code, 4);
  });

  test("says so when --max-hold stops the command", async () => {
    // A long grace would be taken out of the ttl, and leave less of it for a slow start.
    const flags = ["--ttl=4s", "--max-hold=1s", "--grace=100ms"];
    const { code, stderr } = await cli(shell("capped", "sleep 170", ...flags), env);
    assert.equal(code, 114);
    assert.match(stderr, /The command was stopped\. The lease capped reached --max-hold/);
  });

  test("passes signals on, and holds the lease until the command ends", async (t) => {
    const script = "trap 'echo 2' USR1; trap 'echo 3' TERM; trap 'exit 9' INT; echo 1; while :; do sleep 0.1; done";
    const child = start(t, shell("signals", script), env);
    for (const [heard, signal] of ["SIGUSR1", "SIGTERM"].entries()) {
      assert.equal(await child.next(), heard + 1);
      child.process.kill(signal);
    }
    assert.equal(await child.next(), 3);
    assert.equal((await leases.inspect("signals")).state, "held");
    child.process.kill("SIGINT");
    assert.equal((await child.exited).code, 9);
  });

  test("kills the command and all it started when the lease is revoked", async (t) => {
    const child = start(t, shell("revoked", STUBBORN, "--ttl=9s", "--grace=200ms"), env);
    const pids = await child.next();
    assert.deepEqual(pids.map(lives), [true, true, true]);
    await leases.revoke("revoked");
    const { code, stderr } = await child.exited;
    assert.equal(code, 114);
    assert.match(stderr, /SIGKILL[\s\S]*LOST: The command was stopped\. .* it was revoked\.\n$/);
    assert.deepEqual(pids.filter(lives), []);
  });

  test("in an outage, the command is killed as the lease runs out, whatever the grace", async (t) => {
    const proxy = await proxied(t);
    const child = start(t, shell("outage", STUBBORN, "--ttl=6s", "--grace=2m"), envOf(proxy));
    const pids = await child.next();
    proxy.outage(true);
    await (await leases.acquire("outage", { wait: "2m" })).release();
    proxy.outage(false);
    await until("the processes to die", () => !pids.some(lives), { timeout: 2000 });
    assert.equal((await child.exited).code, 114);
    assert.match(child.output.stderr, /not renewed in time\. Check the store/);
  });

  test("releases only once the processes left behind are gone", async (t) => {
    const child = start(t, shell("orphan", "sleep 170 & echo $!"), env);
    const pid = await child.next();
    await until("the notice", () => child.output.stderr.includes(`left: ${pid}`));
    assert.equal((await leases.inspect("orphan")).state, "held");
    process.kill(pid);
    assert.equal((await child.exited).code, 0);
    assert.equal(await lastEnd("orphan"), "released");
    const { code, stdout } = await cli(shell("orphan", "sleep 170 & echo $!", "--orphans=stop"), env);
    assert.deepEqual([code, lives(Number(stdout))], [0, false]);
  });

  test("reports a loss that only the release finds", async (t) => {
    const child = start(t, shell("late", "echo 1; read x", "--ttl=1h"), env);
    await child.next();
    await leases.revoke("late");
    child.send(1);
    assert.equal((await child.exited).code, 114);
  });

  test("the command does not outlive a supervisor that is killed outright", async (t) => {
    const child = start(t, shell("killed", `trap 'echo 1' USR2; sleep 170 & echo "[$$, $!]"; wait; wait`), env);
    const pids = await child.next();
    // A signal that comes through shows that the supervisor has finished starting.
    child.process.kill("SIGUSR2");
    await child.next();
    await child.kill();
    await until("the processes to die", () => !pids.some(lives));
  });

  test("at a terminal, the command can prompt, and Ctrl-C reaches it", async (t) => {
    const SCRIPT = `trap 'echo 3; exit 5' INT; echo 1; read x </dev/tty; echo "[$x]"; while :; do sleep 0.1; done`;
    const line = 'exec "$NODE" "$CLI" run terminal -- sh -c "$SCRIPT"';
    const variables = { ...CLEAN_ENV, ...env, SHELL: "/bin/sh", NODE: process.execPath, CLI, SCRIPT };
    const args = process.platform === "linux" ? ["-qec", line, "/dev/null"] : ["-q", "/dev/null", "sh", "-c", line];
    const terminal = spawnProgram(t, "script", { args, env: variables });
    await terminal.next();
    terminal.send(2);
    assert.deepEqual(await terminal.next(Array.isArray), [2]);
    terminal.process.stdin.write("\x03");
    assert.equal((await terminal.exited).code, 5);
    assert.equal(await lastEnd("terminal"), "failed");
  });
});
