// What the lease and task tests share: one MinIO for a file, and for each test its own bucket behind a fault proxy.
//
//   suite("renewal", (test) => {
//     test("survives a cut reply", async ({ leases, proxy, rival, record }, t) => { ... });
//   });
import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, describe, test } from "node:test";
import { LeaseError, Leases, s3 } from "bucket-lease";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";

/** Matches requests for records, which leaves out the store check. */
export const RECORD = /^bucket-lease\/(leases|once|every)\//;
export const WRITE = { method: "PUT", key: RECORD };
export const READ = { method: "GET", key: RECORD };
/** A lease that makes no request of its own and lasts longer than any test. */
export const QUIET = { ttl: "10 min", autoRenew: false };

export const never = () => assert.fail("this must not run");

/** Resolves with the signal's reason. */
export async function aborted(signal) {
  if (!signal.aborted) await once(signal, "abort");
  return signal.reason;
}

/** Expects a LeaseError, from a promise or a function, and returns it. */
export async function failure(code, attempt, message = /./) {
  const error = await (async () => (typeof attempt === "function" ? attempt() : attempt))().then(
    () => assert.fail(`expected ${code}, but the call succeeded`),
    (error) => error,
  );
  if (!(error instanceof LeaseError)) throw error;
  assert.equal(error.code, code, `expected ${code}, but got ${error.code}: ${error.message}`);
  assert.match(error.message, message);
  return error;
}

/** Makes every record look a day old, so that its reader takes over without a real wait. */
async function backdatingFetch(url, init) {
  const response = await fetch(url, init);
  const headers = new Headers(response.headers);
  headers.set("last-modified", new Date(Date.now() - 86_400_000).toUTCString());
  return new Response(response.body, { status: response.status, headers });
}

async function stage(t, minio) {
  const bucket = await minio.newBucket();
  const proxy = await startProxy(bucket);
  const events = [];
  let over = false;
  t.after(() => {
    over = true;
    return proxy.stop();
  });

  function connect(base, { store, ...settings } = {}) {
    const send = store?.fetch ?? fetch;
    // A lease that a test leaves held must not go on retrying against a closed port.
    const untilOver = (url, init) => (over ? new Response(null, { status: 403 }) : send(url, init));
    return new Leases({ store: s3({ ...base, ...store, fetch: untilOver }), timeout: "60s", ...settings });
  }
  /** A new client through the proxy. `store` changes the settings of s3(). */
  const client = (settings) =>
    connect(proxy.options, { label: "first", onEvent: (event) => events.push(event), ...settings });
  // MinIO resets kept-alive connections after refusals, so these go through a proxy too, one with no faults.
  const clear = await startProxy(bucket);
  t.after(() => clear.stop());

  return {
    minio,
    bucket,
    proxy,
    events,
    client,
    leases: client(),
    /** Untouched by faults. */
    rival: connect(clear.options, { label: "rival" }),
    /** Untouched by faults, and finds every lease expired. */
    usurper: connect(clear.options, { label: "usurper", store: { fetch: backdatingFetch } }),
    record: (name, folder = "leases") => bucket.json(`bucket-lease/${folder}/${name}.json`),
    /** The methods of the requests for records that `action` makes. */
    async cost(action) {
      const from = proxy.count({ key: RECORD });
      await action();
      const requests = proxy.requests({ key: RECORD }).slice(from);
      return requests.map(({ method }) => method).join(" ");
    },
  };
}

/** The tests run side by side, so that their real waits overlap. `env` goes to MinIO. */
export function suite(title, define, { concurrency = 12, env } = {}) {
  describe(title, { concurrency }, () => {
    let minio;
    before(async () => {
      minio = await startMinio({ env });
    });
    after(() => minio?.stop());
    define((name, body) => test(name, async (t) => body(await stage(t, minio), t)));
  });
}
