// One process of the chaos run. It counts under leases, queues, locks, updates and runs `once` keys until stdin has a line,
// and reports all that it is told. It writes without looking at `held`, so that the fence alone keeps the counts right.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LeaseError, Leases, s3 } from "bucket-lease";
import { lockManager } from "bucket-lease/web-locks";
import { seeded } from "./random.mjs";

const TTL_MS = 1500;
const CROWD_WAIT_MS = 4000;
const [store, label, seed] = process.argv.slice(2);
const random = seeded(`${seed}/${label}`);

const trueNow = Date.now;
const skewMs = random.pick([-3, 0, 3]) * 3_600_000;
Date.now = () => trueNow() + skewMs;

const leases = new Leases({ store: s3(JSON.parse(store)), label, timeout: "3s" });
const locks = lockManager(leases, { ttl: TTL_MS });
/** One clock for every process on the machine. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const report = (type, details) => console.log(JSON.stringify({ type, label, at: now(), ...details }));
let calls = 0;
const newId = () => `${label}/${++calls}`;
let stopping = false;
/** The same in every process. */
const nameOfTheMoment = (start, everyMs) => `${start}${Math.floor(now() / everyMs)}`;
/** A dead waiter holds up its queue for 10 s, so the work moves on to others. A few processes meet in each. */
const queueOfTheMoment = (kind) => nameOfTheMoment(`${kind}${random.below(3)}-`, 1000);

/** Any other error ends the process, which fails the run. */
function expected(error) {
  if (error instanceof LeaseError && ["BUSY", "LOST", "UNAVAILABLE", "OUTCOME_UNKNOWN"].includes(error.code)) {
    return error.code;
  }
  throw error;
}

/** Makes a call for history.mjs. `describe` says what its result shows. */
async function recorded(name, call, send, describe = () => ({})) {
  const common = { record: `leases/${name}`, id: call.wrote ?? newId(), kind: call.kind };
  report("call", { ...common, ...call });
  try {
    const result = await send();
    report("return", { ...common, ...describe(result) });
    return result;
  } catch (error) {
    if (expected(error) !== "OUTCOME_UNKNOWN") report("return", { ...common, refused: true });
    throw error;
  }
}

async function addOne(lease, send) {
  const { name, token } = lease;
  const value = { id: newId(), token, count: (lease.value?.count ?? 0) + 1 };
  const written = recorded(name, { kind: "write", token, wrote: value.id }, () => send(value));
  const outcome = await written.then(() => "done", expected);
  report("write", { record: `leases/${name}`, id: value.id, outcome });
  return outcome === "done";
}

/** Gives the lease, and a way to report that it is held. */
async function acquire(name, options) {
  const send = () => leases.acquire(name, { ttl: TTL_MS, ...options });
  const lease = await recorded(name, { kind: "acquire" }, send, ({ token, value }) => ({ token, saw: value?.id }));
  const term = { record: `leases/${name}`, token: lease.token };
  report("acquired", { ...term, fair: options.fair });
  // It was held at some moment between `from` and the report's own time.
  const sample = (from = now()) => lease.held && report("held", { ...term, from });
  sample();
  return { lease, sample };
}

async function holdOnce(name) {
  const stalls = random.below(12) === 0;
  const { lease, sample } = await acquire(name, { wait: "2s", autoRenew: !stalls });
  const sampling = setInterval(sample, 20);
  try {
    await sleep(stalls ? TTL_MS * 2 : random.pick([0, 0, 20, 100, 600]));
    if (random.below(15) === 0) await leases.revoke(name, { token: lease.token }).catch(expected);
    if (await addOne(lease, (value) => lease.setValue(value))) {
      await addOne(lease, (value) => lease.release({ value }));
    }
    await lease.release();
  } finally {
    clearInterval(sampling);
  }
}

async function takeTurn(name) {
  const { lease } = await acquire(name, { fair: true, wait: CROWD_WAIT_MS });
  await addOne(lease, (value) => lease.release({ value }));
  await lease.release();
}

/** On a name that fair callers use too. */
async function updateOrTake(name) {
  const id = newId();
  if (random.below(5) === 0) {
    const take = () => leases.take(name, { wait: CROWD_WAIT_MS });
    return recorded(name, { kind: "take" }, take, (value) => ({ saw: value?.id }));
  }
  const update = () =>
    leases.update(name, { wait: CROWD_WAIT_MS }, (old) => ({ id, saw: old?.id, count: (old?.count ?? 0) + 1 }));
  await recorded(name, { kind: "update", wrote: id }, update, ({ saw }) => ({ saw }));
}

async function lockOnce(name, mode) {
  const asked = now();
  async function hold({ token }) {
    const [record, from] = [`leases/${name}`, now()];
    if (token) report("acquired", { record, token });
    await sleep(random.below(30));
    // A lock has no `held`, and its signal may be late after a pause. It cannot have run out this soon.
    const until = Math.min(now(), asked + TTL_MS * 0.9);
    report("locked", { record, mode, from, until });
  }
  await locks.request(name, { mode, signal: AbortSignal.timeout(CROWD_WAIT_MS) }, hold).catch((error) => {
    if (!["TimeoutError", "AbortError"].includes(error.name) && error.code !== "EXPIRED") throw error;
  });
}

/** Callers of one client who ask together share requests, which makes grants cheap. */
const crowd = (size, call) => Promise.all(Array.from({ length: size }, () => call().catch(expected)));

async function queueUp() {
  const name = queueOfTheMoment("fair");
  await crowd(40, () => takeTurn(name));
  await crowd(4, () => updateOrTake(name));
}

async function lockUp() {
  const name = queueOfTheMoment("rw");
  await (random.below(4) === 0 ? lockOnce(name, "exclusive") : crowd(40, () => lockOnce(name, "shared")));
}

async function runOnce() {
  const key = nameOfTheMoment("k", 500);
  const record = `once/${key}`;
  let id;
  async function job({ token }) {
    report("acquired", { record, token });
    id = newId();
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

const loops = [() => holdOnce("a"), () => holdOnce("b"), runOnce, queueUp, lockUp].map(repeat);
await once(process.stdin, "data");
stopping = true;
process.stdin.destroy();
await Promise.all(loops);
