// Whether the store enforces conditions on puts and deletes, one at a time and in races.
import { setTimeout as sleep } from "node:timers/promises";
import { type Check, FIX_OTHER_STORE, fail, ok, unknown, warn } from "./finding.js";
import {
  IF_ABSENT,
  nonce,
  type Probe,
  type Reply,
  type Request,
  statusOf,
  THROTTLE_MS,
  WRONG_VERSION,
} from "./probe.js";

const RACES = 6;
const RACERS = 4;
const FIX_RETIRE = "Leases are safe. In commits, use `retire` for keys that are never written again.";
const FIX_WRITE_ONCE = "Leases are safe. For commits, prefer keys that are written once and never deleted.";

/** Whether a write that had to be refused went through. Throws if the reply shows neither. */
function accepted(reply: Reply): boolean {
  if (reply.ok || reply.refused) return reply.ok;
  throw new Error(`The store answered ${statusOf(reply)}.`);
}

export const ifNoneMatch: Check = async (probe) => {
  const key = `${probe.scratch}create`;
  const first = await probe.put(key, IF_ABSENT);
  if (first.refused || first.status === 501 || first.status === 400) {
    return fail(`Creating a new key on condition that it is absent got ${statusOf(first)}.`, FIX_OTHER_STORE);
  }
  accepted(first);
  if (accepted(await probe.put(key, IF_ABSENT)) || (await probe.versionAt(key)) !== first.result.version) {
    return fail("A second create overwrote the first, so two callers would both get a lease.", FIX_OTHER_STORE);
  }
  return ok("A second create is refused.");
};

export const ifMatch: Check = async (probe) => {
  const { key, version } = await probe.create("swap");
  let right = await probe.put(key, probe.ifMatch(version));
  if (right.refused && probe.isS3) {
    probe.unquotedEtags = true;
    right = await probe.put(key, probe.ifMatch(version));
  }
  if (right.refused || right.status === 501 || right.status === 400) {
    return fail(`A write under the current ${probe.versionName} got ${statusOf(right)}.`, FIX_OTHER_STORE);
  }
  accepted(right);
  if (accepted(await probe.put(key, probe.ifMatch(version))) || (await probe.versionAt(key)) !== right.result.version) {
    return fail(
      `A write under an old ${probe.versionName} landed, so a stale holder would not be fenced.`,
      FIX_OTHER_STORE,
    );
  }
  return ok(
    `A write under an old ${probe.versionName} is refused.${probe.unquotedEtags ? " ETags go without quotes here." : ""}`,
  );
};

async function race(probe: Probe, key: string, condition: Request) {
  const bodies = Array.from({ length: RACERS }, nonce);
  const replies = await Promise.all(bodies.map((text) => probe.tryOnce("put", key, { text, ...condition })));
  const winners = bodies.filter((_, at) => replies[at]?.ok);
  const stored = await probe.send("get", key);
  const broken = winners.length > 1 || (winners.length === 1 && stored.ok && stored.result.body !== winners[0]);
  return { broken, decided: winners.length === 1, version: stored.result.version };
}

export const races: Check = async (probe) => {
  const rounds = Array.from({ length: RACES }, async (_, round) => {
    const key = `${probe.scratch}race-${round}`;
    const creation = await race(probe, key, IF_ABSENT);
    if (probe.limitsWrites) await sleep(THROTTLE_MS);
    return creation.version ? [creation, await race(probe, key, probe.ifMatch(creation.version))] : [creation];
  });
  const results = (await Promise.all(rounds)).flat();
  const broken = results.filter((result) => result.broken).length;
  const decided = results.filter((result) => result.decided).length;
  if (broken)
    return fail(`${broken} of ${results.length} races had several winners, or lost the winner.`, FIX_OTHER_STORE);
  if (decided < RACES) throw new Error(`Only ${decided} of ${results.length} races had a winner.`);
  return ok(`${decided} races of ${RACERS} writers had one winner each.`);
};

export const ifMatchOnMissingKey: Check = async (probe) => {
  const reply = await probe.put(`${probe.scratch}missing`, probe.ifMatch(WRONG_VERSION));
  if (!accepted(reply)) return ok(`A write under some ${probe.versionName} is refused if the key is missing.`);
  return warn("If-Match on a missing key creates it, so a delayed write can bring back a deleted key.", FIX_WRITE_ONCE);
};

export const ifMatchOnDelete: Check = async (probe) => {
  const { key } = await probe.create("delete");
  const reply = await probe.send("delete", key, probe.ifMatch(WRONG_VERSION));
  if (reply.refused) return ok(`A delete under a wrong ${probe.versionName} is refused.`);
  if (reply.ok) return warn("If-Match on a delete is ignored, so a commit with `delete` is refused.", FIX_RETIRE);
  if (reply.denied) return unknown("These credentials may not delete.", "See the cleanup check.");
  return warn(`A delete under If-Match got ${statusOf(reply)}.`, FIX_RETIRE);
};
