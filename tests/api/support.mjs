// MinIO, reached only with what the first release's `bucket-lease policy` granted: deployed policies must do.
import { after } from "node:test";
import { Leases, s3 } from "bucket-lease";
import { spawnNode } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";

export const FOREVER = { wait: Number.POSITIVE_INFINITY, ttl: "1h" };

function releasedPolicy({ name }) {
  const allow = (Action, path) => ({ Effect: "Allow", Action, Resource: [`arn:aws:s3:::${name}${path}`] });
  const Statement = [
    allow(["s3:GetObject", "s3:PutObject"], "/bucket-lease/*"),
    allow(["s3:ListBucket"], ""),
    allow(["s3:DeleteObject"], "/bucket-lease/pending/*"),
  ];
  return { Version: "2012-10-17", Statement };
}

export async function startScene() {
  const minio = await startMinio();
  after(() => minio.stop());
  const bucket = await minio.newBucket();
  const limited = { options: { ...bucket.options, credentials: await minio.newUser(releasedPolicy(bucket)) } };
  return {
    limited,
    client: (settings, { options } = limited) => new Leases({ store: s3(options), timeout: "60s", ...settings }),
    /** The places and readers that are stored for a name. */
    leftovers: async (name) => (await bucket.keys("bucket-lease/pending/")).filter((key) => key.includes(`/${name}/`)),
    spawn: (t, script, given, { options } = limited) =>
      spawnNode(t, new URL(`fixtures/${script}`, import.meta.url), {
        args: [JSON.stringify({ store: options, ...given })],
      }),
    async proxied(t) {
      const proxy = await startProxy(limited);
      t.after(() => proxy.stop());
      return proxy;
    },
  };
}

/** Requests a lock, and keeps it until `release()`, which ends as the request does. */
export function holder(locks, name, options = {}) {
  const [granted, over] = [Promise.withResolvers(), Promise.withResolvers()];
  const request = locks.request(name, options, (lock) => {
    granted.resolve(lock);
    return over.promise;
  });
  request.catch(granted.reject);
  granted.promise.catch(() => {});
  return { request, granted: granted.promise, release: () => over.resolve("result") ?? request };
}
