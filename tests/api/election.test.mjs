import assert from "node:assert/strict";
import { spawnNode } from "../support/children.mjs";
import { until } from "../support/wait.mjs";
import { aborted, failure, never, QUIET, suite, WRITE } from "./scene.mjs";

/** Campaigns in this process, and leads until the term's signal aborts. */
function campaign(t, leases, { ttl = "3s", ...options } = {}) {
  const controller = new AbortController();
  const terms = [];
  const done = leases.elect("leader", { ttl, ...options, signal: controller.signal }, async (lease) => {
    const term = { lease, began: performance.now() };
    terms.push(term);
    term.reason = await aborted(lease.signal);
    term.told = performance.now();
  });
  t.after(() => controller.abort());
  const stop = () => {
    controller.abort("stop");
    return done;
  };
  return { terms, stop, leads: () => until("an election", () => terms.find(({ lease }) => lease.held)) };
}

/** Candidates in processes of their own. */
function cluster(t, { proxy, rival }) {
  const nodes = [];
  const messages = () => nodes.flatMap((node) => node.messages);
  return {
    nodes,
    messages,
    start(count) {
      const started = Array.from({ length: count }, () => {
        const args = [JSON.stringify(proxy.options), `node-${nodes.length}`];
        nodes.push(spawnNode(t, new URL("fixtures/candidate.mjs", import.meta.url), { args }));
        return nodes.at(-1).next();
      });
      return Promise.all(started);
    },
    /** Waits for a leader that has written under a token above `after`, and finds it by its `info`. */
    leader(after = 0) {
      async function find() {
        const { token, holder, value } = (await rival.inspect("leader")) ?? {};
        const working = holder && token > after && value?.at(-1).startsWith(`${token}/`);
        return working && { token, node: nodes.find(({ pid }) => pid === holder.info.pid) };
      }
      return until("a new leader", find, { interval: 100 });
    },
  };
}

suite("election", (test) => {
  test("five processes, killed and stopped: tokens rise, and no deposed leader writes", async (scene, t) => {
    const { nodes, messages, start, leader } = cluster(t, scene);
    await start(5);
    let current = await leader();
    for (const fault of ["stop", "kill", "stop", "kill"]) {
      const { node, token } = current;
      if (fault === "stop") node.pause();
      else await Promise.all([node.kill(), start(1)]);
      current = await leader(token);
      if (fault === "stop") {
        node.resume();
        await node.next((message) => message.code === "LOST" && message.token === token);
      }
    }
    await Promise.all(nodes.map((node) => node.kill()));

    const each = (field, code) => messages().flatMap((message) => (message.code === code && message[field]) || []);
    const elected = each("elected");
    assert.ok(elected.length >= 5);
    assert.equal(new Set(elected).size, elected.length);
    const { value: log } = await scene.record("leader");
    const tokens = log.map((entry) => Number.parseInt(entry, 10));
    assert.deepEqual(
      tokens,
      tokens.toSorted((one, other) => one - other),
    );
    assert.equal(new Set(log).size, log.length);
    for (const entry of each("wrote")) assert.ok(log.includes(entry), `${entry} was lost`);
    assert.ok(each("failed", "LOST").length >= 2);
    for (const entry of each("failed", "LOST")) assert.ok(!log.includes(entry), `${entry} got past the fence`);
  });

  test("every node restarts at once, on a store that reports no time", async (scene, t) => {
    scene.proxy.rule({ replyHeaders: { date: null, "last-modified": null } });
    const { nodes, start, leader } = cluster(t, scene);
    await start(2);
    const { token } = await leader();
    await Promise.all(nodes.map((node) => node.kill()));
    const before = await scene.record("leader");
    await start(2);
    await leader(Math.max(token, before.token));
    assert.deepEqual((await scene.record("leader")).value.slice(0, before.value.length), before.value);
  });

  test("a cut-off leader is told before its successor starts", async ({ leases, rival, proxy }, t) => {
    const old = await campaign(t, leases).leads();
    const follower = campaign(t, rival);
    proxy.outage("hang");
    const next = await follower.leads();
    assert.equal(old.reason.code, "EXPIRED");
    assert.ok(old.told < next.began && old.lease.token < next.lease.token);
  });

  test("a campaign outlasts outages longer than its timeout", async ({ client, proxy, events }, t) => {
    const gaveUp = () => until("a try to give up", () => events.splice(0).some(({ type }) => type === "warning"));
    proxy.outage("drop");
    const node = campaign(t, client({ timeout: "2s" }));
    await gaveUp();
    proxy.outage(false);
    const first = await node.leads();
    proxy.outage();
    assert.equal((await aborted(first.lease.signal)).code, "EXPIRED");
    events.length = 0;
    await gaveUp();
    proxy.outage(false);
    await until("a second term", () => node.terms.at(-1).lease.token > first.lease.token);
  });

  test("stopping resigns at once, and a follower takes over", async ({ leases, rival, record }, t) => {
    const leader = campaign(t, leases, { ttl: "10 min" });
    const term = await leader.leads();
    const follower = campaign(t, rival, { ttl: "10 min" });
    await leader.stop();
    assert.equal(term.reason, "stop");
    assert.equal((await follower.leads()).lease.previous, "released");
    await follower.stop();
    assert.equal((await record("leader")).holder, null);
  });

  test("returning resigns and campaigns again, and throwing rejects", async ({ leases, record }) => {
    const thrown = new Error("mine");
    let terms = 0;
    const lead = () => ++terms === 2 && Promise.reject(thrown);
    const { signal } = new AbortController();
    await assert.rejects(leases.elect("leader", { signal }, lead), (error) => error === thrown);
    assert.deepEqual(
      (await record("leader")).history.map(({ end }) => end),
      ["released", "failed"],
    );
  });

  test("a deposed leader that throws LOST campaigns again", async ({ leases, rival }) => {
    const controller = new AbortController();
    const ends = [];
    await leases.elect("leader", { signal: controller.signal }, async (lease) => {
      if (ends.push(lease.previous) === 2) return controller.abort();
      await rival.revoke("leader");
      await lease.setValue("late");
    });
    assert.deepEqual(ends, ["none", "revoked"]);
  });

  test("a leader whose write meets an outage campaigns again", async ({ client, proxy }) => {
    const controller = new AbortController();
    let terms = 0;
    await client({ timeout: "500ms" }).elect("leader", { ttl: "5s", signal: controller.signal }, async (lease) => {
      if (++terms === 2) return controller.abort();
      const outage = proxy.rule({ ...WRITE, answer: 503 });
      await lease.setValue(1).finally(() => outage.remove());
    });
    assert.equal(terms, 2);
  });

  test("an error that `lead` throws after its term raises a warning", async ({ leases, events }) => {
    const controller = new AbortController();
    await leases.elect("leader", { signal: controller.signal }, () => {
      controller.abort();
      throw new TypeError("a bug");
    });
    assert.match(events.find(({ type }) => type === "warning").message, /threw after its term/);
  });

  test("a campaign that can never win says so", async ({ leases, proxy }) => {
    proxy.rule({ ...WRITE, answer: 403 });
    await failure("DENIED", leases.elect("leader", { signal: new AbortController().signal }, never));
  });

  test("observe gives each change of state, holder or value, and no renewals", async ({ leases, rival, proxy }) => {
    const controller = new AbortController();
    const changes = leases.observe("leader", { interval: 50, signal: controller.signal })[Symbol.asyncIterator]();
    async function next() {
      const { state, holder, value } = (await changes.next()).value;
      return [state, holder?.info, value];
    }
    const afterReads = (count = proxy.log.length) => until("more reads", () => proxy.log.length >= count + 3);
    assert.equal((await changes.next()).value, null);

    const lease = await rival.acquire("leader", { ...QUIET, info: "node-1:8080" });
    assert.deepEqual(await next(), ["held", "node-1:8080", undefined]);
    const pending = next();
    await lease.renew();
    await afterReads();
    proxy.outage();
    await afterReads();
    await lease.setValue(1);
    proxy.outage(false);
    assert.deepEqual(await pending, ["held", "node-1:8080", 1]);
    await lease.renew({ ttl: "2s" });
    assert.deepEqual(await next(), ["expired", "node-1:8080", 1]);
    await lease.release();
    assert.deepEqual(await next(), ["free", undefined, 1]);

    const last = changes.next();
    controller.abort();
    assert.equal((await last).done, true);
  });
});
