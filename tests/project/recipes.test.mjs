// The recipes for values and leases, from docs/state.md and examples/recipes/, on MinIO.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Leases, memory, s3 } from "bucket-lease";
import { spawnNode } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { recipeFile, saveBlock } from "./snippets.mjs";

const COUNTER = saveBlock("docs/state.md", "function countVisit(");
const [QUOTA, INVOICES] = ["quota.ts", "invoices.ts"].map(recipeFile);
const { countVisit } = await import(COUNTER);
const { spend } = await import(QUOTA);
const { issueInvoice } = await import(INVOICES);
const { nameOf, issueCode, redeemCode, mayTry, touchSession, eraseUser } = await import(recipeFile("sign-in.ts"));
globalThis.nameKey = "a secret";

const minio = await startMinio();
after(() => minio.stop());

const RECORD_WRITE = { method: "PUT", key: "/leases/" };
/** Ends a call at once. A 503 would need a short timeout, which a stall could use up before the write. */
const SHUT_OUT = 403;
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

/** `direct` goes around the proxy, and so do the clients that `client()` makes by default. */
async function setUp(t) {
  const bucket = await minio.newBucket();
  const proxy = await startProxy(bucket);
  t.after(() => proxy.stop());
  const client = ({ options } = bucket) => new Leases({ store: s3(options) });

  /** Calls a recipe in a process of its own, and sends that `signal` once the store has answered `request`. */
  async function interrupt(signal, request, recipe, ...args) {
    const job = JSON.stringify({ recipe, store: proxy.options, args });
    const child = spawnNode(t, new URL("recipe-caller.mjs", import.meta.url), { args: [job] });
    const sent = Promise.withResolvers();
    proxy.rule({ ...request, nth: 1, after: () => sent.resolve(child.process.kill(signal)) });
    await Promise.race([sent.promise, child.exited.then(({ stdout, stderr }) => `${stdout}${stderr}`)]).then((early) =>
      assert.equal(early, true),
    );
    return child;
  }

  /** The first `request` is applied, and then all are refused until `proxy.outage(false)`. */
  const loseReplyAndStore = (request) =>
    proxy.rule({ ...request, nth: 1, reply: "cut", after: () => proxy.outage(SHUT_OUT) });

  return { bucket, proxy, client, direct: client(), interrupt, loseReplyAndStore };
}

describe("the counter", () => {
  test("callers in three clients get every number once, in few writes", async (t) => {
    const { proxy, client } = await setUp(t);
    const clients = upTo(3).map(() => client(proxy));
    const counts = await Promise.all(upTo(150).map((index) => countVisit(clients[index % 3], "home")));
    assert.deepEqual(sorted(counts), upTo(150));
    assert.ok(proxy.count(RECORD_WRITE) < 30);
  });

  test("a visit whose reply is lost behind another's counts once", async (t) => {
    const { proxy, client, direct } = await setUp(t);
    proxy.rule({ ...RECORD_WRITE, nth: 1, after: () => countVisit(direct, "home"), reply: "cut" });
    assert.equal(await countVisit(client(proxy), "home"), 1);
    assert.equal(await countVisit(direct, "home"), 3);
  });

  test("a caller that dies leaves a gap, and nothing held", async (t) => {
    const { direct, interrupt } = await setUp(t);
    await interrupt("SIGKILL", RECORD_WRITE, COUNTER, "home");
    assert.equal((await direct.inspect("visits/home")).state, "free");
    assert.equal(await countVisit(direct, "home"), 2);
  });
});

describe("the quota", () => {
  const HOUR_MS = 3_600_000;
  /** Ahead of any clock, so that the hour cannot end during a test. */
  const openHour = (leases, ahead = 2) =>
    leases.update("quota/ann", () => ({ hour: Math.floor(Date.now() / HOUR_MS) + ahead, used: 0 }));
  const used = async (leases) => (await leases.inspect("quota/ann")).value.used;

  test("a negative amount is refused", () => assert.rejects(spend(undefined, "ann", -1, 51), RangeError));

  test("callers in three clients spend exactly the limit, and a refusal writes nothing", async (t) => {
    const { proxy, client, direct } = await setUp(t);
    await openHour(direct);
    const clients = upTo(3).map(() => client(proxy));
    const answers = await Promise.all(upTo(90).map((index) => spend(clients[index % 3], "ann", 2, 51)));
    assert.equal(answers.filter(Boolean).length, 25);

    proxy.clearLog();
    assert.equal(await spend(clients[0], "ann", 2, 51), false);
    assert.equal(proxy.count(RECORD_WRITE), 0);
    assert.equal(await spend(clients[0], "ann", 1, 51), true);
    assert.equal(await spend(clients[0], "bob", 51, 51), true);
  });

  test("a new hour starts from nothing", async (t) => {
    const { direct } = await setUp(t);
    await openHour(direct, -1);
    await direct.update("quota/ann", (usage) => ({ ...usage, used: 5 }));
    assert.equal(await spend(direct, "ann", 3, 5), true);
    assert.equal(await used(direct), 3);
  });

  test("a lost reply spends once, and a crash or an unknown outcome only wastes", async (t) => {
    const { proxy, client, direct, interrupt, loseReplyAndStore } = await setUp(t);
    await openHour(direct);
    proxy.rule({ ...RECORD_WRITE, nth: 1, reply: "cut" });
    assert.equal(await spend(client(proxy), "ann", 1, 3), true);
    await interrupt("SIGKILL", RECORD_WRITE, QUOTA, "ann", 1, 3);
    loseReplyAndStore(RECORD_WRITE);
    await assert.rejects(spend(client(proxy), "ann", 1, 3), { code: "OUTCOME_UNKNOWN" });
    assert.equal(await spend(direct, "ann", 1, 3), false);
    assert.equal(await used(direct), 3);
  });
});

describe("invoice numbers", { concurrency: true }, () => {
  const order = (id) => ({ id, cents: 100 });
  const STAGING = { method: "PUT", key: /pending\/.*\/put\/invoices\// };
  const COMMIT = { ...RECORD_WRITE, when: ({ body }) => JSON.parse(body).pending !== null };
  const PUBLISHING = { method: "PUT", key: /^invoices\/1\.json$/ };

  /** The bucket has one invoice for each of `ids`, numbered in that order from 1, and no other. */
  async function assertLedger({ bucket, direct }, ids) {
    assert.equal((await bucket.keys("invoices/")).length, ids.length);
    for (const [index, id] of ids.entries()) {
      assert.deepEqual(await bucket.json(`invoices/${index + 1}.json`), { number: index + 1, order: order(id) });
      assert.equal(await issueInvoice(direct, order(id)), index + 1);
    }
    assert.equal((await direct.inspect("invoices")).value, ids.length);
  }

  test("each order gets one number, though three clients send it at once", async (t) => {
    const rig = await setUp(t);
    const clients = upTo(3).map(() => rig.client());
    const ids = ["1", "2", "a/b", "a%2Fb", "..", "é ü"];
    const answers = await Promise.all(
      ids.map((id) => Promise.all(clients.map((leases) => issueInvoice(leases, order(id))))),
    );
    const ledger = [];
    for (const [index, numbers] of answers.entries()) {
      assert.equal(new Set(numbers).size, 1);
      ledger[numbers[0] - 1] = ids[index];
    }
    await assertLedger(rig, ledger);
  });

  for (const [moment, request, ledger] of [
    ["before its commit", STAGING, ["other", "crashed"]],
    ["with a number and no invoice", COMMIT, ["crashed", "other"]],
    ["with an invoice and no receipt", PUBLISHING, ["crashed", "other"]],
  ]) {
    test(`a process that dies ${moment} leaves no gap and no double`, async (t) => {
      const rig = await setUp(t);
      await rig.interrupt("SIGKILL", request, INVOICES, order("crashed"));
      await issueInvoice(rig.direct, order("other"));
      await issueInvoice(rig.direct, order("crashed"));
      await assertLedger(rig, ledger);
    });
  }

  test("a process that stalls and wakes cannot use a number again", async (t) => {
    const rig = await setUp(t);
    const stalled = await rig.interrupt("SIGSTOP", STAGING, INVOICES, order("stalled"));
    await issueInvoice(rig.direct, order("other"));
    await issueInvoice(rig.direct, order("stalled"));
    stalled.resume();
    assert.deepEqual(await stalled.next(), { code: "LOST" });
    await assertLedger(rig, ["other", "stalled"]);
  });

  test("a lost reply is settled within the call", async (t) => {
    const rig = await setUp(t);
    const rule = rig.proxy.rule({ ...COMMIT, nth: 1, reply: "cut" });
    assert.equal(await issueInvoice(rig.client(rig.proxy), order("first")), 1);
    assert.equal(rule.hits, 1);
    await assertLedger(rig, ["first"]);
  });

  test("after OUTCOME_UNKNOWN, a retry that comes after the record has forgotten the term gets its number", async (t) => {
    const rig = await setUp(t);
    const leases = rig.client(rig.proxy);
    rig.loseReplyAndStore(COMMIT);
    await assert.rejects(issueInvoice(leases, order("unknown")), { code: "OUTCOME_UNKNOWN" });
    const others = upTo(18).map(String);
    for (const id of others) await issueInvoice(rig.direct, order(id));
    rig.proxy.outage(false);
    assert.equal(await issueInvoice(leases, order("unknown")), 1);
    await assertLedger(rig, ["unknown", ...others]);
  });

  test("a commit that reaches the store after the retry changes nothing", async (t) => {
    const rig = await setUp(t);
    const late = rig.proxy.rule({
      ...COMMIT,
      nth: 1,
      before: () => rig.proxy.outage(SHUT_OUT),
      answer: "cut",
      hold: true,
    });
    const first = issueInvoice(rig.client(rig.proxy), order("late"));
    await assert.rejects(first, { code: "OUTCOME_UNKNOWN" });
    await issueInvoice(rig.direct, order("other"));
    await issueInvoice(rig.direct, order("late"));
    await late.deliver();
    await assertLedger(rig, ["other", "late"]);
  });
});

describe("what ends", () => {
  const EMAIL = "ann@example.com";

  test("a code goes to one of three clients' callers, and no key shows it", async (t) => {
    const { bucket, client, direct } = await setUp(t);
    const code = await issueCode(direct, "user-1");
    assert.equal(await redeemCode(direct, "a guess"), undefined);
    const clients = upTo(3).map(() => client());
    const answers = await Promise.all(upTo(12).map((index) => redeemCode(clients[index % 3], code)));
    assert.deepEqual(answers.filter(Boolean), ["user-1"]);
    assert.match((await bucket.keys("bucket-lease/leases/")).join(), /^[\w/-]+codes~2F[\da-f]{64}\.json$/);
  });

  test("three clients' callers get exactly the limit, and later refusals write nothing", async (t) => {
    const { proxy, client } = await setUp(t);
    const clients = upTo(3).map(() => client(proxy));
    const answers = await Promise.all(upTo(30).map((index) => mayTry(clients[index % 3], EMAIL, 5)));
    assert.equal(answers.filter(Boolean).length, 5);
    proxy.clearLog();
    assert.equal(await mayTry(clients[0], EMAIL, 5), false);
    assert.equal(proxy.count(RECORD_WRITE), 0);
  });

  test("a code lasts 10 minutes, and a window 15 from its first try", async () => {
    const store = memory();
    const leases = new Leases({ store });
    const codes = [await issueCode(leases, "early"), await issueCode(leases, "late")];
    const tries = [await mayTry(leases, EMAIL, 2)];
    store.advance("9 min");
    assert.equal(await redeemCode(leases, codes[0]), "early");
    tries.push(await mayTry(leases, EMAIL, 2));
    store.advance("2 min");
    assert.equal(await redeemCode(leases, codes[1]), undefined);
    tries.push(await mayTry(leases, EMAIL, 2));
    store.advance("5 min");
    assert.deepEqual([...tries, await mayTry(leases, EMAIL, 2)], [true, true, false, true]);
  });

  test("a session lasts an hour from its last use, and one that has ended stays so", async () => {
    const store = memory();
    const leases = new Leases({ store });
    await leases.update(nameOf("sessions", "s"), { keep: "1h" }, () => ({ userId: "u" }));
    const users = [];
    for (const idle of ["59 min", "59 min", "61 min", "1s"]) {
      store.advance(idle);
      users.push((await touchSession(leases, "s"))?.userId);
    }
    assert.deepEqual(users, ["u", "u", undefined, undefined]);
  });

  test("no key or object has an erased user's address, and the welcome is not sent again", async (t) => {
    const { bucket, direct } = await setUp(t);
    await direct.update(nameOf("profile", EMAIL), () => ({ email: EMAIL }));
    await mayTry(direct, EMAIL, 5);
    const welcome = () => direct.once(nameOf("welcome", EMAIL), () => ({ sentTo: EMAIL }));
    await welcome();
    await eraseUser(direct, EMAIL);
    for (const key of await bucket.keys()) assert.doesNotMatch(key + (await bucket.text(key)), /example\.com|"value"/);
    assert.equal((await welcome()).ran, false);
  });
});

test("a backfill goes through three clients with one token, and a ticket works once", async (t) => {
  const { client, direct } = await setUp(t);
  const { startBackfill, continueBackfill } = await import(recipeFile("hand-off.ts"));
  const tickets = [];
  globalThis.queue = { send: async (ticket) => tickets.push(ticket) };
  globalThis.importBatch = async (cursor) => ({ cursor: cursor + 1, done: cursor === 2 });
  await startBackfill(direct);
  const { token } = await direct.inspect("backfill");
  await startBackfill(client());
  assert.equal(tickets.length, 1);

  await continueBackfill(client(), tickets[0]);
  await assert.rejects(continueBackfill(direct, tickets[0]), { code: "LOST" });
  await continueBackfill(client(), tickets[1]);
  const status = await direct.inspect("backfill");
  assert.deepEqual([status.state, status.token, status.value], ["free", token, 3]);
});

// It is a test itself.
await import(recipeFile("outage.ts"));
