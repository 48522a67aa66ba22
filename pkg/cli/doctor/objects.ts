// What commits and takeovers rely on: copies, headers, listings and clocks.
import { isR2 } from "../connection.js";
import { IF_ABSENT } from "./conditions.js";
import { type Check, FIX_GRANT, FIX_OTHER_STORE, fail, ok, warn } from "./finding.js";
import { encodedKey, type Probe, statusOf, WRONG_ETAG } from "./probe.js";

const HEADERS = {
  "content-type": "application/x-doctor",
  "cache-control": "no-store",
  "content-disposition": "inline",
  "x-amz-meta-doctor": "kept",
};
/** Both headers count whole seconds, and a contender allows half a second more. */
const CLOCK_SLACK_MS = 1500;

async function lostHeaders(probe: Probe, key: string): Promise<string> {
  const reply = await probe.send("GET", key);
  if (!reply.ok) throw new Error(`Reading a scratch object got ${statusOf(reply)}.`);
  const lost = Object.entries(HEADERS).filter(([name, value]) => reply.headers.get(name) !== value);
  return lost.map(([name]) => name).join(", ");
}

export const headers: Check = async (probe) => {
  const lost = await lostHeaders(probe, (await probe.create("headers", HEADERS)).key);
  if (!lost) return ok("Objects keep their headers and metadata.");
  return warn(`An object came back without its ${lost}.`, "Leases are safe. Check any proxy before you use commits.");
};

export const copies: Check = async (probe) => {
  const source = await probe.create("source", HEADERS);
  const key = `${probe.scratch}copy`;
  const start = isR2(probe.address.url) ? "cf-copy-destination-" : "";
  const copy = (condition: Record<string, string>) => {
    const from = { "x-amz-copy-source": `/${probe.connection.bucket}/${encodedKey(source.key)}` };
    const named = Object.entries(condition).map(([name, value]) => [`${start}${name}`, value]);
    return probe.send("PUT", key, { headers: { ...from, ...Object.fromEntries(named) } });
  };
  const slower = "Nothing to change: a commit gets and puts each object instead, which is slower.";
  const first = await copy(IF_ABSENT);
  if (!first.ok) return warn(`A conditional copy got ${statusOf(first)}.`, slower);
  const lost = await lostHeaders(probe, key);
  if (!(await copy(IF_ABSENT)).refused || !(await copy(probe.ifMatchHeader(WRONG_ETAG))).refused) {
    return warn("A copy ignores conditions on its destination.", slower);
  }
  if (lost) return fail(`A copy loses ${lost}.`, "Leases are safe. Do not use commits on this store.");
  return ok("A copy honours conditions on its destination, and keeps headers.");
};

export const listing: Check = async (probe) => {
  const { key } = await probe.create("listed/a b+c");
  const { reply, keys } = await probe.list(`${probe.scratch}listed/`);
  if (reply.status === 403) return fail("These credentials may not list, which commits and status need.", FIX_GRANT);
  if (!reply.ok) throw new Error(`A listing got ${statusOf(reply)}.`);
  if (!keys.includes(key))
    return fail("A new key was missing from a listing, so a commit could lose it.", FIX_OTHER_STORE);
  const deleted = (await probe.send("DELETE", key)).ok;
  if (deleted && (await probe.list(`${probe.scratch}listed/`)).keys.includes(key)) {
    return warn("A deleted key was still listed.", "Leases are safe. Commits may stall until listings catch up.");
  }
  return ok("A listing shows a write at once.");
};

export const clock: Check = async (probe) => {
  const began = performance.now();
  const reply = await probe.send("GET", (await probe.create("clock")).key);
  const elapsedMs = performance.now() - began;
  if (!reply.ok) throw new Error(`Reading a scratch object got ${statusOf(reply)}.`);
  const time = (name: string) => Date.parse(reply.headers.get(name) ?? "");
  const ageMs = time("date") - time("last-modified");
  if (Number.isNaN(ageMs)) {
    return warn(
      "Replies lack Date or Last-Modified, so a caller must watch a dead holder for a whole ttl.",
      "Give callers a wait longer than the ttl, or make any proxy pass both headers on.",
    );
  }
  const sync = "Synchronise the clocks of the store's machines and of any proxy in front.";
  const seconds = Math.abs(ageMs) / 1000;
  if (ageMs > elapsedMs + CLOCK_SLACK_MS)
    return fail(`A new object looks ${seconds} s old, so leases end early.`, sync);
  if (ageMs < -CLOCK_SLACK_MS) return warn(`A new object is dated ${seconds} s ahead, so takeovers come late.`, sync);
  return ok("Date and Last-Modified agree.");
};
