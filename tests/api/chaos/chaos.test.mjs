// Processes of the npm package work through a faulty network on MinIO while they are killed and stopped.
//
// CHAOS_SEED picks the faults, though the system's scheduling still varies. CHAOS_SECONDS makes the run longer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { spawnNode } from "../../support/children.mjs";
import { startProxy } from "../../support/proxy.mjs";
import { startMinio } from "../../support/servers.mjs";
import { sleep, until } from "../../support/wait.mjs";
import { violations } from "./checker.mjs";
import { spoilRequests } from "./faults.mjs";
import { unlinearizable, updatesInARow, withLostUpdate } from "./history.mjs";
import { seeded } from "./random.mjs";

const SEED = process.env.CHAOS_SEED ?? "1";
const LEAST_MS = Number(process.env.CHAOS_SECONDS ?? 15) * 1000;
/** How much longer a slow machine gets to meet every fault. */
const EXTRA_MS = 90_000;
const PROCESSES = 5;

const recordOf = (key) => key.match(/^bucket-lease\/(\w+\/.+)\.json$/)?.[1];

async function gatherEvidence(bucket, proxy, reports) {
  const writes = proxy.requests({ method: "PUT", key: recordOf }).map(({ key, body, headers, applied }) => ({
    record: recordOf(key),
    body: `${body}`,
    ifMatch: headers["if-match"]?.replaceAll('"', ""),
    accepted: applied,
  }));
  const finals = {};
  for (const key of (await bucket.keys()).filter(recordOf)) finals[recordOf(key)] = await bucket.text(key);
  return { writes, finals, reports };
}

test(`chaos with seed ${SEED} breaks no promise, and work resumes`, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const bucket = await minio.newBucket();
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());

  const random = seeded(`${SEED}/processes`);
  const network = spoilRequests(proxy, seeded(`${SEED}/network`));
  const workers = [];
  const alive = new Set();
  function start() {
    const args = [JSON.stringify(proxy.options), `w${workers.length}`, SEED];
    workers.push(spawnNode(t, new URL("worker.mjs", import.meta.url), { args }));
    alive.add(workers.at(-1));
  }
  const reports = () => workers.flatMap(({ messages }) => messages);
  const holds = ({ messages }) => messages.findLast(({ record }) => /^leases\/[ab]$/.test(record))?.type === "held";
  const aHolder = () => until("a holder", () => [...alive].find(holds));

  const happened = { kill: 0, stop: 0, outage: 0 };
  const upsets = {
    async kill() {
      const victim = await aHolder();
      await victim.kill();
      assert.equal((await victim.exited).signal, "SIGKILL", victim.output.stderr);
      alive.delete(victim);
      start();
    },
    async stop() {
      const victim = await aHolder();
      victim.pause();
      await sleep(random.pick([500, 2500, 3500]));
      victim.resume();
    },
    async outage() {
      await aHolder();
      proxy.outage(random.pick([503, "drop", "hang"]));
      await sleep(random.pick([300, 3500]));
      proxy.outage(false);
    },
  };
  function tally() {
    const writes = reports().filter(({ type }) => type === "write");
    const count = (wanted) => writes.filter(({ outcome }) => outcome === wanted).length;
    const met = (matches) => reports().filter(matches).length;
    const done = (wanted) => met(({ type, kind, refused }) => type === "return" && kind === wanted && !refused);
    const takeovers = proxy.requests({ when: ({ applied, body }) => applied && body.includes('"expired"') });
    return {
      ...happened,
      ...network.counts(),
      "write done": count("done"),
      "write fenced": count("LOST"),
      "fair grant": met(({ fair }) => fair),
      "shared grant": met(({ mode }) => mode === "shared"),
      "exclusive grant": met(({ mode }) => mode === "exclusive"),
      update: done("update"),
      take: done("take"),
      "update after an update": updatesInARow(reports()).length,
      "write after a takeover": takeovers.length,
      "clock corrected": proxy.count({ when: ({ storeStatus }) => storeStatus === 403 }),
    };
  }
  const unmet = () => Object.entries(tally()).flatMap(([name, count]) => (count < 2 ? [name] : []));

  for (let index = 0; index < PROCESSES; index++) start();
  const began = performance.now();
  while (performance.now() - began < LEAST_MS + (unmet().length > 0 ? EXTRA_MS : 0)) {
    const rare = Object.keys(upsets).filter((name) => happened[name] < 2);
    const upset = random.pick(rare.length > 0 ? rare : Object.keys(upsets));
    network.landLate();
    await upsets[upset]();
    happened[upset]++;
    await sleep(500 + random.below(1000));
  }
  t.diagnostic(JSON.stringify(tally()));
  assert.deepEqual(unmet(), [], "each of these must have happened twice");

  const calm = network.stop();
  const stormy = new Set(reports());
  const progress = () => reports().filter((report) => !stormy.has(report) && report.outcome === "done");
  for (const start of ["leases/a", "leases/b", "leases/fair", "once/"]) {
    await until(`work on ${start} to resume`, () => progress().some(({ record }) => record.startsWith(start)));
  }
  for (const worker of alive) worker.send("stop");
  for (const worker of alive) assert.equal((await worker.exited).code, 0, worker.output.stderr);
  await calm;

  const evidence = await gatherEvidence(bucket, proxy, reports());
  t.diagnostic(
    `${proxy.log.length} requests, ${evidence.writes.filter(({ accepted }) => accepted).length} accepted writes`,
  );
  assert.deepEqual(violations(evidence), []);
  assert.deepEqual(unlinearizable(evidence), []);
  assert.equal(unlinearizable(withLostUpdate(evidence)).length, 1, "a planted lost update must be found");
});
