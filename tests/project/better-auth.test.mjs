// The real Better Auth on examples/better-auth, as three servers that share MinIO.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { betterAuth } from "better-auth";
import { memoryAdapter } from "better-auth/adapters/memory";
import { magicLink } from "better-auth/plugins/magic-link";
import { Leases, s3 } from "bucket-lease";
import { bucketStorage } from "../../examples/better-auth/storage.ts";
import { startMinio } from "../support/servers.mjs";

const [ORIGIN, EMAIL, secret] = ["http://localhost", "ann@example.com", crypto.randomUUID()];
const minio = await startMinio();
after(() => minio.stop());

/** `send` calls the handler of each server in turn, with no network. */
async function startServers(max) {
  const [bucket, tables, links] = [await minio.newBucket(), { user: [], account: [] }, []];
  const servers = Array.from({ length: 3 }, () => {
    const leases = new Leases({ store: s3(bucket.options), retention: "30 days", timeout: "60s" });
    return betterAuth({
      baseURL: ORIGIN,
      secret,
      database: memoryAdapter(tables),
      secondaryStorage: bucketStorage(leases, secret),
      rateLimit: { enabled: true },
      telemetry: { enabled: false },
      plugins: [magicLink({ rateLimit: { window: 3600, max }, sendMagicLink: (link) => void links.push(link) })],
    });
  });
  let turn = 0;
  function send(path, { body, cookie = "" } = {}) {
    const headers = { origin: ORIGIN, cookie, "content-type": "application/json", "x-forwarded-for": "192.0.2.7" };
    const init = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
    return servers[turn++ % servers.length].handler(new Request(new URL(path, `${ORIGIN}/api/auth/`), init));
  }
  return { bucket, links, send, askForLink: () => send("sign-in/magic-link", { body: { email: EMAIL } }) };
}

const twelve = (request) => Promise.all(Array.from({ length: 12 }, request));

test("of 12 requests that race with one magic link, one signs in", async () => {
  const { bucket, links, send, askForLink } = await startServers(100);
  assert.equal((await askForLink()).status, 200);
  const [{ url, token }] = links;

  const responses = await twelve(() => send(url));
  const winners = responses.filter(({ headers }) => headers.has("set-cookie"));
  const refused = responses.filter(({ headers }) => headers.get("location").includes("error=INVALID_TOKEN"));
  assert.deepEqual([winners.length, refused.length], [1, 11]);

  const cookie = winners[0].headers.getSetCookie()[0].split(";")[0];
  const { user, session } = await (await send("get-session", { cookie })).json();
  assert.equal(user.email, EMAIL);
  for (const text of [token, session.token, "192.0.2.7"]) assert.ok(!(await bucket.keys()).join().includes(text));

  assert.equal((await send("sign-out", { cookie, body: {} })).status, 200);
  assert.equal(await (await send("get-session", { cookie })).json(), null);
});

test("the servers share one rate limit", async () => {
  const { links, askForLink } = await startServers(5);
  const statuses = (await twelve(askForLink)).map(({ status }) => status);
  assert.deepEqual(statuses.sort(), [...Array(5).fill(200), ...Array(7).fill(429)]);
  assert.equal(links.length, 5);
});
