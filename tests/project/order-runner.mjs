// Places orders by the recipe, or with none ticks it, until it kills itself in its step number `life`.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Leases, s3 } from "bucket-lease";

let { recipe, store, log, ids, life } = JSON.parse(process.argv[2]);
const { placeOrder, finishOrders } = await import(recipe);
const client = new Leases({ store: s3(store), timeout: "60s" });
const leases = {
  // Short times, so that a killed or stalled runner costs the test only seconds.
  once: (key, options, job) => client.once(key, { ...options, ttl: "2s", cooldown: "1s" }, job),
  unfinished: (options) => client.unfinished(options),
};

const die = () => process.kill(process.pid, "SIGKILL");
const allPlaced = Promise.withResolvers();
const unplaced = new Set(ids);

globalThis.processOrder = async ({ id }, { step, token }) => {
  // An order that is not on record is its sender's to repeat, and here nobody does.
  unplaced.delete(id);
  if (unplaced.size === 0) allPlaced.resolve();
  await allPlaced.promise;
  const tokens = [];
  for (const name of ["charge", "ship", "email"]) {
    const stored = await step(name, () => {
      appendFileSync(log, `${JSON.stringify([id, name, token])}\n`);
      // Before, during or after the step's write.
      if (--life === 0) setTimeout(die, Math.random() * 10);
      return token;
    });
    tokens.push(stored);
  }
  return tokens;
};

await Promise.allSettled(ids.map((id) => placeOrder(leases, { id })));
// A stall can fail its orders before that step.
if (ids.length > 0) die();
for (;;) {
  await finishOrders(leases);
  await sleep(1000);
}
