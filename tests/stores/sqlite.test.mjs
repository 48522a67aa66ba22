// sqlite(), on real files.
import assert from "node:assert/strict";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, describe, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Leases } from "bucket-lease";
import { conformance } from "bucket-lease/conformance";
import { sqlite } from "bucket-lease/node";
import { lockManager } from "bucket-lease/web-locks";
import { cli, doctor, json } from "../cli/cli.mjs";
import { spawnNode, spawnProgram } from "../support/children.mjs";

const UPDATER = fileURLToPath(new URL("sqlite-updater.mjs", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "bucket-lease-sqlite-"));
after(() => rmSync(scratch, { recursive: true }));

const newFile = () => join(mkdtempSync(join(scratch, "db-")), "leases.db");
const clientOf = (file, settings) => new Leases({ store: sqlite(file), timeout: "60s", ...settings });
const increment = (count = 0) => count + 1;

describe("a SQLite file", { concurrency: 3 }, () => {
  test("passes every check of the conformance suite", async () => {
    const { checks } = await conformance(sqlite(newFile()), { timeout: "60s" });
    assert.deepEqual(
      checks.filter(({ status }) => status !== "ok"),
      [],
    );
    assert.ok(checks.length > 15);
  });

  test("counts each acknowledged update once, while four processes make 4,000 and are killed", async (t) => {
    const [file, children] = [newFile(), []];
    let [total, seed] = [0, 26];
    async function work() {
      while (total < 4_000) {
        seed = (seed * 48_271) % 2_147_483_647;
        const last = 150 + (seed % 400);
        const child = spawnNode(t, UPDATER, { args: [file, `${children.length}`] });
        children.push(child);
        total += last;
        // It is some way into a later update by the time that the signal comes.
        await child.next(({ count }) => count === last, { timeout: 240_000 });
        await child.kill();
        await child.exited;
      }
    }
    await Promise.all([work(), work(), work(), work()]);

    const { value } = await clientOf(file).inspect("counts");
    for (const [id, { messages }] of children.entries()) {
      assert.deepEqual(
        messages,
        messages.map((_, index) => ({ count: index + 1 })),
      );
      assert.ok([0, 1].includes(value[id] - messages.length), `${value[id]} stored, ${messages.length} acknowledged`);
    }
  });

  test("is shared by locks, jobs and commits of separate connections, and is its owner's alone", async () => {
    const file = newFile();
    const [one, other] = [clientOf(file), clientOf(pathToFileURL(file))];
    assert.deepEqual([await one.inspect("db"), await Array.fromAsync(one.list()), existsSync(file)], [null, [], false]);
    const rival = () => lockManager(other).request("db", { ifAvailable: true }, (lock) => lock);
    assert.equal(await lockManager(one).request("db", { mode: "shared" }, rival), null);
    await one.once("order", () => "receipt");
    assert.deepEqual(await other.once("order", assert.fail), { ran: false, result: "receipt" });
    await one.objects.create("old", "");
    await one.withLease("site", (lease) =>
      lease.commit([
        { key: "new", body: "1" },
        { key: "old", delete: true },
      ]),
    );
    assert.deepEqual([await other.objects.read("old"), (await other.objects.read("new")).body.length], [null, 1]);
    for (const suffix of ["", "-wal"]) assert.equal(statSync(file + suffix).mode & 0o777, 0o600);
  });

  test("lets timers ring between the calls of a loop", async () => {
    const [leases, stop] = [clientOf(newFile()), AbortSignal.timeout(1)];
    let count = 0;
    while (!stop.aborted && count < 1_000) count = await leases.update("count", increment);
    assert.ok(stop.aborted);
  });

  test("waits for another program's lock, and leaves its tables alone", async () => {
    const file = newFile();
    const [db, leases] = [
      new DatabaseSync(file),
      clientOf(file, { onEvent: ({ type }) => type === "retry" && unlock() }),
    ];
    const unlock = () => db.isTransaction && db.exec("COMMIT");
    db.exec("BEGIN EXCLUSIVE; CREATE TABLE mine AS SELECT 1 AS one");
    assert.equal(await leases.update("count", increment), 1);
    assert.equal(db.prepare("SELECT one FROM mine").get().one, 1);
  });

  test("from a release opens whole", async () => {
    const file = newFile();
    copyFileSync(new URL("../fixtures/format-2/leases.sqlite", import.meta.url), file);
    const leases = clientOf(file);
    assert.equal(await leases.update("count", increment), 2);
    assert.deepEqual(await leases.once("order", assert.fail), { ran: false, result: "receipt" });
    const { body, headers } = await leases.objects.read("a.txt");
    assert.deepEqual(
      [new TextDecoder().decode(body), headers.contentType, headers.metadata],
      ["é", "text/plain", { by: "ann" }],
    );
  });

  test("that cannot be used gets an error that names the cause, and is left as it is", async () => {
    const [text, byte, folder, foreign, removed] = Array.from({ length: 5 }, newFile);
    writeFileSync(byte, "x");
    writeFileSync(text, "my notes\n".repeat(100));
    mkdirSync(folder);
    new DatabaseSync(foreign).exec("CREATE TABLE bucket_lease (other)");
    const open = clientOf(removed);
    await open.update("count", increment);
    rmSync(removed);
    for (const [leases, message] of [
      [clientOf(join(scratch, "missing", "leases.db")), /There is no folder ".*missing"/],
      [clientOf(text), /is not a SQLite database/],
      [clientOf(byte), /is not a SQLite database/],
      [clientOf(folder), /not a folder/],
      [clientOf(foreign), /another program made its table/],
      [open, /removed or replaced/],
    ]) {
      await assert.rejects(leases.update("count", increment), { code: "MISCONFIGURED", message });
    }
    assert.equal(readFileSync(text, "utf8"), "my notes\n".repeat(100));
    for (const path of [
      undefined,
      "",
      ":memory:",
      "a.db\r",
      '"a.db"',
      " a.db",
      "sqlite:a.db",
      "file:a.db",
      "a.db?mode=rwc",
      "a/",
      "a\0.db",
    ]) {
      assert.throws(() => sqlite(path), { code: "INVALID" }, path);
    }
  });

  test("that cannot grow says so, and keeps what it acknowledged", async (t) => {
    const file = newFile();
    const args = ["-c", 'ulimit -f 400 && exec "$@"', "sh", process.execPath, UPDATER, file, "me", "20000"];
    // A cache that is cut short would be of no use to the other tests.
    const child = spawnProgram(t, "sh", { args, env: { NODE_COMPILE_CACHE: undefined } });
    await child.exited;
    const { code, message } = child.messages.pop();
    assert.deepEqual([code, /disk is full/.test(message)], ["MISCONFIGURED", true], message);
    assert.equal((await clientOf(file).inspect("counts")).value.me, child.messages.at(-1).count);
  });

  test("serves the command line, which prints no warning of Node's", async () => {
    const home = mkdtempSync(join(scratch, "home-"));
    const env = { BUCKET_LEASE_BUCKET: " SQLite:~/jobs.db\r", HOME: home };
    assert.match((await cli(["status"], env)).stderr, /There is no file .*jobs.db/);
    const { code, stdout, stderr } = await cli(["run", "report", "--once", "--", "echo", "ran"], env);
    assert.deepEqual([code, stdout, stderr], [0, "ran\n", ""]);
    assert.equal(
      (await json(["status", "report", "--bucket", `sqlite:${home}/jobs.db`], {})).runs[0].outcome,
      "finished",
    );
    const report = await doctor(env);
    assert.deepEqual([report.code, report.conformance.status], [0, "ok"]);
    assert.deepEqual((await doctor({ BUCKET_LEASE_BUCKET: `sqlite:${home}/missing/a.db` })).failed, ["connection"]);
    for (const [args, message] of [
      [["status", "--bucket", "sqlite:///jobs.db"], /with no \/\//],
      [["status", "--bucket", "jobs.db"], /give --bucket sqlite:jobs.db/],
      [["status", "--endpoint", "http://127.0.0.1:1"], /--endpoint is not for sqlite:/],
      [["lifecycle", "--retention", "7d"], /bucket-lease sweep/],
    ]) {
      const refused = await cli(args, env);
      assert.deepEqual([refused.code, message.test(refused.stderr)], [112, true], refused.stderr);
    }
  });
});

// Apart, since it moves this process's clock.
test("a sweep of a SQLite file deletes what has ended", async (t) => {
  const leases = clientOf(newFile());
  await leases.update("code", { keep: "1m" }, increment);
  await leases.update("count", increment);
  const now = Date.now;
  t.mock.method(Date, "now", () => now() + 3 * 3_600_000);
  assert.deepEqual(await leases.sweep(), { seen: 2, deleted: 1 });
  assert.equal((await leases.inspect("count")).value, 1);
});
