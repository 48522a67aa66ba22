// Jobs that are owed: run's flags for them, and what status says is wrong.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { startMinio } from "../support/servers.mjs";
import { cli, envOf, json, start } from "./cli.mjs";

const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const env = envOf(bucket);
const leases = new Leases({ store: s3(bucket.options), label: "web-1", timeout: "60s" });

const PERIOD_MS = 366 * 86_400_000;
const periodsAgo = (count) => new Date((Math.floor(Date.now() / PERIOD_MS) - count) * PERIOD_MS);
const iso = (time) => time.toISOString().replace(".000", "");
const shell = (name, script, ...flags) => ["run", name, ...flags, "--", "sh", "-c", script];
const run = (...args) => cli(shell(...args), env);
const fail = () => Promise.reject(new RangeError("no \u001b[31mstock"));

describe("owed jobs", { concurrency: 3 }, () => {
  test("--coalesce runs once more for the calls that came meanwhile", async (t) => {
    const runner = start(t, shell("site", "echo 1; read x", "--coalesce"), env);
    await runner.next();
    const marked = await run("site", "echo ran", "--coalesce", "--json");
    assert.deepEqual([marked.code, marked.stdout, JSON.parse(marked.stderr).event], [0, "", "marked"]);
    assert.deepEqual(await leases.coalesce("site", assert.fail), { runs: 0 });
    runner.send(1);
    await runner.next();
    runner.send(1);
    assert.deepEqual([(await runner.exited).code, runner.messages.length], [0, 2]);
  });

  test("a job with --input is listed until it succeeds, and cools down and is capped on the way", async () => {
    const flags = ["--once", "--input", '{"id": 7}', "--max-attempts=1"];
    assert.equal((await run("order/7", "exit 3", ...flags)).code, 3);
    await assert.rejects(leases.once("order/8", { input: 8, cooldown: "1h" }, fail));
    const { stdout } = await cli(["status", "--unfinished", "--starts-with=order/"], env);
    assert.match(stdout, /order\/7 +once +1 +failed \S+ +after forget +"Error: The command ended with 3."/);
    assert.match(stdout, /order\/8 +once +1 +failed \S+ +2\S+Z +"RangeError: no \\u001b\[31mstock"/);

    const cooling = await run("order/8", "true", "--once");
    assert.equal(cooling.code, 120);
    assert.match(cooling.stderr, /FAILED: .* may start at 2.* forget order\/8 --kind once\n$/);
    const { problem, input, kind } = await json(["status", "order/7"], env);
    assert.deepEqual([input, kind, problem.command], [{ id: 7 }, "once", "bucket-lease forget order/7 --kind once"]);
    await leases.forget("order/7");
    assert.equal((await run("order/7", "true", ...flags)).code, 0);
    const left = await json(["status", "--unfinished", "--starts-with=order/"], env);
    assert.deepEqual(
      left.map(({ name }) => name),
      ["order/8"],
    );
  });

  test("status says why a job has not run, with a command that is safe to paste", async () => {
    const name = "it's $(nightly)";
    await leases.every(name, PERIOD_MS, { at: periodsAgo(2) }, () => {});
    const { stdout } = await cli(["status", name, "--prefix=bucket-lease/"], env);
    assert.match(stdout, new RegExp(`problem +It is overdue since ${iso(periodsAgo(0))}. No tick has tried it`));
    const command = `bucket-lease run 'it'\\''s $(nightly)' --every 366d --prefix bucket-lease/ -- COMMAND\n`;
    assert.ok(stdout.includes(command), stdout);

    await leases.every(name, PERIOD_MS, { at: periodsAgo(1) }, async () => {
      const { message, command } = (await json(["status", name], env)).problem;
      assert.match(`${message} ${command}`, /run on web-1 is still going.* revoke .* --kind every --token \d+$/);
    });
  });

  test("status offers a command only where one can do the job, and shows nothing that was erased", async () => {
    const problem = async (name) => (await json(["status", name], env)).problem;
    await run("build", "exit 1", "--coalesce");
    assert.equal((await problem("build")).command, "bucket-lease run build --coalesce -- COMMAND");

    await assert.rejects(leases.once("parcel", (run) => run.step("charge", () => 1).then(fail)));
    const { message, command } = await problem("parcel");
    assert.deepEqual([message.endsWith("Call it again from your program."), command], [true, undefined]);
    await leases.erase("parcel");
    assert.match((await problem("parcel")).message, /^Attempt 1 failed, and the job is abandoned/);
  });

  test("--force runs a finished period again, on the job's own schedule", async () => {
    await leases.every("report", PERIOD_MS, () => "latest");
    const at = iso(periodsAgo(1)).replace("T", " ").replace(":00Z", " utc");
    const forced = await run("report", "echo $LEASE_PERIOD_START", "--force", "--at", at);
    assert.deepEqual([forced.code, forced.stdout], [0, `${iso(periodsAgo(1))}\n`]);
    assert.deepEqual(await leases.every("report", PERIOD_MS, assert.fail), { ran: false, reason: "done" });
    for (const [words, ...flags] of [
      [/the job has every/, "--every=1d"],
      [/takes a date, a time and a zone/, "--at=2026-02-30T00:00Z"],
    ]) {
      const { code, stderr } = await run("report", "echo ran", "--force", ...flags);
      assert.deepEqual([code, words.test(stderr)], [112, true], stderr);
    }
  });
});
