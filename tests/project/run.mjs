// Runs the snippet in the file given, with no network, and then any Worker handlers that it exports.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { standIns } from "./stand-ins.mjs";

const given = await standIns();
Object.defineProperties(globalThis, Object.getOwnPropertyDescriptors(given));
globalThis.fetch = () => assert.fail("a snippet called fetch");

const { default: worker, savePrice } = await import(pathToFileURL(process.argv[2]));

await worker?.scheduled?.({ scheduledTime: Date.now() }, given.env, given.ctx);
if (worker?.fetch) {
  const headers = { "idempotency-key": "key-1" };
  const request = new Request("http://localhost/", { method: "POST", headers, body: '{"id":"event-1"}' });
  assert.equal((await worker.fetch(request, given.env, given.ctx)).status, 200);
}

// The SQL recipe must do what its page says.
if (savePrice) {
  const stale = await given.leases.acquire("prices");
  await given.leases.revoke("prices");
  const current = await given.leases.acquire("prices");
  await savePrice(current, "tea", 500);
  await savePrice(current, "tea", 510);
  await assert.rejects(savePrice(stale, "tea", 1), /later holder/);
  assert.equal(given.db.prepare("SELECT cents FROM prices").get().cents, 510);
}
