// Stores that are set up wrongly, behave oddly or hold something else.
import assert from "node:assert/strict";
import { failure, never, QUIET, READ, RECORD, suite, WRITE } from "./scene.mjs";

const KEY = "bucket-lease/leases/n.json";
const env = {
  MINIO_SITE_REGION: "us-east-1",
  MINIO_KMS_SECRET_KEY: `test:${Buffer.alloc(32, 1).toString("base64")}`,
};

const FOREIGN = {
  "other JSON": '{"owner":"someone"}',
  "a list": "[1]",
  text: "locked",
  nothing: "",
  "a newer format": '{"format":3,"name":"n","token":5,"write":"w","holder":null}',
  "another lease's record": '{"format":1,"name":"m","token":5,"write":"w","holder":null}',
  "half a record": '{"format":1,"name":"n","token":5,"write":"w","hol',
  "2 MiB": `{"format":1,"name":"n","token":5,"write":"w","holder":null,"value":"${"x".repeat(2 << 20)}"}`,
};

/** Each gives settings that differ from the right ones as a paste might. */
const PASTED = {
  "newlines after the keys": ({ credentials: { accessKeyId, secretAccessKey } }) => ({
    credentials: { accessKeyId: `${accessKeyId}\n`, secretAccessKey: ` ${secretAccessKey}\r\n`, sessionToken: "" },
  }),
  "newlines after the rest": ({ bucket, region, endpoint }) => ({
    bucket: `${bucket}\n`,
    region: `${region}\n`,
    endpoint: `${endpoint}\n`,
  }),
  "a slash after the endpoint": ({ endpoint }) => ({ endpoint: `${endpoint}/` }),
  "the bucket in the endpoint": ({ endpoint, bucket }) => ({ endpoint: `${endpoint}/${bucket}/` }),
  "s3://bucket": ({ bucket }) => ({ bucket: `s3://${bucket}` }),
  "no region": () => ({ region: undefined }),
};

suite(
  "stores",
  (test) => {
    for (const [what, body] of Object.entries(FOREIGN)) {
      test(`a record's key holds ${what}: CORRUPT, and untouched`, async ({ leases, bucket, proxy }) => {
        for (const folder of ["leases", "once", "every"]) await bucket.put(`bucket-lease/${folder}/n.json`, body);
        await failure("CORRUPT", leases.withLease("n", { wait: "1h" }, never), /leases\/n\.json/);
        await failure("CORRUPT", leases.inspect("n"));
        await failure("CORRUPT", leases.revoke("n"));
        await failure("CORRUPT", leases.once("n", {}, never));
        await failure("CORRUPT", leases.every("n", "1h", {}, never));
        assert.ok(proxy.requests(WRITE).every(({ applied }) => !applied));
        assert.equal(await bucket.text(KEY), body);
      });
    }

    for (const [what, change] of Object.entries(PASTED)) {
      test(`pasted with ${what}: reaches the same lease`, async ({ client, proxy, rival }) => {
        await client({ store: change(proxy.options) }).acquire("n", QUIET);
        assert.equal(await rival.tryAcquire("n"), null);
      });
    }

    test("a prefix gains its final slash", async ({ client, bucket }) => {
      await client({ prefix: "app/locks" }).acquire("n", QUIET);
      assert.deepEqual(await bucket.keys(), ["app/locks/check.json", "app/locks/leases/n.json"]);
    });

    for (const ignored of [["if-match"], ["if-none-match"], ["if-match", "if-none-match"]]) {
      test(`a store that ignores ${ignored.join(" and ")} gives nobody a lease`, async ({ client, proxy, bucket }) => {
        proxy.rule({ stripConditions: ignored });
        const calls = [
          (leases) => leases.withLease("n", { wait: "1h" }, never),
          (leases) => leases.tryAcquire("n"),
          (leases) => leases.once("n", {}, never),
          (leases) => leases.every("n", "1h", {}, never),
          (leases) => leases.refresh("n", { fresh: never }, never),
          (leases) => leases.elect("n", { signal: new AbortController().signal }, never),
        ];
        const shared = client();
        await Promise.all(calls.map((call) => failure("UNSAFE_STORE", call(client()), /If-(None-)?Match/)));
        for (const call of calls) await failure("UNSAFE_STORE", call(shared));
        assert.deepEqual(await bucket.keys(), ["bucket-lease/check.json"]);
      });
    }

    test("a store that refuses conditions is UNSAFE_STORE", async ({ leases, proxy }) => {
      proxy.rule({ method: "PUT", answer: 501 });
      await failure("UNSAFE_STORE", leases.acquire("n"), /conditional writes/);
    });

    test("lost replies during the store check do not condemn a good store", async ({ leases, proxy }) => {
      const rule = proxy.rule({ key: "check.json", times: 2, reply: "cut" });
      assert.equal((await leases.acquire("n", QUIET)).held, true);
      assert.equal(rule.hits, 2);
    });

    test("one write a second: acquire, write and release at once all complete", async ({ leases, proxy, record }) => {
      proxy.limitWrites();
      const lease = await leases.acquire("n");
      assert.deepEqual(await Promise.all([lease.setValue(1), lease.release()]), [undefined, true]);
      const { value, holder } = await record("n");
      assert.deepEqual({ value, holder }, { value: 1, holder: null });
      assert.ok(proxy.log.some(({ status }) => status === 429));
      assert.ok(proxy.count(WRITE) <= 5, "it learns the pace");
    });

    test("a store that wants If-Match unquoted is humoured, and remembered", async ({ leases, proxy, cost }) => {
      proxy.rule({ when: ({ headers }) => headers["if-match"]?.startsWith('"'), answer: 412 });
      const lease = await leases.acquire("n", QUIET);
      await lease.setValue(1);
      assert.equal(await cost(() => lease.release()), "PUT");
    });

    test("an endless reply is read only up to a limit", async ({ client }) => {
      for (const [status, code] of [
        [200, "CORRUPT"],
        [403, "DENIED"],
      ]) {
        let sent = 0;
        const pull = (stream) => {
          sent += 65_536;
          stream.enqueue(new Uint8Array(65_536).fill(32));
        };
        const fetch = async () => new Response(new ReadableStream({ pull }), { status, headers: { etag: '"e"' } });
        await failure(code, client({ store: { fetch } }).inspect("n"));
        assert.ok(sent > 0 && sent < 2 << 20, `${sent} bytes were read`);
      }
    });

    test("a missing bucket is named", async ({ client }) => {
      const leases = client({ store: { bucket: "not-there" } });
      for (const call of [leases.acquire("n"), leases.inspect("n"), leases.once("n", {}, never)].map((call) =>
        failure("MISCONFIGURED", call, /"not-there" does not exist/),
      )) {
        await call;
      }
    });

    test("a wrong region names the right one", async ({ client, leases, proxy }) => {
      const elsewhere = client({ store: { region: "eu-west-1" } });
      await failure("MISCONFIGURED", elsewhere.acquire("n"), /Set the region to "us-east-1"/);
      // As AWS says it.
      const headers = { "x-amz-bucket-region": "ap-south-1", location: `${proxy.endpoint}/bucket/followed` };
      proxy.rule({ answer: { status: 301, code: "PermanentRedirect", headers } });
      await failure("MISCONFIGURED", leases.acquire("n"), /Set the region to "ap-south-1"/);
      assert.equal(proxy.count({ key: "followed" }), 0);
    });

    test("a web server that is not S3 is not taken for an empty bucket", async ({ leases, proxy }) => {
      proxy.rule({ answer: { status: 404, body: "<html>Not found</html>" } });
      await failure("MISCONFIGURED", leases.inspect("n"), /does not answer as S3/);
    });

    test("a missing ETag is named, with no talk of CORS outside a browser", async ({ leases, rival, proxy }) => {
      await rival.withLease("n", () => {});
      proxy.rule({ ...READ, replyHeaders: { etag: null } });
      await failure("MISCONFIGURED", leases.acquire("n"), /no usable ETag(?!.*CORS)/);
    });

    for (const outage of [503, "drop", "hang"]) {
      test(`a store that is down (${outage}) is UNAVAILABLE, never busy`, async ({ client, proxy }) => {
        proxy.outage(outage);
        await failure("UNAVAILABLE", client({ timeout: "1s" }).tryAcquire("n", { wait: "1h" }), /up and reachable/);
      });
    }

    test("a lifecycle rule on a lease's record raises one warning", async ({ minio, bucket, leases, events }) => {
      await minio.mc("ilm", "rule", "add", "--expire-days=1", `local/${bucket.name}`);
      await leases.once("n", {}, () => {});
      for (let round = 0; round < 2; round++) await leases.withLease("n", () => {});
      const warnings = events.filter(({ type }) => type === "warning");
      assert.equal(warnings.length, 1);
      assert.match(warnings[0].message, /lifecycle rule/);
    });

    test("write headers are signed and sent with writes alone", async ({ client, proxy, bucket }) => {
      const header = "x-amz-server-side-encryption";
      const leases = client({ store: { writeHeaders: { [header]: "AES256" } } });
      await leases.withLease("n", (lease) => lease.setValue(1));
      for (const { method, headers } of proxy.log) {
        assert.equal(headers[header], method === "PUT" ? "AES256" : undefined);
        assert.equal(headers.authorization.includes(header), method === "PUT");
      }
      assert.equal((await bucket.fetch(KEY, { method: "HEAD" })).headers.get(header), "AES256");
      assert.equal((await client().acquire("n", QUIET)).value, 1);
      assert.ok(proxy.requests({ key: RECORD }).every(({ status }) => status !== 412));
    });
  },
  { env },
);
