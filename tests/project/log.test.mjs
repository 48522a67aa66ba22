import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Leases, memory, s3 } from "bucket-lease";
import { append } from "../../examples/merkle-log/sequencer.ts";
import { CHECKPOINT } from "../../examples/merkle-log/tree.ts";
import { readFrom, verify } from "../../examples/merkle-log/verifier.ts";
import { deletesOnlyUnderPending } from "../api/commit/policies.mjs";
import { spawnNode } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";

const SEED = Number(process.env.SEED ?? 20);
const FAULTS = 8;
const batch = (name, length) => Array.from({ length }, (_, index) => `${name} ${index}`);
const client = (options) => new Leases({ store: s3(options), timeout: "60s" });

function memoryLog() {
  const leases = new Leases({ store: memory() });
  const read = (key) => leases.objects.read(key).then((object) => object && Buffer.from(object.body).toString());
  return { leases, read };
}

describe("the Merkle log", { concurrency: true }, () => {
  let minio;
  before(async () => {
    minio = await startMinio();
  });
  after(() => minio?.stop());

  test(`two sequencers, killed and stalled at random, keep it provable and whole (seed ${SEED})`, async (t) => {
    let state = SEED;
    const below = (limit) => {
      state = (state * 48271) % 2147483647;
      return state % limit;
    };
    const bucket = await minio.newBucket();
    // Just short of a third level of tiles.
    await append(client(bucket.options), batch("first", 245));

    const tiles = new Map();
    const [checkpoints, unproved, processes] = [[], [], []];
    async function prove({ body }) {
      const read = async (key) => {
        if (key === CHECKPOINT) return `${body}`;
        if (!tiles.get(key)) tiles.set(key, await bucket.text(key));
        return tiles.get(key);
      };
      await verify(read).catch((error) => unproved.push(`${body}: ${error.message}`));
    }

    async function startSequencer() {
      const proxy = await startProxy(bucket);
      t.after(() => proxy.stop());
      proxy.rule({ method: "PUT", key: /^log\/checkpoint$/, before: prove });
      const sequencer = {
        proxy,
        restart() {
          const args = [JSON.stringify(proxy.options), `process-${processes.length}`];
          sequencer.child = spawnNode(t, new URL("sequencer-process.mjs", import.meta.url), { args });
          processes.push(sequencer.child);
        },
        async appends() {
          const { child } = sequencer;
          const seen = child.messages.length;
          await child.next((message) => message.index !== undefined && child.messages.indexOf(message) >= seen);
        },
      };
      sequencer.restart();
      return sequencer;
    }
    const pair = [await startSequencer(), await startSequencer()];

    for (let round = 0; round < FAULTS; round++) {
      const [victim, other] = below(2) ? pair : pair.toReversed();
      const { child } = victim;
      // Each kind of fault strikes at a random write: in turn while staging, and while publishing.
      const key = round % 4 < 2 ? /^bucket-lease\/pending\/.*\/(put|last)\// : /^log\//;
      const write = victim.proxy.rule({ method: "PUT", key, nth: 1 + below(3), hold: true });
      await until("the chosen write", () => write.hits);
      if (round % 2) await child.kill();
      else child.pause();
      // The write arrives either at once, or after the other sequencer has taken over and appended.
      if (below(2)) await write.deliver();
      if (round % 2) victim.restart();
      await other.appends();
      await write.deliver();
      child.resume();
      checkpoints.push(await bucket.json(CHECKPOINT));
    }
    await Promise.all(pair.map((sequencer) => sequencer.appends()));
    for (const child of processes) await child.kill();
    for (const child of processes) assert.equal((await child.exited).signal, "SIGKILL", child.output.stderr);

    await append(client(bucket.options), ["last"]);
    const { entries } = await verify(bucket.text);
    assert.deepEqual(unproved, []);
    assert.equal(new Set(entries).size, entries.length);
    const messages = processes.flatMap((child) => child.messages);
    for (const { entries: sent, index, refused, committed } of messages) {
      if (!refused) assert.deepEqual(entries.slice(index, index + sent.length), sent);
      if (committed) assert.ok(entries.includes(sent[0]), sent[0]);
    }
    assert.ok(
      messages.some(({ refused }) => refused),
      "no stalled sequencer was ever fenced",
    );

    const written = pair.flatMap(({ proxy }) => proxy.requests({ method: "PUT", key: /^log\// }));
    const read = async (key) => tiles.get(key) ?? bucket.text(key);
    for (const { key, body } of written) {
      if (key === CHECKPOINT) await verify(read, JSON.parse(body));
      else assert.equal(await bucket.text(key), `${body}`, `${key} had two contents`);
    }
    const sizes = checkpoints.map(({ size }) => size);
    assert.ok(
      sizes.every((size, round) => size >= (sizes[round - 1] ?? 245)),
      `${sizes}`,
    );
    t.diagnostic(`${entries.length} entries; refusals: ${messages.flatMap(({ refused }) => refused ?? [])}`);
  });

  test("it works where deletes are allowed only under pending/, and anyone can audit it over HTTP", async () => {
    const bucket = await minio.newBucket();
    const credentials = await minio.newUser(deletesOnlyUnderPending(bucket));
    await minio.mc("anonymous", "set", "download", `local/${bucket.name}/log`);
    const leases = client({ ...bucket.options, credentials });
    assert.deepEqual([await append(leases, batch("a", 20)), await append(leases, batch("b", 20))], [0, 20]);

    const deletion = leases.withLease("log", (lease) => lease.commit([{ key: CHECKPOINT, retire: true }]));
    await assert.rejects(deletion, (error) => error.code === "DENIED" && !error.committed);
    assert.equal(await append(leases, ["c"], {}), 40);
    const { entries } = await verify(readFrom(`${bucket.endpoint}/${bucket.name}`));
    assert.deepEqual(entries, [...batch("a", 20), ...batch("b", 20), "c"]);
    assert.deepEqual(await bucket.keys("bucket-lease/pending/"), []);
  });

  test("its roots are Certificate Transparency's", async () => {
    const { leases, read } = memoryLog();
    await append(leases, [""]);
    assert.equal((await verify(read)).root, "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d");
    await append(leases, ["\x00", "\x10", "\x20\x21", "\x30\x31"]);
    assert.equal((await verify(read)).root, "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4");
  });

  test("it stays provable as batches end on, and cross, the edges of tiles", async () => {
    const { leases, read } = memoryLog();
    let trusted;
    for (const length of [0, 15, 1, 0, 1, 238, 1, 1, 16, 300]) {
      assert.equal(await append(leases, batch(length, length)), trusted?.size ?? 0);
      trusted = await verify(read, trusted);
    }
    assert.equal(trusted.size, 573);
  });

  test("the verifier refuses a missing tile, a changed one, a fork and a rollback", async () => {
    const [log, fork] = [memoryLog(), memoryLog()];
    await append(log.leases, batch("a", 20));
    await append(fork.leases, batch("b", 10));
    const changing = (target, change) => async (key) => (key === target ? change(await log.read(key)) : log.read(key));
    await assert.rejects(verify(changing("log/tiles/entries/1-4", () => null)), /missing/);
    await assert.rejects(verify(changing("log/tiles/1/0-1", () => null)), /missing/);
    await assert.rejects(verify(changing("log/tiles/0/1-4", (text) => text.replace(/\w/, "x"))), /wrong/);
    await assert.rejects(verify(changing("log/tiles/entries/0-16", (text) => text.replace("a", "b"))), /root/);
    await assert.rejects(verify(log.read, await verify(fork.read)), /extend/);
    await assert.rejects(verify(memoryLog().read, await verify(log.read)), /extend/);
  });

  test("the demo runs", async (t) => {
    const { code, stdout, stderr } = await spawnNode(t, new URL("../../examples/merkle-log/demo.ts", import.meta.url))
      .exited;
    assert.equal(code, 0, stderr);
    assert.match(stdout, /got LOST\nVerified 450 entries/);
  });
});
