// A client that takes a lease again as soon as it has released it, and another that wants a turn.
import { sleep } from "../../tests/support/wait.mjs";
import { median, range } from "../measure.mjs";
import { newSlowBucket } from "../slow.mjs";

const HOLD_MS = 500;
const WAIT_MS = 10_000;
const TARGET_MS = 4_000;
const RUNS = 10;

/** How long the waiter waited, which is Infinity if it gave up. */
async function contest(bucket, run) {
  const [name, holder, waiter] = [`busy-${run}`, bucket.newClient(), bucket.newClient()];
  let over = false;
  async function keepBusy() {
    while (!over) await holder.withLease(name, { wait: "1m" }, () => sleep(HOLD_MS));
  }
  async function wait() {
    // Each run arrives at another point of the holder's loop.
    await sleep(HOLD_MS + run * 130);
    const began = performance.now();
    const lease = await waiter.tryAcquire(name, { wait: WAIT_MS });
    const ms = lease ? performance.now() - began : Infinity;
    over = true;
    await lease?.release();
    return ms;
  }
  const [ms] = await Promise.all([wait(), keepBusy()]);
  return ms;
}

export async function starvation() {
  const bucket = await newSlowBucket();
  const waits = await Promise.all(range(RUNS).map((run) => contest(bucket, run)));
  const longest = Math.max(...waits);
  const seconds = (ms) => (ms === Infinity ? `over ${WAIT_MS / 1_000} s` : `${(ms / 1_000).toFixed(1)} s`);
  return {
    measure: `The wait for a lease that another client holds for ${HOLD_MS} ms in a loop`,
    target: `≤ ${TARGET_MS / 1_000} s`,
    measured: `${seconds(median(waits))} at the median of ${RUNS}, and ${seconds(longest)} at most`,
    met: longest <= TARGET_MS,
  };
}
