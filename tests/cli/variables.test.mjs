// The library and the command read the environment alike, and refuse what env files leave in it.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { dynamodb, gcs, Leases, memory, s3 } from "bucket-lease";
import { listen } from "../stores/serve.mjs";
import { startMinio } from "../support/servers.mjs";
import { cli, envOf } from "./cli.mjs";

const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const env = envOf(bucket);

/** Stores read the variables as they are made. */
function withVariables(variables, make) {
  const before = process.env;
  process.env = variables;
  try {
    return make();
  } finally {
    process.env = before;
  }
}

/** Where a store would send its first request. Nothing is sent. */
async function originOf(variables, make) {
  let origin;
  const fetch = async (url) => {
    origin = new URL(url).origin;
    return new Response(null, { status: 403 });
  };
  await assert.rejects(new Leases({ store: withVariables(variables, () => make({ fetch })) }).inspect("n"));
  return origin;
}

test("a lease that the library takes through AWS_ENDPOINT_URL excludes the command", async () => {
  const { credentials } = bucket.options;
  const store = withVariables(env, () => s3({ bucket: bucket.name, credentials }));
  const lease = await new Leases({ store }).acquire("shared", { ttl: "5m" });
  assert.equal((await cli(["run", "shared", "--", "true"], env)).code, 113);
  await lease.release();
});

test("each store follows its own variables", async () => {
  const keys = { region: "eu-west-1", credentials: bucket.options.credentials };
  const stores = [(it) => s3({ bucket: "b", ...keys, ...it }), (it) => dynamodb({ table: "table", ...keys, ...it })];
  const origins = (variables) => Promise.all(stores.map((make) => originOf(variables, make)));
  const set = { AWS_ENDPOINT_URL: "http://127.0.0.1:1", AWS_ENDPOINT_URL_DYNAMODB: "http://127.0.0.1:2" };
  assert.deepEqual(await origins(set), Object.values(set));
  assert.deepEqual(await origins({ ...set, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "true" }), [
    "https://b.s3.eu-west-1.amazonaws.com",
    "https://dynamodb.eu-west-1.amazonaws.com",
  ]);
  for (const STORAGE_EMULATOR_HOST of ["127.0.0.1:3", "http://127.0.0.1:3/storage/v1/"]) {
    assert.equal(await originOf({ STORAGE_EMULATOR_HOST }, (it) => gcs({ bucket: "b", ...it })), "http://127.0.0.1:3");
  }
  const given = (it) => gcs({ bucket: "b", endpoint: "http://127.0.0.1:4", token: "token", ...it });
  assert.equal(await originOf({ STORAGE_EMULATOR_HOST: "127.0.0.1:3" }, given), "http://127.0.0.1:4");
});

test("the command follows STORAGE_EMULATOR_HOST, with no credentials", async (t) => {
  const paths = [];
  const server = createServer(({ url }, response) => paths.push(url) && response.writeHead(403).end());
  await cli(["status", "n", "--kind=lease", "--bucket=gs://b"], { STORAGE_EMULATOR_HOST: await listen(t, server) });
  assert.equal(paths[0].split("?")[0], "/b/bucket-lease/leases/n.json");
});

test("a prefix with an env file's leftovers is INVALID, and names the cause", () => {
  for (const [cause, ...prefixes] of [
    [/quotes/, '"app/"', "'app'", '"app"/', "“app/”", 'app/"'],
    [/comment/, "app/ # mine", '"app/" # mine', "app\t#mine", "app/#mine", "# none", "app ; mine"],
    [/not expanded/, `app/$${"{STAGE}"}/`, "$STAGE/", "$(hostname)"],
    [/white space/, "app/ ", " app", "app /", "app/\r", "\ufeffapp", "app\u00a0"],
  ]) {
    for (const prefix of prefixes) {
      assert.throws(() => new Leases({ store: memory(), prefix }), { code: "INVALID", message: cause }, prefix);
    }
  }
  for (const prefix of ["my app/", "c#/", "o'brien/", "price$/"]) new Leases({ store: memory(), prefix });
});

for (const [variables, message, name = "n"] of [
  [{ BUCKET_LEASE_PREFIX: '"app/"' }, /BUCKET_LEASE_PREFIX has quotes/],
  [{ BUCKET_LEASE_PREFIX: "app/ # mine" }, /BUCKET_LEASE_PREFIX has a comment/],
  [{ BUCKET_LEASE_BUCKET: `'${bucket.name}'` }, /BUCKET_LEASE_BUCKET has quotes/],
  [{ AWS_CONFIG_FILE: '"/dev/null"' }, /AWS_CONFIG_FILE has quotes/],
  [{ AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: '"true"' }, /AWS_IGNORE_CONFIGURED_ENDPOINT_URLS has quotes/],
  [{ AWS_ENDPOINT_URL: `${bucket.endpoint}/${bucket.name}/more` }, /past the bucket/],
  [{ BUCKET_LEASE_BUCKET: "dynamodb://table", AWS_ENDPOINT_URL: "", AWS_REGION: "nowhere" }, /AWS_REGION .* not used/],
  [{}, /name has quotes/, '"n"'],
]) {
  test(`run refuses: ${message.source}`, async () => {
    const { code, stdout, stderr } = await cli(["run", name, "--", "echo", "ran"], { ...env, ...variables });
    assert.deepEqual([code, stdout], [112, ""]);
    assert.match(stderr, message);
  });
}
