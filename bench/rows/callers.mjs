// Many callers on one client: at one lease, at one cached value, and at many keys.
import { fileURLToPath } from "node:url";
import { spawnProgram } from "../../tests/support/children.mjs";
import { sleep } from "../../tests/support/wait.mjs";
import { failuresOf, percent, range, reportOf, timed, WORK_MS } from "../measure.mjs";
import { newSlowRedis, verrouOn } from "../rivals/redis.mjs";
import { newSlowBucket } from "../slow.mjs";

const LEASE_CALLERS = 100;
const REFRESH_CALLERS = 300;
const KEYS = 10_000;
const MIB = 2 ** 20;

async function takeTurns(withLock) {
  const order = [];
  const turn = (caller) =>
    withLock(() => {
      order.push(caller);
      return sleep(WORK_MS);
    });
  const ms = await timed(() => Promise.all(range(LEASE_CALLERS).map(turn)));
  return { inOrder: order.every((caller, place) => caller === place), working: (LEASE_CALLERS * WORK_MS) / ms };
}

function describeTurns({ requests, inOrder, working }) {
  const each = (requests / LEASE_CALLERS).toPrecision(3);
  return `${each} requests each; ${inOrder ? "in order" : "out of order"}; work running ${percent(working)}`;
}

export async function turns() {
  const bucket = await newSlowBucket();
  const leases = bucket.newClient();
  const result = await bucket.counting(() => takeTurns((work) => leases.withLease("turns", { wait: "10m" }, work)));
  return {
    measure: `100 \`withLease\` callers on one client, with ${WORK_MS} ms of work each`,
    target: "≤ 1.5 requests each; in order; work running ≥ 60%",
    measured: describeTurns(result),
    met: result.requests <= 1.5 * LEASE_CALLERS && result.inOrder && result.working >= 0.6,
  };
}

export async function verrou() {
  const redis = await newSlowRedis();
  // Verrou's default of 250 ms would leave the lock idle most of the time.
  const withLock = verrouOn(redis, WORK_MS);
  const result = await takeTurns((work) => withLock("turns", work));
  return {
    measure: `100 such callers of Verrou on Redis, trying every ${WORK_MS} ms`,
    measured: describeTurns({ ...result, requests: redis.requests }),
  };
}

export async function refresh() {
  const bucket = await newSlowBucket();
  const leases = bucket.newClient({ checkStore: true });
  let runs = 0;
  const call = () =>
    leases.refresh("token", { fresh: () => true, cache: "1m", wait: "1m" }, () => sleep(WORK_MS, ++runs));
  const crowd = () => bucket.counting(async () => void (await Promise.all(range(REFRESH_CALLERS).map(call))));
  const [cold, cached] = [await crowd(), await crowd()];
  return {
    measure: "300 cold `refresh` callers on one client, with the store check",
    target: "≤ 12 requests; 0 for 300 more while cached; 1 run of the job",
    measured: `${cold.requests} requests; ${cached.requests} for 300 more while cached; ${runs} run of the job`,
    met: cold.requests <= 12 && cached.requests === 0 && runs === 1,
  };
}

export async function keys() {
  const bucket = await newSlowBucket();
  const script = fileURLToPath(new URL("../processes/once-keys.mjs", import.meta.url));
  const node = [process.execPath, script, JSON.stringify(bucket.options), String(KEYS)];
  // This lowers the hard limit too. Node would raise a soft one.
  const args = ["-c", 'ulimit -n 1024 && exec "$@"', "sh", ...node];
  const { ms, failures, wasmBytes, requests } = await bucket.counting(() =>
    reportOf(spawnProgram(null, "sh", { args })),
  );
  const costs = `${(requests / KEYS).toFixed(2)} requests each; ${(wasmBytes / MIB).toFixed(1)} MiB of wasm memory`;
  return {
    measure: "10,000 `once` keys at once, with 1,024 file descriptors",
    target: "none failed; ≤ 2.1 requests each; < 16 MiB of wasm memory",
    measured: `${failuresOf(failures)}; ${costs}; ${Math.round(ms / 1_000)} s`,
    met: failures.length === 0 && requests <= 2.1 * KEYS && wasmBytes < 16 * MIB,
  };
}
