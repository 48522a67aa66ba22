import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, describe, test } from "node:test";
import { startProxy } from "../support/proxy.mjs";
import { startGarage, startMinio, startSeaweed } from "../support/servers.mjs";
import { cli, doctor, envOf, json } from "./cli.mjs";

const minio = await startMinio();
after(() => minio.stop());

async function proxied(t, ...rules) {
  const bucket = await minio.newBucket();
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  for (const rule of rules) proxy.rule(rule);
  return { bucket, proxy, env: envOf(proxy) };
}

describe("doctor", { concurrency: 3 }, () => {
  test("passes SeaweedFS, which honours every condition", async (t) => {
    const seaweed = await startSeaweed();
    t.after(() => seaweed.stop());
    const bucket = await seaweed.newBucket();
    const report = await doctor(envOf(bucket));
    assert.equal(report.code, 0, report.stdout);
    for (const name of ["races", "if-match-missing", "if-match-delete", "copy"])
      assert.equal(report[name].status, "ok");
    assert.deepEqual(
      (await bucket.keys()).filter((key) => !key.endsWith("/")),
      [],
    );
  });

  test("fails Garage, and says what to do", async (t) => {
    const garage = await startGarage();
    t.after(() => garage.stop());
    const bucket = await garage.newBucket();
    const { code, stdout } = await cli(["doctor", "--timeout=60s"], envOf(bucket));
    assert.equal(code, 1);
    assert.match(stdout, /FAIL +if-none-match[\s\S]*-> Do not use this store[\s\S]*This cannot see:/);
    assert.match(stdout, /Failed: if-none-match, if-match, races/);
    assert.deepEqual(await bucket.keys(), []);
  });

  test("passes MinIO under the printed policy, warns of its gaps, and leaves nothing", async () => {
    const bucket = await minio.newBucket();
    const prefix = "--prefix=my app/é+x";
    const user = await minio.newUser(await json(["policy", prefix], envOf(bucket)));
    const report = await doctor(envOf(bucket, user), prefix);
    assert.equal(report.code, 0, report.stdout);
    assert.deepEqual(
      report.checks.filter(({ status }) => status !== "ok").map(({ check, status }) => `${status} ${check}`),
      ["warn if-match-missing", "warn if-match-delete", "warn copy", "unknown lifecycle"],
    );
    assert.deepEqual(await bucket.keys(), []);
  });

  test("finds a store that checks conditions but lets racers through, with skewed clocks", async (t) => {
    const date = new Date(Date.now() + 600_000).toUTCString();
    const rules = [
      { key: "/race-", stripConditions: true },
      { key: "/clock", replyHeaders: { date } },
    ];
    assert.deepEqual((await doctor((await proxied(t, ...rules)).env)).failed, ["races", "clock"]);
  });

  test("fails a stale listing, and a check that got no answer", async (t) => {
    const empty = { status: 200, body: "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>" };
    const stale = { when: ({ query }) => query.has("list-type"), answer: empty };
    const report = await doctor((await proxied(t, stale, { key: "/race-", method: "PUT", answer: 500 })).env);
    assert.deepEqual(report.failed, ["races", "listing"]);
    assert.match(report.races.message, /could not be tested/);
  });

  test("passes a store that takes one write a second", async (t) => {
    const { proxy, bucket, env } = await proxied(t);
    proxy.limitWrites();
    assert.deepEqual((await doctor(env)).failed, []);
    assert.deepEqual(await bucket.keys(), []);
  });

  test("finds public records, a rule that expires them, and versions that pile up", async () => {
    const bucket = await minio.newBucket();
    const path = `local/${bucket.name}`;
    await bucket.put("bucket-lease/leases/a.json", "{}");
    await minio.mc("version", "enable", path);
    await minio.mc("anonymous", "set", "download", `${path}/bucket-lease/leases`);
    await minio.mc("ilm", "rule", "add", "--expire-days=9", "--prefix=bucket", path);
    const report = await doctor(envOf(bucket));
    assert.deepEqual(report.failed, ["public-access", "lifecycle"]);
    assert.equal(report.versioning.status, "warn");
    assert.doesNotMatch(await (await bucket.fetch("", { query: "versions" })).text(), /doctor/);

    const policy = await json(["policy"], envOf(bucket));
    const Resource = [`arn:aws:s3:::${bucket.name}/bucket-lease/once/*`];
    policy.Statement.push({ Effect: "Deny", Action: ["s3:PutObject"], Resource });
    const limited = await doctor(envOf(bucket, await minio.newUser(policy)));
    assert.deepEqual(limited.failed, ["permissions", "public-access", "lifecycle"]);
    assert.match(limited.permissions.message, /may not write bucket-lease\/once\/\.$/);
  });

  test("reads lifecycle rules in each form that S3 gives them", async (t) => {
    const tag = "<Tag><Key>k</Key><Value>v</Value></Tag>";
    const expire = "<Expiration><Days>1</Days></Expiration>";
    const move = (to) => `<Transition><StorageClass>${to}</StorageClass></Transition>`;
    const rules = Object.entries({
      tagged: `<Filter>${tag}</Filter>${expire}`,
      "tagged too": `<Filter><And><Prefix>007</Prefix>${tag}${tag}</And></Filter>${expire}`,
      elsewhere: `<Prefix> 007</Prefix>${expire}`,
      cooled: `<Filter/>${move("STANDARD_IA")}`,
      "a&#38;b": `<Filter><And><Prefix>007</Prefix></And></Filter>${move("STANDARD_IA")}${move("GLACIER")}`,
    }).map(([id, rest]) => `<Rule><ID>${id}</ID><Status>Enabled</Status>${rest}</Rule>`);
    const body = `<?xml version="1.0"?>\n<LifecycleConfiguration>${rules.join("\n")}</LifecycleConfiguration>`;
    const { env } = await proxied(t, { when: ({ query }) => query.has("lifecycle"), answer: { status: 200, body } });
    assert.match((await doctor(env, "--prefix=007")).lifecycle.message, /^The rule "a&b" deletes or archives/);
  });

  test("fails an endpoint whose path leads into a bucket, and writes nothing", async () => {
    const [bucket, other] = [await minio.newBucket(), await minio.newBucket()];
    const path = `/${other.name}`;
    const report = await doctor(envOf(bucket), `--endpoint=${bucket.endpoint}${path}`);
    assert.deepEqual([report.code, report.failed], [1, ["connection"]]);
    assert.ok(report.connection.message.includes(`path ${path} leads`), report.connection.message);
    assert.deepEqual([await bucket.keys(), await other.keys()], [[], []]);
  });

  test("accepts a store that serves its API under a path", async (t) => {
    const server = createServer(({ method, url }, response) => {
      if (url.includes("list-type")) response.end("<ListBucketResult></ListBucketResult>");
      else if (method === "GET") response.writeHead(404).end("<Error><Code>NoSuchKey</Code></Error>");
      else response.writeHead(418).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const endpoint = `http://127.0.0.1:${server.address().port}/storage/v1/s3`;
    const report = await doctor(envOf({ options: { bucket: "storage", endpoint } }, minio.credentials));
    assert.match(report.connection.message, /A write under .* got 418/);
  });

  test("names https:// to a port that speaks HTTP", async () => {
    const bucket = await minio.newBucket();
    const report = await doctor(envOf(bucket), `--endpoint=${bucket.endpoint.replace("http:", "https:")}`);
    assert.match(report.connection.message, /does not speak TLS, so use http:/);
  });

  test("passes a policy that demands conditions only if it exempts pending/", async (t) => {
    const unconditional = ({ method, headers }) =>
      method !== "GET" && !headers["if-match"] && !headers["if-none-match"];
    const strict = await doctor((await proxied(t, { when: unconditional, answer: 403 })).env);
    assert.match(strict.connection.fix, /must exempt pending\//);
    const exempting = { when: unconditional, key: (key) => !key.includes("/pending/"), answer: 403 };
    const report = await doctor((await proxied(t, exempting)).env);
    assert.deepEqual([report.failed, report.permissions.status, report["record-deletes"].status], [[], "ok", "warn"]);
  });

  test("names wrong keys without showing them", async () => {
    const env = { ...envOf(await minio.newBucket()), AWS_SECRET_ACCESS_KEY: "not-the-secret" };
    const report = await doctor(env);
    assert.deepEqual([report.code, report.failed], [1, ["connection"]]);
    assert.match(report.connection.message, /refused the credentials/);
    assert.doesNotMatch(report.stdout, new RegExp(`not-the-secret|${env.AWS_ACCESS_KEY_ID}`));
  });
});
