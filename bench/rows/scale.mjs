// Many leases, many cycles, many steps and many objects.
import { randomBytes } from "node:crypto";
import { Leases, s3 } from "../../dist/index.js";
import { objects } from "../locks/aws4fetch.mjs";
import {
  CONCURRENCY,
  inParallel,
  interleave,
  mapValues,
  mean,
  median,
  range,
  reportOf,
  startProcess,
  timed,
  times,
} from "../measure.mjs";
import { newBucket, newProxiedBucket } from "../servers.mjs";

/** What counts as flat. */
export const MAX_GROWTH = 1.2;
const CYCLES = 100_000;
const OBJECTS = 1_000;

async function msPerLease(count) {
  const leases = new Leases({ store: s3((await newBucket()).options) });
  const held = [];
  const ms = await timed(async () => {
    await inParallel(range(count), async (index) => held.push(await leases.acquire(`name-${index}`, { ttl: "10m" })));
    await inParallel(held, (lease) => lease.release());
  });
  return ms / count;
}

export async function leases() {
  await msPerLease(1_000);
  const [few, many] = [await msPerLease(1_000), await msPerLease(10_000)];
  return {
    measure: "1,000 and 10,000 leases held by one client",
    target: `time per lease flat (≤ ${MAX_GROWTH}×)`,
    measured: `${few.toFixed(2)} and ${many.toFixed(2)} ms a lease`,
    met: many <= few * MAX_GROWTH,
  };
}

export async function memory() {
  const { bytes } = await reportOf(startProcess("endurance", [String(CYCLES)], { NODE_OPTIONS: "--expose-gc" }));
  const mb = (size) => (size / 1e6).toFixed(1);
  return {
    measure: "100,000 cycles, on the in-memory store",
    target: `memory flat (≤ ${MAX_GROWTH}×)`,
    measured: `${mb(bytes[0])} MB after 10,000, ${mb(bytes.at(-1))} MB at the end`,
    met: Math.max(...bytes) <= bytes[0] * MAX_GROWTH,
  };
}

export async function steps() {
  async function jobs(where, store) {
    // The first job warms up. Then in each round the short ones add up to as many steps as the long one.
    const sizes = range(3).flatMap(() => [...range(10).map(() => 100), 1_000]);
    const { ms } = await reportOf(startProcess("steps", [JSON.stringify({ sizes: [1_000, ...sizes], store })]));
    const [few, many] = [100, 1_000].map((size) => mean(ms.slice(1).filter((_, index) => sizes[index] === size)));
    return {
      measure: `CPU of a job of 1,000 steps, ${where}`,
      target: "≤ 12× one of 100",
      measured: `${times(many / few)} one of 100: ${many.toFixed(0)} ms against ${few.toFixed(0)} ms`,
      met: many <= 12 * few,
    };
  }
  return [await jobs("on MinIO", (await newBucket()).options), await jobs("on the in-memory store")];
}

export async function commit() {
  const changes = (round) => range(OBJECTS).map((index) => ({ key: `${round}/${index}`, body: randomBytes(1_024) }));
  const commitTo = async ({ options }, batch) => {
    const lease = await new Leases({ store: s3(options) }).acquire("commit");
    const ms = await timed(() => lease.commit(batch));
    await lease.release();
    return ms;
  };
  const proxy = await newProxiedBucket();
  await commitTo(proxy, changes("counted"));
  const perObject = proxy.log.length / OBJECTS;

  const bucket = await newBucket();
  const { write } = objects(bucket.options);
  const ways = {
    commit: (batch) => commitTo(bucket, batch),
    plain: (batch) => timed(() => inParallel(batch, ({ key, body }) => write(key, body, undefined, {}))),
  };
  const rounds = await interleave(3, Object.keys(ways), (way, round) => ways[way](changes(`${way}-${round}`)));
  const ms = mapValues(rounds, median);
  const seconds = (way) => (ms[way] / 1000).toFixed(1);
  return [
    {
      measure: "A commit of 1,000 objects of 1 KiB",
      target: "≤ 5.5 requests an object",
      measured: `${perObject.toFixed(2)} requests an object`,
      met: perObject <= 5.5,
    },
    {
      measure: "The time of that commit, against plain PUTs",
      target: `≤ 4× the time of plain PUTs, ${CONCURRENCY} at once`,
      measured: `${times(ms.commit / ms.plain)}: ${seconds("commit")} s against ${seconds("plain")} s`,
      met: ms.commit <= 4 * ms.plain,
    },
  ];
}
