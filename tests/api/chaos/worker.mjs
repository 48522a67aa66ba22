// One process of the chaos run. It counts under leases and runs `once` keys until stdin has a line, and reports all that
// it is told. It writes without looking at `held`, so that the fence alone keeps the counts right.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LeaseError, Leases, s3 } from "bucket-lease";
import { seeded } from "./random.mjs";

const TTL_MS = 1500;
const [store, label, seed] = process.argv.slice(2);
const random = seeded(`${seed}/${label}`);

const trueNow = Date.now;
const skewMs = random.pick([-3, 0, 3]) * 3_600_000;
Date.now = () => trueNow() + skewMs;

const leases = new Leases({ store: s3(JSON.parse(store)), label, timeout: "3s" });
/** One clock for every process on the machine. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const report = (type, details) => console.log(JSON.stringify({ type, label, at: now(), ...details }));
let writes = 0;
let stopping = false;

/** Any other error ends the process, which fails the run. */
function expected(error) {
  if (error instanceof LeaseError && ["BUSY", "LOST", "UNAVAILABLE", "OUTCOME_UNKNOWN"].includes(error.code)) {
    return error.code;
  }
  throw error;
}

async function addOne(lease, record, send) {
  const value = { id: `${label}/${++writes}`, token: lease.token, count: (lease.value?.count ?? 0) + 1 };
  const outcome = await send(value).then(() => "done", expected);
  report("write", { record, id: value.id, outcome });
  return outcome === "done";
}

async function holdOnce(name) {
  const record = `leases/${name}`;
  const stalls = random.below(12) === 0;
  const lease = await leases.acquire(name, { ttl: TTL_MS, wait: "2s", autoRenew: !stalls });
  const { token } = lease;
  report("acquired", { record, token });
  // It was held at some moment between `from` and the report's own time.
  const sample = (from = now()) => lease.held && report("held", { record, token, from });
  sample();
  const sampling = setInterval(sample, 20);
  try {
    await sleep(stalls ? TTL_MS * 2 : random.pick([0, 0, 20, 100, 600]));
    if (random.below(15) === 0) await leases.revoke(name, { token }).catch(expected);
    if (await addOne(lease, record, (value) => lease.setValue(value))) {
      await addOne(lease, record, (value) => lease.release({ value }));
    }
    await lease.release();
  } finally {
    clearInterval(sampling);
  }
}

async function runOnce() {
  // A new key every half second, the same in every process.
  const key = `k${Math.floor(now() / 500)}`;
  const record = `once/${key}`;
  let id;
  async function job({ token }) {
    report("acquired", { record, token });
    id = `${label}/${++writes}`;
    await sleep(random.below(200));
    return { id, token, count: 1 };
  }
  const outcome = await leases.once(key, { ttl: TTL_MS, wait: "4s" }, job).then(({ result }) => {
    report("result", { record, id: result.id });
    return "done";
  }, expected);
  if (id) report("write", { record, id, outcome });
  await sleep(300);
}

async function repeat(step) {
  while (!stopping) {
    await step().catch(expected);
    await sleep(random.below(300));
  }
}

const loops = [() => holdOnce("a"), () => holdOnce("b"), runOnce].map(repeat);
await once(process.stdin, "data");
stopping = true;
process.stdin.destroy();
await Promise.all(loops);
