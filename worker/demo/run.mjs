// The story that "./dev demo" tells. It exits with an error unless every claim that it prints is true.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { startWorker } from "../../tests/support/workerd.mjs";

const RACERS = 50;
/** The first request, the racers, B and C. */
const ACCEPTED = RACERS + 3;
const API_KEY = randomUUID();
const stalled = Promise.withResolvers();
const wake = Promise.withResolvers();

const chapter = (title) => console.log(`\n${title}`);
const tell = (line) => console.log(`   ${line}`);

console.log("Starting the Worker in workerd, on its embedded R2.");
const worker = await startWorker(new URL("stalling-worker.ts", import.meta.url), {
  vars: { API_KEY },
  serviceBindings: {
    async PAUSE(request) {
      stalled.resolve(await request.json());
      await wake.promise;
      return new Response();
    },
  },
  // The Worker logs the lost lease, which the story tells in its own words.
  handleStructuredLogs: ({ level, message }) => level === "error" && console.error(message),
});

async function call(method, path) {
  const response = await worker.fetch(path, { method, headers: { authorization: `Bearer ${API_KEY}` } });
  return { status: response.status, ...(await response.json()) };
}

async function advance() {
  const reply = await call("POST", "/counter");
  assert.equal(reply.status, 200, reply.message);
  return reply.count;
}

/** Advances the counter while nobody else does, and gives the record as that left it. */
async function advanceAlone(who) {
  const count = await advance();
  const { token, history } = await call("GET", "/status");
  tell(`${who} writes ${count} with token ${token}`);
  return { count, token, history };
}

async function race() {
  chapter(`1. One request adds 1 to a counter. Then ${RACERS} race to do the same.`);
  const first = await advanceAlone("The first");
  const counts = await Promise.all(Array.from({ length: RACERS }, advance));
  assert.deepEqual(
    counts.sort((a, b) => a - b),
    counts.map((_, index) => first.count + index + 1),
  );
  tell(`The others get ${counts[0]} to ${counts.at(-1)}: no update was lost, and no number was given twice.`);
  // Each write raises the token by one.
  const writes = (await call("GET", "/status")).token - first.token;
  tell(`Writes to the bucket for those ${RACERS}: ${writes}.`);
}

async function stall() {
  chapter("2. Request A takes the counter's lease with a ttl of 3 s, then freezes.");
  const lateReply = call("POST", "/stall");
  const a = await Promise.race([stalled.promise, lateReply.then((reply) => assert.fail(reply.message))]);
  const frozenAt = performance.now();
  tell(`A holds token ${a.token} and is about to write ${a.count}`);

  chapter("3. Request B waits for A's lease to run out, and takes over. C follows.");
  const b = await advanceAlone("B");
  assert.equal(b.history.find((term) => term.token === a.token)?.end, "expired");
  assert.ok(b.token > a.token);
  tell(
    `(${((performance.now() - frozenAt) / 1000).toFixed(1)} s after A froze; the record says that A's term expired)`,
  );
  const c = await advanceAlone("C");

  chapter(`4. A wakes up, and sends its stale write of ${a.count} over C's ${c.count}.`);
  wake.resolve();
  const refusal = await lateReply;
  assert.equal(refusal.code, "LOST");
  tell(`Refused with ${refusal.code}: ${refusal.message}`);
}

try {
  await race();
  await stall();
  const { count } = await call("GET", "/counter");
  assert.equal(count, ACCEPTED);
  chapter(`Checked: ${ACCEPTED} changes were accepted, the stale one was not, and the counter is ${count}.`);
} finally {
  wake.resolve();
  await worker.stop();
}
