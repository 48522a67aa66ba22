// The transport against a real store.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Agent } from "node:http";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { startMinio } from "../support/servers.mjs";

const minio = await startMinio();
after(() => minio.stop());
const bucket = await minio.newBucket();
const newClient = (agent) => new Leases({ store: s3({ ...bucket.options, transport: nodeHttp({ agent }) }) });

test("rivals, whose refused writes make MinIO close connections, count without a gap", async () => {
  const add = () => newClient().withLease("count", { wait: "1m" }, (lease) => lease.setValue((lease.value ?? 0) + 1));
  await Promise.all(Array.from({ length: 6 }, add));
  assert.equal((await bucket.json("bucket-lease/leases/count.json")).value, 6);
});

test("cycles share one connection", async (t) => {
  const agent = new Agent({ keepAlive: true });
  const leases = newClient(agent);
  await leases.withLease("cycle", () => {});
  await leases.withLease("cycle", () => {});
  const connect = t.mock.method(agent, "createConnection");
  for (let cycle = 0; cycle < 5; cycle++) await leases.withLease("cycle", () => {});
  assert.equal(connect.mock.callCount(), 0);
  assert.equal(Object.values(agent.freeSockets).flat().length, 1);
});

test("objects arrive byte for byte, and an encoded one is refused as on fetch", async () => {
  const leases = newClient();
  const [key, large] = ["a b/ü+%.bin", new Uint8Array(randomBytes(2_000_000))];
  const changes = [
    { key, body: large },
    { key: "empty", body: "" },
    { key: "packed", body: gzipSync("text"), contentEncoding: "gzip" },
  ];
  await leases.withLease("commit", (lease) => lease.commit(changes));
  assert.deepEqual((await leases.objects.read(key)).body, large);
  assert.deepEqual((await leases.objects.read("empty")).body, new Uint8Array());
  assert.equal(await bucket.text("packed"), "text");
  await assert.rejects(leases.objects.read("packed"), { code: "INVALID", message: /Content-Encoding/ });
  await assert.rejects(leases.objects.create(key, large.subarray(1)), { code: "EXISTS" });
});
