// set, take, erase and sweep, and what --retention does to the other commands.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, describe, test } from "node:test";
import { dynamodb, Leases, s3 } from "bucket-lease";
import { openBucket } from "../support/bucket.mjs";
import { spawnProgram } from "../support/children.mjs";
import { startDynalite } from "../support/dynalite.mjs";
import { startMinio } from "../support/servers.mjs";
import { CLEAN_ENV, CLI, cli, doctor, envOf, json } from "./cli.mjs";

const [minio, dynalite] = await Promise.all([startMinio(), startDynalite()]);
after(() => Promise.all([minio.stop(), dynalite.stop()]));
const bucket = await minio.newBucket();
const env = envOf(bucket);
const leases = new Leases({ store: s3(bucket.options), timeout: "60s" });

describe("lifetimes at the command line", { concurrency: 3 }, () => {
  for (const [args, message, variables] of [
    [["set", "n", "hunter2"], /^(?!.*hunter2).*not JSON.*double quotes/],
    [["set", "n", "12345678901234567890"], /would be rounded/],
    [
      ["set", "n", "1", "--keep=2d"],
      /--keep is longer than this client's --retention/,
      { BUCKET_LEASE_RETENTION: " 1 day\r" },
    ],
    [["sweep"], /write BUCKET_LEASE_RETENTION=7d\./, { BUCKET_LEASE_RETENTION: "7" }],
    [["lifecycle", "--retention=1h"], /from 1 day/],
    [["lifecycle", "--retention=7d", "--once-days=3"], /Remove --once-days/],
  ]) {
    test(`refuses: ${args.join(" ")}`, async () => {
      const { code, stdout, stderr } = await cli(args, { ...env, ...variables });
      assert.deepEqual([code, stdout], [112, ""]);
      assert.match(stderr, message);
    });
  }

  test("status shows the end that set gave, which --no-extend keeps", async () => {
    await cli(["set", "window", "1", "--keep=1h"], env);
    const { valueExpiresAt } = await leases.inspect("window");
    await cli(["set", "window", ' {"a": 2}\r\n', "--keep=1d", "--no-extend"], env);
    const ends = valueExpiresAt.toJSON().replace(/\.\d+/, "");
    assert.match((await cli(["status", "window"], env)).stdout, new RegExp(`value +{"a":2}\nends +${ends}\n`));
  });

  test("take prints a value once, escaped and with all its digits", async () => {
    await leases.update("code", () => ["\u202e", 7]);
    const key = "bucket-lease/leases/code.json";
    await bucket.put(key, (await bucket.text(key)).replace(",7]", ",12345678901234567891]"));
    const first = await cli(["take", "code"], env);
    assert.deepEqual([first.code, first.stdout], [0, '["\\u202e",12345678901234567891]\n']);
    const second = await cli(["take", "code"], env);
    assert.deepEqual([second.code, second.stdout], [1, ""]);
    await leases.update("code", () => null);
    assert.deepEqual(await json(["take", "code"], env), { name: "code", taken: true, value: null });
  });

  test("erase takes one kind, or all", async () => {
    await leases.update("ann", () => 1);
    await leases.once("ann", {}, () => 1);
    assert.deepEqual(await json(["erase", "ann", "--kind=lock"], env), { name: "ann", kind: "lock", erased: true });
    assert.equal((await leases.inspect("ann", { kind: "once" })).value, 1);
    assert.deepEqual([(await cli(["erase", "ann"], env)).code, (await cli(["erase", "ann"], env)).code], [0, 1]);
  });

  test("sweep counts, shows progress only at a terminal, and is refused on MinIO", async (t) => {
    const table = new Leases({ store: dynamodb(dynalite.options) });
    for (const name of ["old", "young"]) await table.withLease(name, () => {});
    const [TableName, Key] = ["leases", { pk: { S: "bucket-lease" }, sk: { S: "bucket-lease/leases/old.json" } }];
    const { Item } = await dynalite.send("GetItem", { TableName, Key });
    const earlier = (text) => text.replace(/\b\d{13}\b/g, (ms) => ms - 7_200_000);
    const aged = { body: { S: earlier(Item.body.S) }, written_at: { N: earlier(Item.written_at.N) } };
    await dynalite.send("PutItem", { TableName, Item: { ...Item, ...aged } });

    const onTable = envOf({ options: { ...dynalite.options, bucket: "dynamodb://leases" } });
    const { stdout, stderr } = await cli(["sweep", "--dry-run"], onTable);
    assert.deepEqual([stdout, stderr], ["Would delete 1 of 2 records.\n", ""]);
    assert.deepEqual(await json(["sweep", "--starts-with=y"], onTable), { seen: 1, deleted: 0, dryRun: false });
    const args = ["-qec", `"${process.execPath}" "${CLI}" sweep`, "/dev/null"];
    const terminal = await spawnProgram(t, "script", { args, env: { ...CLEAN_ENV, ...onTable } }).exited;
    assert.match(terminal.stdout, /\rDeleted 1 of 2 records so far\r +\rDeleted 1 of 2 records\.\r\n$/);
    assert.equal(await table.inspect("old"), null);
    assert.equal((await cli(["sweep"], env)).code, 118);
  });

  test("--allow-sweep lets records be deleted, and nothing outside the prefix", async () => {
    const credentials = await minio.newUser(await json(["policy", "--allow-sweep"], env));
    const user = openBucket({ ...bucket.options, credentials });
    for (const folder of ["leases", "once", "every"]) await user.delete(`bucket-lease/${folder}/unused.json`);
    await assert.rejects(user.delete("elsewhere.json"), /403/);
    const { Statement } = await json(["policy", "--allow-sweep", "--allow-delete=*"], env);
    assert.ok(Statement.every(({ Effect }) => Effect === "Allow"));
  });

  test("doctor accepts the rule that lifecycle prints for a retention, and fails it for a longer one", async () => {
    const temporary = await minio.newBucket();
    const { stdout: body } = await cli(["lifecycle", "--retention=6d12h", "--format=xml"]);
    const headers = { "content-md5": createHash("md5").update(body).digest("base64") };
    assert.equal((await temporary.fetch("", { method: "PUT", query: "lifecycle", headers, body })).status, 200);
    // These may not read the rules, and go by what the store says of each object.
    const limited = await minio.newUser(await json(["policy"], envOf(temporary)));
    for (const keys of [minio.credentials, limited]) {
      assert.equal((await doctor(envOf(temporary, keys), "--retention=7d")).lifecycle.status, "ok");
      assert.deepEqual((await doctor(envOf(temporary, keys), "--retention=9d")).failed, ["lifecycle"]);
    }
  });

  test("lifecycle prints each store's rule for the whole prefix", async () => {
    const args = (bucket) => ["lifecycle", "--retention=7d", "--prefix=tmp", `--bucket=${bucket}`];
    const [r2] = (await json([...args("data"), "--format=wrangler"])).rules;
    assert.deepEqual([r2.conditions.prefix, r2.deleteObjectsTransition.condition.maxAge], ["tmp/", 604_800]);
    const [{ definition }] = (await json(args("az://data"))).rules;
    assert.deepEqual(definition.filters.prefixMatch, ["data/tmp/"]);
    assert.deepEqual(definition.actions.baseBlob, { delete: { daysAfterModificationGreaterThan: 7 } });
    assert.deepEqual((await json(args("gs://data"))).rule[0].condition, {
      age: 7,
      isLive: true,
      matchesPrefix: ["tmp/"],
    });
    assert.equal(
      (await cli([...args("dynamodb://data"), "--region=eu-west-1"])).stdout,
      "aws dynamodb update-time-to-live --table-name data --time-to-live-specification " +
        "Enabled=true,AttributeName=expires_at --region eu-west-1\n",
    );
  });
});
