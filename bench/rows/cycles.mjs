// One client taking and releasing one lease: requests, time and CPU.
import { open } from "../locks/bucket-lease.mjs";
import { compareCycles, LATENCY_MS, mapValues, times } from "../measure.mjs";
import { lockSettings, newBucket, newProxiedBucket } from "../servers.mjs";

export async function requests() {
  const proxy = await newProxiedBucket();
  const cycle = async (acquire) => {
    proxy.clearLog();
    await (await acquire("job")).release();
    const check = proxy.count({ key: "check.json" });
    return { check, lease: proxy.log.length - check };
  };
  await cycle(open({ store: proxy.options }));
  const acquire = open({ store: proxy.options });
  const [cold, repeated] = [await cycle(acquire), await cycle(acquire)];
  return {
    measure: "Requests for acquire and release",
    target: "3 cold, 2 repeated",
    measured: `${cold.lease} cold, ${repeated.lease + repeated.check} repeated; ${cold.check} more once, for the store check`,
    met: cold.lease <= 3 && repeated.lease + repeated.check <= 2,
  };
}

export async function latency() {
  const proxy = await newProxiedBucket(LATENCY_MS);
  const locks = ["bucket-lease", "bare", "aws4fetch", "sdk"];
  const results = await compareCycles(locks, await lockSettings(proxy), { warmUp: 20, rounds: 12, cycles: 5 });
  const ms = mapValues(results, (result) => result.ms);
  const ratio = ms["bucket-lease"] / ms.bare;
  return {
    measure: `A repeated cycle, with ${LATENCY_MS} ms added per request`,
    target: "≤ 1.1× two bare conditional PUTs",
    measured: `${times(ratio)} two bare conditional PUTs`,
    met: ratio <= 1.1,
    comparison: { title: `Cycle, +${LATENCY_MS} ms a request`, ms },
  };
}

export async function cpu() {
  const settings = await lockSettings(await newBucket());
  const locks = ["bucket-lease", "bucket-lease-node", "bare", "aws4fetch", "sdk", "verrou"];
  const results = await compareCycles(locks, settings, { warmUp: 1_000, rounds: 15, cycles: 100 });
  const ms = mapValues(results, (result) => result.cpuMs);
  const [toFetch, toSdk] = [ms["bucket-lease"] / ms.aws4fetch, ms["bucket-lease-node"] / ms.sdk];
  return [
    {
      measure: "Client CPU per cycle, on `fetch`",
      target: "≤ 0.7× the aws4fetch lock",
      measured: `${times(toFetch)} the aws4fetch lock`,
      met: toFetch <= 0.7,
      comparison: { title: "Client CPU per cycle", ms },
    },
    {
      measure: "Client CPU per cycle, on `node:http`",
      target: "≤ 0.5× the SDK lock",
      measured: `${times(toSdk)} the SDK lock`,
      met: toSdk <= 0.5,
      comparison: { title: "Cycle on loopback", ms: mapValues(results, (result) => result.ms) },
    },
  ];
}
