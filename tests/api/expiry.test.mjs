// Real time: holders that die, stall or lose the store, and the callers that wait for them.
import assert from "node:assert/strict";
import { spawnNode } from "../support/children.mjs";
import { sleep, until } from "../support/wait.mjs";
import { aborted, failure, never, QUIET, READ, suite, WRITE } from "./scene.mjs";

const HOLDER = new URL("fixtures/holder.mjs", import.meta.url);

suite(
  "expiry",
  (test) => {
    test("5 s after a holder with a 2 s ttl is killed, a new process wins on its first try", async ({ proxy }, t) => {
      const start = (ending) => spawnNode(t, HOLDER, { args: [JSON.stringify(proxy.options), ending, "2s"] });
      const dead = start("stay");
      const first = await dead.next();
      await dead.kill();
      await sleep(5000);
      assert.deepEqual(await start("leave").next(), { token: first.token + 1, previous: "expired" });
    });

    test("a lease won after a long wait has its whole ttl", async ({ leases, rival, proxy }) => {
      const blocker = await rival.acquire("n", QUIET);
      const waiting = leases.acquire("n", { ttl: "1s", wait: "60s", autoRenew: false });
      await sleep(3000);
      const freed = performance.now();
      await blocker.release();
      const { remainingMs } = await waiting;
      // The winning write was sent after the last read, however slow this machine is.
      const sentAfter = Math.max(freed, proxy.requests(READ).findLast(({ at }) => at < proxy.requests(WRITE)[0].at).at);
      assert.ok(remainingMs <= 990 && remainingMs >= 985 - (performance.now() - sentAfter), `${remainingMs} ms left`);
      assert.ok(remainingMs > 0);
    });

    test("a lease that ran out before its reply came is renewed first", async ({ leases, proxy }) => {
      proxy.rule({ ...WRITE, nth: 1, replyDelay: 3100 });
      const lease = await leases.acquire("n", { ttl: "3s", autoRenew: false });
      assert.ok(lease.held && proxy.count(WRITE) >= 2);
    });

    for (const outage of [503, "drop", "hang"]) {
      test(`renewals get ${outage}: EXPIRED, before a rival starts`, async ({ leases, rival, proxy }) => {
        const lease = await leases.acquire("n", { ttl: "3s" });
        proxy.outage(outage);
        let told = lease.signal.reason;
        lease.signal.addEventListener("abort", () => {
          told = lease.signal.reason;
        });
        const next = await rival.acquire("n", { ...QUIET, wait: "60s" });
        assert.deepEqual([told?.code, lease.held, next.previous], ["EXPIRED", false, "expired"]);
        proxy.outage(false);
        await failure("LOST", lease.setValue(1));
      });
    }

    test("a renewal that meets a takeover: LOST", async ({ leases, usurper, proxy, events }) => {
      proxy.rule({ ...WRITE, nth: 2, before: () => usurper.acquire("n", QUIET) });
      const lease = await leases.acquire("n", { ttl: "12s" });
      assert.equal((await aborted(lease.signal)).code, "LOST");
      assert.deepEqual([lease.held, lease.remainingMs, events.at(-1).type], [false, 0, "lost"]);
    });

    test("the heartbeat keeps a lease past its ttl, through a failed renewal", async ({ leases, rival, proxy }) => {
      const rule = proxy.rule({ ...WRITE, nth: 2, times: 3, answer: 503 });
      await leases.withLease("n", { ttl: "5s" }, async (lease) => {
        await failure("BUSY", rival.acquire("n", { wait: "7s" }));
        assert.deepEqual([lease.held, lease.signal.aborted, rule.hits], [true, false, 3]);
      });
    });

    test("maxHold frees the lease of a job that hangs", async ({ leases, rival }) => {
      const lease = await leases.acquire("n", { ttl: "2s", maxHold: "2s" });
      assert.equal((await rival.acquire("n", { ...QUIET, wait: "60s" })).previous, "expired");
      assert.equal(lease.signal.reason.code, "EXPIRED");
    });

    test("past its deadline a lease can still write, if nobody has taken it", async ({ leases, rival }) => {
      const lease = await leases.acquire("n", { ttl: "2s", autoRenew: false });
      assert.equal((await aborted(lease.signal)).code, "EXPIRED");
      await until("others to see it expired", async () => (await rival.inspect("n")).state === "expired", {
        interval: 200,
      });
      assert.equal(await lease.release({ value: "late" }), true);
      assert.equal((await rival.inspect("n")).value, "late");
    });

    test("a late release gives false, and does not free the next holder's lease", async ({ leases, rival, client }) => {
      const late = await leases.acquire("n", { ttl: "2s", autoRenew: false });
      await rival.acquire("n", { ...QUIET, wait: "60s" });
      assert.equal(await late.release(), false);
      await failure("LOST", late.release({ value: 1 }));
      assert.equal(await client().tryAcquire("n"), null);
    });

    test("an abort keeps the lease until the work has settled", async ({ leases, rival, record }) => {
      const controller = new AbortController();
      const result = await leases.withLease("n", { ttl: "5s", signal: controller.signal }, async (lease) => {
        controller.abort("stop");
        assert.equal(lease.signal.reason, "stop");
        await failure("BUSY", rival.acquire("n", { wait: "7s" }));
        return "tidied up";
      });
      assert.deepEqual([result, (await record("n")).holder], ["tidied up", null]);
    });

    test("an aborted wait rejects with the signal's reason", async ({ leases, rival, events }) => {
      await rival.acquire("n", QUIET);
      const controller = new AbortController();
      const waiting = leases.withLease("n", { wait: "1h", signal: controller.signal }, never);
      await until("a refusal", () => events.length);
      controller.abort("enough");
      await assert.rejects(waiting, (reason) => reason === "enough");
    });

    test("an acquisition that lands after its abort is given back", async ({ leases, proxy, record }) => {
      const controller = new AbortController();
      proxy.rule({ ...WRITE, nth: 1, after: () => controller.abort() });
      await assert.rejects(leases.acquire("n", { ...QUIET, signal: controller.signal }), { name: "AbortError" });
      await until("the release", async () => (await record("n")).holder === null);
    });

    for (const header of ["date", "last-modified"]) {
      test(`with no ${header} header, a takeover rests on watching`, async ({ leases, rival, proxy }) => {
        proxy.rule({ replyHeaders: { [header]: null } });
        const dead = await rival.acquire("n", { ttl: "2s", autoRenew: false });
        await sleep(4000);
        const began = performance.now();
        assert.equal((await failure("BUSY", leases.acquire("n"))).holder.remainingMs, null);
        const lease = await leases.acquire("n", { ...QUIET, wait: "60s" });
        assert.ok(performance.now() - began >= 2000);
        assert.deepEqual([lease.token, lease.previous], [dead.token + 1, "expired"]);
        assert.ok((await leases.acquire("new", QUIET)).token >= dead.token);
      });
    }

    test("with weak ETags on reads, takeover and renewal work", async ({ leases, rival, proxy }) => {
      proxy.rule({ weakEtags: true });
      await rival.acquire("n", { ttl: "2s", autoRenew: false });
      const lease = await leases.acquire("n", { ...QUIET, wait: "60s" });
      // So that the next ETag comes from a read too.
      proxy.rule({ ...WRITE, nth: 1, reply: "cut" });
      await lease.renew();
      await lease.renew();
      assert.deepEqual([lease.previous, await lease.release()], ["expired", true]);
      assert.ok(proxy.requests(WRITE).every(({ applied }) => applied));
    });
  },
  { concurrency: true },
);
