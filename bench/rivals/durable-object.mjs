// A Durable Object in local workerd, as far away as the bucket.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import { startWorker } from "../../tests/support/workerd.mjs";
import { atStop } from "../servers.mjs";
import { newSlowClient } from "../slow.mjs";

function connect(address) {
  // Not fetch, whose CPU would be counted against the Durable Object.
  const agent = new Agent({ keepAlive: true, timeout: 2_000 });
  return async (name) => {
    const [response] = await once(request({ ...address, agent, method: "POST", path: `/${name}` }).end(), "response");
    return json(response);
  };
}

/** Gives `increment(name)`, which resolves to the new count. */
export async function newDurableCounter() {
  const worker = await startWorker(new URL("../workers/counter.mjs", import.meta.url), {
    durableObjects: { COUNTER: { className: "Counter", useSQLite: true } },
  });
  atStop(() => worker.stop());
  return newSlowClient(Number(worker.url.port), connect, (increment) => increment("calibration"));
}
