// Endpoints that are not the store that was meant.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { test } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { KEYS, listen } from "./serve.mjs";

function client(settings) {
  const events = [];
  const store = s3({ bucket: "b", credentials: KEYS, ...settings });
  const messages = (wanted) => events.filter(({ type }) => type === wanted).map(({ message }) => message);
  return { leases: new Leases({ store, onEvent: (event) => events.push(event) }), messages };
}

/** Whether the first request is a read, a write or a listing. */
async function failsAtOnce(settings, cause) {
  const { leases, messages } = client(settings);
  for (const call of [() => leases.acquire("n"), () => leases.once("k", {}, assert.fail), () => leases.list().next()]) {
    const { code, message } = await call().then(assert.fail, (error) => error);
    assert.equal(code, "MISCONFIGURED", message);
    assert.match(message, cause);
    assert.doesNotMatch(message, /CORS|timeout/);
  }
  assert.deepEqual(messages("retry"), []);
}

for (const status of [200, 404]) {
  test(`a web page with the status ${status} fails at once`, async (t) => {
    const server = createServer((_, response) => response.writeHead(status, { "content-type": "text/html" }).end("Hi"));
    await failsAtOnce({ endpoint: `http://${await listen(t, server)}` }, /web page/);
  });
}

test("https to a plain port fails at once", async (t) => {
  await failsAtOnce({ endpoint: `https://${await listen(t, createServer())}` }, /does not speak TLS/);
});

test("a certificate that is not trusted fails at once", async (t) => {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout - -out -";
  const pem = execFileSync("openssl", request.split(" "), { stdio: "pipe" });
  const host = await listen(t, createSecureServer({ key: pem, cert: pem }));
  await failsAtOnce({ endpoint: `https://${host}` }, /certificate was refused/);
});

test("a Worker that is out of subrequests fails at once", async () => {
  const fetch = () => Promise.reject(new Error("Too many subrequests."));
  await failsAtOnce({ endpoint: "http://127.0.0.1", fetch }, /used up its subrequests/);
});

const deny = async () => new Response("<Error><Code>InvalidAccessKeyId</Code></Error>", { status: 403 });

test("a missing bucket behind an endpoint with a path names the path as a cause", () => {
  const fetch = async () => new Response("<Error><Code>NoSuchBucket</Code></Error>", { status: 404 });
  return failsAtOnce({ endpoint: "http://127.0.0.1/api/v1", fetch }, /remove the path/);
});

test("with no key variables, the error says where there are none", async (t) => {
  const before = process.env;
  t.after(() => Object.assign(process, { env: before }));
  process.env = {};
  const keyless = client({ region: "EU-WEST-1", credentials: undefined, fetch: deny });
  await assert.rejects(keyless.leases.inspect("n"), { code: "INVALID", message: /SnapStart/ });
});
