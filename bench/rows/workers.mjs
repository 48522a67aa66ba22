// A Worker's first call, and a burst of them.
import { readdirSync, readFileSync } from "node:fs";
import { bundleWorker, latestWorkerd } from "../../tests/support/workerd.mjs";
import { failuresOf, median, range, times } from "../measure.mjs";
import { newBucket } from "../servers.mjs";

const BURST = 12_000;

/** Of all its threads. Only Linux tells it this finely. */
function cpuMs({ pid }) {
  const ns = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ns(thread), 0) / 1e6;
}

/** `use` gets a function that makes a request of a new workerd, and gives the answer and the CPU that it took. */
async function inNewWorker(use) {
  const start = await bundleWorker(new URL("../workers/calls.mjs", import.meta.url));
  const worker = await start({ r2Buckets: [], vars: { S3: (await newBucket()).options } });
  async function call(route, input = {}) {
    const before = cpuMs(latestWorkerd);
    const answer = await worker.json(`/${route}`, input);
    return { answer, ms: cpuMs(latestWorkerd) - before };
  }
  return use(call).finally(() => worker.stop());
}

export async function first() {
  async function measure(call) {
    // Miniflare's router is a Worker too. Its cost, and that of receiving a request, is left out.
    for (const _ of range(30)) await call("nothing");
    const [empty, full] = [[], []];
    for (const _ of range(60)) {
      empty.push((await call("nothing")).ms);
      full.push((await call("withLease", { name: "job" })).ms);
    }
    return { first: full[0] - median(empty.slice(0, 5)), warm: median(full.slice(30)) - median(empty.slice(30)) };
  }
  const runs = [];
  for (const _ of range(9)) runs.push(await inNewWorker(measure));
  const [cold, warm] = ["first", "warm"].map((which) => median(runs.map((run) => run[which])));
  return {
    measure: "CPU of a Worker's first `withLease`",
    target: "≤ 8× a warm one",
    measured: `${times(cold / warm)} a warm one: ${cold.toFixed(1)} ms against ${warm.toFixed(2)} ms`,
    met: cold <= 8 * warm,
  };
}

export const burst = () =>
  inNewWorker(async (call) => {
    const { answer: failures, ms } = await call("once", { count: BURST });
    await call("withLease", { name: "afterwards" });
    return {
      measure: "12,000 `once` keys at once, in one request to a Worker",
      target: "none fails, and the client still works",
      measured: `${failuresOf(failures)}; ${(ms / BURST).toFixed(2)} ms of CPU each`,
      met: failures.length === 0,
    };
  });
