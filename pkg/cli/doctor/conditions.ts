// Whether the store enforces conditions on puts and deletes, one at a time and in races.
import { setTimeout as sleep } from "node:timers/promises";
import { isR2 } from "../connection.js";
import { type Check, FIX_OTHER_STORE, fail, ok, unknown, warn } from "./finding.js";
import { nonce, type Probe, type Reply, statusOf, THROTTLE_MS, WRONG_ETAG } from "./probe.js";

export const IF_ABSENT = { "if-none-match": "*" };
const RACES = 6;
const RACERS = 4;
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
    return fail(`Creating a new key under If-None-Match got ${statusOf(first)}.`, FIX_OTHER_STORE);
  }
  accepted(first);
  if (accepted(await probe.put(key, IF_ABSENT)) || (await probe.send("GET", key)).etag !== first.etag) {
    return fail("A second create overwrote the first, so two callers would both get a lease.", FIX_OTHER_STORE);
  }
  return ok("A second create is refused.");
};

export const ifMatch: Check = async (probe) => {
  const { key, etag } = await probe.create("swap");
  let right = await probe.put(key, probe.ifMatchHeader(etag));
  if (right.refused) {
    probe.unquotedEtags = true;
    right = await probe.put(key, probe.ifMatchHeader(etag));
  }
  if (right.refused || right.status === 501 || right.status === 400) {
    return fail(`A write under the current ETag got ${statusOf(right)}.`, FIX_OTHER_STORE);
  }
  accepted(right);
  if (accepted(await probe.put(key, probe.ifMatchHeader(etag))) || (await probe.send("GET", key)).etag !== right.etag) {
    return fail("A write under an old ETag landed, so a stale holder would not be fenced.", FIX_OTHER_STORE);
  }
  return ok(`A write under an old ETag is refused.${probe.unquotedEtags ? " ETags go without quotes here." : ""}`);
};

async function race(probe: Probe, key: string, headers: Record<string, string>) {
  const bodies = Array.from({ length: RACERS }, nonce);
  const racers = await Promise.all(bodies.map((body) => probe.prepare("PUT", key, { body, headers })));
  const replies = await Promise.all(racers.map((send) => send()));
  const winners = bodies.filter((_, at) => replies[at]?.ok);
  const stored = await probe.send("GET", key);
  const broken = winners.length > 1 || (winners.length === 1 && stored.ok && stored.text !== winners[0]);
  return { broken, decided: winners.length === 1, etag: stored.etag };
}

export const races: Check = async (probe) => {
  const rounds = Array.from({ length: RACES }, async (_, round) => {
    const key = `${probe.scratch}race-${round}`;
    const creation = await race(probe, key, IF_ABSENT);
    if (isR2(probe.address.url)) await sleep(THROTTLE_MS);
    return creation.etag ? [creation, await race(probe, key, probe.ifMatchHeader(creation.etag))] : [creation];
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
  const reply = await probe.put(`${probe.scratch}missing`, probe.ifMatchHeader(WRONG_ETAG));
  if (!accepted(reply)) return ok("If-Match on a missing key is refused.");
  return warn("If-Match on a missing key creates it, so a delayed write can bring back a deleted key.", FIX_WRITE_ONCE);
};

export const ifMatchOnDelete: Check = async (probe) => {
  const { key } = await probe.create("delete");
  const reply = await probe.send("DELETE", key, { headers: probe.ifMatchHeader(WRONG_ETAG) });
  if (reply.refused) return ok("A delete under a wrong ETag is refused.");
  if (reply.ok)
    return warn("If-Match on a delete is ignored, so a delayed delete can remove a newer object.", FIX_WRITE_ONCE);
  if (reply.status === 403) return unknown("These credentials may not delete.", "See the cleanup check.");
  return warn(`A delete under If-Match got ${statusOf(reply)}.`, "Leases are safe. Put no deletions in a commit.");
};
