// Many callers adding to one counter: with `update`, and on the servers that people use for that.
import { sleep } from "../../tests/support/wait.mjs";
import { failuresOf, median, range, timed } from "../measure.mjs";
import { newDurableCounter } from "../rivals/durable-object.mjs";
import { newSlowRedis } from "../rivals/redis.mjs";
import { newSlowBucket } from "../slow.mjs";

const CALLERS = 256;
const [ALONE_MS, CROWD_MS] = [1_500, 3_500];
const CROWDS = [
  { measure: "`update`, one client with 256 looping callers", clients: 1, speedUp: 100, requests: 0.02 },
  { measure: "`update`, four clients with 64 each", clients: 4, speedUp: 15, requests: 0.15 },
];
const STEADY = { clients: 4, perSecond: 50, seconds: 8 };

const incrementOn = (leases, name) => () => leases.update(name, (count = 0) => count + 1);
const whole = (number) => Math.round(number).toLocaleString("en");
const rates = (crowd, alone) =>
  `${whole(crowd.perSecond)} a second, ${whole(crowd.perSecond / alone.perSecond)}× one caller's ${whole(alone.perSecond)}`;

/** A rate means nothing if updates were lost or applied twice. Only a failed call may leave a gap. */
function checkCounts(counts, errors) {
  const highest = counts.reduce((a, b) => Math.max(a, b), 0);
  if (new Set(counts).size < counts.length || highest > counts.length + errors.length) {
    throw new Error(`${counts.length} increments gave ${new Set(counts).size} different counts, up to ${highest}.`);
  }
}

/** Each caller is a function that adds one to a new counter. The time includes the calls that end after `ms`. */
async function loop(callers, ms) {
  const [counts, errors] = [[], []];
  const end = performance.now() + ms;
  async function run(increment) {
    try {
      while (performance.now() < end) counts.push(await increment());
    } catch (error) {
      errors.push(error.code ?? error.name);
    }
  }
  const tookMs = await timed(() => Promise.all(callers.map(run)));
  checkCounts(counts, errors);
  return { done: counts.length, perSecond: (counts.length * 1_000) / tookMs, errors };
}

export async function updates() {
  const bucket = await newSlowBucket();
  const alone = await loop([incrementOn(bucket.newClient(), "alone")], ALONE_MS);
  const rows = [];
  for (const { measure, clients, speedUp, requests } of CROWDS) {
    const increments = range(clients).map(() => incrementOn(bucket.newClient(), `crowd-${clients}`));
    const callers = range(CALLERS).map((caller) => increments[caller % clients]);
    const crowd = await bucket.counting(() => loop(callers, CROWD_MS));
    const each = crowd.requests / crowd.done;
    rows.push({
      measure,
      target: `≥ ${speedUp}× one caller's rate; ≤ ${requests} requests each; none failed`,
      measured: `${rates(crowd, alone)}; ${each.toPrecision(2)} requests each; ${failuresOf(crowd.errors)}`,
      met: crowd.perSecond >= speedUp * alone.perSecond && each <= requests && crowd.errors.length === 0,
    });
  }
  return rows;
}

export async function counters() {
  async function row(measure, increment) {
    const callers = (count) => range(count).map(() => () => increment(`counter-${count}`));
    const [alone, crowd] = [await loop(callers(1), ALONE_MS), await loop(callers(CALLERS), CROWD_MS)];
    return { measure, measured: `${rates(crowd, alone)}; 1 request each; ${failuresOf(crowd.errors)}` };
  }
  const redis = await newSlowRedis();
  return [
    await row("A Durable Object counter in local workerd, 256 looping callers", await newDurableCounter()),
    await row("Redis `INCR`, 256 looping callers", (name) => redis.incr(name)),
  ];
}

export async function throttled() {
  const bucket = await newSlowBucket();
  await bucket.limitWrites();
  const increments = range(STEADY.clients).map(() => incrementOn(bucket.newClient(), "steady"));
  const total = STEADY.perSecond * STEADY.seconds;
  const [counts, errors, waits] = [[], [], []];
  async function call(index) {
    await sleep((index * 1_000) / STEADY.perSecond);
    try {
      waits.push(await timed(async () => counts.push(await increments[index % STEADY.clients]())));
    } catch (error) {
      errors.push(error.code ?? error.name);
    }
  }
  const { requests } = await bucket.counting(async () => void (await Promise.all(range(total).map(call))));
  checkCounts(counts, errors);
  const seconds = (ms) => `${(ms / 1_000).toFixed(1)} s`;
  const answered = `answered in ${seconds(median(waits))} at the median and ${seconds(Math.max(...waits))} at most`;
  return {
    measure: "50 updates a second from four clients, at one write a second",
    target: "none failed",
    measured: `Of ${total}, ${failuresOf(errors)}; ${(requests / total).toPrecision(2)} requests each; ${answered}`,
    met: errors.length === 0,
  };
}
