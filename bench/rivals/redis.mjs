// Redis, as far away as the bucket.
import { LockFactory } from "@verrou/core";
import { redisStore } from "@verrou/core/drivers/redis";
import { Redis } from "ioredis";
import { atStop, redisAddress } from "../servers.mjs";
import { newSlowClient } from "../slow.mjs";

class CountingRedis extends Redis {
  requests = 0;

  sendCommand(...args) {
    this.requests++;
    return super.sendCommand(...args);
  }
}

export async function newSlowRedis() {
  const { port } = await redisAddress();
  const redis = await newSlowClient(
    port,
    (address) => new CountingRedis(address),
    (redis) => redis.ping(),
  );
  atStop(() => redis.disconnect());
  redis.requests = 0;
  return redis;
}

/** Gives `withLock(name, work)`, which tries again every `retryMs`. */
export function verrouOn(redis, retryMs) {
  const locks = new LockFactory(redisStore({ connection: redis }).factory(), { retry: { delay: retryMs } });
  return (name, work) => locks.createLock(name, "30s").run(work);
}
