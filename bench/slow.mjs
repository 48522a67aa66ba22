// Servers whose requests take LATENCY_MS in all, counting their own time and the proxy's. Each proxy has a process to
// itself, so that a busy client does not hold up its timers.
import { Leases, s3 } from "../dist/index.js";
import { LATENCY_MS, median, range, startProcess, timed } from "./measure.mjs";
import { atStop, newBucket } from "./servers.mjs";

async function startProxy(script, target) {
  const child = startProcess(script, [JSON.stringify(target)]);
  atStop(() => child.kill());
  const address = await child.next();
  function ask(message) {
    child.send(message);
    return child.next();
  }
  return { address, ask };
}

async function calibrate({ ask }, request) {
  await ask({ delay: LATENCY_MS });
  const samples = [];
  for (const _ of range(40)) samples.push(await timed(request));
  const ownMs = median(samples) - LATENCY_MS;
  await ask({ delay: Math.max(0, Math.round(LATENCY_MS - ownMs)) });
}

export async function newSlowBucket() {
  const proxy = await startProxy("bucket-proxy", (await newBucket()).options);
  // By default without the store check, as on AWS and R2.
  const newClient = ({ checkStore = false } = {}) => new Leases({ store: s3(proxy.address), checkStore });
  const lease = await newClient().acquire("calibration");
  await calibrate(proxy, () => lease.renew());
  await lease.release();
  return {
    options: proxy.address,
    newClient,
    /** As on R2: 429 within a second of the last write to the key. */
    limitWrites: () => proxy.ask({ limitWrites: true }),
    /** What `work` gives, which must be an object or nothing, with the `requests` that it made. */
    async counting(work) {
      await proxy.ask({});
      const result = await work();
      return { ...result, ...(await proxy.ask({})) };
    },
  };
}

/** A client of the server on `port`. `connect({ host, port })` makes it, and `request(client)` is one round trip. */
export async function newSlowClient(port, connect, request) {
  const proxy = await startProxy("tcp-proxy", port);
  const client = connect(proxy.address);
  await calibrate(proxy, () => request(client));
  return client;
}
