// MinIO and Redis on loopback, each started when a row first needs it.
import { AwsClient } from "aws4fetch";
import { spawnProgram } from "../tests/support/children.mjs";
import { startProxy } from "../tests/support/proxy.mjs";
import { freePorts, startMinio } from "../tests/support/servers.mjs";
import { until } from "../tests/support/wait.mjs";

const stops = [];
let minio;
let redis;

export const atStop = (stop) => void stops.push(stop);

export async function newBucket() {
  if (!minio) {
    minio = await startMinio();
    atStop(() => minio.stop());
  }
  return minio.newBucket();
}

/** A new bucket behind a proxy that logs each request, and holds it for `delay` ms. */
export async function newProxiedBucket(delay = 0) {
  const proxy = await startProxy(await newBucket());
  atStop(() => proxy.stop());
  if (delay > 0) proxy.rule({ delay });
  return proxy;
}

export async function redisAddress() {
  if (!redis) {
    const [port] = await freePorts(1);
    const server = spawnProgram(null, "redis-server", {
      args: ["--bind", "127.0.0.1", "--port", String(port), "--save", ""],
    });
    atStop(() => server.kill());
    await until("Redis to start", () => server.output.stdout.includes("Ready to accept connections"));
    redis = { host: "127.0.0.1", port };
  }
  return redis;
}

/** What each lock in locks/ needs to open. */
export async function lockSettings({ options: store }) {
  const signer = new AwsClient({ ...store.credentials, region: store.region, service: "s3" });
  const url = `${store.endpoint}/${store.bucket}/bare/${crypto.randomUUID()}`;
  const presigned = await signer.sign(url, { method: "PUT", aws: { signQuery: true } });
  return { store, presignedUrl: presigned.url, redis: await redisAddress() };
}

export async function stopServers() {
  for (const stop of stops.reverse()) await stop();
}
