// Numbers that another language stored, and that JavaScript cannot hold.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { test } from "node:test";
import { Leases, r2 } from "bucket-lease";
import { cli, envOf } from "../cli/cli.mjs";
import { fakeBinding } from "./binding.mjs";
import { KEYS, listen } from "./serve.mjs";

const record = (value, holder = null) =>
  `{"format":1,"name":"n","token":7,"write":"w","holder":${holder},"value":${value}}`;

async function storing(value) {
  const [binding, key] = [fakeBinding(), "bucket-lease/leases/n.json"];
  await binding.put(key, new TextEncoder().encode(record(value)), {});
  const stored = async () => new TextDecoder().decode(await binding.objects.get(key).arrayBuffer());
  return { leases: new Leases({ store: r2(binding) }), stored };
}

for (const id of ["9007199254740993", "-1152921504606846976", "1000000000000000000000", "0.1234567890123456789012"]) {
  test(`${id} can be read, and is never written back rounded`, async () => {
    const { leases, stored } = await storing(`{"id":${id},"count":1}`);
    const refusal = { code: "INVALID", message: /number at "id" that JavaScript rounded/ };
    await leases.withLease("n", async (lease) => {
      const value = { ...lease.value, count: 2 };
      assert.equal(value.id, Number(id));
      await assert.rejects(lease.setValue(value), refusal);
      await assert.rejects(lease.commit([], { value }), refusal);
      await assert.rejects(lease.release({ value }), refusal);
    });
    await assert.rejects(
      leases.refresh("n", { fresh: () => false }, (old) => old),
      refusal,
    );
    assert.ok((await stored()).includes(`"id":${id},`));
    await leases.withLease("n", (lease) => lease.setValue({ count: lease.value.count }));
  });
}

test("numbers that survive the trip, and digits in strings, are written as before", async () => {
  const value = [2 ** 53, 2 ** 60, 1e21, 0.45175395145262565, 0.000001234567890123456, '"9007199254740993'];
  const { leases, stored } = await storing(JSON.stringify(value));
  await leases.withLease("n", (lease) => lease.setValue([...lease.value, 1]));
  assert.deepEqual(JSON.parse(await stored()).value, [...value, 1]);
});

test("status prints the stored digits", async (t) => {
  const holder = '{"id":"h","label":"a","ttl_ms":1000,"acquired_at":1,"info":[18446744073709551615]}';
  const entry = (key) => `<Contents><Key>bucket-lease/${key}</Key><Size>1</Size></Contents>`;
  const listing = (keys) =>
    `<ListBucketResult>${keys.map(entry).join("")}<IsTruncated>false</IsTruncated></ListBucketResult>`;
  const place = `pending/~queue/n/0001800000000001.x.${"a".repeat(32)}`;
  const server = createServer(({ url }, response) => {
    const listed = listing([place, "leases/n.json"].filter((key) => url.includes(encodeURIComponent(dirname(key)))));
    response
      .setHeader("etag", '"e"')
      .end(url.includes("list-type") ? listed : record('{"id":9007199254740993}', holder));
  });
  const env = envOf({ options: { bucket: "b", endpoint: `http://${await listen(t, server)}`, credentials: KEYS } });
  for (const args of [["n"], ["n", "--json"], ["--json"]]) {
    const { stdout } = await cli(["status", ...args], env);
    assert.match(stdout, /\[\s*18446744073709551615\s*\].*"id": ?9007199254740993\s*\}/s);
  }
  assert.match((await cli(["status", "n", "--json"], env)).stdout, /"waiters".*18446744073709551615/s);
});
