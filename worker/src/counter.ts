import { leases } from "./leases.js";

export const COUNTER = "counter";

/** The isolate's concurrent requests share one write, and each gets a number of its own. */
export async function advanceCounter() {
  return { count: await leases.update<number>(COUNTER, (count = 0) => count + 1) };
}

export async function readCounter() {
  const status = await leases.inspect<number>(COUNTER);
  return { count: status?.value ?? 0, state: status?.state ?? "free" };
}
