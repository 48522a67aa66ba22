// Judges a run by the promises P1 to P4 and P6 of docs/guarantees.md. It shares no code with the library.
//
// The evidence is
//   writes    { record, body, ifMatch, accepted } for each PUT that the proxy saw
//   finals    { [record]: body }, as the bucket had them at the end
//   reports   what worker.mjs printed
import { createHash } from "node:crypto";

/** MinIO's ETag is the body's MD5. */
const etagOf = (body) => createHash("md5").update(body).digest("hex");

/** A record's versions, oldest first, found by following each write's condition back from the last. */
function lineage(writes, final, fail) {
  const byEtag = new Map(writes.map((write) => [etagOf(write.body), write]));
  const bodies = [];
  for (let write = final && byEtag.get(etagOf(final)); write; write = byEtag.get(write.ifMatch)) {
    bodies.unshift(write.body);
  }
  const unclaimed = new Set(bodies);
  for (const { body } of writes.filter(({ accepted }) => accepted)) {
    if (!unclaimed.delete(body)) fail("P3", `an accepted write was overwritten blindly, or landed twice: ${body}`);
  }
  return bodies.map((body) => JSON.parse(body));
}

/** An update is a whole term in one write. history.mjs judges its value. */
const isUpdate = ({ updates, write }) => updates?.recent.at(-1).write === write;

function tokensRise({ versions, acquired }, fail) {
  const granted = new Set();
  versions.forEach((version, index) => {
    const [{ token, holder }, before] = [version, versions[index - 1]];
    const acquires = holder && holder.id !== before?.holder?.id;
    if (acquires) granted.add(token);
    if (before && (acquires || isUpdate(version) ? token <= before.token : token !== before.token)) {
      fail("P1", `the token went from ${before.token} to ${token}`);
    }
  });
  for (const { token, label } of acquired) {
    if (!granted.delete(token)) fail("P1", `${label} got the token ${token}, which was someone else's or nobody's`);
  }
}

/** The versions in which a holder changed the value, each with its predecessor. */
function changes(versions) {
  const pairs = versions.slice(1).map((version, index) => [version, versions[index]]);
  return pairs.filter(([version, before]) => version.value?.id !== before.value?.id && !isUpdate(version));
}

function writesAreFenced({ versions }, fail) {
  for (const [{ value }, before] of changes(versions)) {
    if (!before.holder || before.token !== value?.token) fail("P2", `${value?.id} was accepted outside its term`);
    if (value?.count !== (before.value?.count ?? 0) + 1) fail("P2", `${value?.id} was computed from a stale value`);
  }
}

function outcomesAreTrue({ versions, write, result }, fail) {
  const applied = changes(versions).map(([{ value }]) => value?.id);
  if (new Set(applied).size !== applied.length) fail("P3", "a value was applied twice");
  for (const { id, outcome } of write) {
    if (outcome !== "OUTCOME_UNKNOWN" && applied.includes(id) !== (outcome === "done")) {
      fail("P3", `${id} was reported as ${outcome}, and the bucket says otherwise`);
    }
  }
  for (const { id, label } of result) {
    if (id !== applied[0]) fail("P3", `${label} got the result ${id}, and the stored one is ${applied[0]}`);
  }
}

function oneHolds({ versions, held }, fail) {
  const history = versions.flatMap(({ history }) => history);
  const revoked = new Set(history.filter(({ end }) => end === "revoked").map(({ token }) => token));
  const samples = held.filter(({ token }) => !revoked.has(token));
  const terms = [...Map.groupBy(samples, ({ token }) => token)].sort(([one], [other]) => one - other);
  let heldUntil = -Infinity;
  for (const [token, seen] of terms) {
    if (seen[0].at < heldUntil)
      fail("P4", `${token} was held ${heldUntil - seen[0].at} ms before an earlier term ended`);
    heldUntil = Math.max(heldUntil, seen.at(-1).from);
  }
}

function readersExcludeWriters({ locked }, fail) {
  for (const writer of locked.filter(({ mode }) => mode === "exclusive")) {
    const overlaps = ({ from, until }) => Math.max(from, writer.from) < Math.min(until, writer.until);
    const other = locked.find((lock) => lock !== writer && overlaps(lock));
    if (other) fail("P6", `${other.label} held a lock beside the writer ${writer.label}`);
  }
}

const CHECKS = [tokensRise, writesAreFenced, outcomesAreTrue, oneHolds, readersExcludeWriters];

/** The broken promises, one line each. */
export function violations({ writes, finals, reports }) {
  const found = [];
  for (const record of new Set([...writes, ...reports].map(({ record }) => record))) {
    const fail = (promise, what) => found.push(`${promise} ${record}: ${what}`);
    const own = (items) => items.filter((item) => item.record === record);
    const facts = {
      versions: lineage(own(writes), finals[record], fail),
      ...{ acquired: [], held: [], write: [], result: [], locked: [] },
      ...Object.groupBy(own(reports), ({ type }) => type),
    };
    for (const check of CHECKS) check(facts, fail);
  }
  return found;
}
