// Keys, permissions and the clock that signs, against a server that checks all three.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import { AwsClient } from "aws4fetch";
import { Leases, s3 } from "bucket-lease";
import { spawnNode } from "../support/children.mjs";
import { failure, never, QUIET, READ, suite } from "./scene.mjs";

const allow = ({ name }, ...Action) => ({
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Action, Resource: [`arn:aws:s3:::${name}`, `arn:aws:s3:::${name}/*`] }],
});

/** Temporary credentials from the test server's own token service. */
async function assumeRole({ endpoint, region, credentials }) {
  const body = "Action=AssumeRole&Version=2011-06-15";
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const client = new AwsClient({ ...credentials, region, service: "sts" });
  const text = await (await client.fetch(`${endpoint}/`, { method: "POST", body, headers })).text();
  const field = (name) => text.match(`<${name}>(.+?)<`)?.[1] ?? assert.fail(text);
  return {
    accessKeyId: field("AccessKeyId"),
    secretAccessKey: field("SecretAccessKey"),
    sessionToken: field("SessionToken"),
  };
}

const keyIds = (proxy) => [...new Set(proxy.log.map(({ headers }) => headers.authorization.match(/=(\w+)/)[1]))];

suite("credentials", (test) => {
  test("a wrong key is DENIED at once, even with a wait", async ({ client, minio, events }) => {
    for (const change of [{ accessKeyId: "nobody" }, { secretAccessKey: "mistyped" }, { sessionToken: "stale" }]) {
      const leases = client({ store: { credentials: { ...minio.credentials, ...change } } });
      await failure("DENIED", leases.acquire("n", { wait: "1h" }), /Check the access key id/);
    }
    const reported = events.map(({ type, outcome }) => `${type} ${outcome}`);
    assert.deepEqual(reported, Array(3).fill("call DENIED"));
  });

  test("a missing s3:PutObject is named", async ({ client, minio, bucket }) => {
    const credentials = await minio.newUser(allow(bucket, "s3:GetObject", "s3:ListBucket"));
    for (const checkStore of [true, false]) {
      await failure("DENIED", client({ store: { credentials }, checkStore }).acquire("n"), /need s3:PutObject/);
    }
    assert.equal(await client({ store: { credentials } }).inspect("n"), null);
  });

  test("a missing s3:GetObject is named", async ({ client, minio, bucket, rival }) => {
    const credentials = await minio.newUser(allow(bucket, "s3:PutObject"));
    await rival.withLease("n", () => {});
    await failure("DENIED", client({ store: { credentials } }).acquire("n"), /need s3:GetObject/);
  });

  test("without s3:ListBucket, leases and tasks work and list says why not", async (scene) => {
    const { client, minio, bucket, proxy } = scene;
    const credentials = await minio.newUser(allow(bucket, "s3:GetObject", "s3:PutObject"));
    // AWS then answers 403 for a missing key, where MinIO still says 404.
    const isMissing = ({ key }) =>
      !proxy.log.some((other) => other.key === key && other.method === "PUT" && other.applied);
    const rule = proxy.rule({ ...READ, when: isMissing, answer: 403 });
    const leases = client({ store: { credentials } });
    await leases.withLease("n", (lease) => lease.setValue(1));
    assert.equal((await leases.inspect("n")).value, 1);
    assert.equal((await leases.once("n", {}, () => 2)).result, 2);
    // A tick just before the hour would wait for it, and read again.
    assert.equal((await leases.every("n", "1h", { at: 0 }, () => 3)).result, 3);
    assert.equal(await leases.refresh("m", { fresh: never }, () => 4), 4);
    assert.equal(rule.hits, 3);
    await failure("DENIED", Array.fromAsync(leases.list()), /need s3:ListBucket/);
  });

  test("a session token works, and keys may rotate under a held lease", async ({ client, minio, proxy }) => {
    const sessions = [await assumeRole(minio), await assumeRole(minio)];
    let current = sessions[0];
    const lease = await client({ store: { credentials: async () => current } }).acquire("n", QUIET);
    current = sessions[1];
    assert.equal(await lease.release({ value: 1 }), true);
    assert.deepEqual(keyIds(proxy), [sessions[0].accessKeyId, sessions[1].accessKeyId]);
    assert.equal(proxy.log.at(-1).headers["x-amz-security-token"], current.sessionToken);
  });

  test("a provider is cached until its expiration, or until the store objects", async ({ client, minio, proxy }) => {
    const asked = [];
    const credentials = ({ forceRefresh }) => {
      asked.push(forceRefresh);
      return { ...minio.credentials, expiration: new Date(Date.now() + 3_600_000) };
    };
    const lease = await client({ store: { credentials } }).acquire("n", QUIET);
    await lease.renew();
    const expired = { answer: { status: 400, code: "ExpiredToken" } };
    const before = asked.splice(0);
    assert.ok(before.length <= 2 && !before.includes(true), "once for the read and once for the store check");
    proxy.rule({ ...expired, nth: 1 });
    await lease.renew();
    assert.deepEqual(asked, [true]);
    proxy.rule(expired);
    await failure("DENIED", lease.renew(), /token has expired/);
  });

  test("a provider that fails once is asked again", async ({ client, minio }) => {
    let calls = 0;
    const credentials = async () => (++calls === 1 ? Promise.reject(new Error("offline")) : minio.credentials);
    assert.equal(await client({ store: { credentials } }).inspect("n"), null);
    assert.equal(calls, 2);
  });

  const inChild = (t, proxy, script, env) => {
    const args = [JSON.stringify({ ...proxy.options, credentials: undefined })];
    return spawnNode(t, new URL(`fixtures/${script}`, import.meta.url), {
      args,
      env: { AWS_SESSION_TOKEN: "", ...env },
    });
  };

  test("the AWS_* variables are read at each use", async ({ minio, bucket, proxy }, t) => {
    const session = await assumeRole(minio);
    const child = inChild(t, proxy, "rotating.mjs", { ...bucket.env, NEXT: JSON.stringify(session) });
    assert.deepEqual(await child.next(), { released: true, withNone: "INVALID" });
    assert.deepEqual(keyIds(proxy), [minio.credentials.accessKeyId, session.accessKeyId]);
  });

  for (const hours of [-5, 5]) {
    test(`a clock ${hours} hours off is corrected once, and steals nothing`, async ({ bucket, proxy, rival }, t) => {
      const theirs = await rival.acquire("theirs", QUIET);
      const child = inChild(t, proxy, "skewed.mjs", { ...bucket.env, HOURS: String(hours) });
      const { stolen, held, token } = await child.next();
      assert.deepEqual({ stolen, held }, { stolen: false, held: true });
      assert.ok(Math.abs(token - theirs.token) < 600_000, "the first token is the store's time");
      assert.equal(proxy.count({ when: ({ status }) => status === 403 }), 1);
    });
  }

  test("no secret reaches an error, an event or a logged object", async ({ client, minio, proxy, events }) => {
    const credentials = await assumeRole(minio);
    const secrets = [credentials.secretAccessKey, credentials.sessionToken, "private-value"];
    const everything = Object.values(credentials).join(" ");
    const store = s3({ ...proxy.options, credentials });
    const leases = client({ store: { credentials } });
    const lease = await leases.acquire("n", QUIET);
    await lease.setValue("private-value");
    const shown = [store, leases, new Leases({ store }), events];

    const echo = (status, code) => ({
      status,
      body: `<Error><Code>${code}</Code><Message>${everything}</Message><Token>${everything}</Token></Error>`,
    });
    const throwing = () => {
      throw new Error(everything);
    };
    const hasty = (store) => client({ store: { credentials, ...store }, timeout: "300ms" });
    shown.push(await failure("UNAVAILABLE", hasty({ fetch: throwing }).inspect("n")));
    shown.push(await failure("UNAVAILABLE", hasty({ credentials: throwing }).inspect("n")));
    shown.push(await failure("INVALID", lease.setValue({ text: "private-value", when: new Date() })));
    const endpoint = proxy.endpoint.replace("//", `//id:${credentials.secretAccessKey}@`);
    shown.push(await failure("INVALID", () => hasty({ endpoint })));
    proxy.outage(echo(403, "SignatureDoesNotMatch"));
    shown.push(await failure("DENIED", lease.renew()));
    proxy.outage(echo(400, everything));
    shown.push(await failure("MISCONFIGURED", lease.renew()));
    proxy.outage(echo(500, "InternalError"));
    shown.push(await failure("UNAVAILABLE", hasty().inspect("n")));

    assert.ok(events.some(({ type }) => type === "retry"));
    const text = inspect(shown, { depth: null, showHidden: true, maxStringLength: null }) + JSON.stringify(shown);
    const leaks = (line) => secrets.some((secret) => line.includes(secret.slice(0, 24)));
    assert.deepEqual(text.split("\n").filter(leaks), []);
  });
});
