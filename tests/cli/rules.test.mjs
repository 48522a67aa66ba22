import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { after, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { openBucket } from "../support/bucket.mjs";
import { spawnProgram } from "../support/children.mjs";
import { startMinio } from "../support/servers.mjs";
import { cli, doctor, envOf, json } from "./cli.mjs";

const minio = await startMinio();
after(() => minio.stop());

async function useEverything(options) {
  const leases = new Leases({ store: s3(options), timeout: "60s" });
  const headers = {
    contentType: "a/b",
    cacheControl: "no-cache",
    contentDisposition: "inline",
    metadata: { by: "me" },
  };
  await leases.withLease("job", async (lease) => {
    await lease.commit([
      { key: "out/a", body: "a", ...headers },
      { key: "tmp/b", body: "b" },
    ]);
    await lease.commit([
      { key: "out/z", body: "z", contentEncoding: "identity" },
      { key: "tmp/b", retire: true },
    ]);
  });
  await leases.once("key", {}, () => 1);
  assert.ok(await leases.forget("key"));
  assert.ok((await leases.every("tick", "1h", {}, () => 1)).ran);
  assert.equal(await leases.refresh("cache", { fresh: () => true }, () => 2), 2);
  await leases.objects.update("out/count", () => "1");
  await leases.objects.update("out/count", () => "2");
  await leases.acquire("stuck", { autoRenew: false });
  assert.ok(await leases.revoke("stuck"));
  assert.equal((await Array.fromAsync(leases.list())).length, 3);
}

test("the policy is enough for leases, tasks and commits, and allows no other delete or write", async () => {
  const bucket = await minio.newBucket();
  const policy = await json(["policy", "--allow-write=out/", "--allow-delete=tmp/*"], envOf(bucket));
  const options = { ...bucket.options, credentials: await minio.newUser(policy) };
  await useEverything(options);
  const keys = await bucket.keys();
  assert.deepEqual(
    keys.filter((key) => /^(out|tmp)|pending/.test(key)),
    ["out/a", "out/count", "out/z"],
  );
  const user = openBucket(options);
  for (const key of keys) await assert.rejects(user.delete(key), /403/, key);
  await assert.rejects(user.put("elsewhere", "x"), /403/);

  const wide = await minio.newUser(await json(["policy", "--allow-delete=*"], envOf(bucket)));
  const sweeper = openBucket({ ...bucket.options, credentials: wide });
  await sweeper.delete("out/a");
  for (const record of ["leases/job.json", "once/key.json"]) {
    await assert.rejects(sweeper.delete(`bucket-lease/${record}`), /403/);
  }
});

test("under the policy, forget deletes a response's object, and an update keeps tags", async () => {
  const bucket = await minio.newBucket();
  const credentials = await minio.newUser(await json(["policy", "--allow-write=out/"], envOf(bucket)));
  const user = openBucket({ ...bucket.options, credentials });
  const leases = new Leases({ store: s3(user.options), timeout: "60s" });
  const request = new Request("http://shop.test/", { method: "POST", headers: { "idempotency-key": "k" } });
  await idempotent(leases, request, { scope: "ann" }, () => new Response(new Uint8Array(200_000)));
  const [body, record] = await bucket.keys("bucket-lease/once/");
  assert.match(body, /\.body$/);
  await json(["forget", (await bucket.json(record)).name], envOf(user));
  assert.deepEqual(await bucket.keys("bucket-lease/once/"), [record]);

  await bucket.put("out/tagged", "old", { "x-amz-tagging": "team=a" });
  await leases.objects.update("out/tagged", () => "new");
  assert.match(await (await bucket.fetch("out/tagged", { query: "tagging" })).text(), /<Key>team</);
});

test("the policy follows the partition and the kind of bucket, and takes a prefix literally", async () => {
  const { Statement } = await json(["policy", "--bucket=s3://b/", "--region=cn-north-1", "--prefix=a*"]);
  assert.match(Statement[0].Resource[0], /^arn:aws-cn:s3:::b\/a\$\{\*\}\/\*$/);
  const directory = await json(["policy", "--bucket=b--use1-az4--x-s3"]);
  assert.deepEqual(directory.Statement[0].Action, ["s3express:CreateSession"]);
});

test("the policy takes the partition from an AWS endpoint's host", async () => {
  for (const [host, partition] of [
    ["bucket.vpce-1a2b-3c4d.s3.us-gov-west-1.vpce.amazonaws.com", "aws-us-gov"],
    ["bucket.vpce-1a2b-3c4d-cn-north-1a.s3.cn-north-1.vpce.amazonaws.com.cn", "aws-cn"],
    ["s3-fips.dualstack.us-gov-east-1.amazonaws.com", "aws-us-gov"],
    ["s3.cn-north-1.example.com", "aws"],
  ]) {
    const { Statement } = await json(["policy", "--bucket=b", `--endpoint=https://${host}`]);
    assert.deepEqual(Statement[1].Resource, [`arn:${partition}:s3:::b`]);
  }
});

test("the policy lets whatever may be deleted be read, as a conditional delete needs", async () => {
  const { Statement } = await json(["policy", "--bucket=b", "--allow-delete=tmp/"]);
  const allowed = (action) =>
    Statement.filter(({ Action }) => Action.includes(action)).flatMap((each) => each.Resource);
  assert.equal(allowed("s3:DeleteObject").length, 3);
  for (const keys of allowed("s3:DeleteObject")) {
    assert.ok(
      allowed("s3:GetObject").some((readable) => keys.startsWith(readable.slice(0, -1))),
      keys,
    );
  }
});

test("a directory bucket gets no CORS rule, and is told what its lifecycle rule needs", async () => {
  const env = { BUCKET_LEASE_BUCKET: "b--use1-az4--x-s3" };
  const cors = await cli(["cors"], env);
  assert.deepEqual([cors.code, cors.stdout, /has no CORS/.test(cors.stderr)], [112, "", true]);
  const { stdout, stderr } = await cli(["lifecycle", "--json"], env);
  assert.equal(JSON.parse(stdout).Rules.length, 1);
  assert.match(JSON.parse(stderr).message, /s3express:CreateSession.*lifecycle\.s3\.amazonaws\.com/);
});

test("the CORS rule covers every header that the library sends or reads", async () => {
  const args = ["cors", "--origin=https://app.example:443/page", "--metadata=by", "--write-header=x-team:a"];
  const [rule] = (await json(args)).CORSRules;
  assert.deepEqual(rule.AllowedOrigins, ["https://app.example"]);
  // HEAD is sent only for an archived object.
  assert.deepEqual(rule.AllowedMethods, ["GET", "HEAD", "PUT", "DELETE"]);
  // Safari can add this one itself, and then asks whether it is allowed.
  const sent = new Set(["pragma"]);
  const read = new Set();
  await useEverything({
    ...(await minio.newBucket()).options,
    writeHeaders: { "x-team": "a" },
    async fetch(url, init) {
      assert.ok(rule.AllowedMethods.includes(init.method));
      for (const name of Object.keys(init.headers)) sent.add(name);
      const response = await fetch(url, init);
      for (const name of response.headers.keys()) if (name.startsWith("x-amz-meta-")) read.add(name);
      return response;
    },
  });
  // The source also names the headers that only other stores call for.
  const folders = ["s3/", "http/"].map((name) => new URL(`../../src/backends/${name}`, import.meta.url));
  const files = folders.flatMap((folder) => readdirSync(folder).map((name) => new URL(name, folder)));
  for (const file of files.filter(({ pathname }) => pathname.endsWith(".rs"))) {
    const source = readFileSync(file, "utf8").replace(/^\s*\/\/.*/gm, "");
    for (const [, name] of source.matchAll(/\.add\("([\w-]+)"/g)) sent.add(name);
    for (const [, name] of source.matchAll(/\bheader\("([\w-]+)"\)/g)) read.add(name);
  }
  assert.ok(sent.has("x-amz-checksum-sha256") && sent.has("if-match") && read.has("x-amz-expiration"));
  const beyond = (names, known) => [...names].filter((name) => !known.some((each) => each.toLowerCase() === name));
  // A browser sets the first two itself, and always shows the last three.
  assert.deepEqual(beyond(sent, [...rule.AllowedHeaders, "accept-encoding", "host"]), []);
  assert.deepEqual(beyond(read, [...rule.ExposeHeaders, "cache-control", "content-type", "last-modified"]), []);

  assert.deepEqual(await json([...args, "--format=console"]), [rule]);
  const allowed = { origins: rule.AllowedOrigins, methods: rule.AllowedMethods, headers: rule.AllowedHeaders };
  assert.deepEqual(await json([...args, "--format=wrangler"]), {
    rules: [{ allowed, exposeHeaders: rule.ExposeHeaders, maxAgeSeconds: 3600 }],
  });
});

const APPLY = {
  async xml(_, bucket, body) {
    const headers = { "content-md5": createHash("md5").update(body).digest("base64") };
    const response = await bucket.fetch("", { method: "PUT", query: "lifecycle", headers, body });
    assert.equal(response.status, 200, await response.text());
  },
  async aws(t, bucket, body) {
    const { accessKeyId, secretAccessKey } = minio.credentials;
    const env = { MC_HOST_local: minio.endpoint.replace("//", `//${accessKeyId}:${secretAccessKey}@`) };
    const args = ["--config-dir", `${minio.directory}/mc`, "ilm", "import", `local/${bucket.name}`];
    const mc = spawnProgram(t, "mc", { args, env });
    mc.process.stdin.end(body);
    assert.equal((await mc.exited).code, 0, mc.output.stderr);
  },
};

for (const [format, apply] of Object.entries(APPLY)) {
  test(`the lifecycle rules, as ${format}, touch only once keys and old versions`, async (t) => {
    const bucket = await minio.newBucket();
    await minio.mc("version", "enable", `local/${bucket.name}`);
    await apply(t, bucket, (await cli(["lifecycle", `--format=${format}`, "--prefix=a&b"])).stdout);
    const expiring = [];
    for (const key of ["a&b/once/k", "a&b/leases/k", "a&b/every/k", "a&b/pending/k", "a&b/check.json", "once/k"]) {
      if ((await bucket.fetch(key, { method: "PUT", body: "x" })).headers.has("x-amz-expiration")) expiring.push(key);
    }
    assert.deepEqual(expiring, ["a&b/once/k"]);
    const report = await doctor(envOf(bucket), "--prefix=a&b");
    assert.deepEqual([report.lifecycle.status, report.versioning.status], ["ok", "ok"]);
  });
}

test("Wrangler's lifecycle rule counts seconds", async () => {
  const { rules } = await json(["lifecycle", "--format=wrangler", "--once-days=2"]);
  const deleteObjectsTransition = { condition: { type: "Age", maxAge: 172_800 } };
  const conditions = { prefix: "bucket-lease/once/" };
  assert.deepEqual(rules, [{ id: "bucket-lease-once", enabled: true, conditions, deleteObjectsTransition }]);
});
