// Random programs of lock requests, and what running one shows. `runProgram` also runs in a page, so it stands alone.
import { seeded } from "./chaos/random.mjs";

export const CLIENTS = 3;

const USUAL = [
  ...Array(3).fill({}),
  ...Array(4).fill({ mode: "shared" }),
  { signal: "live" },
  { signal: "live" },
  { mode: "shared", signal: "live" },
  { ifAvailable: true },
  { mode: "shared", ifAvailable: true },
  { steal: true },
];
const REFUSED = [
  { steal: true, mode: "shared" },
  { steal: true, ifAvailable: true },
  { ifAvailable: true, signal: "live" },
  { signal: "aborted" },
  { mode: "both" },
];

/** A step is one client's requests for one name, made in one tick, or the end of a callback, or an abort. */
export function randomProgram(seed, length) {
  const { below, pick } = seeded(`locks/${seed}`);
  const options = () => pick(below(12) ? USUAL : REFUSED);
  return Array.from({ length }, () => {
    const [kind, which] = [below(10), below(1000)];
    if (kind < 3) return { finish: which, throws: below(4) === 0 };
    if (kind < 5) return { abort: which };
    const burst = Array.from({ length: pick([1, 1, 1, 2, 4]) }, options);
    // Whether a lock that is stolen in the tick of its request is ever called back is a race in Chromium itself.
    const requests = burst.filter(({ steal }, index) => index === 0 || !steal);
    return { client: below(CLIENTS), name: pick(["a", "a", "a", "b"]), requests };
  });
}

/**
 * Runs the steps, and then ends every callback. Gives what had happened after each step, and how each request ended.
 *
 * Nothing waits for a length of time. With `expected`, a step is over when it has got as far as that run's did, and
 * anything beyond shows as a difference. Without it, a step is over when the manager and its callers agree.
 */
export async function runProgram(steps, managers, { expected, hearsOfSteals = true, observer = managers[0] } = {}) {
  const requests = [];
  const trace = [];
  let calls = [];

  function request(client, name, { signal, ...options }) {
    const it = { id: requests.length, client, name, mode: options.mode, controller: signal && new AbortController() };
    requests.push(it);
    if (signal === "aborted") it.controller.abort();
    const callback = (lock) => {
      it.called = true;
      calls.push({ id: it.id, client, got: lock && `${lock.mode} ${lock.name}` });
      if (!lock) return "unavailable";
      return new Promise((resolve, reject) => {
        it.finish = (throws) => (throws ? reject(new RangeError()) : resolve(`result ${it.id}`));
      });
    };
    managers[client % managers.length].request(name, { ...options, signal: it.controller?.signal }, callback).then(
      (result) => Object.assign(it, { outcome: result }),
      (error) => Object.assign(it, { outcome: error.name === "LeaseError" ? `${error}` : error.name }),
    );
  }

  /** The standard lets them in at once, and Chromium only when the readers who hold have gone. */
  function wouldLetReadersJoin(it) {
    const [first, second] = requests.filter(({ name, called, outcome }) => name === it.name && !called && !outcome);
    return first === it && second?.mode === "shared" && trace.at(-1).state.held.includes(`${it.name} shared`);
  }

  function take(step) {
    const choose = (candidates, which) => candidates[which % candidates.length];
    for (const options of step.requests ?? []) request(step.client, step.name, options);
    const signalled = requests.filter((it) => it.controller && !it.controller.signal.aborted && !it.ended);
    const aborted = choose(signalled, step.abort);
    if (aborted && !wouldLetReadersJoin(aborted)) aborted.controller.abort();
    const running = choose(
      requests.filter((it) => it.finish && !it.ended),
      step.finish,
    );
    if (!running) return;
    running.ended = true;
    running.finish(step.throws);
  }

  async function look() {
    const { held, pending } = await observer.query();
    const texts = (locks) => locks.map(({ name, mode }) => `${name} ${mode}`);
    // Only each name's own order is promised.
    const byName = (one, other) => one.name.localeCompare(other.name);
    return { held: texts(held).sort(), pending: texts(pending.sort(byName)) };
  }

  const settledIds = () =>
    requests.filter((it) => it.outcome && (hearsOfSteals || !it.finish || it.ended)).map(({ id }) => id);

  async function stateIfOver(goal, isLastTry) {
    const open = requests.filter((it) => !it.outcome);
    const isBehind = open.some((it) => it.ended) || calls.length < goal?.calls.length;
    if (isBehind && !isLastTry) return undefined;
    const [settled, callCount] = [settledIds(), calls.length];
    const state = await look();
    if ((calls.length > callCount || settledIds().length > settled.length) && !isLastTry) return undefined;
    const holders = open.filter((it) => it.called).length;
    const agrees = goal
      ? JSON.stringify(state) === JSON.stringify(goal.state) &&
        (!hearsOfSteals || settled.length >= goal.settled.length)
      : state.held.length === holders && state.pending.length === open.length - holders;
    return agrees || isLastTry ? { state, settled, agrees: agrees && !isBehind } : undefined;
  }

  for (let at = 0; at < steps.length || requests.some((it) => it.finish && !it.ended); at++) {
    const step = steps[at] ?? { finish: 0 };
    take(step);
    const deadline = Date.now() + 60_000;
    let over;
    for (let pauseMs = 1; !over; pauseMs = Math.min(2 * pauseMs, 100)) {
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
      over = await stateIfOver(expected?.trace[at], Date.now() > deadline);
    }
    const { agrees, ...seen } = over;
    trace.push({ step, calls, ...seen });
    calls = [];
    if (!agrees) throw new Error(`Step ${at} never ended: ${JSON.stringify([trace, expected?.trace[at]])}`);
  }
  return { trace, outcomes: requests.map(({ outcome }) => outcome) };
}
