// The transfer of examples/recipes/, on MinIO.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { spawnNode } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { recipeFile } from "./snippets.mjs";

const recipe = recipeFile("transfer.ts");
const { transfer } = await import(recipe);
const minio = await startMinio();
after(() => minio.stop());

async function openAccounts() {
  const bucket = await minio.newBucket();
  const leases = new Leases({ store: s3(bucket.options), timeout: "60s" });
  await leases.update("account/ann", () => 100);
  const balance = async (name) => (await leases.inspect(`account/${name}`))?.value ?? 0;
  return { bucket, leases, balances: () => Promise.all(["ann", "bob"].map(balance)) };
}

const details = { id: "1", from: "ann", to: "bob", cents: 30 };

const accepting = (balance) => ({ when: ({ body }) => body.includes(`"value":${balance}`) });
const publishing = (half) => ({ key: (key) => key === `transfers/1.${half}.json` });

describe("a transfer", { concurrency: 2 }, () => {
  for (const [moment, write, left] of [
    ["before the debit", accepting(70), [100, 0]],
    ["before the debit's receipt", publishing("debit"), [70, 0]],
    ["between the halves", accepting(30), [70, 0]],
    ["before the credit's receipt", publishing("credit"), [70, 30]],
  ]) {
    test(`moves the money once after a kill ${moment}`, async (t) => {
      const { bucket, leases, balances } = await openAccounts();
      const proxy = await startProxy(bucket);
      t.after(() => proxy.stop());
      const rule = proxy.rule({ method: "PUT", ...write, answer: "hang" });
      const args = [JSON.stringify({ recipe, store: proxy.options, details })];
      const child = spawnNode(t, new URL("transfer-caller.mjs", import.meta.url), { args });
      await Promise.race([rule.arrived, child.exited.then(({ stderr }) => assert.fail(`It ended first. ${stderr}`))]);
      await child.kill();
      assert.deepEqual(await balances(), left);

      // Instead of waiting out the ttl.
      for (const name of ["ann", "bob"]) await leases.revoke(`account/${name}`);
      await transfer(leases, details);
      await transfer(leases, details);
      assert.deepEqual(await balances(), [70, 30]);
    });
  }

  test("crosses another, and refuses an overdraft or a reused id", async () => {
    const { leases, balances } = await openAccounts();
    await transfer(leases, details);
    const back = { id: "2", from: "bob", to: "ann", cents: 5 };
    await Promise.all([back, { ...details, id: "3" }, back].map((each) => transfer(leases, each)));
    await assert.rejects(transfer(leases, { ...details, id: "4", cents: 46 }), /too low/);
    await assert.rejects(transfer(leases, { ...details, cents: 1 }), /Another transfer/);
    assert.deepEqual(await balances(), [45, 55]);
  });
});
