// Plays a scenario through the npm package, in any runtime. README.md describes the steps.
import { LeaseError, Leases } from "bucket-lease";

class JobError extends Error {}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const text = (bytes) => new TextDecoder().decode(bytes ?? undefined);
const pick = (step, fields) => Object.fromEntries(Object.entries(step).filter(([key]) => fields.includes(key)));
const isObject = (value) => typeof value === "object" && value !== null;
const shown = (value) => String(JSON.stringify(value)).slice(0, 600);
const view = (lease) => {
  const { name, token, value, previous, held, remainingMs } = lease;
  return { name, token, value, previous, held, remainingMs };
};

const HOLDING = ["ttl", "wait", "maxHold", "autoRenew", "info", "fair"];
const RUNNING = ["ttl", "wait", "maxHold", "afterCrash", "fingerprint", "keep", "at", "stale"];

function matches(pattern, value) {
  if (!isObject(pattern)) return pattern === (value ?? null);
  if (Array.isArray(pattern) && pattern.length !== value?.length) return false;
  const entries = Object.entries(pattern);
  if (typeof value === "number")
    return entries.length > 0 && entries.every(([key, n]) => (key === ">" ? value > n : key === "<" && value < n));
  return isObject(value) && entries.every(([key, part]) => matches(part, value[key]));
}

function fits({ gives, fails }, { value, error }) {
  if (fails) return matches(typeof fails === "string" ? { code: fails } : fails, error);
  return !error && (gives === undefined || matches(gives, value));
}

/** `open` gives the store. If it is passed a function, it gives one that calls it as losses.mjs describes. */
export async function play(open, scope, steps) {
  let loss;
  async function accepted() {
    if (!loss || --loss.after > 0) return;
    const { meanwhile, settle } = loss;
    loss = undefined;
    const others = all(meanwhile);
    settle(others);
    await others;
    throw new Error("The scenario lost this reply.");
  }
  const store = await open(steps.some((step) => step.losing) ? accepted : undefined);
  const [clients, handles, kept] = [new Map(), new Map(), {}];

  function resolve(value) {
    if (typeof value === "string" && value.startsWith("$")) {
      const found = value
        .slice(1)
        .split(".")
        .reduce((from, key) => from[key], kept);
      if (found === undefined) throw new Error(`${value} is not set`);
      return found;
    }
    if (!isObject(value)) return value;
    if (Array.isArray(value)) return value.map(resolve);
    return Object.fromEntries(
      Object.entries(value).map(([key, part]) => [key, ["steps", "meanwhile"].includes(key) ? part : resolve(part)]),
    );
  }

  async function call(step) {
    const { by = "a", name = "job" } = step;
    if (!clients.has(by)) clients.set(by, new Leases({ store, prefix: `${scope}library`, label: by, timeout: 60_000 }));
    const [leases, lease, key] = [clients.get(by), handles.get(step.lease ?? by), scope + step.key];
    const [holding, running, kind] = [pick(step, HOLDING), pick(step, RUNNING), pick(step, ["kind"])];
    const keep = (won) => {
      handles.set(step.as ?? by, won);
      kept[step.as ?? by] = view(won);
      return view(won);
    };
    const job = async (given) => {
      if (step.sees && !matches(step.sees, given)) throw new Error(`${shown(step)}: the job saw ${shown(given)}`);
      await all(step.steps ?? []);
      if (step.throws) throw new JobError();
      return step.returns;
    };
    const run = ({ token, attempt, periodStart }, old) =>
      job({ token, attempt, periodStart: periodStart?.getTime(), old });

    const calls = {
      acquire: () => leases.acquire(name, holding).then(keep),
      tryAcquire: () => leases.tryAcquire(name, holding).then((won) => won && keep(won)),
      acquireAny: () => leases.acquireAny(step.names, holding).then(keep),
      resume: () => leases.resume(step.ticket).then(keep),
      withLease: () => leases.withLease(name, holding, (won) => job(keep(won))),
      increment: () =>
        leases.withLease(name, holding, async (won) => {
          await won.setValue((won.value ?? 0) + 1);
          return won.value;
        }),
      add: () => leases.update(name, (value) => (value ?? 0) + 1),
      look: () => view(lease),
      renew: () => lease.renew(pick(step, ["ttl"])),
      setValue: () => lease.setValue(step.value),
      release: () => lease.release(pick(step, ["value", "failed"])),
      handOff: () => lease.handOff(),
      commit() {
        const changes = step.changes.map((change) => ({ ...change, key: scope + change.key }));
        return lease.commit(changes, pick(step, ["value"]));
      },
      async interrupted() {
        while (!lease.signal.aborted) await sleep(10);
        return lease.signal.reason.code;
      },
      inspect: () => leases.inspect(name, kind),
      async list() {
        const found = await Array.fromAsync(leases.list(pick(step, ["kind", "startsWith"])));
        return found.sort((one, other) => (one.name < other.name ? -1 : 1));
      },
      revoke: () => leases.revoke(name, pick(step, ["kind", "token"])),
      forget: () => leases.forget(name, kind),
      once: () => leases.once(name, running, (given) => run(given)),
      every: () => leases.every(name, step.period, running, (given) => run(given)),
      refresh: () =>
        leases.refresh(name, { ...running, fresh: (value) => value === step.fresh }, (old, given) => run(given, old)),
      read: () => leases.objects.read(key).then((object) => object && { ...object, body: text(object.body) }),
      create: () => leases.objects.create(key, step.body, step.headers),
      replace: () => leases.objects.replace(key, step.version, step.body, step.headers),
      update: () => leases.objects.update(key, (old) => step.append && text(old) + step.append, step.headers),
      sleep: () => sleep(step.ms),
      repeat: () => step.text.repeat(step.times),
      async race() {
        const callers = Array.from({ length: step.callers }, (_, n) => outcomeOf({ ...step.step, by: `racer-${n}` }));
        const outcomes = await Promise.all(callers);
        if (step.counts.some((count) => outcomes.filter((outcome) => fits(count, outcome)).length !== count.times))
          throw new Error(`${shown(step)} gave ${outcomes.map(shown)}`);
      },
    };
    return calls[step.do]();
  }

  async function outcomeOf(step) {
    try {
      return { value: await call(step) };
    } catch (error) {
      if (error instanceof JobError) return { error: { code: "JOB" } };
      if (!(error instanceof LeaseError)) throw error;
      return { error: { code: error.code, message: error.message, holder: error.holder, result: error.result } };
    }
  }

  async function all(list) {
    for (const written of list) {
      const step = resolve(written);
      const lost =
        step.losing &&
        new Promise((settle) => (loss = { after: step.losing, meanwhile: step.meanwhile ?? [], settle }));
      // Its failure is reported below.
      lost?.catch(() => {});
      let outcome = await outcomeOf(step);
      if (lost && loss) throw new Error(`${shown(written)} lost no reply`);
      await lost;
      for (let tries = 0; step.until && !fits(step, outcome) && tries < 200; tries++) {
        await sleep(250);
        outcome = await outcomeOf(step);
      }
      if (!fits(step, outcome)) throw new Error(`${shown(written)} gave ${shown(outcome)}`);
      if (step.as) kept[step.as] = outcome.value;
    }
  }

  try {
    await all(steps);
  } finally {
    await Promise.allSettled([...handles.values()].map((lease) => lease.release()));
  }
}
