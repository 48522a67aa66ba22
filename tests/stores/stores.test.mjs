// Azure, Google and DynamoDB through the npm package and the command, on their emulators.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { AwsV4Signer } from "aws4fetch";
import { azure, dynamodb, gcs, Leases } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { withWriter } from "bucket-lease/zarr";
import { slice } from "zarrita";
import { cells, line } from "../api/zarr/support.mjs";
import { cli, doctor, json } from "../cli/cli.mjs";
import { startAzurite } from "../support/azurite.mjs";
import { startDynalite } from "../support/dynalite.mjs";
import { startGoogle } from "../support/google/index.mjs";
import { sleep } from "../support/wait.mjs";
import { certificate } from "./support.mjs";

// Azurite takes bearer tokens only over TLS.
const folder = mkdtempSync(join(tmpdir(), "bucket-lease-stores-"));
const [tls, files] = [certificate({ after }, "IP:127.0.0.1"), { key: join(folder, "key"), cert: join(folder, "cert") }];
for (const name of ["key", "cert"]) writeFileSync(files[name], tls[name]);
const [azurite, google, dynalite] = await Promise.all([
  startAzurite(files),
  startGoogle({ pageSize: 2 }),
  startDynalite(),
]);
const agent = new Agent({ ca: tls.cert });
after(async () => {
  await Promise.all([azurite.stop(), google.stop(), dynalite.stop()]);
  rmSync(folder, { recursive: true });
});

const { container, endpoint, accountKey } = azurite.options;
const connectionString = `AccountName=${azurite.account};AccountKey=${accountKey};BlobEndpoint=${endpoint};`;
const onAzure = (settings) => azure({ container, transport: nodeHttp({ agent }), ...settings });
let lastPrefix = 0;
const client = (store, more) => new Leases({ store, prefix: `p${++lastPrefix}`, timeout: "60s", ...more });
const takesLease = async (store) => assert.equal((await client(store).acquire("a", { autoRenew: false })).held, true);

/** Azurite reads a token's claims, and does not check its signature. */
function azureToken(lifeSeconds) {
  const now = Math.floor(Date.now() / 1000);
  const claims = {
    aud: "https://storage.azure.com",
    iss: "https://sts.windows.net/t/",
    iat: now - 99,
    nbf: now - 99,
    exp: now + lifeSeconds,
  };
  return [{ alg: "HS256", typ: "JWT" }, claims, "signature"]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
}

/** Also checks that neither the error, nor an event, nor the store shows any of `secrets`. */
async function refused(store, code, message, secrets = [], timeout = "60s") {
  const events = [];
  const leases = client(store, { timeout, onEvent: (event) => events.push(event) });
  const error = await leases.acquire("a").then(assert.fail, (error) => error);
  assert.equal(error.code, code, error.message);
  assert.match(error.message, message);
  const shown = inspect([error, events, store, leases], { depth: 9, showHidden: true });
  for (const secret of secrets)
    for (const form of [secret, encodeURIComponent(secret)]) assert.ok(!shown.includes(form), shown);
}

describe("Azure", { concurrency: true }, () => {
  test("takes a connection string, a key, a SAS and a token", async () => {
    const sas = azurite.sas();
    await takesLease(onAzure({ connectionString }));
    await takesLease(onAzure({ connectionString: `BlobEndpoint=${endpoint};SharedAccessSignature=${sas}` }));
    for (const proof of [{ accountKey }, { sas }, { token: azureToken(600) }])
      await takesLease(onAzure({ endpoint, ...proof }));
    await takesLease(onAzure({ endpoint: `${endpoint}/${container}?${sas}` }));
  });

  test("names a wrong key, SAS, token or container, and shows no secret", async () => {
    const wrongKey = Buffer.from("not the account's key").toString("base64");
    await refused(onAzure({ endpoint, accountKey: wrongKey }), "DENIED", /account key, SAS or token/, [wrongKey]);
    const sigOf = (sas) => [new URLSearchParams(sas).get("sig")];
    const [expired, readOnly, whole] = [azurite.sas("rwdl", "2020-01-01T00:00:00Z"), azurite.sas("rl"), azurite.sas()];
    await refused(onAzure({ endpoint, sas: expired }), "DENIED", /has not expired/, sigOf(expired));
    await refused(
      onAzure({ endpoint, sas: readOnly }),
      "DENIED",
      /write permission .* container "leases"/,
      sigOf(readOnly),
    );
    const token = azureToken(-9);
    await refused(onAzure({ endpoint, token }), "DENIED", /has not expired/, [token]);
    await refused(onAzure({ connectionString, container: "absent" }), "MISCONFIGURED", /container "absent" does not/, [
      accountKey,
    ]);
    // Deno's fetch, for one, quotes the URL.
    const fetch = (url) => Promise.reject(new TypeError(`error sending request for url (${url})`));
    await refused(
      azure({ container, endpoint, sas: whole, fetch }),
      "UNAVAILABLE",
      /error sending/,
      sigOf(whole),
      "300ms",
    );
  });

  test("refuses before the commit point a key that is archived, leased or has snapshots", async () => {
    const leases = client(onAzure({ connectionString }));
    const lease = await leases.acquire("a", { autoRenew: false });
    for (const [key, query, headers, change, message] of [
      ["archived", "tier", { "x-ms-access-tier": "Archive" }, { body: "new" }, /is archived/],
      [
        "leased",
        "lease",
        { "x-ms-lease-action": "acquire", "x-ms-lease-duration": "-1" },
        { body: "new" },
        /own leases/,
      ],
      ["snapped", "snapshot", {}, { delete: true }, /has snapshots/],
    ]) {
      await leases.objects.create(key, "old");
      await azurite.send("PUT", `${container}/${key}?comp=${query}`, headers);
      const commit = lease.commit(
        [
          { key: "beside", body: "new" },
          { key, ...change },
        ],
        { value: 1 },
      );
      await assert.rejects(commit, { code: "INVALID", message });
    }
    assert.deepEqual([await leases.objects.read("beside"), (await leases.inspect("a")).value], [null, undefined]);
    await lease.commit([
      { key: "archived", delete: true },
      { key: "snapped", body: "new" },
    ]);
    assert.equal(await leases.objects.read("archived"), null);
  });

  test("stores metadata under names that it takes, and keeps another program's", async () => {
    const { objects } = client(onAzure({ connectionString }));
    await azurite.send("PUT", `${container}/named`, { "x-ms-blob-type": "BlockBlob", "x-ms-meta-_own": "1" });
    await objects.update("named", () => "1");
    await objects.create("ours", "1", { metadata: { plain_1: "1", "my-name": "2" } });
    assert.equal((await azurite.send("HEAD", `${container}/named`))["x-ms-meta-_own"], "1");
    const names = Object.keys(await azurite.send("HEAD", `${container}/ours`)).filter((name) =>
      name.startsWith("x-ms-meta-"),
    );
    assert.deepEqual(names.map((name) => name.slice(10)).sort(), [
      "esc_bucket_2dlease_2dwrites",
      "esc_my_2dname",
      "plain_1",
    ]);
  });
});

describe("Google", { concurrency: true }, () => {
  const { credentials, ...place } = google.options;

  test("asks for a token again once the last is refused", async () => {
    google.tokens.add("ya29.new");
    const tokens = ["ya29.old"];
    await takesLease(gcs({ ...place, token: async () => tokens.pop() ?? "ya29.new" }));
    await takesLease(gcs({ ...place, credentials: async () => credentials }));
  });

  test("names a wrong key, token or bucket, and shows no secret", async () => {
    const wrong = { ...credentials, secretAccessKey: "not/the+secret" };
    await refused(gcs({ ...place, credentials: wrong }), "DENIED", /HMAC key/, Object.values(wrong));
    await refused(gcs({ ...place, token: "ya29.wrong" }), "DENIED", /has not expired/, ["ya29.wrong"]);
    await refused(gcs({ ...google.options, bucket: "absent" }), "MISCONFIGURED", /bucket "absent" does not exist/);
    await refused(gcs({ ...place, token: async () => ({ token: "ya29.inside" }) }), "INVALID", /must be a string/, [
      "ya29.inside",
    ]);
    const throwing = () => JSON.parse("ya29.thrown");
    await refused(
      gcs({ ...place, token: throwing }),
      "UNAVAILABLE",
      /^No credentials came in time\. The token provider threw/,
      ["ya29.thrown"],
      "300ms",
    );
    assert.throws(() => gcs({ ...place, token: '{"type":"service_account"}' }), {
      code: "INVALID",
      message: /access token alone/,
    });
  });

  test("reads and commits a public object past the cache", async () => {
    const leases = client(gcs(google.options));
    await leases.objects.create("public/page", "1");
    await leases.objects.update("public/page", () => "2");
    await leases.withLease("site", (lease) => lease.commit([{ key: "public/page", body: "3" }]));
    assert.equal(new TextDecoder().decode((await leases.objects.read("public/page")).body), "3");
  });

  for (const [key, cacheControl] of [
    ["public/bare", undefined],
    ["bare", undefined],
    ["cached", "public, max-age=3600"],
    ["public/uncached", "private, max-age=0"],
  ])
    test(`tells its own Cache-Control from the one that ${key} was given`, async () => {
      const { objects } = client(gcs(google.options));
      await objects.create(key, "1", { cacheControl });
      await objects.update(key, () => "2");
      assert.equal(google.objects.get(key).headers["cache-control"], cacheControl);
      assert.equal((await objects.read(key)).headers.cacheControl, cacheControl);
    });

  test("does not take an object that it unzipped for a plain one", async () => {
    const { objects } = client(gcs(google.options));
    const { version } = await objects.create("zipped", gzipSync("text"), { contentEncoding: "gzip" });
    const refusal = { code: "INVALID", message: /has a Content-Encoding/ };
    await assert.rejects(
      objects.update("zipped", () => "new"),
      refusal,
    );
    await assert.rejects(objects.replace("zipped", version, "new"), refusal);
  });
});

describe("DynamoDB", { concurrency: true }, () => {
  test("signs as aws4fetch does", async () => {
    let checked = 0;
    async function checking(url, init) {
      const { authorization, "accept-encoding": _, ...headers } = init.headers;
      const signed = {
        url,
        method: init.method,
        body: init.body,
        headers,
        datetime: headers["x-amz-date"],
        allHeaders: true,
      };
      const signer = new AwsV4Signer({
        ...signed,
        ...dynalite.options.credentials,
        service: "dynamodb",
        region: "eu-west-1",
      });
      if (authorization === (await signer.authHeader())) checked++;
      return fetch(url, init);
    }
    const store = dynamodb({ ...dynalite.options, region: "eu-west-1", fetch: checking });
    await client(store, { checkStore: false }).acquire("a", { autoRenew: false });
    assert.equal(checked, 2);
  });

  test("names a missing table, and writes nothing to one with other keys", async () => {
    await refused(
      dynamodb({ ...dynalite.options, table: "absent" }),
      "MISCONFIGURED",
      /table "absent" does not exist in us-east-1/,
    );
    await dynalite.createTable("flat", ["pk"]);
    const leases = client(dynamodb({ ...dynalite.options, table: "flat" }), { checkStore: false });
    await assert.rejects(leases.once("a", {}, assert.fail), {
      code: "MISCONFIGURED",
      message: /pk \(partition\) and sk/,
    });
    assert.equal((await dynalite.send("Scan", { TableName: "flat" })).Count, 0);
  });

  test("lists records that take more than one page", async () => {
    const leases = client(dynamodb({ ...dynalite.options, transport: nodeHttp() }));
    const names = ["a", "b", "c", "d", "e", "f"];
    for (const name of names) await leases.update(name, () => '"'.repeat(131_000));
    assert.deepEqual(
      (await Array.fromAsync(leases.list())).map(({ name }) => name),
      names,
    );
  });

  test("gives way to a waiter in another client, by its marker", async () => {
    const targets = new Set();
    const watching = (url, init) => targets.add(init.headers["x-amz-target"].split(".")[1]) && fetch(url, init);
    const [busy, other] = [0, 1].map(() =>
      client(dynamodb({ ...dynalite.options, fetch: watching }), { prefix: "turns" }),
    );
    let served = false;
    const hog = async () => {
      while (!served) await busy.withLease("a", { wait: "1m" }, () => sleep(100));
    };
    const hogs = [hog(), hog()];
    // A turn that it gets by luck, before the busy client has begun, needs no marker.
    try {
      while (!targets.has("DeleteItem")) await other.withLease("a", { wait: "1m" }, () => {}).then(() => sleep(300));
    } finally {
      served = true;
    }
    await Promise.all(hogs);
    assert.deepEqual([...targets].sort(), ["DeleteItem", "GetItem", "PutItem", "Query"]);
  });
});

const keys = (prefix, { credentials }) => ({
  [`${prefix}_ACCESS_KEY_ID`]: credentials.accessKeyId,
  [`${prefix}_SECRET_ACCESS_KEY`]: credentials.secretAccessKey,
});
const STORES = {
  az: {
    open: () => onAzure({ connectionString }),
    env: {
      AZURE_STORAGE_CONNECTION_STRING: `BlobEndpoint=${endpoint};SharedAccessSignature=${azurite.sas()}`,
      NODE_EXTRA_CA_CERTS: files.cert,
    },
    notOk: ["unknown lifecycle"],
  },
  gs: {
    open: () => gcs(google.options),
    env: keys("GS", google.options),
    args: [`--endpoint=${google.options.endpoint}`],
    notOk: ["unknown lifecycle"],
  },
  dynamodb: {
    open: () => dynamodb(dynalite.options),
    env: { ...keys("AWS", dynalite.options), AWS_ENDPOINT_URL_DYNAMODB: dynalite.options.endpoint },
    notOk: [],
  },
};

describe("each store", { concurrency: true }, () => {
  for (const [scheme, { open, args = [], notOk, ...settings }] of Object.entries(STORES)) {
    const env = { ...settings.env, BUCKET_LEASE_BUCKET: `${scheme}://leases`, BUCKET_LEASE_PREFIX: "command" };

    test(`${scheme}: doctor passes it`, async () => {
      const report = await doctor(env, ...args);
      const others = report.checks.filter(({ status }) => status !== "ok");
      assert.deepEqual(
        others.map(({ check, status }) => `${status} ${check}`),
        notOk,
        report.stdout,
      );
      assert.ok(report.races && report.cleanup && !/sig=/.test(report.stdout));
    });

    test(`${scheme}: the command and the library share a lease`, async () => {
      const lease = await client(open(), { prefix: "command" }).acquire("job");
      assert.equal((await cli(["run", "job", ...args, "--", "true"], env)).code, 113);
      await lease.release();
    });

    if (scheme === "dynamodb") continue;
    test(`${scheme}: a Zarr writer commits its chunks`, async () => {
      const array = await line(client(open()));
      await withWriter(array, {}, (writer) => writer.set([slice(2, 11)], 7));
      assert.equal(await cells(array), "007777777770");
    });
  }
});

test("the command names what is wrong with a store's settings, and sends nothing", async () => {
  const cases = [
    [["status", "--bucket=az://leases"], /set AZURE_STORAGE_CONNECTION_STRING/],
    [["status", "--bucket=gs://leases"], /GOOGLE_OAUTH_ACCESS_TOKEN/],
    [["status", "--bucket=gs://leases", "--profile=work"], /--profile is not for gs:/],
    [["status", "--bucket=gcs://leases"], /must start with s3:\/\/, gs:/],
    [["policy", "--bucket=az://leases"], /Storage Blob Data Contributor/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await cli(args, {});
    assert.equal(code, 112);
    assert.match(stderr, message);
  }
});

test("a table's policy covers the prefix's first folder", async () => {
  const { Statement } = await json(
    ["policy", "--bucket=dynamodb://leases", "--region=eu-west-1", "--prefix=app/locks"],
    {},
  );
  assert.deepEqual(Statement[0].Resource, ["arn:aws:dynamodb:eu-west-1:*:table/leases"]);
  assert.deepEqual(Statement[0].Condition, { "ForAllValues:StringEquals": { "dynamodb:LeadingKeys": ["app"] } });
});

test("an update keeps a blob's tags and language on Azure", async () => {
  const others = { "x-ms-blob-content-language": "nb", "x-ms-tags": "team=a%20b&n=1" };
  await azurite.send("PUT", "leases/tagged", { "x-ms-blob-type": "BlockBlob", ...others });
  await client(onAzure({ endpoint, accountKey })).objects.update("tagged", () => "new", { cacheControl: "no-cache" });
  const found = await azurite.send("GET", "leases/tagged");
  assert.deepEqual([found["content-length"], found["content-language"], found["x-ms-tag-count"]], ["3", "nb", "2"]);
});

test("an update keeps an object's class, custom time and language on Google", async () => {
  const { objects } = client(gcs(google.options));
  await objects.create("classed", "old");
  const others = {
    "content-language": "nb",
    "x-goog-storage-class": "NEARLINE",
    "x-goog-custom-time": "2030-01-01T00:00:00Z",
  };
  Object.assign(google.objects.get("classed").headers, others);
  await objects.update("classed", () => "new");
  const { body, headers } = google.objects.get("classed");
  assert.deepEqual([`${body}`, headers], ["new", { ...headers, ...others }]);
});
