import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { gcs, Leases, memory, s3 } from "bucket-lease";
import { CLEAN_ENV } from "../../cli/cli.mjs";
import { startAzurite } from "../../support/azurite.mjs";
import { spawnNode } from "../../support/children.mjs";
import { startDynalite } from "../../support/dynalite.mjs";
import { startGoogle } from "../../support/google/index.mjs";
import { startGarage, startMinio } from "../../support/servers.mjs";
import { startWorker } from "../../support/workerd.mjs";
import { play } from "./interpreter.mjs";
import { losingFetch } from "./losses.mjs";
import { scenariosFor } from "./scenarios.mjs";

function conforms(where, traits, run, concurrency = 12) {
  const scenarios = scenariosFor(traits);
  assert.ok(scenarios.length > 0);
  describe(where, { concurrency }, () => {
    for (const [index, [title, steps]] of scenarios.entries()) test(title, () => run(`s${index}/`, steps));
  });
}

describe("conformance", { concurrency: true }, () => {
  let minio, azurite, google, dynalite, worker, secondWorker, sharedGoogle;
  before(async () => {
    // One by one, so that if one fails, those before it are stopped.
    minio = await startMinio();
    azurite = await startAzurite();
    google = await startGoogle();
    dynalite = await startDynalite();
    const { options } = await minio.newBucket();
    // Two, since one that is starved by too many requests at once takes some of them for vanished.
    const start = (STORES) => startWorker(new URL("worker.mjs", import.meta.url), { vars: { STORES } });
    worker = await start({ s3: options });
    secondWorker = await start({ azure: azurite.options, dynamodb: dynalite.options });
    sharedGoogle = gcs(google.options);
  });
  after(() => Promise.all([worker, secondWorker, minio, azurite, google, dynalite].map((server) => server?.stop())));

  const inWorkerd = (store) => async (scope, steps) => {
    const chosen = ["s3", "r2"].includes(store) ? worker : secondWorker;
    assert.equal(await chosen.json("/", { store, scope, steps }), "passed");
  };
  const openGoogle = (accepted) => (accepted ? gcs({ ...google.options, fetch: losingFetch(accepted) }) : sharedGoogle);

  conforms("memory in Node", { wire: false }, (scope, steps) => play(memory, scope, steps));
  conforms("MinIO in workerd", {}, inWorkerd("s3"));
  conforms("the R2 binding in workerd", {}, inWorkerd("r2"));
  conforms("Azurite in workerd", {}, inWorkerd("azure"));
  // Most of these wait for the next second, in which a key can be written again.
  conforms("the stand-in for Google in Node", {}, (scope, steps) => play(openGoogle, scope, steps), 32);
  conforms("dynalite in workerd", { objects: false }, inWorkerd("dynamodb"));

  describe("./dev conformance", () => {
    const command = (t, bucket, { endpoint }, env, only = "lost its reply") => {
      const args = [`--bucket=${bucket}`, `--endpoint=${endpoint}`, "--prefix=own", "--timeout=60s", `--only=${only}`];
      return spawnNode(t, new URL("run.mjs", import.meta.url), { args, env: { ...CLEAN_ENV, ...env } }).exited;
    };
    const keys = (prefix, { credentials }) => ({
      [`${prefix}_ACCESS_KEY_ID`]: credentials.accessKeyId,
      [`${prefix}_SECRET_ACCESS_KEY`]: credentials.secretAccessKey,
    });

    test("passes each emulator, and leaves nothing", async (t) => {
      const runs = [
        [5, "az://leases", azurite.options, { AZURE_STORAGE_SAS_TOKEN: azurite.sas() }],
        [5, "gs://leases", google.options, keys("GS", google.options)],
        [4, "dynamodb://leases", dynalite.options, keys("AWS", dynalite.options)],
      ];
      for (const [count, ...settings] of runs) {
        const { code, stdout, stderr } = await command(t, ...settings);
        assert.equal(code, 0, stdout + stderr);
        assert.match(
          stdout,
          new RegExp(`under own/conformance-\\w+/\\n(ok .*\\n)+${count} of ${count} scenarios passed`),
        );
      }
      const { Items } = await dynalite.send("Scan", { TableName: "leases", ProjectionExpression: "sk" });
      const left = [...google.objects.keys(), ...Items.map(({ sk }) => sk.S)].filter((key) => key.startsWith("own/"));
      assert.deepEqual(left, []);
    });

    test("fails if a scenario does", async (t) => {
      const env = { AZURE_STORAGE_SAS_TOKEN: azurite.sas("rl") };
      const { code, stdout } = await command(t, "az://leases", azurite.options, env, "racing updates");
      assert.equal(code, 1);
      assert.match(stdout, /FAIL +racing updates.*\n.*DENIED.*\n0 of 1 scenarios passed/);
    });
  });
});

test("Garage, which ignores conditions, is refused before anything is written", async (t) => {
  const garage = await startGarage();
  t.after(() => garage.stop());
  const bucket = await garage.newBucket();
  const leases = new Leases({ store: s3(bucket.options), timeout: "60s" });
  const job = () => assert.fail("the job ran");

  await assert.rejects(leases.withLease("job", job), { code: "UNSAFE_STORE" });
  await assert.rejects(leases.once("job", {}, job), { code: "UNSAFE_STORE" });
  await assert.rejects(leases.objects.create("key", "body"), { code: "UNSAFE_STORE" });
  assert.deepEqual(await bucket.keys(), ["bucket-lease/check.json"]);
});
