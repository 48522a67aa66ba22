// The store applies a write, and its sender does not hear so.
import assert from "node:assert/strict";
import { failure, QUIET, READ, suite, WRITE } from "./scene.mjs";

const LOSSES = {
  cut: { reply: "cut" },
  "never sent": { reply: "hang" },
  "stripped of its ETag": { replyHeaders: { etag: null } },
  ...Object.fromEntries([404, 409, 412, 429, 499, 500, 503].map((status) => [status, { reply: status }])),
};

/** No answer, and a refusal. These meet every situation; the other losses meet those that show how each is read. */
const THOROUGH = ["cut", "412"];

const addOne = (leases) => leases.withLease("n", QUIET, (lease) => lease.setValue((lease.value ?? 0) + 1));

/** Loses the next write's reply, and lets `meanwhile` finish before its sender can read back. */
function lose(proxy, loss, meanwhile = async () => {}) {
  const done = Promise.withResolvers();
  const after = () => meanwhile().then(done.resolve, done.reject);
  const rule = proxy.rule({ ...WRITE, nth: 1, ...loss, after });
  proxy.rule({ ...READ, before: () => rule.hits && done.promise });
  return rule;
}

const applied = (proxy) => proxy.requests(WRITE).filter((request) => request.applied).length;

/** Each leaves the record as an acquisition may find it, and gives the counter. */
const STARTS = {
  "a first acquire": async () => 0,
  "a later acquire": async ({ rival }) => addOne(rival).then(() => 1),
};

/** Each is done to a counter at 1, and adds `adds` to it. */
const WRITES = {
  renew: { send: (lease) => lease.renew(), adds: 0 },
  setValue: { send: (lease) => lease.setValue(2), adds: 1 },
  release: { send: (lease) => lease.release(), adds: 0, releases: true },
  "release with a value": { send: (lease) => lease.release({ value: 2 }), adds: 1, releases: true },
};

suite("a lost reply", (test) => {
  for (const [how, loss] of Object.entries(LOSSES)) {
    // A request is given up after a share of the timeout, which is the only way out of a hang.
    const settings = loss.reply === "hang" ? { timeout: "12s" } : {};
    const thorough = THOROUGH.includes(how);

    for (const [what, start] of Object.entries(STARTS)) {
      test(`${what}, reply ${how}: acquired once`, async (scene) => {
        const count = await start(scene);
        const rule = lose(scene.proxy, loss);
        const lease = await scene.client(settings).acquire("n", QUIET);
        assert.deepEqual([rule.hits, applied(scene.proxy), lease.held, lease.value ?? 0], [1, 1, true, count]);
        assert.equal((await scene.record("n")).token, lease.token);
        assert.equal(await lease.release(), true);
      });

      if (!thorough) continue;
      test(`${what}, reply ${how}, a rival takes over: busy`, async (scene) => {
        await start(scene);
        lose(scene.proxy, loss, () => scene.usurper.acquire("n", QUIET));
        const error = await failure("BUSY", scene.client(settings).acquire("n", QUIET));
        assert.equal(error.holder.label, "usurper");
        assert.equal(applied(scene.proxy), 1);
      });

      test(`${what}, reply ${how}, a rival comes and goes: acquired afresh`, async (scene) => {
        const count = await start(scene);
        lose(scene.proxy, loss, () => addOne(scene.usurper));
        await addOne(scene.client(settings));
        const { value, history } = await scene.record("n");
        assert.equal(value, count + 2);
        const terms = history.slice(-3).map(({ label, end }) => `${label} ${end}`);
        assert.deepEqual(terms, ["first expired", "usurper released", "first released"]);
      });
    }

    for (const [what, { send, adds, releases = false }] of Object.entries(WRITES)) {
      if (!thorough && what !== "setValue") continue;
      test(`${what}, reply ${how}: done once`, async ({ client, rival, proxy, record }) => {
        await addOne(rival);
        const lease = await client(settings).acquire("n", QUIET);
        const rule = lose(proxy, loss);
        assert.equal(await send(lease), releases || undefined);
        assert.deepEqual([rule.hits, applied(proxy), lease.held], [1, 2, !releases]);
        const { value, holder } = await record("n");
        assert.deepEqual([value, holder === null], [1 + adds, releases]);
        assert.equal(await lease.release(), true);
      });

      test(`${what}, reply ${how}, a rival writes: the true outcome`, async (scene) => {
        await addOne(scene.rival);
        const lease = await scene.client(settings).acquire("n", QUIET);
        lose(scene.proxy, loss, () => addOne(scene.usurper));
        if (what === "renew") await failure("LOST", send(lease));
        else assert.equal(await send(lease), releases || undefined);
        assert.equal(lease.held, false);
        assert.equal(lease.signal.reason?.code, releases ? undefined : "LOST");
        assert.deepEqual([applied(scene.proxy), (await scene.record("n")).value], [2, 2 + adds]);
      });
    }
  }
});
