import assert from "node:assert/strict";
import { cpSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Leases, s3 } from "bucket-lease";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { cli, envOf, json } from "./cli.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const env = envOf(bucket);
const leases = new Leases({ store: s3(bucket.options), label: "\x1b]0;title\x07", timeout: "60s" });

describe("the command line", { concurrency: 2 }, () => {
  for (const [line, message] of [
    ["stauts", /Did you mean status\?/],
    ["--buckte b status", /Did you mean --bucket\?/],
    ["status --kind onse", /choices are lease, once, every, lock/],
    ["status --bucket --json", /needs a value/],
    ["revoke", /Missing required argument 'NAME'/],
    ["ls", /Did you mean status\?/],
    ["help stauts", /Did you mean status\?/],
    ["status --ttl 5s", /Unknown option '--ttl'/],
    ["status --secret-key=hunter2", /Unknown option '--secret-key'\.\n$/],
    ["status -phunter2", /Unknown option '-p'\.\n$/],
    ["status --json=yes", /--json takes no value/],
    ["--kind once status --kind every", /--kind is given twice/],
    ["status --kind \x1b[2J\n", /^[ -~]*'\\u001b\[2J\\u000a'[ -~]*\n$/],
    ["status a b", /Too many arguments/],
    ["run a b -- true", /Give one NAME/],
    ["run -- a true", /Give one NAME/],
    ["run a -x tar --help", /after --/],
    ["run a --tll 5s -- true", /Did you mean --ttl\?/],
    ["status --prefix s3://b/app/", /prefix is a URL.*--bucket b --prefix app\//],
    ["lifecycle --prefix https://host/b/app", /prefix is a URL/],
    ["run a -n -w 5 -- true", /cannot be used with/],
    ["run a -w 5 --wait 5s -- true", /cannot be used with/],
    ["run a -w soon -- true", /-w takes a duration/],
    ["run -n a true", /after --/],
    ["revoke a --token 1e3", /whole number/],
    ["run a --ttl 30 -- true", /write --ttl 30s/],
    ["run a --wait soon -- true", /duration such as/],
    ["run a --ttl 5ms -- true", /from 1 s to 30 days, but is 5 ms\.\n/],
    ["run a tar --version", /after --/],
    ["policy --allow-delete bucket-lease/leases/", /own prefix/],
    ["policy --allow-write reports/*.json", /not a pattern/],
  ]) {
    test(`refuses: ${JSON.stringify(line)}`, async () => {
      const { code, stdout, stderr } = await cli(line.split(" "), env);
      assert.deepEqual([code, stdout], [112, ""]);
      assert.match(stderr, message);
    });
  }

  test("help has every command and option that the manual uses", async () => {
    const commands = (await cli(["--help"])).stdout.match(/(?<=^ {2})[a-z]+(?= \[options\])/gm);
    const pages = globSync(["README.md", "docs/*.md"], { cwd: ROOT }).map((page) => readFileSync(join(ROOT, page)));
    const uses = Array.from(pages.join("").matchAll(/(?:npx |`|^|\* +)bucket-lease ([a-z]+)(.*?)(?= -- |[`>#]|$)/gm));
    assert.ok(uses.length > 10);
    for (const [use, name] of uses) assert.ok(commands.includes(name), use);
    for (const name of commands) {
      const { stdout } = await cli([name, "--help"]);
      assert.ok(stdout.startsWith(`Usage: bucket-lease ${name}`));
      const flags = uses.flatMap(([, used, rest]) => (used === name && rest.match(/--[a-z-]+/g)) || []);
      for (const flag of flags) assert.match(stdout, new RegExp(`^ {2}(-., )?${flag} `, "m"));
    }
    assert.equal(
      (await cli(["--version"])).stdout,
      `${JSON.parse(readFileSync(join(ROOT, "package.json"))).version}\n`,
    );
  });

  test("options may come before the command, a name after --, and errors as JSON", async () => {
    await leases.once("--odd", {}, () => 1);
    const found = await cli(["--kind", "once", "--json", "status", "--", "--odd"], env);
    assert.equal(JSON.parse(found.stdout).name, "--odd");
    assert.equal((await json(["status", "--kind=once", "--starts-with=--o"], env)).length, 1);
    const { code, stderr } = await cli(["--json", "status", "--bogus"], env);
    assert.deepEqual([code, JSON.parse(stderr).code], [112, "INVALID"]);
  });

  test("status escapes what it found in the bucket, and JSON gives it back exactly", async () => {
    const name = "odd\n\x1b[2J\u009b\u202e";
    await (await leases.acquire(name, { ttl: "1h", autoRenew: false, info: name })).setValue({ name });
    for (const args of [[name], ["--starts-with=odd"], [name, "--json"], ["--json"]]) {
      const { code, stdout } = await cli(["status", ...args], env);
      assert.equal(code, 0);
      assert.ok(stdout.includes("odd\\n\\u001b[2J\\u009b\\u202e"), stdout);
      assert.doesNotMatch(stdout, /[^\n -~]/);
    }
    assert.deepEqual((await json(["status", "--starts-with=odd"], env))[0].value, { name });
  });

  test("revoke fences only the term that --token names", async () => {
    const lease = await leases.acquire("stuck", { ttl: "1h", autoRenew: false });
    assert.equal((await cli(["revoke", "stuck", `--token=${lease.token - 1}`], env)).code, 1);
    await lease.setValue(1);
    assert.equal((await json(["revoke", "stuck", `--token=${lease.token}`], env)).revoked, true);
    await assert.rejects(lease.setValue(2), { code: "LOST" });
  });

  test("revoke --abandon-commit drops a commit that cannot be published", async (t) => {
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    proxy.rule({ method: "PUT", key: /^out/, answer: 403 });
    const lease = await new Leases({ store: s3(proxy.options) }).acquire("blocked", { autoRenew: false });
    await assert.rejects(lease.commit([{ key: "out", body: "x" }]), { committed: true });
    assert.equal((await cli(["revoke", "blocked", "--abandon-commit"], env)).code, 0);
    assert.equal((await leases.inspect("blocked")).publishing, false);
  });

  test("forget lets a key run again, and a wrong kind gets a hint", async () => {
    await leases.once("mail", {}, () => 1);
    const { code, stdout } = await cli(["status", "mail", "--kind=every"], env);
    assert.deepEqual([code, /--kind once/.test(stdout)], [1, true]);
    assert.equal((await cli(["forget", "mail"], env)).code, 0);
    assert.deepEqual(await leases.once("mail", {}, () => 2), { ran: true, result: 2 });
  });

  test("status reads each other kind once, to find a job and to give a hint", async (t) => {
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    assert.equal((await cli(["status", "absent"], envOf(proxy))).code, 1);
    const reads = (kind) => proxy.count({ key: new RegExp(`/${kind}/absent\\.json$`) });
    assert.deepEqual([reads("once"), reads("every")], [1, 1]);
  });

  test("each kind of failure has its exit code, and AWS_REGION does not apply to --endpoint", async (t) => {
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    const regional = { ...env, AWS_REGION: "eu-west-3" };
    await cli(["status", "a"], { ...regional, AWS_ENDPOINT_URL_S3: proxy.endpoint });
    await cli(["status", "b", `--endpoint=${proxy.endpoint}`], regional);
    assert.match(proxy.requests({ key: "/a.json" })[0].headers.authorization, /eu-west-3/);
    assert.match(proxy.requests({ key: "/b.json" })[0].headers.authorization, /us-east-1/);
    proxy.outage(true);
    assert.equal((await cli(["status", "--timeout=200ms"], envOf(proxy))).code, 115);
    assert.equal((await cli(["status"], { ...env, AWS_SECRET_ACCESS_KEY: "wrong" })).code, 117);
    const { code, stderr } = await cli(["status", "--bucket=absent", "--json"], env);
    assert.deepEqual([code, JSON.parse(stderr).code], [118, "MISCONFIGURED"]);
  });

  test("a region in capitals is AWS's, but is kept for another store", async (t) => {
    const partition = async (args, env) => (await json(["policy", "--bucket=b", ...args], env)).Statement[1].Resource;
    assert.deepEqual(await partition(["--region=CN-NORTH-1"]), ["arn:aws-cn:s3:::b"]);
    assert.deepEqual(await partition([], { AWS_REGION: "US-GOV-WEST-1" }), ["arn:aws-us-gov:s3:::b"]);
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    await cli(["status", "a", "--region=RegionOne"], envOf(proxy));
    assert.match(proxy.log[0].headers.authorization, /\/RegionOne\//);
  });

  test("a profile gives keys and endpoint, through the SDK in the user's project", async (t) => {
    const home = mkdtempSync(join(tmpdir(), "bucket-lease-cli-"));
    t.after(() => rmSync(home, { recursive: true }));
    mkdirSync(join(home, "dist"));
    for (const file of ["package.json", "dist/cli.js", "dist/index.js", "dist/node.js"])
      cpSync(join(ROOT, file), join(home, file));
    const files = { AWS_CONFIG_FILE: join(home, "config"), AWS_SHARED_CREDENTIALS_FILE: join(home, "keys") };
    const keys = `aws_access_key_id = ${env.AWS_ACCESS_KEY_ID}\naws_secret_access_key = ${env.AWS_SECRET_ACCESS_KEY}`;
    writeFileSync(files.AWS_SHARED_CREDENTIALS_FILE, `[local]\n${keys}\n`);
    const services = `[services mine]\ns3 =\n  endpoint_url = ${bucket.endpoint}\n`;
    writeFileSync(files.AWS_CONFIG_FILE, `[profile local]\nservices = mine\n${services}`);
    const status = (cwd, ...args) =>
      cli(["status", `--bucket=${bucket.name}`, ...args], files, { script: join(home, "dist/cli.js"), cwd });

    assert.equal((await status(ROOT, "--profile=local")).code, 0);
    assert.equal((await status(ROOT, "--profile=local", "--sdk-chain")).code, 0);
    assert.equal((await status(home, "--profile=local")).code, 0);
    assert.match(
      (await status(home, "--profile=local", "--sdk-chain")).stderr,
      /npm install @aws-sdk\/credential-providers/,
    );
    assert.match((await status(ROOT, `--endpoint=${bucket.endpoint}`)).stderr, /There are no credentials/);
  });
});
